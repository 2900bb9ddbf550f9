//! Compares two pictures, each with several samples in a pixel.

use glam::{DVec3, Vec3};
use image::{Rgb, RgbImage};

/// A depth counts as right within this share of the depths that the reference has in that pixel.
const DEPTH_TOLERANCE: f32 = 0.01;

/// What one ray meets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// The sky is infinitely deep.
    pub depth_m: f32,
    /// Whether that is anything but ground or sky.
    pub is_object: bool,
    /// Whether it is above the bare ground's horizon.
    pub is_against_sky: bool,
}

/// One picture.
#[derive(Clone, Debug, Default)]
pub struct Sampled {
    /// The pixels in a row.
    pub width: usize,
    /// Pixel by pixel, and as many for each.
    pub samples: Vec<Sample>,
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
    /// The pixels of that cover that stand against the sky.
    pub skyline_px: f32,
    /// The share of those that is gained or lost.
    pub skyline: f32,
    /// How far the outline against the sky is off, on average over the columns that have one.
    pub outline_px: f32,
    /// The pixels of sky that show through what is solid in the reference.
    pub holes_px: f32,
    /// The share of the samples on surfaces whose depth is wrong.
    pub depth: f32,
    /// The error of the mean colour of the pixels with objects in either picture, as a share of the reference's.
    pub color: f32,
    /// The same on a display, whose values go with the 2.2th root of luminance.
    pub finished_color: f32,
    /// The share by which that colour is brighter, or with a minus darker.
    pub brightness: f32,
}

impl Sampled {
    pub(super) fn per_pixel(&self) -> usize {
        self.samples.len() / self.colors.len()
    }

    fn of(&self, pixel: usize) -> &[Sample] {
        &self.samples[pixel * self.per_pixel()..][..self.per_pixel()]
    }

    fn share(&self, pixel: usize, counts: impl Fn(&Sample) -> bool) -> f32 {
        self.of(pixel).iter().filter(|sample| counts(sample)).count() as f32 / self.per_pixel() as f32
    }

    fn cover(&self, pixel: usize) -> f32 {
        self.share(pixel, |sample| sample.is_object)
    }

    fn sky(&self, pixel: usize) -> f32 {
        self.share(pixel, |sample| sample.depth_m.is_infinite())
    }

    /// The least and the greatest depth in a pixel and its neighbours, since two pictures' samples do not coincide.
    fn depths_around(&self, pixel: usize) -> [f32; 2] {
        let around = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
        let rows = around(pixel / self.width, self.colors.len() / self.width);
        let pixels = rows.flat_map(|y| around(pixel % self.width, self.width).map(move |x| y * self.width + x));
        let depths = pixels.flat_map(|pixel| self.of(pixel)).map(|sample| sample.depth_m);
        depths.fold([f32::INFINITY, 0.0], |[near, far], depth| [near.min(depth), far.max(depth)])
    }

    /// It and a reference of the same size side by side, exposed for the reference.
    pub fn beside(&self, reference: &Self) -> RgbImage {
        let white = 3.0 * reference.colors.iter().map(|it| it.max_element()).sum::<f32>() / self.colors.len() as f32;
        RgbImage::from_fn(2 * self.width as u32, (self.colors.len() / self.width) as u32, |x, y| {
            let side = [self, reference][x as usize / self.width];
            let color = side.colors[y as usize * self.width + x as usize % self.width] / white;
            Rgb(color.powf(1.0 / 2.2).to_array().map(|it| (it * 255.0) as u8))
        })
    }

    /// Its errors against a reference of the same size.
    pub fn errors(&self, reference: &Self) -> Errors {
        let pixels = || 0..reference.colors.len();
        let area_px = |it: &Self, counts: fn(&Sample) -> bool| {
            it.samples.iter().filter(|sample| counts(sample)).count() as f32 / it.per_pixel() as f32
        };
        let [covered_px, reference_px] = [self, reference].map(|it| area_px(it, |sample| sample.is_object));

        let height = (reference.colors.len() / self.width) as f32;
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
            wrong_px += self.share(pixel, |sample| !right.contains(&sample.depth_m));
        }
        let surface_px: f32 = pixels().map(|pixel| 1.0 - reference.sky(pixel).min(self.sky(pixel))).sum();

        // Far trees do not stand where the true ones do. Pixels chosen by one picture alone would be emptier in the other.
        let with_objects = || pixels().filter(|&pixel| reference.cover(pixel) + self.cover(pixel) > 0.0);
        let sums = |curve: fn(Vec3) -> Vec3| {
            [self, reference].map(|it| with_objects().map(|pixel| curve(it.colors[pixel]).as_dvec3()).sum::<DVec3>())
        };
        let error = |[own, true_color]: [DVec3; 2]| (own.distance(true_color) / true_color.length().max(1e-30)) as f32;
        let finished = sums(|color| color.powf(1.0 / 2.2));
        // Both have the reference's horizon, since a coarse patch of ground may reach further past the far plane than a fine one.
        let above_horizon = |pixel| reference.share(pixel, |sample| sample.is_against_sky);
        let [own_skyline_px, skyline_px] =
            [self, reference].map(|it| pixels().map(|pixel| it.cover(pixel) * above_horizon(pixel)).sum::<f32>());
        Errors {
            reference_px,
            cover: (covered_px - reference_px) / reference_px.max(1.0),
            skyline_px,
            skyline: (own_skyline_px - skyline_px) / skyline_px.max(1.0),
            outline_px: outline_px / outlined.len().max(1) as f32,
            holes_px,
            depth: wrong_px / surface_px.max(1.0),
            color: error(sums(|color| color)),
            finished_color: error(finished),
            brightness: ((finished[0].length() - finished[1].length()) / finished[1].length().max(1e-30)) as f32,
        }
    }
}
