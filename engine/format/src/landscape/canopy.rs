//! What far forests are drawn from. It lies apart from the tiles, since it depends on what is placed among the trees.
//!
//! `timberline_scene::canopy` describes the textures.

use crate::FileRef;

/// The forests of one tile, as a volume.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct CanopyTile {
    /// The texture of its [`Crowns`](super::Crowns). On level 0 they follow from the tile, and this is the tile's file.
    pub crowns: FileRef,
    /// The texture of where `clear` areas and placed objects leave no trees, if there is any such place.
    pub clearings: Option<FileRef>,
    /// The height of its tallest tree.
    pub top_m: f32,
}

/// All of a landscape's forests, as a volume.
#[derive(Clone, Debug, PartialEq)]
pub struct Canopy {
    /// The texture of profiles: how each mix of species looks, height by height.
    pub profiles: FileRef,
    /// For each profile, the height of its tallest tree at a [size](super::Growth::size) of 1.
    pub heights_m: Vec<f32>,
    /// For each forest, and for each of its sixteen stands, the index of its profile. Forests are the first scatters.
    pub stands: Vec<[u8; 16]>,
    /// What a crowns texture's greatest density stands for: trees to a square metre, times the square of their size.
    pub peak_per_m2: f32,
}

impl Canopy {
    /// The height of the tallest tree that can grow, which a crowns texture's greatest height stands for.
    pub fn top_m(&self) -> f32 {
        self.heights_m.iter().copied().fold(1e-3, f32::max) * super::Growth::SIZES[1]
    }

    /// A bit for each scatter that it holds, as in [`Patch::grows`](super::Patch::grows).
    pub fn scatter_bits(&self) -> u64 {
        timberline_spatial::low_bits(self.stands.len() as u32)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.stands.len() <= super::Landscape::MAX_SCATTERS
            && self.stands.as_flattened().iter().all(|&profile| usize::from(profile) < self.heights_m.len())
            && self.heights_m.iter().copied().all(is_tree_height)
            && (0.0..1e4).contains(&self.peak_per_m2)
    }
}

pub(super) fn is_tree_height(height_m: f32) -> bool {
    (0.0..1e5).contains(&height_m)
}
