//! Keeps the share of a cut-out that passes the alpha test the same at every mip, as the GPU filters it.

use glam::{DVec2, IVec2, Vec2, Vec4};
use image::RgbaImage;

/// A smaller mip no longer tells the parts of an atlas apart.
const SMALLEST_EDGE_PX: u32 = 8;
/// How far a mip's share may stray, relative to the lesser of what shows and what does not.
const TOLERANCE: f32 = 0.12;
const SAMPLES: u32 = 8192;

/// The alphas of the four texels around each sample, with their bilinear weights.
fn taps(mip: &RgbaImage) -> Vec<(Vec4, Vec4)> {
    let size = IVec2::new(mip.width() as i32, mip.height() as i32);
    let sample = |index: u32| {
        // The R2 sequence, which spreads evenly and falls in step with no pattern.
        let uv = (DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2) * f64::from(index)).fract();
        let at = uv.as_vec2() * size.as_vec2() - 0.5;
        let Vec2 { x, y } = at - at.floor();
        let alphas = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|step| {
            let texel = (at.floor().as_ivec2() + step).rem_euclid(size).as_uvec2();
            f32::from(mip[(texel.x, texel.y)][3])
        });
        (Vec4::from(alphas), Vec4::new((1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y))
    };
    (0..SAMPLES).map(sample).collect()
}

fn scaled(alphas: Vec4, scale: f32) -> Vec4 {
    (alphas * scale + 0.5).min(Vec4::splat(255.0)).as_ivec4().as_vec4()
}

/// Scales the alpha of each mip but the first, in which it is the share of the texel that shows.
///
/// The chain ends before the first mip in which no scale will do, because the pattern has averaged out there. The GPU then
/// takes scattered samples of the last mip, which are right on average, where a flat mip would be solid or gone.
pub(super) fn preserve(mips: &mut Vec<RgbaImage>, cutoff: u8) {
    let filtered = |taps: &[(Vec4, Vec4)], scale| -> Vec<f32> {
        taps.iter().map(|&(alphas, weights)| scaled(alphas, scale).dot(weights)).collect()
    };
    let share =
        |alphas: &[f32]| alphas.iter().filter(|&&it| it > f32::from(cutoff) - 0.5).count() as f32 / SAMPLES as f32;
    let mut finer = filtered(&taps(&mips[0]), 1.0);
    let wanted = share(&finer);
    let is_right = |alphas: &[f32]| (share(alphas) - wanted).abs() <= wanted.min(1.0 - wanted) * TOLERANCE + 0.002;
    for level in 1..mips.len() {
        let taps = taps(&mips[level]);
        let mut exponents = [-8.0_f32, 8.0];
        for _ in 0..14 {
            let middle = (exponents[0] + exponents[1]) / 2.0;
            exponents[usize::from(share(&filtered(&taps, middle.exp2())) >= wanted)] = middle;
        }
        let error = |scale: &f32| (share(&filtered(&taps, *scale)) - wanted).abs();
        let [low, high] = exponents.map(f32::exp2);
        let scale = if error(&low) < error(&high) { low } else { high };
        let alphas = filtered(&taps, scale);
        let trilinear: Vec<f32> = finer.iter().zip(&alphas).map(|(finer, own)| (finer + own) / 2.0).collect();
        if mips[level].width().max(mips[level].height()) < SMALLEST_EDGE_PX
            || !is_right(&alphas)
            || !is_right(&trilinear)
        {
            return mips.truncate(level);
        }
        mips[level].pixels_mut().for_each(|pixel| pixel[3] = scaled(Vec4::splat(pixel[3].into()), scale).x as u8);
        finer = alphas;
    }
}
