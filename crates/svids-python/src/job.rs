//! A fit's parameters, which arrive as JSON, and its report.

use anyhow::{Context, Result};
use pyo3::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use svids_core::Control;
use svids_solvers::{Kernel, Settings};

use crate::error::invalid;

/// What `KernelMachine._job` writes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job<M> {
    /// Absent where the rows are a Gram matrix.
    pub kernel: Option<Kernel>,
    pub method: M,
    tolerance: f64,
    cache_mb: f64,
    max_steps: Option<u64>,
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    // Parsing by way of a `Value` keeps positions in the JSON text, which users never see, out of error messages.
    serde_json::from_str(text).and_then(serde_json::from_value).map_err(invalid)
}

impl<M> Job<M> {
    pub fn own_kernel(&self) -> Result<Kernel> {
        self.kernel.context("this method takes no precomputed kernel")
    }

    /// As in scikit-learn, a fit that stops early is no error. The Python side gives a warning.
    pub fn settings(&self, control: &Control) -> Settings {
        Settings {
            tolerance: self.tolerance,
            memory_bytes: (self.cache_mb * f64::from(1 << 20)) as usize,
            max_steps: self.max_steps,
            accept_unconverged: true,
            control: control.clone(),
        }
    }
}

/// How a solve ended.
#[pyclass(frozen, get_all, module = "svids._native")]
pub struct Report {
    objective: f64,
    gap: f64,
    steps: u64,
    converged: bool,
}

impl From<svids_solvers::Report> for Report {
    fn from(report: svids_solvers::Report) -> Self {
        Self { objective: report.objective, gap: report.gap, steps: report.steps, converged: report.converged() }
    }
}
