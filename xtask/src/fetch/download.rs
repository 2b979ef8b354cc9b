use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use svids_experiments::data::{Arrival, File, is_gzip};

/// The most that one file may hold, unpacked. The largest in datasets/ has 75 MB.
const MAX_BYTES: u64 = 1 << 30;

/// A client that trusts the system's certificates, as it must behind a proxy that inspects TLS.
#[allow(deprecated, reason = "ring builds anywhere, and public, checksummed files need no post-quantum secrecy")]
pub fn agent(proxy: Option<Proxy>) -> Agent {
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
        .proxy(proxy)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(20 * 60)));
    config.build().into()
}

/// The unpacked content behind `link`. It stays in memory until it is verified, so a download that breaks off or is
/// killed leaves nothing on disk.
pub fn verified_content(agent: &Agent, link: &str, file: &File) -> Result<Vec<u8>> {
    let body = agent.get(link).call()?.into_body();
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(ProgressStyle::with_template("  {bytes} of {total_bytes} {wide_bar}")?);
    let bytes = bar.with_finish(ProgressFinish::AndClear).wrap_read(body.into_reader());
    let as_named = if is_gzip(&file.path) { Arrival::Gzip } else { Arrival::Plain };
    let unpacked: Box<dyn Read> = match file.arrives.unwrap_or(as_named) {
        Arrival::Plain => Box::new(bytes),
        Arrival::Gzip => Box::new(MultiGzDecoder::new(bytes)),
        Arrival::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(bytes)),
    };
    let mut content = Vec::new();
    ensure!(unpacked.take(MAX_BYTES + 1).read_to_end(&mut content)? as u64 <= MAX_BYTES, "it holds more than 1 GiB");
    file.verify(&content)?;
    Ok(content)
}

/// Puts `content` at `path` in one step. A file already there may be the user's own work: it gets a new name, which is
/// returned.
pub fn install(content: &[u8], path: &Path) -> Result<Option<PathBuf>> {
    let folder = path.parent().context("it has no folder")?;
    let packed = is_gzip(path).then(|| gzip(content)).transpose()?;
    std::fs::create_dir_all(folder)?;
    let mut new = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    new.write_all(packed.as_deref().unwrap_or(content))?;
    new.as_file().sync_all()?;

    let mut kept = None;
    if path.exists() {
        let mut names = (1..).map(|count| path.with_added_extension(format!("old{count}")));
        kept = names.find(|name| !name.exists());
        kept.iter().try_for_each(|name| std::fs::rename(path, name))?;
    }
    new.persist(path)?;
    Ok(kept)
}

pub fn gzip(content: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content)?;
    encoder.finish()
}
