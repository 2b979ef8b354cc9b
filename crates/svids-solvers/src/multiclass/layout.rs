//! A model's support vectors, laid out for computing decision values.

use std::ops::Range;

use ndarray::ArrayView2;
use svids_core::{DataError, Rows};
use svids_kernels::{Basis, Block, Kernel, LANES, Precision, Product};

use super::pairwise::Pairwise;
use super::tournament::winner;
use crate::{Error, KernelError};

/// With fewer vectors to a class than this, a [`Product`] for each class would be mostly padding.
const FEW_VECTORS: usize = LANES / 4;

/// The rows whose kernel values are computed at a time.
const QUERIES: usize = 16;

#[derive(Debug, Clone)]
pub(super) enum Layout {
    /// Two classes feed one sum, so one pass over the rows serves both.
    OnePair(Box<Product>),
    /// For each class, the sums over its vectors against each other class.
    ByClass(Vec<Product>),
    /// All vectors together, for kernel values that are then summed as precomputed ones are.
    Together(Box<Basis<f64>>),
}

impl Layout {
    pub fn new(kernel: Kernel, vectors: &Rows<'_>, pairwise: &Pairwise) -> Self {
        let (others, coefficients) = (pairwise.classes() - 1, pairwise.coefficients());
        let (precision, vectors) = (Precision::for_scoring(kernel, coefficients), vectors.iter().collect::<Vec<_>>());
        let product = |range: Range<usize>| {
            let coefficients = &coefficients[range.start * others..range.end * others];
            Product::new(kernel, precision, &vectors[range], coefficients, others)
        };
        if others == 1 {
            Self::OnePair(Box::new(product(0..vectors.len())))
        } else if (1..FEW_VECTORS * others).contains(&vectors.len()) && others >= FEW_VECTORS {
            Self::Together(Box::new(Basis::of(kernel, &vectors)))
        } else {
            Self::ByClass(pairwise.ranges().into_iter().map(product).collect())
        }
    }

    pub fn with<'a>(&'a self, rows: &'a Rows<'a>) -> Source<'a> {
        match self {
            Self::OnePair(product) => Source::OnePair(product, rows),
            Self::ByClass(products) => Source::ByClass(products, rows),
            Self::Together(basis) => Source::Values(Values::Computed(basis, rows)),
        }
    }
}

/// A layout together with the rows to decide.
pub(super) enum Source<'a> {
    OnePair(&'a Product, &'a Rows<'a>),
    ByClass(&'a [Product], &'a Rows<'a>),
    Values(Values<'a>),
}

/// Each row's kernel values with the support vectors.
pub(super) enum Values<'a> {
    Computed(&'a Basis<f64>, &'a Rows<'a>),
    /// The column of each vector, and the matrix.
    Precomputed(&'a [usize], ArrayView2<'a, f64>),
}

impl Source<'_> {
    /// The decision values of the rows in `range`, row after row.
    pub fn decide(&self, pairwise: &Pairwise, range: Range<usize>) -> Result<Vec<f64>, Error> {
        let (others, first) = (pairwise.classes() - 1, range.start);
        let (mut decisions, mut sums) = (Vec::new(), Vec::new());
        match self {
            Self::OnePair(product, rows) => {
                decisions = product.apply(range.len(), &|at| rows.row(first + at));
                decisions.iter_mut().for_each(|sum| *sum += pairwise.biases()[0]);
            }
            Self::ByClass(products, rows) => {
                let apply = |product: &Product| product.apply(range.len(), &|at| rows.row(first + at));
                let all: Vec<_> = products.iter().map(apply).collect();
                for at in 0..range.len() {
                    sums.clear();
                    all.iter().for_each(|all| sums.extend_from_slice(&all[at * others..][..others]));
                    pairwise.add_up(&sums, &mut decisions);
                }
            }
            Self::Values(values) => {
                let ranges = pairwise.ranges();
                values.for_each(range, &mut |values| {
                    if others == 1 {
                        decisions.push(pairwise.decide(&ranges, values, 0, 1));
                    } else {
                        pairwise.weigh(values, &mut sums);
                        pairwise.add_up(&sums, &mut decisions);
                    }
                    Ok(())
                })?;
            }
        }
        check_finite(&decisions)?;
        Ok(decisions)
    }
}

impl Values<'_> {
    /// Writes the class with the most votes for each row in `range`.
    pub fn vote(&self, pairwise: &Pairwise, range: Range<usize>, classes: &mut [usize]) -> Result<(), Error> {
        let (ranges, mut classes) = (pairwise.ranges(), classes.iter_mut());
        let (mut decisions, mut sums) = (Vec::new(), Vec::new());
        self.for_each(range, &mut |values| {
            let mut is_finite = true;
            let found = winner(pairwise.classes(), |a, b| {
                let decision = pairwise.decide(&ranges, values, a, b);
                is_finite &= decision.is_finite();
                decision >= 0.0
            });
            let class = match found.filter(|_| is_finite) {
                Some(class) => class,
                None => {
                    decisions.clear();
                    pairwise.weigh(values, &mut sums);
                    pairwise.add_up(&sums, &mut decisions);
                    check_finite(&decisions)?;
                    pairwise.vote(&decisions)
                }
            };
            classes.next().into_iter().for_each(|out| *out = class);
            Ok(())
        })
    }

    /// Calls `each` with the kernel values of each row in `range`.
    fn for_each(&self, range: Range<usize>, each: &mut dyn FnMut(&[f64]) -> Result<(), Error>) -> Result<(), Error> {
        match self {
            Self::Computed(basis, rows) => {
                let mut values = vec![Block::splat(0.0); QUERIES.min(range.len()) * basis.blocks()];
                for queries in range.map(|row| rows.row(row)).collect::<Vec<_>>().chunks(QUERIES) {
                    let values = &mut values[..queries.len() * basis.blocks()];
                    basis.fill(queries, 0, values);
                    values.chunks(basis.blocks()).try_for_each(|values| each(Block::flat(values)))?;
                }
            }
            Self::Precomputed(columns, matrix) => {
                let mut values = vec![0.0; columns.len()];
                for row in range {
                    let source = matrix.row(row);
                    values.iter_mut().zip(*columns).for_each(|(value, column)| *value = source[*column]);
                    if check_finite(&values).is_err() {
                        let column = columns[values.iter().take_while(|value| value.is_finite()).count()];
                        return Err(DataError::NotFinite { row, column }.into());
                    }
                    each(&values)?;
                }
            }
        }
        Ok(())
    }
}

fn check_finite(values: &[f64]) -> Result<(), KernelError> {
    // The loop has no early exit, so that it is vectorised.
    values.iter().fold(true, |finite, value| finite & value.is_finite()).then_some(()).ok_or(KernelError::Overflow)
}
