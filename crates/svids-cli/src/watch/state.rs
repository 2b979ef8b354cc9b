//! All that a watch remembers, and the one function that changes it. The same steps always give the same state.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use svids::{History, LiveState, Shape};
use svids_datasets::{Feed, FeedSettings, Options, Piece, Pipeline};

use super::counts::Counts;
use super::place::{Change, Place};
use crate::detect::group::Groups;
use crate::detect::score::{Part, Scorer, Work};

/// A process that is silent for one whole period of this many seconds has its latest calls scored.
const PAUSE: f64 = 30.0;

#[derive(Serialize, Deserialize)]
pub struct State {
    /// The file of the model in use, so that steps are replayed by the model that took them.
    pub model: ByteBuf,
    pub logs: Vec<Log>,
    /// What hosts have been doing, in all the logs.
    pub behaviour: History,
    pub groups: Groups,
    /// The seconds for which the watch has run. Incidents do not age while it is down.
    pub clock: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub path: PathBuf,
    /// The name that its alerts carry, as it was first given.
    pub source: String,
    pub place: Place,
    pub feed: Feed,
    /// The levels of a time series.
    pub series: History,
    pub processes: LiveState,
    pub counts: Counts,
}

/// Time has passed, and a log may have changed.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub clock: f64,
    pub change: Option<(usize, Change)>,
}

/// What came of a step.
#[derive(Default)]
pub struct Effects {
    pub text: Vec<u8>,
    /// Whether the passing of time has changed more than the clock.
    pub has_aged: bool,
    /// What is left of the findings once their lines are in `text`.
    pub parts: Vec<Part>,
}

impl Effects {
    fn add(&mut self, mut part: Part, groups: &mut Groups, scorer: &Scorer) -> Result<()> {
        self.text.append(&mut std::mem::take(&mut part.findings.text));
        self.text.append(&mut groups.add(std::mem::take(&mut part.findings.grouped), scorer.style.format)?);
        self.parts.push(part);
        Ok(())
    }
}

impl Log {
    pub fn new(path: PathBuf, source: String, place: Place) -> Self {
        let (feed, series, processes, counts) = Default::default();
        Self { path, source, place, feed, series, processes, counts }
    }
}

impl State {
    /// Scores the processes that have fallen silent.
    fn pause(&mut self, scorer: &Scorer, effects: &mut Effects) -> Result<()> {
        for Log { source, processes, counts, .. } in &mut self.logs {
            let mut live = scorer.detector.resume(std::mem::take(processes))?;
            effects.has_aged |= live.tick();
            let part =
                scorer.calls(source, Vec::new(), &mut live).map_or_else(|error| Part::failed(&error, 0), |job| job());
            *processes = live.suspend();
            counts.add_part(&part);
            effects.add(part, &mut self.groups, scorer)?;
        }
        Ok(())
    }

    pub fn apply(&mut self, step: &Step, scorer: &Scorer, options: &Options) -> Result<Effects> {
        let before = std::mem::replace(&mut self.clock, step.clock);
        let ended = self.groups.tick(step.clock, scorer.style.format)?;
        let mut effects = Effects { has_aged: ended.is_some(), text: ended.unwrap_or_default(), parts: Vec::new() };
        if (step.clock / PAUSE).floor() > (before / PAUSE).floor() && scorer.detector.shape() == Shape::Traces {
            self.pause(scorer, &mut effects)?;
        }
        let paused = effects.parts.len();
        let Some((log, change)) = step.change.as_ref().and_then(|(at, change)| Some((self.logs.get_mut(*at)?, change)))
        else {
            return Ok(effects);
        };
        let Log { source, place, feed, series, processes, counts, .. } = log;
        let (schema, line) = (scorer.detector.schema(), feed.line());
        let settings = FeedSettings { source, schema, options: &schema.reading(options.clone()) };
        let history = if scorer.detector.scores_behaviour() { &mut self.behaviour } else { series };

        let mut read = |piece: &mut dyn FnMut(Piece<'_>) -> Result<()>| match change {
            Change::Grew { bytes, .. } => feed.push(bytes, settings, piece),
            Change::Rotated | Change::Lost => feed.rotate(settings, piece),
        };
        let mut calls = |events: Vec<Result<svids::Event<'_>, _>>| -> Result<_> {
            let (count, mut live) = (events.len(), scorer.detector.resume(std::mem::take(processes))?);
            let job = scorer.calls(source, events, &mut live);
            *processes = live.suspend();
            Ok(move || Work::Done(job.map_or_else(|error| Part::failed(&error, count), |job| job())))
        };
        Pipeline::run(
            |output| {
                Pipeline::run(
                    |jobs| {
                        read(&mut |piece| match piece {
                            Piece::Records(chunk) => jobs.spawn(|| scorer.prepare(chunk)),
                            Piece::Events(events) => jobs.spawn(calls(events)?),
                            Piece::Unreadable { error, lines } => {
                                jobs.push(Work::Failed(Part::failed(&error.into(), lines)))
                            }
                        })
                    },
                    |work| scorer.score(work, history, output),
                )
            },
            |part| effects.add(part, &mut self.groups, scorer),
        )?;
        counts.add(change, feed.line().saturating_sub(line), &effects.parts[paused..]);
        place.advance(change);
        Ok(effects)
    }
}
