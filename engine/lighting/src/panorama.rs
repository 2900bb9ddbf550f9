//! A user's sky: finding the sun in it, and turning the rest into a texture with mips.
//!
//! A sun that is painted in the panorama becomes the scene's one sun, so that it casts shadows and is not counted twice.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use half::f16;
use timberline_gpu::{Encoder, Image};
use timberline_scene::SkyImage;

use crate::{PICTURE_FORMAT, Result};

const MAX_EDGE_PX: u32 = 4096;

/// A panorama has a sun if its brightest texel above the horizon is this many times as bright as its mean.
const SUN_CONTRAST: f32 = 30.0;

/// The angle around that texel in which all light above the surrounding sky's counts as the sun's.
const SUN_RADIUS_DEG: f32 = 3.0;

fn luminance(color: Vec3) -> f32 {
    color.dot(Vec3::new(0.2126, 0.7152, 0.0722))
}

fn sanitized(texel: &[f32; 3]) -> Vec3 {
    texel.map(|value| if value.is_finite() { value.clamp(0.0, 1e20) } else { 0.0 }).into()
}

/// The angle from the zenith to the middle of a row.
fn zenith_angle(row: usize, size_px: [u32; 2]) -> f32 {
    (row as f32 + 0.5) / size_px[1] as f32 * PI
}

fn direction_of(index: usize, size_px: [u32; 2]) -> Vec3 {
    let width = size_px[0] as usize;
    let (level, up) = zenith_angle(index / width, size_px).sin_cos();
    let (east, north) = ((((index % width) as f32 + 0.5) / width as f32 - 0.5) * TAU).sin_cos();
    (Vec2::new(east, north) * level).extend(up)
}

/// The texels within an angle of a direction: each one's index, direction and solid angle.
fn texels_around(center: Vec3, angle: f32, size_px: [u32; 2]) -> impl Iterator<Item = (usize, Vec3, f32)> {
    let [width, height] = size_px.map(|edge| edge as usize);
    let rows = (0..height).filter(move |&row| (zenith_angle(row, size_px) - center.z.acos()).abs() <= angle);
    let texels = rows.flat_map(move |row| row * width..(row + 1) * width).map(move |index| {
        let direction = direction_of(index, size_px);
        (index, direction, direction.truncate().length() * TAU * PI / (width * height) as f32)
    });
    texels.filter(move |(_, direction, _)| direction.dot(center) >= angle.cos())
}

/// The sun that a panorama shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PanoramaSun {
    pub direction: Vec3,
    pub lux: Vec3,
    /// The cone that it was taken from, and the texel value of the sky around that.
    center: Vec3,
    radius: f32,
    surrounding: Vec3,
}

impl PanoramaSun {
    pub fn find(sky: &SkyImage) -> Option<Self> {
        let texels: &[[f32; 3]] = sky.texels.cast()?;
        let width = sky.size_px[0] as usize;
        let brightness = |index: usize| luminance(sanitized(&texels[index]));
        let mut sum = 0.0;
        let mut weight = 0.0;
        for row in 0..texels.len() / width {
            let solid_angle = f64::from(zenith_angle(row, sky.size_px).sin());
            sum += solid_angle * (row * width..(row + 1) * width).map(|at| f64::from(brightness(at))).sum::<f64>();
            weight += solid_angle * width as f64;
        }
        let upper_half = 0..sky.size_px[1] as usize / 2 * width;
        let (peak, brightest) =
            upper_half.map(|index| (brightness(index), index)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        if peak <= SUN_CONTRAST * (sum / weight) as f32 {
            return None;
        }

        let center = direction_of(brightest, sky.size_px);
        let radius = SUN_RADIUS_DEG.to_radians().max(1.5 * PI / sky.size_px[1] as f32);
        let ring = texels_around(center, 2.0 * radius, sky.size_px).filter(|texel| texel.1.dot(center) < radius.cos());
        let ring: glam::Vec4 = ring.map(|(index, _, area)| sanitized(&texels[index]).extend(1.0) * area).sum();
        let surrounding = ring.truncate() / ring.w.max(1e-20);
        let mut lux = Vec3::ZERO;
        let mut centroid = Vec3::ZERO;
        for (index, direction, area) in texels_around(center, radius, sky.size_px) {
            let excess = (sanitized(&texels[index]) - surrounding).max(Vec3::ZERO) * area;
            lux += excess * sky.luminance_scale;
            centroid += direction * (luminance(excess) / peak);
        }
        Some(Self { direction: centroid.normalize_or(center), lux, center, radius, surrounding })
    }

    fn remove_from(&self, texels: &mut [Vec3], size_px: [u32; 2]) {
        for (index, ..) in texels_around(self.center, self.radius, size_px) {
            texels[index] = texels[index].min(self.surrounding);
        }
    }
}

/// Averages blocks of about two by two texels.
fn halve(texels: &[Vec3], [width, height]: [u32; 2]) -> (Vec<Vec3>, [u32; 2]) {
    let size = [width, height].map(|edge| (edge / 2).max(1));
    let mut sums = vec![glam::Vec4::ZERO; size[0] as usize * size[1] as usize];
    for (y, row) in (0..).zip(texels.chunks(width as usize)) {
        let start = (y * u64::from(size[1]) / u64::from(height) * u64::from(size[0])) as usize;
        for (x, texel) in (0..).zip(row) {
            sums[start + (x * u64::from(size[0]) / u64::from(width)) as usize] += texel.extend(1.0);
        }
    }
    (sums.iter().map(|sum| sum.truncate() / sum.w).collect(), size)
}

/// The texture without `sun`, and what its texels were divided by to fit 16-bit floats.
pub(crate) fn upload(
    encoder: &mut Encoder<'_>,
    texels: &[[f32; 3]],
    mut size_px: [u32; 2],
    sun: Option<&PanoramaSun>,
) -> Result<(Image, f32)> {
    let mut level: Vec<_> = texels.iter().map(sanitized).collect();
    if let Some(sun) = sun {
        sun.remove_from(&mut level, size_px);
    }
    while size_px.iter().any(|&edge| edge > MAX_EDGE_PX) {
        (level, size_px) = halve(&level, size_px);
    }
    let scale = level.iter().map(|texel| texel.max_element()).fold(1e-20, f32::max) / 32_768.0;
    let mut mips: Vec<Vec<[f16; 4]>> = Vec::new();
    let mut level_px = size_px;
    loop {
        mips.push(level.iter().map(|texel| (texel / scale).extend(1.0).to_array().map(f16::from_f32)).collect());
        // Coarser mips would mix the poles into the equator.
        if level_px[1] < 16 {
            break;
        }
        (level, level_px) = halve(&level, level_px);
    }
    let mips: Vec<&[u8]> = mips.iter().map(|mip| bytemuck::cast_slice(mip)).collect();
    Ok((encoder.upload_image(PICTURE_FORMAT, size_px, &mips)?, scale))
}
