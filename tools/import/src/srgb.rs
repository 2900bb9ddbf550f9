//! The sRGB transfer curve, by table.

use std::sync::LazyLock;

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    } as f32)
});

/// The linear value of an sRGB byte.
#[inline]
pub fn from_srgb(byte: u8) -> f32 {
    LINEAR[usize::from(byte)]
}

/// The nearest sRGB byte to a linear value.
#[inline]
pub fn to_srgb(linear: f32) -> u8 {
    // Indexed by the square root, which is close enough to the curve for 4,096 steps to hit every byte.
    static BYTES: LazyLock<[u8; 4096]> = LazyLock::new(|| {
        let edges: Vec<f32> = LINEAR.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect();
        std::array::from_fn(|root| edges.partition_point(|&edge| edge < (root as f32 / 4095.0).powi(2)) as u8)
    });
    BYTES[(linear.clamp(0.0, 1.0).sqrt() * 4095.0 + 0.5) as usize]
}

/// A number from 0 to 1 as a byte, with no curve.
#[inline]
pub fn to_byte(fraction: f32) -> u8 {
    (fraction * 255.0 + 0.5) as u8
}
