use serde::{Deserialize, Serialize};
use svids_core::Control;

use crate::{Error, KernelError, Report};

/// How exactly, and within what limits, a solver works.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The largest KKT violation that counts as optimal, as in LIBSVM. Default 0.001.
    pub tolerance: f64,
    /// The most memory for kernel values; only what a problem needs is touched. Default 256 MiB, least 256 KiB.
    /// Beside it a fit takes up to 150 bytes a row, and the model a copy of the support vectors. A linear fit on
    /// unscaled sparse rows also copies the free ones.
    pub memory_bytes: usize,
    /// The most SMO steps. By default 50 million and 100 for each row.
    pub max_steps: Option<u64>,
    /// Returns a fit that stopped early, for the caller to judge by its [`Report`], in place of an error.
    pub accept_unconverged: bool,
    /// Progress and cancellation. It is not saved.
    #[serde(skip)]
    pub control: Control,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tolerance: 1e-3,
            memory_bytes: 256 << 20,
            max_steps: None,
            accept_unconverged: false,
            control: Control::default(),
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        Ok(KernelError::check_positive("tolerance", self.tolerance)?)
    }

    pub(crate) fn accept(&self, report: Report) -> Result<Report, Error> {
        if report.converged() || self.accept_unconverged { Ok(report) } else { Err(Error::NotConverged(report)) }
    }
}
