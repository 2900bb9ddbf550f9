//! Compares two pictures, each with several samples in a pixel.

use glam::Vec3;

/// A depth counts as right within this share of the depths that the reference has in that pixel.
const DEPTH_TOLERANCE: f32 = 0.01;

/// What one ray meets.
#[derive(Clone, Copy, Debug)]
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
    /// For each pixel, its samples.
    pub samples: Vec<Vec<Sample>>,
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
    /// The error of the mean colour of the pixels with objects, as a share of the reference's.
    pub color: f32,
    /// The same on a display, whose values go with the 2.2th root of luminance.
    pub finished_color: f32,
}

impl Sampled {
    fn share(&self, pixel: usize, counts: impl Fn(&Sample) -> bool) -> f32 {
        self.samples[pixel].iter().filter(|sample| counts(sample)).count() as f32 / self.samples[pixel].len() as f32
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
        let rows = around(pixel / self.width, self.samples.len() / self.width);
        let pixels = rows.flat_map(|y| around(pixel % self.width, self.width).map(move |x| y * self.width + x));
        let depths = pixels.flat_map(|pixel| &self.samples[pixel]).map(|sample| sample.depth_m);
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
            wrong_px += self.share(pixel, |sample| !right.contains(&sample.depth_m));
        }
        let surface_px: f32 = pixels().map(|pixel| 1.0 - reference.sky(pixel).min(self.sky(pixel))).sum();

        let with_objects = || pixels().filter(|&pixel| reference.cover(pixel) > 0.0);
        let color_error = |curve: fn(Vec3) -> Vec3| {
            let [color, true_color] =
                [self, reference].map(|it| with_objects().map(|pixel| curve(it.colors[pixel])).sum::<Vec3>());
            color.distance(true_color) / true_color.length().max(f32::MIN_POSITIVE)
        };
        let against_sky = |sample: &Sample| sample.is_object && sample.is_against_sky;
        let [own_skyline_px, skyline_px] =
            [self, reference].map(|it| pixels().map(|pixel| it.share(pixel, against_sky)).sum::<f32>());
        Errors {
            reference_px,
            cover: (covered_px - reference_px) / reference_px.max(1.0),
            skyline_px,
            skyline: (own_skyline_px - skyline_px) / skyline_px.max(1.0),
            outline_px: outline_px / outlined.len().max(1) as f32,
            holes_px,
            depth: wrong_px / surface_px.max(1.0),
            color: color_error(|color| color),
            finished_color: color_error(|color| color.powf(1.0 / 2.2)),
        }
    }
}
