//! Counts the pairs of calls in two traces, then in one with a pair that neither has.

use svids_features::{Error, KGramSpec, KGrams};

fn main() -> Result<(), Error> {
    let training = [vec![5, 3, 3, 3, 6], vec![5, 4, 6]];
    let pairs = KGrams::fit(&training, &KGramSpec { lengths: vec![2], ..KGramSpec::default() })?;
    for (column, count) in pairs.transform(&[[5, 3, 3, 11]])?.row(0).nonzeros() {
        match pairs.gram(column) {
            Some(pair) => println!("{pair:?}: {count}"),
            None => println!("unseen: {count}"),
        }
    }
    Ok(())
}
