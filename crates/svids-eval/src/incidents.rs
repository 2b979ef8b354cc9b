//! Detection of incidents in a time series.

use svids_core::{DataError, Label};

use crate::{Error, Tally};

/// Counts the incidents, which are the runs of consecutive attack rows, and those in which any row alerts.
pub fn incidents(truth: &[Label], alerts: &[Label]) -> Result<Tally, Error> {
    DataError::check_length("alerts", truth.len(), alerts.len())?;
    let rows: Vec<(&Label, &Label)> = truth.iter().zip(alerts).collect();
    let runs = || rows.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0.is_attack());
    Ok(Tally { rows: runs().count(), alerts: runs().filter(|run| run.iter().any(|row| row.1.is_attack())).count() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Roc;

    fn labels(text: &str) -> Vec<Label> {
        text.chars().map(|c| Label::from(c == 'x')).collect()
    }

    #[test]
    fn one_alert_inside_an_incident_detects_it() {
        let tally = incidents(&labels("xx..xxx.x"), &labels("..x...x.x")).unwrap();
        assert_eq!((tally.rows, tally.alerts), (3, 2));
    }

    #[test]
    fn average_precision_takes_tied_rows_together() {
        // The attacks are found at precisions of 1/1, 2/4 (in a tie with a normal row) and 3/5.
        let roc = Roc::new(&labels("x.x.x."), &[9.0, 8.0, 7.0, 7.0, 3.0, 1.0]).unwrap();
        assert!((roc.average_precision() - (1.0 + 0.5 + 0.6) / 3.0).abs() < 1e-12);
    }
}
