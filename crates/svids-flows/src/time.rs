//! Time stamps as logs spell them.

use serde::{Deserialize, Serialize};

/// How to read a date such as `01/02/2024`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// The first of February.
    #[default]
    DayFirst,
    /// The second of January.
    MonthFirst,
}

impl DateOrder {
    /// The order under which `stamps` span the shorter time, which is the right one for any log that has no gaps of
    /// weeks. `None` if both give the same span, as in a log of one day, where the order does not matter.
    pub fn infer<'a>(stamps: impl IntoIterator<Item = &'a str> + Clone) -> Option<Self> {
        let cost = |order| {
            let (mut first, mut last, mut invalid) = (f64::INFINITY, f64::NEG_INFINITY, 0);
            for stamp in stamps.clone() {
                match parse_strictly(stamp, order) {
                    Some(time) => (first, last) = (first.min(time), last.max(time)),
                    None => invalid += 1,
                }
            }
            (invalid, (last - first).round() as i64)
        };
        match cost(Self::DayFirst).cmp(&cost(Self::MonthFirst)) {
            std::cmp::Ordering::Less => Some(Self::DayFirst),
            std::cmp::Ordering::Equal => None,
            std::cmp::Ordering::Greater => Some(Self::MonthFirst),
        }
    }
}

/// Seconds since 1970, from a count of seconds, milliseconds, microseconds or nanoseconds, or from a date and a time.
///
/// A time without a zone is taken as UTC, and one without a date as of 1 January 1970. `order` settles only the dates
/// that can be read both ways.
pub fn parse_time(text: &str, order: DateOrder) -> Option<f64> {
    let other = if order == DateOrder::DayFirst { DateOrder::MonthFirst } else { DateOrder::DayFirst };
    parse_strictly(text, order).or_else(|| parse_strictly(text, other))
}

fn parse_strictly(text: &str, order: DateOrder) -> Option<f64> {
    let text = text.trim_ascii();
    if let Some(count) = decimal(text) {
        // Finer units give themselves away by their size.
        let unit = [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| count.abs() / unit < 1e11)?;
        return Some(count / unit);
    }
    let Some(mut colon) = text.find(':') else { return Some(days(text, order)? * 86_400.0) };
    let start_of = |colon: usize| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    // Web server logs join the year to the hour with a colon.
    if colon - start_of(colon) == 4 {
        colon += 1 + text[colon + 1..].find(':')?;
    }
    let (date, clock) = text.split_at(start_of(colon));
    let day = if date.is_empty() { 0.0 } else { days(date, order)? };
    Some(day * 86_400.0 + seconds(clock)?)
}

/// A finite number, with a point or a comma before its fraction.
pub(crate) fn decimal(text: &str) -> Option<f64> {
    let number = text.parse().ok().or_else(|| text.contains(',').then(|| text.replace(',', ".").parse().ok())?);
    number.filter(|number: &f64| number.is_finite())
}

/// Seconds since midnight UTC, from such as `3:05`, `12:35:58 PM` or `15:57:37.27+0200`.
fn seconds(text: &str) -> Option<f64> {
    let (clock, mut rest) = text.split_at(text.find(|c| !matches!(c, '0'..=':' | '.' | ',')).unwrap_or(text.len()));
    let mut parts = clock.splitn(3, ':');
    let (mut hour, minute): (u8, u8) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let second = parts.next().map_or(Some(0.0), decimal)?;
    rest = rest.trim_ascii_start();
    for (half, start) in [("am", 0), ("pm", 12)] {
        if rest.get(..2).is_some_and(|word| word.eq_ignore_ascii_case(half)) {
            (hour, rest) = (hour % 12 + start, &rest[2..]);
        }
    }
    let mut offset = 0.0;
    if let Some(sign) = rest.find(['+', '-']) {
        let zone = rest[sign + 1..].split(' ').next()?;
        let (hours, minutes) =
            zone.split_once(':').or(zone.split_at_checked(2).filter(|_| zone.len() == 4)).unwrap_or((zone, "0"));
        offset = 3600.0 * f64::from(hours.parse::<u8>().ok()?) + 60.0 * f64::from(minutes.parse::<u8>().ok()?);
        offset *= if rest[sign..].starts_with('-') { -1.0 } else { 1.0 };
    }
    (hour <= 24 && minute < 60 && second < 61.0)
        .then(|| 3600.0 * f64::from(hour) + 60.0 * f64::from(minute) + second - offset)
}

/// Days since 1970.
fn days(date: &str, order: DateOrder) -> Option<f64> {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let (mut numbers, mut count, mut named_month) = ([0i64; 3], 0, None);
    for word in date.trim_end_matches('T').split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if let Ok(number) = word.parse::<u32>() {
            *numbers.get_mut(count)? = number.into();
            count += 1;
        } else if let Some(month) =
            MONTHS.iter().position(|name| word.get(..3).is_some_and(|w| w.eq_ignore_ascii_case(name)))
        {
            named_month = Some(month as i64 + 1);
        }
    }
    let (year, month, day) = match (named_month, &numbers[..count]) {
        // Syslog gives no year. A leap year admits every date.
        (Some(month), &[day]) => (1972, month, day),
        (Some(month), &[year @ 32..=9999, day] | &[day, year]) => (year, month, day),
        (None, &[digits @ 19_700_101..=99_991_231]) => (digits / 10_000, digits / 100 % 100, digits % 100),
        (None, &[year @ 32..=9999, month, day]) => (year, month, day),
        (None, &[day, month, year]) if order == DateOrder::DayFirst => (year, month, day),
        (None, &[month, day, year]) => (year, month, day),
        _ => return None,
    };
    // A day past the end of its month runs into the next. The DARPA 1998 lists have a 32 July.
    if !(1..=12).contains(&month) || !(1..=32).contains(&day) || year > 9999 {
        return None;
    }
    let year = year
        + if year < 70 {
            2000
        } else if year < 100 {
            1900
        } else {
            0
        };
    // A year that starts in March has its leap day at the end.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    Some((365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_instant() {
        // `date -u -d @1563539700` is 12:35 on 19 July 2019.
        for stamp in [
            "1563539700",
            "1563539700,0",
            "1563539700000",
            "1563539700000000000",
            "2019-07-19T12:35:00Z",
            "2019-07-19T14:35:00.000000+0200",
            "2019-07-19 07:05:00-05:30",
            "2019/07/19 12:35:00.000",
            "19/07/2019 12:35:00 PM",
            "7/19/19 12:35",
            "19.07.2019 12:35:00,0",
            "07/19/2019-12:35",
            "19/Jul/2019:05:35:00 -0700",
            "Fri, 19 Jul 2019 12:35:00 GMT",
            "July 19, 2019 12:35 pm",
        ] {
            assert_eq!(parse_time(stamp, DateOrder::DayFirst), Some(1_563_539_700.0), "{stamp}");
        }
        assert_eq!(parse_time("12:00:01 AM", DateOrder::DayFirst), Some(1.0));
        assert_eq!(parse_time("2000-03-01", DateOrder::DayFirst), Some(951_868_800.0));
        for stamp in ["", "-", "NaN", "1e300", "soon", "13/13/2019 1:00", "2019-07-19 25:61", "é:é", "1:2+é"] {
            assert_eq!(parse_time(stamp, DateOrder::DayFirst), None, "{stamp}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_follows_from_the_dates() {
        assert_eq!(DateOrder::infer(["06/01/1998-07:55", "06/02/1998-07:55"]), Some(DateOrder::MonthFirst));
        assert_eq!(DateOrder::infer(["06/01/1998 7:55", "07/01/1998 7:55"]), Some(DateOrder::DayFirst));
        assert_eq!(DateOrder::infer(["06/13/1998 7:55"]), Some(DateOrder::MonthFirst));
        assert_eq!(DateOrder::infer(["06/01/1998 7:55", "06/01/1998 8:55"]), None);
    }
}
