mod committee;
mod dc_tsvm;
mod joachims;
mod progressive;

pub use dc_tsvm::{Costs, DcTsvm};
pub use joachims::Tsvm;
pub use progressive::Ptsvm;
use svids_core::{Label, Rows};
use svids_solvers::Expansion;

use crate::learner::check_labelled;
use crate::{Error, Round, Svm, Watcher};

/// All that a transductive learner is given. It has no place for the unlabelled rows' labels.
#[derive(Debug, Clone)]
pub struct Task<'a> {
    svm: &'a Svm,
    rows: Rows<'a>,
    labels: &'a [Label],
    unlabelled: Rows<'a>,
    seed: u64,
}

impl<'a> Task<'a> {
    /// Checks the rows. `labels` belong to `rows`, and must hold both classes.
    pub fn new(
        svm: &'a Svm,
        rows: Rows<'a>,
        labels: &'a [Label],
        unlabelled: Rows<'a>,
        seed: u64,
    ) -> Result<Self, Error> {
        check_labelled(&rows, labels)?;
        unlabelled.check_finite()?;
        Ok(Self { svm, rows, labels, unlabelled, seed })
    }
}

/// What a transductive learner returns.
#[derive(Debug, Clone)]
pub struct Transduction {
    /// The final classifier; for a committee, the sum of its members' decision values.
    pub model: Expansion,
    /// The label under which each unlabelled row was trained on in the end, if it was. `model` classifies the rest.
    pub guesses: Vec<Option<Label>>,
    /// The rounds, in order.
    pub history: Vec<Round>,
    /// The number of SVMs summed in `model`.
    pub members: usize,
    /// Whether the method's own stopping rule ended it, rather than a limit on rounds or a cycle.
    pub settled: bool,
}

/// A method that learns from labelled and unlabelled rows together.
pub trait Transductive {
    /// Runs the method, showing each round to `watcher`.
    fn run(&self, task: &Task<'_>, watcher: Option<Watcher<'_>>) -> Result<Transduction, Error>;

    /// Trains on `rows` with their `labels`, and on `unlabelled`.
    fn fit<'a, 'b>(
        &self,
        svm: &Svm,
        rows: impl Into<Rows<'a>>,
        labels: &[Label],
        unlabelled: impl Into<Rows<'b>>,
        seed: u64,
    ) -> Result<Transduction, Error>
    where
        Self: Sized,
    {
        self.run(&Task::new(svm, rows.into().view(), labels, unlabelled.into().view(), seed)?, None)
    }
}
