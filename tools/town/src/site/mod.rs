//! A town on its ground, with the heights that cannot be told from one neighbourhood.

mod bridges;
mod terrain;
mod waters;

use glam::{DVec2, DVec3};
use timberline_import::Result;
use timberline_landscape::Heightfield;

use self::bridges::Bridges;
pub(crate) use self::terrain::Terrain;
pub(crate) use self::waters::WaterLevel;
use self::waters::Waters;
use crate::feature::Feature;
use crate::plane::spot;
use crate::{Coast, Town};

/// A town on a heightfield.
pub struct Site<'a> {
    pub(crate) town: &'a Town,
    pub(crate) terrain: Terrain<'a>,
    bridges: Bridges,
    pub(crate) waters: Waters,
}

impl<'a> Site<'a> {
    /// The `coast` has [shaped](Coast::shape) the `field`.
    pub fn new(town: &'a Town, field: &'a Heightfield, coast: Option<&'a Coast>) -> Result<Self> {
        let terrain = Terrain { field, coast };
        let waters = Waters::new(town, terrain)?;
        Ok(Self { town, terrain, bridges: Bridges::new(town, terrain)?, waters })
    }

    /// A way's centre line, with its heights.
    pub(crate) fn profile(&self, feature: &Feature) -> Result<Vec<DVec3>> {
        let is_bridge = feature.way().is_some_and(|way| way.bridge_layer > 0);
        let height = |point: DVec2| match is_bridge {
            true => Ok(self.bridges.decks[&spot(point)]),
            false => Ok(self.terrain.smooth_height(point)? + self.bridges.ramps.get(&spot(point)).unwrap_or(&0.0)),
        };
        feature.line().iter().map(|&point| height(point).map(|z| point.extend(z))).collect()
    }

    /// Whether a bridge meets the ground at this point of a way.
    pub(crate) fn is_abutment(&self, point: DVec2) -> bool {
        self.bridges.abutments.contains(&spot(point))
    }
}
