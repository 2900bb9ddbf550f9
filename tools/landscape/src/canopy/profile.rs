//! Profiles: how the trees of a stand look, height by height.

use glam::Vec3;
use timberline_format::landscape::{Growth, Scatter};
use timberline_scene::canopy::{BAND_POINTS, ELEVATIONS, HEIGHT_BANDS, PROFILE_PX};
use timberline_scene::{Texture, TextureFormat};

use crate::imposter::{Surface, SurfacePoint, outline};
use crate::srgb;

const AZIMUTHS: u32 = 7;
/// About how many points are kept of each elevation.
const KEPT_POINTS: usize = 4096;
/// A crowns texture has a byte for the profile, so more forests than this get one profile each.
const MOST_FORESTS_WITH_STANDS: usize = 16;

/// A point of a model that is seen, as a profile stores it.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
struct Point {
    height_m: f32,
    color: [u8; 4],
    normal: [u8; 4],
}

impl From<SurfacePoint> for Point {
    fn from(point: SurfacePoint) -> Self {
        Self {
            height_m: point.height_m,
            color: srgb::unorm(point.albedo.map(f32::sqrt).extend(point.translucency).into()),
            normal: srgb::unorm((point.normal * 0.5 + 0.5).extend(point.roughness).into()),
        }
    }
}

/// A point, and the area that it stands for.
type Weighted = (Point, f32);

/// A model from one elevation, and from all around.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct View {
    /// Spread evenly over its outline, from the top.
    points: Vec<Point>,
    /// The area that each stands for.
    each_m2: f32,
    solidity: f32,
}

/// A model from each of a profile's elevations.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct CrownViews(Vec<View>);

impl CrownViews {
    /// Looks at a model from all around.
    pub fn of(surfaces: &[Surface<'_>]) -> Self {
        let view = |elevation: u32| {
            let sine = elevation as f32 / (ELEVATIONS - 1) as f32;
            let mut points = Vec::new();
            let mut area_m2 = 0.0;
            let mut solidity = 0.0;
            for azimuth in 0..AZIMUTHS {
                let level = glam::Vec2::from_angle((azimuth as f32 + 0.3) / AZIMUTHS as f32 * std::f32::consts::TAU);
                let seen = outline(surfaces, (level * (1.0 - sine * sine).sqrt()).extend(sine));
                points.extend(seen.points);
                area_m2 += seen.area_m2 / AZIMUTHS as f32;
                solidity += seen.solidity / AZIMUTHS as f32;
            }
            points.sort_by(|a, b| b.height_m.total_cmp(&a.height_m));
            let step = points.len().div_ceil(KEPT_POINTS).max(1);
            let kept: Vec<Point> = points.into_iter().step_by(step).map(Point::from).collect();
            let each_m2 = area_m2 / kept.len().max(1) as f32;
            View { points: kept, each_m2, solidity }
        };
        Self((0..ELEVATIONS).map(view).collect())
    }

    fn top_m(&self) -> f32 {
        self.0.iter().filter_map(|view| view.points.first()).map(|point| point.height_m).fold(1e-3, f32::max)
    }
}

/// The profiles of a landscape's forests.
pub struct Profiles {
    /// All of them.
    pub texture: Texture,
    /// For each, the height of its tallest tree at a size of 1.
    pub heights_m: Vec<f32>,
    /// For each forest and each of its stands, the index of its profile.
    pub stands: Vec<[u8; 16]>,
}

impl Profiles {
    /// Each forest comes with the views of its species. `None` if there is no forest.
    pub fn new(forests: &[(&Scatter, Vec<&CrownViews>)]) -> Option<Self> {
        let purity = if forests.len() <= MOST_FORESTS_WITH_STANDS { Scatter::STAND_PURITY } else { 0.0 };
        let mut texels = Vec::new();
        let mut heights_m = Vec::new();
        let mut stands = Vec::new();
        for (scatter, views) in forests {
            let mut last_shares = Vec::new();
            stands.push(std::array::from_fn(|stand| {
                let shares = species_shares(scatter, stand, purity);
                if shares != last_shares {
                    let top_m = views.iter().map(|it| it.top_m()).fold(0.0, f32::max) * (1.0 + Growth::SIZE_SPREAD);
                    texels.extend((0..ELEVATIONS as usize).flat_map(|it| rows(views, &shares, it, top_m)));
                    heights_m.push(top_m);
                    last_shares = shares;
                }
                (heights_m.len() - 1) as u8
            }));
        }
        let size_px = [PROFILE_PX, texels.len() as u32 / PROFILE_PX];
        Some(Self { texture: Texture::new(TextureFormat::Rgba8, size_px, 1, texels.into())?, heights_m, stands })
    }
}

fn species_shares(scatter: &Scatter, stand: usize, purity: f32) -> Vec<f32> {
    let mut shares: Vec<_> = scatter.species.iter().map(|species| species.share * (1.0 - purity)).collect();
    for within in 0..16 {
        shares[scatter.species_at((stand as f32 + (within as f32 + 0.5) / 16.0) / 16.0)] += purity / 16.0;
    }
    shares
}

/// The three rows of one elevation.
fn rows(views: &[&CrownViews], shares: &[f32], elevation: usize, top_m: f32) -> Vec<[u8; 4]> {
    let mut areas_m2 = vec![0.0; PROFILE_PX as usize - 1];
    let mut bands = vec![Vec::new(); HEIGHT_BANDS as usize];
    let mut mean_solidity = 0.0_f32;
    for (views, share) in views.iter().zip(shares) {
        let View { points, each_m2, solidity } = &views.0[elevation];
        mean_solidity += solidity * share;
        for (index, &point) in points.iter().enumerate().filter(|(_, point)| point.height_m > 0.0) {
            // Each point is taken from a tree of another size.
            let scale = 1.0 + Growth::SIZE_SPREAD * ((index as f32 * 0.618_034).fract() * 2.0 - 1.0);
            let from_top = (1.0 - point.height_m * scale / top_m).clamp(0.0, 0.9999);
            let area_m2 = each_m2 * share * scale * scale;
            areas_m2[(from_top * (PROFILE_PX - 2) as f32) as usize + 1] += area_m2;
            bands[(from_top * HEIGHT_BANDS as f32) as usize].push((point, area_m2));
        }
    }
    let above_m2 = areas_m2.iter().scan(0.0_f32, |sum_m2, area_m2| {
        *sum_m2 += area_m2;
        Some(sum_m2.to_le_bytes())
    });
    let nearest = |band: usize| (0..bands.len()).filter(|&it| !bands[it].is_empty()).min_by_key(|it| it.abs_diff(band));
    let row = |choose: fn(&mut [Weighted]) -> Vec<[u8; 4]>| {
        let band = |band| nearest(band).map_or(vec![[0; 4]; BAND_POINTS as usize], |it| choose(&mut bands[it].clone()));
        (0..bands.len()).flat_map(band).collect::<Vec<_>>()
    };
    std::iter::once(mean_solidity.to_le_bytes()).chain(above_m2).chain(row(colors)).chain(row(normals)).collect()
}

/// The points at evenly spaced shares of the total weight.
fn quantiles(points: &[Weighted], count: u32) -> impl Iterator<Item = Point> {
    let total: f32 = points.iter().map(|&(_, weight)| weight).sum();
    let mut at = 0;
    let mut sum = points[0].1;
    (0..count).map(move |index| {
        while sum < (index as f32 + 0.5) / count as f32 * total && at + 1 < points.len() {
            at += 1;
            sum += points[at].1;
        }
        points[at].0
    })
}

/// In order of hue, so that neighbours are of one species, with the bark spread evenly among the leaves.
fn colors(points: &mut [Weighted]) -> Vec<[u8; 4]> {
    let hue = |[red, green, ..]: [u8; 4]| u32::from(red) * 16 / (u32::from(red) + u32::from(green) + 1);
    points.sort_by_key(|(point, _)| (point.color[3] > 0, hue(point.color), point.normal[0]));
    let mut chosen: Vec<_> = quantiles(points, BAND_POINTS).collect();
    match_mean_color(&mut chosen, points);
    let kinds = chosen.chunk_by(|a, b| (a.color[3] > 0) == (b.color[3] > 0));
    let ranked =
        kinds.flat_map(|kind| (0..).zip(kind).map(|(index, it)| ((index * 2 + 1) * 512 / kind.len(), it.color)));
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, color)| color).collect()
}

/// A square grid, in which they turn upwards from row to row, and rightwards along a row, as they do across a crown.
fn normals(points: &mut [Weighted]) -> Vec<[u8; 4]> {
    let edge = BAND_POINTS.isqrt();
    points.sort_by_key(|(point, _)| point.normal[1]);
    let mut many: Vec<_> = quantiles(points, BAND_POINTS * 15).map(|point| (point, 1.0)).collect();
    let rows = many.chunks_mut(edge as usize * 15).flat_map(|row| {
        row.sort_by_key(|(point, _)| point.normal[0]);
        quantiles(row, edge).map(|point| point.normal).collect::<Vec<_>>()
    });
    rows.collect()
}

/// Scales the albedos of `chosen` so that their mean is that of all `points`.
fn match_mean_color(chosen: &mut [Point], points: &[Weighted]) {
    let total: f32 = points.iter().map(|&(_, weight)| weight).sum();
    let albedo = |point: &Point| Vec3::from([0, 1, 2].map(|channel| f32::from(point.color[channel]).powi(2)));
    let wanted = points.iter().map(|(point, weight)| albedo(point) * *weight).sum::<Vec3>() / total;
    let own = chosen.iter().map(albedo).sum::<Vec3>() / chosen.len() as f32;
    for point in chosen {
        let scaled = (albedo(point) * wanted / own.max(Vec3::splat(1e-3))).to_array();
        point.color[..3].copy_from_slice(&scaled.map(|channel| (channel.sqrt() + 0.5) as u8));
    }
}
