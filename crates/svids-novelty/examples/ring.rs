//! Scores points along a line through a ring of normal rows. The hole is as novel as the outside.

use svids_core::Rows;
use svids_novelty::{Error, KernelSpan, SpanParams};

fn main() -> Result<(), Error> {
    let ring: Vec<f32> = (0..500).flat_map(|step| [(step as f32).cos(), (step as f32).sin()]).collect();
    let span = KernelSpan::fit(&Rows::dense(500, 2, ring)?, &[1.0; 500], &SpanParams::new(4.0))?;
    for radius in [0.0, 0.5, 1.0, 1.5, 2.0] {
        println!("radius {radius}: {:.3}", span.scores(&Rows::dense(1, 2, vec![radius, 0.0])?)?[0]);
    }
    Ok(())
}
