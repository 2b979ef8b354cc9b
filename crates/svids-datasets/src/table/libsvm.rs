//! One line of LIBSVM text.

use super::cell::plain_number;
use crate::{Cause, limits};

pub(crate) fn finite(text: &str) -> Option<f64> {
    plain_number(text).filter(|value| value.is_finite())
}

pub(crate) fn looks_like(line: &str) -> bool {
    let mut pairs = 0;
    parse_line(line, |_, _| pairs += 1).is_ok() && pairs > 0 && (line.contains([' ', '\t']))
}

/// Passes each pair to `pair` and returns the label, which is empty if the line starts with a pair.
pub(crate) fn parse_line(line: &str, mut pair: impl FnMut(u32, f64)) -> Result<&str, Cause> {
    let mut words = line.split_ascii_whitespace().take_while(|word| !word.starts_with('#')).peekable();
    let label = words.next_if(|word| !word.contains(':')).unwrap_or_default();
    if !label.is_empty() && finite(label).is_none() {
        return Err(Cause::expected("a numeric label", label));
    }
    words.next_if(|word| word.starts_with("qid:"));
    let mut previous = None;
    for word in words {
        let parts = word
            .bytes()
            .position(|byte| byte == b':')
            .and_then(|colon| Some((word[..colon].parse::<u64>().ok()?, finite(&word[colon + 1..])?)));
        let (index, value) = parts.ok_or_else(|| Cause::expected("index:value with a finite value", word))?;
        if index > u64::from(limits::LIBSVM_INDEX) {
            return Err(Cause::expected(&format!("an index of at most {}", limits::LIBSVM_INDEX), word));
        }
        if previous.replace(index) >= Some(index) {
            return Err(Cause::expected("rising indices", word));
        }
        pair(index as u32, value);
    }
    Ok(label)
}
