//! Masks of 64 lanes.

/// A mask with so many of its lowest bits set.
#[inline]
pub fn low_bits(count: u32) -> u64 {
    !u64::MAX.checked_shl(count).unwrap_or(0)
}

/// The positions of a mask's set bits, lowest first.
#[inline]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        bit
    })
}
