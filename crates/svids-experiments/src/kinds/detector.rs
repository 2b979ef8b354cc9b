//! What the kinds that train a whole detector have in common.

use std::fs;
use std::time::Instant;

use svids::{Dataset, Detector, Spec};

use crate::Result;
use crate::trial::{Context, Outcome};

/// Trains with the trial's seed. Records the time, the memory, the size of the model, what its search chose, and
/// whatever else its method counted.
pub fn train(spec: &Spec, data: &Dataset, context: &Context, out: &mut Outcome) -> Result<Detector> {
    let memory = context.alone.then(PeakMemory::start).flatten();
    let start = Instant::now();
    let detector = Detector::train(&Spec { seed: context.seed, ..spec.clone() }, data, &context.control)?;
    out.put("seconds", start.elapsed().as_secs_f64());
    out.put("peak_mb", memory.and_then(PeakMemory::added).unwrap_or(f64::NAN));

    let summary = detector.summary();
    out.put("support_vectors", summary.members.iter().map(|member| member.support_vectors as f64).sum());
    if let Some(search) = &summary.search {
        out.put("log2_c", search.best.c.log2());
        out.put("log2_gamma", search.best.gamma.log2());
        out.put("search_score", search.best.score);
    }
    summary.members.iter().flat_map(|member| &member.figures).for_each(|(name, value)| out.put(name, *value));
    Ok(detector)
}

/// Measures how far the resident memory rises above its present size. This works only on Linux.
struct PeakMemory {
    before: f64,
}

impl PeakMemory {
    fn start() -> Option<Self> {
        // This resets the high-water mark; see proc_pid_clear_refs(5).
        fs::write("/proc/self/clear_refs", "5").ok()?;
        Some(Self { before: Self::high_water_mb()? })
    }

    fn added(self) -> Option<f64> {
        Some(Self::high_water_mb()? - self.before)
    }

    fn high_water_mb() -> Option<f64> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    }
}
