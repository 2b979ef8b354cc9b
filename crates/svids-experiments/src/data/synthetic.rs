//! Invented records in KDD's format, so that experiments run without a download.

use std::collections::BTreeMap;
use std::fmt::Write;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Deserialize;
use svids_core::{Rng, seeded};
use svids_datasets::kdd::FEATURES;

/// The chance that a feature of an attack is drawn as for normal traffic, which makes the classes overlap.
const DISGUISE: f64 = 0.04;

/// Which of the two files to make. Only the test file has the unseen attack types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Train,
    Test,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profiles {
    /// Ranges for the features that a profile leaves out; all others are zero.
    usual: BTreeMap<String, [f64; 2]>,
    profile: Vec<Profile>,
}

/// One kind of traffic.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    label: String,
    /// Relative frequency in the training and the test file.
    weight: [usize; 2],
    protocol: String,
    services: Vec<String>,
    flags: Vec<String>,
    ranges: BTreeMap<String, [f64; 2]>,
}

/// `rows` lines of KDD text, the same for one `seed` on every platform.
pub fn bundled_kdd(seed: u64, rows: usize, part: Part) -> String {
    let profiles: Profiles = toml::from_str(include_str!("synthetic.toml")).expect("the tests read this file");
    let mut rng = seeded(seed);
    rng.set_stream(part as u64);

    // Types are drawn without replacement, so that even the rarest gets its share.
    let cards = profiles.profile.iter().flat_map(|profile| std::iter::repeat_n(profile, profile.weight[part as usize]));
    let mut deck: Vec<&Profile> = cards.collect();
    let mut text = String::new();
    for row in 0..rows {
        if row % deck.len() == 0 {
            deck.shuffle(&mut rng);
        }
        profiles.write_record(deck[row % deck.len()], &mut rng, &mut text);
    }
    text
}

impl Profiles {
    fn write_record(&self, profile: &Profile, rng: &mut Rng, text: &mut String) {
        let [service, flag] =
            [&profile.services, &profile.flags].map(|list| list.choose(rng).map_or("", String::as_str));
        for feature in FEATURES {
            let _ = match feature {
                "protocol_type" => write!(text, "{},", profile.protocol),
                "service" => write!(text, "{service},"),
                "flag" => write!(text, "{flag},"),
                _ => write!(
                    text,
                    "{:.*},",
                    if feature.ends_with("rate") { 2 } else { 0 },
                    self.draw(profile, feature, rng)
                ),
            };
        }
        let _ = writeln!(text, "{}.", profile.label);
    }

    fn draw(&self, profile: &Profile, feature: &str, rng: &mut Rng) -> f64 {
        let disguised = profile.label != "normal" && rng.random_bool(DISGUISE);
        let own = profile.ranges.get(feature).filter(|_| !disguised);
        let [likely, rare] = own.or(self.usual.get(feature)).copied().unwrap_or_default();
        // Cubing gives a long tail by arithmetic alone, which rounds alike everywhere.
        let uniform: f64 = rng.random();
        likely + (rare - likely) * uniform * uniform * uniform
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use svids_datasets::kdd;

    use super::*;

    #[test]
    fn profiles_name_only_real_features() {
        let profiles: Profiles = toml::from_str(include_str!("synthetic.toml")).unwrap();
        for name in profiles.profile.iter().flat_map(|profile| profile.ranges.keys()).chain(profiles.usual.keys()) {
            assert!(FEATURES.contains(&name.as_str()), "{name}");
        }
    }

    #[test]
    fn the_files_are_kdd_with_duplicates_and_rare_and_unseen_types() {
        let read = |part| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bundled_kdd(1, 2000, part)).unwrap();
            kdd::read(file.path()).unwrap().types
        };
        let (train, test) = (read(Part::Train), read(Part::Test));
        assert_eq!(train.len(), 2000);
        assert_eq!(train.iter().filter(|kind| **kind == "rootkit").count(), 2);
        assert!(test.iter().filter(|kind| !train.contains(kind)).collect::<BTreeSet<_>>().len() >= 5);

        let text = bundled_kdd(1, 2000, Part::Train);
        assert!(text.lines().collect::<BTreeSet<_>>().len() < 1900);
        assert_eq!(text, bundled_kdd(1, 2000, Part::Train));
        assert_ne!(text, bundled_kdd(2, 2000, Part::Train));
    }
}
