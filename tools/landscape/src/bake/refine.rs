//! Deepens a terrain's pyramid where its ground is graded.
//!
//! A tile that holds no graded ground is kept, or below the heightfield's level is resampled from the tile there. Every
//! other has all four children, and is made by halving them.

use std::sync::Mutex;

use glam::{UVec2, Vec2, Vec3, Vec4};
use rayon::prelude::*;
use timberline_format::landscape::{
    Grid, Growth, Node, PATCH_QUADS, Patch, TILE_QUADS, TILE_SAMPLES, Terrain, Tile, TileRecord,
};
use timberline_format::{EncodedFile, FileRef};
use timberline_import::Result;
use timberline_import::raster::Plane;
use timberline_scene::{Bytes, Texture, TextureFormat};

use super::{TerrainSource, TileMaps, forest, patches, surface};
use crate::window::{Region, Window};
use crate::{FineField, Lattice, srgb};

/// What a map says of the ground of one tile.
#[derive(Default)]
pub struct LandCover {
    /// A linear colour times its opacity, and that opacity, for each sample; or empty.
    pub paint: Vec<Vec4>,
    /// Some forests that [are mapped](super::Forest::is_mapped), each with its index and its share of every sample.
    pub shares: Vec<(usize, Vec<f32>)>,
}

/// All that goes into the finer tiles.
pub struct Refiner<'a> {
    /// What the terrain was baked from.
    pub source: &'a TerrainSource<'a>,
    /// What that gave.
    pub terrain: &'a Terrain,
    /// The graded ground.
    pub fine: &'a FineField<'a>,
    /// It is asked about each graded tile.
    pub cover: &'a (dyn Fn(&Lattice) -> Result<LandCover> + Sync),
    /// Reads a tile of `terrain`.
    pub read: &'a (dyn Fn(&FileRef) -> Result<Tile> + Sync),
    /// Stores a new one.
    pub store: &'a (dyn Fn(EncodedFile) -> Result<FileRef> + Sync),
}

/// What a tile hands to the one above it.
struct Baked {
    maps: TileMaps,
    paint: Option<Window<[u8; 4]>>,
    patches: [Patch; 16],
}

#[derive(Default)]
struct Gathered {
    records: Vec<TileRecord>,
    /// How many plants each mapped forest has.
    plants: Vec<u64>,
}

fn region_of(tile: Node) -> Region {
    Region { first: tile.at * TILE_QUADS, last: (tile.at + 1) * TILE_QUADS }
}

fn window_of<T: bytemuck::Pod + Send + Sync>(tile: Node, map: &Bytes) -> Option<Window<T>> {
    let values = map.cast().filter(|values| !values.is_empty())?;
    Some(Window { first: region_of(tile).first, plane: Plane::new(UVec2::splat(TILE_SAMPLES), values.to_vec()) })
}

fn decode_paint(texel: [u8; 4]) -> Vec4 {
    srgb::decode(&texel).extend(f32::from(texel[3]) / 255.0)
}

fn encode_paint(paint: Vec4) -> [u8; 4] {
    srgb::encode(paint.truncate(), paint.w)
}

impl Refiner<'_> {
    /// The terrain on the fine grid, with all its tiles in its root, and about how many plants each mapped forest has.
    pub fn run(&self) -> Result<(Terrain, Vec<u64>)> {
        let (grid, shift) = (self.fine.grid, self.fine.base_level);
        let gathered = Mutex::new(Gathered { plants: vec![0; self.source.forests.len()], ..Gathered::default() });
        let top = self.visit(grid.top_tile(), None, &gathered)?;
        let Gathered { mut records, plants } = gathered.into_inner().unwrap();
        let old = self.terrain.root.records().iter().map(|it| TileRecord { level: it.level + shift, ..it.clone() });
        records.extend(
            old.filter(|record| !self.fine.touched.contains(&record.node()) && record.level <= grid.top_tile_level()),
        );
        records.sort_unstable_by_key(|record| (record.level, record.at[1], record.at[0]));

        // The five patches above the top tile's own are a 4 by 4 grid halved twice.
        let above = |node: Node, below: &dyn Fn(Node) -> Patch| {
            let stride = 1 << (node.level - grid.top_tile_level());
            patches::above(
                &grid,
                node,
                below,
                patches::deviation_m(&top.maps.heights, node.at * PATCH_QUADS * stride, stride),
            )
        };
        let own = |node: Node| top.patches[(node.at.y * 4 + node.at.x) as usize];
        let [a, b, c, d] = grid.top_patch().children().map(|node| above(node, &own));
        let all = above(grid.top_patch(), &|node| [a, b, c, d][(node.at.y * 2 + node.at.x) as usize]);
        Ok((Terrain { grid, top_patches: [a, b, c, d, all], root: records.into() }, plants))
    }

    /// The record that `terrain` has for a tile of the heightfield's level or above, or for the one over a finer tile.
    fn old_record(&self, tile: Node) -> &TileRecord {
        let tile = tile.ancestor(tile.level.max(self.fine.base_level));
        self.terrain.root_pyramid().finest(Node { level: tile.level - self.fine.base_level, ..tile })
    }

    /// `base` is the tile of the heightfield's level above it, if it is finer than that.
    fn visit(&self, node: Node, base: Option<&Tile>, gathered: &Mutex<Gathered>) -> Result<Baked> {
        let is_touched = self.fine.touched.contains(&node);
        let is_old = node.level >= self.fine.base_level;
        let read = (is_old || base.is_none()).then(|| (self.read)(&self.old_record(node).file)).transpose()?;
        let base = read.as_ref().or(base).expect("one was read if there was none");
        if is_old && !is_touched {
            let [heights, surface] = [&base.heights, &base.surface];
            let (heights, surface) = window_of(node, heights).zip(window_of(node, surface)).expect("a tile has both");
            let maps = TileMaps { heights, surface, canopy: window_of(node, &base.canopy), growth: Vec::new() };
            return Ok(Baked { maps, paint: None, patches: self.old_record(node).patches });
        }
        let baked = if is_touched && node.level > 0 {
            let has = |child: Node| self.fine.grid.has(child, TILE_QUADS);
            let children = node.children().into_par_iter();
            let children =
                children.map(|child| has(child).then(|| self.visit(child, Some(base), gathered)).transpose());
            self.halve(node, &children.collect::<Result<Vec<_>>>()?)
        } else {
            self.leaf(node, base, gathered)?
        };
        let first = region_of(node).first;
        let imagery = match (self.source.imagery, &baked.paint) {
            (Some(_), _) if is_old => base.imagery.clone(),
            (Some(imagery), _) => Some(imagery.part_of_tile(node.at, self.fine.base_level - node.level)?),
            (None, paint) => paint.as_ref().and_then(|paint| {
                Texture::new(TextureFormat::Rgba8Srgb, [TILE_SAMPLES; 2], 1, paint.square(first, TILE_SAMPLES).into())
            }),
        };
        let file = (self.store)(Tile { imagery, ..baked.maps.tile(first) }.encode())?;
        let (level, at, patches) = (node.level, node.at.into(), baked.patches);
        let record = TileRecord { level, at, file, patches, obstacles: None, canopy: None, sinks: None, page: None };
        gathered.lock().unwrap().records.push(record);
        Ok(baked)
    }

    fn leaf(&self, node: Node, base: &Tile, gathered: &Mutex<Gathered>) -> Result<Baked> {
        let grid = self.fine.grid.of_level(node.level);
        let region = region_of(node).clipped(grid.samples.into());
        let around = region.grown(1).clipped(grid.samples.into());
        let ungraded = self.fine.ungraded(node.level, around)?;
        let heights = if node.level == 0 { self.fine.window(around)? } else { ungraded.clone() };
        let cover = if self.fine.touched.contains(&node) {
            (self.cover)(&Lattice { grid, region })?
        } else {
            LandCover::default()
        };

        let shift = self.fine.base_level - node.level;
        let base_node = node.ancestor(self.fine.base_level);
        let in_base = |at: UVec2| at.as_vec2() / (1 << shift) as f32;
        let old_surface: Window<[u8; 4]> = window_of(base_node, &base.surface).expect("a tile has a surface");
        let surface = Window::from_fn(region, |at| {
            let old = old_surface.bilinear(in_base(at), |texel| Vec4::from(texel.map(f32::from))) / 255.0;
            graded_surface(old, (heights.gradient(at) - ungraded.gradient(at)) / grid.spacing_m as f32)
        });

        let mut growth = Vec::new();
        for (index, forest) in self.source.forests.iter().enumerate() {
            let old = base.growth.get(index).and_then(|map| window_of(base_node, map));
            growth.push(match (cover.shares.iter().find(|(own, _)| *own == index), old) {
                (Some((_, shares)), _) => {
                    let plants = shares.iter().sum::<f32>() * grid.spacing_m.powi(2) as f32 * forest.mean_per_m2();
                    gathered.lock().unwrap().plants[index] += plants as u64;
                    let mut shares = shares.iter();
                    Window::from_fn(region, |at| {
                        forest.mapped_growth(grid.position(at), *shares.next().expect("one a sample"))
                    })
                }
                (None, Some(old)) => Window::from_fn(region, |at| resampled_growth(&old, in_base(at))),
                (None, None) => Window::from_fn(region, |_| Growth::default()),
            });
        }
        let patches = std::array::from_fn(|index| {
            let first = region.first + UVec2::new(index as u32 % 4, index as u32 / 4) * PATCH_QUADS;
            let own = Region { first, last: (first + PATCH_QUADS).min(region.last) };
            if first.cmplt(region.last).all() {
                patches::at_full_detail(own, &heights, &growth)
            } else {
                Patch::default()
            }
        });
        let paint = (!cover.paint.is_empty()).then(|| Window {
            first: region.first,
            plane: Plane::new(region.size(), cover.paint.into_iter().map(encode_paint).collect()),
        });
        let grows = growth.iter().any(|map| map.plane.values().iter().any(|it| it.density > 0));
        let canopy = grows.then(|| forest::canopy(&grid, self.source.forests, &growth, region)).flatten();
        Ok(Baked { maps: TileMaps { heights, surface, canopy, growth }, paint, patches })
    }

    /// `children` are in the order of [`Node::children`].
    fn halve(&self, node: Node, children: &[Option<Baked>]) -> Baked {
        let grid: &Grid = &self.fine.grid;
        let below = region_of(node).doubled();
        let last = grid.of_level(node.level - 1).last();
        // Samples past the terrain's edge repeat the last.
        let child_at = |at: UVec2| {
            let at = at.min(last);
            let quarter = (at - below.first).saturating_sub(UVec2::ONE) / TILE_QUADS;
            (children[(quarter.y * 2 + quarter.x) as usize].as_ref().expect("it has a sample"), at)
        };
        let joined = |map: fn(&Baked) -> Option<&Window<[u8; 4]>>| {
            let texel = |(child, at): (&Baked, UVec2)| map(child).map_or([0; 4], |map| map[at]);
            children
                .iter()
                .flatten()
                .any(|child| map(child).is_some())
                .then(|| Window::from_fn(below, |at| texel(child_at(at))))
        };
        let maps = TileMaps {
            heights: Window::from_fn(below, |at| Some(child_at(at)).map_or(0.0, |(child, at)| child.maps.heights[at])),
            surface: joined(|child| Some(&child.maps.surface)).expect("it has a child"),
            canopy: joined(|child| child.maps.canopy.as_ref()),
            growth: Vec::new(),
        };
        let patch_below = |patch: Node| {
            let (quarter, within) = (patch.at / 4 % 2, patch.at % 4);
            let child = children[(quarter.y * 2 + quarter.x) as usize].as_ref().expect("it has a patch");
            child.patches[(within.y * 4 + within.x) as usize]
        };
        let patches = std::array::from_fn(|index| {
            let patch = Node { at: node.at * 4 + UVec2::new(index as u32 % 4, index as u32 / 4), ..node };
            patches::above(
                grid,
                patch,
                &patch_below,
                patches::deviation_m(&maps.heights, patch.at * PATCH_QUADS * 2, 2),
            )
        });
        let paint =
            joined(|child| child.paint.as_ref()).map(|it| it.halved(region_of(node), decode_paint, encode_paint));
        Baked { maps: maps.halved(region_of(node)), paint, patches }
    }
}

/// A texel of a surface map, from what the heightfield has there and the slope that grading adds. The heightfield's own
/// normals are smoother than its triangles.
fn graded_surface(old: Vec4, added: Vec2) -> [u8; 4] {
    if added == Vec2::ZERO {
        return srgb::unorm(old.into());
    }
    let lean = Vec2::new(old.x, old.y) * 2.0 - 1.0;
    let before = -lean / (1.0 - lean.length_squared()).max(0.01).sqrt();
    let normal: Vec3 = (-before - added).extend(1.0).normalize();
    let rock = old.w + surface::rockiness((before + added).length()) - surface::rockiness(before.length());
    srgb::unorm([normal.x * 0.5 + 0.5, normal.y * 0.5 + 0.5, old.z, rock.clamp(0.0, 1.0)])
}

/// The density between the samples of a coarser map, with the stand of the densest sample there.
fn resampled_growth(old: &Window<Growth>, at: Vec2) -> Growth {
    let nearest = old.clamped(at.round().as_ivec2());
    let densest = || old.corners(at.as_uvec2()).into_iter().max_by_key(|it| it.density).unwrap_or(nearest);
    let mut growth = if nearest.density > 0 { nearest } else { densest() };
    growth.density = (old.bilinear(at, |it| f32::from(it.density)) + 0.5) as u8;
    growth
}
