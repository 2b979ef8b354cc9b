//! Rows that `f32` cannot hold give the model of rows that it can, where the two have the same kernel matrix.

use ndarray::Array2;
use svids_solvers::*;

use crate::support::*;

/// Two clouds in `f64`. Every other row is moved by `offset` in each column, and then all are multiplied by `scale`.
fn groups(count: usize, offset: f64, scale: f64) -> (Array2<f64>, Vec<Label>) {
    let (rows, labels) = clouds(7, count, 3);
    let value = |(row, column): (usize, usize)| f64::from(rows.row(row).values()[column]) + offset * (row % 2) as f64;
    (Array2::from_shape_fn((count, 3), value) * scale, labels)
}

/// The table stored dense, and so sparse that it gets an inverted index.
fn forms(table: &Array2<f64>) -> [Rows<'_>; 2] {
    let offsets: Vec<usize> = (0..=table.nrows()).map(|row| 3 * row).collect();
    let wide = Rows::sparse_f64(901, offsets, [0, 9, 900].repeat(table.nrows()), table.as_slice().unwrap());
    [table.into(), wide.unwrap()]
}

/// Each learner's decision values on the training rows, after its model has been saved and loaded.
fn decision_values(kernel: Kernel, rows: &Rows<'_>, labels: &[Label]) -> [Vec<f64>; 4] {
    let schedule = Schedule { epochs: Epochs::UntilConverged, ..Schedule::default() };
    let models = [
        Svc::new(kernel).fit(rows, labels).unwrap().model,
        NuSvc::new(kernel).nu(0.4).settings(tight()).fit(rows, labels).unwrap().model,
        OneClass::new(kernel).nu(0.1).fit(rows).unwrap().model,
        Lasvm::new(kernel).schedule(schedule).fit(rows, labels).unwrap().model,
    ];
    models.map(|model| {
        let model: KernelModel = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        model.decision_values(rows).unwrap()
    })
}

#[test]
fn far_apart_groups_and_extreme_scales_give_the_same_model() {
    let (near, labels) = groups(240, 16.0, 1.0);
    let expected = decision_values(RBF, &(&near).into(), &labels);
    for (offset, scale) in [(5e7, 1.0), (16.0, 1e60), (16.0, 1e-60)] {
        let kernel = Kernel::Rbf { gamma: 0.5 / (scale * scale) };
        for rows in forms(&groups(240, offset, scale).0) {
            for (found, expected) in decision_values(kernel, &rows, &labels).iter().zip(&expected) {
                assert_all_close(found, expected, 0.01);
            }
        }
    }
}

#[test]
fn the_linear_kernel_keeps_the_detail_beside_an_offset_and_beyond_f32() {
    let (table, labels) = groups(200, 0.0, 1.0);
    let expected = Svc::new(Kernel::Linear).fit(&table, &labels).unwrap().decision_values;
    let schedule = Schedule { epochs: Epochs::UntilConverged, ..Schedule::default() };
    for (table, c) in [(&table + 1e5, 1.0), (&table * 1e40, 1e-80)] {
        let batch = Svc::new(Kernel::Linear).c(c).fit(&table, &labels).unwrap().model;
        let online = Lasvm::new(Kernel::Linear).c(c).schedule(schedule).fit(&table, &labels).unwrap().model;
        for model in [batch, online] {
            assert_all_close(&model.decision_values(&table).unwrap(), &expected, 0.01);
        }
    }
}

#[test]
fn ordinary_rows_give_the_bits_of_their_rounded_form() {
    let (table, labels) = groups(300, 3.0, 0.7);
    let rounded = table.mapv(|value| value as f32);
    assert_eq!(decision_values(RBF, &(&table).into(), &labels), decision_values(RBF, &rounded.into(), &labels));
}

#[test]
fn a_saved_online_learner_resumes_exactly_as_rows_in_f64_come_and_go() {
    let (mut table, labels) = groups(600, 0.0, 1.0);
    // Far on its own side of the boundary, such a row enters while the model is poor and soon leaves.
    for row in [0, 1, 2, 250, 251, 400] {
        table.row_mut(row).mapv_inplace(|value| (value + labels[row].sign()) * 1000.1);
    }
    let rows = Rows::from(&table);
    for kernel in [Kernel::Linear, RBF] {
        let mut whole = OnlineSvm::new(&Lasvm::new(kernel), 3).unwrap();
        let mut resumed = whole.clone();
        for (id, (row, label)) in rows.iter().zip(&labels).enumerate() {
            whole.learn(id as u64, row, *label).unwrap();
            resumed.learn(id as u64, row, *label).unwrap();
            if id % 40 == 0 {
                resumed = serde_json::from_str(&serde_json::to_string(&resumed).unwrap()).unwrap();
            }
        }
        assert_eq!(resumed.model().unwrap(), whole.model().unwrap());
    }
}
