use std::borrow::Cow;

use foldhash::HashSet;
use rayon::prelude::*;
use svids_core::{Control, Label};
use svids_datasets::{DatasetReader, Origin};
use svids_features::Series;

use super::{Outlier, Provenance, Scorer, Traffic, expanded, in_context};
use crate::procedure::check_classes;
use crate::{
    Dataset, Detector, Error, ExclusionReason, Form, History, Inputs, Method, Result, Rule, Samples, Spec, auto,
};

/// The training samples that are listed as least like the rest.
const OUTLIERS: usize = 10;
const SCREENED_AT_ONCE: usize = 16_384;

fn fit_series(data: &Dataset, spec: &Spec) -> Result<Series> {
    let Samples::Table(table) = &data.samples else {
        return Err(Error::invalid_data(format!("a time series must be a table, not {}", data.samples.form())));
    };
    // Labelled attacks may differ from normal records by their level alone. LASVM's may be in a later part.
    let follows = spec.baseline > 0 && data.counts().attack == 0 && !matches!(spec.method, Method::Lasvm(_));
    let series = Series::fit(table, follows.then_some(spec.baseline))?;
    Ok(if auto::wants_forecast(spec, data) { Series { window: 1, ..series } } else { series })
}

/// Logs that overlap hold some flows twice, which would make everything in them look lasting. A flow is known by its
/// time to a fraction of a second, its hosts and its ports.
fn rows_without_repeats(data: &Dataset) -> Vec<usize> {
    let times = || data.flows.iter().flatten().map(|flow| flow.time);
    // Few flows share their time with another, and only those need to be remembered.
    let mut sorted: Vec<u64> = times().map(f64::to_bits).collect();
    sorted.par_sort_unstable();
    let shared: HashSet<u64> = sorted.windows(2).filter(|two| two[0] == two[1]).map(|two| two[0]).collect();
    let (mut seen, has_fractions) = (HashSet::default(), times().any(|time| time.fract() != 0.0));
    let is_first = |row: &usize| match data.flows.get(*row).and_then(Option::as_ref) {
        Some(flow) if flow.source_port.is_some() && has_fractions && shared.contains(&flow.time.to_bits()) => seen
            .insert((
                flow.time.to_bits(),
                flow.source,
                flow.destination,
                flow.source_port,
                flow.destination_port,
                flow.bytes,
                data.labels[*row],
            )),
        _ => true,
    };
    (0..data.len()).filter(is_first).collect()
}

/// The highest [`OUTLIERS`] of the novelties of some rows, the highest first.
fn oddest(mut novelties: Vec<(f64, usize)>) -> Vec<(f64, usize)> {
    novelties.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Duplicates have the same score, and one of them is enough to look at.
    novelties.dedup_by_key(|(score, _)| *score);
    novelties.iter().take(OUTLIERS).copied().collect()
}

impl Detector {
    /// Trains on data in memory.
    pub fn train(spec: &Spec, data: &Dataset, control: &Control) -> Result<Self> {
        Self::train_located(spec, data, &[], control)
    }

    /// `origins` are those of the samples, or empty if they are not known.
    fn train_located(spec: &Spec, data: &Dataset, origins: &[Origin], control: &Control) -> Result<Self> {
        spec.check_for_training()?;
        data.check()?;
        check_classes(&spec.method, data.counts(), &data.sources)?;
        let once = rows_without_repeats(data);
        if once.len() < data.len() {
            let origins = Vec::from_iter(once.iter().filter_map(|row| origins.get(*row).cloned()));
            let mut detector = Self::train_located(spec, &data.select(&once), &origins, control)?;
            detector
                .provenance
                .notes
                .push(format!("{} flows were given twice, and are learnt once", data.len() - once.len()));
            return Ok(detector);
        }
        let mut detector = Self::begin(spec, data, &mut History::default(), control)?;
        if !origins.is_empty() {
            detector.provenance.outliers = detector.outliers(data, origins)?;
        }
        detector.calibrated()
    }

    /// Reads `inputs` and trains on them. LASVM holds only a part of a table at a time: features and parameters come
    /// from the first part, and the later ones are learnt as updates are.
    pub fn train_from(spec: &Spec, inputs: &Inputs, control: &Control) -> Result<Self> {
        spec.check_for_training()?;
        let reading = DatasetReader::inferring(&spec.columns);
        if !matches!(spec.method, Method::Lasvm(_)) {
            // To the default detector, a program that training never ran is a value never seen.
            let (mut origins, mut inputs) = (Vec::new(), inputs.clone());
            inputs.reading.name_programs |= matches!(spec.method, Method::Auto {});
            let mut data = reading.locating(&mut origins).read_all(&inputs, control)?;
            data.schema.name_programs = inputs.reading.name_programs;
            return Self::train_located(spec, &data, &origins, control);
        }
        let (mut detector, mut history) = (None::<Self>, History::default());
        let schema = reading.in_parts(inputs, control, &mut |part| match &mut detector {
            Some(detector) => detector.absorb(&part, false, &mut history, control).map(drop),
            None => Self::begin(spec, &part, &mut history, control).map(|begun| detector = Some(begun)),
        })?;
        let mut detector = detector.ok_or_else(|| Error::invalid_data("the input holds no records"))?;
        check_classes(&spec.method, detector.provenance.counts, &detector.provenance.sources)?;
        detector.schema = schema;
        detector.calibrated()
    }

    /// The normal training samples that are least like the rest, the oddest first. Only the default detector finds any.
    fn outliers(&self, data: &Dataset, origins: &[Origin]) -> Result<Vec<Outlier>> {
        let Some(novelty) = self.model().ensemble.as_ref().and_then(|ensemble| ensemble.novelty.as_ref()) else {
            return Ok(Vec::new());
        };
        let screen = |rows: &[usize], history: &mut History| {
            let samples = data.samples.select(rows);
            let features = self.model().features.transform(&*self.in_context(&samples, &[], history)?)?;
            Ok(oddest(novelty.scores(&features, &mut history.novelty)?.into_iter().zip(rows.iter().copied()).collect()))
        };
        let (normal, mut history) = (data.rows_with(Some(Label::Normal)), History::default());
        let screened: Result<Vec<_>> = match self.is_series() {
            true => normal.chunks(SCREENED_AT_ONCE).map(|rows| screen(rows, &mut history)).collect(),
            false => normal.par_chunks(SCREENED_AT_ONCE).map(|rows| screen(rows, &mut History::default())).collect(),
        };
        let outlier = |(novelty, row): (f64, usize)| {
            origins.get(row).map(|(source, line)| Outlier { source: source.to_string(), line: *line, novelty })
        };
        Ok(oddest(screened?.concat()).into_iter().filter_map(outlier).collect())
    }

    /// A detector that is yet to be calibrated.
    fn begin(spec: &Spec, data: &Dataset, history: &mut History, control: &Control) -> Result<Self> {
        let mut series = spec.series.then(|| fit_series(data, spec)).transpose()?;
        let as_features = !auto::is_ensemble(spec, data) || spec.threshold == Rule::Zero;
        let mut fitted = None;
        let mut fit_traffic =
            || fitted = (spec.behaviour && !spec.series).then(|| Traffic::fit(data, as_features)).flatten();
        // Behaviour that is scored beside the model is learnt beside it too.
        let is_apart = !as_features && !spec.series && !data.schema.fields.is_empty();
        let early = rayon::in_place_scope(|scope| {
            if is_apart {
                scope.spawn(|_| fit_traffic())
            } else {
                fit_traffic()
            }
            is_apart.then(|| Scorer::fit(spec, data, None, control))
        });
        let (traffic, observed) = fitted.map_or((None, Vec::new()), |(traffic, observed)| (Some(traffic), observed));
        if traffic.is_none() && data.schema.flows.is_some() && data.schema.fields.is_empty() {
            return Err(Error::invalid_data(
                "there are only times and addresses, and no behaviour is learnt from them",
            ));
        }
        let samples = in_context(series.as_ref(), (traffic.as_ref(), &observed), &data.samples, history)?;
        let (main, mut notes) =
            early.unwrap_or_else(|| Scorer::fit(spec, &expanded(data, samples), series.as_ref(), control))?;
        series.iter_mut().for_each(|series| series.continue_from(&history.features));
        let has_windows = data.schema.form == Form::Traces && spec.live.enabled && spec.threshold == Rule::Far;
        let live = has_windows.then(|| Scorer::fit_windows(spec, data, control)).transpose()?;
        let left_out = |reason| data.schema.left_out.iter().filter(|column| column.reason == reason).count();
        if spec.behaviour && !spec.series && traffic.is_none() && left_out(ExclusionReason::Address) >= 2 {
            notes.push(match data.schema.flows {
                Some(_) => "there are too few normal flows to learn the hosts' behaviour".into(),
                None => "the hosts' behaviour is not scored, since no readable time, source and destination were recognised; name those columns".into(),
            });
        }
        let mut provenance = Provenance { notes, ..Provenance::default() };
        provenance.add(data);
        Ok(Self { spec: spec.clone(), schema: data.schema.clone(), series, traffic, main, live, provenance })
    }

    /// Learns from more data, which follows `history`, and returns it with its added columns. The thresholds are then out
    /// of date.
    pub(super) fn absorb<'a>(
        &mut self,
        data: &'a Dataset,
        are_alerts: bool,
        history: &mut History,
        control: &Control,
    ) -> Result<Cow<'a, Dataset>> {
        let mut observed = self.observe(&data.flows, history);
        let data = expanded(data, self.in_context(&data.samples, &observed, history)?);
        let find = |_| self.main.false_alarms(&data, |scores| self.add_behaviour(scores, &mut observed));
        let false_alarms = match self.behaviour_beside() {
            // Alerts that were taught before no longer alert, but a scan's flows are still no sample of usual traffic.
            // Nor are those of a series a stretch of it.
            _ if are_alerts && self.is_sequential() => Some(data.rows_with(Some(Label::Normal))),
            traffic => traffic.map(find).transpose()?,
        };
        let Self { spec, traffic, main, live, provenance, .. } = self;
        provenance.add(&data);
        traffic
            .iter_mut()
            .for_each(|traffic| traffic.learn(&data, &observed, false_alarms.as_deref().unwrap_or_default()));
        live.iter_mut().try_for_each(|live| live.learn(&data, None, spec, control))?;
        main.learn(&data, false_alarms, spec, control)?;
        Ok(data)
    }

    pub(super) fn calibrated(mut self) -> Result<Self> {
        let Self { spec, traffic, main, live, provenance, .. } = &mut self;
        let traffic = traffic.as_ref().filter(|traffic| !traffic.as_features);
        live.iter_mut()
            .chain([main])
            .try_for_each(|scorer| scorer.calibrate(spec, provenance.counts.normal, traffic))?;
        Ok(self)
    }
}
