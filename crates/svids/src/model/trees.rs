//! Gradient-boosted trees on a table's raw columns, which find the sharp limits that a smooth kernel blurs.

use forust_ml::{GradientBooster, Matrix};
use rayon::prelude::*;
use svids_core::{Label, Table};
use svids_features::{Encoder, EncoderSpec, Scale, SymbolEncoding};

use crate::{Error, Result};

const TREES: usize = 40;
const DEPTH: usize = 6;
const LEARNING_RATE: f32 = 0.2;
/// The rows that go down a tree side by side, so that their loads overlap.
const BATCH: usize = 64;

/// The nodes of all trees, one tree after another. A leaf is its own child, so every walk takes `DEPTH` steps.
#[derive(Debug, Clone)]
pub(crate) struct Trees {
    pub(crate) encoder: Encoder,
    pub(crate) roots: Vec<u32>,
    pub(crate) columns: Vec<u32>,
    /// A value below a node's limit goes to its first child.
    pub(crate) limits: Vec<f32>,
    /// Two for each node.
    pub(crate) children: Vec<u32>,
    /// What a leaf adds to the log odds of an attack.
    pub(crate) values: Vec<f32>,
}

impl Trees {
    pub(crate) fn fit(table: &Table, labels: &[Label], weights: &[f64]) -> Result<Self> {
        let spec = EncoderSpec { symbols: SymbolEncoding::Integer, scale: Scale::None, ..EncoderSpec::default() };
        let encoder = Encoder::fit(table, &spec)?;
        let rows = encoder.transform(table)?;
        let (count, width) = (rows.len(), rows.width());
        let by_column: Vec<f64> =
            (0..count * width).map(|at| rows.values()[at % count * width + at / count].into()).collect();
        let targets: Vec<f64> = labels.iter().map(|label| f64::from(label.is_attack())).collect();
        let mut booster = GradientBooster::default()
            .set_iterations(TREES)
            .set_max_depth(DEPTH)
            .set_learning_rate(LEARNING_RATE)
            .set_min_leaf_weight(0.1)
            .set_allow_missing_splits(false);
        let fitted = booster.fit(&Matrix::new(&by_column, count, width), &targets, weights, None);
        fitted.map_err(|error| Error::invalid_data(format!("boosting failed: {error}")))?;

        let (roots, columns, limits, children, values) = Default::default();
        let mut trees = Self { encoder, roots, columns, limits, children, values };
        for tree in &booster.trees {
            let root = trees.values.len();
            trees.roots.push(root as u32);
            for (at, node) in tree.nodes.iter().enumerate() {
                let children = if node.is_leaf { [at; 2] } else { [node.left_child, node.right_child] };
                trees.children.extend(children.map(|child| (root + child) as u32));
                trees.columns.push(if node.is_leaf { 0 } else { node.split_feature as u32 });
                trees.limits.push((node.split_value as f32).clamp(f32::MIN, f32::MAX));
                trees.values.push(node.weight_value);
            }
        }
        Ok(trees)
    }

    /// Whether the parts fit together, as those of a file might not.
    pub(crate) fn is_valid(&self) -> bool {
        let nodes = self.values.len();
        [self.columns.len(), self.limits.len(), self.children.len() / 2] == [nodes; 3]
            && self.roots.iter().chain(&self.children).all(|node| (*node as usize) < nodes)
            && self.columns.iter().all(|column| (*column as usize) < self.encoder.width())
    }

    /// The log odds that each record is an attack, less those of a record about which nothing is known.
    pub(crate) fn margins(&self, table: &Table) -> Result<Vec<f64>> {
        let (rows, mut margins) = (self.encoder.transform(table)?, vec![0.0; table.len()]);
        let width = rows.width().max(1);
        let batches = margins.par_chunks_mut(BATCH).zip(rows.values().par_chunks(BATCH * width));
        batches.with_min_len(8).for_each(|(margins, rows)| {
            for root in &self.roots {
                let mut nodes = [*root as usize; BATCH];
                for _ in 0..DEPTH {
                    for (node, row) in nodes.iter_mut().zip(rows.chunks(width)) {
                        let side = usize::from(row[self.columns[*node] as usize] >= self.limits[*node]);
                        *node = self.children[2 * *node + side] as usize;
                    }
                }
                margins.iter_mut().zip(nodes).for_each(|(margin, leaf)| *margin += f64::from(self.values[leaf]));
            }
        });
        Ok(margins)
    }
}
