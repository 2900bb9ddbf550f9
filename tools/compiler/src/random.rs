//! Numbers that look random and depend only on their seed.

/// SplitMix64's step: a bijection that spreads every bit over all the others.
#[inline]
pub(crate) fn mix(seed: u64) -> u64 {
    let x = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// From 0 up to but not including 1. Each `purpose` gives an independent number for the same seed.
#[inline]
pub(crate) fn fraction(seed: u64, purpose: u64) -> f64 {
    (mix(seed ^ mix(purpose)) >> 11) as f64 / (1_u64 << 53) as f64
}
