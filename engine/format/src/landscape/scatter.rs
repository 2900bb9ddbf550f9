//! The rules by which forests and ground cover grow.

use bytemuck::{Pod, Zeroable};

use crate::ModelRef;

/// One model that a [`Scatter`] plants.
#[derive(Clone, Debug, PartialEq)]
pub struct Species {
    /// Its name in `world.toml`.
    pub name: String,
    /// The model.
    pub model: ModelRef,
    /// Its share of the plants. The shares add up to 1.
    pub share: f32,
    /// The least and the greatest corner of the model's box.
    pub bounds: [[f32; 3]; 2],
    /// As [`Model::margin_m`](crate::Model::margin_m).
    pub margin_m: f32,
}

impl Species {
    /// How far its box reaches sideways from its foot, at a scale of 1. It keeps that far from what is placed.
    pub fn crown_m(&self) -> f32 {
        self.bounds.iter().flat_map(|corner| &corner[..2]).fold(0.0, |most, along| along.abs().max(most))
    }
}

/// A forest, or ground cover.
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    /// What grows.
    pub species: Vec<Species>,
    /// The plants on a square metre where [`Growth::density`] is 255.
    pub peak_per_m2: f32,
    /// The least and the greatest height of the ground.
    pub altitude_m: [f32; 2],
    /// The steepest ground, as rise over run.
    pub max_gradient: f32,
    /// Rectangles where nothing grows: west, south, east, north.
    pub clear: Vec<[f64; 4]>,
    /// The seed, which together with a plant's position decides everything about that plant.
    pub seed: u64,
    /// For ground cover, the distance at which it ends.
    pub range_m: Option<f32>,
    /// About how many plants it stands for.
    pub plants: u64,
}

impl Scatter {
    /// The most species in one scatter.
    pub const MAX_SPECIES: usize = 64;
    /// The range of [`peak_per_m2`](Self::peak_per_m2).
    pub const PEAK_PER_M2: std::ops::RangeInclusive<f32> = 1e-7..=200.0;
    /// The share of plants that are of their stand's species. The rest are drawn by share alone.
    pub const STAND_PURITY: f32 = 0.7;

    pub(super) fn is_sound(&self) -> bool {
        let sized = |species: &Species| {
            species.bounds.as_flattened().iter().all(|x| x.abs() < 1e5) && (0.0..1e5).contains(&species.margin_m)
        };
        (1..=Self::MAX_SPECIES).contains(&self.species.len())
            && self.species.iter().all(sized)
            && Self::PEAK_PER_M2.contains(&self.peak_per_m2)
            && self.range_m.is_none_or(|range_m| (0.0..=1e5).contains(&range_m))
    }

    /// The species that a number from 0 to 1 stands for.
    pub fn species_at(&self, mut quantile: f32) -> usize {
        let found = self.species.iter().position(|species| {
            quantile -= species.share;
            quantile < 0.0
        });
        found.unwrap_or(self.species.len() - 1)
    }
}

/// How one scatter grows around one height sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Growth {
    /// From 0 for nothing to 255 for [`Scatter::peak_per_m2`].
    pub density: u8,
    /// The stand in the high four bits, the vigour in the low four.
    stand_and_vigour: u8,
}

impl Growth {
    /// The least and the greatest [`size`](Self::size).
    pub const SIZES: [f32; 2] = [0.55, 1.25];
    /// How far single plants stray from that size, either way.
    pub const SIZE_SPREAD: f32 = 0.22;

    /// `density` and `stand` go from 0 to 1.
    pub fn new(density: f32, stand: f32, size: f32) -> Self {
        let [least, most] = Self::SIZES;
        let vigour = (((size - least) / (most - least) * 15.0 + 0.5) as u8).min(15);
        Self { density: (density * 255.0 + 0.5) as u8, stand_and_vigour: ((stand * 16.0) as u8).min(15) << 4 | vigour }
    }

    /// The stand's argument for [`Scatter::species_at`]. `within`, from 0 to 1, makes up for its few bits.
    pub fn stand(self, within: f32) -> f32 {
        (f32::from(self.stand_and_vigour >> 4) + within) / 16.0
    }

    /// The mean scale of the plants.
    pub fn size(self) -> f32 {
        let [least, most] = Self::SIZES;
        least + (most - least) * f32::from(self.stand_and_vigour & 15) / 15.0
    }
}
