//! The sRGB transfer curve.

use std::sync::LazyLock;

use glam::Vec3;

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark if dark <= 0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    })
});

/// The linear colour of the first three bytes.
#[inline]
pub fn decode(bytes: &[u8]) -> Vec3 {
    Vec3::from([0, 1, 2].map(|channel| LINEAR[usize::from(bytes[channel])]))
}

/// The bytes of a linear colour, and of an alpha from 0 to 1.
#[inline]
pub fn encode(color: Vec3, alpha: f32) -> [u8; 4] {
    let curve = |x: f32| if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    unorm(color.map(curve).extend(alpha).into())
}

/// Numbers from 0 to 1 as bytes, with no curve.
#[inline]
pub fn unorm(values: [f32; 4]) -> [u8; 4] {
    let byte = |x: f32| (x * 255.0 + 0.5) as u8;
    [byte(values[0]), byte(values[1]), byte(values[2]), byte(values[3])]
}
