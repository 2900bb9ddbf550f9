//! A tile's map of crowns: how dense, how tall and of which profile its trees are.

use glam::{IVec2, UVec2};
use timberline_scene::{Texture, TextureFormat};

use super::{Canopy, Scatter, TILE_QUADS, TILE_SAMPLES, Tile};
use crate::{CheckedFile, Error, FileKind, read_texture};

const SAMPLES: u32 = TILE_SAMPLES * TILE_SAMPLES;
/// The greatest distance to the trees that a texel tells.
const FARTHEST: u8 = 16;

/// One tile's map of crowns, as `timberline_scene::canopy` describes it.
pub struct Crowns(Vec<[u8; 4]>);

fn sample_at(index: u32) -> UVec2 {
    UVec2::new(index % TILE_SAMPLES, index / TILE_SAMPLES)
}

impl Crowns {
    /// The map that a [`CanopyTile::crowns`](super::CanopyTile::crowns) holds, or that follows from it.
    pub fn read(file: &CheckedFile, kind: FileKind, scatters: &[Scatter], canopy: &Canopy) -> Result<Self, Error> {
        if kind == FileKind::Tile {
            return Ok(Self::new(&Tile::read(file)?, scatters, canopy));
        }
        let texture = read_texture(file)?;
        file.require(texture.data.len() == SAMPLES as usize * 4, "a map has the wrong size")?;
        Ok(Self(texture.data.as_chunks().0.to_vec()))
    }

    /// For a tile with none below it.
    pub fn new(tile: &Tile, scatters: &[Scatter], canopy: &Canopy) -> Self {
        let tallest_m = canopy.top_m();
        let heights = tile.heights();
        let mut texels = vec![[0; 4]; SAMPLES as usize];
        let mut totals_per_m2 = vec![0.0; SAMPLES as usize];
        for (index, (forest, stands)) in scatters.iter().zip(&canopy.stands).enumerate() {
            for (sample, growth) in tile.growth(index).iter().enumerate().filter(|(_, growth)| growth.density > 0) {
                // Samples just outside the limits have a density too, for the sake of the plants between samples.
                if !(forest.altitude_m[0]..=forest.altitude_m[1]).contains(&heights[sample]) {
                    continue;
                }
                let per_m2 = forest.peak_per_m2 * f32::from(growth.density) / 255.0 * growth.size().powi(2);
                totals_per_m2[sample] += per_m2;
                let texel = &mut texels[sample];
                texel[0] = ((totals_per_m2[sample] / canopy.peak_per_m2).sqrt() * 255.0 + 0.5) as u8;
                // Where forests mix, one stands for all, by chance and in proportion to its density.
                let chance = xxhash_rust::xxh3::xxh3_64(&(sample << 6 | index).to_le_bytes()[..4]) as u16;
                if f32::from(chance) / 65536.0 * totals_per_m2[sample] <= per_m2 {
                    let profile = stands[(growth.stand(0.5) * 16.0) as usize];
                    let height = canopy.heights_m[usize::from(profile)] * growth.size() / tallest_m;
                    texel[1] = ((height * 255.0 + 0.5) as u8).max(1);
                    texel[2] = profile;
                }
            }
        }
        Self::with_distances(texels)
    }

    /// For the tile above some, which are in the order of [`Node::children`](super::Node::children).
    ///
    /// It takes every second sample. A mean would turn half forest and half meadow into a thinner forest all over.
    pub fn above(children: &[Option<Self>; 4]) -> Self {
        let texel = |at: UVec2| {
            let quarter = (at * 2 / TILE_QUADS).min(UVec2::ONE);
            let child = children[(quarter.y * 2 + quarter.x) as usize].as_ref();
            let within = at * 2 - quarter * TILE_QUADS;
            child.map_or([0; 4], |child| child.0[(within.y * TILE_SAMPLES + within.x) as usize])
        };
        Self::with_distances((0..SAMPLES).map(sample_at).map(texel).collect())
    }

    /// A chamfer transform, once forwards and once backwards. Samples with no trees take the nearest ones' height and
    /// profile, for the trees that stand between the two.
    fn with_distances(mut texels: Vec<[u8; 4]>) -> Self {
        texels.iter_mut().for_each(|texel| texel[3] = if texel[0] > 0 { 0 } else { FARTHEST });
        for (index, way) in (0..SAMPLES).map(|index| (index, 1)).chain((0..SAMPLES).rev().map(|index| (index, -1))) {
            for step in [IVec2::X, IVec2::ONE, IVec2::Y, IVec2::new(-1, 1)] {
                let passed = sample_at(index).saturating_add_signed(-step * way).min(UVec2::splat(TILE_QUADS));
                let [_, height, profile, distance] = texels[(passed.y * TILE_SAMPLES + passed.x) as usize];
                if distance + 1 < texels[index as usize][3] {
                    texels[index as usize] = [0, height, profile, distance + 1];
                }
            }
        }
        Self(texels)
    }

    /// True if any sample has trees.
    pub fn has_trees(&self) -> bool {
        self.0.iter().any(|texel| texel[0] > 0)
    }

    /// The height of its tallest tree.
    pub fn top_m(&self, canopy: &Canopy) -> f32 {
        f32::from(self.0.iter().map(|texel| texel[1]).max().unwrap_or(0)) / 255.0 * canopy.top_m()
    }

    /// As it is drawn.
    pub fn into_texture(self) -> Texture {
        Texture::new(TextureFormat::Rgba8, [TILE_SAMPLES; 2], 1, self.0.into()).expect("it has a texel for each sample")
    }
}
