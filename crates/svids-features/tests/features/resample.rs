use proptest::prelude::*;
use svids_features::{oversample, stratified_sample};

proptest! {
    #[test]
    fn oversampling_keeps_every_row_and_evens_the_classes(classes in prop::collection::vec(0..3u8, 0..80), seed: u64) {
        let rows = oversample(&classes, seed);
        prop_assert!(rows[..classes.len()].iter().copied().eq(0..classes.len()));
        let largest = (0..3).map(|class| classes.iter().filter(|c| **c == class).count()).max().unwrap();
        for class in &classes {
            prop_assert_eq!(rows.iter().filter(|row| classes[**row] == *class).count(), largest);
        }
    }

    #[test]
    fn samples_keep_each_share(classes in prop::collection::vec(0..4u8, 1..80), size in 0..90usize, seed: u64) {
        let rows = stratified_sample(&classes, size, seed);
        prop_assert_eq!(rows.len(), size.min(classes.len()));
        prop_assert!(rows.is_sorted_by(|a, b| a < b));
        for class in 0..4 {
            let share = classes.iter().filter(|c| **c == class).count() as f64 / classes.len() as f64;
            let drawn = rows.iter().filter(|row| classes[**row] == class).count();
            prop_assert!((drawn as f64 - share * rows.len() as f64).abs() < 1.0);
        }
    }
}
