//! Reads a world's heightmaps, and puts them in its projection.

use glam::DVec2;
use timberline_landscape::{Crs as RasterCrs, Heightfield, PlainLayout, Raster, read_heightmap};

use super::Land;
use crate::config::Config;
use crate::inputs::Inputs;
use crate::progress::Reporter;
use crate::projection::{Crs, Projection};
use crate::{Error, Result};

/// Stands for `[terrain]`'s own `crs`, which need not have a code.
const GIVEN: RasterCrs = RasterCrs::Epsg(0);

#[derive(Clone, Copy)]
pub(super) struct Projector<'a> {
    pub projection: Option<&'a Projection>,
    given: Option<&'a Crs>,
}

impl Projector<'_> {
    /// `None` for the world's own metres.
    fn resolve(&self, crs: RasterCrs) -> Result<Option<Crs>> {
        match (crs, self.given) {
            (RasterCrs::Local, _) => Ok(None),
            (GIVEN, Some(given)) => Ok(Some(given.clone())),
            (RasterCrs::Geographic, _) => Ok(Some(Crs::lon_lat())),
            (RasterCrs::Epsg(code), _) => Crs::from_epsg(code).map(Some),
        }
    }

    fn convert(
        &self,
        crs: RasterCrs,
        points: &mut [DVec2],
        one: fn(&Projection, &Crs, DVec2) -> Option<DVec2>,
    ) -> Result<(), String> {
        let Some(crs) = self.resolve(crs).map_err(|error| error.cause().to_owned())? else { return Ok(()) };
        let projection =
            self.projection.ok_or("it lies on the globe and the world does not; give [world] an origin")?;
        for point in points {
            *point = one(projection, &crs, *point).ok_or("it lies too far from the world's origin to be projected")?;
        }
        Ok(())
    }
}

impl timberline_landscape::Projection for Projector<'_> {
    fn to_world(&self, crs: RasterCrs, points: &mut [DVec2]) -> Result<(), String> {
        self.convert(crs, points, Projection::to_world)
    }

    fn to_map(&self, crs: RasterCrs, points: &mut [DVec2]) -> Result<(), String> {
        self.convert(crs, points, Projection::to_source)
    }
}

/// The heightmaps as their files have them.
pub(crate) struct Heightmaps<'a> {
    config: &'a Config,
    rasters: Vec<Raster>,
    projector: Projector<'a>,
}

impl<'a> Heightmaps<'a> {
    pub fn read(config: &'a Config, inputs: &Inputs, reporter: Reporter, warnings: &mut Vec<String>) -> Result<Self> {
        let given = config.terrain.as_ref().and_then(|terrain| terrain.crs.as_ref());
        let mut rasters = Vec::new();
        if let Some(terrain) = config.terrain.as_ref().filter(|terrain| !terrain.heightmaps.is_empty()) {
            let stage = reporter.stage("reading heightmaps", terrain.heightmaps.len() as u64);
            let (spacing_m, heights_m, size) = (terrain.spacing_m, terrain.heights_m, terrain.size);
            let layout = PlainLayout { spacing_m, heights_m, size, big_endian: terrain.big_endian.unwrap_or(false) };
            for path in &terrain.heightmaps {
                inputs.note(path);
                rasters.push(read_heightmap(path, &layout, given.map(|_| GIVEN), warnings)?);
                stage.advance(1);
            }
        }
        Ok(Self { config, rasters, projector: Projector { projection: None, given } })
    }

    /// The longitude and latitude of the middle of each one that lies on the globe.
    pub fn lon_lats(&self) -> Result<Vec<DVec2>> {
        let mut middles = Vec::new();
        for raster in &self.rasters {
            let Some(crs) = self.projector.resolve(raster.place.crs).map_err(|error| error.in_file(&raster.path))?
            else {
                continue;
            };
            let middle = crs.convert(raster.middle(), &Crs::lon_lat()).filter(|middle| middle.y.abs() <= 90.0);
            let outside = || Error::new("it lies outside its coordinate system").in_file(&raster.path);
            middles.push(middle.ok_or_else(outside)?);
        }
        Ok(middles)
    }

    pub fn join(self, projection: Option<&'a Projection>, warnings: &mut Vec<String>) -> Result<Land<'a>> {
        let projector = Projector { projection, ..self.projector };
        let field =
            (!self.rasters.is_empty()).then(|| Heightfield::join(self.rasters, &projector, warnings)).transpose()?;
        Ok(Land { config: self.config, field, projector })
    }
}
