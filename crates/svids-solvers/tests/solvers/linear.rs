//! The methods for the linear kernel.

use ndarray::Array2;
use rand::RngExt;
use svids_core::seeded;
use svids_solvers::*;

use crate::support::*;

/// Fits within a number of steps that is too few for SMO alone, as a precomputed kernel shows.
fn fit_where_smo_cannot(c: f64, steps: u64, set: &TrainingSet<'_>) -> Fit {
    let svc = Svc::new(Kernel::Linear).c(c).settings(Settings { max_steps: Some(steps), ..Settings::default() });
    let gram = Kernel::Linear.matrix(&set.rows, &set.rows).unwrap();
    assert!(matches!(svc.fit_gram(gram.view(), set), Err(Error::NotConverged(_))));
    svc.fit_set(set).unwrap()
}

/// Overlapping classes in columns of very different sizes. One column is constant, and one repeats another.
fn unscaled(count: usize) -> (Rows<'static>, Vec<Label>) {
    let (rows, mut labels) = clouds(11, count, 8);
    labels.iter_mut().step_by(7).for_each(|label| *label = label.opposite());
    let value = |(row, column): (usize, usize)| match column {
        9 => 5.0,
        _ => rows.row(row).values()[column % 8] * [0.1, 1.0, 30.0, 3.0][column % 4] + column as f32,
    };
    (Array2::from_shape_fn((count, 10), value).into(), labels)
}

/// Sparse rows of 12 words each, of which low-numbered ones are more frequent.
fn texts(count: usize) -> (Rows<'static>, Vec<Label>) {
    let (mut rng, mut rows, mut labels) = (seeded(12), Rows::new_sparse(3000), Vec::new());
    for _ in 0..count {
        let mut columns: Vec<u32> = (0..12).map(|_| 3000_f64.powf(rng.random()) as u32).collect();
        columns.sort_unstable();
        columns.dedup();
        rows.push(Row::Sparse { columns: &columns, values: &vec![0.3; columns.len()] }).unwrap();
        let sum: f64 = columns.iter().map(|column| f64::from(*column).sin()).sum();
        labels.push(Label::from(sum + rng.random_range(-1.0..1.0) > 1.0));
    }
    (rows, labels)
}

#[test]
fn dense_rows_reach_the_optimum_at_a_large_c_with_weights() {
    let (rows, labels) = unscaled(900);
    let weights: Vec<f64> = (0..900).map(|row| f64::from(row % 4) / 2.0).collect();
    for c in [1.0, 1e4] {
        let set = TrainingSet::new(&rows, &labels).unwrap().weights(&weights);
        let fit = fit_where_smo_cannot(c, 6000, &set);
        assert_optimal(&fit, &rows, &labels, &weights.iter().map(|weight| c * weight).collect::<Vec<_>>());
    }
}

#[test]
fn sparse_rows_reach_the_optimum() {
    let (rows, labels) = texts(1200);
    let fit = fit_where_smo_cannot(1.0, 700, &TrainingSet::new(&rows, &labels).unwrap());
    assert_optimal(&fit, &rows, &labels, &[1.0; 1200]);
}

#[test]
fn the_other_formulations_match_a_precomputed_kernel() {
    for (rows, labels) in [clouds(13, 500, 3), texts(500)] {
        let gram = Kernel::Linear.matrix(&rows, &rows).unwrap();
        let (set, targets) = (TrainingSet::new(&rows, &labels).unwrap(), gram.row(0).mapv(f64::sin).to_vec());
        let nu_svc = NuSvc::new(Kernel::Linear).settings(tight());
        let one_class = OneClass::new(Kernel::Linear).settings(tight());
        let nu_svr = NuSvr::new(Kernel::Linear).c(10.0).settings(tight());
        for (found, expected) in [
            (nu_svc.fit_set(&set).unwrap().report, nu_svc.fit_gram(gram.view(), &set).unwrap().report),
            (one_class.fit_set(&set).unwrap().report, one_class.fit_gram(gram.view(), &set).unwrap().report),
            (
                nu_svr.fit(&rows, &targets).unwrap().report,
                nu_svr.fit_gram(gram.view(), &targets, None).unwrap().0.report,
            ),
        ] {
            assert_close(found.objective, expected.objective, 1e-6);
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let (rows, labels) = unscaled(13_000);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Svc::new(Kernel::Linear).c(100.0).fit(&rows, &labels).unwrap().model)
    });
    assert_eq!(one, three);
}
