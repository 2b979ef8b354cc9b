use serde::{Deserialize, Serialize};

use crate::Profile;
use crate::counts::{Counts, History};
use crate::profile::Model;

/// Schonlau and Theus's detector. The fewer owners use a symbol, the more it weighs. It raises the score if this
/// owner has never used it, and lowers it otherwise. With one owner, the score is the share of unseen symbols.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Uniqueness {}

impl Uniqueness {
    pub(crate) fn fit(self, histories: &[History<'_>]) -> Vec<Profile> {
        let counts: Vec<Counts> = histories.iter().map(|history| Counts::of(history)).collect();
        let mut everyone = Usage::default();
        counts.iter().for_each(|own| everyone.add(own, 1.0));
        let profile = |own: Counts| {
            let mut others = everyone.clone();
            others.add(&own, -1.0);
            Profile::new(Popularity { own, others, owners: histories.len() as f64 })
        };
        counts.into_iter().map(profile).collect()
    }
}

/// For each symbol, how many owners use it and the sum of its frequencies among them.
#[derive(Debug, Clone, Default)]
struct Usage {
    users: Counts,
    frequencies: Counts,
}

impl Usage {
    fn add(&mut self, owner: &Counts, sign: f64) {
        for (symbol, count) in owner.iter() {
            self.users.add(symbol, sign);
            self.frequencies.add(symbol, sign * count / owner.total());
        }
    }
}

#[derive(Debug)]
struct Popularity {
    own: Counts,
    others: Usage,
    owners: f64,
}

impl Model for Popularity {
    fn score(&self, trace: &[u32]) -> f64 {
        Counts::of(&[trace]).mean(|symbol| {
            let frequency = self.own.get(symbol) / self.own.total();
            let other_users = self.others.users.get(symbol);
            if frequency == 0.0 {
                return 1.0 - other_users / self.owners;
            }
            let share = frequency / (frequency + self.others.frequencies.get(symbol));
            -share * (1.0 - (other_users + 1.0) / self.owners)
        })
    }

    fn learn(&mut self, trace: &[u32]) {
        self.own.extend(trace.iter().copied());
    }
}
