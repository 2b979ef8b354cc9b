//! Numbers as LIBSVM reads and prints them.

use std::fmt::{self, Display};

/// C's `%.Ng`: a value and its significant digits.
#[derive(Debug, Clone, Copy)]
pub struct General(f64, usize);

/// C's `%g`.
pub fn short(value: f64) -> General {
    General(value, 6)
}

/// C's `%.17g`, which reads back as the same `f64`.
pub fn exact(value: f64) -> General {
    General(value, 17)
}

impl Display for General {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, digits) = *self;
        // Labels and most scaled values are small whole numbers.
        if value.fract() == 0.0 && (1.0..1e6).contains(&value.abs()) && digits >= 6 {
            return write!(f, "{}", value as i32);
        }
        let scientific = format!("{value:.*e}", digits - 1);
        let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(m, e)| (m, e.parse::<i32>())) else {
            return f.write_str(&scientific.to_lowercase());
        };
        if (-4..digits as i32).contains(&exponent) {
            f.write_str(trimmed(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)))
        } else {
            write!(f, "{}e{exponent:+03}", trimmed(mantissa))
        }
    }
}

fn trimmed(decimal: &str) -> &str {
    if decimal.contains('.') { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal }
}

/// A word that is not the number which its place calls for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, found {found:?}")]
pub struct BadNumber {
    expected: &'static str,
    found: String,
}

impl BadNumber {
    fn new(expected: &'static str, word: &str) -> Self {
        Self { expected, found: word.chars().take(40).collect() }
    }
}

/// A number in any spelling of C's `strtod`, hexadecimal and infinite ones included, but not NaN.
pub fn real(word: &str) -> Result<f64, BadNumber> {
    let value = word.trim().parse().ok().or_else(|| hexadecimal(&word.trim().to_ascii_lowercase()));
    value.filter(|value| !value.is_nan()).ok_or_else(|| BadNumber::new("a number", word))
}

/// A finite number.
pub fn finite(word: &str) -> Result<f64, BadNumber> {
    real(word).ok().filter(|value| value.is_finite()).ok_or_else(|| BadNumber::new("a finite number", word))
}

/// A whole number that `T` can hold, also where a script has written it as `2.0` or `1e3`.
pub fn whole<T: TryFrom<i64>>(word: &str) -> Result<T, BadNumber> {
    let value = real(word).ok().filter(|value| value.fract() == 0.0 && value.abs() < 2_f64.powi(53));
    let value = value.and_then(|value| T::try_from(value as i64).ok());
    value.ok_or_else(|| BadNumber::new("a whole number in range", word))
}

fn hexadecimal(word: &str) -> Option<f64> {
    let digits = word.strip_prefix(['-', '+']).unwrap_or(word).strip_prefix("0x")?;
    let (mantissa, exponent) = digits.split_once('p').unwrap_or((digits, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&format!("{integer}{fraction}"), 16).ok()? as f64;
    let value = mantissa * (f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2();
    Some(if word.starts_with('-') { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_c_does() {
        let values = [0.0, -1.0, 100000.0, 1e6, 999999.5, 0.0001, 0.00001234567, 2.0 / 3.0, -1e100];
        let expected = ["0", "-1", "100000", "1e+06", "1e+06", "0.0001", "1.23457e-05", "0.666667", "-1e+100"];
        assert_eq!(values.map(|value| short(value).to_string()), expected);
        assert_eq!(exact(0.4).to_string(), "0.40000000000000002");
    }

    #[test]
    fn reads_as_c_does() {
        let words = ["-.5", "+2.", "-1E-3", " 7", "INF", "-infinity", "0x10", "-0X1.8p-1"];
        let values = [-0.5, 2.0, -0.001, 7.0, f64::INFINITY, f64::NEG_INFINITY, 16.0, -0.75];
        assert_eq!(words.map(real), values.map(Ok));
        assert!(["", "nan", "1,5", "0x", "2c"].iter().all(|word| real(word).is_err()));
        assert_eq!(["2.0", "+3", "1e2"].map(whole::<u8>), [2, 3, 100].map(Ok));
        assert!(["2.5", "-1", "256", "inf"].iter().all(|word| whole::<u8>(word).is_err()));
    }
}
