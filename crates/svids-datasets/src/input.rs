//! Opens each input with the reader for its format.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::lines::Lines;
use crate::recognise::recognise;
use crate::walk::{Stream, walk};
use crate::{Error, Format, Options, Shape, TableReader, TraceReader};

/// One open file, pipe or member of an archive.
pub enum Input<'a> {
    /// Records with named fields.
    Table(TableReader<'a>),
    /// Calls made by processes.
    Traces(TraceReader<'a>),
}

/// Opens each file under `path` in turn, passing over those that are empty or hidden.
///
/// The path is a file, `-` for standard input, a folder, a tar or zip archive, or a place inside an archive such as
/// `ADFA-LD.zip/ADFA-LD/Training_Data_Master`. Files may be compressed with gzip, zstd, xz or bzip2. Nothing is unpacked to disk.
pub fn for_each_input<E: From<Error>>(
    path: impl AsRef<Path>,
    options: &Options,
    mut visit: impl FnMut(Input<'_>) -> Result<(), E>,
) -> Result<(), E> {
    walk(path.as_ref(), options.bytes_read.as_deref(), &mut |stream| {
        let input = match stream.head {
            // A header may start with these letters too, but no text goes on with a control character.
            [b'P', b'A', b'R', b'1' | b'E', 0..=8 | 14..=31, ..] => Some(Input::Table(open_parquet(stream)?)),
            _ => Input::open(Lines::new(stream.name.into(), stream.reader, stream.live, options.encoding), options)?,
        };
        input.map_or(Ok(()), &mut visit)
    })
}

/// As [`for_each_input`], but gives the name and the decompressed bytes of each file, for a format read elsewhere.
pub fn for_each_stream<E: From<Error>>(
    path: impl AsRef<Path>,
    options: &Options,
    mut visit: impl FnMut(&str, &mut dyn Read) -> Result<(), E>,
) -> Result<(), E> {
    walk(path.as_ref(), options.bytes_read.as_deref(), &mut |stream| visit(stream.name, stream.reader))
}

#[cfg(feature = "parquet")]
fn open_parquet(stream: Stream<'_>) -> Result<TableReader<'static>, Error> {
    let name = stream.name;
    let (columns, rows) = crate::parquet::open(stream).map_err(|cause| Error::new(name, None, cause))?;
    Ok(TableReader::with_columns(Lines::new(name.into(), rows, false, None), columns))
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(stream: Stream<'_>) -> Result<TableReader<'static>, Error> {
    Err(Error::invalid(stream.name, None, "this is Parquet, which needs the `parquet` feature of svids-datasets"))
}

impl<'a> Input<'a> {
    /// Opens a stream of text, reading only as far as its first record. `None` means that it holds no data.
    pub fn from_reader(name: &str, reader: impl Read + 'a, options: &Options) -> Result<Option<Self>, Error> {
        Self::open(Lines::new(name.into(), reader, true, options.encoding), options)
    }

    fn open(mut lines: Lines<'a>, options: &Options) -> Result<Option<Self>, Error> {
        loop {
            lines.wait_for_more()?;
            if lines.available().trim_ascii().is_empty() {
                if !lines.ended() {
                    lines.take(lines.available().len());
                    continue;
                }
                // This reports a failed read.
                lines.wait_for_more()?;
                return Ok(None);
            }
            let recognised =
                recognise(&lines, options).map_err(|cause| Error::new(lines.source.clone(), None, cause))?;
            match recognised {
                Some(format) if format.shape() == Shape::Traces => {
                    return Ok(Some(Self::Traces(TraceReader::new(lines, format, options))));
                }
                Some(format) if TableReader::can_start(&lines, format) => {
                    return Ok(Some(Self::Table(TableReader::new(lines, format)?)));
                }
                None if lines.ended() => return lines.wait_for_more().map(|_| None),
                None if lines.seen_enough() => drop(lines.take(lines.available().len())),
                _ => {}
            }
        }
    }

    /// The format that it is read as.
    pub fn format(&self) -> Format {
        match self {
            Self::Table(reader) => reader.format(),
            Self::Traces(reader) => reader.format(),
        }
    }

    /// The name of the file, or `archive/member`.
    pub fn source(&self) -> &Arc<str> {
        match self {
            Self::Table(reader) => reader.source(),
            Self::Traces(reader) => reader.source(),
        }
    }

    /// The table, or an error if it holds traces.
    pub fn into_table(self) -> Result<TableReader<'a>, Error> {
        match self {
            Self::Table(reader) => Ok(reader),
            other => Err(other.mismatch("a table", "traces")),
        }
    }

    /// The traces, or an error if it holds a table.
    pub fn into_traces(self) -> Result<TraceReader<'a>, Error> {
        match self {
            Self::Traces(reader) => Ok(reader),
            other => Err(other.mismatch("traces", "a table")),
        }
    }

    fn mismatch(&self, expected: &str, found: &str) -> Error {
        Error::invalid(self.source().clone(), None, format!("expected {expected}, found {found} ({})", self.format()))
    }
}
