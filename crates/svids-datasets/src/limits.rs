//! Sizes far above real use, past which input is refused at once.

/// The longest line, in bytes.
pub const LINE_BYTES: usize = 64 << 20;
/// The largest Parquet file that is read from a pipe or an archive, which must be held in memory.
pub const BUFFERED_PARQUET_BYTES: usize = 1 << 30;
/// The most columns in a table, or distinct keys in a batch of JSON records.
pub const COLUMNS: usize = 65_536;
/// The most distinct values in a column of categories or labels.
pub const CATEGORIES: usize = 100_000;
/// The most lines that one quoted CSV field may span.
pub const QUOTED_LINES: usize = 100;
/// The most distinct call names in a set of traces, and the most hosts in an audit log.
pub const SYMBOLS: usize = 1 << 20;
/// The longest name of a call or command, in bytes.
pub const NAME_BYTES: usize = 1024;
/// The most layers of compression and archives around one file.
pub const NESTING: usize = 6;
/// The largest index in LIBSVM text, which is LIBSVM's own.
pub const LIBSVM_INDEX: u32 = i32::MAX as u32;
