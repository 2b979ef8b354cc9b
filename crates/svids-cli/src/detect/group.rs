//! Folds the alerts on one host or process that lie within a time window.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::json;

/// Past this many open groups the oldest is written early, which keeps memory flat.
const OPEN_GROUPS: usize = 50_000;

/// An alert, already written as JSON, and what it is grouped by.
pub struct GroupedAlert {
    pub subject: String,
    pub time: Option<String>,
    pub line: u64,
    pub score: f64,
    pub text: Vec<u8>,
}

/// A subject with the day, and the microsecond of a group's first alert.
type Key = (Arc<str>, i64);

struct Group {
    key: Key,
    /// The earliest and latest microsecond. Zeek logs a connection when it ends, so times come out of order.
    span: (i64, i64),
    opened: Instant,
    first_alert: Vec<u8>,
    tally: Tally,
}

#[derive(Serialize)]
struct Tally {
    count: u64,
    max_score: f64,
    last_line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_time: Option<String>,
}

pub struct Groups {
    window: Duration,
    /// Oldest first.
    open: VecDeque<Group>,
    /// Each open group's number, counting those that are closed.
    numbers: BTreeMap<Key, usize>,
    closed: usize,
}

impl Groups {
    pub fn new(window: Duration) -> Self {
        Self { window, open: VecDeque::new(), numbers: BTreeMap::new(), closed: 0 }
    }

    pub fn add(&mut self, alert: GroupedAlert, now: Instant) {
        let (day, seconds) = day_and_seconds(alert.time.as_deref().unwrap_or_default());
        let subject: Arc<str> = format!("{}\n{day}", alert.subject).into();
        let (at, window) = ((seconds * 1e6).round() as i64, (self.window.as_secs_f64() * 1e6).ceil() as i64);
        let widened = |(first, last): (i64, i64)| (first.min(at), last.max(at));
        let near = (subject.clone(), at.saturating_sub(window))..=(subject.clone(), at.saturating_add(window));
        let fitting = self.numbers.range(near).map(|(_, number)| number - self.closed).find(|index| {
            let (first, last) = widened(self.open[*index].span);
            last.saturating_sub(first) < window
        });
        let tally = Tally { count: 1, max_score: alert.score, last_line: alert.line, last_time: alert.time };
        if let Some(group) = fitting.map(|index| &mut self.open[index]) {
            group.span = widened(group.span);
            group.tally =
                Tally { count: group.tally.count + 1, max_score: group.tally.max_score.max(alert.score), ..tally };
        } else {
            let key = (subject, at);
            self.numbers.insert(key.clone(), self.closed + self.open.len());
            self.open.push_back(Group { key, span: (at, at), opened: now, first_alert: alert.text, tally });
        }
    }

    /// The lines of the groups that have been open for a whole window by `now`, or of all groups.
    pub fn close(&mut self, now: Option<Instant>) -> serde_json::Result<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            let is_crowded = self.open.len() > OPEN_GROUPS;
            let is_due = |group: &mut Group| is_crowded || now.is_none_or(|now| now - group.opened >= self.window);
            let Some(group) = self.open.pop_front_if(is_due) else { return Ok(text) };
            self.numbers.remove(&group.key);
            self.closed += 1;
            text.extend(group.first_alert);
            json::extend(&mut text, &group.tally)?;
        }
    }
}

/// Splits a time stamp into its seconds and the rest of its text. Only near times are compared, so the date need not
/// be understood, and 01/02/2024 need not be guessed at.
fn day_and_seconds(stamp: &str) -> (String, f64) {
    if let Some(epoch) = stamp.parse::<f64>().ok().filter(|epoch| epoch.is_finite()) {
        // Milliseconds and finer units give themselves away by their size.
        let unit = [1.0, 1e3, 1e6].into_iter().find(|unit| epoch / unit < 1e11).unwrap_or(1e9);
        return (String::new(), epoch / unit);
    }
    let mut runs = stamp.split(|c: char| !matches!(c, '0'..='9' | ':' | '.' | ','));
    let Some(run) = runs.find(|run| run.contains(':')) else { return (stamp.to_owned(), 0.0) };
    // Web server logs join the year to the hour with a colon.
    let clock = run.split_once(':').filter(|_| run.matches(':').count() > 2).map_or(run, |(_, clock)| clock);
    let parts = clock.split(':').map(|part| part.replace(',', ".").parse().unwrap_or(0.0));
    (stamp.replacen(clock, "", 1), parts.zip([3600.0, 60.0, 1.0]).map(|(part, unit): (f64, f64)| part * unit).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(alerts: &[(&str, &str)]) -> Vec<u64> {
        let mut groups = Groups::new(Duration::from_secs(60));
        for (host, time) in alerts {
            let (subject, time, text) = (host.to_string(), Some(time.to_string()), b"{\"alert\":true}\n".to_vec());
            groups.add(GroupedAlert { subject, time, line: 1, score: 1.0, text }, Instant::now());
        }
        let text = groups.close(None).unwrap();
        let lines = serde_json::Deserializer::from_slice(&text).into_iter::<serde_json::Value>();
        lines.map(|line| line.unwrap()["count"].as_u64().unwrap()).collect()
    }

    #[test]
    fn a_group_spans_less_than_a_window_whatever_the_order() {
        assert_eq!(
            counts(&[("a", "100"), ("b", "101"), ("a", "160"), ("a", "90"), ("a", "149"), ("a", "155")]),
            [3, 1, 2]
        );
    }

    #[test]
    fn times_are_compared_in_any_usual_spelling() {
        for stamps in [
            ["1700000000000", "1700000059000", "1700000061000"],
            ["2024-01-05T10:59:30.5+01:00", "2024-01-05T11:00:29+01:00", "2024-01-05T11:00:31+01:00"],
            ["01/02/2024 3:05", "01/02/2024 3:05", "02/02/2024 3:05"],
            ["10/Oct/2000:13:55:36 -0700", "10/Oct/2000:13:56:01 -0700", "10/Oct/2000:13:56:40 -0700"],
            ["1:00:00 AM", "1:00:59 AM", "1:00:01 PM"],
        ] {
            assert_eq!(counts(&stamps.map(|stamp| ("a", stamp))), [2, 1], "{stamps:?}");
        }
    }
}
