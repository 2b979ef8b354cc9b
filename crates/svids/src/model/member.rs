//! One kernel model, and how each method fits it and later goes on from it.

use std::collections::BTreeMap;

use svids_core::{Estimator, Label, Rows, TrainingSet, Update};
use svids_features::stratified_sample;
use svids_fuzzy::{FuzzyParams, MembershipFunction};
use svids_solvers::{KernelModel, Lasvm, OnlineSvm, Schedule, Settings};
use svids_strategies::{DcTsvm, DcTsvmParams, Incremental, IncrementalFit, IncrementalParams};

use super::support::Support;
use super::{Lesson, Output, Recipe};
use crate::{Error, LasvmSpec, Method, Result};

/// The most labelled rows from outside the margin, and the most unlabelled ones, that a committee keeps for updates.
const COMMITTEE_SAMPLE: usize = 5000;

/// One kernel model.
#[derive(Debug, Clone)]
pub struct Member {
    /// Its weight in the score.
    pub weight: f64,
    /// What it contributes to the score.
    pub output: Output,
    /// Its support vectors, coefficients and bias.
    pub expansion: KernelModel,
    pub(crate) recipe: Recipe,
    pub(crate) memory: Memory,
    pub(crate) figures: Figures,
}

/// What a method counts about its work, by name.
type Figures = BTreeMap<String, f64>;

/// What a member keeps in order to go on learning.
#[derive(Debug, Clone)]
pub(crate) enum Memory {
    /// The support vectors of an SVM.
    Margin(Support),
    /// The support vectors of a model of normal samples, and how many samples it has learnt.
    Boundary { support: Support, learnt: u64 },
    /// Support vectors weighted by their memberships, and what gives new rows theirs.
    Fuzzy { support: Support, weigher: Box<MembershipFunction> },
    /// Every row, for the within-class scatter.
    Scatter(Support),
    /// LASVM's whole state, and how many rows it has been offered.
    Online { lasvm: Box<OnlineSvm>, offered: u64 },
    /// The rows near a committee's margin, and a sample of the others.
    Committee { labelled: Support, unlabelled: Rows<'static> },
}

type Learnt = (KernelModel, Memory);

impl Member {
    /// Fits `recipe` to a lesson.
    pub(crate) fn fit(recipe: Recipe, lesson: &Lesson, settings: &Settings, seed: u64) -> Result<Self> {
        let mut figures = Figures::new();
        let (expansion, memory) = Step { recipe: &recipe, lesson, settings, seed, figures: &mut figures }.first()?;
        Ok(Self { weight: 1.0, output: Output::DecisionFunction, expansion, recipe, memory, figures })
    }

    /// Goes on from where it was.
    pub(crate) fn learn(&mut self, lesson: &Lesson, settings: &Settings, seed: u64) -> Result<()> {
        let mut step = Step { recipe: &self.recipe, lesson, settings, seed, figures: &mut self.figures };
        match (&self.recipe.method, &mut self.memory) {
            // In place, since its cache is large.
            (Method::Lasvm(spec), Memory::Online { lasvm, offered }) => {
                self.expansion = step.online(spec, lasvm, offered)?
            }
            (_, memory) => (self.expansion, *memory) = step.next(memory)?,
        }
        Ok(())
    }

    pub(crate) fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub(crate) fn figures(&self) -> &Figures {
        &self.figures
    }
}

/// One lesson for one member.
struct Step<'a> {
    recipe: &'a Recipe,
    lesson: &'a Lesson,
    settings: &'a Settings,
    seed: u64,
    figures: &'a mut Figures,
}

impl Step<'_> {
    fn count(&mut self, figure: &str, more: usize) {
        *self.figures.entry(figure.to_owned()).or_default() += more as f64;
    }

    fn first(&mut self) -> Result<Learnt> {
        let (Lesson { rows, labels, unlabelled }, recipe) = (self.lesson, self.recipe);
        match &recipe.method {
            Method::Auto {} | Method::Svm {} | Method::Sisvm(_) => {
                let fit = recipe.fit_svm(rows, labels, None, None, self.settings)?;
                Ok((fit.model, Memory::Margin(Support::after_fit(rows, labels, None, &fit.coefficients))))
            }
            Method::Svdd(spec) | Method::OneClass(spec) => self.boundary(spec.nu, &Support::none_like(rows), 0),
            Method::Fuzzy(params) if params.beta > 0.0 => self.scatter(*params, &Support::none_like(rows)),
            Method::Fuzzy(params) => {
                let prepared = recipe.fuzzy(*params, self.settings).prepare(TrainingSet::new(rows, labels)?)?;
                let fit = prepared.fit(recipe.c, None)?;
                self.count("rows_kept", prepared.kept_rows());
                let support = Support::after_fit(rows, labels, Some(prepared.memberships()), &fit.coefficients);
                Ok((fit.model, Memory::Fuzzy { support, weigher: Box::new(prepared.membership_function().clone()) }))
            }
            Method::Lasvm(spec) => {
                let Recipe { kernel, c, class_weights, .. } = *recipe;
                let settings =
                    Settings { memory_bytes: (spec.cache_mb * 1_048_576.0) as usize, ..self.settings.clone() };
                let params = Lasvm::new(kernel).c(c).class_weights(class_weights).settings(settings);
                let (mut lasvm, mut offered) = (Box::new(OnlineSvm::new(&params, rows.width())?), 0);
                Ok((self.online(spec, &mut lasvm, &mut offered)?, Memory::Online { lasvm, offered }))
            }
            Method::DcTsvm(params) => self.committee(params, &Support::none_like(rows), &unlabelled.select(&[])),
        }
    }

    fn next(&mut self, memory: &Memory) -> Result<Learnt> {
        let lesson = self.lesson;
        match (&self.recipe.method, memory) {
            (Method::Sisvm(params), Memory::Margin(support)) => self.rounds(params, support),
            (_, Memory::Margin(support)) => {
                let (expansion, support) = self.margin(support.and(lesson, None)?)?;
                Ok((expansion, Memory::Margin(support)))
            }
            (_, Memory::Fuzzy { support, weigher }) => {
                let memberships = weigher.memberships(&lesson.rows, &lesson.labels)?;
                self.count("rows_kept", memberships.iter().filter(|membership| **membership > 0.0).count());
                let (expansion, support) = self.margin(support.and(lesson, Some(memberships))?)?;
                Ok((expansion, Memory::Fuzzy { support, weigher: weigher.clone() }))
            }
            (Method::Svdd(spec) | Method::OneClass(spec), Memory::Boundary { support, learnt }) => {
                self.boundary(spec.nu, support, *learnt)
            }
            (Method::Fuzzy(params), Memory::Scatter(support)) => self.scatter(*params, support),

            (Method::DcTsvm(params), Memory::Committee { labelled, unlabelled }) => {
                self.committee(params, labelled, unlabelled)
            }
            (method, _) => Err(Error::unfit(format!("the model's state is not that of {}", method.name()))),
        }
    }

    fn margin(&self, all: Support) -> Result<(KernelModel, Support)> {
        let fit =
            self.recipe.fit_svm(&all.rows, &all.labels, Some(&all.weights), Some(&all.coefficients), self.settings)?;
        Ok((fit.model, all.refitted(&fit.coefficients)))
    }

    fn boundary(&self, nu: f64, support: &Support, earlier: u64) -> Result<Learnt> {
        let normal = self.lesson.normal();
        let (all, learnt) = (support.and(&normal, None)?, earlier + normal.labels.len() as u64);
        // Forgotten rows lie inside, but still count towards the share that may lie outside.
        let nu = (nu * (learnt as f64 / all.weights.iter().sum::<f64>())).min(1.0);
        let start = (earlier > 0).then_some(&all.coefficients[..]);
        let fit = self.recipe.fit_normal(nu, &all.rows, Some(&all.weights), start, self.settings)?;
        Ok((fit.model, Memory::Boundary { support: all.refitted(&fit.coefficients), learnt }))
    }

    fn scatter(&mut self, params: FuzzyParams, earlier: &Support) -> Result<Learnt> {
        let all = earlier.and(self.lesson, None)?;
        let prepared = self
            .recipe
            .fuzzy(params, self.settings)
            .prepare(TrainingSet::new(&all.rows, &all.labels)?.weights(&all.weights))?;
        self.figures.insert("rows_kept".into(), prepared.kept_rows() as f64);
        Ok((prepared.fit(self.recipe.c, None)?.model, Memory::Scatter(all.refitted(&vec![1.0; all.labels.len()]))))
    }

    fn rounds(&mut self, params: &IncrementalParams, support: &Support) -> Result<Learnt> {
        let Support { rows, labels, weights, coefficients } = support;
        let learner = Incremental { svc: self.recipe.svc(self.settings), params: *params, seed: self.seed };
        let earlier = learner.fit_set(&TrainingSet::new(rows, labels)?.weights(weights).start(coefficients))?;
        let IncrementalFit { model, set, history } =
            learner.update(earlier, &TrainingSet::new(&self.lesson.rows, &self.lesson.labels)?)?;
        self.count("rounds", history.len());
        self.count("rows_added", history.iter().map(|round| round.added.len()).sum());
        let support =
            Support::after_fit(&set.rows, &set.labels, set.weights.as_deref(), &set.start.unwrap_or_default());
        Ok((model, Memory::Margin(support)))
    }

    fn online(&mut self, spec: &LasvmSpec, lasvm: &mut OnlineSvm, offered: &mut u64) -> Result<KernelModel> {
        let used = lasvm.rows_seen() as usize;
        let schedule = Schedule {
            selection: spec.selection,
            epochs: spec.epochs.into(),
            label_budget: spec.label_budget.map(|budget| budget.saturating_sub(used)),
            finish: spec.finish,
            seed: self.seed,
            first_id: *offered,
        };
        match lasvm.train(&self.lesson.rows, &self.lesson.labels, &schedule, &self.settings.control) {
            // A stream may begin with one class. Training fails later if the other never comes.
            Ok(_) | Err(svids_solvers::Error::OneLabel) => {}
            Err(error) => return Err(error.into()),
        }
        self.figures.insert("labels_used".into(), lasvm.rows_seen() as f64);
        *offered += self.lesson.labels.len() as u64;
        Ok(lasvm.model()?)
    }

    /// The summed committee is no solution of one SVM, so an update runs the method again on what it has kept.
    fn committee(&mut self, params: &DcTsvmParams, labelled: &Support, unlabelled: &Rows<'static>) -> Result<Learnt> {
        let (all, mut unlabelled) = (labelled.and(self.lesson, None)?, unlabelled.clone());
        unlabelled.append(&self.lesson.unlabelled)?;
        let committee = DcTsvm { svc: self.recipe.svc(self.settings), params: *params, seed: self.seed };
        let result = committee.fit_set(&TrainingSet::new(&all.rows, &all.labels)?.unlabelled(&unlabelled))?;
        self.count("rounds", result.history.len());
        self.figures.insert("labels_guessed".into(), result.guesses.iter().flatten().count() as f64);

        let margin = result.members as f64 * (1.0 + self.settings.tolerance);
        let near = |(score, label): (&f64, &Label)| f64::from(score * label.sign() <= margin);
        let mut kept: Vec<f64> = result.model.decision_values(&all.rows)?.iter().zip(&all.labels).map(near).collect();
        stratified_sample(&all.labels, COMMITTEE_SAMPLE, self.seed).into_iter().for_each(|row| kept[row] = 1.0);
        let guessed: Vec<usize> = (0..unlabelled.len()).filter(|row| result.guesses[*row].is_some()).collect();
        let guessed: Vec<usize> = guessed.iter().copied().step_by(guessed.len() / COMMITTEE_SAMPLE + 1).collect();
        Ok((result.model, Memory::Committee { labelled: all.refitted(&kept), unlabelled: unlabelled.select(&guessed) }))
    }
}
