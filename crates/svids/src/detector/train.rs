use svids_core::Control;
use svids_features::Series;

use super::{Provenance, Scorer, expanded};
use crate::procedure::check_classes;
use crate::{Dataset, Detector, Error, Form, History, Inputs, Method, Result, Rule, Samples, Spec};
use svids_datasets::DatasetReader;

fn fit_series(data: &Dataset, spec: &Spec) -> Result<Series> {
    let Samples::Table(table) = &data.samples else {
        return Err(Error::invalid_data(format!("a time series must be a table, not {}", data.samples.form())));
    };
    // Labelled attacks may differ from normal records by their level alone. LASVM's may be in a later part.
    let follows = spec.baseline > 0 && data.counts().attack == 0 && !matches!(spec.method, Method::Lasvm(_));
    Ok(Series::fit(table, follows.then_some(spec.baseline))?)
}

impl Detector {
    /// Trains on data in memory.
    pub fn train(spec: &Spec, data: &Dataset, control: &Control) -> Result<Self> {
        spec.check_for_training()?;
        data.check()?;
        check_classes(&spec.method, data.counts(), &data.sources)?;
        Self::begin(spec, data, &mut History::default(), control)?.calibrated()
    }

    /// Reads `inputs` and trains on them. LASVM holds only a part of a table at a time: features and parameters come
    /// from the first part, and the later ones are learnt as updates are.
    pub fn train_from(spec: &Spec, inputs: &Inputs, control: &Control) -> Result<Self> {
        spec.check_for_training()?;
        let reading = DatasetReader::inferring(&spec.columns);
        if !matches!(spec.method, Method::Lasvm(_)) {
            return Self::train(spec, &reading.whole(inputs, control)?, control);
        }
        let (mut detector, mut history) = (None::<Self>, History::default());
        let schema = reading.in_parts(inputs, control, &mut |part| match &mut detector {
            Some(detector) => detector.absorb(&*expanded(detector.series.as_ref(), &part, &mut history)?, control),
            None => Self::begin(spec, &part, &mut history, control).map(|begun| detector = Some(begun)),
        })?;
        let mut detector = detector.ok_or_else(|| Error::invalid_data("the input holds no records"))?;
        check_classes(&spec.method, detector.provenance.counts, &detector.provenance.sources)?;
        detector.schema = schema;
        detector.calibrated()
    }

    /// A detector that is yet to be calibrated.
    fn begin(spec: &Spec, data: &Dataset, history: &mut History, control: &Control) -> Result<Self> {
        let mut series = spec.series.then(|| fit_series(data, spec)).transpose()?;
        let (main, notes) = Scorer::fit(spec, &*expanded(series.as_ref(), data, history)?, control)?;
        series.iter_mut().for_each(|series| series.continue_from(history));
        let has_windows = data.schema.form == Form::Traces && spec.live.enabled && spec.threshold == Rule::Far;
        let live = has_windows.then(|| Scorer::fit_windows(spec, data, control)).transpose()?;
        let mut provenance = Provenance { notes, ..Provenance::default() };
        provenance.add(data);
        Ok(Self { spec: spec.clone(), schema: data.schema.clone(), series, main, live, provenance })
    }

    /// Learns from more data, which already has a series' added columns. The thresholds are then out of date.
    pub(super) fn absorb(&mut self, data: &Dataset, control: &Control) -> Result<()> {
        let Self { spec, main, live, provenance, .. } = self;
        provenance.add(data);
        live.iter_mut().chain([main]).try_for_each(|scorer| scorer.learn(data, spec, control))
    }

    pub(super) fn calibrated(mut self) -> Result<Self> {
        let Self { spec, main, live, .. } = &mut self;
        live.iter_mut().chain([main]).try_for_each(|scorer| scorer.calibrate(spec))?;
        Ok(self)
    }
}
