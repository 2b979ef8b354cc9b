//! Tables: a reader cuts the stream into chunks of whole records, and any thread parses a chunk into a batch.

mod arff;
mod batch;
mod cell;
mod columns;
mod delimited;
mod json;
mod layout;
mod numbers;
mod split;
mod zeek;

use std::path::Path;
use std::sync::{Arc, mpsc};

pub use batch::{Batch, Record};
pub use cell::Cell;
pub(crate) use cell::plain_number;
pub use columns::{Column, Columns, Declared, column_key};
use delimited::Delimited;
use layout::Sample;
use memchr::memmem;
pub use numbers::Numbers;

use crate::lines::{Block, Lines, line_end};
use crate::{Cause, Error, Format, Options, Shape, for_each_input, libsvm};

/// Streams the records of one input.
pub struct TableReader<'a> {
    lines: Lines<'a>,
    format: Format,
    layout: Arc<Layout>,
    zeek: zeek::Header,
}

#[derive(Debug)]
enum Layout {
    Delimited(Delimited),
    Arff(Arc<Columns>),
    Json(Format),
    Libsvm(Arc<Columns>),
}

/// Whole records that are not yet split into fields.
#[derive(Debug)]
pub struct Chunk {
    source: Arc<str>,
    layout: Arc<Layout>,
    block: Block,
}

fn sample(lines: &Lines<'_>, format: Format) -> Sample {
    Sample::new(&String::from_utf8_lossy(lines.available()), format)
}

impl<'a> TableReader<'a> {
    /// Whether enough has arrived to tell a title and a header from the records.
    pub(crate) fn can_start(lines: &Lines<'_>, format: Format) -> bool {
        let is_delimited = matches!(format, Format::Csv | Format::Tsv | Format::Kdd);
        !is_delimited || lines.seen_enough() || sample(lines, format).is_enough()
    }

    pub(crate) fn new(mut lines: Lines<'a>, mut format: Format) -> Result<Self, Error> {
        let mut zeek = zeek::Header::default();
        let layout = match format {
            Format::Jsonl | Format::ZeekJson => Layout::Json(format),
            Format::Arff => Layout::Arff(Arc::new(arff::read_header(&mut lines)?)),
            Format::Libsvm => Layout::Libsvm(Arc::new(Columns::named(format, ["label"]).map_err(|c| lines.error(c))?)),
            Format::Zeek => zeek_layout(&mut lines, &mut zeek)?,
            _ => {
                let sample = sample(&lines, format);
                if let Some((before, cause)) = sample.doubtful_point() {
                    lines.skip(before);
                    return Err(lines.error(cause));
                }
                let (layout, before) = sample.finish(format).map_err(|cause| lines.error(cause))?;
                lines.skip(before);
                format = layout.columns.format();
                Layout::Delimited(layout)
            }
        };
        Ok(Self { lines, format, layout: Arc::new(layout), zeek })
    }

    /// The format that it reads.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The name of the file, or `archive/member`.
    pub fn source(&self) -> &Arc<str> {
        &self.lines.source
    }

    /// The whole records that have arrived, waiting only if none has; `None` at the end. An error ends the input.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        while self.lines.wait()? {
            let length = self.cut()?;
            if length > 0 {
                let (source, layout) = (self.source().clone(), self.layout.clone());
                return Ok(Some(Chunk { source, layout, block: self.lines.take(length) }));
            }
        }
        Ok(None)
    }

    /// The next chunk, parsed.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        Ok(self.next_chunk()?.map(Chunk::parse))
    }

    /// The length of the records that the present layout can parse. If there are none, it moves on and gives 0.
    fn cut(&mut self) -> Result<usize, Error> {
        let text = self.lines.available();
        let Layout::Delimited(layout) = &*self.layout else { return Ok(text.len()) };
        if self.format == Format::Zeek {
            if text[0] != b'#' {
                return Ok(memmem::find(text, b"\n#").map_or(text.len(), |at| at + 1));
            }
            self.layout = Arc::new(zeek_layout(&mut self.lines, &mut self.zeek)?);
            return Ok(0);
        }
        let stop = match layout.next_header(text) {
            Some((0, header)) => {
                let columns = Arc::new(Columns::named(self.format, &header).map_err(|cause| self.lines.error(cause))?);
                self.layout = Arc::new(Layout::Delimited(Delimited { columns, header, ..layout.clone() }));
                self.lines.take_line();
                return Ok(0);
            }
            Some((start, _)) => start,
            None => text.len(),
        };
        match layout.dialect.whole_records(text, stop) {
            0 if self.lines.ended() => Ok(line_end(text, 0)),
            0 => self.lines.wait_for_more().map(|_| 0),
            length => Ok(length),
        }
    }
}

/// Reads the `#` lines and blank lines before the next record.
fn zeek_layout(lines: &mut Lines<'_>, header: &mut zeek::Header) -> Result<Layout, Error> {
    while lines.wait()? && matches!(lines.available()[..line_end(lines.available(), 0)].trim_ascii(), [] | [b'#', ..]) {
        let block = lines.take_line();
        header
            .read(block.text.trim())
            .map_err(|cause| Error::new(lines.source.clone(), Some(block.first_line), cause))?;
    }
    header.layout().map(Layout::Delimited).map_err(|cause| lines.error(cause))
}

impl Chunk {
    /// Splits the records into fields.
    pub fn parse(self) -> Batch {
        match &*self.layout {
            Layout::Delimited(layout) => layout.parse(self.source, self.block),
            Layout::Arff(columns) => arff::parse(self.source, columns, &self.block),
            Layout::Json(format) => json::parse(self.source, *format, &self.block),
            Layout::Libsvm(columns) => {
                let mut batch = Batch::new(self.source, columns.clone(), cell::Decimal::Strict);
                for (line, text) in self.block.lines().filter(|(_, text)| !text.starts_with('#')) {
                    let label = libsvm::parse_line(text, |index, value| {
                        batch.indices.push(index);
                        batch.values.push(value);
                    });
                    let outcome = label.map(|label| batch.push_cell(label));
                    batch.close(line, outcome);
                }
                batch
            }
        }
    }
}

/// Reads every record under `path`, parsing in parallel. The first bad record is the error, as is finding no record.
pub fn read_table(path: impl AsRef<Path>, options: &Options) -> Result<Vec<Batch>, Error> {
    let options = Options { expect: Some(Shape::Table), ..options.clone() };
    let (sender, receiver) = mpsc::channel();
    let mut order = 0;
    let read = rayon::in_place_scope(|scope| {
        for_each_input(&path, &options, |input| {
            let mut reader = input.into_table()?;
            while let Some(chunk) = reader.next_chunk()? {
                let sender = &sender;
                scope.spawn(move |_| drop(sender.send((order, chunk.parse()))));
                order += 1;
            }
            Ok::<(), Error>(())
        })
    });
    let mut batches: Vec<(u64, Batch)> = receiver.try_iter().collect();
    batches.sort_by_key(|(order, _)| *order);
    batches.iter().try_for_each(|(_, batch)| batch.check())?;
    read?;
    let batches: Vec<Batch> = batches.into_iter().map(|(_, batch)| batch).filter(|batch| !batch.is_empty()).collect();
    if batches.is_empty() { Err(Error::new(path.as_ref().to_string_lossy(), None, Cause::Empty)) } else { Ok(batches) }
}
