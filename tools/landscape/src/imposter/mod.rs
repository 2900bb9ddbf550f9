//! Bakes imposters: pictures of a model from directions all over the upper half of the sphere, with albedo, normal and
//! depth, so that a card can be lit and shadowed as the model would be.

mod atlas;
mod coverage;
mod frame;
mod raster;

use glam::{UVec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;
use timberline_scene::Imposter;

use crate::Crown;
use frame::Frame;
pub use raster::Surface;

/// The frames along an atlas's edge. That puts 44 around the horizon, 8° apart.
const FRAMES: u32 = 12;
/// The edge of a frame.
pub const FRAME_PX: u32 = 128;
const SUPERSAMPLING: u32 = 2;

/// An imposter's pictures.
pub struct Atlases {
    /// Where the frames look.
    pub layout: Imposter,
    /// sRGB albedo, and in alpha the share of leaves. The largest mip first, down to one texel a frame; the others have the
    /// same mips.
    pub color: Vec<RgbaImage>,
    /// In red an alpha to be cut at one half, and in green the nearness to the viewer.
    pub shape: Vec<RgbaImage>,
    /// In red and green the normal, as the frame's viewer has it, folded into an octahedron.
    pub normal: Vec<RgbaImage>,
}

/// The upright cylinder around the surfaces, with a small margin so that frames do not bleed into each other.
fn layout(surfaces: &[Surface<'_>]) -> Imposter {
    let points = || surfaces.iter().flat_map(|it| it.indices.iter().map(|&index| it.vertices[index as usize].position));
    let (min, max) = points().fold((Vec3::MAX, Vec3::MIN), |(min, max), point| (min.min(point), max.max(point)));
    let center = (min + max) * 0.5;
    let radius_m = points().map(|point| (point - center).truncate().length()).fold(1e-4, f32::max);
    Imposter::new(FRAMES, center, ((max.z - min.z) * 0.5).max(1e-4) * 1.03, radius_m * 1.03)
}

/// Bakes the atlases of a model.
pub fn bake(surfaces: &[Surface<'_>]) -> Atlases {
    let layout = layout(surfaces);
    let frames: Vec<Vec<atlas::Pictures>> = (0..FRAMES * FRAMES)
        .into_par_iter()
        .map(|index| {
            let frame = Frame::in_atlas(&layout, UVec2::new(index % FRAMES, index / FRAMES));
            atlas::mips(&raster::render(surfaces, &frame, (FRAME_PX * SUPERSAMPLING) as usize), FRAME_PX)
        })
        .collect();
    let [color, shape, normal] = [0, 1, 2].map(|which| {
        let mips = (0..frames[0].len()).map(|mip| {
            let edge = FRAME_PX >> mip;
            RgbaImage::from_fn(edge * FRAMES, edge * FRAMES, |x, y| {
                frames[(y / edge * FRAMES + x / edge) as usize][mip][UVec2::new(x, y) % edge][which].into()
            })
        });
        mips.collect()
    });
    Atlases { layout, color, shape, normal }
}

/// What is seen at one point of a model's outline.
#[derive(Clone, Copy)]
pub(crate) struct SurfacePoint {
    pub height_m: f32,
    pub albedo: Vec3,
    /// As right, up and towards the viewer.
    pub normal: Vec3,
    pub roughness: f32,
    pub translucency: f32,
}

/// A model as it is seen from one direction.
pub(crate) struct Outline {
    /// Spread evenly over it.
    pub points: Vec<SurfacePoint>,
    pub area_m2: f32,
    /// The share of its points whose neighbour lies on the same surface: near 1 for a solid, and low for loose leaves.
    pub solidity: f32,
}

pub(crate) fn outline(surfaces: &[Surface<'_>], toward: Vec3) -> Outline {
    let frame = Frame::new(&layout(surfaces), toward);
    let samples = raster::render(surfaces, &frame, FRAME_PX as usize);
    let point = |sample: &raster::Sample| {
        let material = &surfaces[sample.surface as usize].material;
        SurfacePoint {
            height_m: sample.height_m,
            albedo: sample.color.truncate(),
            normal: sample.normal,
            roughness: material.roughness,
            translucency: material.translucency,
        }
    };
    let points: Vec<_> = samples.iter().flatten().map(point).collect();
    let area_m2 = frame.area_m2 * points.len() as f32 / samples.len() as f32;
    let joins = |pair: &&[Option<raster::Sample>]| {
        pair[0].zip(pair[1]).is_some_and(|(left, right)| (left.nearness - right.nearness).abs() < 0.03)
    };
    let solidity = samples.windows(2).filter(joins).count() as f32 / points.len().max(1) as f32;
    Outline { points, area_m2, solidity }
}

/// Measures how a model looks from afar.
pub fn crown(surfaces: &[Surface<'_>]) -> Crown {
    let layout = layout(surfaces);
    let look = |toward: Vec3| {
        let frame = Frame::new(&layout, toward);
        let samples = raster::render(surfaces, &frame, FRAME_PX as usize);
        let seen: glam::Vec4 = samples.iter().flatten().map(|sample| sample.color.with_w(1.0)).sum();
        seen * frame.area_m2 / samples.len() as f32
    };
    let top = look(Vec3::Z);
    let side = [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y].map(look).iter().sum::<glam::Vec4>() / 4.0;
    // In a forest the crowns hide the trunks, so the colour from above counts for more than its area.
    let seen = top / top.w.max(1e-12) * 0.7 + side / side.w.max(1e-12) * 0.3;
    Crown { color: seen.truncate() / seen.w.max(1e-12), top_m2: top.w, side_m2: side.w }
}
