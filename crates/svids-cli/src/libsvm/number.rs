//! Numbers as LIBSVM reads and prints them.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Result};

/// C's `%.Ng`: a value and its significant digits.
pub struct General(pub f64, pub usize);

/// `%g`
pub fn short(value: f64) -> General {
    General(value, 6)
}

/// `%.17g`, which reads back as the same `f64`.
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
            return write!(f, "{value}");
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

/// A finite number of type `T`.
pub fn parse<T: FromStr>(word: &str) -> Result<T> {
    let value = word.parse().ok().filter(|_| word.parse().is_ok_and(f64::is_finite));
    value.with_context(|| format!("{:?} is not a valid number here", word.chars().take(40).collect::<String>()))
}

/// The numbers of `text`, which blanks separate.
pub fn parse_all<T: FromStr>(text: &str) -> Result<Vec<T>> {
    text.split_whitespace().map(parse).collect()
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
}
