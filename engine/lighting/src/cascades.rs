//! Fitting the sun's shadow maps to the camera.
//!
//! Each cascade holds the sphere around one slice of the camera's view, so its size does not change as the camera
//! turns. It moves in whole texels of a grid that is fixed in the world, so the edges of shadows do not crawl.

use glam::{DMat3, DVec3, Mat4, Vec4};
use timberline_scene::{Camera, Content, ShadowProjections};
use timberline_spatial::Frustum;

use crate::settings::Preset;
use crate::uniforms::CascadeUniform;

/// The share of a cascade's reach in which the next fades in.
const BLEND: f64 = 0.15;

/// Room for the filter and the normal offset.
const MARGIN_TEXELS: f64 = 8.0;

pub(crate) struct Cascade {
    pub frustum: Frustum,
    pub content: Content,
    pub clip_from_world: Mat4,
    /// Right, up and towards the light.
    pub axes: DMat3,
    pub uniform: CascadeUniform,
}

pub(crate) struct Fit<'a> {
    pub camera: &'a Camera,
    pub aspect: f64,
    pub to_light: DVec3,
    /// A corner of the texel grids.
    pub anchor: DVec3,
    pub preset: &'a Preset,
}

impl Fit<'_> {
    pub fn cascades(&self, reach: ShadowProjections, out: &mut Vec<Cascade>) {
        let far_m = self.camera.far_m.map_or(1e6, |far_m| far_m / (1.0 - BLEND));
        let [all_m, terrain_m] = [reach.distance_m, reach.terrain_distance_m].map(|m| f64::from(m.max(0.0)).min(far_m));
        let count = self.preset.cascades as i32;
        let mut start_m = 0.0;
        let mut add = |end_m: f64, content| {
            if end_m > start_m {
                out.push(self.cascade(start_m * (1.0 - BLEND), end_m, content));
                start_m = end_m;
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
    }

    fn cascade(&self, start_m: f64, end_m: f64, content: Content) -> Cascade {
        let (camera, to_light, size_px) = (self.camera, self.to_light, f64::from(self.preset.shadow_size_px));
        let spread = camera.tan_half_fov().powi(2) * (1.0 + self.aspect * self.aspect);
        let center_m = (0.5 * (start_m + end_m) * (1.0 + spread)).min(end_m);
        let sphere_m = ((end_m - center_m).powi(2) + end_m * end_m * spread).sqrt();
        let texel_m = 2.0 * sphere_m / (size_px - 2.0 * MARGIN_TEXELS);
        let half_m = 0.5 * size_px * texel_m;

        let right = DVec3::Z.cross(to_light).try_normalize().unwrap_or(DVec3::X);
        let axes = DMat3::from_cols(right, to_light.cross(right), to_light);
        let on_grid = axes.transpose() * (camera.eye - self.anchor + camera.forward * center_m) / texel_m;
        let center = self.anchor - camera.eye + axes * (on_grid.round() * texel_m);

        let row = |axis: DVec3, offset: f64| (axis / half_m).extend(offset - axis.dot(center) / half_m).as_vec4();
        let [x, y, z] = [row(right, 0.0), row(-axes.y_axis, 0.0), row(to_light * 0.5, 0.5)];
        let sides = [right, -right, axes.y_axis, -axes.y_axis, to_light].into_iter();
        let boxed = sides.fold(Frustum::EVERYTHING, |frustum, inward| {
            frustum.with_plane(inward, camera.eye + center - inward * half_m)
        });
        // The terrain that a far cascade draws is coarser than the terrain that it shades.
        let bias_texels = if content == Content::ALL { 0.6 } else { 1.5 };
        Cascade {
            frustum: self.trim(boxed, start_m, end_m, MARGIN_TEXELS * texel_m),
            content,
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

    /// Adds the planes of the camera's slice that the light shines out through. What lies beyond one of those casts
    /// its shadow further beyond.
    fn trim(&self, frustum: Frustum, start_m: f64, end_m: f64, margin_m: f64) -> Frustum {
        let mut slice = *self.camera;
        (slice.near_m, slice.far_m) = (start_m, Some(end_m));
        let planes = slice.frustum(self.aspect);
        planes
            .planes()
            .iter()
            .filter(|plane| plane.truncate().dot(self.to_light) >= 0.0)
            .fold(frustum, |frustum, plane| {
                frustum.with_plane(plane.truncate(), plane.truncate() * -(plane.w + margin_m))
            })
    }
}
