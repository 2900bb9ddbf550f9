//! The GUIDs of procedural plants: the scatter and the cell, scrambled in a way that can be undone. So they never
//! collide with each other, look random to a shader, and lead straight back to their plant.

use glam::IVec2;

const FACTORS: [u64; 2] = [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53];
const INVERSES: [u64; 2] = [0x9cb4_b2f8_1293_37db, 0x4f74_430c_22a5_4005];
const CELL_BITS: u32 = 28;

/// A shift of more than half the bits is its own inverse.
#[inline]
fn scramble(bits: u64, factors: [u64; 2]) -> u64 {
    let bits = factors.into_iter().fold(bits, |bits, factor| (bits ^ bits >> 33).wrapping_mul(factor));
    bits ^ bits >> 33
}

/// 64 well-mixed bits.
#[inline]
pub(super) fn mix(bits: u64) -> u64 {
    scramble(bits.wrapping_add(0x9e37_79b9_7f4a_7c15), FACTORS)
}

/// Never 0, since only 0 scrambles to 0.
#[inline]
pub(super) fn of(scatter: usize, cell: IVec2) -> u64 {
    let [x, y] = cell.to_array().map(|along| u64::from(along as u32) & ((1 << CELL_BITS) - 1));
    scramble((scatter as u64 + 1) << (2 * CELL_BITS) | x << CELL_BITS | y, FACTORS)
}

/// The scatter and the cell that a GUID would stand for.
pub(super) fn decode(guid: u64) -> Option<(usize, IVec2)> {
    let bits = scramble(guid, INVERSES);
    let signed = |low: u64| ((low as i32) << (32 - CELL_BITS)) >> (32 - CELL_BITS);
    Some((((bits >> (2 * CELL_BITS)) as usize).checked_sub(1)?, IVec2::new(signed(bits >> CELL_BITS), signed(bits))))
}

/// The scatter that a plant with this GUID would belong to.
pub(crate) fn scatter_of(guid: u64) -> Option<usize> {
    decode(guid).map(|(scatter, _)| scatter)
}
