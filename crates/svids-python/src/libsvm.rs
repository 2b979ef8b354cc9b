//! LIBSVM's model file, whose fields travel as JSON.

use pyo3::prelude::*;
use svids_solvers::libsvm::ModelFile;

use crate::error::invalid;

/// The labels come sorted, as scikit-learn has its classes.
#[pyfunction]
pub fn read_libsvm(text: &str) -> PyResult<String> {
    let mut file: ModelFile = text.parse().map_err(invalid)?;
    file.sort_labels().map_err(invalid)?;
    if file.rho.iter().any(|rho| rho.is_infinite()) {
        // LIBSVM writes this against a class of weight 0. JSON has no infinity, and `pairwise` has none either.
        file.set_pairwise(&file.pairwise().map_err(invalid)?);
    }
    serde_json::to_string(&file).map_err(invalid)
}

#[pyfunction]
pub fn write_libsvm(fields: &str) -> PyResult<String> {
    Ok(serde_json::from_str::<ModelFile>(fields).map_err(invalid)?.to_string())
}
