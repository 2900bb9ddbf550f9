//! Reads a world's heightmaps, and puts them in its projection.

use glam::DVec2;
use timberline_import::raster::{Raster, read_heightmap};
use timberline_import::{Crs, Inputs, Projection};
use timberline_landscape::Heightfield;

use super::land::Land;
use crate::config::Config;
use crate::progress::Reporter;
use crate::{Error, Result};

/// The heightmaps as their files have them.
pub(crate) struct Heightmaps<'a> {
    config: &'a Config,
    rasters: Vec<Raster>,
}

impl<'a> Heightmaps<'a> {
    pub fn read(config: &'a Config, inputs: &Inputs, reporter: Reporter, warnings: &mut Vec<String>) -> Result<Self> {
        let mut rasters = Vec::new();
        if let Some(terrain) = config.terrain.as_ref().filter(|terrain| !terrain.heightmaps.is_empty()) {
            let stage = reporter.stage("reading heightmaps", terrain.heightmaps.len() as u64);
            for path in &terrain.heightmaps {
                rasters.push(read_heightmap(path, &terrain.layout, terrain.crs.as_ref(), inputs, warnings)?);
                stage.advance(1);
            }
        }
        Ok(Self { config, rasters })
    }

    /// The longitude and latitude of the middle of each heightmap that lies on the globe.
    pub fn lon_lats(&self) -> Result<Vec<DVec2>> {
        let middles = self.rasters.iter().filter_map(|raster| {
            let middle = raster.georeference.crs.as_ref()?.convert(raster.middle(), &Crs::lon_lat());
            let outside = || Error::new("it lies outside its coordinate system").in_file(&raster.path);
            Some(middle.filter(|middle| middle.y.abs() <= 90.0).ok_or_else(outside))
        });
        middles.collect()
    }

    pub fn join(self, projection: Option<&'a Projection>, warnings: &mut Vec<String>) -> Result<Land<'a>> {
        let field =
            (!self.rasters.is_empty()).then(|| Heightfield::join(self.rasters, projection, warnings)).transpose()?;
        Ok(Land { config: self.config, field, projection })
    }
}
