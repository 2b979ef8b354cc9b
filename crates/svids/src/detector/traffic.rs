//! Judges a flow by what its hosts have been doing, beside what it is itself.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::LN_10;

use svids_core::{Column as Values, Label, Table};
use svids_datasets::Flow;
use svids_eval::Tail;
use svids_flows::Address;
use svids_flows::behaviour::{self, Activity, BLOCKS, Baseline, Behaviour, Column, Tracker};

use crate::model::{BehaviourModel, Counts, KnownSurprisals, NOTABLE, sampled};
use crate::{Dataset, Result};

/// With fewer normal flows, nothing can be said of usual behaviour.
const FEWEST_FLOWS: usize = 20;
/// An update with fewer normal flows is too short a stretch of traffic to show its rates.
const FEWEST_FOR_BLOCK: usize = 1000;
/// A count that was called harmless stays so for its hosts up to this multiple.
const HEADROOM: f32 = 2.0;
/// The most counts that are remembered as harmless.
const MOST_HARMLESS: usize = 100_000;
/// The views of one flow are not independent, so those but the strongest count this much.
const WEAKER_VIEWS: f64 = 0.5;
/// A column names what the hosts are doing if it has this part of the strongest one's surprisal.
const NAMING_SHARE: f32 = 0.6;
const FEWEST_TO_NAME: f32 = 5.0;
/// The flows whose hosts are brought into the cache together.
const PRELOADED: usize = 64;

/// What a detector knows of the hosts in its flows.
#[derive(Debug, Clone)]
pub(crate) struct Traffic {
    pub(crate) baseline: Baseline,
    pub(crate) model: BehaviourModel,
    /// Whether the columns are features of the model, as for the papers' methods. Otherwise they are scored beside it.
    pub(crate) as_features: bool,
    /// The highest count that was called harmless, by [`Column::subject`].
    pub(crate) harmless: BTreeMap<u64, f32>,
}

/// Counts of behaviour that raised a false alarm. The flows around it are needed to count them again, and may be gone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HarmlessBehaviour {
    /// The host that began the flow, as the log names it.
    pub source: String,
    /// The host that it was addressed to.
    pub destination: String,
    /// As from [`Scored::unusual_behaviour`](crate::Scored::unusual_behaviour).
    pub counts: Vec<(String, f32)>,
}

/// One flow's behaviour, and how unusual it is.
#[derive(Debug, Clone)]
pub(crate) struct Observed {
    pub(crate) behaviour: Behaviour,
    surprisals: Counts,
    /// The surprisals of the two views of behaviour, and of the record itself.
    views: [f32; 3],
}

impl Observed {
    pub(super) fn strongest(&self) -> Column {
        let surprisal = |column: &Column| self.surprisals[*column as usize];
        Column::all().into_iter().max_by(|a, b| surprisal(a).total_cmp(&surprisal(b))).unwrap_or(Column::NewPair)
    }

    /// The strongest notable column of each activity. The most specific activity comes first, unless it is much weaker
    /// than another, so that the flows of one scan are not called a scan and a flood by turns.
    pub(super) fn notable(&self) -> Vec<Column> {
        use Activity::*;
        let surprisal = |column: &Column| self.surprisals[*column as usize];
        let strongest_of = |activity| {
            let columns = Column::all().into_iter().filter(|column| column.activity() == activity);
            // However rare it is, a flow or two is no beacon, scan or flood.
            let is_many = |column: &Column| {
                !matches!(activity, Beacon | Scan | Flood) || self.behaviour[*column] >= FEWEST_TO_NAME
            };
            columns
                .filter(|column| surprisal(column) > NOTABLE && is_many(column))
                .max_by(|a, b| surprisal(a).total_cmp(&surprisal(b)))
        };
        let mut notable: Vec<_> =
            [Beacon, Scan, Flood, Upload, NewContact].into_iter().filter_map(strongest_of).collect();
        let least = NAMING_SHARE * notable.iter().map(surprisal).fold(0.0, f32::max);
        notable.sort_by_key(|column| surprisal(column) < least);
        notable
    }

    /// What the hosts are doing, unless that is only a little unusual beside an odder record.
    pub(super) fn activity(&self) -> Option<Activity> {
        let column = self.notable().first().copied().or_else(|| self.leads().then(|| self.strongest()))?;
        (self.leads() || self.surprisals[column as usize] > 2.0 * NOTABLE).then(|| column.activity())
    }

    pub(super) fn unusual(&self) -> impl Iterator<Item = (&'static str, f32)> {
        let columns = Column::all().into_iter().filter(|column| self.surprisals[*column as usize] > NOTABLE);
        columns.map(|column| (column.name(), self.behaviour[column].ceil()))
    }

    /// Whether the behaviour is more unusual than the record.
    pub(super) fn leads(&self) -> bool {
        self.views[0].max(self.views[1]) > self.views[2]
    }

    pub(super) fn is_record_odd(&self) -> bool {
        self.views[2] > NOTABLE || !self.leads()
    }

    /// The score of the flow, whose record alone scores `record`.
    pub(super) fn score(&mut self, record: f64) -> f64 {
        self.views[2] = (record * LN_10) as f32;
        combined(record, [self.views[0], self.views[1]])
    }
}

/// Adds surprisals as Fisher's method does, in powers of ten. Without any from behaviour it is the record's own score.
fn combined(record: f64, views: [f32; 2]) -> f64 {
    let [rates, contacts] = views.map(|view| f64::from(view) / LN_10);
    let strongest = record.max(rates).max(contacts);
    strongest + WEAKER_VIEWS * (record + rates + contacts - strongest)
}

/// The flows of `data` that have this label, each with its row.
fn flows_with(data: &Dataset, label: Label) -> impl Iterator<Item = (usize, &Flow)> + Clone {
    let rows = data.flows.iter().zip(&data.labels).enumerate();
    rows.filter_map(move |(row, (flow, own))| Some((row, flow.as_ref().filter(|_| *own == Some(label))?)))
}

impl Traffic {
    /// Learns from the normal flows of `data`, and gives the behaviour of all its flows as if each had come later.
    pub(super) fn fit(data: &Dataset, as_features: bool) -> Option<(Self, Vec<Option<Observed>>)> {
        let mut normal: Vec<(usize, &Flow)> = flows_with(data, Label::Normal).collect();
        if normal.len() < FEWEST_FLOWS {
            return None;
        }
        let (baseline, behaviours) = behaviour::fit(&data.flows, |row| data.labels[row] == Some(Label::Normal));
        normal.sort_by(|a, b| a.1.time.total_cmp(&b.1.time));
        let in_order: Vec<&Behaviour> = normal.iter().map(|(row, _)| &behaviours[*row]).collect();
        let model = BehaviourModel::fit(in_order.chunks(in_order.len().div_ceil(BLOCKS)).map(sampled).collect());
        let traffic = Self { baseline, model, as_features, harmless: BTreeMap::new() };
        let flows = data.flows.iter().zip(behaviours).filter(|_| as_features);
        let mut known = KnownSurprisals::default();
        let observed =
            flows.map(|(flow, behaviour)| Some(traffic.judge(flow.as_ref()?, behaviour, &mut known))).collect();
        Some((traffic, observed))
    }

    pub(super) fn observe(&self, flows: &[Option<Flow>], tracker: &mut Tracker) -> Vec<Option<Observed>> {
        let mut known = KnownSurprisals::default();
        let mut observed = Vec::with_capacity(flows.len());
        for some in flows.chunks(PRELOADED) {
            tracker.preload(some.iter().flatten(), &self.baseline);
            let mut observe = |flow: &Flow| self.judge(flow, tracker.observe(flow, &self.baseline), &mut known);
            observed.extend(some.iter().map(|flow| flow.as_ref().map(&mut observe)));
        }
        observed
    }

    fn judge(&self, flow: &Flow, behaviour: Behaviour, known: &mut KnownSurprisals) -> Observed {
        let mut counts = behaviour.values;
        for column in Column::all().into_iter().filter(|_| !self.harmless.is_empty()) {
            let harmless = self.harmless.get(&column.subject(flow.source, flow.destination));
            if harmless.is_some_and(|count| behaviour[column] <= HEADROOM * count) {
                counts[column as usize] = 0.0;
            }
        }
        let (surprisals, [rates, contacts]) = self.model.surprisals(&counts, known);
        // As features, the columns are in the record's own score.
        let record = if self.as_features { f32::INFINITY } else { 0.0 };
        Observed { behaviour, surprisals, views: [rates, contacts, record] }
    }

    /// `table` with the columns of behaviour. A record that is no flow gets the usual counts.
    pub(super) fn with_columns(&self, table: &Table, observed: &[Option<Observed>]) -> Result<Table> {
        let values = |column: Column| {
            let usual = self.model.count_exceeded_by(column, 0.5);
            let count =
                |row| observed.get(row).and_then(Option::as_ref).map_or(usual, |one: &Observed| one.behaviour[column]);
            (column.name().to_owned(), Values::Numbers((0..table.len()).map(count).map(f64::from).collect()))
        };
        let own = table.columns().iter().filter(|(name, _)| Column::named(name).is_none()).cloned();
        Ok(Table::new(own.chain(Column::all().map(values)).collect())?)
    }

    /// Tells of the bursts in the normal flows that are not taken as usual.
    pub(super) fn note(&self) -> Option<String> {
        let flows = self.model.blocks.iter().flat_map(|block| block.as_chunks().0);
        let columns = BTreeSet::from_iter(flows.filter_map(|counts| self.model.past_limit(counts)).map(Column::name));
        let columns = Vec::from_iter(columns).join(", ");
        (!columns.is_empty()).then(|| {
            format!("the normal flows have one-off bursts ({columns}), whose like will alert; score them to see which")
        })
    }

    /// The scores that set the threshold, given the distribution of the `records`' own held-out scores.
    ///
    /// It is cautious in two ways. Odd behaviour tends to come with odd records, so the two are paired by rank. And traffic
    /// changes from hour to hour, so at each rank the score is the highest of any block of time.
    pub(super) fn held_out_scores(&self, records: Option<&Tail>) -> Vec<f64> {
        let of_block = |mut views: Vec<[f32; 2]>| {
            views.sort_by(|a, b| combined(0.0, *a).total_cmp(&combined(0.0, *b)));
            let record = |rank: usize| {
                records.map_or(0.0, |tail| tail.threshold(1.0 - (rank as f64 + 0.5) / views.len() as f64))
            };
            let mut scores: Vec<f64> =
                views.iter().enumerate().map(|(rank, views)| combined(record(rank), *views)).collect();
            scores.sort_unstable_by(f64::total_cmp);
            scores
        };
        let blocks: Vec<Vec<f64>> = self.model.held_out().into_iter().map(of_block).collect();
        let count = blocks.iter().map(Vec::len).max().unwrap_or(0);
        let at_rank = |rank: usize| blocks.iter().map(move |scores| scores[rank * scores.len() / count]);
        (0..count).map(|rank| at_rank(rank).fold(f64::NEG_INFINITY, f64::max)).collect()
    }

    /// Learns from newly labelled flows. The rows of `false_alarms` are no fair sample, and count for their own hosts only.
    pub(super) fn learn(&mut self, data: &Dataset, observed: &[Option<Observed>], false_alarms: &[usize]) {
        let normal = flows_with(data, Label::Normal);
        let normal = normal.filter_map(|(row, flow)| Some((row, flow, observed.get(row)?.as_ref()?)));
        // A flood that was fed back before no longer alerts, but is still no fair sample.
        let in_bursts =
            normal.clone().filter(|(.., observed)| self.model.past_limit(&observed.behaviour.values).is_some()).count();
        if false_alarms.is_empty() && normal.clone().count() >= FEWEST_FOR_BLOCK.max(20 * in_bursts) {
            let mut blocks = std::mem::take(&mut self.model.blocks);
            blocks.push(sampled(&Vec::from_iter(normal.clone().map(|(.., observed)| &observed.behaviour))));
            self.model = BehaviourModel::fit(blocks);
        }
        for (_, flow, observed) in normal.clone().filter(|(row, ..)| false_alarms.binary_search(row).is_ok()) {
            self.allow([flow.source, flow.destination], observed.unusual());
        }
        self.baseline.extend(normal.map(|(_, flow, _)| flow));
        let attacks = flows_with(data, Label::Attack).map(|(_, flow)| flow);
        for (flow, column) in attacks.clone().flat_map(|flow| Column::all().map(|column| (flow, column))) {
            self.harmless.remove(&column.subject(flow.source, flow.destination));
        }
        self.baseline.retract(attacks);
    }

    /// Remembers that the `counts` of these hosts are harmless. A contact needs no such note once the baseline has it.
    pub(super) fn allow<'a>(
        &mut self,
        [source, destination]: [Address; 2],
        counts: impl Iterator<Item = (&'a str, f32)>,
    ) {
        let counts = counts.filter_map(|(name, count)| Some((Column::named(name)?, count)));
        for (column, count) in
            counts.filter(|(column, count)| column.activity() != Activity::NewContact && count.is_finite())
        {
            if self.harmless.len() >= MOST_HARMLESS {
                self.harmless.pop_first();
            }
            let most = self.harmless.entry(column.subject(source, destination)).or_default();
            *most = most.max(count);
        }
    }
}
