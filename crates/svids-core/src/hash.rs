/// A hash that is the same in every version and on every platform, since saved models depend on it.
#[inline]
pub fn stable_hash(words: impl IntoIterator<Item = u32>) -> u64 {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let hash = words.into_iter().fold(0x243f_6a88_85a3_08d3, |hash, word| mix(hash, u64::from(word)));
    mix(hash, hash >> 32)
}
