//! The open flows, found by their endpoints and ordered by their time-outs.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use foldhash::HashMap;

use super::connection::Connection;
use super::open::OpenFlow;
use super::packet::Packet;

/// The same for both directions of a flow.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    hosts: [u128; 2],
    ports_and_protocol: u64,
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hosts.iter().for_each(|host| hasher.write_u128(*host));
        hasher.write_u64(self.ports_and_protocol);
    }
}

impl Key {
    #[inline]
    fn of(packet: &Packet<'_>) -> Self {
        let number = |end: SocketAddr| match end.ip() {
            IpAddr::V4(ip) => (u128::from(ip.to_bits()), end.port()),
            IpAddr::V6(ip) => (ip.to_bits(), end.port()),
        };
        let (from, to) = (number(packet.source), number(packet.destination));
        let (low, high) = if packet.is_two_way && to < from { (to, from) } else { (from, to) };
        let kind = u64::from(packet.protocol) << 1 | u64::from(packet.source.is_ipv6());
        Self { hosts: [low.0, high.0], ports_and_protocol: kind << 32 | u64::from(low.1) << 16 | u64::from(high.1) }
    }
}

/// A time, and a flow's serial number to break ties.
type Timer = (i64, u64);

pub(super) struct Table {
    flows: HashMap<Key, Box<(Timer, OpenFlow)>>,
    /// One for each flow, at or before its deadline. A packet that only puts the deadline off does not move it.
    timers: BTreeMap<Timer, Key>,
    /// No timer is before this.
    earliest: i64,
    capacity: usize,
    opened: u64,
    pub evicted: u64,
}

impl Table {
    pub fn new(capacity: usize) -> Self {
        Self { flows: HashMap::default(), timers: BTreeMap::new(), earliest: i64::MAX, capacity, opened: 0, evicted: 0 }
    }

    #[inline]
    pub fn add(&mut self, time: i64, packet: &Packet<'_>, wrong_fragments: u32, ended: &mut Vec<Connection>) {
        let key = Key::of(packet);
        if let Some((timer, flow)) = self.flows.get_mut(&key).map(|entry| &mut **entry) {
            if !flow.is_superseded_by(packet) {
                flow.add(time, packet, wrong_fragments);
                let deadline = flow.deadline();
                if deadline < timer.0 {
                    self.timers.remove(timer);
                    timer.0 = deadline;
                    self.timers.insert(*timer, key);
                    self.earliest = self.earliest.min(deadline);
                }
                return;
            }
            self.timers.remove(timer);
            ended.extend(self.flows.remove(&key).map(|entry| entry.1.finish()));
        }
        // The flow nearest to its time-out makes room, so a flood of attempts displaces its own kind first.
        while self.flows.len() >= self.capacity {
            self.evicted += u64::from(self.fire_first_timer(ended));
        }
        let mut flow = OpenFlow::new(time, packet, self.opened);
        flow.add(time, packet, wrong_fragments);
        let timer = (flow.deadline(), self.opened);
        self.opened += 1;
        self.earliest = self.earliest.min(timer.0);
        self.timers.insert(timer, key);
        self.flows.insert(key, Box::new((timer, flow)));
    }

    /// Ends the flows that have timed out by `time`.
    #[inline]
    pub fn advance(&mut self, time: i64, ended: &mut Vec<Connection>) {
        while self.earliest <= time {
            self.earliest = self.timers.first_key_value().map_or(i64::MAX, |(timer, _)| timer.0);
            if self.earliest <= time.min(i64::MAX - 1) {
                self.fire_first_timer(ended);
            } else {
                break;
            }
        }
    }

    /// Ends every flow, in the order of their first packets.
    pub fn flush(&mut self, ended: &mut Vec<Connection>) {
        let mut flows: Vec<_> = self.flows.drain().map(|(_, entry)| entry).collect();
        flows.sort_unstable_by_key(|entry| entry.0.1);
        ended.extend(flows.into_iter().map(|entry| entry.1.finish()));
        self.timers.clear();
    }

    /// Ends the flow of the first timer, unless its deadline has moved, in which case the timer follows.
    fn fire_first_timer(&mut self, ended: &mut Vec<Connection>) -> bool {
        let Some((_, key)) = self.timers.pop_first() else { return false };
        let Some((timer, flow)) = self.flows.get_mut(&key).map(|entry| &mut **entry) else { return false };
        if flow.deadline() > timer.0 {
            timer.0 = flow.deadline();
            self.timers.insert(*timer, key);
            return false;
        }
        ended.extend(self.flows.remove(&key).map(|entry| entry.1.finish()));
        true
    }
}
