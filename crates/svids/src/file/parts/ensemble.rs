//! The default detector's parts, from version 3 on.

use serde::{Deserialize, Serialize};

use super::data::{Dataset, Rows, Samples};
use super::features::Encoder;
use super::learners::Expansion;
use crate::file::stored::{Count, Fault, Numbers, Reader, Stores, Writer, converted, stored};

stored! {
    struct Ensemble: crate::model::Ensemble {
        novelty: Option<Novelty>, sphere: Option<NoveltySphere>, trees: Option<Trees>, tail: Option<Tail>,
        span_tail: Option<Tail>, corrections: Option<KernelSpan>,
        retained: Retained,
    }
    enum Novelty: crate::model::Novelty { Span { span: Box<KernelSpan>, weight: f64 }, Series(series: Box<SeriesNovelty>) }
    struct NoveltySphere: crate::model::Sphere { model: Expansion, tail: Option<Tail> }
    struct Cell: svids_novelty::Cell { centre: u32, members: Numbers, ridges: Numbers }
    struct SeriesNovelty: svids_novelty::SeriesNovelty {
        medians: Numbers, deviations: Numbers, forecast: Numbers, residuals: [Residual; 2], memory: usize,
    }
    struct Residual: svids_novelty::Residual { covariance: Numbers, span: KernelSpan, usual: f64 }
    struct Trees: crate::model::Trees {
        encoder: Encoder, roots: Numbers, columns: Numbers, limits: Numbers, children: Numbers, values: Numbers,
    }
    struct Tail: svids_eval::Tail { knots: Vec<(f64, f64)>, scale: f64, shape: f64 }
    struct FollowingThreshold: svids_eval::FollowingThreshold { window: usize, usual_bulk: f64 }
    struct Retained: crate::model::Retained { data: Dataset, weights: Numbers, corrections: Samples }
    struct Vocabulary: crate::model::Vocabulary { samples: Count, columns: Vec<Values> }
    struct Values: crate::model::Values {
        name: String, keys: Numbers, counts: Numbers, novel: Count, case_sensitive: bool, is_measurement: bool,
    }
    struct Outlier: crate::Outlier { source: String, line: u64, novelty: f64 }
}

#[derive(Serialize, Deserialize)]
pub(in crate::file) struct KernelSpan {
    gamma: f64,
    landmarks: Rows,
    cells: Vec<Cell>,
}

converted! {
    for KernelSpan: svids_novelty::KernelSpan {
        store(span, writer) => Self {
            gamma: span.gamma(),
            landmarks: writer.put("landmarks", span.landmarks()),
            cells: writer.put("cells", &span.cells().to_vec()),
        },
        load(Self { gamma, landmarks, cells }, reader) => {
            svids_novelty::KernelSpan::from_parts(gamma, landmarks.load(reader)?, cells.load(reader)?)?
        },
    }
}
