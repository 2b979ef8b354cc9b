//! Runs work on the package's own threads, without the GIL, and stops it on Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use svids_core::Control;

use crate::error::{invalid, raised};

/// How long the caller stays awake for a result. Waking it would add a good part to a small fit.
const SPIN: Duration = Duration::from_micros(300);

/// Runs `work` without the interpreter's lock. A signal handler's exception cancels it, and is raised once it stops.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce(&Control) -> anyhow::Result<T> + Send) -> PyResult<T> {
    let control = &Control::default();
    run_under(py, control, || work(control))
}

/// As [`run`], for work that `control` stops.
pub fn run_under<T: Send>(
    py: Python<'_>,
    control: &Control,
    work: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py)?;
    py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(work()));
            let start = Instant::now();
            loop {
                let is_early = start.elapsed() < SPIN;
                match receiver.recv_timeout(if is_early { Duration::ZERO } else { Duration::from_millis(50) }) {
                    Ok(result) => return result.map_err(raised),
                    Err(RecvTimeoutError::Timeout) if is_early => std::thread::yield_now(),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| control.cancel())?
                    }
                    // The scope raises the worker's panic as it ends.
                    Err(error) => return Err(invalid(error)),
                }
            }
        })
    })
}

/// Stops work that other threads than the main one have started. Python gives Ctrl-C to the main thread alone.
#[pyclass(frozen, module = "svids._native")]
pub struct Cancellation(pub Control);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self(Control::default())
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// A pool for each process, since a forked child inherits its parent's pool but none of its threads. The interpreter's
/// lock keeps a fork from happening while this one is held.
fn pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    match *slot {
        Some((process, pool)) if process == std::process::id() => Ok(pool),
        _ => {
            let pool = Box::leak(Box::new(ThreadPoolBuilder::new().build().map_err(invalid)?));
            Ok(slot.insert((std::process::id(), pool)).1)
        }
    }
}
