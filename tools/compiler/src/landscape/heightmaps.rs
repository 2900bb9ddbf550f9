//! Reads a world's heightmaps, and puts them in its projection.

use glam::DVec2;
use timberline_import::raster::{Raster, read_heightmap};
use timberline_import::{Crs, Inputs, Projection};
use timberline_landscape::{Heightfield, Scratch};

use super::land::Land;
use crate::config::Config;
use crate::output::Store;
use crate::progress::Reporter;
use crate::{Error, Result};

/// The memory for a terrain's maps while it is baked. What does not fit goes into the output folder for that time.
const MAP_MEMORY_BYTES: u64 = 256 << 20;

/// The heightmaps, with their headers read.
pub(crate) struct Heightmaps {
    rasters: Vec<Raster>,
}

impl Heightmaps {
    pub fn read(config: &Config, inputs: &Inputs, reporter: Reporter, warnings: &mut Vec<String>) -> Result<Self> {
        let mut rasters = Vec::new();
        if let Some(terrain) = config.terrain.as_ref().filter(|terrain| !terrain.heightmaps.is_empty()) {
            let stage = reporter.stage("reading heightmaps", terrain.heightmaps.len() as u64);
            for path in &terrain.heightmaps {
                rasters.push(read_heightmap(
                    path,
                    &terrain.layout,
                    terrain.crs.as_ref().map(Option::as_ref),
                    inputs,
                    warnings,
                )?);
                stage.advance(1);
            }
        }
        Ok(Self { rasters })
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

    pub fn join<'a>(
        self,
        config: &'a Config,
        store: &Store,
        projection: Option<&'a Projection>,
        warnings: &mut Vec<String>,
    ) -> Result<Land<'a>> {
        let scratch = Scratch::new(store.scratch_folder(), MAP_MEMORY_BYTES);
        let crs = self.rasters.iter().find_map(|raster| raster.georeference.crs.clone());
        let sea_level_m = config.terrain.as_ref().and_then(|terrain| terrain.sea_level_m);
        let field = (!self.rasters.is_empty())
            .then(|| Heightfield::join(self.rasters, projection, sea_level_m, &scratch, warnings));
        Ok(Land { config, field: field.transpose()?, projection, crs, scratch })
    }
}
