//! One C-SVC after another on the same rows, for any number of classes.

use svids_core::{Rows, TrainingSet};

use super::model::Inputs;
use super::train::{MulticlassFit, OneAgainstOne};
use crate::path::is_good_start;
use crate::{CostPath, Error, Svc, screening};

/// [`CostPath`] for any number of classes. See [`Svc::path_multiclass`].
#[derive(Debug, Clone)]
pub struct MulticlassPath<'a>(Form<'a>);

#[derive(Debug, Clone)]
enum Form<'a> {
    /// Two classes keep their gradients from one cost to the next.
    Two(Box<CostPath<'a>>),
    /// More keep only the last solution: its support rows, with their coefficients against each other class.
    Any { svc: Box<Svc>, rows: Rows<'a>, classes: &'a [usize], last: Vec<(usize, Vec<f64>)> },
}

impl Svc {
    /// Prepares to train one against one at several costs. Classes are numbered from 0, and rows have no weights.
    ///
    /// Each fit takes its C in place of this one's, and goes on from the fit before. Rising costs are quickest.
    ///
    /// ```
    /// use svids_solvers::{Kernel, Svc};
    ///
    /// let (rows, classes) = (ndarray::array![[0.0_f32], [1.0], [2.0]], [0, 1, 2]);
    /// let mut path = Svc::new(Kernel::Linear).path_multiclass(&rows, &classes)?;
    /// for c in [1.0, 8.0] {
    ///     assert_eq!(path.fit(c)?.model.predict(&rows)?, classes);
    /// }
    /// # Ok::<(), svids_solvers::Error>(())
    /// ```
    pub fn path_multiclass<'a>(
        self,
        rows: impl Into<Rows<'a>>,
        classes: &'a [usize],
    ) -> Result<MulticlassPath<'a>, Error> {
        let rows = rows.into();
        // Only a whole fit allows a class without weight, or screens a million rows.
        let is_plain = !self.class_weights.contains(&0.0) && rows.len() < screening::MIN_ROWS;
        Ok(MulticlassPath(if is_plain && classes.iter().max() == Some(&1) {
            Form::Two(Box::new(self.path(TrainingSet::new(rows, classes.iter().map(|class| *class == 1))?)?))
        } else {
            Form::Any { svc: Box::new(self), rows, classes, last: Vec::new() }
        }))
    }
}

impl MulticlassPath<'_> {
    /// The optimum at cost `c`, as [`Svc::fit_multiclass`] finds it. After an error, the next fit starts afresh.
    pub fn fit(&mut self, c: f64) -> Result<MulticlassFit, Error> {
        match &mut self.0 {
            Form::Two(path) => {
                let (solution, kernel, rows) = path.solution(c)?;
                MulticlassFit::of_two_classes(kernel, rows, c, &solution)
            }
            Form::Any { svc, rows, classes, last } => {
                let start = std::mem::take(last);
                let start = if is_good_start(std::mem::replace(&mut svc.c, c), c) { &start[..] } else { &[] };
                let start: Vec<_> = start.iter().map(|(row, coefficients)| (*row, &coefficients[..])).collect();
                let fit =
                    OneAgainstOne::from(Svc::clone(svc)).fit_from(&Inputs::from(&*rows), classes, None, &start)?;
                if fit.model.pairwise().classes() > 2 {
                    *last = fit.by_support_row().collect();
                }
                Ok(fit)
            }
        }
    }
}
