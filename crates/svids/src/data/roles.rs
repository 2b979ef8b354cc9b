//! Recognises labels, ids, times and addresses by a column's name and by its values.

use std::net::{IpAddr, SocketAddr};

use svids_datasets::{Column, Columns, Declared};

use crate::{Schema, Why};

/// Names of label columns, run together; the first that a table has is its label.
const LABELS: [&str; 16] = [
    "label",
    "labels",
    "class",
    "target",
    "isattack",
    "attack",
    "isanomaly",
    "anomaly",
    "ismalicious",
    "malicious",
    "outcome",
    "attacklabel",
    "attacktype",
    "attackcat",
    "attackcategory",
    "attackname",
];
const SECOND_LABELS: [&str; 4] = ["difficulty", "difficultylevel", "attackfamily", "attackclass"];
const IDS: [&str; 16] = [
    "id",
    "uid",
    "uuid",
    "guid",
    "flowid",
    "index",
    "idx",
    "row",
    "rowid",
    "rownumber",
    "recordid",
    "unnamed0",
    "no",
    "pkseqid",
    "communityid",
    "pid",
];
const TIMES: [&str; 14] = [
    "ts",
    "time",
    "date",
    "datetime",
    "stime",
    "ltime",
    "starttime",
    "endtime",
    "lasttime",
    "eventtime",
    "epoch",
    "frametime",
    "firstseen",
    "lastseen",
];
/// Where a record comes from: the first that a table has is the host that its alerts are grouped by.
const HOSTS: [&str; 12] = [
    "idorigh",
    "srcip",
    "sourceip",
    "saddr",
    "srcaddr",
    "sourceaddress",
    "ipv4srcaddr",
    "clientip",
    "host",
    "hostname",
    "ip",
    "machine",
];
const OTHER_ADDRESSES: [&str; 10] =
    ["idresph", "dstip", "destip", "daddr", "dstaddr", "idorigp", "sport", "srcport", "sourceport", "l4srcport"];
/// Values needed before their pattern says more than chance would.
const ENOUGH: usize = 30;

/// The lower-case words of a name, split at punctuation and at the humps of camel case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn joined(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Of `names`, the one that comes first in `wanted`.
fn best_of<'a>(names: impl Iterator<Item = &'a str>, wanted: &[&str]) -> Option<usize> {
    let rank = |name: &str| {
        let joined = joined(name);
        wanted.iter().position(|word| *word == joined)
    };
    names.enumerate().filter_map(|(position, name)| Some((rank(name)?, position))).min().map(|(_, position)| position)
}

/// The position of the label among `names`.
pub(super) fn label_among<'a>(names: impl Iterator<Item = &'a str>) -> Option<usize> {
    best_of(names, &LABELS)
}

/// What a column's format or name says that it is.
pub(super) fn by_name(column: &Column) -> Option<Why> {
    let words = words(&column.name);
    let joined = words.concat();
    let is = |names: &[&str]| names.contains(&joined.as_str());
    let ends_in = |names: &[&str]| words.last().is_some_and(|last| names.contains(&last.as_str()));
    // IPv6's flow label is a header field.
    if is(&LABELS) || is(&SECOND_LABELS) || (words.iter().any(|word| word == "label") && joined != "flowlabel") {
        Some(Why::Label)
    } else if is(&IDS) || ends_in(&["uuid", "guid"]) {
        Some(Why::Id)
    } else if column.declared == Some(Declared::Time) || is(&TIMES) || ends_in(&["timestamp", "ts", "date", "datetime"])
    {
        Some(Why::Time)
    } else if column.declared == Some(Declared::Address) || is(&HOSTS) || is(&OTHER_ADDRESSES) {
        Some(Why::Address)
    } else {
        ends_in(&["ip", "addr", "address", "mac"]).then_some(Why::Address)
    }
}

fn mostly<T>(values: &[T], holds: impl Fn(&T) -> bool) -> bool {
    !values.is_empty() && values.iter().filter(|value| holds(value)).count() * 10 >= values.len() * 9
}

fn distinct_share<T: Ord>(mut values: Vec<T>) -> f64 {
    let all = values.len();
    values.sort_unstable();
    values.dedup();
    values.len() as f64 / all as f64
}

/// What a sample of a text column's values says that it is.
pub(super) fn by_words(name: &str, sample: &[&str]) -> Option<Why> {
    if mostly(sample, |word| is_address(word)) {
        Some(Why::Address)
    } else if mostly(sample, |word| is_time(word)) {
        Some(Why::Time)
    } else {
        let enough = if ends_in_id(name) { 0.5 } else { 0.9 };
        (sample.len() >= ENOUGH && distinct_share(sample.to_vec()) > enough).then_some(Why::Id)
    }
}

/// What a numeric column's first values say that it is.
pub(super) fn by_numbers(name: &str, first: &[f64]) -> Option<Why> {
    if first.len() < ENOUGH {
        return None;
    }
    let steps: Vec<f64> = first.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let varied = distinct_share(first.iter().map(|value| value.to_bits()).collect()) > 0.5;
    let last_word = words(name).pop().unwrap_or_default();
    let rising = mostly(&steps, |step| *step >= 0.0) && first[0] < first[first.len() - 1];
    // Seconds from 1995 to 2065, or the same in thousandths, millionths or billionths.
    let epoch = |unit: &f64| first.iter().all(|value| (8e8..3e9).contains(&(value / unit)));
    if [1.0, 1e3, 1e6, 1e9].iter().any(epoch) && (rising || joined(name).contains("time") || last_word == "at") {
        Some(Why::Time)
    } else {
        (mostly(&steps, |step| *step == 1.0) || (ends_in_id(name) && varied)).then_some(Why::Id)
    }
}

fn ends_in_id(name: &str) -> bool {
    words(name).last().is_some_and(|last| last == "id")
}

fn is_address(word: &str) -> bool {
    let is_byte = |part: &str| part.len() == 2 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_mac = word.len() == 17 && word.split([':', '-']).all(is_byte);
    is_mac || word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok()
}

/// Whether `word` holds a date or a time of day, in any of the usual spellings.
fn is_time(word: &str) -> bool {
    const SHAPES: [&str; 6] = ["9-9-9", "9/9/9", "9:9:9", " 9:9", "9-a-9", "9/a/9"];
    let class = |letter: char| match letter {
        '0'..='9' => '9',
        _ if letter.is_alphabetic() => 'a',
        _ => letter,
    };
    let mut shape: Vec<char> = word.chars().map(class).collect();
    shape.dedup();
    let shape = String::from_iter(shape);
    let dotted_date = shape == "9.9.9" && word.len() >= 8 && word.split('.').any(|part| part.len() == 4);
    word.len() <= 40 && (dotted_date || shape == "9:9" || SHAPES.iter().any(|part| shape.contains(part)))
}

/// The columns of one batch that say when a record was made, which it is and where it comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Identity {
    pub(crate) time: Option<usize>,
    pub(crate) id: Option<usize>,
    pub(crate) host: Option<usize>,
}

impl Identity {
    pub(crate) fn find(schema: &Schema, columns: &Columns) -> Self {
        let names = || columns.iter().map(|column| column.name.as_str());
        let as_in_training = |reason: Why| {
            let mut left_out = schema.left_out.iter().filter(|column| column.reason == reason);
            left_out.find_map(|column| columns.position(&column.name))
        };
        Self {
            time: as_in_training(Why::Time).or_else(|| best_of(names(), &["timestamp", "ts", "time", "datetime"])),
            id: best_of(names(), &IDS[..5]).or_else(|| as_in_training(Why::Id)),
            host: best_of(names(), &HOSTS).or_else(|| as_in_training(Why::Address)),
        }
    }
}
