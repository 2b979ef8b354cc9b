//! Draws the parts that a trial trains and tests on.

use rand::Rng as _;
use rand::seq::SliceRandom;
use serde::Deserialize;
use svids::{Dataset, Samples};
use svids_core::{Label, Rng, seeded};
use svids_eval::Splitter;
use svids_features::stratified_sample;

use super::corpus::Corpus;
use crate::Result;
use crate::error::{Within, ensure, invalid};

/// The `split` of a study. The default is the data set's own two files.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Split {
    train: Draw,
    pool: Option<Draw>,
    test: Draw,
    #[serde(rename = "copies_together")]
    duplicates_together: bool,
    distinct: bool,
    swap: bool,
    /// Use only a stratified sample of this many rows, if the set has more.
    at_most: Option<usize>,
    /// Use only the traces whose length lies in this range, ends included.
    calls: Option<[usize; 2]>,
}

/// Where one part comes from, and how large it is.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Draw {
    from: Option<File>,
    share: Option<f64>,
    rows: Option<usize>,
    normal: Option<usize>,
    attack: Option<usize>,
    unseen: Option<usize>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum File {
    Train,
    Test,
    All,
}

/// Disjoint parts of a data set, each in the order of its files.
pub struct Parts {
    /// The labelled rows to learn from.
    pub train: Dataset,
    /// Further rows to learn from; empty unless the split names a pool.
    pub pool: Dataset,
    /// The rows to score.
    pub test: Dataset,
}

impl Split {
    /// The parts for `seed`.
    pub fn draw(&self, corpus: impl AsRef<Corpus>, seed: u64) -> Result<Parts> {
        let corpus = corpus.as_ref();
        let [train, pool, test] = self.rows(corpus, seed)?.map(|rows| corpus.all.select(&rows));
        Ok(Parts { train, pool, test })
    }

    fn rows(&self, corpus: &Corpus, seed: u64) -> Result<[Vec<usize>; 3]> {
        ensure!(!self.swap || self.pool.is_some(), "`swap` needs a pool");
        let mut sampler = Sampler::new(self, corpus, seed);
        sampler.restrict(self)?;
        let later = if corpus.first_test < corpus.labels.len() { File::Test } else { File::All };
        let train = sampler.draw(&self.train, File::Train).within("split.train")?;
        train.iter().for_each(|row| sampler.trained_on[corpus.all.types.codes()[*row] as usize] = true);
        let pool = self.pool.as_ref().map_or(Ok(Vec::new()), |pool| sampler.draw(pool, later)).within("split.pool")?;
        let test = sampler.draw(&self.test, later).within("split.test")?;
        Ok(if self.swap { [train, test, pool] } else { [train, pool, test] })
    }
}

struct Sampler<'a> {
    corpus: &'a Corpus,
    /// Each row's group, if duplicates must stay together.
    groups: Option<&'a [usize]>,
    /// By row, or by group where there are groups.
    taken: Vec<bool>,
    /// The rows that any part may draw, in ascending order.
    usable: Vec<usize>,
    distinct: bool,
    /// By type of attack.
    trained_on: Vec<bool>,
    rng: Rng,
}

impl<'a> Sampler<'a> {
    fn new(split: &Split, corpus: &'a Corpus, seed: u64) -> Self {
        Self {
            corpus,
            groups: split.duplicates_together.then(|| &corpus.duplicates().group_of[..]),
            taken: vec![false; corpus.labels.len()],
            usable: (0..corpus.labels.len()).collect(),
            distinct: split.distinct,
            trained_on: vec![false; corpus.all.types.names().len()],
            rng: seeded(seed),
        }
    }

    /// Applies the split's limits on the whole set.
    fn restrict(&mut self, split: &Split) -> Result<()> {
        if let Some([least, most]) = split.calls {
            let Samples::Traces(traces) = &self.corpus.all.samples else {
                return Err(invalid!("`split.calls` needs traces, not records"));
            };
            self.usable.retain(|row| (least..=most).contains(&traces.calls[*row].len()));
        }
        if let Some(most) = split.at_most.filter(|most| *most < self.usable.len()) {
            let all = std::mem::take(&mut self.usable);
            self.usable = self.stratified(&all, most)?;
            self.usable.sort_unstable();
        }
        Ok(())
    }

    fn unit(&self, row: usize) -> usize {
        self.groups.map_or(row, |groups| groups[row])
    }

    fn draw(&mut self, draw: &Draw, usual: File) -> Result<Vec<usize>> {
        let Corpus { labels, first_test, .. } = self.corpus;
        let file = match draw.from.unwrap_or(usual) {
            File::Train => 0..*first_test,
            File::Test => *first_test..labels.len(),
            File::All => 0..labels.len(),
        };
        let mut left: Vec<usize> = self.usable.clone();
        left.retain(|row| file.contains(row) && !self.taken[self.unit(*row)]);
        if self.distinct {
            let (duplicates, mut seen) = (self.corpus.duplicates(), vec![false; labels.len()]);
            left.retain(|row| !std::mem::replace(&mut seen[duplicates.group_of[*row]], true));
        }
        let counted = draw.normal.or(draw.attack).or(draw.unseen).is_some();
        let mut rows = match (draw.share, draw.rows, counted) {
            (None, None, false) => left,
            (Some(share), None, false) => self.share_of(&left, share)?,
            (None, Some(count), false) => self.stratified(&left, count)?,
            (None, None, true) => self.by_class(&left, draw)?,
            (Some(share), None, true) if (draw.normal, draw.attack, draw.unseen) == (None, Some(0), None) => {
                left.retain(|row| !self.corpus.labels[*row].is_attack());
                self.share_of(&left, share)?
            }
            _ => return Err(invalid!("give `share`, or `rows`, or counts by class, but only one of these")),
        };
        ensure!(!rows.is_empty(), "no rows are left for it; give the earlier parts a size, such as `share = 0.5`");
        rows.sort_unstable();
        for row in &rows {
            let unit = self.unit(*row);
            self.taken[unit] = true;
        }
        Ok(rows)
    }

    fn labels(&self, rows: &[usize]) -> Vec<Label> {
        rows.iter().map(|row| self.corpus.labels[*row]).collect()
    }

    fn share_of(&mut self, left: &[usize], share: f64) -> Result<Vec<usize>> {
        ensure!(share > 0.0 && share < 1.0, "`share` must lie between 0 and 1");
        let groups: Vec<usize> = left.iter().map(|row| self.unit(*row)).collect();
        let split = Splitter::new(&self.labels(left), self.rng.next_u64()).groups(&groups).hold_out(1.0 - share)?;
        Ok(split.train.into_iter().map(|index| left[index]).collect())
    }

    fn stratified(&mut self, left: &[usize], count: usize) -> Result<Vec<usize>> {
        ensure!(count <= left.len(), "it asks for {count} rows, but {} are left", left.len());
        Ok(stratified_sample(&self.labels(left), count, self.rng.next_u64())
            .into_iter()
            .map(|index| left[index])
            .collect())
    }

    fn by_class(&mut self, left: &[usize], draw: &Draw) -> Result<Vec<usize>> {
        let (attacks, normal): (Vec<usize>, Vec<usize>) =
            left.iter().partition(|row| self.corpus.labels[**row].is_attack());
        let mut rows = self.pick(normal, draw.normal, "normal rows")?;
        let Some(unseen_count) = draw.unseen else {
            rows.extend(self.pick(attacks, draw.attack, "attacks")?);
            return Ok(rows);
        };
        let known_count =
            draw.attack.map(|all| all.checked_sub(unseen_count).ok_or_else(|| invalid!("`unseen` exceeds `attack`")));
        let types = self.corpus.all.types.codes();
        let (known, unseen) = attacks.iter().partition(|row| self.trained_on[types[**row] as usize]);
        rows.extend(self.pick(known, known_count.transpose()?, "attacks of known types")?);
        rows.extend(self.pick(unseen, Some(unseen_count), "attacks of unseen types")?);
        Ok(rows)
    }

    /// `count` of `rows` at random, or all of them.
    fn pick(&mut self, mut rows: Vec<usize>, count: Option<usize>, what: &str) -> Result<Vec<usize>> {
        let Some(count) = count else { return Ok(rows) };
        ensure!(count <= rows.len(), "it asks for {count} {what}, but {} are left", rows.len());
        Ok(rows.partial_shuffle(&mut self.rng, count).0.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use svids::CallTraces;

    use super::*;

    /// Files of 100 and 120 rows in pairs of duplicates. Every other pair is an attack, and the test file ends in a new type.
    fn corpus() -> Corpus {
        let file = |rows: std::ops::Range<u32>| {
            let kind = |row: u32| {
                if row % 4 < 2 {
                    "normal"
                } else if row < 180 {
                    "old"
                } else {
                    "new"
                }
            };
            let calls = rows.clone().map(|row| vec![row / 2]).collect();
            let labels = rows.clone().map(|row| Some(Label::from(kind(row) != "normal"))).collect();
            let data = Dataset::new(Samples::Traces(CallTraces { names: Vec::new(), calls }), labels).unwrap();
            data.with_types(rows.map(kind).collect()).unwrap()
        };
        Corpus::new(file(0..100), Some(file(100..220))).unwrap()
    }

    fn rows(split: &str, seed: u64) -> Result<[Vec<usize>; 3]> {
        toml::from_str::<Split>(split).unwrap().rows(&corpus(), seed)
    }

    #[test]
    fn the_default_is_the_two_files() {
        assert_eq!(rows("", 1).unwrap(), [(0..100).collect(), Vec::new(), (100..220).collect()]);
        assert_eq!(rows("distinct = true\ntrain.attack = 0", 1).unwrap()[0], (0..100).step_by(4).collect::<Vec<_>>());
    }

    #[test]
    fn counted_parts_are_exact_disjoint_and_seeded() {
        let split =
            "train = { normal = 20, attack = 10 }\npool = { normal = 9, attack = 8, unseen = 3 }\ntest.rows = 30";
        let [train, pool, test] = rows(split, 1).unwrap();
        let count = |rows: &[usize], kind| rows.iter().filter(|row| corpus().all.types.get(**row) == kind).count();
        assert_eq!([count(&train, "normal"), count(&train, "old")], [20, 10]);
        assert_eq!(["normal", "old", "new"].map(|kind| count(&pool, kind)), [9, 5, 3]);
        assert_eq!(train.iter().chain(&pool).chain(&test).collect::<BTreeSet<_>>().len(), 30 + 17 + 30);
        assert_ne!(rows(split, 2).unwrap()[0], train);
        assert_eq!(rows(&format!("{split}\nswap = true"), 1).unwrap(), [train, test, pool]);
    }

    #[test]
    fn duplicates_cross_a_random_split_unless_kept_together() {
        let crossing = |split: String| {
            let [train, _, test] = rows(&split, 1).unwrap();
            test.iter().filter(|row| train.contains(&(*row ^ 1))).count()
        };
        for size in ["share = 0.5", "rows = 60"] {
            let split = format!("train = {{ from = 'all', {size} }}\ntest.from = 'all'");
            assert!(crossing(split.clone()) > 10);
            assert_eq!(crossing(format!("{split}\ncopies_together = true")), 0);
        }
    }

    #[test]
    fn half_of_the_normal_rows_train_and_the_rest_of_a_capped_sample_tests() {
        let split = "at_most = 80\ntrain = { from = 'all', share = 0.5, attack = 0 }\ntest.from = 'all'";
        let [train, _, test] = rows(split, 1).unwrap();
        let attacks = |rows: &[usize]| rows.iter().filter(|row| *row % 4 >= 2).count();
        assert_eq!([train.len(), attacks(&train), test.len(), attacks(&test)], [20, 0, 60, 40]);
        // Every trace here has one call.
        assert!(rows("calls = [1, 1]", 1).is_ok() && rows("calls = [2, 9]", 1).is_err());
    }

    #[test]
    fn asking_for_too_much_names_the_part() {
        let error = rows("test = { unseen = 21 }", 1).unwrap_err().to_string();
        assert_eq!(error, "split.test: it asks for 21 attacks of unseen types, but 20 are left");
    }
}
