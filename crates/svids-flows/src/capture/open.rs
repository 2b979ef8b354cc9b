//! A flow that has not ended: what it has seen, and when it times out.

use std::net::SocketAddr;

use super::connection::Connection;
use super::packet::{ACK, Packet, SYN, URG};
use super::service;
use super::tcp::{Tcp, record};
use crate::address::Address;
use crate::flow::{TCP, UDP};
use crate::hash::mix;

pub(super) const SECOND: i64 = 1_000_000;
// These are the defaults of Zeek's `tcp_attempt_delay`, `tcp_close_delay`, `tcp_inactivity_timeout`,
// `Conn::port_inactivity_timeouts`, `dns_session_timeout`, and `udp_` and `icmp_inactivity_timeout`.
const ATTEMPT: i64 = 5 * SECOND;
const CLOSED: i64 = 5 * SECOND;
const IDLE_TCP: i64 = 300 * SECOND;
const IDLE_LOGIN: i64 = 3600 * SECOND;
const IDLE_DNS: i64 = 10 * SECOND;
const IDLE_DATAGRAM: i64 = 60 * SECOND;

pub(super) struct OpenFlow {
    connection: Connection,
    tcp: Tcp,
    /// The time of the last packet that counts towards the duration, and the gap before it.
    last: i64,
    last_gap: i64,
    /// Whether each side has sent a payload.
    has_payload: [bool; 2],
}

impl OpenFlow {
    /// `serial` is the number of flows before this one. The packet has still to be added.
    pub fn new(time: i64, packet: &Packet<'_>, serial: u64) -> Self {
        let is_reply = is_reply(packet);
        let endpoints =
            if is_reply { [packet.destination, packet.source] } else { [packet.source, packet.destination] };
        let hosts = endpoints.map(|end| Address::from(end.ip()).fingerprint());
        let connection = Connection {
            start: time,
            duration: 0,
            uid: hosts.into_iter().fold(mix(serial, time as u64), mix),
            endpoints,
            protocol: packet.protocol,
            service: None,
            state: "OTH",
            history: if is_reply { "^".into() } else { String::new() },
            bytes: [0; 2],
            packets: [0; 2],
            ip_bytes: [0; 2],
            missed_bytes: 0,
            urgent: 0,
            wrong_fragments: 0,
        };
        Self { connection, tcp: Tcp::default(), last: time, last_gap: 0, has_payload: [false; 2] }
    }

    fn side(&self, sender: SocketAddr) -> usize {
        usize::from(sender != self.connection.endpoints[0])
    }

    pub fn is_superseded_by(&self, packet: &Packet<'_>) -> bool {
        packet.tcp.flags & SYN != 0 && self.tcp.is_superseded_by(self.side(packet.source), packet.tcp)
    }

    #[inline]
    pub fn add(&mut self, time: i64, packet: &Packet<'_>, wrong_fragments: u32) {
        let side = self.side(packet.source);
        let flow = &mut self.connection;
        let port = flow.endpoints[1].port();
        flow.packets[side] += 1;
        flow.ip_bytes[side] += u64::from(packet.ip_bytes);
        flow.bytes[side] += u64::from(packet.length);
        flow.wrong_fragments = flow.wrong_fragments.saturating_add(wrong_fragments);
        let is_first_payload = packet.length > 0 && !std::mem::replace(&mut self.has_payload[side], true);
        let mut is_after_close = false;
        if packet.protocol == TCP {
            is_after_close = self.tcp.is_closed() && packet.length == 0;
            flow.urgent = flow.urgent.saturating_add((packet.tcp.flags & URG != 0).into());
            self.tcp.add(side, packet.tcp, packet.length, &mut flow.history);
            if is_first_payload && flow.service.is_none() {
                flow.service = service::of_tcp(packet.payload, port);
            }
        } else if packet.protocol == UDP && flow.packets[side] == 1 {
            record(&mut flow.history, side, 'd');
            flow.service = flow.service.or_else(|| service::of_udp(packet, port));
        }
        if !is_after_close && time > self.last {
            (self.last, self.last_gap) = (time, time - self.last);
        }
    }

    /// When it ends if no more packets come.
    #[inline]
    pub fn deadline(&self) -> i64 {
        let flow = &self.connection;
        match flow.protocol {
            TCP if self.tcp.is_closed() => self.last + CLOSED,
            // A client doubles its wait before each repeated SYN, and all of them are one attempt.
            TCP if self.tcp.is_attempt() && self.tcp.is_only_syn() => {
                self.last + (2 * self.last_gap + SECOND).clamp(ATTEMPT, IDLE_DATAGRAM)
            }
            TCP if self.tcp.is_attempt() => flow.start + ATTEMPT,
            TCP if matches!(flow.endpoints[1].port(), 21..=23 | 513) || flow.service == Some("ssh") => {
                self.last + IDLE_LOGIN
            }
            TCP => self.last + IDLE_TCP,
            UDP if flow.service == Some("dns") => self.last + IDLE_DNS,
            _ => self.last + IDLE_DATAGRAM,
        }
    }

    pub fn finish(self) -> Connection {
        let mut flow = self.connection;
        flow.duration = self.last - flow.start;
        match (flow.protocol, flow.packets) {
            (TCP, packets) => {
                (flow.state, flow.bytes, flow.missed_bytes) =
                    (self.tcp.state(), self.tcp.bytes(), self.tcp.missed_bytes);
                // A protocol is confirmed only when both sides have been seen.
                flow.service = flow.service.filter(|_| !packets.contains(&0));
            }
            (UDP, [_, 0]) => flow.state = "S0",
            (UDP, [0, _]) => flow.state = "SHR",
            (UDP, _) => flow.state = "SF",
            _ => {}
        }
        flow
    }
}

/// Whether the first packet seen of a flow comes from its responder.
fn is_reply(packet: &Packet<'_>) -> bool {
    if packet.tcp.flags & SYN != 0 {
        return packet.tcp.flags & ACK != 0;
    }
    let (from, to) = (packet.source.port(), packet.destination.port());
    let is_server = |port| service::is_server_port(packet.protocol, port);
    is_server(from) && (!is_server(to) || from < to) && !Address::from(packet.destination.ip()).is_group()
}
