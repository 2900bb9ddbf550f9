//! Where forests grow, and how they look from so far that the ground stands in for them.

use glam::{DVec2, Vec2, Vec3, Vec4};
use timberline_format::landscape::{Grid, Growth, MAX_CANOPY_DEPTH, Scatter};

use timberline_import::Result;

use super::imagery::Imagery;
use crate::noise::{Noise, smoothstep};
use crate::warp::STEP;
use crate::window::{Region, Window};
use crate::{Heightfield, srgb};

/// How a model looks from afar.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Crown {
    /// Its mean linear albedo.
    pub color: Vec3,
    /// The area that it hides from above.
    pub top_m2: f32,
    /// The area that it hides from the side.
    pub side_m2: f32,
}

/// A forest or ground cover, with what only baking needs.
pub struct Forest {
    /// Its rules.
    pub scatter: Scatter,
    /// One for each species.
    pub crowns: Vec<Crown>,
    /// Grey levels that scale its density.
    pub mask: Option<Imagery>,
    /// It grows only where a map's [`LandCover`](super::LandCover) says.
    pub is_mapped: bool,
}

/// The sizes of a pattern's features, for forests and for ground cover.
const STAND_M: [f32; 2] = [170.0, 40.0];
const CLEARING_M: [f32; 2] = [420.0, 60.0];

impl Forest {
    /// How much denser than its average a forest is at its densest. Clearings and thin stands make up the rest.
    pub const PEAK_OVER_MEAN: f32 = 1.28;

    pub(super) fn mean_per_m2(&self) -> f32 {
        self.scatter.peak_per_m2 / Self::PEAK_OVER_MEAN
    }

    /// How it grows where a map gives it a share of the ground. The map has its own clearings.
    pub(super) fn mapped_growth(&self, position: DVec2, share: f32) -> Growth {
        if share == 0.0 {
            return Growth::default();
        }
        let stand = Noise::new(self.scatter.seed as u32).cells(position.as_vec2() / STAND_M[1]);
        Growth::new(share / Self::PEAK_OVER_MEAN, stand.random.x, 0.8 + 0.3 * stand.random.y)
    }

    /// Its density, stand and size at each sample of a region. `heights` reach a sample beyond that, and `all` are all
    /// the forests, this one included.
    pub(super) fn growth(
        &self,
        field: &Heightfield,
        heights: &Window<f32>,
        region: Region,
        all: &[Forest],
    ) -> Result<Window<Growth>> {
        if self.is_mapped {
            return Ok(Window::from_fn(region, |_| Growth::default()));
        }
        let Scatter { altitude_m: [lowest, highest], max_gradient, seed, range_m, .. } = self.scatter;
        let noise = |salt: u32| Noise::new((seed ^ seed >> 32) as u32 ^ salt.wrapping_mul(0x9e37_79b9));
        let kind = usize::from(range_m.is_some());
        let spacing_m = field.grid.spacing_m as f32;
        // Edges are ragged by this much, and always inwards, so that the limits hold.
        let fringe_m = ((highest - lowest) * 0.1).min(110.0);
        let [[.., bottom], [.., top]] = field.bounds().map(|corner| corner.map(|x| x as f32));
        // An altitude limit gets a ragged edge only if the ground crosses it and no other forest continues beyond it.
        let others =
            || all.iter().filter(|it| !it.is_mapped && it.scatter.range_m == range_m).map(|it| it.scatter.altitude_m);
        let open_above = top > highest && !others().any(|[low, high]| low <= highest && high > highest);
        let open_below = bottom < lowest && !others().any(|[low, high]| high >= lowest && low < lowest);
        let below = |height: f32| if open_above { (highest - height) / fringe_m } else { f32::MAX };
        let above = |height: f32| if open_below { (height - lowest) / fringe_m.min(12.0) } else { f32::MAX };

        let mask = self.mask.as_ref().map(|mask| mask.sample(DVec2::ZERO, 1.0, region, STEP)).transpose()?;

        Ok(Window::from_fn(region, |at| {
            let height = heights[at];
            let gradient = heights.gradient(at).length() / spacing_m;
            let rise_m = gradient * spacing_m * 0.75;
            // The engine applies the exact altitude limits and cleared areas, so samples next to them keep their density.
            let cleared =
                |&area: &[f64; 4]| share_within(field.grid.position(at), 2.0 * field.grid.spacing_m, area) > 0.9999;
            if !(lowest - rise_m..=highest + rise_m).contains(&height)
                || gradient > max_gradient
                || self.scatter.clear.iter().any(cleared)
            {
                return Growth::default();
            }
            let position = field.grid.position(at).as_vec2();
            let ragged = noise(1).fractal(position / 130.0, 3, 0.6) * 0.5 + 0.5;
            let inside = |margin: f32| smoothstep(0.0, 0.5, margin - ragged.clamp(0.0, 1.0) * 0.9);
            let edge_fade =
                inside(below(height)) * inside(above(height)) * inside((1.0 - gradient / max_gradient) * 9.0);

            let clearing = smoothstep(-0.62, -0.48, noise(2).fractal(position / CLEARING_M[kind], 4, 0.6));
            let stand = noise(3).cells((position + ragged * STAND_M[kind] * Vec2::new(0.8, -0.6)) / STAND_M[kind]);
            let crowding = 0.83 + 0.17 * (noise(4).smooth(position / STAND_M[kind]) * 1.6).clamp(-1.0, 1.0);
            let masked = mask.as_ref().map_or(1.0, |mask| grey(mask[at]));
            let stunted = 0.6 + 0.4 * smoothstep(0.0, 3.0, below(height));
            let size = (0.86 + 0.3 * stand.random.y) * if range_m.is_some() { 1.0 } else { stunted };
            Growth::new(edge_fade * clearing * crowding * masked, stand.random.x, size)
        }))
    }

    /// For each stand: the sums, over the species in it, of colour times area from above, and of that area.
    fn stand_canopies(&self) -> [Vec4; 16] {
        let weighted = |species: usize| self.crowns[species].color.extend(1.0) * self.crowns[species].top_m2;
        let mixed: Vec4 = self.scatter.species.iter().enumerate().map(|(index, it)| weighted(index) * it.share).sum();
        std::array::from_fn(|stand| {
            let quantiles = (0..16).map(|within| (stand as f32 + (within as f32 + 0.5) / 16.0) / 16.0);
            let pure: Vec4 = quantiles.map(|quantile| weighted(self.scatter.species_at(quantile))).sum();
            mixed.lerp(pure / 16.0, Scatter::STAND_PURITY)
        })
    }
}

/// A mask's grey level in sRGB, as an image editor shows it.
fn grey(linear: Vec4) -> f32 {
    f32::from(srgb::encode(Vec3::splat(linear.truncate().element_sum() / 3.0), 1.0)[0]) / 255.0
}

/// A texel of the canopy map from colour times optical depth, and that depth.
fn encode(sum: Vec4) -> [u8; 4] {
    srgb::encode(sum.truncate() / sum.w.max(1e-12), (sum.w / MAX_CANOPY_DEPTH).sqrt())
}

/// The optical depth of texels with no forest. It is above 0 so that they keep a colour for filtering at the forest's edge.
const TRACE: f32 = 1e-6;

/// The map that [`Tile::canopy`](timberline_format::landscape::Tile::canopy) describes, if there is any forest.
pub(super) fn canopy(
    grid: &Grid,
    forests: &[Forest],
    growth: &[Window<Growth>],
    region: Region,
) -> Option<Window<[u8; 4]>> {
    let forests = forests.iter().zip(growth).filter(|(forest, _)| forest.scatter.range_m.is_none());
    let forests: Vec<_> = forests.map(|(forest, growth)| (&forest.scatter, forest.stand_canopies(), growth)).collect();
    let usual: Vec4 = forests.first()?.1.iter().sum();
    let spread = 1.0 + Growth::SIZE_SPREAD.powi(2) / 3.0;
    Some(Window::from_fn(region, |at| {
        let sums = forests.iter().filter(|(.., growth)| growth[at].density > 0).map(|(scatter, stands, growth)| {
            let growth = growth[at];
            let position = grid.position(at);
            let cleared: f64 = scatter.clear.iter().map(|&area| share_within(position, grid.spacing_m, area)).sum();
            let open = (1.0 - cleared as f32).max(0.0);
            let per_m2 = scatter.peak_per_m2 * f32::from(growth.density) / 255.0 * open;
            stands[(growth.stand(0.5) * 16.0) as usize] * (per_m2 * growth.size().powi(2) * spread)
        });
        encode(sums.sum::<Vec4>() + usual / usual.w.max(TRACE) * TRACE)
    }))
}

/// Averages cover rather than depth: half dense forest and half meadow is not a thinner forest all over.
pub(super) fn halve_canopy(canopy: &Window<[u8; 4]>, region: Region) -> Window<[u8; 4]> {
    let cover = |byte: usize| 1.0 - (-(byte as f32 / 255.0).powi(2) * MAX_CANOPY_DEPTH).exp() + TRACE;
    let covers: [f32; 256] = std::array::from_fn(cover);
    canopy.halved(
        region,
        |texel| srgb::decode(&texel).extend(1.0) * covers[usize::from(texel[3])],
        |mean| encode(mean / mean.w * (-(1.0 - mean.w).ln()).max(TRACE)),
    )
}

/// The share of the square around `position` that lies in a rectangle.
fn share_within(position: DVec2, edge_m: f64, [west, south, east, north]: [f64; 4]) -> f64 {
    let overlap =
        (position + edge_m * 0.5).min(DVec2::new(east, north)) - (position - edge_m * 0.5).max(DVec2::new(west, south));
    overlap.max(DVec2::ZERO).element_product() / (edge_m * edge_m)
}
