//! Drapes aerial pictures over the tiles.

use block_compression::CompressionVariant;
use glam::{DVec2, UVec2, Vec4};
use rayon::prelude::*;
use timberline_format::landscape::{Grid, Node, TILE_QUADS};
use timberline_scene::{Texture, TextureFormat};

use timberline_import::raster::{Plane, Raster};
use timberline_import::{Crs, Error, Projection, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::mosaic::Mosaic;
use crate::paged::{BLOCK, Paged, Scratch};
use crate::warp::{STEP, Warp, bounds_of};
use crate::window::{Region, Window};
use crate::{blocks, srgb};

/// Above level 0 a finer picture would not be seen before the next level takes over.
const COARSE_EDGE_PX: u32 = 256;
const FINEST_EDGE_PX: u32 = 4096;

/// Aerial pictures, placed on a grid.
pub struct Imagery {
    grid: Grid,
    /// The finest first.
    layers: Vec<Layer>,
    hash: u128,
}

/// The pictures of one lattice.
struct Layer {
    /// Each is half as wide as the last.
    mips: Vec<Paged<[u8; 4]>>,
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

/// The pixels at the grid's corners: south-west, south-east, north-west and north-east.
fn grid_corners(warp: &Warp, grid: &Grid) -> Result<Vec<DVec2>> {
    Region::whole(UVec2::splat(2))
        .positions()
        .map(|corner| warp.to_raster(grid.position(corner * grid.last())))
        .collect()
}

fn overlaps(picture: &Raster<[u8; 4]>, grid: &Grid, projection: Option<&Projection>) -> Result<bool> {
    let warp = Warp::new(&picture.path, picture.size, &picture.georeference, projection)?;
    let [min, max] = bounds_of(&grid_corners(&warp, grid)?);
    Ok(max.min_element() >= 0.0 && min.cmple(picture.size.as_dvec2()).all())
}

impl Layer {
    fn new(mosaic: &Mosaic<[u8; 4]>, grid: &Grid, projection: Option<&Projection>, scratch: &Scratch) -> Result<Self> {
        let warp = Warp::new(mosaic.path(), mosaic.size, &mosaic.georeference, projection)?;
        let corners = grid_corners(&warp, grid)?;
        let last = grid.last().as_dvec2();
        let pixels_per_quad = (corners[0].distance(corners[1]) / last.x).max(corners[0].distance(corners[2]) / last.y);
        let mut mips = vec![mosaic.decode([0; 4], |texel| texel[3] == 0, scratch)?];
        while let Some(mip) = mips.last().filter(|mip| mip.size().max_element() > 2) {
            let halved =
                |region: Region| Ok(mip.window(region.doubled().grown(1))?.halved(region, premultiplied, straight));
            mips.push(Paged::from_blocks(mip.size() / 2 + 1, BLOCK, scratch, halved)?);
        }
        Ok(Self { mips, warp, pixels_per_quad })
    }

    /// Draws itself under `colors`, whose texels lie at `pixels` and span `quads`.
    fn draw_under(&self, colors: &mut [Vec4], pixels: &[DVec2], quads: f64) -> Result<()> {
        let mip = (((self.pixels_per_quad * quads * 1.2) as u32).max(1).ilog2() as usize).min(self.mips.len() - 1);
        let scale = f64::from(1 << mip);
        let texels = self.mips[mip].window(Region::around(bounds_of(pixels).map(|corner| corner / scale), 1))?;
        for (color, pixel) in colors.iter_mut().zip(pixels) {
            if pixel.min_element() >= -1.0 && pixel.cmple(self.warp.size.as_dvec2()).all() {
                *color += texels.bilinear((pixel / scale).as_vec2(), premultiplied) * (1.0 - color.w);
            }
        }
        Ok(())
    }
}

impl Imagery {
    /// Joins at least one picture; where two overlap, the finer wins. Fails if all lie outside the grid.
    ///
    /// A picture that names no system is in the world's metres or, if it would then miss the grid, in `terrain_crs`.
    pub fn new(
        pictures: Vec<Raster<[u8; 4]>>,
        grid: &Grid,
        projection: Option<&Projection>,
        terrain_crs: Option<&Crs>,
        scratch: &Scratch,
    ) -> Result<Self> {
        let outside = Error::new("it lies outside the terrain; check its coordinate system").in_file(&pictures[0].path);
        let mut shown = Vec::new();
        for mut picture in pictures {
            if picture.georeference.crs.is_none() && !overlaps(&picture, grid, projection)? {
                picture.georeference.crs = terrain_crs.cloned();
            }
            if overlaps(&picture, grid, projection)? {
                shown.push(picture);
            }
        }
        let mut layers = Vec::new();
        let mut ingredients = format!("{:?}", projection.map(|projection| projection.origin));
        for mosaic in Mosaic::group(shown, projection)? {
            let layer = Layer::new(&mosaic, grid, projection, scratch)?;
            ingredients += &format!("{:?} {} {}", mosaic.georeference, mosaic.size, layer.mips[0].hash()?);
            layers.push(layer);
        }
        layers.sort_by(|a, b| b.pixels_per_quad.total_cmp(&a.pixels_per_quad));
        if layers.is_empty() {
            Err(outside)
        } else {
            Ok(Self { grid: *grid, layers, hash: xxh3_128(ingredients.as_bytes()) })
        }
    }

    /// A hash of the pictures and of where they lie.
    pub fn hash(&self) -> u128 {
        self.hash
    }

    /// The linear colours, times alpha, of a region of texels that are `quads` apart. Texel (0, 0) lies at the sample
    /// `origin` of the grid, of which every `step`th is projected.
    pub(super) fn sample(&self, origin: DVec2, quads: f64, region: Region, step: u32) -> Result<Window<Vec4>> {
        let sample = |texel: UVec2| origin + texel.as_dvec2() * quads;
        let bounds = [region.first, region.last].map(sample);
        let mut colors = Window::from_fn(region, |_| Vec4::ZERO);
        for layer in &self.layers {
            if self.layers.len() == 1
                || layer.warp.may_reach(&self.grid, bounds.map(|it| it.min(self.grid.last().as_dvec2())))?
            {
                let lattice = layer.warp.lattice(&self.grid, bounds, step)?;
                let pixels = Window::from_fn(region, |texel| lattice.at(sample(texel)));
                layer.draw_under(colors.plane.values_mut(), pixels.plane.values(), quads)?;
            }
        }
        Ok(colors)
    }

    /// The picture, at one size, of a square that starts at the sample `origin` and is `span` quads wide.
    fn picture(&self, (origin, span): (DVec2, f64), edge_px: u32) -> Result<Plane<[u8; 4]>> {
        let quads = span / f64::from(edge_px - 1);
        let step = (STEP * (span as u32 / TILE_QUADS).max(1))
            .min(self.grid.last().max_element().next_power_of_two().max(STEP));
        let blocks = Region::whole(UVec2::splat(edge_px)).blocks(COARSE_EDGE_PX).into_par_iter().map(|region| {
            let colors = self.sample(origin, quads, region, step)?;
            Ok(Window::from_fn(region, |at| straight(colors[at])))
        });
        let mut picture = Plane::filled(UVec2::splat(edge_px), [0; 4]);
        for block in blocks.collect::<Result<Vec<_>>>()? {
            block.region().positions().for_each(|at| picture[at] = block[at]);
        }
        Ok(picture)
    }

    /// One tile's picture, with its mips down to one block. Its alpha is 0 where the pictures do not reach.
    pub(super) fn tile(&self, node: Node) -> Result<Texture> {
        let most_px = if node.level == 0 { FINEST_EDGE_PX } else { COARSE_EDGE_PX };
        self.texture((node.first_sample(TILE_QUADS).as_dvec2(), f64::from(TILE_QUADS << node.level)), most_px)
    }

    /// The same for a tile of a grid that is some `halvings` finer.
    pub(super) fn part_of_tile(&self, tile: UVec2, halvings: u32) -> Result<Texture> {
        let span = f64::from(TILE_QUADS) / f64::from(1 << halvings);
        self.texture((tile.as_dvec2() * span, span), (FINEST_EDGE_PX >> halvings).max(COARSE_EDGE_PX))
    }

    fn texture(&self, square @ (first, span): (DVec2, f64), most_px: u32) -> Result<Texture> {
        let mut pixels_per_quad = 0.0_f64;
        for layer in &self.layers {
            if layer.warp.may_reach(&self.grid, [first, (first + span).min(self.grid.last().as_dvec2())])? {
                pixels_per_quad = pixels_per_quad.max(layer.pixels_per_quad);
            }
        }
        let reached =
            pixels_per_quad > 0.0 && self.picture(square, COARSE_EDGE_PX)?.values().iter().any(|texel| texel[3] > 0);
        let wanted_px = if reached { (pixels_per_quad * span * 0.9).min(most_px.into()) as u32 } else { 0 };
        let edge_px = wanted_px.next_power_of_two().max(4);
        let mips =
            (0..edge_px.ilog2() - 1).map(|mip| self.picture(square, edge_px >> mip)).collect::<Result<Vec<_>>>()?;

        let (format, variant) = match mips[0].values().iter().all(|texel| texel[3] == 255) {
            true => (TextureFormat::Bc1Srgb, CompressionVariant::BC1),
            false => (TextureFormat::Bc3Srgb, CompressionVariant::BC3),
        };
        let data: Vec<u8> =
            mips.iter().flat_map(|mip| blocks::compress(mip.values(), mip.size().into(), variant)).collect();
        Ok(Texture::new(format, [edge_px; 2], mips.len() as u32, data.into())
            .expect("the mips were made to these sizes"))
    }
}
