//! Draws the parts that a trial trains and tests on.

use anyhow::{Context, Result, bail, ensure};
use rand::Rng as _;
use rand::seq::SliceRandom;
use serde::Deserialize;
use svids::Dataset;
use svids_core::{Label, Rng, seeded};
use svids_eval::Splitter;
use svids_features::stratified_sample;

use super::Corpus;

/// The `split` of a study. The default is the data set's own two files.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Split {
    train: Draw,
    pool: Option<Draw>,
    test: Draw,
    copies_together: bool,
    distinct: bool,
    swap: bool,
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
    pub train: Dataset,
    /// Further rows to learn from; empty unless the split names a pool.
    pub pool: Dataset,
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
        let mut dealer = Dealer::new(self, corpus, seed);
        let later = if corpus.first_test < corpus.labels.len() { File::Test } else { File::All };
        let train = dealer.deal(&self.train, File::Train).context("split.train")?;
        train.iter().for_each(|row| dealer.trained_on[corpus.all.types.codes()[*row] as usize] = true);
        let pool = self.pool.as_ref().map_or(Ok(Vec::new()), |pool| dealer.deal(pool, later)).context("split.pool")?;
        let test = dealer.deal(&self.test, later).context("split.test")?;
        Ok(if self.swap { [train, test, pool] } else { [train, pool, test] })
    }
}

struct Dealer<'a> {
    corpus: &'a Corpus,
    /// Each row's group, if copies must stay together.
    groups: Option<&'a [usize]>,
    /// By row, or by group where there are groups.
    taken: Vec<bool>,
    distinct: bool,
    /// By type of attack.
    trained_on: Vec<bool>,
    rng: Rng,
}

impl<'a> Dealer<'a> {
    fn new(split: &Split, corpus: &'a Corpus, seed: u64) -> Self {
        Self {
            corpus,
            groups: split.copies_together.then(|| &corpus.copies().group_of[..]),
            taken: vec![false; corpus.labels.len()],
            distinct: split.distinct,
            trained_on: vec![false; corpus.all.types.names().len()],
            rng: seeded(seed),
        }
    }

    fn unit(&self, row: usize) -> usize {
        self.groups.map_or(row, |groups| groups[row])
    }

    fn deal(&mut self, draw: &Draw, usual: File) -> Result<Vec<usize>> {
        let Corpus { labels, first_test, .. } = self.corpus;
        let file = match draw.from.unwrap_or(usual) {
            File::Train => 0..*first_test,
            File::Test => *first_test..labels.len(),
            File::All => 0..labels.len(),
        };
        let mut left: Vec<usize> = file.filter(|row| !self.taken[self.unit(*row)]).collect();
        if self.distinct {
            let (copies, mut seen) = (self.corpus.copies(), vec![false; labels.len()]);
            left.retain(|row| !std::mem::replace(&mut seen[copies.group_of[*row]], true));
        }
        let counted = draw.normal.or(draw.attack).or(draw.unseen).is_some();
        let mut rows = match (draw.share, draw.rows, counted) {
            (None, None, false) => left,
            (Some(share), None, false) => self.share_of(&left, share)?,
            (None, Some(count), false) => self.stratified(&left, count)?,
            (None, None, true) => self.by_class(&left, draw)?,
            _ => bail!("give `share`, or `rows`, or counts by class, but only one of these"),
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
        let known_count = draw.attack.map(|all| all.checked_sub(unseen_count).context("`unseen` exceeds `attack`"));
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

    use svids::{CallTraces, Samples};

    use super::*;

    /// Files of 100 and 120 rows in pairs of copies. Every other pair is an attack, and the test file ends in a new type.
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
        toml::from_str::<Split>(split)?.rows(&corpus(), seed)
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
    fn copies_cross_a_random_split_unless_kept_together() {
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
    fn asking_for_too_much_names_the_part() {
        let error = format!("{:#}", rows("test = { unseen = 21 }", 1).unwrap_err());
        assert_eq!(error, "split.test: it asks for 21 attacks of unseen types, but 20 are left");
    }
}
