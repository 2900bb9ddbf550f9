//! Turns one frame's samples into its part of the atlases, at every mip.

use glam::{IVec2, UVec2, Vec2, Vec2Swizzles, Vec3, Vec4};

use timberline_import::raster::Plane;

use super::coverage::alphas_that_keep_coverage;
use super::raster::Sample;
use crate::noise::hash;
use crate::srgb;

/// The sums over the samples within one texel.
#[derive(Clone, Copy, Default)]
pub(super) struct Texel {
    /// The share of the texel that is covered. Colour and nearness are multiplied by this.
    coverage: f32,
    color: Vec4,
    nearness: f32,
    /// The normal of one of its samples. The mean of many leaves' normals would face the viewer and catch too even a light.
    normal: Vec3,
}

impl Texel {
    /// The mean of `parts`. `choice`, from 0 to 1, picks whose normal it takes.
    fn merged(parts: impl Iterator<Item = Self> + Clone, choice: f32) -> Self {
        let (count, total) =
            parts.clone().fold((0.0, 0.0), |(count, total), part| (count + 1.0, total + part.coverage));
        let mut sum = Self::default();
        for part in parts.filter(|part| part.coverage > 0.0) {
            if sum.coverage * count <= choice * total {
                sum.normal = part.normal;
            }
            sum.coverage += part.coverage / count;
            sum.color += part.color / count;
            sum.nearness += part.nearness / count;
        }
        sum
    }
}

fn shrunk(source: &Plane<Texel>, factor: u32) -> Plane<Texel> {
    let size = (source.size() + factor - 1) / factor;
    let texels = (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y).as_ivec2())).map(|at| {
        let steps = (0..(factor * factor) as i32).map(|i| IVec2::new(i % factor as i32, i / factor as i32));
        let choice = (hash(at, size.x) >> 8) as f32 / (1 << 24) as f32;
        Texel::merged(steps.map(|step| source.clamped(at * factor as i32 + step)), choice)
    });
    Plane::new(size, texels.collect())
}

/// A frame's three pictures at one mip: colour, shape and normal.
pub(super) type Pictures = Plane<[[u8; 4]; 3]>;

/// The frame at `edge_px`, and at each half of that down to one texel.
pub(super) fn mips(samples: &[Option<Sample>], edge_px: u32) -> Vec<Pictures> {
    let texel = |sample: &Option<Sample>| match *sample {
        Some(Sample { color, normal, nearness, .. }) => Texel { coverage: 1.0, color, nearness, normal },
        None => Texel::default(),
    };
    let edge = samples.len().isqrt() as u32;
    let mut levels = vec![shrunk(&Plane::new(UVec2::splat(edge), samples.iter().map(texel).collect()), edge / edge_px)];
    while let Some(level) = levels.last().filter(|level| level.size().x > 1) {
        levels.push(shrunk(level, 2));
    }
    (0..levels.len()).map(|mip| encode(&levels[mip..])).collect()
}

/// The first of `levels`. Its empty texels take their values from the coarser ones, so filtering brings in no black.
fn encode(levels: &[Plane<Texel>]) -> Pictures {
    let size = levels[0].size();
    let alphas =
        alphas_that_keep_coverage(&Plane::new(size, levels[0].values().iter().map(|it| it.coverage).collect()));
    let texels = (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y))).map(|at| {
        let covered = (0u32..).zip(levels).map(|(up, level)| level[at >> up]).find(|texel| texel.coverage > 0.0);
        let Texel { coverage, color, nearness, normal } =
            covered.unwrap_or(Texel { coverage: 1.0, ..Texel::default() });
        let flat = octahedral(normal) * 0.5 + 0.5;
        let [shape, normal] =
            [[alphas[at], nearness / coverage], flat.into()].map(|[x, y]| srgb::unorm([x, y, 0.0, 1.0]));
        [srgb::encode(color.truncate() / coverage, color.w / coverage), shape, normal]
    });
    Plane::new(size, texels.collect())
}

/// A direction as a point in the square from -1 to 1, with +Z in the middle.
fn octahedral(direction: Vec3) -> Vec2 {
    let flat = direction.truncate() / direction.abs().element_sum().max(1e-9);
    if direction.z >= 0.0 { flat } else { (1.0 - flat.yx().abs()).copysign(flat) }
}
