//! Questions about the ground and what grows on it. They read what they need, outside the streamer, and wait for it.

use glam::{DVec2, DVec3, UVec2};
use timberline_format::Error;
use timberline_format::landscape::{Grid, Landscape, Node, PATCH_QUADS, TILE_QUADS, Terrain, Tile};
use timberline_spatial::DAabb;

use crate::World;
use crate::trees::{Plant, Sowing};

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

/// A world's ground at full detail, as it is drawn from close by.
pub struct Ground {
    world: World,
    landscape: Option<Landscape>,
    /// The last one read, since questions come in clusters.
    tile: Option<(UVec2, Tile)>,
}

impl Ground {
    /// The ground as it is now; a later recompile does not change it.
    pub fn open(world: &World) -> Result<Self, Error> {
        let file = world.index().description.settings.landscape;
        let landscape = file.map(|file| Landscape::read(&world.files().open(&file)?)).transpose()?;
        Ok(Self { world: world.clone(), landscape, tile: None })
    }

    /// The height at a place, or `None` where there is no ground.
    pub fn height(&mut self, position: DVec2) -> Result<Option<f64>, Error> {
        let Some(mut reader) = self.hills().filter(|reader| reader.terrain.grid.covers(position)) else {
            return Ok(self.is_flat().then_some(0.0));
        };
        let (quad, across) = reader.terrain.grid.quad_at(position);
        Ok(Some(Grid::interpolate(reader.corners(quad)?, across).0))
    }

    /// The first point at which a ray meets the ground, from above or from below.
    pub fn raycast(&mut self, origin: DVec3, direction: DVec3) -> Result<Option<GroundHit>, Error> {
        let Some(direction) = direction.try_normalize() else { return Ok(None) };
        let mut nearest = None;
        if self.is_flat() {
            nearest = Some((-origin.z / direction.z, DVec3::Z)).filter(|hit| (0.0..f64::MAX).contains(&hit.0));
        } else if let Some(mut reader) = self.hills() {
            reader.cast(reader.terrain.grid.top_patch(), origin, direction, &mut nearest)?;
        }
        Ok(nearest.map(|(distance_m, normal)| GroundHit {
            distance_m,
            position: origin + direction * distance_m,
            normal,
        }))
    }

    /// The procedural trees and ground cover whose bounds pass `touches`, grown as the iterator advances. `touches` is
    /// also asked about larger boxes, and must accept any box around one that it accepts.
    pub fn plants<'a>(
        &'a self,
        touches: impl Fn(&DAabb) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = Result<Plant, Error>> + 'a {
        let sowings = self.landscape.iter().flat_map(Sowing::all);
        let (plants, edits) =
            (sowings.flat_map(move |sowing| sowing.search(self.world.files(), touches)), self.world.overrides());
        plants.filter(move |plant| !plant.as_ref().is_ok_and(|plant| edits.hides(plant.guid)))
    }

    /// The procedural plant with a GUID, if there is one.
    pub fn plant(&self, guid: u64) -> Result<Option<Plant>, Error> {
        if self.world.overrides().hides(guid) { Ok(None) } else { self.compiled_plant(guid) }
    }

    /// The same, whatever has been edited since the compile.
    pub(crate) fn compiled_plant(&self, guid: u64) -> Result<Option<Plant>, Error> {
        self.landscape.as_ref().map_or(Ok(None), |landscape| Sowing::find(landscape, self.world.files(), guid))
    }

    fn is_flat(&self) -> bool {
        self.landscape.as_ref().is_some_and(|landscape| landscape.flat)
    }

    fn hills(&mut self) -> Option<Reader<'_>> {
        let terrain = self.landscape.as_ref().filter(|landscape| !landscape.flat)?.terrain.as_ref()?;
        Some(Reader { world: &self.world, terrain, tile: &mut self.tile })
    }
}

struct Reader<'a> {
    world: &'a World,
    terrain: &'a Terrain,
    tile: &'a mut Option<(UVec2, Tile)>,
}

impl Reader<'_> {
    fn corners(&mut self, quad: UVec2) -> Result<[f32; 4], Error> {
        let at = quad / TILE_QUADS;
        let tile = match self.tile.take() {
            Some((held, tile)) if held == at => tile,
            _ => Tile::read(&self.world.files().open(&self.terrain.tile(Node { level: 0, at }))?)?,
        };
        let (_, tile) = self.tile.insert((at, tile));
        Ok(Tile::corners(tile.heights(), quad % TILE_QUADS))
    }

    fn cast(
        &mut self,
        node: Node,
        origin: DVec3,
        direction: DVec3,
        nearest: &mut Option<(f64, DVec3)>,
    ) -> Result<(), Error> {
        let terrain = self.terrain;
        let span = |node: Node| terrain.patch_bounds(node).grown(1e-6).clip_ray(origin, direction);
        let Some((enter, leave)) = span(node).filter(|span| nearest.is_none_or(|hit| span.0 < hit.0)) else {
            return Ok(());
        };
        if node.level > 0 {
            let children = node.children().map(|child| terrain.grid.has(child, PATCH_QUADS).then_some(child));
            let mut children = children.map(|child| Some((span(child?)?.0, child?)));
            children
                .sort_by(|a, b| a.map(|it| it.0).partial_cmp(&b.map(|it| it.0)).unwrap_or(std::cmp::Ordering::Equal));
            return children
                .into_iter()
                .flatten()
                .try_for_each(|(_, child)| self.cast(child, origin, direction, nearest));
        }
        let grid = &terrain.grid;
        let [from, to] = [enter, leave].map(|along| grid.quad_at((origin + direction * along).truncate()).0);
        let (first, last) = (from.min(to), from.max(to));
        for quad in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| UVec2::new(x, y))) {
            let corners = self.corners(quad)?;
            let start = (origin.truncate() - grid.position(quad)) / grid.spacing_m;
            let step = direction.truncate() / grid.spacing_m;
            // Each triangle is the part of a plane on one side of the diagonal.
            for side in [DVec2::new(1.0, -1.0), DVec2::new(-1.0, 1.0)] {
                let rise = Grid::interpolate(corners, side.max(DVec2::ZERO)).1;
                let along = (f64::from(corners[0]) + rise.dot(start) - origin.z) / (direction.z - rise.dot(step));
                let across = start + step * along;
                let within =
                    across.min_element() > -1e-9 && across.max_element() < 1.0 + 1e-9 && side.dot(across) > -1e-9;
                if within && along >= 0.0 && nearest.is_none_or(|hit| along < hit.0) {
                    *nearest = Some((along, (-rise / grid.spacing_m).extend(1.0).normalize()));
                }
            }
        }
        Ok(())
    }
}
