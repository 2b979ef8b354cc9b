//! Storage, validation and grouping of rows.

use ndarray::array;
use proptest::prelude::*;
use svids_core::{DataError, Duplicates, Row, RowBuf, Rows};

#[test]
fn a_column_major_array_gives_its_logical_rows() {
    let table = array![[1.0_f32, 2.0], [3.0, 4.0]];
    assert_eq!(Rows::from(table.t()).values(), [1.0, 3.0, 2.0, 4.0]);
}

#[test]
fn bad_parts_are_named() {
    assert!(matches!(Rows::dense(2, 2, vec![0.0; 3]), Err(DataError::Length { expected: 4, found: 3, .. })));
    let unsorted = Rows::sparse(3, vec![0, 0, 2], vec![2, 1], vec![1.0, 1.0]);
    assert!(matches!(unsorted, Err(DataError::Sparse { row: 1, .. })));
    assert!(Rows::sparse(2, vec![0, 1], vec![2], vec![1.0]).is_err());
    assert!(Rows::sparse(2, vec![0, 5, 1], vec![1], vec![1.0]).is_err());
    assert!(Rows::new_dense(2).push(Row::Dense(&[1.0])).is_err());
    let nan = Rows::sparse(9, vec![0, 0, 1], vec![7], vec![f32::NAN]).unwrap();
    assert_eq!(nan.check_finite(), Err(DataError::NotFinite { row: 1, column: 7 }));
    assert!(serde_json::from_str::<Rows>(r#"{"len":2,"width":1,"values":[1],"sparse":null}"#).is_err());
}

#[test]
fn doubles_survive_every_copy_and_serde() {
    let table = array![[0.5, 0.0], [1e9 + 0.25, 1e-60], [0.0, -1e200]];
    let dense = Rows::from(&table);
    assert_eq!((dense.check_finite(), dense.values()[2]), (Ok(()), 1e9));
    let mut sparse = Rows::new_sparse(2);
    sparse.append(&dense).unwrap();
    assert_eq!(*sparse.values_f64(), [0.5, 1e9 + 0.25, 1e-60, -1e200]);
    for rows in [dense, sparse] {
        assert_eq!(rows.select(&[2, 1]).row(1).entries().collect::<Vec<_>>(), [(0, 1e9 + 0.25), (1, 1e-60)]);
        assert_eq!([0, 1].map(|row| rows.select(&[row]).rounding_error()), [0.0, 0.25]);
        assert_ne!(rows.row(1), rows.row(1).rounded());
        assert_eq!(serde_json::from_str::<Rows>(&serde_json::to_string(&rows).unwrap()).unwrap(), rows);
        let saved = serde_json::to_string(&RowBuf::from(rows.row(2))).unwrap();
        assert_eq!(serde_json::from_str::<RowBuf>(&saved).unwrap().as_row(), rows.row(2));
    }
    assert_eq!(
        Rows::from(&array![[1e200, f64::INFINITY]]).check_finite(),
        Err(DataError::NotFinite { row: 0, column: 1 })
    );
    assert_eq!(Rows::from(&array![[0.5_f64]]), Rows::from(&array![[0.5_f32]]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn duplicates_are_exactly_the_equal_rows(table in prop::collection::vec((prop::array::uniform3(0..2_u8), 0..2_u64), 0..40)) {
        let values: Vec<f32> = table.iter().flat_map(|(row, _)| row.map(f32::from)).collect();
        let dense = Rows::dense(table.len(), 3, values).unwrap();
        let mut sparse = Rows::new_sparse(3);
        sparse.append(&dense).unwrap();
        prop_assert!(dense.iter().eq(sparse.iter()));
        prop_assert_eq!(&serde_json::from_str::<Rows>(&serde_json::to_string(&sparse).unwrap()).unwrap(), &sparse);
        for rows in [&dense, &sparse] {
            let duplicates = Duplicates::find_keyed(rows, |row| table[row].1);
            for (row, group) in duplicates.group_of.iter().enumerate() {
                prop_assert_eq!(Some(duplicates.first_row[*group]), table.iter().position(|other| *other == table[row]));
            }
        }
    }
}
