//! A hash that is the same on every machine, because saved models hold its values.

/// Adds `word` to `hash`, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    let mut bits = (hash.rotate_left(23) ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Adds `text` to `hash`, without regard to case.
pub(crate) fn mix_text(hash: u64, text: &str) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u64::from(byte.to_ascii_lowercase()));
    text.as_bytes().chunks(8).map(word).fold(mix(hash, text.len() as u64), mix)
}

#[test]
fn it_gives_the_first_output_of_splitmix64() {
    assert_eq!(mix(0, 0), 0xe220_a839_7b1d_cdaf);
}
