//! A finished flow, as Zeek's `conn.log` describes it.

use std::net::{IpAddr, SocketAddr};

use serde::{Serialize, Serializer};

use crate::address::Address;
use crate::binding::answered_in_zeek;
use crate::flow::{Flow, ICMP, ICMP_V6, TCP, UDP};

/// A flow from a capture. It is serialised with the keys of Zeek's `conn.log`. In each pair the originator's is first.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    /// The first packet's time, in microseconds since 1970.
    pub start: i64,
    /// Microseconds until the last packet, without the final acknowledgement of a closed connection.
    pub duration: i64,
    /// The same for the same capture on every run.
    pub uid: u64,
    /// The two endpoints. For ICMP the ports are the message's type, and its reply's type or else its code.
    pub endpoints: [SocketAddr; 2],
    /// The IP protocol number.
    pub protocol: u8,
    /// The application protocol.
    pub service: Option<&'static str>,
    /// Zeek's `conn_state`, such as `SF` or `REJ`.
    pub state: &'static str,
    /// Zeek's letters for the kinds of packet seen, in order, with capitals for the originator's.
    pub history: String,
    /// Bytes of payload, which for TCP come from the sequence numbers.
    pub bytes: [u64; 2],
    /// Packets.
    pub packets: [u64; 2],
    /// Bytes with their IP headers.
    pub ip_bytes: [u64; 2],
    /// Bytes that were acknowledged and never seen.
    pub missed_bytes: u64,
    /// Packets with TCP's urgent flag.
    pub urgent: u32,
    /// IP fragments that overlap, are misaligned, or end past IP's limit.
    pub wrong_fragments: u32,
}

impl Connection {
    /// `tcp`, `udp` or `icmp`.
    pub fn transport(&self) -> &'static str {
        match self.protocol {
            TCP => "tcp",
            UDP => "udp",
            _ => "icmp",
        }
    }

    /// The flow record, as [`Binding`](crate::Binding) reads it from this connection's line.
    pub fn flow(&self) -> Flow {
        let [source, destination] = self.endpoints;
        Flow {
            source_port: Some(source.port()),
            destination_port: Some(destination.port()),
            protocol: Some(if self.protocol == ICMP_V6 { ICMP } else { self.protocol }),
            duration: (self.duration > 0).then_some(self.duration as f64 / 1e6),
            bytes: self.ip_bytes.map(Some),
            packets: self.packets.map(Some),
            answered: answered_in_zeek(self.state).or(Some(self.packets[1] > 0)),
            ..Flow::new(self.start as f64 / 1e6, source.ip().into(), destination.ip().into())
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    ts: f64,
    uid: &'a str,
    #[serde(rename = "id.orig_h")]
    orig_h: IpAddr,
    #[serde(rename = "id.orig_p")]
    orig_p: u16,
    #[serde(rename = "id.resp_h")]
    resp_h: IpAddr,
    #[serde(rename = "id.resp_p")]
    resp_p: u16,
    proto: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    orig_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resp_bytes: Option<u64>,
    conn_state: &'a str,
    local_orig: bool,
    local_resp: bool,
    missed_bytes: u64,
    #[serde(skip_serializing_if = "str::is_empty")]
    history: &'a str,
    orig_pkts: u64,
    orig_ip_bytes: u64,
    resp_pkts: u64,
    resp_ip_bytes: u64,
    ip_proto: u8,
}

impl Serialize for Connection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let (mut uid, mut rest) = ([b'C'; 12], self.uid);
        for digit in &mut uid[1..] {
            (*digit, rest) = (DIGITS[(rest % 62) as usize], rest / 62);
        }
        let [originator, responder] = self.endpoints;
        // Zeek leaves these three unset for a flow that took no time.
        let has_duration = self.duration > 0;
        Line {
            ts: self.start as f64 / 1e6,
            uid: str::from_utf8(&uid).unwrap_or_default(),
            orig_h: originator.ip(),
            orig_p: originator.port(),
            resp_h: responder.ip(),
            resp_p: responder.port(),
            proto: self.transport(),
            service: self.service,
            duration: has_duration.then_some(self.duration as f64 / 1e6),
            orig_bytes: has_duration.then_some(self.bytes[0]),
            resp_bytes: has_duration.then_some(self.bytes[1]),
            conn_state: self.state,
            local_orig: Address::from(originator.ip()).is_private(),
            local_resp: Address::from(responder.ip()).is_private(),
            missed_bytes: self.missed_bytes,
            history: &self.history,
            orig_pkts: self.packets[0],
            orig_ip_bytes: self.ip_bytes[0],
            resp_pkts: self.packets[1],
            resp_ip_bytes: self.ip_bytes[1],
            ip_proto: self.protocol,
        }
        .serialize(serializer)
    }
}
