//! Outcomes as tables, for the terminal and the manual.

use svids_report::Table;

use super::outcome::Entry;
use super::suites::Suite;
use super::{Measurement, Outcome, Record};

pub(super) fn listing(suite: &Suite) -> Table {
    let table = Table::new(format!("{}: {}", suite.name, suite.title), ["Case", "What is timed"]);
    suite.cases.iter().fold(table, |table, case| table.row([case.name.clone(), case.about.clone()]))
}

/// One contender's result, printed as soon as it is known.
pub(super) fn progress_line(Entry { name, measurement }: &Entry) -> String {
    format!("{name:<24} {:>10} {:>9}  {}", time(measurement), memory(measurement), figures(measurement))
}

/// A row for each case of `suite` that `record` has.
pub(super) fn summary(suite: &Suite, record: &Record) -> Option<Table> {
    outcomes(suite, record).next()?;
    Some(suite.merit.map_or_else(|| by_time(suite, record), |figure| by_merit(figure, suite, record)))
}

fn by_merit(figure: &str, suite: &Suite, record: &Record) -> Table {
    let shown = |value: Option<f64>| value.map(|value| digits(value, 3)).unwrap_or_default();
    let row = |table: Table, (name, outcome): (&str, &Outcome)| {
        let peers =
            outcome.entries.iter().skip(1).filter_map(|peer| Some((peer.measurement.figure(figure)?, &peer.name)));
        let (best, peer) = peers.max_by(|a, b| a.0.total_cmp(&b.0)).unzip();
        let ours = shown(outcome.ours().figure(figure));
        table.row([
            name.to_owned(),
            ours,
            peer.cloned().unwrap_or_default(),
            shown(best),
            targets(outcome),
            verdict(outcome),
        ])
    };
    let headers = ["Case", &format!("{figure} of svids"), "Best peer", &format!("Its {figure}"), "Target", "Result"];
    outcomes(suite, record).fold(Table::new(suite.title, headers), row)
}

fn by_time(suite: &Suite, record: &Record) -> Table {
    let headers =
        ["Case", "svids", "Peak memory", "Fastest peer", "Its time", "Its memory", "Ratio", "Target", "Result"];
    let row = |table: Table, (name, outcome): (&str, &Outcome)| {
        let peer = outcome.fastest_peer();
        let of_peer = |cell: fn(&Measurement) -> String| peer.map(|peer| cell(&peer.measurement)).unwrap_or_default();
        let at_least = if peer.is_some_and(|peer| peer.measurement.stopped) { "over " } else { "" };
        table.row([
            name.to_owned(),
            time(outcome.ours()),
            memory(outcome.ours()),
            peer.map(|peer| peer.name.clone()).unwrap_or_default(),
            of_peer(time),
            of_peer(memory),
            outcome.ratio().map(|ratio| format!("{at_least}{}x", digits(ratio, 3))).unwrap_or_default(),
            targets(outcome),
            verdict(outcome),
        ])
    };
    outcomes(suite, record).fold(Table::new(suite.title, headers), row)
}

fn targets(outcome: &Outcome) -> String {
    let ratio = outcome.target.map(|target| format!("{target}x"));
    ratio.into_iter().chain(outcome.checks.iter().map(|check| check.what.clone())).collect::<Vec<_>>().join("; ")
}

/// A row for each contender of each case.
fn details(suite: &Suite, record: &Record) -> Table {
    let mut table = Table::new("", ["Case", "Contender", "Time", "Peak memory", "Figures"]);
    for (name, outcome) in outcomes(suite, record) {
        for (index, Entry { name: contender, measurement }) in outcome.entries.iter().enumerate() {
            let case = if index == 0 { format!("{name}: {}", outcome.about) } else { String::new() };
            table = table.row([case, contender.clone(), time(measurement), memory(measurement), figures(measurement)]);
        }
    }
    table
}

/// The generated part of the manual's page.
pub(super) fn page(suites: &[Suite], record: &Record) -> String {
    let section = |suite: &Suite| {
        let summary = summary(suite, record)?;
        let mut machines: Vec<&str> = outcomes(suite, record).map(|(_, outcome)| outcome.machine.as_str()).collect();
        machines.sort_unstable();
        machines.dedup();
        Some(format!(
            "## {}\n\n`cargo xtask bench {}` on {}.\n\n{}\n\n<details><summary>Every contender</summary>\n\n{}\n\n</details>\n\n",
            suite.title,
            suite.name,
            machines.join(", and on "),
            grid(&summary),
            grid(&details(suite, record)),
        ))
    };
    suites.iter().filter_map(section).collect()
}

/// A table in Markdown without its title.
fn grid(table: &Table) -> String {
    table.to_markdown().lines().filter(|line| line.starts_with('|')).collect::<Vec<_>>().join("\n")
}

fn outcomes<'a>(suite: &'a Suite, record: &'a Record) -> impl Iterator<Item = (&'a str, &'a Outcome)> {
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
    format!("{}{} {name}", if measurement.stopped { "over " } else { "" }, digits(measurement.seconds / unit, 3))
}

fn memory(measurement: &Measurement) -> String {
    measurement.peak_mb.map(|mb| format!("{mb:.0} MB")).unwrap_or_default()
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
