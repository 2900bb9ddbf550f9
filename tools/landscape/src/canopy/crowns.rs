//! A tile's map of crowns: how dense, how tall and of which profile its trees are.

use glam::{IVec2, UVec2};
use timberline_format::landscape::{Canopy, Scatter, TILE_QUADS, TILE_SAMPLES, Tile};
use timberline_import::raster::Plane;
use timberline_scene::{Texture, TextureFormat};

use crate::noise::{halves, hash};

const SIZE: UVec2 = UVec2::splat(TILE_SAMPLES);
/// The greatest distance to the trees that a texel tells.
const FARTHEST: u8 = 16;

/// One tile's.
pub struct Crowns(Plane<[u8; 4]>);

impl Crowns {
    /// For a tile of level 0; `None` if it has no trees. `forests` are the scatters that `canopy` has stands for.
    pub fn new(tile: &Tile, forests: &[Scatter], canopy: &Canopy) -> Option<Self> {
        let tallest_m = canopy.top_m();
        Self::with_distances(Plane::from_fn(SIZE, |at| {
            let sample = (at.y * TILE_SAMPLES + at.x) as usize;
            let mut total_per_m2 = 0.0;
            let mut chosen = [0; 2];
            for (index, (forest, stands)) in forests.iter().zip(&canopy.stands).enumerate() {
                let Some(growth) = tile.growth(index).get(sample).filter(|growth| growth.density > 0) else { continue };
                // Samples just outside the limits have a density too, for the sake of the plants between samples.
                if !(forest.altitude_m[0]..=forest.altitude_m[1]).contains(&tile.heights()[sample]) {
                    continue;
                }
                let per_m2 = forest.peak_per_m2 * f32::from(growth.density) / 255.0 * growth.size().powi(2);
                total_per_m2 += per_m2;
                // Where forests mix, one stands for all, by chance and in proportion to its density.
                if halves(hash((at % TILE_QUADS).as_ivec2(), index as u32)).x * total_per_m2 <= per_m2 {
                    let profile = stands[(growth.stand(0.5) * 16.0) as usize];
                    let height = canopy.heights_m[usize::from(profile)] * growth.size() / tallest_m;
                    chosen = [((height * 255.0 + 0.5) as u8).max(1), profile];
                }
            }
            [((total_per_m2 / canopy.peak_per_m2).sqrt() * 255.0 + 0.5) as u8, chosen[0], chosen[1], 0]
        }))
    }

    /// For the tile above some, which are in the order of `Node::children`.
    ///
    /// It takes every second sample. A mean would turn half forest and half meadow into a thinner forest all over.
    pub fn above(children: &[Option<Self>; 4]) -> Option<Self> {
        Self::with_distances(Plane::from_fn(SIZE, |at| {
            let quarter = (at * 2 / TILE_QUADS).min(UVec2::ONE);
            let child = children[(quarter.y * 2 + quarter.x) as usize].as_ref();
            child.map_or([0; 4], |child| child.0[at * 2 - quarter * TILE_QUADS])
        }))
    }

    /// A chamfer transform, once forwards and once backwards. Samples with no trees take the nearest ones' height and
    /// profile, for the trees that stand between the two.
    fn with_distances(mut map: Plane<[u8; 4]>) -> Option<Self> {
        map.values_mut().iter_mut().for_each(|texel| texel[3] = if texel[0] > 0 { 0 } else { FARTHEST });
        let forwards = (0..SIZE.element_product()).map(|index| (index, 1));
        for (index, way) in forwards.clone().chain(forwards.rev().map(|(index, _)| (index, -1))) {
            let at = UVec2::new(index % TILE_SAMPLES, index / TILE_SAMPLES).as_ivec2();
            let passed = [[1, 0], [1, 1], [0, 1], [-1, 1]].map(|step| map.clamped(at - IVec2::from(step) * way));
            let own = &mut map.values_mut()[index as usize];
            for [_, height, profile, distance] in passed {
                if distance + 1 < own[3] {
                    *own = [0, height, profile, distance + 1];
                }
            }
        }
        map.values().iter().any(|texel| texel[0] > 0).then_some(Self(map))
    }

    /// The map that [`texture`](Self::texture) gave.
    pub fn from_texture(texture: &Texture) -> Self {
        Self(Plane::new(SIZE, texture.data.as_chunks().0.to_vec()))
    }

    /// As it is drawn.
    pub fn texture(&self) -> Texture {
        let texture = Texture::new(TextureFormat::Rgba8, SIZE.into(), 1, self.0.values().to_vec().into());
        texture.expect("it has a texel for each sample")
    }

    /// The height of its tallest tree.
    pub fn top_m(&self, canopy: &Canopy) -> f32 {
        f32::from(self.0.values().iter().map(|texel| texel[1]).max().unwrap_or(0)) / 255.0 * canopy.top_m()
    }
}
