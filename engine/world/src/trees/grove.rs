//! A grove: the plants of one band of ranks on one square, grown on a worker and never stored.

use std::ops::Range;

use glam::{DVec3, Vec3};
use timberline_scene::{Instance, InstancesBuilder, InstancesId, Payload};
use timberline_spatial::DAabb;

use super::sow::{MAX_SCALE, Sprout};
use crate::stream::{Cost, Loaded};

/// All that a frame needs to know of a plant, in a quarter of the bytes that the GPU has for it.
#[derive(Clone, Copy)]
pub(super) struct Stem {
    foot: [u16; 3],
    scale: u8,
    pub species: u8,
}

impl Stem {
    pub const SCALE_STEP: f32 = MAX_SCALE / 255.0;

    #[inline]
    pub fn scale(self) -> f32 {
        f32::from(self.scale) * Self::SCALE_STEP
    }
}

pub(super) struct Grove {
    pub instances: InstancesId,
    /// Around the plants' feet. Its least corner is their origin.
    pub feet: DAabb,
    /// In order of rank, as the instances are. They are taken to be spread evenly over `ranks`.
    pub stems: Box<[Stem]>,
    pub ranks: Range<f32>,
    pub step_m: Vec3,
}

impl Grove {
    /// More plants than so many cells will hold in a band. About a quarter of all seeds die, which is room enough for
    /// chance in any but the smallest groves.
    pub fn capacity(cells: u32, ranks: &Range<f32>) -> u32 {
        ((cells as f32 * (ranks.end - ranks.start) * 0.85) as u32 + 48).min(cells)
    }

    /// For the records of so many plants, and the table of their species.
    pub fn addresses(plants: u32) -> u32 {
        plants + plants.div_ceil(size_of::<Instance>() as u32)
    }

    /// Of growing it from tiles of at most `tile_bytes`.
    pub fn cost(cells: u32, ranks: &Range<f32>, tile_bytes: u64) -> Cost {
        let capacity = Self::capacity(cells, ranks);
        let working =
            u64::from(capacity) * (4 * size_of::<Sprout>() + size_of::<Instance>()) as u64 + u64::from(cells) * 8;
        let kept_bytes = u64::from(capacity) * size_of::<Stem>() as u64 + 256;
        Cost { kept_bytes, passing_bytes: tile_bytes + working, gpu_bytes: 0 }.with_instances(Self::addresses(capacity))
    }

    pub fn load(mut sprouts: Vec<Sprout>, ranks: Range<f32>, capacity: u32) -> Loaded<Self> {
        sprouts.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        sprouts.truncate(capacity as usize);
        let feet = DAabb::around(sprouts.iter().map(|sprout| sprout.position));
        let step_m = feet.size().max(DVec3::splat(1e-3)) / 65535.0;
        let mut instances = InstancesBuilder::default();
        let stems = sprouts.iter().map(|sprout| {
            let foot = sprout.position - feet.min;
            instances.push_compact(Instance::new(sprout.guid, foot.as_vec3(), sprout.rotation, sprout.scale));
            Stem {
                foot: (foot / step_m).to_array().map(|steps| (steps + 0.5) as u16),
                scale: (sprout.scale / Stem::SCALE_STEP).ceil() as u8,
                species: sprout.species as u8,
            }
        });
        let grove =
            Self { instances: InstancesId::unique(), feet, stems: stems.collect(), ranks, step_m: step_m.as_vec3() };
        let mut species: Vec<_> = grove.stems.iter().map(|stem| stem.species).collect();
        species.resize(species.len().next_multiple_of(4), 0);
        let instances = instances.finish().with_table(species.into());
        let payload = (!grove.stems.is_empty()).then_some(Payload::Instances(grove.instances, instances));
        let kept_bytes = size_of_val(&*grove.stems) as u64 + 256;
        let mut loaded = Loaded::new(grove, payload);
        loaded.kept_bytes = Some(kept_bytes);
        loaded
    }

    /// The width of each plant's share of the ranks.
    pub fn rank_step(&self) -> f32 {
        (self.ranks.end - self.ranks.start) / self.stems.len() as f32
    }

    /// The plant whose foot is at a place.
    pub fn find(&self, foot: DVec3) -> Option<u32> {
        let (local, tolerance_m) = ((foot - self.feet.min).as_vec3(), self.step_m.max_element() + 1e-3);
        let stems = if self.feet.distance(foot) < 1e-3 { &*self.stems } else { &[] };
        stems.iter().position(|&stem| self.foot(stem).abs_diff_eq(local, tolerance_m)).map(|index| index as u32)
    }

    /// A plant's foot, from the origin.
    #[inline]
    pub fn foot(&self, stem: Stem) -> Vec3 {
        Vec3::from(stem.foot.map(f32::from)) * self.step_m
    }
}
