//! The prefix that syslog (RFC 3164 and RFC 5424), journalctl and dmesg put before a message.

use std::net::IpAddr;

/// A line that starts with a time stamp.
pub(super) struct Message<'t> {
    pub time: &'t str,
    /// Empty where the line names no host.
    pub host: &'t str,
    /// The sender's tag and the message.
    pub rest: &'t str,
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim_ascii_start())
}

/// Whether `word` is a date or a time of day in digits. A host may be named by its address.
fn is_numeric_time(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_digit() || b":.,-+/TZ".contains(&byte))
        && word.parse::<IpAddr>().is_err()
}

/// Splits off the time stamp.
fn time_stamp(text: &str) -> Option<(&str, &str)> {
    if let Some(inside) = text.strip_prefix('[') {
        let (time, rest) = inside.split_once(']')?;
        return time.ends_with(|c: char| c.is_ascii_digit()).then(|| (time.trim_ascii(), rest.trim_ascii_start()));
    }
    // The name of a month or a weekday may come first, in any language.
    let (first, after_first) = first_word(text);
    let is_named = first.chars().all(|c| c.is_alphabetic() || c == '.');
    let (mut rest, mut numbers) = (if is_named { after_first } else { text }, 0);
    let starts_with_weekday = is_named && first_word(rest).0.contains('-');
    while let (word, after) = first_word(rest)
        && is_numeric_time(word)
    {
        (rest, numbers) = (after, numbers + 1);
    }
    if starts_with_weekday && first_word(rest).0.bytes().all(|byte| !byte.is_ascii_lowercase()) {
        // `journalctl -o short-full` ends with the time zone.
        rest = first_word(rest).1;
    }
    let time = text[..text.len() - rest.len()].trim_ascii_end();
    (numbers > 0 && time.contains([':', '.'])).then_some((time, rest))
}

pub(super) fn split(line: &str) -> Option<Message<'_>> {
    let after_priority = line.strip_prefix('<').and_then(|rest| Some(rest.split_once('>')?.1));
    let (time, rest) = time_stamp(after_priority.map_or(line, |rest| rest.strip_prefix("1 ").unwrap_or(rest)))?;
    let (word, after) = first_word(rest);
    let is_host = !word.ends_with(':') && !word.contains('=') && word != "SYSCALL";
    Some(if is_host { Message { time, host: word, rest: after } } else { Message { time, host: "", rest } })
}

/// Whether `line` has a time stamp and then a tag such as `sshd[12]:`, or is one of the kernel's.
pub(crate) fn looks_like(line: &str) -> bool {
    split(line).is_some_and(|message| {
        !message.host.contains([',', ';', '|', '\t', '"'])
            && (first_word(message.rest).0.ends_with(':') || line.starts_with('[') && !message.time.contains(','))
    })
}
