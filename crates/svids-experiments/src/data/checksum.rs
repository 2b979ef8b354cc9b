//! Checksums of data files.

use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::error::Within;

/// Whether the name says that the file is gzipped.
pub fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

/// What checksums are taken of. Mirrors recompress gzip files, so only their content counts.
pub fn content(path: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        if !is_gzip(path) {
            return std::fs::read(path);
        }
        let mut content = Vec::new();
        MultiGzDecoder::new(std::fs::File::open(path)?).read_to_end(&mut content)?;
        Ok(content)
    };
    read().within(format_args!("cannot read {}", path.display()))
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

/// The name that git gives to a file with this content.
pub fn git_blob(content: &[u8]) -> String {
    hex::encode(sha1::Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize())
}
