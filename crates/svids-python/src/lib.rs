//! The extension module `svids._native`. It moves arrays between Python and the crates; `_native.pyi` lists its API.
#![cfg(feature = "extension")]

mod batch;
mod detector;
mod error;
mod fuzzy;
mod job;
mod libsvm;
mod matrix;
mod model;
mod multiclass;
mod online;
mod regression;
mod strategies;
mod threads;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::batch::fit;
    #[pymodule_export]
    use crate::detector::{Detector, History};
    #[pymodule_export]
    use crate::fuzzy::fit_fuzzy;
    #[pymodule_export]
    use crate::job::Report;
    #[pymodule_export]
    use crate::libsvm::{read_libsvm, write_libsvm};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::multiclass::{Chunking, Multiclass, fit_multiclass, fit_path};
    #[pymodule_export]
    use crate::online::Lasvm;
    #[pymodule_export]
    use crate::regression::fit_regression;
    #[pymodule_export]
    use crate::strategies::{learn_batch, transduce};
    #[pymodule_export]
    use crate::threads::Cancellation;

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
