//! Colours as sRGB bytes.

use glam::Vec3;
use timberline_import::srgb::{from_srgb, to_byte, to_srgb};

/// The linear colour of the first three bytes.
#[inline]
pub fn decode(bytes: &[u8]) -> Vec3 {
    Vec3::from([0, 1, 2].map(|channel| from_srgb(bytes[channel])))
}

/// The bytes of a linear colour, and of an alpha from 0 to 1.
#[inline]
pub fn encode(color: Vec3, alpha: f32) -> [u8; 4] {
    [to_srgb(color.x), to_srgb(color.y), to_srgb(color.z), to_byte(alpha)]
}

/// Numbers from 0 to 1 as bytes, with no curve.
#[inline]
pub fn unorm(values: [f32; 4]) -> [u8; 4] {
    values.map(to_byte)
}
