//! Joins IP fragments as far as a flow needs: the first bytes and the total length.

use std::net::IpAddr;

use foldhash::HashMap;

use super::packet::{Datagram, Fragment};

/// Past this many unfinished datagrams, the older half is given up.
const DATAGRAMS: usize = 16_384;
/// Enough for the headers of a tunnel and of the packet in it.
const HEAD_BYTES: usize = 256;
const RANGES: usize = 64;
/// Microseconds. Identifiers are used again, so an old fragment must not join a new datagram.
const LIFETIME: i64 = 60_000_000;

/// The fragments of one datagram that have arrived.
#[derive(Default)]
pub(super) struct Assembly {
    serial: u64,
    start: i64,
    head: Vec<u8>,
    /// Sorted, and none touches another.
    ranges: Vec<(u32, u32)>,
    length: Option<u32>,
    count: u64,
    /// The fragments that overlap another, are misaligned, or end past IP's limit.
    pub wrong: u32,
}

impl Assembly {
    /// The complete datagram, given any of its fragments.
    pub fn datagram<'a>(&'a self, part: Datagram<'a>) -> Datagram<'a> {
        Datagram { payload: &self.head, length: self.length.unwrap_or(0), fragment: None, ..part }
    }
}

#[derive(Default)]
pub(super) struct Fragments {
    pending: HashMap<(IpAddr, IpAddr, u8, u32), Assembly>,
    arrived: u64,
    joined: u64,
}

impl Fragments {
    /// Gives the assembly that this fragment completes.
    pub fn add(&mut self, time: i64, datagram: &Datagram<'_>, fragment: Fragment) -> Option<Assembly> {
        if self.pending.len() >= DATAGRAMS {
            let mut serials: Vec<_> = self.pending.values().map(|assembly| assembly.serial).collect();
            let median = *serials.select_nth_unstable(DATAGRAMS / 2).1;
            self.pending.retain(|_, assembly| assembly.serial > median);
        }
        self.arrived += 1;
        let key = (datagram.source, datagram.destination, datagram.protocol, fragment.id);
        let known = self.pending.remove(&key).filter(|assembly| (time - assembly.start).abs() < LIFETIME);
        let mut assembly =
            known.unwrap_or_else(|| Assembly { serial: self.arrived, start: time, ..Assembly::default() });

        let (start, end) = (fragment.offset, fragment.offset + datagram.length);
        let overlaps = assembly.ranges.iter().any(|range| range.0 < end && start < range.1);
        let is_misaligned = !fragment.is_last && !datagram.length.is_multiple_of(8);
        assembly.wrong = assembly.wrong.saturating_add((overlaps || is_misaligned || end > 65_535).into());
        assembly.count += 1;
        if start == 0 && assembly.head.is_empty() {
            assembly.head = datagram.payload[..datagram.payload.len().min(HEAD_BYTES)].to_vec();
        }
        if fragment.is_last {
            assembly.length = Some(end);
        }
        assembly.ranges.insert(assembly.ranges.partition_point(|range| range.0 < start), (start, end));
        assembly.ranges.dedup_by(|next, range| {
            let touches = next.0 <= range.1;
            if touches {
                range.1 = range.1.max(next.1);
            }
            touches
        });
        if assembly.length.is_some_and(|length| assembly.ranges[0].0 == 0 && assembly.ranges[0].1 >= length) {
            self.joined += assembly.count;
            return Some(assembly);
        }
        if assembly.ranges.len() <= RANGES {
            self.pending.insert(key, assembly);
        }
        None
    }

    /// The fragments that are part of no complete datagram.
    pub fn unjoined(&self) -> u64 {
        self.arrived - self.joined
    }
}
