//! Adds to a world what its maps need: ground, a sea, built-in models, and the forests that their land has.

use std::collections::BTreeSet;

use tempfile::TempDir;
use timberline_demo::StreetModel;
use timberline_town::Coast;

use super::read::Mapped;
use crate::config::{Config, LightConfig, ModelConfig, ModelShape, ScatterConfig};
use crate::output::Store;
use crate::{Error, Result};

/// Nothing grows on steeper ground, whatever a map says.
const STEEPEST_DEG: f64 = 55.0;

pub(crate) struct Extended {
    pub config: Config,
    /// The built-in models' files.
    _folder: TempDir,
}

impl Mapped {
    pub fn extend(&self, config: &Config, store: &Store) -> Result<Extended> {
        let mut config = config.clone();
        let terrain = config.terrain.get_or_insert_default();
        // Level ground stays at 0.
        let usual_m = if terrain.heightmaps.is_empty() { -Coast::FREEBOARD_M } else { 0.0 };
        terrain.sea_level_m = terrain.sea_level_m.or(self.town.has_coast().then_some(usual_m));

        let plantings = || self.town.plantings.iter().map(|name| (name, &self.plantings[name]));
        let species = plantings().flat_map(|(_, planting)| planting.species().map(|(model, _)| model));
        let mut needed: BTreeSet<&str> = self.town.models.iter().map(String::as_str).chain(species).collect();
        needed.retain(|name| config.models.iter().all(|model| model.name != *name));
        let failed = |cause| Error::io("write the built-in models", store.scratch_folder(), cause);
        let folder = tempfile::tempdir_in(store.scratch_folder()).map_err(failed)?;
        for (model, file) in StreetModel::write(folder.path(), |name| needed.contains(name)).map_err(failed)? {
            let light = model.lamp.map(|(offset, lumens)| LightConfig {
                offset: offset.as_dvec3(),
                lumens,
                range_m: Some(30.0),
                color: StreetModel::LAMP_COLOR,
                spot: None,
                shape: Default::default(),
            });
            let shape = ModelShape { tree: model.is_plant, ..ModelShape::default() };
            config.models.push(ModelConfig { name: model.name.into(), file, shape, light, is_built_in: true });
        }

        for (name, planting) in plantings() {
            let index = |name: &str| {
                config.models.iter().position(|model| model.name == name).expect("the style has been checked")
            };
            let scatter = ScatterConfig {
                species: planting.species().map(|(model, weight)| (index(model), weight)).collect(),
                density_per_ha: planting.density_per_ha(),
                max_slope_deg: Some(STEEPEST_DEG),
                seed: Some(xxhash_rust::xxh3::xxh3_64(name.as_bytes())),
                range_m: planting.range_m(),
                planting: Some(name.clone()),
                ..ScatterConfig::default()
            };
            if scatter.range_m.is_some() { &mut config.cover } else { &mut config.forests }.push(scatter);
        }
        Ok(Extended { config, _folder: folder })
    }
}
