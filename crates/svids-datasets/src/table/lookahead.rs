//! Settles what the first records leave in doubt, such as the decimal mark.
//!
//! Records are examined one at a time and a doubtful one is held back until it is settled, so the outcome does not
//! depend on how a pipe cuts up its input.

use foldhash::HashMap;

use super::cell::{Decimal, is_grouped};
use super::delimited::{Delimited, is_comment, is_total};
use crate::{Cause, Cell};

/// The records that are examined.
const RECORDS: usize = 200;
/// A table with more records than this can end in a spreadsheet's row of totals.
const SHORT_TABLE: usize = 9;

/// What a column's numbers were like in training.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expected {
    Integer,
    /// Some had fractions, and none reached a thousand.
    Small,
    /// Some had fractions.
    Fractional,
}

#[derive(Default)]
pub(super) struct Lookahead {
    /// The columns of numbers, if they are known.
    pub expected: Vec<(String, Expected)>,
    records: usize,
    /// The bytes that have been examined and not yet handed out.
    examined: usize,
    /// The bytes of those that come before the record that raised a doubt.
    sure: usize,
    points: bool,
    commas: bool,
    /// The mark that the model or the separator gives, if no record proves one.
    presumed: Option<Decimal>,
    /// The first field in each column whose value depends on the decimal mark.
    doubtful: Vec<(usize, String)>,
    largest_integer: HashMap<usize, u64>,
    totals: usize,
    is_decimal_settled: bool,
}

impl Lookahead {
    pub fn is_done(&self) -> bool {
        self.records >= RECORDS && self.examined == 0
    }

    fn is_in_doubt(&self) -> bool {
        self.records < RECORDS && (!self.doubtful.is_empty() && !self.is_decimal_settled || self.totals == 1)
    }

    /// Examines whole records and updates `layout`. Returns how many bytes of them can be parsed now.
    ///
    /// `is_last` says that no more records of this layout will follow. An error is about the first record of `text`.
    pub fn examine(&mut self, text: &[u8], layout: &mut Delimited, is_last: bool) -> Result<usize, Cause> {
        let mut expected = vec![None; layout.columns.len()];
        for (name, numbers) in &self.expected {
            layout.columns.position(name).into_iter().for_each(|at| expected[at] = Some(*numbers));
        }
        let start = self.examined;
        for range in layout.dialect.records(&text[start..]) {
            if self.records >= RECORDS {
                break;
            }
            let record = String::from_utf8_lossy(&text[start..][range.clone()]);
            let mut fields = layout.dialect.fields(&record);
            if is_comment(&record) || fields.len() < expected.len() || fields.iter().all(String::is_empty) {
                self.examined = start + range.end;
                continue;
            }
            let is_total = is_total(&fields[0]);
            fields.truncate(expected.len());
            let is_number = |(at, _): &(usize, String)| self.expected.is_empty() || expected[*at].is_some();
            let fields: Vec<(usize, String)> = fields.into_iter().enumerate().filter(is_number).collect();
            if !self.is_in_doubt() {
                self.sure = self.examined;
            }
            (self.records, self.examined) = (self.records + 1, start + range.end);
            self.totals += usize::from(is_total);
            if !self.is_decimal_settled {
                for (at, field) in fields {
                    self.note(at, field, expected[at], layout.dialect.separator, record.contains('"'));
                }
                layout.decimal = self.decimal(layout.dialect.separator);
                let has_evidence = self.points != self.commas || self.presumed.is_some();
                self.is_decimal_settled = !self.doubtful.is_empty() && has_evidence;
            }
        }
        let (must_wait, checked) = (self.is_in_doubt() && !is_last, self.check_points(layout.decimal));
        if must_wait || checked.is_err() && self.sure > 0 {
            // What comes before a doubtful record need not wait with it.
            self.examined -= self.sure;
            return Ok(std::mem::take(&mut self.sure));
        }
        checked?;
        layout.refuses_totals = self.records > SHORT_TABLE && self.totals < 2;
        self.is_decimal_settled |= !self.doubtful.is_empty();
        (self.examined, self.sure) = (0, 0);
        Ok(text.len())
    }

    fn note(&mut self, column: usize, field: String, expected: Option<Expected>, separator: u8, is_quoted: bool) {
        if let Ok(integer) = field.parse::<u64>() {
            self.largest_integer
                .entry(column)
                .and_modify(|largest| *largest = integer.max(*largest))
                .or_insert(integer);
        } else if is_doubtful(&field) {
            let (mark, other) =
                if field.contains(',') { (Decimal::Comma, Decimal::Point) } else { (Decimal::Point, Decimal::Comma) };
            let is_usual = (mark == Decimal::Comma) == (separator == b';');
            let presumed = match expected {
                // Between commas, a decimal comma has to be quoted.
                _ if separator == b',' && !is_quoted => Some(Decimal::Point),
                Some(Expected::Integer) if !is_usual && !field.ends_with("000") => Some(other),
                Some(Expected::Small) => Some(mark),
                Some(Expected::Fractional) if is_usual => Some(mark),
                _ => None,
            };
            self.presumed = self.presumed.or(presumed);
            if self.doubtful.iter().all(|(at, _)| *at != column) {
                self.doubtful.push((column, field));
            }
        } else if let Some(mark) = Decimal::shown_by(&field) {
            *if mark == Decimal::Point { &mut self.points } else { &mut self.commas } = true;
        }
    }

    fn decimal(&self, separator: u8) -> Decimal {
        match (self.points, self.commas, self.presumed) {
            (true, false, _) => Decimal::Point,
            (false, true, _) => Decimal::Comma,
            (_, _, Some(mark)) => mark,
            _ if separator == b';' => Decimal::LikelyComma,
            _ => Decimal::Unknown,
        }
    }

    /// Refuses a field such as `8.878` whose point may well set thousands apart: semicolons separate the fields,
    /// nothing proves a decimal mark, and its column has whole numbers, all below a thousand.
    fn check_points(&self, decimal: Decimal) -> Result<(), Cause> {
        let is_small = |column: &usize| self.largest_integer.get(column).is_some_and(|largest| *largest < 1000);
        let mut doubtful = self.doubtful.iter().filter(|_| decimal == Decimal::LikelyComma);
        let Some((_, field)) = doubtful.find(|(at, field)| is_grouped(field, '.') && is_small(at)) else {
            return Ok(());
        };
        let advice = "save the file without separators of thousands, or with commas between the fields";
        Err(Cause::Invalid(format!("{field} may be a decimal or mean {}; {advice}", field.replace('.', ""))))
    }
}

fn is_doubtful(field: &str) -> bool {
    field.contains(['.', ',']) && Cell::parse_with(field, Decimal::Point) != Cell::parse_with(field, Decimal::Comma)
}
