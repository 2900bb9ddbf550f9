//! Questions about the ground and what grows on it. They read what they need, outside the streamer, and wait for it.

use std::sync::{Arc, Mutex};

use glam::{DVec2, DVec3};
use timberline_format::landscape::Landscape;
use timberline_format::{Cause, Error, FileRef, Index};
use timberline_spatial::{Curve, DAabb};

use crate::ground::{Heights, Plant, PlantSearch, Scatterer, TileCache};
use crate::lock;
use crate::world::World;

/// Where a ray meets the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroundHit {
    /// Along the ray.
    pub distance_m: f64,
    /// The point.
    pub position: DVec3,
    /// The upward normal of the triangle.
    pub normal: DVec3,
}

/// A world's ground at full detail, as it is drawn from close by. It follows recompiles.
pub struct Ground {
    world: World,
    /// The landscape that was read last.
    landscape: Mutex<Option<(FileRef, Arc<Landscape>)>>,
    tiles: TileCache,
}

impl Ground {
    /// Reads the top of the ground's pyramid of tiles.
    pub fn open(world: &World) -> Result<Self, Error> {
        let ground = Self { world: world.clone(), landscape: Mutex::default(), tiles: TileCache::default() };
        ground.landscape(&world.refresh_index())?;
        Ok(ground)
    }

    /// The height at a position, or `None` where there is no ground.
    pub fn height(&mut self, position: DVec2) -> Result<Option<f64>, Error> {
        self.ask(|| Some(0.0), |heights| heights.at(position))
    }

    /// The first point at which a ray meets the ground, from above or from below. On the Earth the ground curves away from the
    /// ray's origin.
    pub fn raycast(&mut self, origin: DVec3, direction: DVec3) -> Result<Option<GroundHit>, Error> {
        let Some(direction) = direction.try_normalize() else { return Ok(None) };
        let curve = Curve::new(self.world.index().description.settings.planet_radius_m(), origin);
        let on_plain = || Some((curve.meet_level(origin.z, direction)?, DVec3::Z));
        let nearest = self.ask(on_plain, |heights| heights.raycast(origin, direction, &curve))?;
        Ok(nearest.map(|(distance_m, normal)| GroundHit {
            distance_m,
            position: curve.unbend(origin + direction * distance_m),
            normal,
        }))
    }

    /// The procedural trees and ground cover whose bounds pass `touches`, grown as the iterator advances. `touches` is
    /// also asked about larger boxes, and must accept any box around one that it accepts.
    pub fn plants<'a>(
        &'a self,
        touches: impl Fn(&DAabb) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = Result<Plant, Error>> + 'a {
        self.search(touches, |search| search)
    }

    /// As [`plants`](Self::plants), without ground cover.
    pub fn trees<'a>(
        &'a self,
        touches: impl Fn(&DAabb) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = Result<Plant, Error>> + 'a {
        self.search(touches, PlantSearch::without_cover)
    }

    /// The triangles of the ground that touch a rectangle. They face up.
    pub fn triangles(&mut self, [min, max]: [DVec2; 2]) -> Result<Vec<[DVec3; 3]>, Error> {
        let [sw, se, nw, ne] = [min, min.with_x(max.x), min.with_y(max.y), max].map(|corner| corner.extend(0.0));
        let level = || Some(vec![[sw, se, ne], [sw, ne, nw]]);
        Ok(self.ask(level, |heights| heights.triangles([min, max]).map(Some))?.unwrap_or_default())
    }

    /// Whether the ground is an endless plain, and the box around its hills and trees.
    pub(super) fn extent(&self) -> Result<(bool, DAabb), Error> {
        let Some(landscape) = self.landscape(&self.world.refresh_index())? else { return Ok((false, DAabb::EMPTY)) };
        let hills = landscape.terrain.as_ref().map_or(DAabb::EMPTY, |terrain| {
            let bounds = terrain.pyramid(&Default::default()).patch_bounds(terrain.grid.top_patch());
            bounds.grown(self.plant_reach_m(&landscape))
        });
        Ok((landscape.flat, hills))
    }

    /// A height that no hill or tree exceeds in a rectangle. It reads no tiles.
    pub(super) fn top_m(&mut self, [min, max]: [DVec2; 2]) -> Result<f64, Error> {
        let top_m = self.with_landscape(|ground, landscape, heights| {
            let Some(heights) = heights else { return Ok(None) };
            let reach_m = ground.plant_reach_m(landscape);
            let top = heights.top([min - reach_m, max + reach_m])?;
            Ok(top.map(|(ground_m, has_plants)| if has_plants { ground_m + reach_m } else { ground_m }))
        })?;
        Ok(top_m.unwrap_or(f64::MIN))
    }

    /// How far the box around a plant may reach from its foot.
    fn plant_reach_m(&self, landscape: &Landscape) -> f64 {
        let layers = self.world.state().enabled_layers();
        let reach = |index| Scatterer::new(landscape, &layers, index).map(|scatterer| scatterer.reach_m);
        1.74 * (0..landscape.scatters.len()).filter_map(reach).fold(0.0, f64::max)
    }

    fn search<'a>(
        &'a self,
        touches: impl Fn(&DAabb) -> bool + Copy + 'a,
        narrow: fn(PlantSearch) -> PlantSearch,
    ) -> impl Iterator<Item = Result<Plant, Error>> + 'a {
        let (landscape, error) = match self.landscape(&self.world.refresh_index()) {
            Ok(landscape) => (landscape, None),
            Err(error) => (None, Some(Err(error))),
        };
        let layers = self.world.state().enabled_layers();
        let edits = self.world.overrides();
        let mut search = landscape.map(|landscape| narrow(PlantSearch::new(landscape, layers)));
        let plants = std::iter::from_fn(move || search.as_mut()?.next(self.world.files(), touches));
        error.into_iter().chain(plants.filter(move |plant| !plant.as_ref().is_ok_and(|plant| edits.hides(plant.guid))))
    }

    /// The procedural plant with a GUID, if there is one.
    pub fn plant(&self, guid: u64) -> Result<Option<Plant>, Error> {
        if self.world.overrides().hides(guid) { Ok(None) } else { self.compiled_plant(guid) }
    }

    /// The same, whatever has been edited since the compile.
    pub(crate) fn compiled_plant(&self, guid: u64) -> Result<Option<Plant>, Error> {
        with_latest_index(&self.world, |index| {
            let Some(landscape) = self.landscape(index)? else { return Ok(None) };
            let layers = self.world.state().enabled_layers();
            Scatterer::find(&landscape, &layers, self.world.files(), guid)
        })
    }

    /// Answers from the heights, or by `on_plain` if the ground is level.
    fn ask<T>(
        &mut self,
        on_plain: impl Fn() -> Option<T>,
        on_terrain: impl Fn(&mut Heights<'_>) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        self.with_landscape(|_, landscape, heights| match heights {
            _ if landscape.flat => Ok(on_plain()),
            Some(heights) => on_terrain(heights),
            None => Ok(None),
        })
    }

    /// Answers from the latest landscape, and its heights if it has a terrain. `None` if there is no landscape.
    fn with_landscape<T>(
        &mut self,
        read: impl Fn(&Self, &Landscape, Option<&mut Heights<'_>>) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        let mut tiles = std::mem::take(&mut self.tiles);
        let answer = with_latest_index(&self.world, |index| {
            let Some(landscape) = self.landscape(index)? else { return Ok(None) };
            tiles.follow(index.description.settings.landscape);
            let files = self.world.files();
            let mut heights = landscape.terrain.as_ref().map(|terrain| Heights { files, terrain, cache: &mut tiles });
            read(self, &landscape, heights.as_mut())
        });
        self.tiles = tiles;
        answer
    }

    fn landscape(&self, index: &Index) -> Result<Option<Arc<Landscape>>, Error> {
        let Some(file) = index.description.settings.landscape else { return Ok(None) };
        let mut known = lock(&self.landscape);
        if known.as_ref().is_none_or(|(read, _)| *read != file) {
            *known = Some((file, Arc::new(Landscape::read(&self.world.files().open(&file)?)?)));
        }
        Ok(known.as_ref().map(|(_, landscape)| landscape.clone()))
    }
}

/// Runs `read` on the world's index, and again on the next one if a recompile has removed a file under it.
fn with_latest_index<T>(world: &World, mut read: impl FnMut(&Index) -> Result<T, Error>) -> Result<T, Error> {
    let index = world.poll_index();
    match read(&index) {
        Err(error) if matches!(error.cause, Cause::Io(_)) => {
            let latest = world.refresh_index();
            if Arc::ptr_eq(&latest, &index) { Err(error) } else { read(&latest) }
        }
        result => result,
    }
}
