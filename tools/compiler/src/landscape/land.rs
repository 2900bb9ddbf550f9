//! Bakes a world's ground and forests, and stores them.

use glam::DVec2;
use timberline_format::landscape::{Landscape, Scatter, TILE_QUADS, Terrain};
use timberline_format::{Settings, encode_texture};
use timberline_import::raster::{read_mask, read_pictures};
use timberline_import::{Crs, Inputs, Projection};
use timberline_landscape::{Forest, Heightfield, Imagery, Scratch, TerrainSource, bake_terrain, ground};

use super::{canopy, forests, materials};
use crate::bake::BakedModel;
use crate::config::{Config, TerrainConfig};
use crate::output::{Recipe, Store};
use crate::progress::Reporter;
use crate::{Error, Result};

/// On level ground, forests reach this far from the origin, and this far beyond the camera and any `clear` area.
const LEVEL_FOREST_M: [f64; 2] = [10_000.0, 5000.0];

/// A world's ground, before it is cut into tiles.
pub(crate) struct Land<'a> {
    pub(super) config: &'a Config,
    /// `None` for level ground, and for none.
    pub(super) field: Option<Heightfield>,
    pub(super) projection: Option<&'a Projection>,
    /// The heightmaps' coordinate system.
    pub(super) crs: Option<Crs>,
    pub(super) scratch: Scratch,
}

impl Land<'_> {
    /// The height of the ground, on which a row with no `z` stands.
    pub fn height(&self, position: DVec2) -> Result<f64> {
        self.field.as_ref().map_or(Ok(0.0), |field| field.height(position))
    }

    /// Stores the landscape, if the world has one, and names it in `settings`.
    pub fn bake(
        &self,
        store: &Store,
        inputs: &Inputs,
        models: &[BakedModel],
        reporter: Reporter,
        settings: &mut Settings,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let grows = !self.config.forests.is_empty() || !self.config.cover.is_empty();
        let Some(terrain) = &self.config.terrain else {
            let cause = Error::new("forests and cover need ground to grow on");
            return if grows {
                Err(cause.with_hint("add a [terrain] table; an empty one is level ground"))
            } else {
                Ok(())
            };
        };
        let level = (self.field.is_none() && (grows || !terrain.imagery.is_empty())).then(|| self.level_field());
        let level = level.transpose()?;
        let mut landscape = Landscape {
            uprooted: Vec::new(),
            flat: self.field.is_none(),
            terrain: None,
            materials: materials::bake(store, inputs, terrain)?,
            noise: store
                .cached(Recipe::new("noise", ()), |store| store.put(&encode_texture(&ground::noise_texture())))?,
            snow_line_m: snow_line_m(terrain, settings),
            scatters: Vec::new(),
            tree_height_m: 0.0,
            tree_side_ratio: 1.0,
            canopy: None,
        };
        if let Some(field) = self.field.as_ref().or(level.as_ref()) {
            let drape =
                |pictures| Imagery::new(pictures, &field.grid(), self.projection, self.crs.as_ref(), &self.scratch);
            let pictures = read_pictures(&terrain.imagery, field.bounds(), inputs, warnings)?;
            let imagery = (!pictures.is_empty()).then(|| drape(pictures)).transpose()?;
            let mut mask = |path: &_| drape(vec![read_mask(path, field.bounds(), inputs, warnings)?]);
            let forests = forests::prepare(self.config, models, &mut mask)?;
            (landscape.tree_height_m, landscape.tree_side_ratio) = forests::average_tree(&forests);
            landscape.canopy = canopy::with_profiles(store, &forests::with_views(self.config, models, &forests))?;
            let (tiles, plants) = bake_tiles(store, field, &forests, imagery.as_ref(), reporter)?;
            landscape.terrain = Some(tiles);
            landscape.scatters =
                forests.into_iter().zip(plants).map(|(forest, plants)| Scatter { plants, ..forest.scatter }).collect();
            forests::warn_of_barren(&landscape, self.config, field, warnings);
        }
        settings.landscape = Some(store.put(&landscape.encode())?);
        settings.terrain_bounds = self.field.as_ref().map(Heightfield::bounds);
        settings.sea_level_m = terrain.sea_level_m;
        Ok(())
    }

    fn level_field(&self) -> Result<Heightfield> {
        let [around_origin, around_others] = LEVEL_FOREST_M;
        let clear = self.config.forests.iter().chain(&self.config.cover).flat_map(|scatter| &scatter.clear);
        let corners = clear.flat_map(|&[west, south, east, north]| [DVec2::new(west, south), DVec2::new(east, north)]);
        let camera = self.config.settings.camera.map(|camera| DVec2::from_slice(&camera.eye));
        let start = (DVec2::splat(-around_origin), DVec2::splat(around_origin));
        let (min, max) = corners.chain(camera).fold(start, |(min, max), position| {
            let position = position.clamp(DVec2::splat(-1e5), DVec2::splat(1e5));
            (min.min(position - around_others), max.max(position + around_others))
        });
        Heightfield::flat(min, max, &self.scratch)
    }
}

fn bake_tiles(
    store: &Store,
    field: &Heightfield,
    forests: &[Forest],
    imagery: Option<&Imagery>,
    reporter: Reporter,
) -> Result<(Terrain, Vec<u64>)> {
    let grid = field.grid();
    let tiles = (0..=grid.top_tile_level()).map(|level| u64::from(grid.count(level, TILE_QUADS).element_product()));
    let stage = reporter.stage("baking the terrain", tiles.sum());
    let rules: Vec<_> =
        forests.iter().map(|it| (&it.scatter, &it.crowns, it.mask.as_ref().map(Imagery::hash))).collect();
    let recipe = Recipe::new("terrain", (grid, field.hash()?, rules, imagery.map(Imagery::hash)));
    let source = TerrainSource { field, forests, imagery };
    store.cached(recipe, |store| bake_terrain(&source, &|file| store.put(&file).inspect(|_| stage.advance(1))))
}

/// The snow line: by default about where snow lasts into summer at the world's latitude.
fn snow_line_m(terrain: &TerrainConfig, settings: &Settings) -> f32 {
    let at_latitude = |[_, latitude]: [f64; 2]| (6200.0 - 82.0 * latitude.abs()).clamp(600.0, 5000.0);
    terrain.snow_line_m.or(settings.origin_deg.map(at_latitude)).unwrap_or(2800.0) as f32
}
