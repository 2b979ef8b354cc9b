//! One incident, and how its evidence adds up.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most sources, and the most destinations, that an incident lists.
const LISTED_HOSTS: usize = 10;
/// Alerts within this many seconds are seldom independent, so the kth of them counts for 1 / sqrt(k).
const BURST: f64 = 10.0;
/// Under normal traffic a record brings evidence of twice the false-alarm rate on average. Each quiet record takes away
/// twice that, as in Page's (1954) CUSUM, so a busy host's steady false alarms never add up.
const DRIFT: f64 = 4.0;

/// How serious an incident is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Normal traffic raises these.
    Low,
    /// Normal traffic seldom does.
    Medium,
    /// Sustained or overwhelming evidence.
    High,
}

/// A word that is no severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected low, medium or high")]
pub struct UnknownSeverity;

impl FromStr for Severity {
    type Err = UnknownSeverity;

    fn from_str(text: &str) -> Result<Self, UnknownSeverity> {
        [Self::Low, Self::Medium, Self::High].into_iter().find(|level| level.to_string() == text).ok_or(UnknownSeverity)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(["low", "medium", "high"][*self as usize])
    }
}

/// How alerts are folded and graded.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// The p-value below which a record alerts.
    pub false_alarm_rate: f64,
    /// The seconds without an alert that end an incident.
    pub gap: f64,
    /// The evidence at which an incident is of medium severity.
    pub medium: f64,
    /// The evidence at which it is of high severity.
    pub high: f64,
    /// One alert with a p-value below this is of medium severity by itself.
    pub rare: f64,
    /// The most incidents that are open at once. Past this, the least severe and longest quiet are ended early.
    pub capacity: usize,
}

impl Rules {
    /// The defaults for a detector with this false-alarm rate.
    pub fn new(false_alarm_rate: f64) -> Self {
        Self { false_alarm_rate, gap: 900.0, medium: 150.0, high: 500.0, rare: 1e-8, capacity: 50_000 }
    }
}

/// Where and when a record is in its input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Its line.
    pub line: u64,
    /// Its time as the log wrote it.
    pub stamp: Option<String>,
}

/// A record that alerted.
#[derive(Debug, Clone, PartialEq)]
pub struct Alert<T> {
    /// Seconds, if the record has a time.
    pub time: Option<f64>,
    /// Its place in the input.
    pub place: Place,
    /// The host, process or series that it is about.
    pub source: String,
    /// The host that a flow was addressed to.
    pub destination: Option<String>,
    /// Alerts of different kinds never share an incident.
    pub kind: String,
    /// The share of normal records that score as high.
    pub p_value: f64,
    /// The alert with the highest score stands for its incident.
    pub score: f64,
    /// Whatever the caller wants back of that alert.
    pub record: T,
}

/// The hosts on one side of an incident.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosts {
    /// At most ten, with the most alerts first. A count is of the alerts since the host last entered the list.
    pub listed: Vec<(String, u64)>,
    /// Whether there were others.
    pub has_more: bool,
    /// For each listed host, the weight of the one that it displaced.
    inherited: Vec<u64>,
}

impl Hosts {
    /// Space-Saving (Metwally, Agrawal and El Abbadi, 2005): a host with a tenth of the alerts is always listed.
    fn add(&mut self, host: String, count: u64) {
        self.inherited.resize(self.listed.len(), 0);
        let weight = |at: usize| self.listed[at].1 + self.inherited[at];
        let mut at = match self.listed.iter().position(|entry| entry.0 == host) {
            Some(at) => at,
            None => {
                let lightest = (0..self.listed.len()).rev().min_by_key(|&at| weight(at));
                let displaced = lightest.filter(|_| self.listed.len() >= LISTED_HOSTS);
                let inherited = displaced.map_or(0, weight);
                if let Some(at) = displaced {
                    self.has_more = true;
                    self.listed.remove(at);
                    self.inherited.remove(at);
                }
                self.listed.push((host, 0));
                self.inherited.push(inherited);
                self.listed.len() - 1
            }
        };
        self.listed[at].1 += count;
        while at > 0 && self.listed[at - 1].1 < self.listed[at].1 {
            self.listed.swap(at - 1, at);
            self.inherited.swap(at - 1, at);
            at -= 1;
        }
    }
}

/// The alerts of one kind from one source, or against one destination, for as long as they keep coming.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Incident<T> {
    /// Incidents are numbered from 1 as they open.
    pub id: u64,
    /// False in the announcement of an incident that goes on.
    pub is_over: bool,
    /// The kind of its alerts.
    pub kind: String,
    /// The highest that it has reached.
    pub severity: Severity,
    /// The number of its alerts.
    pub count: u64,
    /// The first alert to arrive.
    pub first: Place,
    /// The last.
    pub last: Place,
    /// The highest score.
    pub max_score: f64,
    /// The record with that score.
    pub worst: T,
    /// Where the alerts came from.
    pub sources: Hosts,
    /// What they were against.
    pub destinations: Hosts,
    /// The earliest and the latest time.
    pub span: Option<[f64; 2]>,
    evidence: f64,
    /// The present burst's start, and its number of alerts.
    burst: (f64, u64),
}

impl<T> Incident<T> {
    /// An incident of one alert, which has still to be numbered.
    pub(super) fn new(alert: Alert<T>, rules: &Rules) -> Self {
        let (mut sources, mut destinations) = <(Hosts, Hosts)>::default();
        sources.add(alert.source, 1);
        alert.destination.into_iter().for_each(|destination| destinations.add(destination, 1));
        // Given that a normal record alerts, this logarithm is exponential with a mean of one.
        let evidence = 1.0 + (rules.false_alarm_rate / alert.p_value).ln().max(0.0).min(-rules.rare.ln());
        Self {
            id: 0,
            is_over: false,
            kind: alert.kind,
            severity: if alert.p_value < rules.rare { Severity::Medium } else { Severity::Low },
            count: 1,
            first: alert.place.clone(),
            last: alert.place,
            max_score: alert.score,
            worst: alert.record,
            sources,
            destinations,
            span: alert.time.map(|time| [time; 2]),
            evidence,
            burst: (alert.time.unwrap_or(0.0), 1),
        }
    }

    /// Takes in an incident that opened later.
    pub(super) fn absorb(&mut self, other: Self, rules: &Rules) {
        let is_same_burst = other.span.is_some() && (other.burst.0 - self.burst.0).abs() < BURST;
        self.burst = if is_same_burst { (self.burst.0, self.burst.1 + 1) } else { (other.burst.0, 1) };
        self.evidence += other.evidence / (self.burst.1 as f64).sqrt();
        let reached = [(rules.high, Severity::High), (rules.medium, Severity::Medium)];
        let reached =
            reached.into_iter().find(|(least, _)| self.evidence >= *least).map_or(Severity::Low, |level| level.1);
        self.severity = self.severity.max(other.severity).max(reached);
        self.count += other.count;
        self.last = other.last;
        if other.max_score > self.max_score {
            (self.max_score, self.worst) = (other.max_score, other.worst);
        }
        for (own, others) in [(&mut self.sources, other.sources), (&mut self.destinations, other.destinations)] {
            others.listed.into_iter().for_each(|(host, count)| own.add(host, count));
        }
        self.span = match (self.span, other.span) {
            (Some(own), Some(other)) => Some([own[0].min(other[0]), own[1].max(other[1])]),
            (own, other) => own.or(other),
        };
    }

    pub(super) fn pass(&mut self, rules: &Rules) {
        self.evidence = (self.evidence - DRIFT * rules.false_alarm_rate).max(0.0);
    }
}
