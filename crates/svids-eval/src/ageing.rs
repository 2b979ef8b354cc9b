/// How a threshold rises once a stream has run for longer than those that it was calibrated on.
///
/// Each window of a stream is another chance of a false alarm. If high scores have an exponential tail of scale `s`,
/// adding `2 s ln(age)` makes those chances fall as the square of the age, so that their sum stays bounded. The rise
/// stops short of the score of a clear anomaly, so that an old stream can still alert.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ageing {
    /// The mean length of the streams that it was calibrated on.
    pub life: f64,
    /// The rise for each factor of e in age.
    pub slope: f64,
    /// The limit of the rise.
    pub greatest_rise: f64,
}

impl Ageing {
    /// Fits the tail of the highest score of each normal stream. `anomalous` is the score of a clear anomaly.
    pub fn fit(normal_scores: &[f64], life: f64, threshold: f64, anomalous: f64) -> Self {
        let mut falling = normal_scores.to_vec();
        falling.sort_by(|a, b| b.total_cmp(a));
        let tail = &falling[..(falling.len() / 10).max(5).min(falling.len())];
        let (Some(highest), Some(start)) = (tail.first(), tail.last()) else { return Self::default() };
        let scale = tail.iter().map(|score| score - start).sum::<f64>() / tail.len() as f64;
        let (room, past_highest) = (anomalous - threshold, (highest - threshold).max(0.0));
        let greatest_rise = if room > 0.0 { past_highest.clamp(0.5 * room, 0.9 * room) } else { past_highest };
        Self { life, slope: 2.0 * scale, greatest_rise }
    }

    /// What is added to the threshold of a stream of this length.
    pub fn rise(&self, length: u64) -> f64 {
        (self.slope * (length as f64 / self.life.max(1.0)).max(1.0).ln()).min(self.greatest_rise)
    }
}
