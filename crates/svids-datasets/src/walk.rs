//! Finds the files under a path, through folders, compression and archives.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use walkdir::WalkDir;
use zip::ZipArchive;

use crate::compression::Compression;
use crate::{Cause, Error, limits};

const ZIP: &[u8] = b"PK\x03\x04";
const TAR_HEADER_BYTES: usize = 512;

/// One file, pipe or member of an archive, decompressed.
pub(crate) struct Stream<'s> {
    pub name: &'s str,
    /// The first bytes, which `reader` gives too.
    pub head: &'s [u8],
    pub reader: &'s mut dyn Read,
    /// The file itself, if it is a regular one and not compressed, for a format that must seek.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    pub file: Option<&'s File>,
    /// Whether reading may have to wait for a writer.
    pub live: bool,
}

type Visit<'v, E> = &'v mut dyn FnMut(Stream<'_>) -> Result<(), E>;

pub(crate) fn walk<E: From<Error>>(path: &Path, bytes_read: Option<&AtomicU64>, visit: Visit<'_, E>) -> Result<(), E> {
    let mut walker = Walker { visit, bytes_read, within: None, found: false, live: true };
    if path == Path::new("-") {
        return walker.unpack("stdin", &mut Counted { inner: io::stdin().lock(), bytes_read }, None, 0);
    }
    if path.is_dir() {
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_clutter(Path::new(entry.file_name()))) {
            let entry = entry.map_err(|e| {
                let name = e.path().unwrap_or(path).display().to_string();
                Error::new(name, None, io::Error::from(e))
            })?;
            if entry.file_type().is_file() {
                walker.open(entry.path())?;
            }
        }
        return Ok(());
    }
    let Some(archive) = path.ancestors().skip(1).find(|ancestor| ancestor.is_file()) else { return walker.open(path) };
    walker.within = Some(path);
    walker.open(archive)?;
    if !walker.found {
        return Err(Error::invalid(path.to_string_lossy(), None, "no such file or folder in the archive").into());
    }
    Ok(())
}

/// Hidden files, what macOS adds to a zip, the indexes of a Parquet folder, and the C header that comes with ADFA-LD.
fn is_clutter(path: &Path) -> bool {
    path.iter().map(|part| part.to_string_lossy()).any(|part| {
        (part.starts_with('.') && part != "." && part != "..")
            || matches!(&*part, "__MACOSX" | "_metadata" | "_common_metadata" | "_SUCCESS" | "ADFA-LD+Syscall+List.txt")
    })
}

struct Walker<'w, 'v, E> {
    visit: Visit<'v, E>,
    bytes_read: Option<&'w AtomicU64>,
    /// The path asked for, when it leads into an archive.
    within: Option<&'w Path>,
    found: bool,
    live: bool,
}

impl<E: From<Error>> Walker<'_, '_, E> {
    fn open(&mut self, path: &Path) -> Result<(), E> {
        let name = &*path.to_string_lossy();
        let failed = |error| Error::new(name, None, error);
        let file = File::open(path).map_err(failed)?;
        self.live = !file.metadata().map_err(failed)?.is_file();
        let mut counted = Counted { inner: &file, bytes_read: self.bytes_read };
        let head = peek(&mut counted).map_err(failed)?;
        if head.starts_with(ZIP) && !self.live {
            return self.unzip(name, BufReader::new(counted));
        }
        self.unpack(name, &mut Cursor::new(head).chain(counted), (!self.live).then_some(&file), 0)
    }

    fn unpack(&mut self, name: &str, reader: &mut dyn Read, file: Option<&File>, depth: usize) -> Result<(), E> {
        let fail = |cause| Error::new(name, None, cause);
        Cause::check_limit("layers of archives", depth, limits::NESTING).map_err(fail)?;
        let head = peek(reader).map_err(|error| fail(error.into()))?;
        let mut reader = Cursor::new(&head).chain(reader);
        if let Some(compression) = Compression::of(&head) {
            let mut decoder = compression.decoder(reader).map_err(|error| fail(error.into()))?;
            self.unpack(name, &mut decoder, None, depth + 1)
        } else if head.get(257..262) == Some(b"ustar") && head.contains(&0) {
            self.untar(name, &mut reader, depth + 1)
        } else if head.starts_with(ZIP) {
            Err(fail("a zip archive can only be read from a file of its own; unpack it first".into()).into())
        } else if self.within.is_none_or(|within| Path::new(name).starts_with(within)) {
            self.found = true;
            (self.visit)(Stream { name, head: &head, reader: &mut reader, file, live: self.live })
        } else {
            Ok(())
        }
    }

    fn member(&mut self, archive: &str, member: &str, reader: &mut dyn Read, depth: usize) -> Result<(), E> {
        let name = format!("{archive}/{}", member.trim_start_matches("./"));
        let wanted = self.within.is_none_or(|within| Path::new(&name).starts_with(within) || within.starts_with(&name));
        if wanted && !is_clutter(Path::new(member)) { self.unpack(&name, reader, None, depth) } else { Ok(()) }
    }

    fn untar(&mut self, name: &str, reader: &mut dyn Read, depth: usize) -> Result<(), E> {
        let damaged = |error| Error::invalid(name, None, format!("the tar archive is truncated or damaged: {error}"));
        let mut archive = tar::Archive::new(reader);
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            if entry.header().entry_type().is_file() {
                let member = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                let left = entry.size();
                self.member(name, &member, &mut Exactly { inner: &mut entry, left }, depth)?;
            }
        }
        // A whole archive ends in two empty blocks, of which one is still unread. Reading on also verifies a checksum.
        match io::copy(archive.into_inner(), &mut io::sink()).map_err(damaged)? {
            0 => Err(Error::new(name, None, Cause::Truncated).into()),
            _ => Ok(()),
        }
    }

    fn unzip(&mut self, name: &str, file: impl Read + Seek) -> Result<(), E> {
        let damaged =
            |error| Error::invalid(name, None, format!("the zip archive is truncated or unreadable: {error}"));
        let mut archive = ZipArchive::new(file).map_err(damaged)?;
        if archive.index_for_name("[Content_Types].xml").is_some() {
            return Err(Error::invalid(name, None, "this is an Office document; save it as CSV").into());
        }
        // By name, so that an archive and its unpacked folder read alike.
        let mut members: Vec<_> =
            archive.file_names_raw().map(String::from_utf8_lossy).map(String::from).zip(0..).collect();
        members.sort_by(|a, b| Path::new(&a.0).cmp(Path::new(&b.0)));
        for (member, index) in members {
            let mut entry = archive.by_index(index).map_err(damaged)?;
            if entry.is_file() {
                self.member(name, &member, &mut entry, 1)?;
            }
        }
        Ok(())
    }
}

/// Reads enough to tell an archive from text, but never waits once a line has arrived.
fn peek(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = vec![0; TAR_HEADER_BYTES];
    let mut filled = 0;
    while filled < head.len() && !head[..filled].contains(&b'\n') && Compression::of(&head[..filled]).is_none() {
        match reader.read(&mut head[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    head.truncate(filled);
    Ok(head)
}

/// Adds what it reads to a progress counter.
struct Counted<'c, R> {
    inner: R,
    bytes_read: Option<&'c AtomicU64>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        if let Some(total) = self.bytes_read {
            total.fetch_add(count as u64, Ordering::Relaxed);
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(position)
    }
}

/// Fails when a tar member is shorter than its header says, so that a cut line is not taken for a whole one.
struct Exactly<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        if count == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.left = self.left.saturating_sub(count as u64);
        Ok(count)
    }
}
