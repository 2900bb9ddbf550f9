//! The alphas of a frame's mip, which are filtered bilinearly and cut at one half.

use glam::UVec2;
use timberline_import::raster::Plane;

use crate::noise::{halves, hash};

/// In a frame that is wider, a trunk spans several texels.
const WIDEST_SMALL_FRAME_PX: u32 = 32;
/// A row whose cover is off by less than this share is left as it is.
const ROW_TOLERANCE: f32 = 0.06;

/// They cover as much as `coverage` says, and in a small frame they do so at each height. One cutoff for a whole frame would move
/// the area of a thin trunk into the crown, where the trees of a wood overlap and it counts for nothing.
pub(super) fn alphas_that_keep_coverage(coverage: &Plane<f32>) -> Plane<f32> {
    let size = coverage.size();
    let cutoff = cutoff_for(coverage);
    let even = mapped(coverage, |_, share| (share * 0.5 / cutoff).min(1.0));
    if size.x > WIDEST_SMALL_FRAME_PX {
        return even;
    }

    // A trunk between two texels makes a plateau, which a cutoff takes all or none of. Uneven columns make that a slope.
    let uneven = mapped(&even, |at, alpha| {
        let is_thin = (-1..=1).all(|step| coverage.clamped(at.as_ivec2() + glam::IVec2::X * step) < 0.5);
        if is_thin { alpha * [0.8, 1.2][at.x as usize % 2] } else { alpha }
    });
    let wanted = blurred_row_means(coverage.values(), size.y);
    let mut gains = vec![1.0_f32; size.y as usize];
    let with_gains = |gains: &[f32]| mapped(&uneven, |at, alpha| (alpha * gains[at.y as usize]).min(1.0));
    // A bisection for all rows at once.
    for stops in [0.9, 0.7, 0.4, 0.2, 0.1, 0.05] {
        let is_covered: Vec<f32> = filtered(&with_gains(&gains)).map(|alpha| f32::from(alpha >= 0.5)).collect();
        for ((gain, covered), wanted) in gains.iter_mut().zip(blurred_row_means(&is_covered, size.y)).zip(&wanted) {
            if (covered - wanted).abs() > ROW_TOLERANCE * wanted {
                *gain *= f32::exp2(if covered < *wanted { stops } else { -stops });
            }
        }
    }
    with_gains(&gains)
}

fn mapped(plane: &Plane<f32>, each: impl Fn(UVec2, f32) -> f32) -> Plane<f32> {
    let size = plane.size();
    let texels =
        (0..).zip(plane.values()).map(|(index, &value)| each(UVec2::new(index % size.x, index / size.x), value));
    Plane::new(size, texels.collect())
}

/// The mean of each row and, half as heavily, its two neighbours. The filter blends rows, so no row's cover is its own alone.
fn blurred_row_means(values: &[f32], rows: u32) -> Vec<f32> {
    let means: Vec<f32> =
        values.chunks(values.len() / rows as usize).map(|row| row.iter().sum::<f32>() / row.len() as f32).collect();
    let blurred = |row: usize| means[row.saturating_sub(1)] + 2.0 * means[row] + means[(row + 1).min(means.len() - 1)];
    (0..means.len()).map(|row| blurred(row) / 4.0).collect()
}

/// The filtered alphas at points that are spread evenly over a frame, row by row.
fn filtered(alphas: &Plane<f32>) -> impl Iterator<Item = f32> {
    let between = if alphas.size().x > WIDEST_SMALL_FRAME_PX { 1 } else { 3 };
    let count = alphas.size() * between;
    (0..count.y).flat_map(move |y| (0..count.x).map(move |x| UVec2::new(x, y))).map(move |at| {
        let jitter = halves(hash(at.as_ivec2(), 1));
        alphas.bilinear((at.as_vec2() + jitter) / between as f32 - 0.5, |alpha| alpha)
    })
}

/// The threshold at which the filtered frame covers as much as the model does.
fn cutoff_for(coverage: &Plane<f32>) -> f32 {
    let texels: f32 = coverage.values().iter().sum();
    let mut filtered: Vec<f32> = filtered(coverage).collect();
    let rank = ((texels * (filtered.len() / coverage.values().len()) as f32) as usize).min(filtered.len() - 1);
    filtered.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1.clamp(0.02, 0.9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trunk_that_is_thinner_than_a_texel_keeps_its_cover_under_a_dense_crown() {
        for trunk_texels in [0.3, 0.5, 0.8] {
            let tree = mapped(&Plane::new(UVec2::splat(16), vec![0.0; 256]), |at, _| match at.y {
                ..8 => (5.0 - at.as_vec2().distance([7.5, 3.5].into())).clamp(0.0, 0.9),
                _ => f32::from((7..=8).contains(&at.x)) * trunk_texels * 0.5,
            });
            let samples: Vec<f32> = filtered(&alphas_that_keep_coverage(&tree)).collect();
            let texels = |rows: std::ops::Range<usize>| {
                samples[rows.start * 144..rows.end * 144].iter().filter(|&&alpha| alpha >= 0.5).count() as f32 / 9.0
            };
            assert!((texels(10..16) / 6.0 - trunk_texels).abs() < 0.12, "{} for {trunk_texels}", texels(10..16) / 6.0);
            assert!((texels(0..16) / tree.values().iter().sum::<f32>() - 1.0).abs() < 0.06);
        }
    }
}
