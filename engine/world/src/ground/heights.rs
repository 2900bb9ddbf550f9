//! The ground's height at full detail, and where a ray meets it.

use glam::{DVec2, DVec3, UVec2};
use timberline_format::landscape::{Grid, LoadedPages, Node, PATCH_QUADS, TILE_QUADS, Terrain, Tile};
use timberline_format::{Error, FileRef};
use timberline_spatial::Curve;

use super::pages::read_pages;
use crate::files::Files;

/// Their heights take 4 MB.
const CACHED_TILES: usize = 64;

/// What was read last.
#[derive(Default)]
pub(crate) struct TileCache {
    /// The heights of tiles. The latest is at the end.
    tiles: Vec<(FileRef, Box<[f32]>)>,
    pages: LoadedPages,
    /// The landscape that the pages are of.
    landscape: Option<FileRef>,
}

impl TileCache {
    /// Call it before each use, since a recompile may have replaced the landscape.
    pub fn follow(&mut self, landscape: Option<FileRef>) {
        if std::mem::replace(&mut self.landscape, landscape) != landscape {
            self.pages.0.clear();
        }
    }
}

/// Reads a terrain's finest tiles as they are needed.
pub(crate) struct Heights<'a> {
    pub files: &'a Files,
    pub terrain: &'a Terrain,
    pub cache: &'a mut TileCache,
}

impl Heights<'_> {
    /// `None` off the terrain.
    pub fn at(&mut self, position: DVec2) -> Result<Option<f64>, Error> {
        if !self.terrain.grid.covers(position) {
            return Ok(None);
        }
        let (quad, across) = self.terrain.grid.quad_at(position);
        Ok(Some(Grid::interpolate(self.corners(quad)?, across).0))
    }

    /// The distance along a unit direction to the first hit, and the upward normal there.
    pub fn raycast(&mut self, origin: DVec3, direction: DVec3, curve: &Curve) -> Result<Option<(f64, DVec3)>, Error> {
        let mut nearest = None;
        self.cast(self.terrain.grid.top_patch(), origin, direction, curve, &mut nearest)?;
        Ok(nearest)
    }

    /// Reads the pages that list the tile of a level over a quad.
    fn read_pages(&mut self, quad: UVec2, level: u32) -> Result<(), Error> {
        let middle = self.terrain.grid.position(quad) + self.terrain.grid.spacing_m * 0.5;
        read_pages(self.files, self.terrain, &mut self.cache.pages, ([middle; 2], level))
    }

    /// A height that the ground does not exceed in a rectangle, and whether anything may grow there. It reads no tiles.
    pub fn top(&mut self, rectangle @ [min, max]: [DVec2; 2]) -> Result<Option<(f64, bool)>, Error> {
        let grid = &self.terrain.grid;
        if self.is_off_terrain(rectangle) {
            return Ok(None);
        }
        let patches = (max - min).max_element() / (grid.spacing_m * f64::from(PATCH_QUADS));
        let level = (patches as u32 / 2).max(1).ilog2().min(grid.top_patch().level);
        read_pages(self.files, self.terrain, &mut self.cache.pages, (rectangle, level))?;
        let pyramid = self.terrain.pyramid(&self.cache.pages);
        let patches = grid.nodes_within(rectangle, level, PATCH_QUADS).map(|node| pyramid.patch(node));
        Ok(patches
            .map(|patch| (patch.heights_m[1].into(), patch.grows != 0))
            .reduce(|a, b| (f64::max(a.0, b.0), a.1 || b.1)))
    }

    fn is_off_terrain(&self, [min, max]: [DVec2; 2]) -> bool {
        let grid = &self.terrain.grid;
        min.cmpgt(grid.position(grid.last())).any() || max.cmplt(grid.position(UVec2::ZERO)).any()
    }

    /// The triangles that touch a rectangle, as coarse as they are stored. They face up.
    pub fn triangles(&mut self, [min, max]: [DVec2; 2]) -> Result<Vec<[DVec3; 3]>, Error> {
        let grid = &self.terrain.grid;
        let mut triangles = Vec::new();
        if self.is_off_terrain([min, max]) {
            return Ok(triangles);
        }
        let [first, last] = [min, max].map(|corner| grid.quad_at(corner).0);
        for y in first.y..=last.y {
            let mut x = first.x;
            while x <= last.x {
                let (level, heights) = self.stored_corners(UVec2::new(x, y))?;
                let low = UVec2::new(x, y) >> level << level;
                let high = (low + (1 << level)).min(grid.last());
                if y == low.y.max(first.y) {
                    let samples = [low, low.with_x(high.x), low.with_y(high.y), high];
                    let [sw, se, nw, ne] = [0, 1, 2, 3].map(|at| grid.position(samples[at]).extend(heights[at].into()));
                    triangles.extend([[sw, se, ne], [sw, ne, nw]]);
                }
                x = high.x;
            }
        }
        Ok(triangles)
    }

    fn corners(&mut self, quad: UVec2) -> Result<[f32; 4], Error> {
        let (level, corners) = self.stored_corners(quad)?;
        Ok(if level == 0 { corners } else { self.terrain.grid.corners_within(quad, level, corners) })
    }

    /// The level of the finest quad that is stored around a quad of level 0, and the heights at its corners.
    fn stored_corners(&mut self, quad: UVec2) -> Result<(u32, [f32; 4]), Error> {
        self.read_pages(quad, 0)?;
        let record = self.terrain.pyramid(&self.cache.pages).finest(Node { level: 0, at: quad / TILE_QUADS });
        let (file, level) = (record.file, record.level);
        let tiles = &mut self.cache.tiles;
        match tiles.iter().rposition(|(known, _)| *known == file) {
            Some(index) => tiles[index..].rotate_left(1),
            None => {
                let tile = Tile::read(&self.files.open(&file)?)?;
                tiles.drain(..(tiles.len() + 1).saturating_sub(CACHED_TILES));
                tiles.push((file, tile.heights().into()));
            }
        }
        Ok((level, Tile::corners(&tiles[tiles.len() - 1].1, (quad >> level) % TILE_QUADS)))
    }

    fn cast(
        &mut self,
        node: Node,
        origin: DVec3,
        direction: DVec3,
        curve: &Curve,
        nearest: &mut Option<(f64, DVec3)>,
    ) -> Result<(), Error> {
        let terrain = self.terrain;
        let sag_m = curve.drop_per_m2() * terrain.grid.spacing_m.powi(2);
        let span = |pages: &LoadedPages, node: Node| {
            curve.bend_box(&terrain.pyramid(pages).patch_bounds(node)).grown(1e-6 + sag_m).clip_ray(origin, direction)
        };
        let Some((enter, leave)) =
            span(&self.cache.pages, node).filter(|span| nearest.is_none_or(|hit| span.0 < hit.0))
        else {
            return Ok(());
        };
        if node.level > 0 {
            self.read_pages(node.first_sample(PATCH_QUADS), node.level - 1)?;
            let children = node.children().map(|child| terrain.grid.has(child, PATCH_QUADS).then_some(child));
            let mut children = children.map(|child| Some((span(&self.cache.pages, child?)?.0, child?)));
            children
                .sort_by(|a, b| a.map(|it| it.0).partial_cmp(&b.map(|it| it.0)).unwrap_or(std::cmp::Ordering::Equal));
            return children
                .into_iter()
                .flatten()
                .try_for_each(|(_, child)| self.cast(child, origin, direction, curve, nearest));
        }
        let grid = &terrain.grid;
        let [from, to] = [enter, leave].map(|along| grid.quad_at((origin + direction * along).truncate()).0);
        let (first, last) = (from.min(to), from.max(to));
        for quad in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| UVec2::new(x, y))) {
            let corners = self.corners(quad)?;
            // Across one quad the curve is a slope.
            let sink_m = curve.drop_m(grid.position(quad));
            let tilt = curve.slope(grid.position(quad) + grid.spacing_m * 0.5) * grid.spacing_m;
            let start = (origin.truncate() - grid.position(quad)) / grid.spacing_m;
            let step = direction.truncate() / grid.spacing_m;
            // Each triangle is the part of a plane on one side of the diagonal.
            for side in [DVec2::new(1.0, -1.0), DVec2::new(-1.0, 1.0)] {
                let rise = Grid::interpolate(corners, side.max(DVec2::ZERO)).1;
                let seen = rise - tilt;
                let along =
                    (f64::from(corners[0]) - sink_m + seen.dot(start) - origin.z) / (direction.z - seen.dot(step));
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
