use serde::{Deserialize, Serialize};

use crate::Profile;
use crate::counts::Map;
use crate::profile::Model;

/// The code of the first phrase: the 256 bytes and the code that `compress` reserves come before it.
const FIRST_CODE: u64 = 257;

/// Karr and Schonlau's detector: the bytes per symbol by which a trace lengthens the compressed history.
///
/// The compressor is the LZW of Unix `compress`, on the symbols' numbers written one to a line. Its dictionary does not
/// stop at 65,536 entries, so no part of a long history is ignored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compression {}

impl Compression {
    pub(crate) fn fit(self, history: &[&[u32]]) -> Profile {
        Profile::from_history(Lzw::default(), history)
    }
}

/// The code of each phrase, keyed by the code of its prefix and its last byte.
type Phrases = Map<(u64, u8), u64>;

/// The compressor, stopped at the end of the history.
#[derive(Debug, Default)]
struct Lzw {
    phrases: Phrases,
    /// The phrase that was being matched.
    pending: Option<u64>,
}

impl Lzw {
    /// Goes on to compress `trace`. Returns the new phrases, one for each code written, and the pending one.
    fn resume(&self, trace: &[u32]) -> (Phrases, Option<u64>) {
        let (mut added, mut pending) = (Phrases::default(), self.pending);
        for byte in trace.iter().flat_map(|symbol| line(*symbol)) {
            let longer = pending.and_then(|code| {
                let key = (code, byte);
                let known = self.phrases.get(&key).or_else(|| added.get(&key)).copied();
                if known.is_none() {
                    added.insert(key, FIRST_CODE + (self.phrases.len() + added.len()) as u64);
                }
                known
            });
            pending = longer.or(Some(u64::from(byte)));
        }
        (added, pending)
    }
}

/// The bytes of a number in decimal, then a newline. Formatting each symbol would cost more than compressing it.
fn line(symbol: u32) -> impl Iterator<Item = u8> {
    let places = (0..=symbol.checked_ilog10().unwrap_or(0)).rev();
    places.map(move |place| b'0' + (symbol / 10u32.pow(place) % 10) as u8).chain([b'\n'])
}

impl Model for Lzw {
    fn score(&self, trace: &[u32]) -> f64 {
        // The history's own size includes its pending code. Each later code is as wide as the highest then defined.
        let highest = FIRST_CODE + self.phrases.len() as u64;
        let codes = self.resume(trace).0.len() as u64;
        let bits: u64 = (highest..highest + codes).map(|code| u64::from(code.ilog2() + 1)).sum();
        bits as f64 / 8.0 / trace.len() as f64
    }

    fn learn(&mut self, trace: &[u32]) {
        let (added, pending) = self.resume(trace);
        self.phrases.extend(added);
        self.pending = pending;
    }
}
