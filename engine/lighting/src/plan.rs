//! What a frame will draw, worked out on the host before anything is recorded.

use bytemuck::Zeroable;
use glam::{DVec3, Mat4, Vec2};
use timberline_scene::{Camera, Frame, GlobalLighting, ISceneParser, Resources, Sky, ToneMapping, View, ViewKind};

use crate::cascades::{Cascade, Fit};
use crate::clusters::{Clusters, SLICES_PER_OCTAVE};
use crate::daylight::Daylight;
use crate::lights::Lights;
use crate::settings::Preset;
use crate::uniforms::{EnvironmentUniform, ViewUniform};
use crate::{DebugView, Framing, Settings};

/// Shaders get the time and the eye modulo these, since floats cannot hold either whole.
const TIME_PERIOD_S: f64 = 1000.0;
const SPACE_PERIOD_M: f64 = 4096.0;

/// What a frame is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// One of a series.
    Moving,
    /// A picture that depends on no earlier frame.
    Still,
    /// A still of the G-buffer alone.
    Data,
}

pub(crate) struct Plan {
    pub purpose: Purpose,
    pub preset: Preset,
    pub size_px: [u32; 2],
    pub framing: Option<Framing>,
    pub debug_view: Option<DebugView>,
    pub camera: Camera,
    pub time_s: f64,
    pub lighting: GlobalLighting,
    pub daylight: Daylight,
    pub tone: ToneMapping,
    /// The camera's, the cascades', and the lights'.
    pub views: Vec<View>,
    pub cascades: Vec<Cascade>,
    pub lights: Lights,
    pub clusters: Clusters,
    /// The camera and the time of the last frame, if this one continues it.
    pub previous: Option<(Camera, f64)>,
    anchor: DVec3,
    shadow_end_m: f32,
}

/// The `index`th point of a sequence that covers a pixel evenly, around its centre.
fn jitter_px(index: u32) -> Vec2 {
    let halton = |base: u32| {
        let digits = std::iter::successors(Some(index + 1), |rest| Some(rest / base)).take_while(|&rest| rest > 0);
        digits.zip(1..).map(|(rest, place)| (rest % base) as f32 / base.pow(place) as f32).sum::<f32>()
    };
    Vec2::new(halton(2), halton(3)) - 0.5
}

impl Plan {
    pub fn new(preset: Preset) -> Self {
        Self {
            purpose: Purpose::Still,
            preset,
            size_px: [1, 1],
            framing: None,
            debug_view: None,
            camera: Camera::default(),
            time_s: 0.0,
            lighting: GlobalLighting::default(),
            daylight: Daylight::default(),
            tone: ToneMapping::default(),
            views: Vec::new(),
            cascades: Vec::new(),
            lights: Lights::default(),
            clusters: Clusters::default(),
            previous: None,
            anchor: DVec3::ZERO,
            shadow_end_m: 0.0,
        }
    }

    /// Asks the scene what it shows, fits the views to that, and has the scene prepare them.
    pub fn prepare(
        &mut self,
        scene: &mut dyn ISceneParser,
        resources: &mut Resources,
        (settings, preset): (&Settings, Preset),
        size_px: [u32; 2],
        purpose: Purpose,
    ) {
        (self.framing, self.debug_view) =
            (settings.framing.filter(|_| purpose == Purpose::Moving), settings.debug_view);
        let size_px = self.framing.map_or(size_px, |framing| framing.size_px);
        let continues =
            (self.purpose, purpose, self.size_px, self.preset) == (Purpose::Moving, Purpose::Moving, size_px, preset);
        self.previous = continues.then_some((self.camera, self.time_s));
        (self.purpose, self.preset, self.size_px) = (purpose, preset, size_px);
        (self.camera, self.time_s, self.lighting) = (scene.camera(), scene.time_s(), scene.global_lighting());
        self.lighting.wind.strength = if settings.wind { self.lighting.wind.strength.clamp(0.0, 1.0) } else { 0.0 };
        self.tone = scene.tone_mapping();
        self.tone.exposure = settings.exposure.unwrap_or(self.tone.exposure);
        self.tone.operator = settings.tone.unwrap_or(self.tone.operator);

        let daylight = Daylight::new(&self.lighting);
        // The texel grids turn about the anchor as the sun moves, so it should not be far away then.
        if !continues || daylight.to_light != self.daylight.to_light {
            self.anchor = (self.camera.eye / 1000.0).round() * 1000.0;
        }
        self.daylight = daylight;

        let shadows = settings.shadows && purpose != Purpose::Data;
        let light_views = if shadows { preset.light_views } else { 0 };
        self.shadow_end_m = 0.0;
        if shadows && daylight.casts_shadows() {
            let (to_light, reach) = (daylight.to_light.as_dvec3().normalize(), scene.shadow_projections());
            let fit = Fit {
                camera: &self.camera,
                aspect: self.aspect(),
                to_light,
                anchor: self.anchor,
                preset: &preset,
                is_moving: purpose == Purpose::Moving,
                is_calm: self.lighting.wind.strength == 0.0,
            };
            if !continues {
                self.cascades.clear();
            }
            fit.cascades(reach, &mut self.cascades);
            self.shadow_end_m = reach.distance_m;
        } else {
            self.cascades.clear();
        }
        self.lights.begin(light_views);
        self.list_views(settings.cull_camera.as_ref());

        let mut frame = Frame::new(self.camera, &self.views, resources);
        (frame.time_s, frame.detail.lod, frame.detail.fade) = (self.time_s, settings.lod, self.samples() > 1);
        frame.detail.ranges = preset.takes_ranges;
        scene.prepare_scene(&mut frame);

        let daylight_lux = daylight.light_lux[0].max_element();
        self.lights.gather(scene, &self.views[0], light_views, daylight_lux);
        self.clusters.build(&self.lights.records, &self.camera, size_px, settings.light_clusters);
    }

    fn list_views(&mut self, cull_camera: Option<&Camera>) {
        let main = View::camera(cull_camera.unwrap_or(&self.camera), self.size_px);
        self.views.clear();
        self.views.push(main);
        for (index, cascade) in (0..).zip(&self.cascades) {
            let mut view = main.derive(ViewKind::SunShadow(index), cascade.place.frustum);
            (view.texel_m, view.content) = (cascade.uniform.texel_m, cascade.place.slice.content);
            self.views.push(view);
        }
        let frusta = self.lights.views.iter().map(|view| view.camera.frustum(1.0));
        self.views.extend(frusta.map(|frustum| main.derive(ViewKind::LightShadow, frustum)));
    }

    fn aspect(&self) -> f64 {
        f64::from(self.size_px[0]) / f64::from(self.size_px[1])
    }

    pub fn has_clouds(&self) -> bool {
        self.preset.clouds && self.lighting.cloud_cover > 0.0 && matches!(self.lighting.sky, Sky::Atmosphere)
    }

    pub fn occludes(&self) -> bool {
        self.preset.occlusion_culling.unwrap_or(self.purpose == Purpose::Moving)
    }

    pub fn is_temporal(&self) -> bool {
        self.purpose == Purpose::Moving && self.preset.temporal
    }

    /// How many jittered samples are blended into what is seen.
    pub fn samples(&self) -> u32 {
        match self.purpose {
            Purpose::Moving if self.preset.temporal => 8,
            Purpose::Still => self.preset.samples,
            _ => 1,
        }
    }

    pub fn camera_uniform(&self, sample_index: u32) -> ViewUniform {
        let (camera, samples) = (&self.camera, self.samples());
        let size_px = self.size_px.map(|edge| edge as f32);
        let mean_px = (0..samples).map(jitter_px).sum::<Vec2>() / samples as f32;
        let jitter = (jitter_px(sample_index % samples) - mean_px) * 2.0 / Vec2::from(size_px);
        let matrix = |camera: &Camera| camera.projection(self.aspect()) * Mat4::from_mat3(camera.view_rotation());
        let (before, before_s) = self.previous.unwrap_or((*camera, self.time_s));
        let wind = self.lighting.wind;
        ViewUniform {
            clip_from_world: (Mat4::from_translation(jitter.extend(0.0)) * matrix(camera)).to_cols_array(),
            previous_clip_from_world: (matrix(&before) * Mat4::from_translation((camera.eye - before.eye).as_vec3()))
                .to_cols_array(),
            origin: [0.0; 3],
            is_shadow: 0,
            forward: camera.forward.as_vec3().into(),
            is_parallel: 0,
            right: camera.right().as_vec3().into(),
            near_m: camera.near_m as f32,
            up: camera.up.as_vec3().into(),
            focal_px: camera.focal_px(self.size_px[1]) as f32,
            eye_wrapped: camera.eye.rem_euclid(DVec3::splat(SPACE_PERIOD_M)).as_vec3().into(),
            eye_height_m: camera.eye.z as f32,
            size_px,
            jitter: jitter.into(),
            tan_half_fov: [self.aspect(), 1.0].map(|stretch| (camera.tan_half_fov() * stretch) as f32),
            wind: (wind.direction.normalize_or_zero() * wind.strength).into(),
            time_s: self.time_s.rem_euclid(TIME_PERIOD_S) as f32,
            previous_time_s: before_s.rem_euclid(TIME_PERIOD_S) as f32,
            sample_index: if samples > 1 { sample_index } else { 0 },
            mip_bias: (-0.35 * (samples as f32).log2()).max(-1.0),
            to_sun: self.daylight.to_light.into(),
            shadow_end_m: self.shadow_end_m,
        }
    }

    /// The uniform of one of `views` after the first.
    pub fn shadow_uniform(&self, view: usize) -> ViewUniform {
        let mut uniform = ViewUniform { is_shadow: 1, jitter: [0.0; 2], mip_bias: 0.0, ..self.camera_uniform(0) };
        let (matrix, axes, size_px) = match self.cascades.get(view - 1) {
            Some(cascade) => {
                uniform.is_parallel = 1;
                let axes = [cascade.axes.x_axis, cascade.axes.y_axis, -cascade.axes.z_axis];
                (cascade.clip_from_world, axes, self.preset.shadow_size_px)
            }
            None => {
                let light = &self.lights.views[view - 1 - self.cascades.len()];
                uniform.origin = (light.camera.eye - self.camera.eye).as_vec3().into();
                uniform.near_m = light.camera.near_m as f32;
                let axes = [light.camera.right(), light.camera.up, light.camera.forward];
                (light.clip_from_world(self.camera.eye), axes, self.preset.light_shadow_size_px)
            }
        };
        [uniform.right, uniform.up, uniform.forward] = axes.map(|axis| axis.as_vec3().into());
        ViewUniform { clip_from_world: matrix.to_cols_array(), size_px: [size_px as f32; 2], ..uniform }
    }

    /// `sky_scale` is the luminance of a texel of 1 in the sky's map.
    pub fn environment_uniform(&self, sky_scale: f32) -> EnvironmentUniform {
        let (daylight, fog) = (&self.daylight, &self.lighting.fog);
        let mut uniform = EnvironmentUniform {
            to_sun: daylight.to_sun.into(),
            sun_lux: daylight.sun_lux,
            to_light: daylight.to_light.into(),
            sky_kind: match self.lighting.sky {
                Sky::Image(_) => 1,
                Sky::Uniform(_) => 2,
                _ => 0,
            },
            light_low_lux: daylight.light_lux[0].into(),
            sky_scale,
            light_high_lux: daylight.light_lux[1].into(),
            night: daylight.night,
            to_moon: daylight.to_moon.into(),
            cascade_count: self.cascades.len() as u32,
            moon_lux: daylight.moon_lux.into(),
            shadow_taps: self.preset.shadow_taps,
            fog: [fog.density_per_m, fog.base_m, fog.falloff_m.max(0.01)],
            shadow_size_px: self.preset.shadow_size_px as f32,
            cluster_grid: self.clusters.grid.into(),
            cloud_cover: self.lighting.cloud_cover,
            slices_per_octave: SLICES_PER_OCTAVE,
            ..Zeroable::zeroed()
        };
        if let Some(Cascade { axes, .. }) = self.cascades.first() {
            uniform.light_axes = [axes.x_axis, -axes.y_axis, axes.z_axis].map(|axis| axis.as_vec3().extend(0.0).into());
        }
        uniform.cascades.iter_mut().for_each(|unused| unused.end_m = f32::MAX);
        uniform.cascades.iter_mut().zip(&self.cascades).for_each(|(slot, cascade)| *slot = cascade.uniform);
        for (slot, view) in uniform.light_views.iter_mut().zip(&self.lights.views) {
            *slot = view.clip_from_world(self.camera.eye).to_cols_array();
        }
        uniform
    }
}
