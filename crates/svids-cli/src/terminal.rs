//! Messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use svids_report::printable;

/// Writes one line. Text from logs cannot steer the terminal, and a closed standard error stops nothing.
pub fn say(kind: &str, message: impl Display) {
    let _ = io::stderr().write_all(format!("{kind}: {}\n", printable(&message.to_string())).as_bytes());
}

/// Whether the reader of standard output has gone, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
