//! What one view will draw, worked out on the host before anything is recorded.

use bytemuck::Zeroable;
use glam::{DMat4, DVec3, Vec2};
use timberline_scene::{Camera, Cumulus, ISceneParser, Sky, View, ViewKind};

use crate::cascades::{self, Cascade, Fit};
use crate::clusters::{Clusters, SLICES_PER_OCTAVE};
use crate::conditions::Conditions;
use crate::light_cache::{CacheInputs, LightCache};
use crate::lights::Lights;
use crate::settings::Preset;
use crate::uniforms::{EnvironmentUniform, ViewUniform};
use crate::{DebugView, Settings, cumulus};

/// Shaders get the time and the eye modulo these, since floats cannot hold either whole.
const TIME_PERIOD_S: f64 = 1000.0;
const SPACE_PERIOD_M: f64 = 4096.0;

/// In moving pictures the shadows follow the sun in steps of this angle, a tenth of its disc, so that cascades can be kept.
const SUN_STEP_DEG: f64 = 0.05;

/// What a frame is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// One of a series.
    Moving,
    /// A picture that depends on no earlier frame.
    #[default]
    Still,
    /// A still of the G-buffer alone.
    Data,
}

/// What all the views of a frame are planned from.
pub(crate) struct FrameInputs<'a> {
    pub scene: &'a dyn ISceneParser,
    pub settings: &'a Settings,
    pub conditions: &'a Conditions,
    pub preset: Preset,
    pub purpose: Purpose,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub purpose: Purpose,
    pub preset: Preset,
    pub size_px: [u32; 2],
    pub debug_view: Option<DebugView>,
    /// Whether depth is among the results, so that it is also drawn with no surface biased.
    pub wants_exact_depth: bool,
    pub camera: Camera,
    /// The camera that shadows and the light cache are fitted to.
    uncropped: Camera,
    pub conditions: Conditions,
    /// The camera's view, the cascades', the lights' and the light cache's.
    pub views: Vec<View>,
    /// The index of the first of them among the frame's.
    pub first_view: usize,
    pub cascades: Vec<Cascade>,
    pub lights: Lights,
    pub clusters: Clusters,
    pub cache: LightCache,
    /// The camera and the time of the last frame, if this one continues it.
    pub previous: Option<(Camera, f64)>,
    /// How many frames this one continues.
    pub frames_since_cut: u32,
    /// The distances along the view axis in which surfaces lie, if they are needed and were measured.
    visible_m: Option<[f64; 2]>,
    /// Whether the next moving picture may continue this one.
    has_history: bool,
    /// A corner of the cascades' texel grids.
    anchor: DVec3,
    /// Towards the light, as the cascades have it.
    cascades_to_light: DVec3,
    shadow_end_m: f32,
}

/// The `index`th point of a sequence that covers a pixel evenly, around its centre.
fn jitter_px(index: u32) -> Vec2 {
    let halton = |base: u32| {
        let digits = std::iter::successors(Some(index + 1), |rest| Some(rest / base)).take_while(|&rest| rest > 0);
        digits.zip(1..).map(|(rest, power)| (rest % base) as f32 / base.pow(power) as f32).sum::<f32>()
    };
    Vec2::new(halton(2), halton(3)) - 0.5
}

impl Plan {
    /// Forgets all earlier frames.
    pub fn cut(&mut self) {
        self.has_history = false;
        self.visible_m = None;
        self.lights.forget();
    }

    /// Takes the nearest and the farthest distance in a depth buffer of this view. `None` if it was empty.
    pub fn set_depth_range(&mut self, measured_m: Option<[f64; 2]>) {
        self.visible_m = measured_m.map(|range| cascades::padded_depth_range(&self.uncropped, range, self.visible_m));
    }

    /// Fits the shadow views to a camera, before `prepare_scene`. Objects are culled for `cull_camera`, if there is one.
    pub fn begin(&mut self, inputs: &FrameInputs<'_>, camera: Camera, cull_camera: Option<&Camera>, size_px: [u32; 2]) {
        let &FrameInputs { scene, settings, conditions, preset, purpose } = inputs;
        if self.size_px != size_px || self.preset != preset {
            self.cut();
        }
        let continues = self.has_history && purpose == Purpose::Moving;
        self.previous = continues.then_some((self.camera, self.conditions.time_s));
        self.frames_since_cut = if continues { self.frames_since_cut.wrapping_add(1) } else { 0 };
        let to_light = conditions.daylight.to_light.as_dvec3().normalize_or(DVec3::Z);
        if !continues || to_light.distance(self.cascades_to_light) > SUN_STEP_DEG.to_radians() {
            self.cascades_to_light = to_light;
            // The texel grids turn about the anchor as the sun moves, so it should not be far away then.
            self.anchor = (camera.eye / 1000.0).round() * 1000.0;
        }
        self.has_history = purpose == Purpose::Moving;
        self.purpose = purpose;
        self.preset = preset;
        self.size_px = size_px;
        self.debug_view = settings.debug_view;
        self.camera = camera;
        self.uncropped = settings.uncropped(camera);
        self.conditions.clone_from(conditions);
        if !cascades::needs_depth_range(&self.uncropped) {
            self.visible_m = None;
        }

        let has_shadows = preset.shadows && purpose != Purpose::Data;
        let has_sun_shadows = has_shadows && conditions.daylight.casts_shadows();
        if !continues || !has_sun_shadows {
            self.cascades.clear();
        }
        self.shadow_end_m = 0.0;
        let reach = scene.shadow_projections_for(&camera);
        if has_sun_shadows {
            let (centred, aspect) = self.uncropped.centred(self.aspect());
            let fit = Fit {
                camera: &centred,
                aspect,
                to_light: self.cascades_to_light,
                anchor: self.anchor,
                preset: &preset,
                is_moving: purpose == Purpose::Moving,
                is_calm: self.is_calm(),
                visible_m: self.visible_m,
            };
            self.shadow_end_m = fit.cascades(reach, &mut self.cascades) as f32;
        }
        let daylight_lux = has_shadows.then(|| conditions.daylight.light_lux[0].max_element());
        let view = self.camera_view();
        self.lights.schedule(scene, &view, &preset, daylight_lux, !continues, purpose != Purpose::Moving);
        if preset.indirect && purpose != Purpose::Data {
            self.cache.schedule(&CacheInputs {
                camera: &self.uncropped,
                previous: self.previous.as_ref().map(|(before, _)| before),
                visible_m: self.visible_m,
                hills_m: reach.terrain_distance_m,
                conditions,
                preset: &preset,
                is_moving: purpose == Purpose::Moving,
            });
        } else {
            self.cache.turn_off();
        }
        self.list_views(cull_camera.map_or(view, |camera| View::camera(camera, size_px)));
    }

    /// Reads the lights, after `prepare_scene`.
    pub fn finish(&mut self, scene: &dyn ISceneParser) {
        // Not `views[0]`, which is the cull camera's if there is one.
        let view = self.camera_view();
        self.lights.gather(scene, &view, self.purpose != Purpose::Moving);
        self.clusters.build(&self.lights.records, &self.camera, self.size_px);
        if self.purpose == Purpose::Moving {
            self.cache.check_versions(scene, &self.views[0]);
        }
    }

    fn camera_view(&self) -> View {
        View::camera(&self.camera, self.size_px).on_planet(self.conditions.lighting.planet_radius_m)
    }

    fn list_views(&mut self, mut main: View) {
        main.origin = self.camera.eye;
        let main = main.on_planet(self.conditions.lighting.planet_radius_m);
        self.views.clear();
        self.views.push(main);
        for (index, cascade) in (0..).zip(&self.cascades) {
            let mut view = main.derive(ViewKind::SunShadow(index), cascade.volume.frustum);
            view.texel_m = view.texel_m.max(cascade.uniform.texel_m);
            view.content = cascade.volume.slice.content;
            self.views.push(view);
        }
        let frusta = self.lights.shadows.faces.iter().map(|face| face.camera.frustum(1.0));
        self.views.extend(frusta.map(|frustum| main.derive(ViewKind::LightShadow, frustum)));
        let started = self.cache.tasks.iter().filter(|task| task.steps.start == 0);
        self.views.extend(started.map(|task| self.cache.view_of(&task.site, &main)));
    }

    /// The index in `views` of the first of the light cache's.
    pub fn first_voxel_view(&self) -> usize {
        1 + self.cascades.len() + self.lights.shadows.faces.len()
    }

    fn aspect(&self) -> f64 {
        f64::from(self.size_px[0]) / f64::from(self.size_px[1])
    }

    pub fn has_clouds(&self) -> bool {
        let lighting = &self.conditions.lighting;
        self.preset.clouds && lighting.cloud_cover > 0.0 && matches!(lighting.sky, Sky::Atmosphere)
    }

    pub fn cumulus(&self) -> Option<&Cumulus> {
        self.conditions.lighting.cumulus.as_ref().filter(|cumulus| self.preset.cumulus && cumulus.cover > 0.0)
    }

    pub fn has_fog(&self) -> bool {
        self.conditions.lighting.fog.density_per_m > 0.0
    }

    /// How many blended surfaces of each pixel are put in order: the preset's, as far as one binding holds them.
    pub fn blend_layers(&self) -> u32 {
        let layer_bytes = 4 * u64::from(self.size_px[0]) * u64::from(self.size_px[1]);
        (self.preset.max_binding_bytes / layer_bytes.max(1)).min(self.preset.blend_layers.into()) as u32
    }

    pub fn is_calm(&self) -> bool {
        self.conditions.lighting.wind.strength == 0.0
    }

    pub fn occludes(&self) -> bool {
        self.preset.occlusion_culling.unwrap_or(self.purpose == Purpose::Moving)
    }

    pub fn is_temporal(&self) -> bool {
        self.purpose == Purpose::Moving && self.preset.temporal
    }

    /// True if the cascades and the light cache of later frames need this one's depth range.
    pub fn measures_depth(&self) -> bool {
        (!self.cascades.is_empty() || self.cache.is_on()) && cascades::needs_depth_range(&self.uncropped)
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
        let camera = &self.camera;
        let Conditions { time_s, lighting, daylight, .. } = &self.conditions;
        let samples = self.samples();
        let size_px = self.size_px.map(|edge| edge as f32);
        let mean_px = (0..samples).map(jitter_px).sum::<Vec2>() / samples as f32;
        let jitter = (jitter_px(sample_index % samples) - mean_px) * 2.0 / Vec2::from(size_px);
        let matrix = camera.clip_from_eye_offset(self.aspect());
        let (before, before_s) = self.previous.unwrap_or((*camera, *time_s));
        let matrix_before =
            before.clip_from_eye_offset(self.aspect()) * DMat4::from_translation(camera.eye - before.eye);
        let columns = |matrix: DMat4| matrix.as_mat4().to_cols_array();
        let mut uniform = ViewUniform {
            clip_from_world: columns(DMat4::from_translation(jitter.as_dvec2().extend(0.0)) * matrix),
            world_from_clip: columns(matrix.inverse()),
            previous_clip_from_world: columns(matrix_before),
            origin: [0.0; 3],
            is_shadow: 0,
            forward: camera.forward.as_vec3().into(),
            is_parallel: camera.ortho_height_m.is_some().into(),
            right: camera.right().as_vec3().into(),
            near_m: camera.near_m as f32,
            up: camera.up.as_vec3().into(),
            focal_px: camera.focal_px(self.size_px[1]) as f32,
            eye_wrapped: camera.eye.rem_euclid(DVec3::splat(SPACE_PERIOD_M)).as_vec3().into(),
            eye_height_m: camera.eye.z as f32,
            size_px,
            jitter: jitter.into(),
            parallel_pixel_m: camera.ortho_height_m.map_or(0.0, |height_m| height_m as f32 / size_px[1]),
            is_clipped: camera.clip_plane.is_some().into(),
            wind: (lighting.wind.direction.normalize_or_zero() * lighting.wind.strength).into(),
            time_s: time_s.rem_euclid(TIME_PERIOD_S) as f32,
            previous_time_s: before_s.rem_euclid(TIME_PERIOD_S) as f32,
            sample_index: if samples > 1 { sample_index } else { 0 },
            mip_bias: (-0.35 * (samples as f32).log2()).max(-1.0),
            to_sun: daylight.to_light.into(),
            shadow_end_m: self.shadow_end_m,
            tie_bias: 1.0,
            snap_px: 1.0 / (1 << self.preset.subpixel_bits) as f32,
            drop_per_m2: self.views[0].frustum.curve().drop_per_m2() as f32,
            // Lights are switched on a little before sunset.
            is_night: (daylight.to_sun.z < 0.02).into(),
            ..Zeroable::zeroed()
        };
        self.cache.describe(camera.eye, &mut uniform);
        uniform
    }

    /// The uniform of one of `views` after the first. `camera` is the camera's, for sample 0.
    pub fn shadow_uniform(&self, camera: &ViewUniform, view: usize) -> ViewUniform {
        let mut uniform = ViewUniform { is_shadow: 1, jitter: [0.0; 2], mip_bias: 0.0, ..*camera };
        let axes = match self.cascades.get(view - 1) {
            Some(cascade) => {
                uniform.is_parallel = 1;
                uniform.clip_from_world = cascade.clip_from_world.to_cols_array();
                uniform.size_px = [self.preset.shadow_size_px as f32; 2];
                [cascade.axes.x_axis, cascade.axes.y_axis, -cascade.axes.z_axis]
            }
            None => {
                let face = &self.lights.shadows.faces[view - 1 - self.cascades.len()];
                uniform.is_parallel = 0;
                // A lamp's map is kept while the camera moves, and what it reaches is as good as flat.
                uniform.drop_per_m2 = 0.0;
                uniform.clip_from_world = face.clip_from_world(self.camera.eye).to_cols_array();
                uniform.size_px = [face.edge_px as f32; 2];
                uniform.origin = (face.camera.eye - self.camera.eye).as_vec3().into();
                uniform.near_m = face.housing_m() as f32;
                [face.camera.right(), face.camera.up, face.camera.forward]
            }
        };
        [uniform.right, uniform.up, uniform.forward] = axes.map(|axis| axis.as_vec3().into());
        uniform
    }

    /// `sky_scale` is the luminance of a texel of 1 in the sky's map.
    pub fn environment_uniform(&self, sky_scale: f32) -> EnvironmentUniform {
        let Conditions { daylight, lighting, .. } = &self.conditions;
        let fog = &lighting.fog;
        let mut uniform = EnvironmentUniform {
            to_sun: daylight.to_sun.into(),
            sun_lux: daylight.sun_lux,
            to_light: daylight.to_light.into(),
            sky_kind: match lighting.sky {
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
            cloud_cover: lighting.cloud_cover,
            has_sun_disc: (matches!(lighting.sky, Sky::Atmosphere) || self.conditions.panorama_sun.is_some()).into(),
            slices_per_octave: SLICES_PER_OCTAVE,
            indirect_step_px: self.preset.small_step_px,
            blend_layers: self.blend_layers(),
            mean_cloud_light: 1.0,
            ..Zeroable::zeroed()
        };
        if let Some(clouds) = self.cumulus() {
            cumulus::describe(clouds, self.camera.eye, &self.conditions, &self.preset, &mut uniform);
        }
        if let Some(Cascade { axes, .. }) = self.cascades.first() {
            uniform.light_axes = [axes.x_axis, -axes.y_axis, axes.z_axis].map(|axis| axis.as_vec3().extend(0.0).into());
        }
        uniform.cascades.iter_mut().for_each(|unused| unused.end_m = f32::MAX);
        uniform.cascades.iter_mut().zip(&self.cascades).for_each(|(slot, cascade)| *slot = cascade.uniform);
        uniform
    }
}
