//! Outcomes as tables, for the terminal and the manual.

use svids_report::Table;

use super::outcome::{Entry, SAME_OPTIMUM};
use super::suites::{Layout, Suite};
use super::{Measurement, Outcome, Record};

pub(super) fn listing(suite: &Suite) -> Table {
    let table = Table::new(format!("{}: {}", suite.name, suite.title), ["Case", "What is timed"]);
    suite.cases.iter().fold(table, |table, case| table.row([case.name.clone(), case.about.clone()]))
}

/// One contender's result, printed as soon as it is known.
pub(super) fn progress_line(Entry { name, measurement }: &Entry) -> String {
    format!("{name:<24} {:>10} {:>9}  {}", time(measurement), memory(measurement), figures(measurement))
}

/// The cases of `suite` that `record` has, and with `judged` how each fared against its targets.
pub(super) fn summary(suite: &Suite, record: &Record, judged: bool) -> Option<Table> {
    outcomes(suite, record).next()?;
    let mut headers = match suite.layout {
        Layout::Time => vec!["svids", "Its memory", "Fastest peer, with its cache", "Its time", "Its memory", "Ratio"],
        Layout::Memory => vec!["svids", "Peers, with their caches"],
        Layout::Figures(names) => [&["Contender"], names, &["time"]].concat(),
    };
    headers.insert(0, "Case");
    headers.extend(["Target", "Result"].into_iter().filter(|_| judged));
    let mut table = Table::new(suite.title, headers);
    for (name, outcome) in outcomes(suite, record) {
        let rows = match suite.layout {
            Layout::Time => vec![by_time(outcome)],
            Layout::Memory => {
                let peer = |peer: &Entry| format!("{}: {}", peer.name, memory(&peer.measurement));
                vec![vec![memory(outcome.ours()), outcome.peers().iter().map(peer).collect::<Vec<_>>().join("; ")]]
            }
            Layout::Figures(names) => outcome.entries.iter().map(|entry| by_figures(names, entry)).collect(),
        };
        for (index, row) in rows.into_iter().enumerate() {
            let once = |text: String| if index == 0 { text } else { String::new() };
            let case = if judged { name.to_owned() } else { format!("{name}: {}", outcome.about) };
            let result = [targets(outcome), verdict(outcome)].map(once).into_iter().filter(|_| judged);
            table.push([once(case)].into_iter().chain(row).chain(result));
        }
    }
    // The page shows no targets, but it must not pass off an unfinished fit as a fast one.
    let short = outcomes(suite, record).filter(|(_, outcome)| outcome.misses().contains(&SAME_OPTIMUM));
    Some(short.fold(table, |table, (name, _)| table.note(format!("On {name}, svids stopped short of the optimum."))))
}

fn by_figures(names: &[&str], Entry { name, measurement }: &Entry) -> Vec<String> {
    let figure = |name: &&str| measurement.figure(name).map(|value| format!("{value:.3}")).unwrap_or_default();
    [name.clone()].into_iter().chain(names.iter().map(figure)).chain([time(measurement)]).collect()
}

fn by_time(outcome: &Outcome) -> Vec<String> {
    let mut row = vec![time(outcome.ours()), memory(outcome.ours())];
    if let Some(Entry { name, measurement }) = outcome.fastest_peer() {
        let cache = measurement.figure("cache MB").filter(|_| !name.ends_with(" MB"));
        row.extend([
            cache.map_or(name.clone(), |mb| format!("{name}, {mb} MB")),
            time(measurement),
            memory(measurement),
        ]);
        row.extend(outcome.ratio().map(|ratio| format!("{}{}x", over(measurement), digits(ratio, 3))));
    }
    row.resize(6, String::new());
    row
}

/// What a figure starts with if it is a lower bound.
fn over(measurement: &Measurement) -> &'static str {
    if measurement.stopped { "over " } else { "" }
}

fn targets(outcome: &Outcome) -> String {
    let ratio = outcome.target.map(|target| format!("{target}x"));
    ratio.into_iter().chain(outcome.checks.iter().map(|check| check.what.clone())).collect::<Vec<_>>().join("; ")
}

pub(super) fn outcomes<'a>(suite: &'a Suite, record: &'a Record) -> impl Iterator<Item = (&'a str, &'a Outcome)> {
    suite.cases.iter().filter_map(|case| Some((case.name.as_str(), record.outcome(&case.name)?)))
}

fn verdict(outcome: &Outcome) -> String {
    let misses = outcome.misses();
    let ratio_known = outcome.target.is_none() || outcome.ratio().is_some();
    if !misses.is_empty() {
        format!("missed: {}", misses.join("; "))
    } else if outcome.target.is_none() && outcome.checks.is_empty() {
        String::new()
    } else if ratio_known && outcome.checks.iter().all(|check| check.met.is_some()) {
        "met".to_owned()
    } else {
        "not compared".to_owned()
    }
}

fn time(measurement: &Measurement) -> String {
    let units = [(1.0, "s"), (1e-3, "ms")];
    let (unit, name) = units.into_iter().find(|(unit, _)| measurement.seconds >= *unit).unwrap_or((1e-6, "µs"));
    format!("{}{} {name}", over(measurement), digits(measurement.seconds / unit, 3))
}

fn memory(measurement: &Measurement) -> String {
    measurement.peak_mb.map(|mb| format!("{}{mb:.0} MB", over(measurement))).unwrap_or_default()
}

/// The figures other than times, which have cases of their own.
fn figures(measurement: &Measurement) -> String {
    let shown = measurement.figures.iter().filter(|(name, _)| !name.ends_with(" seconds"));
    let figure = |(name, value): (&String, &f64)| match *value {
        whole if whole.fract() == 0.0 => format!("{name} {whole}"),
        value => format!("{name} {}", digits(value, if name == super::outcome::OBJECTIVE { 7 } else { 4 })),
    };
    shown.map(figure).collect::<Vec<_>>().join(", ")
}

/// `value` to `count` significant digits, or all its whole ones.
fn digits(value: f64, count: i32) -> String {
    let decimals = count - 1 - value.abs().max(1e-12).log10().floor() as i32;
    format!("{value:.*}", decimals.max(0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::outcome::tests::outcome;

    #[test]
    fn a_target_is_met_only_when_it_was_compared() {
        assert_eq!(verdict(&outcome(&[("svids", 1.0, -5.0)])), "not compared");
        assert_eq!(verdict(&outcome(&[("svids", 1.0, -5.0), ("peer", 10.0, -5.0)])), "met");
        assert_eq!(verdict(&outcome(&[("svids", 1.0, -5.0), ("peer", 9.9, -5.0)])), "missed: the ratio");
    }

    #[test]
    fn times_keep_three_digits_and_show_a_lower_bound() {
        let shown = |seconds, stopped| time(&Measurement { seconds, stopped, ..Measurement::default() });
        assert_eq!(
            [shown(0.04321, false), shown(2.5e-6, false), shown(159.4, true)],
            ["43.2 ms", "2.50 µs", "over 159 s"]
        );
    }
}
