//! Fitting the sun's shadow maps to the camera.
//!
//! Each cascade holds the sphere around one slice of the camera's view, so its size does not change as the camera
//! turns. It moves in whole texels of a grid that is fixed in the world, so the edges of shadows do not crawl.
//!
//! In moving pictures the distant ones are a little larger than that, and stay where they are until the slice leaves
//! them. While they stay and their casters do too, they need not be drawn.

use glam::{DMat3, DVec3, Mat4, Vec4};
use timberline_scene::{Camera, Content, ShadowProjections};
use timberline_spatial::Frustum;

use crate::settings::Preset;
use crate::uniforms::CascadeUniform;

/// The share of a cascade's reach in which the next fades in.
const BLEND: f64 = 0.15;

/// Room for the filter and the normal offset.
const MARGIN_TEXELS: f64 = 8.0;

/// The share by which a cascade that may stay is larger than its slice.
const SLACK: f64 = 0.08;
/// It moves on once the eye has gone this share of the way to the slice, since LODs follow the eye.
const EYE_SLACK: f64 = 0.1;
/// In texels of this size the wind does not show.
const CALM_TEXEL_M: f64 = 1.0;

/// The part of the camera's view that one cascade shades.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slice {
    start_m: f64,
    end_m: f64,
    pub content: Content,
    to_light: DVec3,
    texel_m: f64,
    /// 0 unless it may stay.
    slack_m: f64,
}

/// Where a cascade is in the world.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub slice: Slice,
    /// Around all that can cast a shadow into the slice.
    pub frustum: Frustum,
    center: DVec3,
    eye: DVec3,
    corners: [DVec3; 8],
}

pub(crate) struct Cascade {
    pub place: Place,
    /// Whether its map is where it was in the last frame.
    pub has_stayed: bool,
    pub clip_from_world: Mat4,
    /// Right, up and towards the light.
    pub axes: DMat3,
    pub uniform: CascadeUniform,
}

impl Cascade {
    pub fn may_stay(&self) -> bool {
        self.place.slice.slack_m > 0.0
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
}

impl Fit<'_> {
    /// Replaces the last frame's cascades.
    pub fn cascades(&self, reach: ShadowProjections, cascades: &mut Vec<Cascade>) {
        let far_m = self.camera.far_m.map_or(1e6, |far_m| far_m / (1.0 - BLEND));
        let [all_m, terrain_m] = [reach.distance_m, reach.terrain_distance_m].map(|m| f64::from(m.max(0.0)).min(far_m));
        let (count, old_count) = (self.preset.cascades as i32, cascades.len());
        let (mut start_m, mut added) = (0.0, 0);
        let mut add = |end_m: f64, content| {
            if end_m > start_m {
                let is_distant = added + 1 >= count as usize;
                let cascade = self.cascade(start_m * (1.0 - BLEND), end_m, content, is_distant, cascades.get(added));
                match cascades.get_mut(added) {
                    Some(old) => *old = cascade,
                    None => cascades.push(cascade),
                }
                (start_m, added) = (end_m, added + 1);
            }
        };
        let ratio: f64 = if count > 3 { 4.0 } else { 6.0 };
        (1..=count).for_each(|index| add(all_m * ratio.powi(index - count), Content::ALL));
        if terrain_m > all_m {
            let (count, near_m) = (self.preset.terrain_cascades, all_m.max(terrain_m / 100.0));
            for index in 1..=count {
                add(near_m * (terrain_m / near_m).powf(f64::from(index) / f64::from(count)), Content::TERRAIN);
            }
        }
        cascades.truncate(added);
        // With another number of layers, the maps are another image.
        cascades.iter_mut().for_each(|cascade| cascade.has_stayed &= added == old_count);
    }

    fn cascade(&self, start_m: f64, end_m: f64, content: Content, is_distant: bool, old: Option<&Cascade>) -> Cascade {
        let (camera, to_light, size_px) = (self.camera, self.to_light, f64::from(self.preset.shadow_size_px));
        let spread = camera.tan_half_fov().powi(2) * (1.0 + self.aspect * self.aspect);
        let center_m = (0.5 * (start_m + end_m) * (1.0 + spread)).min(end_m);
        let sphere_m = ((end_m - center_m).powi(2) + end_m * end_m * spread).sqrt();
        let shows_wind = !self.is_calm && content == Content::ALL && 2.0 * sphere_m / size_px < CALM_TEXEL_M;
        let slack_m = if self.is_moving && is_distant && !shows_wind { sphere_m * SLACK } else { 0.0 };
        let texel_m = 2.0 * (sphere_m + slack_m) / (size_px - 2.0 * MARGIN_TEXELS);
        let half_m = 0.5 * size_px * texel_m;
        let right = DVec3::Z.cross(to_light).try_normalize().unwrap_or(DVec3::X);
        let axes = DMat3::from_cols(right, to_light.cross(right), to_light);

        let (slice, corners) =
            (Slice { start_m, end_m, content, to_light, texel_m, slack_m }, self.corners(start_m, end_m));
        let kept = old.map(|old| old.place).filter(|old| {
            old.slice == slice
                && old.eye.distance(camera.eye) < start_m * EYE_SLACK
                && old.corners.iter().zip(corners).all(|(then, now)| then.distance(now) < slack_m)
        });
        let place = kept.unwrap_or_else(|| {
            let on_grid = axes.transpose() * (camera.eye - self.anchor + camera.forward * center_m) / texel_m;
            let frustum = casters(&corners, to_light, MARGIN_TEXELS * texel_m + slack_m);
            Place { slice, frustum, center: self.anchor + axes * (on_grid.round() * texel_m), eye: camera.eye, corners }
        });

        let center = place.center - camera.eye;
        let row = |axis: DVec3, offset: f64| (axis / half_m).extend(offset - axis.dot(center) / half_m).as_vec4();
        let [x, y, z] = [row(right, 0.0), row(-axes.y_axis, 0.0), row(to_light * 0.5, 0.5)];
        // The terrain that a far cascade draws is coarser than the terrain that it shades.
        let bias_texels = if content == Content::ALL { 0.6 } else { 1.5 };
        Cascade {
            place,
            has_stayed: kept.is_some(),
            clip_from_world: Mat4::from_cols(x, y, z, Vec4::W).transpose(),
            axes,
            uniform: CascadeUniform {
                offset: [0.5 + 0.5 * x.w, 0.5 + 0.5 * y.w, z.w],
                scale: (0.5 / half_m) as f32,
                end_m: end_m as f32,
                blend_m: (end_m * (1.0 - BLEND)) as f32,
                texel_m: texel_m as f32,
                bias_m: (bias_texels * texel_m) as f32,
            },
        }
    }

    /// The bits of a corner's index say whether it is right, up and far.
    fn corners(&self, start_m: f64, end_m: f64) -> [DVec3; 8] {
        let (camera, tan) = (self.camera, self.camera.tan_half_fov());
        std::array::from_fn(|corner| {
            let side = |bit: usize| if corner >> bit & 1 == 0 { -tan } else { tan };
            let ray = camera.forward + camera.right() * side(0) * self.aspect + camera.up * side(1);
            camera.eye + ray * if corner < 4 { start_m.max(end_m * 1e-3) } else { end_m }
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
        let (along, a, b) = (index / 4, index & 1, index >> 1 & 1);
        let (first, second) = ((along + 1) % 3, (along + 2) % 3);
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
