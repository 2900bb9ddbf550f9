//! The frame's point and spot lights, and the choice of those that cast shadows.

use glam::{DVec3, Mat4, Vec3};
use timberline_scene::{Camera, ISceneParser, Light, View};

use crate::uniforms::LightRecord;

/// A wider cone takes six views, as a point light does.
const WIDEST_SPOT_DEG: f32 = 65.0;

/// One view of a light's shadow.
pub(crate) struct LightView {
    pub camera: Camera,
}

impl LightView {
    pub fn clip_from_world(&self, eye: DVec3) -> Mat4 {
        let rotation = Mat4::from_mat3(self.camera.view_rotation());
        self.camera.projection(1.0) * rotation * Mat4::from_translation((eye - self.camera.eye).as_vec3())
    }
}

fn view_count(light: &Light) -> usize {
    if light.spot.is_some_and(|spot| spot.outer_deg <= WIDEST_SPOT_DEG) { 1 } else { 6 }
}

/// In the order that `light_shadow` expects.
fn views_of(light: &Light) -> impl Iterator<Item = LightView> {
    let axes = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z];
    let cone = light.spot.filter(|_| view_count(light) == 1);
    axes.into_iter().take(view_count(light)).map(move |axis| {
        let (forward, half_deg) = cone.map_or((axis, 45.0), |spot| (spot.direction.as_dvec3(), spot.outer_deg));
        let mut camera = Camera::look_at(light.position, light.position + forward);
        // The margin is for the filter. What is very near is the lamp itself.
        camera.fov_deg = 2.0 * f64::from(half_deg + 2.0);
        camera.near_m = (f64::from(light.range_m) * 0.02).min(0.6);
        camera.far_m = Some(light.range_m.into());
        LightView { camera }
    })
}

fn record_of(light: &Light, eye: DVec3) -> LightRecord {
    let (cone_axis, cone_offset) = light.spot.map_or((Vec3::ZERO, 1.0), |spot| {
        let [inner, outer] = [spot.inner_deg, spot.outer_deg].map(|angle| angle.to_radians().cos());
        let scale = 1.0 / (inner - outer).max(1e-3);
        (spot.direction * scale, -outer * scale)
    });
    LightRecord {
        position: (light.position - eye).as_vec3().into(),
        range_m: light.range_m,
        intensity_cd: light.intensity_cd.into(),
        first_view: 0,
        cone_axis: cone_axis.into(),
        cone_offset,
    }
}

/// Lights are known only after `prepare_scene`, which must already have their shadow views. So the casters are
/// chosen one frame ahead.
#[derive(Default)]
pub(crate) struct Lights {
    /// Those that reach into the camera's view.
    pub records: Vec<LightRecord>,
    /// The shadow views of this frame.
    pub views: Vec<LightView>,
    casters: Vec<Light>,
    next_casters: Vec<Light>,
    candidates: Vec<(f32, usize)>,
}

impl Lights {
    /// Takes up the last frame's choice of casters.
    pub fn begin(&mut self, max_views: usize) {
        self.casters.clear();
        self.views.clear();
        for light in &self.next_casters {
            if self.views.len() + view_count(light) <= max_views {
                self.casters.push(*light);
                self.views.extend(views_of(light));
            }
        }
    }

    /// True if the next frame would have the same casters.
    pub fn is_settled(&self) -> bool {
        self.casters == self.next_casters
    }

    /// Reads the scene's lights. One that is much dimmer than `daylight_lux` casts no shadow.
    pub fn gather(&mut self, scene: &dyn ISceneParser, view: &View, max_views: usize, daylight_lux: f32) {
        self.records.clear();
        self.candidates.clear();
        for index in 0..scene.light_count() {
            let light = scene.light(index);
            let shines =
                light.range_m > 0.0 && light.intensity_cd.is_finite() && light.intensity_cd.max_element() > 0.0;
            if !(shines
                && light.position.is_finite()
                && view.frustum.touches_sphere(light.position, light.range_m.into()))
            {
                continue;
            }
            let mut record = record_of(&light, view.eye);
            let distance_m = Vec3::from(record.position).length();
            let is_near = light.range_m * view.focal_px > 40.0 * distance_m;
            // Its light on things two metres away.
            if is_near && light.intensity_cd.max_element() / 4.0 > 0.02 * daylight_lux {
                self.candidates.push((light.intensity_cd.max_element() / distance_m.max(1.0).powi(2), index));
                record.first_view = self.follow(&light);
            }
            self.records.push(record);
        }

        self.candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        self.next_casters.clear();
        let mut room = max_views;
        for light in self.candidates.iter().take(max_views).map(|&(_, index)| scene.light(index)) {
            if let Some(rest) = room.checked_sub(view_count(&light)) {
                room = rest;
                self.next_casters.push(light);
            }
        }
    }

    /// If `light` is a caster, moves its views to where it is now, and gives the first as the shader counts them.
    fn follow(&mut self, light: &Light) -> i32 {
        let mut first = 0;
        for caster in &self.casters {
            let is_same = caster.id == light.id && (caster.position == light.position || light.id != 0);
            if is_same && view_count(caster) == view_count(light) {
                self.views[first..].iter_mut().zip(views_of(light)).for_each(|(view, now)| *view = now);
                return (first as i32 + 1) * if view_count(light) == 1 { 1 } else { -1 };
            }
            first += view_count(caster);
        }
        0
    }
}
