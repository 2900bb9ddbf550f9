//! Drapes an aerial picture over the tiles.

use block_compression::CompressionVariant;
use glam::{DVec2, UVec2, Vec4};
use timberline_format::landscape::{Grid, Node, TILE_QUADS};
use timberline_scene::{Texture, TextureFormat};

use timberline_import::raster::{Plane, Raster};
use timberline_import::{Error, Projection};

use crate::warp::Warp;
use crate::{blocks, srgb};

/// Above level 0 a finer picture would not be seen before the next level takes over.
const COARSE_EDGE_PX: u32 = 256;
const FINEST_EDGE_PX: u32 = 4096;

/// An aerial picture, placed on a grid.
pub struct Imagery {
    /// Each is half as wide as the last.
    mips: Vec<Plane<[u8; 4]>>,
    warp: Warp,
    /// How many of its pixels span one quad of the grid.
    pixels_per_quad: f64,
}

fn premultiplied(texel: [u8; 4]) -> Vec4 {
    srgb::decode(&texel).extend(1.0) * (f32::from(texel[3]) / 255.0)
}

fn straight(color: Vec4) -> [u8; 4] {
    srgb::encode(color.truncate() / color.w.max(1e-6), color.w)
}

impl Imagery {
    /// Fails if the picture lies wholly outside the grid.
    pub fn new(picture: Raster<[u8; 4]>, grid: &Grid, projection: Option<&Projection>) -> Result<Self, Error> {
        let warp = Warp::new(grid, &picture, projection)?;
        let last = grid.last().as_dvec2();
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|corner| warp.at(corner * last));
        let (min, max) = corners.iter().fold((corners[0], corners[0]), |(min, max), &at| (min.min(at), max.max(at)));
        if max.min_element() < 0.0 || min.cmpgt(picture.values.size().as_dvec2()).any() {
            return Err(Error::new("it lies outside the terrain; check its coordinate system").in_file(&picture.path));
        }
        let pixels_per_quad = (corners[0].distance(corners[1]) / last.x).max(corners[0].distance(corners[2]) / last.y);
        let mut mips = vec![picture.values];
        while let Some(mip) = mips.last().filter(|mip| mip.size().max_element() > 2) {
            mips.push(mip.halved(premultiplied, straight));
        }
        Ok(Self { mips, warp, pixels_per_quad })
    }

    /// The linear colour, times alpha, at a position in samples of the grid, for a texel that spans `quads`.
    pub(super) fn sample(&self, at: DVec2, quads: f64) -> Vec4 {
        let pixel = self.warp.at(at);
        if pixel.min_element() < -1.0 || pixel.cmpgt(self.mips[0].size().as_dvec2()).any() {
            return Vec4::ZERO;
        }
        let mip = (((self.pixels_per_quad * quads * 1.2) as u32).max(1).ilog2() as usize).min(self.mips.len() - 1);
        self.mips[mip].bilinear((pixel / f64::from(1 << mip)).as_vec2(), premultiplied)
    }

    /// One tile's picture, with its mips down to one block. Its alpha is 0 where the picture does not reach.
    pub(super) fn tile(&self, node: Node) -> Texture {
        let span = f64::from(TILE_QUADS << node.level);
        let most_px = if node.level == 0 { FINEST_EDGE_PX } else { COARSE_EDGE_PX };
        let first = node.first_sample(TILE_QUADS).as_dvec2();
        let picture = |edge_px: u32| {
            let quads = span / f64::from(edge_px - 1);
            Plane::from_fn(UVec2::splat(edge_px), |at| straight(self.sample(first + at.as_dvec2() * quads, quads)))
        };
        let reached = picture(COARSE_EDGE_PX).values().iter().any(|texel| texel[3] > 0);
        let wanted_px = if reached { (self.pixels_per_quad * span * 0.9).min(most_px.into()) as u32 } else { 0 };
        let edge_px = wanted_px.next_power_of_two().max(4);
        let mips: Vec<_> = (0..edge_px.ilog2() - 1).map(|mip| picture(edge_px >> mip)).collect();

        let (format, variant) = match mips[0].values().iter().all(|texel| texel[3] == 255) {
            true => (TextureFormat::Bc1Srgb, CompressionVariant::BC1),
            false => (TextureFormat::Bc3Srgb, CompressionVariant::BC3),
        };
        let data: Vec<u8> =
            mips.iter().flat_map(|mip| blocks::compress(mip.values(), mip.size().into(), variant)).collect();
        Texture::new(format, [edge_px; 2], mips.len() as u32, data.into()).expect("the mips were made to these sizes")
    }
}
