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

/// At a large C, such rows need more Newton steps than one proximal step is allowed.
#[test]
fn rare_flags_reach_the_optimum_at_a_large_c() {
    let mut rng = seeded(1);
    let flags = Array2::from_shape_fn((3000, 150), |(_, column)| f32::from(rng.random_bool(0.6 / (2 + column) as f64)));
    let label = |row: ndarray::ArrayView1<'_, f32>| {
        let sum: f32 = row.indexed_iter().map(|(column, flag)| flag * (column as f32).sin()).sum();
        Label::from(sum > 1.0 || rng.random_bool(0.02))
    };
    let (labels, rows): (Vec<Label>, Rows<'_>) = (flags.rows().into_iter().map(label).collect(), flags.into());
    let settings = Settings { max_steps: Some(200_000), ..Settings::default() };
    let fit = Svc::new(Kernel::Linear).c(1000.0).settings(settings).fit(&rows, &labels).unwrap();
    assert_optimal(&fit, &rows, &labels, &[1000.0; 3000]);
}

#[test]
fn dense_rows_reach_the_optimum_at_a_small_c() {
    let (rows, mut labels) = clouds(16, 4500, 6);
    labels.iter_mut().step_by(5).for_each(|label| *label = label.opposite());
    let fit = fit_where_smo_cannot(0.002, 500, &set(&rows, &labels));
    assert_optimal(&fit, &rows, &labels, &[0.002; 4500]);
}

#[test]
fn sparse_rows_reach_the_optimum() {
    let (rows, labels) = texts(1200);
    let fit = fit_where_smo_cannot(1.0, 700, &TrainingSet::new(&rows, &labels).unwrap());
    assert_optimal(&fit, &rows, &labels, &[1.0; 1200]);
}

/// Fits [`texts`] whose rows were changed by `edit`, within far fewer steps than SMO would take.
fn assert_solves_edited_texts(mut edit: impl FnMut(&mut Vec<u32>, &mut Vec<f32>)) {
    let ((texts, labels), mut rows) = (texts(600), Rows::new_sparse(3001));
    for text in texts.iter() {
        let (mut columns, mut values) = (text.columns().unwrap().to_vec(), text.values().to_vec());
        edit(&mut columns, &mut values);
        rows.push(Row::Sparse { columns: &columns, values: &values }).unwrap();
    }
    let fit = fit_where_smo_cannot(1.0, 3000, &set(&rows, &labels));
    assert_optimal(&fit, &rows, &labels, &[1.0; 600]);
}

#[test]
fn sparse_rows_with_an_unscaled_dense_column_reach_the_optimum() {
    let mut rng = seeded(14);
    assert_solves_edited_texts(|columns, values| {
        columns.push(3000);
        values.push(rng.random_range(0.0..3000.0));
    });
}

#[test]
fn sparse_columns_of_very_different_scales_reach_the_optimum() {
    assert_solves_edited_texts(|columns, values| {
        values.iter_mut().zip(&*columns).for_each(|(value, column)| *value *= 10_f32.powi(*column as i32 % 6 - 2));
    });
}

#[test]
fn small_classes_of_unscaled_rows_reach_the_optimum() {
    let (mut rng, classes) = (seeded(15), (0..90).map(|row| row % 6).collect::<Vec<usize>>());
    let value = |(_, column): (usize, usize)| rng.random_range(-1.0..1.0_f32) * 4_f32.powi(column as i32 - 2);
    let rows: Rows<'_> = Array2::from_shape_fn((90, 8), value).into();
    let fit = Svc::new(Kernel::Linear).fit_multiclass(&rows, &classes, None).unwrap();
    assert!(fit.reports.iter().all(|report| report.steps < 5000), "{:?}", fit.reports);
    for ([a, b], terms) in fit.model.pairwise().machines() {
        let members: Vec<usize> = (0..90).filter(|row| [a, b].contains(&classes[*row])).collect();
        let mut all = [0.0; 90];
        terms.iter().for_each(|(vector, alpha)| all[fit.support[*vector]] = *alpha);
        let coefficients: Vec<f64> = members.iter().map(|row| all[*row]).collect();
        let signs: Vec<f64> = members.iter().map(|row| Label::from(classes[*row] == b).sign()).collect();
        let sums = times_kernel(Kernel::Linear, &rows.select(&members), &coefficients);
        let gradient: Vec<f64> = signs.iter().zip(sums).map(|(sign, sum)| sign - sum).collect();
        assert!(gap(&coefficients, &signs, &gradient) <= 1.001e-3);
        assert_close(coefficients.iter().sum(), 0.0, 1e-10);
    }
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
fn empty_columns_change_no_coefficient() {
    let (rows, labels) = texts(500);
    let rows = rows.without_empty_columns();
    let (offsets, columns) = rows.pattern().unwrap();
    let spread: Vec<u32> = columns.iter().map(|column| 5 + column * 9973).collect();
    let hashed = Rows::sparse(1 << 30, offsets, spread, rows.values()).unwrap();
    assert_eq!(hashed.view().without_empty_columns(), rows);
    let [compact, wide] = [&rows, &hashed].map(|rows| Svc::new(Kernel::Linear).fit(rows, &labels).unwrap());
    assert_eq!(compact.coefficients, wide.coefficients);
    for (found, expected) in wide.model.decision_values(&hashed).unwrap().into_iter().zip(compact.decision_values) {
        assert_close(found, expected, 1e-4);
    }
    let classes: Vec<usize> = (0..rows.len()).map(|row| row % 4).collect();
    let [compact, wide] = [&rows, &hashed].map(|rows| {
        let fit = Svc::new(Kernel::Linear).fit_multiclass(rows, &classes, None).unwrap();
        (fit.model.predict(rows).unwrap(), fit.support)
    });
    assert_eq!(compact, wide);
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
