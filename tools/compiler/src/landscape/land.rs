//! Bakes a world's ground and forests, and stores them.

use glam::DVec2;
use timberline_format::landscape::{Landscape, Scatter, TILE_QUADS, Terrain, Tile};
use timberline_format::{Settings, encode_texture};
use timberline_import::raster::{read_mask, read_pictures};
use timberline_import::{Crs, Inputs, Projection};
use timberline_landscape::{FineField, Heightfield, Imagery, Refiner, Scratch, TerrainSource, bake_terrain, ground};
use timberline_town::{Coast, Site, Town};

use super::{canopy, forests, materials};
use crate::bake::BakedModel;
use crate::config::{Config, TerrainConfig};
use crate::output::{Recipe, Store};
use crate::progress::Reporter;
use crate::{Error, Result};

/// On level ground, forests reach this far from the origin, and this far beyond the camera and any `clear` area.
const LEVEL_FOREST_M: [f64; 2] = [10_000.0, 5000.0];

/// Level ground reaches at least this far around a town.
const AROUND_TOWN_M: f64 = 24_000.0;

/// A town, and the ground that has been graded for it.
pub(crate) struct Graded<'a> {
    pub site: Site<'a>,
    pub ground: FineField<'a>,
}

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

    fn has_heightmap(&self) -> bool {
        self.config.terrain.as_ref().is_some_and(|terrain| !terrain.heightmaps.is_empty())
    }

    /// Makes it the ground of a town, whose maps cover `extent`: it gets a heightfield if it has none, and that gets the
    /// town's coast.
    pub fn fit_to(&mut self, town: &Town, extent: [DVec2; 2], warnings: &mut Vec<String>) -> Result<Option<Coast>> {
        let [min, max] = town.bounds().unwrap_or(extent);
        let field = match self.field.take() {
            Some(field) => field,
            // The forests of `world.toml` have their patterns at the heightfield's spacing.
            None => {
                let has_own = self.config.forests.iter().chain(&self.config.cover).any(|it| it.planting.is_none());
                let around = [min - AROUND_TOWN_M, max + AROUND_TOWN_M];
                Heightfield::flat(around, if has_own { 1024 } else { 512 }, &self.scratch)?
            }
        };
        if !field.grid().covers((extent[0] + extent[1]) / 2.0) {
            let warning = Error::new("the middle of the maps lies outside the terrain, where nothing is graded");
            warnings.push(warning.with_hint("check that the heightmap covers them").to_warning());
        }
        let sea_level_m = self.config.terrain.as_ref().and_then(|terrain| terrain.sea_level_m);
        let coast = sea_level_m.and_then(|level_m| Coast::new(town, level_m, extent, self.has_heightmap()));
        self.field = Some(match &coast {
            Some(coast) => field.changed(|relief| coast.shape(relief))?,
            None => field,
        });
        Ok(coast)
    }

    /// Grades the ground for the town that it was [fitted to](Self::fit_to).
    pub fn grade<'a>(&'a self, town: &'a Town, coast: Option<&'a Coast>, reporter: Reporter) -> Result<Graded<'a>> {
        reporter.stage("grading the ground", 0);
        let field = self.field.as_ref().expect("it has been fitted");
        let site = Site::new(town, field, coast)?;
        let ground = FineField::new(field, site.areas(), |relief| site.grade(relief))?;
        Ok(Graded { site, ground })
    }

    /// Stores the landscape, if the world has one, and names it in `settings`.
    pub fn bake(
        &self,
        store: &Store,
        inputs: &Inputs,
        (models, graded): (&[BakedModel], Option<&Graded>),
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
            is_painted: graded.is_some() && terrain.imagery.is_empty(),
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
            let source = TerrainSource { field, forests: &forests, imagery: imagery.as_ref() };
            let (mut tiles, mut plants) = bake_tiles(store, &source, reporter)?;
            if let Some(graded) = graded {
                let mapped_plants;
                (tiles, mapped_plants) = self.refine(store, (&source, &tiles), graded, reporter)?;
                plants.iter_mut().zip(mapped_plants).for_each(|(count, more)| *count += more);
            }
            landscape.terrain = Some(tiles);
            landscape.scatters =
                forests.into_iter().zip(plants).map(|(forest, plants)| Scatter { plants, ..forest.scatter }).collect();
            forests::warn_of_barren(&landscape, self.config, field, warnings);
        }
        settings.landscape = Some(store.put(&landscape.encode())?);
        settings.terrain_bounds = self.field.as_ref().filter(|_| self.has_heightmap()).map(Heightfield::bounds);
        settings.sea_level_m = terrain.sea_level_m;
        Ok(())
    }

    fn refine(
        &self,
        store: &Store,
        (source, terrain): (&TerrainSource, &Terrain),
        graded: &Graded,
        reporter: Reporter,
    ) -> Result<(Terrain, Vec<u64>)> {
        let stage = reporter.stage("baking the graded ground", graded.ground.tiles());
        let refiner = Refiner {
            source,
            terrain,
            fine: &graded.ground,
            cover: &|lattice| {
                graded.site.cover(lattice, |name| forests::of_planting(self.config, name)).inspect(|_| stage.advance(1))
            },
            read: &|file| Ok(Tile::read(&store.read(file)?)?),
            store: &|file| store.put(&file),
        };
        refiner.run()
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
        Heightfield::flat([min, max], 1024, &self.scratch)
    }
}

fn bake_tiles(store: &Store, source: &TerrainSource, reporter: Reporter) -> Result<(Terrain, Vec<u64>)> {
    let TerrainSource { field, forests, imagery } = *source;
    let grid = field.grid();
    let tiles = (0..=grid.top_tile_level()).map(|level| u64::from(grid.count(level, TILE_QUADS).element_product()));
    let stage = reporter.stage("baking the terrain", tiles.sum());
    let rules: Vec<_> =
        forests.iter().map(|it| (&it.scatter, &it.crowns, it.is_mapped, it.mask.as_ref().map(Imagery::hash))).collect();
    let recipe = Recipe::new("terrain", (grid, field.hash()?, rules, imagery.map(Imagery::hash)));
    store.cached(recipe, |store| bake_terrain(source, &|file| store.put(&file).inspect(|_| stage.advance(1))))
}

/// The snow line: by default about where snow lasts into summer at the world's latitude.
fn snow_line_m(terrain: &TerrainConfig, settings: &Settings) -> f32 {
    let at_latitude = |[_, latitude]: [f64; 2]| (6200.0 - 82.0 * latitude.abs()).clamp(600.0, 5000.0);
    terrain.snow_line_m.or(settings.origin_deg.map(at_latitude)).unwrap_or(2800.0) as f32
}
