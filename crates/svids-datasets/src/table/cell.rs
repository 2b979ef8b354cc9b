//! What the text of a field means.

/// The meaning of a field.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// Nothing, or a mark for nothing: `?`, `-`, `NA`, `N/A`, `#N/A`, `NaN`, `null` or `\N`.
    Missing,
    /// A number, which may be infinite but is never NaN.
    Number(f64),
    /// Anything else.
    Text(&'a str),
}

/// The decimal mark that a file is known to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decimal {
    /// The format allows no commas in numbers.
    Strict,
    Point,
    Comma,
    /// Nothing proves it, but semicolons separate the fields, which is done to free the comma.
    LikelyComma,
    Unknown,
}

const MISSING: [&str; 8] = ["", "?", "-", "na", "n/a", "#n/a", "null", "\\n"];

impl<'a> Cell<'a> {
    /// Reads trimmed text that stands alone. `1,234` could be two different numbers, so it stays text.
    pub fn parse(text: &'a str) -> Self {
        Self::parse_with(text, Decimal::Unknown)
    }

    pub(crate) fn parse_with(text: &'a str, decimal: Decimal) -> Self {
        // Of the marks and numbers, only `NA`, `NaN`, `null`, `inf` and their like start with a letter.
        if text.as_bytes().first().is_some_and(|first| first.is_ascii_alphabetic() && !b"nNiI".contains(first)) {
            return Self::Text(text);
        }
        let has_thousands = decimal == Decimal::Comma && is_grouped(text, '.');
        match plain_number(text).filter(|_| !has_thousands).or_else(|| spelled_number(text, decimal)) {
            Some(value) if value.is_nan() => Self::Missing,
            Some(value) => Self::Number(value),
            None if MISSING.iter().any(|mark| mark.eq_ignore_ascii_case(text)) => Self::Missing,
            None => Self::Text(text),
        }
    }
}

impl Decimal {
    /// The mark that `text` proves, if any.
    pub fn shown_by(text: &str) -> Option<Self> {
        let mark = text.chars().rfind(|c| matches!(c, '.' | ','))?;
        let is_proof = !is_grouped(text, mark) && matches!(Cell::parse(text), Cell::Number(_));
        is_proof.then_some(if mark == ',' { Self::Comma } else { Self::Point })
    }
}

/// Most fields in real logs are `0`, `255` or `0.05`. Both parts of the quotient are exact, so it is rounded rightly.
#[inline]
fn short_number(bytes: &[u8]) -> Option<f64> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u32::from(byte - b'0'));
    match *bytes {
        [a] => Some(f64::from(digit(a)?)),
        [a, b'.', b, c] => Some(f64::from(digit(a)? * 100 + digit(b)? * 10 + digit(c)?) / 100.0),
        [_, _] | [_, _, _] | [_, _, _, _] => {
            bytes.iter().try_fold(0, |sum, b| Some(sum * 10 + digit(*b)?)).map(f64::from)
        }
        _ => None,
    }
}

/// A finite or infinite number that starts with a digit and means what it would to a program.
#[inline(always)]
pub(crate) fn common_number(bytes: &[u8], decimal: Decimal) -> Option<f64> {
    let is_plain = || decimal != Decimal::Comma && bytes.first().is_some_and(u8::is_ascii_digit);
    match short_number(bytes) {
        None if is_plain() => fast_float2::parse(bytes).ok(),
        short => short,
    }
}

/// A number as programs write it, NaN and infinities included.
#[inline]
pub(crate) fn plain_number(text: &str) -> Option<f64> {
    short_number(text.as_bytes()).or_else(|| fast_float2::parse(text).ok())
}

/// A number as spreadsheets write it, or in hexadecimal as some ports in UNSW-NB15 are.
fn spelled_number(text: &str, decimal: Decimal) -> Option<f64> {
    if let Some(magnitude) = text.strip_prefix('\u{2212}').filter(|rest| !rest.starts_with(['\u{2212}', '-'])) {
        return plain_number(magnitude).or_else(|| spelled_number(magnitude, decimal)).map(|value| -value);
    }
    if let Some(sign @ ("" | "+" | "-")) = text.strip_suffix('\u{221e}') {
        return Some(if sign == "-" { f64::NEG_INFINITY } else { f64::INFINITY });
    }
    if !matches!(text.as_bytes(), [b'0'..=b'9' | b'-' | b'+' | b'.' | b',', _, ..]) {
        return None;
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(|value| value as f64);
    }
    match text.strip_suffix('%').map(str::trim_end) {
        Some(share) => plain_number(share).or_else(|| local_number(share, decimal)).map(|value| value / 100.0),
        None => local_number(text, decimal),
    }
}

/// A number with a decimal comma or with its thousands set apart.
fn local_number(text: &str, decimal: Decimal) -> Option<f64> {
    const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
    if decimal == Decimal::Strict {
        return None;
    }
    let read = |mark: char, other: char| {
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        // Points alone group thousands only beside decimal commas: elsewhere they make a version or an address.
        let groups = |spacer| spacer != '.' || !fraction.is_empty() || decimal == Decimal::Comma && whole.len() < 12;
        match SPACERS.into_iter().chain([other]).find(|spacer| whole.contains(*spacer)) {
            Some(spacer) if !(groups(spacer) && is_grouped(whole, spacer)) => None,
            spacer => plain_number(&format!("{}.{fraction}", whole.replace(spacer.unwrap_or(mark), ""))),
        }
    };
    if !text.contains(|c| c == ',' || c == '.' || SPACERS.contains(&c)) {
        return None;
    }
    match (read('.', ','), read(',', '.'), decimal) {
        (Some(with_point), Some(with_comma), Decimal::Unknown) if with_point != with_comma => None,
        (_, Some(with_comma), Decimal::Comma | Decimal::LikelyComma) => Some(with_comma),
        (with_point, with_comma, _) => with_point.or(with_comma),
    }
}

/// Whether `text` is a whole number with `spacer` between its thousands.
pub(super) fn is_grouped(text: &str, spacer: char) -> bool {
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix(['-', '+']).unwrap_or(text).split_once(spacer).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && digits(first)
            && !first.starts_with('0')
            && rest.split(spacer).all(|group| group.len() == 3 && digits(group))
    })
}
