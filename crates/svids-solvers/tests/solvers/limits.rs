//! Bad input, step limits, progress and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::array;
use svids_solvers::*;

use crate::support::*;

#[test]
fn bad_input_gets_typed_errors() {
    let (rows, labels) = (array![[0.0_f32], [1.0], [2.0]], [false, true, true].map(Label::from));
    let error = |machine: Svc| machine.fit(&rows, labels).unwrap_err();
    let refused = |set: TrainingSet<'_>| Svc::new(RBF).fit_set(&set).unwrap_err();
    let svc = || Svc::new(RBF);
    assert_eq!(
        svc().fit(&array![[0.0], [f32::NAN], [1.0]], labels).unwrap_err(),
        DataError::NotFinite { row: 1, column: 0 }.into()
    );
    assert_eq!(svc().fit(Rows::new_dense(3), &labels[..0]).unwrap_err(), Error::Empty);
    assert_eq!(svc().fit(&rows, [Label::Attack; 3]).unwrap_err(), Error::OneLabel);
    assert_eq!(refused(set(&rows, &labels).weights([0.0, 1.0, 1.0])), Error::OneLabel);
    assert_eq!(refused(set(&rows, &labels).weights([0.0; 3])), Error::Empty);
    assert!(matches!(
        refused(set(&rows, &labels).weights([1.0, -1.0, 1.0])),
        Error::Data(DataError::Weight { row: 1, .. })
    ));
    assert!(matches!(refused(set(&rows, &labels).start([0.0])), Error::Data(DataError::Length { .. })));
    assert!(matches!(svc().fit(&rows, &labels[..2]), Err(Error::Data(DataError::Length { .. }))));
    let zero_tolerance = Settings { tolerance: 0.0, ..Settings::default() };
    for machine in [svc().c(0.0), svc().c(f64::NAN), svc().class_weights([1.0, -1.0]), svc().settings(zero_tolerance)] {
        assert!(matches!(error(machine), Error::Parameter { .. }));
    }
    assert_eq!(
        error(Svc::new(Kernel::Polynomial { gamma: 9.0, coef0: 0.0, degree: 900 })),
        KernelError::Overflow.into()
    );
    assert!(matches!(NuSvc::new(RBF).nu(0.9).fit(&rows, labels), Err(Error::InfeasibleNu { .. })));
    assert!(matches!(NuSvc::new(RBF).fit(&array![[1.0_f32], [1.0], [1.0]], labels), Err(Error::NoMargin { .. })));
    assert!(matches!(OneClass::new(RBF).nu(1.5).fit(&rows), Err(Error::Parameter { name: "nu", .. })));
    assert!(matches!(refused(set(&rows, &labels).start([f64::NAN; 3])), Error::Parameter { .. }));
    assert_eq!(svc().fit(&rows, [0, 1, 2]).unwrap_err(), DataError::Label { row: 2 }.into());
    assert_eq!(svc().fit_multiclass(&rows, &[2, 2, 2], None).unwrap_err(), Error::OneLabel);
    assert!(svc().fit_multiclass(&rows, &[0, 1, usize::MAX], None).is_err());
    assert!(svc().fit_gram(array![[1.0, 0.0]].view(), &TrainingSet::precomputed([1]).unwrap()).is_err());
}

#[test]
fn an_unconverged_fit_is_an_error_unless_asked_for() {
    let (rows, labels) = clouds(1, 4000, 3);
    let settings = Settings { max_steps: Some(50), ..Settings::default() };
    let Err(Error::NotConverged(report)) = Svc::new(RBF).settings(settings.clone()).fit(&rows, &labels) else {
        panic!("50 steps cannot be enough");
    };
    assert!(report.stop == Stop::StepLimit && report.steps == 50 && report.gap > 1e-3);
    let fit = Svc::new(RBF).settings(Settings { accept_unconverged: true, ..settings }).fit(&rows, &labels).unwrap();
    assert_eq!(fit.report, report);
    assert_all_close(&fit.decision_values, &fit.model.decision_values(&rows).unwrap(), 1e-4);
}

#[test]
fn a_tolerance_below_rounding_ends_and_says_so() {
    let (rows, labels) = clouds(2, 2000, 4);
    let fit = Svc::new(RBF).settings(Settings { tolerance: 1e-300, ..Settings::default() }).fit(&rows, &labels);
    assert!(matches!(fit, Err(Error::NotConverged(Report { stop: Stop::Precision, gap: ..1e-10, .. }))), "{fit:?}");
}

#[test]
fn a_listener_sees_progress_and_can_cancel() {
    let (rows, labels) = clouds(3, 6000, 3);
    let (handle, steps) = (Control::default(), Arc::new(AtomicU64::new(0)));
    let seen = Arc::clone(&steps);
    let control = handle.clone().on_progress(move |progress| {
        seen.store(progress.done, Ordering::Relaxed);
        if progress.done > 100 {
            handle.cancel();
        }
    });
    let fit = Svc::new(RBF).settings(Settings { control: control.clone(), ..Settings::default() }).fit(&rows, &labels);
    assert!(matches!(fit, Err(Error::Cancelled(_))) && steps.load(Ordering::Relaxed) > 100);
    let mut learner = OnlineSvm::new(&Lasvm::new(RBF), 3).unwrap();
    assert!(matches!(learner.train(&rows, &labels, &Schedule::default(), &control), Err(Error::Cancelled(_))));
}
