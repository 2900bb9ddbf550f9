//! Fitting the sun's shadow maps to the camera.
//!
//! Each cascade holds the sphere around one slice of the camera's view, so its size does not change as the camera
//! turns. It moves in whole texels of a grid that is fixed in the world, so the edges of shadows do not crawl.
//!
//! In moving pictures the distant ones are a little larger than that, and stay where they are until the slice leaves
//! them. While they stay and their casters do too, they need not be drawn.
//!
//! A long lens or a parallel projection shows nothing near its eye, so its cascades are fitted to the distances that
//! its depth buffer was measured to hold.

use glam::{DMat3, DVec3, Mat4, Vec4};
use timberline_scene::{Camera, Content, ShadowProjections};
use timberline_spatial::Frustum;

use crate::settings::Preset;
use crate::uniforms::CascadeUniform;

/// The share of a cascade's reach in which the next fades in.
const BLEND: f64 = 0.15;

/// A margin for the filter and the normal offset.
const MARGIN_TEXELS: f64 = 8.0;

/// The share by which a cascade that may stay is larger than its slice.
const SLACK: f64 = 0.08;
/// Such a cascade moves once the eye has gone this share of the way to the slice, since LODs follow the eye.
const EYE_SLACK: f64 = 0.1;
/// In texels of this size the wind does not show.
const CALM_TEXEL_M: f64 = 1.0;

/// The preset's terrain cascades end here. A longer reach adds one, so that it does not blur the nearer hills.
const USUAL_TERRAIN_M: f64 = 40_000.0;

/// The tangent of half of the ordinary lens's 60°, for which a scene gives the reach of its shadows.
const ORDINARY_TAN: f64 = 0.577_350_269_189_625_8;

/// True if a camera's cascades need the distances of what it shows.
pub(crate) fn needs_depth_range(camera: &Camera) -> bool {
    camera.ortho_height_m.is_some() || camera.fov_deg < 30.0
}

/// How far from an ordinary lens a view is as tall as this camera's is at a distance.
fn ordinary_distance_m(camera: &Camera, distance_m: f64) -> f64 {
    camera.half_height_m(distance_m) / ORDINARY_TAN
}

/// Measured distances with a margin, rounded so that they seldom change. `old` is kept while it fits.
pub(crate) fn padded_depth_range(camera: &Camera, [near_m, far_m]: [f64; 2], old: Option<[f64; 2]>) -> [f64; 2] {
    let step = |length_m: f64| (length_m.max(1e-3) / 16.0).log2().ceil().exp2();
    let width_m = ordinary_distance_m(camera, near_m);
    // The near end has the finest cascade, so a far horizon must not coarsen its steps.
    let near_step_m = step((far_m - near_m).min(3.0 * width_m) + width_m);
    let far_step_m = step(far_m - near_m + width_m);
    let fits = |old: &[f64; 2]| {
        (0.0..3.0 * near_step_m).contains(&(near_m - old[0])) && (0.0..3.0 * far_step_m).contains(&(old[1] - far_m))
    };
    old.filter(fits).unwrap_or([
        ((near_m / near_step_m - 0.5).floor() * near_step_m).max(0.0),
        (far_m / far_step_m + 0.5).ceil() * far_step_m,
    ])
}

/// The part of the camera's view that one cascade shades.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slice {
    start_m: f64,
    /// Where the next cascade starts to fade in.
    blend_m: f64,
    end_m: f64,
    pub content: Content,
    to_light: DVec3,
    texel_m: f64,
    /// How much larger than the slice its cascade is; 0 unless that may stay.
    slack_m: f64,
}

/// Where a cascade is in the world.
#[derive(Clone, Copy)]
pub(crate) struct Volume {
    pub slice: Slice,
    /// Around all that can cast a shadow into the slice.
    pub frustum: Frustum,
    center: DVec3,
    eye: DVec3,
    corners: [DVec3; 8],
}

pub(crate) struct Cascade {
    pub volume: Volume,
    /// Whether its map is where it was in the last frame.
    pub has_stayed: bool,
    pub clip_from_world: Mat4,
    /// Right, up and towards the light.
    pub axes: DMat3,
    pub uniform: CascadeUniform,
}

impl Cascade {
    pub fn may_stay(&self) -> bool {
        self.volume.slice.slack_m > 0.0
    }
}

pub(crate) struct Fit<'a> {
    pub camera: &'a Camera,
    pub aspect: f64,
    pub to_light: DVec3,
    /// A corner of the texel grids.
    pub anchor: DVec3,
    pub preset: &'a Preset,
    pub is_moving: bool,
    pub is_calm: bool,
    /// The distances along the view axis in which surfaces lie, if they were measured.
    pub visible_m: Option<[f64; 2]>,
}

impl Fit<'_> {
    /// Replaces the last frame's cascades, and gives the distance beyond which only the terrain casts shadows.
    pub fn cascades(&self, reach: ShadowProjections, cascades: &mut Vec<Cascade>) -> f64 {
        let camera = self.camera;
        let [nearest_m, farthest_m] = self.visible_m.unwrap_or([0.0, 1e6]);
        // Cascades are spaced as for an ordinary lens that stands here on the view axis.
        let apex_m = nearest_m - ordinary_distance_m(camera, nearest_m);
        let blend_start = |end_m: f64| end_m - BLEND * (end_m - apex_m);
        let far_m = apex_m + (camera.far_m.unwrap_or(1e6).min(farthest_m).max(nearest_m) - apex_m) / (1.0 - BLEND);

        let [reach_m, terrain_reach_m] = [reach.distance_m, reach.terrain_distance_m].map(|m| f64::from(m.max(0.0)));
        let reach_m = match camera.ortho_height_m {
            _ if reach_m == 0.0 => 0.0,
            Some(height_m) if self.visible_m.is_some() => reach_m.max(8.0 * height_m),
            Some(height_m) => reach_m.max(8.0 * height_m) + 2.0 * camera.eye.z.abs(),
            None if camera.fov_deg < 60.0 => reach_m * ORDINARY_TAN / camera.tan_half_fov(),
            None => reach_m,
        };
        let all_m = (nearest_m + reach_m).min(far_m);
        let terrain_m = (nearest_m + terrain_reach_m).min(far_m);

        let count = self.preset.cascades as i32;
        let old_count = cascades.len();
        let has_hills = terrain_reach_m > 0.0 && camera.ortho_height_m.is_none();
        // The air between a long lens and what it shows still needs the shadows of hills.
        let shades_air = has_hills && apex_m > 0.0;
        let mut last_end_m = if shades_air { 0.0 } else { nearest_m };
        let mut added = 0;
        let mut add = |end_m: f64, content| {
            if end_m > last_end_m {
                let start_m = if added == 0 { last_end_m } else { blend_start(last_end_m).max(0.0) };
                let is_distant = added + 1 >= count as usize + usize::from(shades_air);
                let cascade =
                    self.cascade([start_m, blend_start(end_m), end_m], content, is_distant, cascades.get(added));
                match cascades.get_mut(added) {
                    Some(old) => *old = cascade,
                    None => cascades.push(cascade),
                }
                last_end_m = end_m;
                added += 1;
            }
        };
        if shades_air {
            add(nearest_m, Content::TERRAIN);
        }
        let even_ratio = ((all_m - apex_m) / (nearest_m - apex_m)).powf(1.0 / f64::from(count));
        let ratio = even_ratio.min(if count > 3 { 4.0 } else { 6.0 });
        (1..=count).for_each(|index| add(apex_m + (all_m - apex_m) * ratio.powi(index - count), Content::ALL));
        let usual_m = terrain_m.min(nearest_m + USUAL_TERRAIN_M);
        if usual_m > all_m {
            let count = self.preset.terrain_cascades;
            let near_m = all_m.max(usual_m / 100.0);
            for index in 1..=count {
                add(near_m * (usual_m / near_m).powf(f64::from(index) / f64::from(count)), Content::TERRAIN);
            }
        }
        if terrain_m > usual_m {
            add(terrain_m, Content::TERRAIN);
        }
        cascades.truncate(added);
        // With another number of layers, the maps are another image.
        cascades.iter_mut().for_each(|cascade| cascade.has_stayed &= added == old_count);
        let covers_all = self.visible_m.is_some() && all_m == far_m;
        if covers_all { (nearest_m + reach_m).max(far_m / (1.0 - BLEND)) } else { nearest_m + reach_m }
    }

    fn cascade(
        &self,
        [start_m, blend_m, end_m]: [f64; 3],
        content: Content,
        is_distant: bool,
        old: Option<&Cascade>,
    ) -> Cascade {
        let camera = self.camera;
        let to_light = self.to_light;
        let size_px = f64::from(self.preset.shadow_size_px);
        // The centre of the sphere is as far from the slice's near corners as from its far ones.
        let [near_squared, far_squared] =
            [start_m, end_m].map(|m| camera.half_height_m(m).powi(2) * (1.0 + self.aspect * self.aspect));
        let center_m = (0.5 * (start_m + end_m + (far_squared - near_squared) / (end_m - start_m))).min(end_m);
        let sphere_m = ((end_m - center_m).powi(2) + far_squared).sqrt();
        let shows_wind = !self.is_calm && content == Content::ALL && 2.0 * sphere_m / size_px < CALM_TEXEL_M;
        let slack_m = if self.is_moving && is_distant && !shows_wind { sphere_m * SLACK } else { 0.0 };
        let texel_m = 2.0 * (sphere_m + slack_m) / (size_px - 2.0 * MARGIN_TEXELS);
        let half_m = 0.5 * size_px * texel_m;
        let right = DVec3::Z.cross(to_light).try_normalize().unwrap_or(DVec3::X);
        let axes = DMat3::from_cols(right, to_light.cross(right), to_light);

        let slice = Slice { start_m, blend_m, end_m, content, to_light, texel_m, slack_m };
        let corners = self.corners(start_m, end_m);
        let kept = old.map(|old| old.volume).filter(|old| {
            old.slice == slice
                && old.eye.distance(camera.eye) < start_m * EYE_SLACK
                && old.corners.iter().zip(corners).all(|(then, now)| then.distance(now) < slack_m)
        });
        let volume = kept.unwrap_or_else(|| {
            let on_grid = axes.transpose() * (camera.eye - self.anchor + camera.forward * center_m) / texel_m;
            let frustum = casters(&corners, to_light, MARGIN_TEXELS * texel_m + slack_m);
            Volume {
                slice,
                frustum,
                center: self.anchor + axes * (on_grid.round() * texel_m),
                eye: camera.eye,
                corners,
            }
        });

        let center = volume.center - camera.eye;
        let row = |axis: DVec3, offset: f64| (axis / half_m).extend(offset - axis.dot(center) / half_m).as_vec4();
        let [x, y, z] = [row(right, 0.0), row(-axes.y_axis, 0.0), row(to_light * 0.5, 0.5)];
        // The terrain that a far cascade draws is coarser than the terrain that it shades.
        let bias_texels = if content == Content::ALL { 0.6 } else { 1.5 };
        Cascade {
            volume,
            has_stayed: kept.is_some(),
            clip_from_world: Mat4::from_cols(x, y, z, Vec4::W).transpose(),
            axes,
            uniform: CascadeUniform {
                offset: [0.5 + 0.5 * x.w, 0.5 + 0.5 * y.w, z.w],
                scale: (0.5 / half_m) as f32,
                end_m: end_m as f32,
                blend_m: blend_m as f32,
                texel_m: texel_m as f32,
                bias_m: (bias_texels * texel_m) as f32,
            },
        }
    }

    /// The bits of a corner's index say whether it is right, up and far.
    fn corners(&self, start_m: f64, end_m: f64) -> [DVec3; 8] {
        let camera = self.camera;
        std::array::from_fn(|corner| {
            let distance_m = if corner < 4 { start_m.max(end_m * 1e-3) } else { end_m };
            let half_m = camera.half_height_m(distance_m);
            let side = |bit: usize| if corner >> bit & 1 == 0 { -half_m } else { half_m };
            camera.eye + camera.forward * distance_m + camera.right() * side(0) * self.aspect + camera.up * side(1)
        })
    }
}

/// The volume that a slice sweeps on its way to the light. Nothing outside it can shade the slice.
fn casters(corners: &[DVec3; 8], to_light: DVec3, margin_m: f64) -> Frustum {
    let middle = corners.iter().sum::<DVec3>() / 8.0;
    let inward = |normal: DVec3, point: DVec3| normal.try_normalize().map(|it| it * it.dot(middle - point).signum());
    // A face has the corners in which one bit has one value. It stays if the light shines out through it.
    let face = |axis: usize, value: usize| {
        let [origin, a, b] = [0, 1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3)].map(|it| corners[value << axis | it]);
        inward((a - origin).cross(b - origin), origin).filter(|normal| normal.dot(to_light) >= 0.0).zip(Some(origin))
    };
    let faces = (0..6).filter_map(|index| face(index / 2, index % 2));
    // Where one that stays meets one that does not, their edge is swept into a plane.
    let edges = (0..12).filter_map(|index: usize| {
        let along = index / 4;
        let [a, b] = [index & 1, index >> 1 & 1];
        let [first, second] = [1, 2].map(|step| (along + step) % 3);
        let [start, end] = [0, 1 << along].map(|it| corners[a << first | b << second | it]);
        let is_outline = face(first, a).is_some() != face(second, b).is_some();
        inward((end - start).normalize().cross(to_light), start).filter(|_| is_outline).zip(Some(start))
    });
    let planes = faces.chain(edges).take(Frustum::MAX_PLANES);
    planes.fold(Frustum::EVERYTHING, |all, (normal, point)| all.with_plane(normal, point - normal * margin_m))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn casters_are_what_lies_between_the_slice_and_the_light() {
        let corners = std::array::from_fn(|corner| {
            let side = |bit: usize| (corner >> bit & 1) as f64 * 2.0 - 1.0;
            DVec3::new(side(0), 1.0, side(1) * 0.5) * if corner < 4 { 10.0 } else { 60.0 }
        });
        for to_light in [DVec3::Z, DVec3::Y, DVec3::NEG_Y, DVec3::new(0.5, -0.3, 0.4), DVec3::new(-0.9, 0.7, 0.1)] {
            let to_light = to_light.normalize();
            let frustum = casters(&corners, to_light, 0.01);
            for index in 0..20 * 20 * 20 {
                let point = (glam::IVec3::new(index % 20, index / 20 % 20, index / 400).as_dvec3() - 9.4) * 11.0;
                let depth_m =
                    |at: DVec3| (at.y - at.x.abs()).min(at.y * 0.5 - at.z.abs()).min(at.y - 10.0).min(60.0 - at.y);
                let deepest_m =
                    (0..600).map(|step| depth_m(point - to_light * f64::from(step) * 0.5)).fold(f64::MIN, f64::max);
                if deepest_m.abs() > 1.0 {
                    assert_eq!(frustum.touches_sphere(point, 0.0), deepest_m > 0.0, "{point} under {to_light}");
                }
            }
        }
    }
}
