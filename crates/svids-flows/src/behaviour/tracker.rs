//! The state from which each flow gets its behaviour columns.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Keys};
use super::column::Behaviour;
use super::window::{Position, Recent, Window};
use crate::flow::Flow;

/// Training is cut into this many blocks of time. A training flow's host, pair or port is new if no other block has it.
pub const BLOCKS: usize = 4;
const MINUTE: f64 = 60.0;
const HOUR: f64 = 3600.0;
/// A new pair or service of a known source, and a new inside host, stop being new after this long in use. Otherwise each
/// lasting change to a network, such as one more laptop, would raise alerts for ever.
const NEW_FOR: f64 = 5.0 * HOUR;
/// A slow beacon has few beats in that time, so it stays new for at least this many regular ones.
const NEW_FOR_BEATS: u32 = 200;
/// A gap is regular if it differs from the period by at most this share.
const JITTER: f32 = 0.35;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Source {
    seen: Seen,
    burst: Window<[f32; 1]>,
    minute: Window<[f32; 2]>,
    hour: Window<[f32; 2]>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Destination {
    burst: Window<[f32; 1]>,
    minute: Window<[f32; 2]>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Pair {
    seen: Seen,
    minute: Window<[f32; 1]>,
    ten_minutes: Window<[f32; 2]>,
    hour: Window<[f32; 1]>,
}

/// A source's flows to one port of one destination.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Service {
    seen: Seen,
    minute: Window<[f32; 1]>,
    period: f32,
    run: f32,
    /// The regular gaps so far, in any run.
    beats: u32,
}

impl Service {
    fn follow_rhythm(&mut self, gap: f64) {
        let gap = gap as f32;
        // Flows within a second of each other are one contact.
        if !(1.0..f32::INFINITY).contains(&gap) {
            return;
        }
        if (gap - self.period).abs() <= JITTER * self.period {
            (self.run, self.beats) = (self.run + 1.0, self.beats.saturating_add(1));
            self.period += (gap - self.period) / 4.0;
        } else {
            // One missed beat does not end a long run.
            self.run = (self.run / 2.0).floor();
            if self.run < 2.0 {
                self.period = gap;
            }
        }
    }
}

/// The time of the last flow, and the time in use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Seen(Option<[f64; 2]>);

impl Seen {
    /// Gives the distance from the last flow, and the time in use. A pause counts as an hour at most, so that one early
    /// contact or wrong clock does not make a pair old.
    fn at(&mut self, time: f64) -> (f64, f64) {
        let step = |[last, in_use]: [f64; 2]| ((time - last).abs(), in_use + (time - last).clamp(-HOUR, HOUR));
        let (gap, in_use) = self.0.map_or((f64::INFINITY, 0.0), step);
        self.0 = Some([time, in_use]);
        (gap, in_use)
    }
}

/// Counts what hosts have done lately. The columns depend only on the flows and their order, never on the clock.
///
/// It remembers at least the last 50,000 sources, 50,000 destinations, 100,000 pairs and 100,000 services, and at
/// most twice as many, in about 110 MB.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    sources: Recent<Source, 50_000>,
    destinations: Recent<Destination, 50_000>,
    pairs: Recent<Pair, 100_000>,
    services: Recent<Service, 100_000>,
}

/// Learns a baseline from those of `flows` whose position `is_normal`, and gives every flow's columns.
///
/// A flow is judged against the blocks of time other than its own, so it looks as new as a later flow would.
/// A record that is `None` gets zeros.
pub fn fit<F: Copy + Into<Option<Flow>>>(flows: &[F], is_normal: impl Fn(usize) -> bool) -> (Baseline, Vec<Behaviour>) {
    let known = || flows.iter().enumerate().filter_map(|(index, flow)| Some((index, (*flow).into()?)));
    let mut by_time: Vec<_> = known().map(|(index, flow)| (flow.time, index)).collect();
    by_time.sort_by(|a, b| a.0.total_cmp(&b.0));
    let normal = || known().filter(|(index, _)| is_normal(*index));
    let (count, mut before, mut blocks) = (normal().count(), 0, vec![0u8; flows.len()]);
    for (_, index) in by_time {
        blocks[index] = 1 << (before * BLOCKS / count.max(1)).min(BLOCKS - 1);
        before += usize::from(is_normal(index));
    }
    let baseline = Baseline::fit(normal().map(|(index, flow)| (flow, blocks[index])));
    let (mut tracker, mut rows) = (Tracker::default(), vec![Behaviour::default(); flows.len()]);
    known().for_each(|(index, flow)| rows[index] = tracker.observe_against(&flow, &baseline, !blocks[index]));
    (baseline, rows)
}

impl Tracker {
    /// Counts `flow`, and gives its columns.
    pub fn observe(&mut self, flow: &Flow, baseline: &Baseline) -> Behaviour {
        self.observe_against(flow, baseline, u8::MAX)
    }

    /// Brings into the processor's cache what observing a few dozen `flows` will need. It changes nothing.
    ///
    /// On a large network most of the time goes in waiting for memory, and here the waits overlap.
    pub fn preload<'a>(&self, flows: impl Iterator<Item = &'a Flow>, baseline: &Baseline) {
        let keys: Vec<Keys> = flows.map(Keys::of).collect();
        keys.iter().for_each(|keys| _ = black_box(self.services.get(keys.service).cloned()));
        keys.iter().for_each(|keys| _ = black_box(self.pairs.get(keys.pair).cloned()));
        keys.iter().for_each(|keys| _ = black_box(self.sources.get(keys.source).cloned()));
        keys.iter().for_each(|keys| _ = black_box(baseline.lacks(keys.service, u8::MAX)));
    }

    fn observe_against(&mut self, flow: &Flow, baseline: &Baseline, blocks: u8) -> Behaviour {
        let keys = Keys::of(flow);
        let [burst, minute, ten_minutes, hour] = [2.0, MINUTE, 600.0, HOUR].map(|span| Position::new(flow.time, span));
        // Each of these conditions is one or zero, and serves both as an amount to add and as a mask.
        let one = |condition: bool| f32::from(u8::from(condition));
        let inside = one(baseline.is_inside(flow.destination));
        let unanswered = one(flow.answered == Some(false) && !flow.destination.is_group());
        let is_unknown = baseline.lacks(keys.service, blocks);
        let is_stranger = is_unknown && baseline.lacks(keys.source, blocks);
        // A new inside address is most often a known host's next one, so it may use what any host has used.
        let is_newcomer = is_stranger && baseline.is_inside(flow.source);
        let is_unknown = is_unknown && (!is_newcomer || baseline.lacks(keys.destination_and_port, blocks));
        let lacks = |key| is_unknown && baseline.lacks(key, blocks);
        let is_new_pair = lacks(keys.pair);
        let is_recent = |age| age < NEW_FOR || is_stranger && !is_newcomer;

        let service = self.services.entry(keys.service);
        let (gap, age) = service.seen.at(flow.time);
        service.follow_rhythm(gap);
        let [service_flows] = service.minute.add(minute, [1.0]);
        let (port_1m, port_1h, new_service) = (one(gap > MINUTE), one(gap > HOUR), one(is_unknown && is_recent(age)));

        let pair = self.pairs.entry(keys.pair);
        let (gap, age) = pair.seen.at(flow.time);
        let (host_1m, inside_1h) = (one(gap > MINUTE), inside * one(gap > HOUR));
        let ([ports_1m], [ports_1h]) = (pair.minute.add(minute, [port_1m]), pair.hour.add(hour, [port_1h]));
        let [pair_flows, kilobytes] = pair.ten_minutes.add(ten_minutes, [1.0, flow.bytes[0].unwrap_or(0) as f32 / 1e3]);

        let source = self.sources.entry(keys.source);
        let new_source = one(is_stranger) * one(is_recent(source.seen.at(flow.time).1));
        let [source_flows] = source.burst.add(burst, [1.0]);
        let [hosts, failures] = source.minute.add(minute, [host_1m, unanswered]);
        let [inside_hosts, new_inside] = source.hour.add(hour, [inside_1h, new_service * inside]);

        let destination = self.destinations.entry(keys.destination);
        let [destination_2s] = destination.burst.add(burst, [1.0]);
        let [destination_1m, sources] = destination.minute.add(minute, [1.0, host_1m]);

        let values = [
            source_flows,
            destination_2s,
            destination_1m,
            service_flows,
            host_1m * sources,
            host_1m * hosts,
            inside_1h * inside_hosts,
            port_1m * ports_1m,
            port_1h * ports_1h,
            unanswered * failures,
            kilobytes,
            new_source,
            one(lacks(keys.source_and_port) && (!is_newcomer || new_source > 0.0)),
            one(is_new_pair),
            new_service * inside * new_inside,
            one(is_recent(age) && is_new_pair) * pair_flows,
            one(is_unknown && service.beats < NEW_FOR_BEATS).max(new_service) * service.run,
        ];
        Behaviour { values, period: service.period }
    }
}
