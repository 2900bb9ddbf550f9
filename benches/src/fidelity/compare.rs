//! Compares two pictures, each with several samples in a pixel.

use glam::Vec3;

/// A depth counts as right within this share of the depths that the reference has in that pixel.
const DEPTH_TOLERANCE: f32 = 0.01;

/// One picture.
#[derive(Clone, Debug, Default)]
pub struct Sampled {
    /// The pixels in a row.
    pub width: usize,
    /// For each pixel, each sample's depth and whether it shows an object. The sky is infinitely deep.
    pub samples: Vec<Vec<(f32, bool)>>,
    /// For each pixel, its luminance.
    pub colors: Vec<Vec3>,
}

/// How a picture differs from its reference.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    /// The pixels that objects cover in the reference.
    pub reference_px: f32,
    /// The share of that cover that is gained, or with a minus lost.
    pub cover: f32,
    /// How far the outline against the sky is off, on average over the columns that have one.
    pub outline_px: f32,
    /// The pixels of sky that show through what is solid in the reference.
    pub holes_px: f32,
    /// The share of the samples on surfaces whose depth is wrong.
    pub depth: f32,
    /// The error of the mean colour of the pixels with objects, as a share of the reference's.
    pub color: f32,
}

impl Sampled {
    fn share(&self, pixel: usize, counts: impl Fn(&(f32, bool)) -> bool) -> f32 {
        self.samples[pixel].iter().filter(|sample| counts(sample)).count() as f32 / self.samples[pixel].len() as f32
    }

    fn cover(&self, pixel: usize) -> f32 {
        self.share(pixel, |sample| sample.1)
    }

    fn sky(&self, pixel: usize) -> f32 {
        self.share(pixel, |sample| sample.0.is_infinite())
    }

    /// The least and the greatest depth in a pixel and its neighbours, since two pictures' samples do not coincide.
    fn depths_around(&self, pixel: usize) -> [f32; 2] {
        let around = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
        let rows = around(pixel / self.width, self.samples.len() / self.width);
        let pixels = rows.flat_map(|y| around(pixel % self.width, self.width).map(move |x| y * self.width + x));
        let depths = pixels.flat_map(|pixel| &self.samples[pixel]).map(|sample| sample.0);
        depths.fold([f32::INFINITY, 0.0], |[near, far], depth| [near.min(depth), far.max(depth)])
    }

    /// Its errors against a reference of the same size.
    pub fn errors(&self, reference: &Self) -> Errors {
        let pixels = || 0..reference.samples.len();
        let [covered_px, reference_px] = [self, reference].map(|it| pixels().map(|pixel| it.cover(pixel)).sum::<f32>());

        let height = (reference.samples.len() / self.width) as f32;
        let sky_px = |it: &Self, x: usize| pixels().skip(x).step_by(self.width).map(|pixel| it.sky(pixel)).sum::<f32>();
        let columns = (0..self.width).map(|x| [sky_px(self, x), sky_px(reference, x)]);
        let outlined: Vec<_> = columns.filter(|both| both.iter().any(|&sky| 0.0 < sky && sky < height)).collect();
        let outline_px = outlined.iter().map(|[own, true_px]| (own - true_px).abs()).fold(0.0, |sum, px| sum + px);

        let mut holes_px = 0.0;
        let mut wrong_px = 0.0;
        for pixel in pixels() {
            let [near, far] = reference.depths_around(pixel);
            let right = near * (1.0 - DEPTH_TOLERANCE)..=far * (1.0 + DEPTH_TOLERANCE);
            holes_px += if far.is_finite() { self.sky(pixel) } else { 0.0 };
            wrong_px += self.share(pixel, |sample| !right.contains(&sample.0));
        }
        let surface_px: f32 = pixels().map(|pixel| 1.0 - reference.sky(pixel).min(self.sky(pixel))).sum();

        let with_objects = || pixels().filter(|&pixel| reference.cover(pixel) > 0.0);
        let [color, true_color] =
            [self, reference].map(|it| with_objects().map(|pixel| it.colors[pixel]).sum::<Vec3>());
        Errors {
            reference_px,
            cover: (covered_px - reference_px) / reference_px.max(1.0),
            outline_px: outline_px / outlined.len().max(1) as f32,
            holes_px,
            depth: wrong_px / surface_px.max(1.0),
            color: color.distance(true_color) / true_color.length().max(f32::MIN_POSITIVE),
        }
    }
}
