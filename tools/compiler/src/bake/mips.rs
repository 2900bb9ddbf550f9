//! Mip chains that keep brightness and alpha coverage, and take no colour from what is transparent.

use glam::{Vec3, Vec4};
use image::{Rgba, RgbaImage};
use timberline_import::srgb::{from_srgb, to_byte, to_srgb};

use super::coverage;

/// What an image means, which decides how it is filtered and compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// sRGB; alpha is ignored.
    Color,
    /// sRGB, cut away where alpha is below this.
    Masked(u8),
    /// sRGB and opacity.
    Blended,
    /// A tangent-space normal.
    Normal,
    /// Three linear channels.
    Data,
}

/// Linear values times how much they show, and that weight in `w`. For an image with alpha, the weight is also the
/// share of the texel that is covered.
struct Weighted {
    size: [u32; 2],
    texels: Vec<Vec4>,
}

/// Halves an image with a box filter. Along an odd edge a texel spans parts of three.
fn halve(size: [u32; 2], texel: impl Fn(usize) -> Vec4) -> Weighted {
    let [columns, rows] = size.map(|edge| {
        let edge = edge as usize;
        let half = (edge / 2).max(1);
        let taps = |at: usize| match edge {
            1 => vec![(0, 1.0)],
            _ if edge.is_multiple_of(2) => vec![(2 * at, 0.5), (2 * at + 1, 0.5)],
            _ => (2 * at..).zip([half - at, half, at + 1].map(|share| share as f32 / edge as f32)).collect(),
        };
        (0..half).map(taps).collect::<Vec<_>>()
    });
    let mut texels = Vec::with_capacity(columns.len() * rows.len());
    for row in &rows {
        for column in &columns {
            let mut sum = Vec4::ZERO;
            for &(y, tall) in row {
                for &(x, wide) in column {
                    sum += texel(y * size[0] as usize + x) * (tall * wide);
                }
            }
            texels.push(sum);
        }
    }
    Weighted { size: [columns.len() as u32, rows.len() as u32], texels }
}

/// The mips, the largest first. Only a cut-out's chain ends before one texel.
pub(super) fn chain(mut image: RgbaImage, usage: Usage) -> Vec<RgbaImage> {
    let linear: [f32; 256] = std::array::from_fn(|byte| from_srgb(byte as u8));
    let weighted = |[r, g, b, a]: [u8; 4]| {
        let color = || Vec3::from([r, g, b].map(|byte| linear[usize::from(byte)])).extend(1.0);
        match usage {
            Usage::Color => color(),
            Usage::Masked(cutoff) => color() * f32::from(a >= cutoff),
            Usage::Blended => color() * (f32::from(a) / 255.0),
            Usage::Normal | Usage::Data => Vec4::from([r, g, b, 255].map(f32::from)) / 255.0,
        }
    };
    let size = [image.width(), image.height()];
    let texels = image.as_chunks_mut::<4>().0;
    let mut levels = Vec::new();
    if size != [1, 1] {
        levels.push(halve(size, |at| weighted(texels[at])));
    }
    while let Some(last) = levels.last().filter(|last| last.size != [1, 1]) {
        levels.push(halve(last.size, |at| last.texels[at]));
    }

    // From the smallest up, so that a texel that shows nothing can take the colour of the one that contains it.
    let mut mips: Vec<RgbaImage> = Vec::new();
    while let Some(level) = levels.pop() {
        let mut mip = RgbaImage::new(level.size[0], level.size[1]);
        for (pixel, texel) in mip.pixels_mut().zip(&level.texels) {
            let value = texel.truncate() / texel.w.max(f32::MIN_POSITIVE);
            let [r, g, b] = match usage {
                Usage::Normal => ((value * 2.0 - 1.0).normalize_or(Vec3::Z) * 0.5 + 0.5).to_array().map(to_byte),
                Usage::Data => value.to_array().map(to_byte),
                _ => value.to_array().map(to_srgb),
            };
            *pixel = Rgba([r, g, b, to_byte(texel.w)]);
        }
        fill_hidden(&mut mip, mips.last(), |at, _| level.texels[at].w == 0.0);
        mips.push(mip);
    }
    match usage {
        Usage::Masked(cutoff) => fill_hidden(&mut image, mips.last(), |_, alpha| alpha < cutoff),
        Usage::Blended => fill_hidden(&mut image, mips.last(), |_, alpha| alpha == 0),
        _ => image.pixels_mut().for_each(|pixel| pixel.0[3] = 255),
    }
    mips.push(image);
    mips.reverse();
    if let Usage::Masked(cutoff) = usage {
        coverage::preserve(&mut mips, cutoff);
    }
    mips
}

fn fill_hidden(mip: &mut RgbaImage, smaller: Option<&RgbaImage>, hidden: impl Fn(usize, u8) -> bool) {
    let Some(smaller) = smaller else { return };
    for (at, (x, y, pixel)) in mip.enumerate_pixels_mut().enumerate() {
        if hidden(at, pixel.0[3]) {
            let around = smaller.get_pixel((x / 2).min(smaller.width() - 1), (y / 2).min(smaller.height() - 1));
            pixel.0[..3].copy_from_slice(&around.0[..3]);
        }
    }
}
