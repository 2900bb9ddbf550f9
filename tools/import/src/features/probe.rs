//! A look at a file's first features, for what its header does not say.

use glam::DVec2;

use super::feature::{Feature, Irregularity, Location, Point, Shape, Sink};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Probe {
    /// Some feature has the wanted kind of geometry.
    pub has_features: bool,
    /// Some height is not 0. Otherwise the heights are what exporters write for points that have none.
    pub has_heights: bool,
    /// Some point is beyond the range of longitudes and latitudes.
    pub exceeds_degrees: bool,
}

impl Sink for &mut Probe {
    fn add(&mut self, feature: Feature<'_>) -> Result<()> {
        self.has_features = true;
        let mut look = |point: &Point| {
            self.has_heights |= point.z.is_some_and(|z| z != 0.0);
            self.exceeds_degrees |= point.xy.abs().cmpgt(DVec2::new(180.5, 90.5)).any();
        };
        match feature.shape {
            Shape::Points(points) => points.iter().for_each(&mut look),
            Shape::Lines(lines) => lines.iter().flatten().for_each(&mut look),
            Shape::Polygons(polygons) => polygons.iter().flatten().flatten().for_each(&mut look),
        }
        Ok(())
    }

    fn reject(&mut self, _: Location, _: Error) -> Result<()> {
        Ok(())
    }

    fn note(&mut self, _: Location, _: Irregularity) {}

    fn finish(self, _: u64) -> Result<()> {
        Ok(())
    }
}
