//! A table's reader, which is saved as the text that brings a new reader to the same state.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

use super::{FeedSettings, Piece, Queue, Take, so_far};
use crate::lines::count_lines;
use crate::{Batch, Error, TableReader};

/// The header lines from mid-stream that are kept: several times those of one Zeek header.
const HEADER_LINES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Table {
    /// The text, as it arrived, until the first records had settled the layout.
    opening: Vec<Vec<u8>>,
    pub is_settled: bool,
    /// The latest header lines since then.
    headers: Vec<String>,
    /// Lines that the reader holds back, such as those of an open quote.
    unread: Vec<u8>,
    #[serde(skip)]
    reader: Option<Reader>,
}

struct Reader {
    table: TableReader<'static>,
    queue: Queue,
}

impl Reader {
    fn open(text: &[u8], settings: FeedSettings<'_>) -> Result<Self, Error> {
        let queue = Queue::with(text);
        let changed = || Error::invalid(settings.source, None, "its header cannot be read with these options");
        let mut table = settings.open(&queue)?.ok_or_else(changed)?.into_table()?;
        settings.schema.prepare(&mut table);
        table.lines().headers = Some(Vec::new());
        Ok(Self { table, queue })
    }

    /// Passes on the records up to line `last`, which is the latest in the queue. The inner error ends the reader.
    fn drain<E>(&mut self, last: u64, take: Take<'_, E>) -> Result<Result<(), Error>, E> {
        self.table.lines().renumber(last, self.queue.lines());
        loop {
            match so_far(self.table.next_chunk()) {
                Ok(Some(chunk)) => take(Piece::Records(chunk))?,
                Ok(None) => return Ok(self.table.pause()),
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    fn pass_over(&mut self, text: &[u8]) -> Result<(), Error> {
        self.queue.add(text);
        let Ok(outcome) = self.drain(0, &mut |_| Ok::<(), Infallible>(()));
        outcome
    }
}

impl Table {
    /// Reads whole lines, which end with line `last`. False means that the reader has failed, and `take` was told.
    pub fn read<E>(
        &mut self,
        text: &[u8],
        last: u64,
        settings: FeedSettings<'_>,
        take: Take<'_, E>,
    ) -> Result<bool, E> {
        let reader = match self.opening.is_empty() {
            true => Reader::open(text, settings),
            false => self.reader(settings).inspect(|reader| reader.queue.add(text)),
        };
        let drained = match reader {
            Ok(mut reader) => reader.drain(last, take)?.map(|()| reader),
            failed => failed,
        };
        let mut reader = match drained {
            Ok(reader) => reader,
            Err(error) => return take(Piece::Unreadable { error, lines: count_lines(text) }).map(|()| false),
        };
        let headers = reader.table.lines().headers.replace(Vec::new()).unwrap_or_default();
        if self.is_settled {
            self.headers.extend(headers);
            self.headers.drain(..self.headers.len().saturating_sub(HEADER_LINES));
        } else {
            self.opening.push(text.to_vec());
            self.is_settled = reader.table.is_settled();
        }
        self.unread = reader.table.lines().available().to_vec();
        self.reader = Some(reader);
        Ok(true)
    }

    /// Passes on what is held back at the end of a file. The header stays, for a next file that has none.
    pub fn end<E>(&mut self, last: u64, settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        let drained = match self.reader(settings) {
            Ok(mut reader) => {
                reader.queue.close();
                reader.drain(last, take)?
            }
            Err(error) => Err(error),
        };
        let lines = count_lines(&std::mem::take(&mut self.unread));
        self.is_settled = true;
        drained.or_else(|error| take(Piece::Unreadable { error, lines }))
    }

    pub fn first_records(&self, settings: FeedSettings<'_>) -> Option<Batch> {
        let mut reader = Reader::open(&self.opening.concat(), settings).ok()?;
        reader.queue.close();
        reader.table.next_batch().ok()?
    }

    fn reader(&mut self, settings: FeedSettings<'_>) -> Result<Reader, Error> {
        if let Some(reader) = self.reader.take() {
            return Ok(reader);
        }
        let mut opening = self.opening.iter().map(Vec::as_slice);
        let mut reader = Reader::open(opening.next().unwrap_or_default(), settings)?;
        [&[][..]].into_iter().chain(opening).try_for_each(|text| reader.pass_over(text))?;
        if self.is_settled {
            reader.table.settle();
            reader.pass_over(self.headers.concat().as_bytes())?;
            reader.queue.add(&self.unread);
        }
        reader.table.lines().headers = Some(Vec::new());
        Ok(reader)
    }
}
