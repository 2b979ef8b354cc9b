//! Spoils a training part on purpose.

use anyhow::{Result, bail, ensure};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::Deserialize;
use svids::{CallTraces, Dataset, Samples};
use svids_core::{Label, Rng, seeded};
use svids_features::Table;

use super::results::distinct;

/// The `noise` of a study, as shares of the training part.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Noise {
    /// Labels turned round.
    flip: f64,
    /// Rows added, with random labels: records whose fields come from different rows, or traces of random calls.
    outliers: f64,
}

impl Noise {
    /// `data`, spoilt. A greater share of flips includes the flips of a smaller one.
    pub fn apply(&self, mut data: Dataset, seed: u64) -> Result<Dataset> {
        ensure!(
            [self.flip, self.outliers].iter().all(|share| (0.0..=1.0).contains(share)),
            "noise is a share from 0 to 1"
        );
        let [flips, added] = [self.flip, self.outliers].map(|share| (share * data.len() as f64).round() as usize);
        // The split has used `seed` itself.
        let mut rng = seeded(!seed);
        if flips > 0 {
            let mut order: Vec<usize> = (0..data.len()).collect();
            order.shuffle(&mut rng);
            order[..flips].iter().for_each(|row| data.labels[*row] = data.labels[*row].map(Label::opposite));
            // A flipped row's type would give its true label away.
            let kind = |row: usize| match (data.labels[row], data.types.get(row)) {
                (Some(Label::Normal), _) => "normal",
                (_, "normal") => "attack",
                (_, kind) => kind,
            };
            data.types = (0..data.len()).map(kind).collect();
        }
        if added > 0 {
            let labels = (0..added).map(|_| Some(Label::from(rng.random_bool(0.5)))).collect();
            data.append(&Dataset::new(outliers(&data.samples, added, &mut rng)?, labels)?)?;
        }
        Ok(data)
    }
}

fn outliers(samples: &Samples, count: usize, rng: &mut Rng) -> Result<Samples> {
    let mut below = |end: usize| rng.random_range(0..end as u64) as usize;
    Ok(match samples {
        Samples::Table(table) => {
            let column = |index: usize| {
                let rows: Vec<usize> = (0..count).map(|_| below(table.len())).collect();
                table.select(&rows).into_columns().swap_remove(index)
            };
            Samples::Table(Table::new((0..table.columns().len()).map(column).collect())?)
        }
        Samples::Traces(CallTraces { names, calls }) => {
            let alphabet = distinct(calls.iter().flatten().copied());
            let trace = |_| (0..calls[below(calls.len())].len()).map(|_| alphabet[below(alphabet.len())]).collect();
            Samples::Traces(CallTraces { names: names.clone(), calls: (0..count).map(trace).collect() })
        }
        Samples::Sparse(_) => bail!("outliers are defined for tables and traces, not for LIBSVM rows"),
    })
}

#[cfg(test)]
mod tests {
    use svids_features::Column;

    use super::*;

    #[test]
    fn the_shares_are_met_and_outliers_break_the_link_between_columns() {
        let column = |name: &str| (name.to_owned(), Column::Numbers((0..200).map(f64::from).collect()));
        let samples = Samples::Table(Table::new(vec![column("a"), column("b")]).unwrap());
        let clean = Dataset::new(samples, vec![Some(Label::Normal); 200]).unwrap();
        let spoilt = Noise { flip: 0.15, outliers: 0.1 }.apply(clean, 1).unwrap();
        assert_eq!(spoilt.len(), 220);
        assert_eq!(spoilt.labels[..200].iter().filter(|label| **label == Some(Label::Attack)).count(), 30);
        assert!((0..220).all(|row| (spoilt.types.get(row) == "normal") == (spoilt.labels[row] == Some(Label::Normal))));
        let Samples::Table(table) = spoilt.samples else { unreachable!() };
        let [(_, Column::Numbers(a)), (_, Column::Numbers(b))] = table.columns() else { unreachable!() };
        assert!(a[..200] == b[..200] && (200..220).filter(|row| a[*row] != b[*row]).count() > 15);
    }
}
