//! A trained one-against-one model, and its decision values.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use svids_core::{DataError, Rows};
use svids_kernels::{Basis, Block, Kernel, LANES, Precision, Product};

use super::pairwise::Pairwise;
use crate::{Error, KernelError};

/// Partial sums that a thread holds at a time while predicting.
const VALUES_AT_A_TIME: usize = 1 << 19;

/// With fewer vectors to a class than this, a [`Product`] for each class would be mostly padding.
const FEW_VECTORS: usize = LANES / 4;

/// Rows to train on or to predict.
#[derive(Debug, Clone)]
pub enum Inputs<'a> {
    /// Feature vectors.
    Rows(Rows<'a>),
    /// Each row's kernel values, with a column for each training row.
    Precomputed(ArrayView2<'a, f64>),
}

impl<'a, T: Into<Rows<'a>>> From<T> for Inputs<'a> {
    fn from(rows: T) -> Self {
        Self::Rows(rows.into())
    }
}

impl Inputs<'_> {
    /// The same inputs, borrowed.
    pub fn view(&self) -> Inputs<'_> {
        match self {
            Self::Rows(rows) => Inputs::Rows(rows.view()),
            Self::Precomputed(values) => Inputs::Precomputed(values.view()),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.len(),
            Self::Precomputed(values) => values.nrows(),
        }
    }
}

/// One machine for each pair of classes, over shared support vectors.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Multiclass {
    vectors: Vectors,
    pairwise: Pairwise,
    #[serde(skip)]
    layout: OnceLock<Layout>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Vectors {
    Rows(Kernel, Rows<'static>),
    /// The column of each vector among precomputed kernel values.
    Precomputed(Vec<usize>),
}

/// The support vectors, ready for computing.
#[derive(Debug, Clone)]
enum Layout {
    /// Two classes feed one sum, so one pass over the rows serves both.
    OnePair(Product),
    /// For each class, the sums over its vectors against each other class.
    ByClass(Vec<Product>),
    /// All vectors together, for kernel values that are then summed as precomputed ones are.
    Together(Box<Basis<f64>>),
}

impl Multiclass {
    /// A model of `vectors`, which are sorted by class.
    pub fn new(kernel: Kernel, vectors: Rows<'static>, pairwise: Pairwise) -> Result<Self, Error> {
        Unchecked { vectors: Vectors::Rows(kernel, vectors), pairwise }.try_into()
    }

    /// A model for [`Inputs::Precomputed`], whose vectors are the training rows `support`.
    pub fn precomputed(support: Vec<usize>, pairwise: Pairwise) -> Result<Self, Error> {
        Unchecked { vectors: Vectors::Precomputed(support), pairwise }.try_into()
    }

    /// The kernel and the support vectors, unless the kernel is precomputed.
    pub fn vectors(&self) -> Option<(Kernel, &Rows<'static>)> {
        let Vectors::Rows(kernel, rows) = &self.vectors else { return None };
        Some((*kernel, rows))
    }

    /// The coefficients, biases and sigmoids.
    pub fn pairwise(&self) -> &Pairwise {
        &self.pairwise
    }

    /// For each row, the decision value of each pair.
    pub fn decision_function<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<Array2<f64>, Error> {
        self.table(&inputs.into(), self.pairwise.biases().len(), &|decisions, out| out.copy_from_slice(decisions))
    }

    /// For each row, a score for each class: its votes, with ties broken by its summed decision values. These are the
    /// scores of scikit-learn's `decision_function_shape="ovr"`.
    pub fn class_scores<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<Array2<f64>, Error> {
        let pairwise = &self.pairwise;
        self.table(&inputs.into(), pairwise.classes(), &|decisions, out| pairwise.class_scores(decisions, out))
    }

    /// For each row, the probability of each class. The model must have been fitted with
    /// [`OneAgainstOne::probability`](crate::OneAgainstOne::probability).
    pub fn probabilities<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<Array2<f64>, Error> {
        let (pairwise, learned) = (&self.pairwise, self.pairwise.learned_classes());
        let sigmoids = pairwise.sigmoids().ok_or(Error::NoProbabilities)?;
        self.table(&inputs.into(), pairwise.classes(), &|values, out| pairwise.couple(sigmoids, &learned, values, out))
    }

    /// The class with the most votes for each row; of several, the lowest.
    pub fn predict<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<Vec<usize>, Error> {
        self.map(&inputs.into(), 1, |_, decisions, out| out[0] = self.pairwise.vote(decisions))
    }

    fn table(
        &self,
        inputs: &Inputs<'_>,
        width: usize,
        each: &(dyn Fn(&[f64], &mut [f64]) + Sync),
    ) -> Result<Array2<f64>, Error> {
        let values = self.map(inputs, width, |_, decisions, out| each(decisions, out))?;
        Ok(Array2::from_shape_vec((inputs.len(), width), values).expect("`width` values for each row"))
    }

    /// Calls `each` with a row's number and decision values, to write that row's `width` results.
    pub(super) fn map<T: Clone + Default + Send>(
        &self,
        inputs: &Inputs<'_>,
        width: usize,
        each: impl Fn(usize, &[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>, Error> {
        self.check(inputs)?;
        let pairs = self.pairwise.biases().len();
        let held = match &self.vectors {
            Vectors::Precomputed(columns) => 2 * pairs + columns.len(),
            Vectors::Rows(..) => 2 * pairs,
        };
        let step = (VALUES_AT_A_TIME / held.max(1)).max(1);
        let block = |(number, results): (usize, &mut [T])| {
            let rows = number * step..number * step + results.len() / width;
            let decisions = if pairs == 0 { Vec::new() } else { self.decide(inputs, rows.clone())? };
            for (at, (row, out)) in rows.zip(results.chunks_mut(width)).enumerate() {
                each(row, &decisions[at * pairs..][..pairs], out);
            }
            Ok::<_, Error>(())
        };
        let mut results = vec![T::default(); inputs.len() * width];
        if results.len() > step * width {
            // Collected in order, so that the error is that of the first bad row.
            let ends: Vec<_> = results.par_chunks_mut(step * width).enumerate().map(block).collect();
            ends.into_iter().collect::<Result<(), _>>()?;
        } else if !results.is_empty() {
            block((0, &mut results))?;
        }
        Ok(results)
    }

    fn check(&self, inputs: &Inputs<'_>) -> Result<(), Error> {
        match (&self.vectors, inputs) {
            (Vectors::Rows(_, vectors), Inputs::Rows(rows)) => {
                if !rows.is_sparse() && !vectors.is_sparse() {
                    DataError::check_length("columns", vectors.width(), rows.width())?;
                }
                Ok(if rows.len() == 1 { rows.row(0).check(0) } else { rows.check_finite() }?)
            }
            (Vectors::Precomputed(columns), Inputs::Precomputed(values)) => {
                let needed = columns.iter().max().map_or(0, |last| last.saturating_add(1));
                Ok(DataError::check_length("columns", needed.max(values.ncols()), values.ncols())?)
            }
            _ => Err(Error::PrecomputedMismatch),
        }
    }

    /// The decision values of the rows in `range`, row after row.
    fn decide(&self, inputs: &Inputs<'_>, range: Range<usize>) -> Result<Vec<f64>, Error> {
        let others = self.pairwise.classes() - 1;
        let mut decisions = Vec::with_capacity(range.len() * self.pairwise.biases().len());
        let mut sums = vec![0.0; (others + 1) * others];
        match (&self.vectors, inputs) {
            (Vectors::Rows(kernel, vectors), Inputs::Rows(rows)) => {
                let row = |at: usize| rows.row(range.start + at);
                match self.layout.get_or_init(|| self.lay_out(*kernel, vectors)) {
                    Layout::OnePair(product) => {
                        decisions = product.apply(range.len(), &row);
                        decisions.iter_mut().for_each(|sum| *sum += self.pairwise.biases()[0]);
                    }
                    Layout::ByClass(products) => {
                        let all: Vec<_> = products.iter().map(|product| product.apply(range.len(), &row)).collect();
                        for at in 0..range.len() {
                            for (sums, all) in sums.chunks_mut(others).zip(&all) {
                                sums.copy_from_slice(&all[at * others..][..others]);
                            }
                            self.add_up(&sums, &mut decisions);
                        }
                    }
                    Layout::Together(basis) => {
                        let mut values = vec![Block::splat(0.0); basis.blocks()];
                        for at in 0..range.len() {
                            basis.fill(&[row(at)], 0, &mut values);
                            self.weigh(Block::flat(&values), &mut sums);
                            self.add_up(&sums, &mut decisions);
                        }
                    }
                }
            }
            (Vectors::Precomputed(columns), Inputs::Precomputed(all)) => {
                for row in range {
                    let (source, bad) = (all.row(row), |column| DataError::NotFinite { row, column });
                    let values: Vec<f64> = columns.iter().map(|column| source[*column]).collect();
                    values.iter().position(|value| !value.is_finite()).map_or(Ok(()), |at| Err(bad(columns[at])))?;
                    self.weigh(&values, &mut sums);
                    self.add_up(&sums, &mut decisions);
                }
            }
            _ => return Err(Error::PrecomputedMismatch),
        }
        if decisions.iter().all(|value| value.is_finite()) { Ok(decisions) } else { Err(KernelError::Overflow.into()) }
    }

    /// Sums one row's kernel `values` over each class's vectors, against each other class.
    fn weigh(&self, values: &[f64], sums: &mut [f64]) {
        let others = self.pairwise.classes() - 1;
        let mut terms = values.iter().zip(self.pairwise.coefficients().chunks_exact(others));
        sums.fill(0.0);
        for (sums, count) in sums.chunks_exact_mut(others).zip(self.pairwise.counts()) {
            for (value, coefficients) in terms.by_ref().take(*count) {
                sums.iter_mut().zip(coefficients).for_each(|(sum, coefficient)| *sum += value * coefficient);
            }
        }
    }

    /// Appends each pair's decision value: its two classes' sums against each other, and its bias.
    fn add_up(&self, sums: &[f64], decisions: &mut Vec<f64>) {
        let (others, mut biases) = (self.pairwise.classes() - 1, self.pairwise.biases());
        for a in 0..others {
            let biases = biases.split_off(..others - a).unwrap_or_default();
            let value = |(b, bias): (usize, &f64)| sums[a * others + b - 1] + sums[b * others + a] + bias;
            decisions.extend((a + 1..others + 1).zip(biases).map(value));
        }
    }

    fn lay_out(&self, kernel: Kernel, vectors: &Rows<'_>) -> Layout {
        let (others, coefficients) = (self.pairwise.classes() - 1, self.pairwise.coefficients());
        let (precision, vectors) = (Precision::for_scoring(kernel, coefficients), vectors.iter().collect::<Vec<_>>());
        let product = |range: Range<usize>| {
            let coefficients = &coefficients[range.start * others..range.end * others];
            Product::new(kernel, precision, &vectors[range], coefficients, others)
        };
        if others == 1 {
            Layout::OnePair(product(0..vectors.len()))
        } else if (1..FEW_VECTORS * others).contains(&vectors.len()) && others >= FEW_VECTORS {
            Layout::Together(Box::new(Basis::of(kernel, &vectors)))
        } else {
            Layout::ByClass(self.pairwise.ranges().into_iter().map(product).collect())
        }
    }
}

#[derive(Deserialize)]
struct Unchecked {
    vectors: Vectors,
    pairwise: Pairwise,
}

impl TryFrom<Unchecked> for Multiclass {
    type Error = Error;

    fn try_from(Unchecked { vectors, pairwise }: Unchecked) -> Result<Self, Error> {
        let count = match &vectors {
            Vectors::Rows(kernel, rows) => {
                kernel.check()?;
                rows.check_finite()?;
                rows.len()
            }
            Vectors::Precomputed(columns) => columns.len(),
        };
        DataError::check_length("support vectors", pairwise.counts().iter().sum(), count)?;
        Ok(Self { vectors, pairwise, layout: OnceLock::new() })
    }
}
