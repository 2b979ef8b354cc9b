//! Applies label noise and outliers to a training part.

use svids::{CallTraces, Dataset, Label, Samples, Table};
use svids_eval::Noise;

use crate::Result;
use crate::error::invalid;

/// `data` with `noise` in it.
pub fn with_noise(mut data: Dataset, noise: Noise, seed: u64) -> Result<Dataset> {
    // The split has used `seed` itself, so the noise takes another stream of random numbers.
    let mut draw = noise.draw(data.len(), !seed)?;
    if !draw.flipped.is_empty() {
        draw.flipped.iter().for_each(|row| data.labels[*row] = data.labels[*row].map(Label::opposite));
        // A flipped row's type would give its true label away.
        let kind = |row: usize| match (data.labels[row], data.types.get(row)) {
            (Some(Label::Normal), _) => "normal",
            (_, "normal") => "attack",
            (_, kind) => kind,
        };
        data.types = (0..data.len()).map(kind).collect();
    }
    if draw.outlier_labels.is_empty() {
        return Ok(data);
    }
    let outliers = match &data.samples {
        Samples::Table(table) => {
            let column = |index: usize| table.select(&draw.source_rows()).into_columns().swap_remove(index);
            Samples::Table(Table::new((0..table.columns().len()).map(column).collect())?)
        }
        Samples::Traces(traces) => {
            Samples::Traces(CallTraces { calls: draw.random_traces(&traces.calls), ..traces.clone() })
        }
        Samples::Sparse(_) => return Err(invalid!("outliers are defined for tables and traces, not for LIBSVM rows")),
    };
    data.append(&Dataset::new(outliers, draw.outlier_labels.into_iter().map(Some).collect())?)?;
    Ok(data)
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
        let noisy = with_noise(clean, Noise { flip: 0.15, outliers: 0.1 }, 1).unwrap();
        assert_eq!(noisy.len(), 220);
        assert_eq!(noisy.labels[..200].iter().filter(|label| **label == Some(Label::Attack)).count(), 30);
        assert!((0..220).all(|row| (noisy.types.get(row) == "normal") == (noisy.labels[row] == Some(Label::Normal))));
        let Samples::Table(table) = noisy.samples else { unreachable!() };
        let [(_, Column::Numbers(a)), (_, Column::Numbers(b))] = table.columns() else { unreachable!() };
        assert!(a[..200] == b[..200] && (200..220).filter(|row| a[*row] != b[*row]).count() > 15);
    }
}
