use serde::{Deserialize, Serialize};
use svids_eval::Metric;
use svids_features::{EncoderSpec, KGramSpec};
use svids_kernels::Kernel;

use crate::Method;

/// One value, or several to choose among.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
pub enum Grid {
    /// A fixed value.
    One(f64),
    /// Candidates.
    Many(Vec<f64>),
}

impl Grid {
    /// The values.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// A kernel without its gamma, which the search may choose.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum KernelSpec {
    /// The Gaussian kernel.
    Rbf {},
    /// The dot product.
    Linear {},
    /// `(gamma x·z + coef0)^degree`
    Polynomial {
        /// The power; 3 unless given.
        #[serde(default = "cubic")]
        degree: u32,
        /// The offset; 0 unless given.
        #[serde(default)]
        coef0: f64,
    },
    /// `tanh(gamma x·z + coef0)`
    Sigmoid {
        /// The offset; 0 unless given.
        #[serde(default)]
        coef0: f64,
    },
}

fn cubic() -> u32 {
    3
}

impl Default for KernelSpec {
    fn default() -> Self {
        Self::Rbf {}
    }
}

impl KernelSpec {
    /// The whole kernel.
    pub fn with_gamma(self, gamma: f64) -> Kernel {
        match self {
            Self::Rbf {} => Kernel::Rbf { gamma },
            Self::Linear {} => Kernel::Linear,
            Self::Polynomial { degree, coef0 } => Kernel::Polynomial { gamma, coef0, degree },
            Self::Sigmoid { coef0 } => Kernel::Sigmoid { gamma, coef0 },
        }
    }
}

/// How the threshold is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// For the spec's false-alarm rate, on normal samples that are held out of training.
    Far,
    /// At zero, as in the papers. Nothing is held out.
    Zero,
}

/// How samples become feature rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureSpec {
    /// For records. If absent: logarithms scaled to [0, 1] (for `auto`, by their spread), and one-hot categories.
    pub records: Option<EncoderSpec>,
    /// Whether KDD's three symbolic columns know the symbols of both its files, as in the papers.
    pub kdd_symbols: bool,
    /// For traces. If absent: log counts of runs of 1 to 3 calls (for `auto`, root counts of 1 and 2), at unit length.
    pub kgrams: Option<KGramSpec>,
}

/// A cross-validated grid search on a bounded sample of the training data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSpec {
    /// The number of folds; fewer if a class has fewer distinct samples.
    pub folds: usize,
    /// The size of the stratified sample that it runs on.
    pub sample: usize,
    /// What is maximised. If absent, `log-auc`; but balanced accuracy for a named method whose threshold is zero.
    pub metric: Option<Metric>,
    /// Whether identical samples stay in one fold.
    #[serde(rename = "copies_together")]
    pub duplicates_together: bool,
    /// More methods, or settings of one, to try beside the spec's own. `auto` refuses them.
    pub variants: Vec<Method>,
}

impl Default for SearchSpec {
    fn default() -> Self {
        Self { folds: 3, sample: 10_000, metric: None, duplicates_together: true, variants: Vec::new() }
    }
}

/// The sliding window over a running process's calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveSpec {
    /// Whether windows get a model and threshold of their own. Without, the model of whole traces scores them.
    pub enabled: bool,
    /// The calls in a window.
    pub length: usize,
    /// The calls between two windows.
    pub stride: usize,
}

impl Default for LiveSpec {
    fn default() -> Self {
        Self { enabled: true, length: 100, stride: 25 }
    }
}
