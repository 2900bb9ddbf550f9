//! Joins heightmaps into one grid in the world's metres.

use glam::{DVec2, UVec2};
use timberline_format::landscape::Grid;
use timberline_import::raster::Raster;
use timberline_import::{Error, Projection, Result};

use crate::fill::{Filled, fill_voids};
use crate::mosaic::Mosaic;
use crate::paged::{Paged, Scratch};
use crate::relief::{Lattice, Relief};
use crate::sea::sink_outer_voids;
use crate::warp::{STEP, Warp, bounds_of};
use crate::window::{Region, Window};

/// A small fine map within a wide coarse one does not make all the terrain as fine. The grid may have this many samples,
/// or [`MAX_UPSAMPLING`] for each of the heightmaps', whichever is more.
const FREE_SAMPLES: f64 = 68e6;
const MAX_UPSAMPLING: f64 = 8.0;

/// A grid that does not line up with its source is this much finer, so that summits survive.
const OVERSAMPLING: f64 = 1.15;

/// A terrain's heights at full detail, in rows from the south.
#[derive(Debug)]
pub struct Heightfield {
    pub(crate) grid: Grid,
    pub(crate) heights: Paged<f32>,
    range_m: [f32; 2],
}

/// Where a mosaic lies in the world.
struct Footprint {
    warp: Warp,
    bounds: [DVec2; 2],
    /// The shorter distance between its samples.
    spacing_m: f64,
    /// Its samples are the world's own: square, unprojected and unturned.
    aligned: bool,
}

impl Footprint {
    fn of(mosaic: &Mosaic<f32>, projection: Option<&Projection>) -> Result<Self> {
        let warp = Warp::new(mosaic.path(), mosaic.size, &mosaic.georeference, projection)?;
        let last = (mosaic.size - 1).as_dvec2();
        let middle = warp.to_world(last * 0.5)?;
        let across = warp.to_world(last * 0.5 + DVec2::X)? - middle;
        let down = warp.to_world(last * 0.5 + DVec2::Y)? - middle;
        let square = across.y == 0.0 && down.x == 0.0 && (across.x.abs() / down.y.abs() - 1.0).abs() < 1e-9;
        let spacing_m = across.length().min(down.length());
        if !(2e-3..5e5).contains(&spacing_m) {
            return Err(Error::new(format!("its samples are {spacing_m} m apart, which cannot be right"))
                .in_file(mosaic.path()));
        }
        let points = Region::whole(UVec2::splat(9)).positions().map(|at| warp.to_world(at.as_dvec2() / 8.0 * last));
        let bounds = bounds_of(&points.collect::<Result<Vec<_>>>()?);
        Ok(Self { bounds, spacing_m, aligned: square && !warp.is_projected(), warp })
    }
}

/// A decoded mosaic.
struct Source {
    footprint: Footprint,
    heights: Paged<f32>,
    /// The heights before their voids were filled, if another source may have something better there.
    unfilled: Option<Paged<f32>>,
}

impl Source {
    fn decode(
        mosaic: &Mosaic<f32>,
        footprint: Footprint,
        is_alone: bool,
        sea_level_m: Option<f64>,
        scratch: &Scratch,
    ) -> Result<Option<Self>> {
        let given = mosaic.decode(f32::NAN, |height| height.is_nan(), scratch)?;
        Ok(match fill_voids(&given)? {
            Filled::Empty => None,
            Filled::Whole => Some(Self { footprint, heights: given, unfilled: None }),
            Filled::Mended(mut heights) => {
                if let Some(sea_level_m) = sea_level_m {
                    heights = sink_outer_voids(&given, &heights, sea_level_m as f32)?;
                }
                Some(Self { footprint, heights, unfilled: (!is_alone).then_some(given) })
            }
        })
    }
}

/// One block of the grid. Each sample comes from the finest source that has a height there, or else the finest that has
/// a filled void there.
fn resample(sources: &[Source], grid: &Grid, region: Region) -> Result<Window<f32>> {
    let mut heights = Window::from_fn(region, |_| f32::NAN);
    let mut is_measured = vec![false; heights.plane.values().len()];
    let bounds = [region.first, region.last].map(|corner| corner.as_dvec2());
    for Source { footprint: Footprint { warp, .. }, heights: values, unfilled } in sources {
        if !is_measured.contains(&false) || sources.len() > 1 && !warp.may_reach(grid, bounds)? {
            continue;
        }
        let lattice = warp.lattice(grid, bounds, STEP)?;
        let pixels = Window::from_fn(region, |sample| lattice.at(sample.as_dvec2()));
        let needed = Region::around(bounds_of(pixels.plane.values()), 3);
        let values = values.window(needed)?;
        let unfilled = unfilled.as_ref().map(|map| map.window(needed)).transpose()?;
        let slots = heights.plane.values_mut().iter_mut().zip(&mut is_measured);
        for ((height, is_measured), &at) in
            slots.zip(pixels.plane.values()).filter(|((_, is_measured), _)| !**is_measured)
        {
            // A single map is stretched over the slivers that its projection leaves at the grid's edges.
            if sources.len() > 1 && (-at).max(at - (warp.size - 1).as_dvec2()).max_element() > 0.5 {
                continue;
            }
            *is_measured = unfilled.as_ref().is_none_or(|map| !map.clamped(at.round().as_ivec2()).is_nan());
            if *is_measured || height.is_nan() {
                *height = values.bicubic(snapped(at));
            }
        }
    }
    Ok(heights)
}

impl Heightfield {
    /// Level ground at z = 0 that covers at least the rectangle from `min` to `max`, with at most about `quads` along an edge.
    pub fn flat([min, max]: [DVec2; 2], quads: u32, scratch: &Scratch) -> Result<Self> {
        let spacing_m = ((max - min).max_element() / f64::from(quads)).max(16.0).log2().ceil().exp2();
        let origin = (min / spacing_m).floor() * spacing_m;
        let samples = ((max - origin) / spacing_m).ceil().as_uvec2().max(UVec2::ONE) + 1;
        let grid = Grid { origin: origin.into(), spacing_m, samples: samples.into() };
        Ok(Self { grid, heights: Paged::new(samples, 0.0, scratch)?, range_m: [0.0; 2] })
    }

    /// Joins at least one heightmap. Where two overlap, the finer wins. Voids and missing tiles are filled, or are sea if
    /// they lie off a coast.
    pub fn join(
        rasters: Vec<Raster>,
        projection: Option<&Projection>,
        sea_level_m: Option<f64>,
        scratch: &Scratch,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mosaics = Mosaic::group(rasters, projection)?;
        let mut sources = Vec::new();
        for mosaic in &mosaics {
            let source =
                Source::decode(mosaic, Footprint::of(mosaic, projection)?, mosaics.len() == 1, sea_level_m, scratch)?;
            sources.push(source.ok_or_else(|| Error::new("it holds no heights, only voids").in_file(mosaic.path()))?);
        }
        sources.sort_by(|a, b| a.footprint.spacing_m.total_cmp(&b.footprint.spacing_m));

        let grid = fit_grid(&sources, warnings);
        // Where the grid is coarser than its source, smaller blocks keep the part of the source that each reads small.
        let edge = (256.0 * sources[0].footprint.spacing_m / grid.spacing_m * 8.0).clamp(4.0, 256.0) as u32;
        let joined =
            Paged::from_blocks(grid.samples.into(), edge, scratch, |region| resample(&sources, &grid, region))?;
        let finest = sources[0].footprint.warp.path.clone();
        drop(sources);
        let heights = match fill_voids(&joined)? {
            Filled::Whole => joined,
            Filled::Mended(heights) => heights,
            Filled::Empty => {
                return Err(Error::new("the heightmaps lie too far apart to make one terrain").in_file(&finest));
            }
        };
        Self::with_heights(grid, heights)
    }

    /// The same ground, once `change` has been over each part of it.
    pub fn changed(&self, change: impl Fn(&mut Relief) + Sync) -> Result<Self> {
        let heights = Paged::from_blocks(self.heights.size(), 128, self.heights.scratch(), |region| {
            let mut window = self.heights.window(region)?;
            let mut relief =
                Relief { lattice: Lattice { grid: self.grid, region }, heights: window.plane.values().to_vec() };
            change(&mut relief);
            window.plane.values_mut().copy_from_slice(&relief.heights);
            Ok(window)
        })?;
        Self::with_heights(self.grid, heights)
    }

    fn with_heights(grid: Grid, heights: Paged<f32>) -> Result<Self> {
        let widened = |[low, high]: [f32; 2], z: &f32| [low.min(*z), high.max(*z)];
        let empty = [f32::MAX, f32::MIN];
        let ranges = heights.map_blocks(|block| block.plane.values().iter().fold(empty, widened))?;
        Ok(Self { grid, heights, range_m: ranges.as_flattened().iter().fold(empty, widened) })
    }

    /// Where its samples lie.
    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// A hash of the heights.
    pub fn hash(&self) -> Result<u128> {
        self.heights.hash()
    }

    /// The height of the ground as it is drawn at full detail. Outside the terrain, that of its nearest edge.
    pub fn height(&self, position: DVec2) -> Result<f64> {
        let (quad, across) = self.grid.quad_at(position);
        Ok(Grid::interpolate(self.heights.corners(quad)?, across).0)
    }

    /// The least and the greatest corner of the box around it.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let [low, high] = self.range_m;
        [(UVec2::ZERO, low), (self.grid.last(), high)].map(|(at, z)| self.grid.position(at).extend(z.into()).into())
    }
}

/// Removes rounding errors, so that a grid that lines up with its source gets its very values.
fn snapped(at: DVec2) -> DVec2 {
    DVec2::select((at - at.round()).abs().cmplt(DVec2::splat(1e-6)), at.round(), at)
}

/// The grid that covers `sources`, of which the first is the finest.
fn fit_grid(sources: &[Source], warnings: &mut Vec<String>) -> Grid {
    let finest = &sources[0].footprint;
    let [min, max] = bounds_of(&sources.iter().flat_map(|source| source.footprint.bounds).collect::<Vec<_>>());
    let extent = max - min;
    let given: f64 = sources.iter().map(|source| source.heights.size().as_dvec2().element_product()).sum();
    let most_samples = FREE_SAMPLES.max(given * MAX_UPSAMPLING);
    let least_m =
        (extent.element_product() / most_samples).sqrt().max(extent.max_element() / f64::from(Grid::MAX_EDGE - 2));
    let wanted_m = if finest.aligned { finest.spacing_m } else { finest.spacing_m / OVERSAMPLING };
    if least_m > finest.spacing_m {
        warnings.push(format!(
            "{}: the terrain is too wide to have this file's {:.2} m spacing everywhere, and has {least_m:.2} m; crop it to keep more",
            finest.warp.path.display(),
            finest.spacing_m,
        ));
    }
    let spacing_m = wanted_m.max(least_m);
    let samples = (extent / spacing_m - 1e-6).ceil().as_uvec2().max(UVec2::ONE) + 1;
    Grid { origin: min.into(), spacing_m, samples: samples.into() }
}
