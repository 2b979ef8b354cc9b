//! `svids flows`. One thread reads and meters, one writes, and this one ends flows on a quiet link and on a signal.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, bail};
use clap::ValueHint;
use svids_datasets::{Options, for_each_stream};
use svids_flows::capture::{CaptureError, Connection, FlowMeter, kdd};

use crate::signal::Stop;
use crate::{json, terminal};

const TICK: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 256 << 10;
const WRITE_FLOWS: usize = 1024;
/// The reads whose flows may wait to be written.
const QUEUE_LENGTH: usize = 4;
/// A capture is live if its packets arrive within this many microseconds of their own times.
const LIVE_LAG: i64 = 30_000_000;
/// tcpdump holds packets for up to a second before it writes them.
const BUFFERING: i64 = 2_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// pcap or pcapng files, compressed or not, folders of them, or - for standard input
    #[arg(value_name = "CAPTURE", required = true, value_hint = ValueHint::AnyPath)]
    captures: Vec<PathBuf>,
    /// Write CSV with the 28 KDD Cup columns that headers can give, without the 13 from hot to is_guest_login
    #[arg(long)]
    kdd: bool,
}

#[derive(Default)]
struct Job {
    meter: FlowMeter,
    /// The way to the writing thread, which ends when this is dropped.
    output: Option<SyncSender<Vec<Connection>>>,
    /// How long after its own time the last packet arrived.
    lag: Option<i64>,
    /// Told after the flows, which come out last for a capture that is cut off.
    faults: Vec<String>,
}

fn lock(job: &Mutex<Job>) -> MutexGuard<'_, Job> {
    job.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Microseconds since 1970.
fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let stop = Stop::watch()?;
        let (output, ended) = mpsc::sync_channel(QUEUE_LENGTH);
        let writer = thread::spawn(move || if self.kdd { write_kdd(ended) } else { write_json(ended) });
        let job = Arc::new(Mutex::new(Job { output: Some(output), ..Job::default() }));
        let (done, outcome) = mpsc::channel();
        let shared = job.clone();
        // Not joined: after a signal it may wait on a pipe for ever.
        thread::spawn(move || done.send(self.captures.iter().try_for_each(|path| read_all(path, &shared))));
        while !stop.is_asked() && !writer.is_finished() {
            match outcome.recv_timeout(TICK) {
                Ok(outcome) => {
                    outcome?;
                    break;
                }
                Err(RecvTimeoutError::Timeout) => lock(&job).tick(),
                Err(RecvTimeoutError::Disconnected) => bail!("reading stopped early"),
            }
        }
        let mut job = lock(&job);
        job.finish();
        writer.join().map_err(|_| anyhow!("writing stopped early"))??;
        job.meter.counts().notes().iter().for_each(|note| terminal::say("warning", note));
        let last = job.faults.pop();
        job.faults.iter().for_each(|fault| terminal::say("error", fault));
        stop.obey()?;
        last.map_or(Ok(()), |fault| bail!(fault))
    }
}

/// An input that cannot be read is noted, and the rest are still read.
fn read_all(path: &Path, job: &Mutex<Job>) -> Result<()> {
    let (mut captures, mut others) = (0, 0);
    let walked = for_each_stream(path, &Options::default(), |name, reader| -> Result<()> {
        match read(reader, job) {
            Some(fault) if fault.downcast_ref() == Some(&CaptureError::NotACapture) => others += 1,
            fault => {
                captures += 1;
                lock(job).faults.extend(fault.map(|fault| format!("{name}: {fault}")));
            }
        }
        Ok(())
    });
    let path = if path == "-" { "stdin".into() } else { path.to_string_lossy() };
    match walked {
        Err(error) if error.is::<svids_datasets::Error>() => lock(job).faults.push(format!("{error:#}")),
        Err(error) => return Err(error),
        Ok(()) if captures == 0 => lock(job).faults.push(format!("{path}: {}", CaptureError::NotACapture)),
        Ok(()) if others > 0 => terminal::say("warning", format_args!("{path}: files that are no captures: {others}")),
        Ok(()) => {}
    }
    Ok(())
}

/// Passes on the flows of one capture as they end, and gives the fault in it, if any.
fn read(reader: &mut dyn Read, job: &Mutex<Job>) -> Option<anyhow::Error> {
    let (mut buffer, mut is_empty) = (vec![0; READ_BYTES], true);
    let fault = loop {
        let bytes = match reader.read(&mut buffer) {
            Ok(0) => break is_empty.then(|| CaptureError::NotACapture.into()),
            Ok(count) => &buffer[..count],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                break Some(anyhow!("the capture is cut off"));
            }
            Err(error) => break Some(error.into()),
        };
        is_empty = false;
        let (mut job, mut ended) = (lock(job), Vec::new());
        let pushed = job.meter.push(bytes, &mut ended);
        job.lag = job.meter.last_time().map(|time| now() - time);
        job.write(ended);
        if let Err(error) = pushed {
            break Some(error.into());
        }
    };
    let mut job = lock(job);
    job.lag = None;
    fault.or(job.meter.end_capture().err().map(Into::into))
}

impl Job {
    /// The clock never ends the flows of an old capture, so a pause in a pipe does not change them.
    fn tick(&mut self) {
        let Some(lag) = self.lag.filter(|lag| lag.abs() < LIVE_LAG) else { return };
        let mut ended = Vec::new();
        self.meter.advance(now() - lag - BUFFERING, &mut ended);
        self.write(ended);
    }

    fn finish(&mut self) {
        let mut ended = Vec::new();
        self.meter.flush(&mut ended);
        self.write(ended);
        self.output = None;
    }

    /// If the writing thread has failed, its own error ends the command.
    fn write(&self, ended: Vec<Connection>) {
        if let Some(output) = self.output.as_ref().filter(|_| !ended.is_empty()) {
            _ = output.send(ended);
        }
    }
}

fn write_json(ended: Receiver<Vec<Connection>>) -> io::Result<()> {
    let mut text = Vec::new();
    for flows in ended {
        for some in flows.chunks(WRITE_FLOWS) {
            text.clear();
            some.iter().try_for_each(|flow| json::append(&mut text, flow))?;
            terminal::print(&text)?;
        }
    }
    Ok(())
}

fn write_kdd(ended: Receiver<Vec<Connection>>) -> io::Result<()> {
    let mut output = io::BufWriter::with_capacity(READ_BYTES, io::stdout().lock());
    let (mut extractor, mut has_header) = (kdd::Extractor::default(), false);
    for flows in ended.into_iter().map(Some).chain([None]) {
        let (mut records, is_last) = (Vec::new(), flows.is_none());
        flows.into_iter().flatten().for_each(|flow| extractor.push(flow, &mut records));
        for record in records.into_iter().chain(std::iter::from_fn(|| is_last.then(|| extractor.pop())?)) {
            if !std::mem::replace(&mut has_header, true) {
                writeln!(output, "{}", kdd::COLUMNS.join(","))?;
            }
            writeln!(output, "{record}")?;
        }
        output.flush()?;
    }
    Ok(())
}
