//! Joins heightmaps into one grid in the world's metres.

use glam::{DAffine2, DVec2, UVec2};
use timberline_format::landscape::Grid;
use timberline_import::raster::{Plane, Raster, checked_size};
use timberline_import::{Error, Projection};

use crate::fill::fill_voids;
use crate::warp::{Warp, to_world};

/// The most samples in a terrain. Baking takes about 25 bytes for each.
const MAX_SAMPLES: f64 = 68e6;

/// A grid that does not line up with its source is this much finer, so that summits survive.
const OVERSAMPLING: f64 = 1.15;

/// A terrain's heights at full detail, in rows from the south.
#[derive(Clone, Debug)]
pub struct Heightfield {
    pub(crate) grid: Grid,
    pub(crate) heights: Plane<f32>,
}

/// Where a raster lies in the world.
struct Footprint {
    min: DVec2,
    max: DVec2,
    /// The shorter distance between its samples.
    spacing_m: f64,
    /// Its samples are the world's own: square, unprojected and unturned.
    aligned: bool,
}

impl Footprint {
    fn of(raster: &Raster, projection: Option<&Projection>) -> Result<Self, Error> {
        let last = (raster.values.size() - 1).as_dvec2();
        let mut points = vec![last * 0.5, last * 0.5 + DVec2::X, last * 0.5 + DVec2::Y];
        points.extend((0..81).map(|i| DVec2::new(f64::from(i % 9), f64::from(i / 9)) / 8.0 * last));
        to_world(raster, &mut points, projection)?;
        let across = points[1] - points[0];
        let down = points[2] - points[0];
        let square = across.y == 0.0 && down.x == 0.0 && (across.x.abs() / down.y.abs() - 1.0).abs() < 1e-9;
        let spacing_m = across.length().min(down.length());
        if !(2e-3..5e5).contains(&spacing_m) {
            return Err(
                Error::new(format!("its samples are {spacing_m} m apart, which cannot be right")).in_file(&raster.path)
            );
        }
        Ok(Self {
            min: points[3..].iter().fold(DVec2::INFINITY, |min, &point| min.min(point)),
            max: points[3..].iter().fold(DVec2::NEG_INFINITY, |max, &point| max.max(point)),
            spacing_m,
            aligned: square && raster.georeference.crs.is_none(),
        })
    }
}

/// Where `tile`'s first sample lies among `first`'s, if the two are cut from one lattice.
fn offset_within(first: &Raster, tile: &Raster) -> Option<DVec2> {
    let relative = first.georeference.to_map.inverse() * tile.georeference.to_map;
    let offset = relative.translation.round();
    let reach = tile.values.size().as_dvec2();
    let fits = |point: DVec2| relative.transform_point2(point).abs_diff_eq(offset + point, 0.05);
    (first.georeference.crs == tile.georeference.crs && [DVec2::ZERO, reach, reach * DVec2::X].into_iter().all(fits))
        .then_some(offset)
}

/// One raster from tiles of one lattice, so that interpolation and void filling see across their seams.
fn mosaic(mut tiles: Vec<(DVec2, Raster)>) -> Result<Raster, Error> {
    if tiles.len() == 1 {
        return Ok(tiles.remove(0).1);
    }
    let min = tiles.iter().fold(DVec2::INFINITY, |min, (offset, _)| min.min(*offset));
    let max = tiles.iter().fold(min, |max, (offset, tile)| max.max(offset + tile.values.size().as_dvec2()));
    let size = checked_size((max - min).x as u64, (max - min).y as u64)
        .map_err(|cause| Error::new(format!("joined with the other tiles, {cause}")).in_file(&tiles[0].1.path))?;
    let mut values = Plane::filled(size, f32::NAN);
    for (offset, tile) in &tiles {
        let first = (offset - min).as_uvec2();
        let columns = tile.values.size().x;
        for (index, &height) in (0..).zip(tile.values.values()).filter(|(_, height)| !height.is_nan()) {
            values[first + UVec2::new(index % columns, index / columns)] = height;
        }
    }
    let Raster { path, mut georeference, .. } = tiles.swap_remove(0).1;
    georeference.to_map *= DAffine2::from_translation(min);
    Ok(Raster { path, values, georeference })
}

impl Heightfield {
    /// Level ground at z = 0 that covers at least the rectangle from `min` to `max`.
    pub fn flat(min: DVec2, max: DVec2) -> Self {
        let spacing_m = ((max - min).max_element() / 1024.0).max(16.0).log2().ceil().exp2();
        let origin = (min / spacing_m).floor() * spacing_m;
        let samples = ((max - origin) / spacing_m).ceil().as_uvec2().max(UVec2::ONE) + 1;
        let grid = Grid { origin: origin.into(), spacing_m, samples: samples.into() };
        Self { grid, heights: Plane::filled(samples, 0.0) }
    }

    /// Joins at least one heightmap. Voids and missing tiles are filled; where two overlap, the finer wins.
    pub fn join(
        rasters: Vec<Raster>,
        projection: Option<&Projection>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut lattices: Vec<Vec<(DVec2, Raster)>> = Vec::new();
        for raster in rasters {
            let found = lattices.iter_mut().find_map(|tiles| Some((offset_within(&tiles[0].1, &raster)?, tiles)));
            match found {
                Some((offset, tiles)) => tiles.push((offset, raster)),
                None => lattices.push(vec![(DVec2::ZERO, raster)]),
            }
        }
        let mut sources = Vec::new();
        for tiles in lattices {
            let mut raster = mosaic(tiles)?;
            if !fill_voids(&mut raster.values) {
                return Err(Error::new("it holds no heights, only voids").in_file(&raster.path));
            }
            sources.push((Footprint::of(&raster, projection)?, raster));
        }
        sources.sort_by(|a, b| a.0.spacing_m.total_cmp(&b.0.spacing_m));

        let grid = fit_grid(&sources, warnings);
        let warps = sources.iter().map(|(_, raster)| Ok((Warp::new(&grid, raster, projection)?, &raster.values)));
        let warps = warps.collect::<Result<Vec<_>, Error>>()?;
        let mut heights = Plane::from_fn(grid.samples.into(), |sample| {
            let inside = warps.iter().find_map(|(warp, values)| {
                let at = warp.at(sample.as_dvec2());
                // A single map is stretched over the slivers that its projection leaves at the grid's edges.
                let outside = (-at).max(at - (values.size() - 1).as_dvec2()).max_element() > 0.5;
                (!outside || warps.len() == 1).then(|| values.bicubic(snapped(at)))
            });
            inside.unwrap_or(f32::NAN)
        });
        if !fill_voids(&mut heights) {
            return Err(Error::new("the heightmaps lie too far apart to make one terrain").in_file(&sources[0].1.path));
        }
        Ok(Self { grid, heights })
    }

    /// Where its samples lie.
    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// The heights.
    pub fn heights(&self) -> &Plane<f32> {
        &self.heights
    }

    /// The height of the ground as it is drawn at full detail. Outside the terrain, that of its nearest edge.
    pub fn height(&self, position: DVec2) -> f64 {
        let (quad, across) = self.grid.quad_at(position);
        Grid::interpolate(self.heights.corners(quad.as_ivec2()), across).0
    }

    /// The least and the greatest corner of the box around it.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let range = (f32::MAX, f32::MIN);
        let (low, high) = self.heights.values().iter().fold(range, |(low, high), &z| (low.min(z), high.max(z)));
        [(UVec2::ZERO, low), (self.grid.last(), high)].map(|(at, z)| self.grid.position(at).extend(z.into()).into())
    }
}

/// Removes rounding errors, so that a grid that lines up with its source gets its very values.
fn snapped(at: DVec2) -> DVec2 {
    DVec2::select((at - at.round()).abs().cmplt(DVec2::splat(1e-6)), at.round(), at)
}

/// The grid that covers `sources`, of which the first is the finest.
fn fit_grid(sources: &[(Footprint, Raster)], warnings: &mut Vec<String>) -> Grid {
    let (finest, raster) = &sources[0];
    let min = sources.iter().fold(finest.min, |min, (footprint, _)| min.min(footprint.min));
    let extent = sources.iter().fold(finest.max, |max, (footprint, _)| max.max(footprint.max)) - min;
    let least_m =
        (extent.element_product() / MAX_SAMPLES).sqrt().max(extent.max_element() / f64::from(Grid::MAX_EDGE - 2));
    let wanted_m = if finest.aligned { finest.spacing_m } else { finest.spacing_m / OVERSAMPLING };
    if least_m > finest.spacing_m {
        warnings.push(format!(
            "{}: the terrain is too large to keep its {:.2} m spacing, and has {least_m:.2} m; crop it to keep more",
            raster.path.display(),
            finest.spacing_m,
        ));
    }
    let spacing_m = wanted_m.max(least_m);
    let samples = (extent / spacing_m - 1e-6).ceil().as_uvec2().max(UVec2::ONE) + 1;
    Grid { origin: min.into(), spacing_m, samples: samples.into() }
}
