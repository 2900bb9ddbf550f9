//! The lamps of one view.
//!
//! `prepare_scene` must be given the lights' shadow views, but a parser may list its lights only afterwards. So shadows
//! are scheduled from the lights that it lists beforehand, and a near light that turns up later is held back for a
//! frame, so that it never shines through a wall.

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use glam::Vec3;
use rustc_hash::{FxBuildHasher, FxHashSet};
use timberline_scene::{ISceneParser, Light, LightShape, View};

use crate::light_shadows::{Caster, LightShadows, MAX_CASTERS};
use crate::settings::Preset;
use crate::uniforms::{LightRecord, LightShadowMap};

/// A light casts a shadow if its range is this large on screen, and counts as near if it is this large.
const CASTING_RANGE_PX: f32 = 8.0;
const NEAR_RANGE_PX: f32 = 40.0;

/// A scene with more lights than this is read once a frame. Its shadows are scheduled from the last frame's lights.
const MAX_LIGHTS_READ_TWICE: usize = 4096;

/// As in `lights.wgsl`.
const SHAPE_TUBE: u32 = 1;
const SHAPE_RECTANGLE: u32 = 2;

fn record_of(light: &Light, view: &View) -> LightRecord {
    let (cone_axis, cone_offset) = light.spot.map_or((Vec3::ZERO, 1.0), |spot| {
        let [inner, outer] = [spot.inner_deg, spot.outer_deg].map(|angle| angle.to_radians().cos());
        let scale = 1.0 / (inner - outer).max(1e-3);
        (spot.direction * scale, -outer * scale)
    });
    let point = LightRecord {
        position: (view.frustum.curve().bend(light.position) - view.eye).as_vec3().into(),
        range_m: light.range_m,
        intensity_cd: light.intensity_cd.into(),
        shadow: 0,
        cone_axis: cone_axis.into(),
        cone_offset,
        ..Zeroable::zeroed()
    };
    match light.shape {
        LightShape::Tube { half_length, radius_m } if radius_m > 0.0 || half_length != Vec3::ZERO => LightRecord {
            cone_axis: [0.0; 3],
            cone_offset: 1.0,
            half_width: half_length.into(),
            shape: SHAPE_TUBE,
            radius_m,
            ..point
        },
        LightShape::Rectangle { half_width, half_height } => match half_width.cross(half_height).try_normalize() {
            Some(normal) => LightRecord {
                cone_axis: normal.into(),
                cone_offset: 0.0,
                half_width: half_width.into(),
                shape: SHAPE_RECTANGLE,
                half_height: half_height.into(),
                ..point
            },
            None => point,
        },
        _ => point,
    }
}

#[derive(Default)]
pub(crate) struct Lights {
    /// The lights that reach into the view.
    pub records: Vec<LightRecord>,
    /// What the records' `shadow` refers to.
    pub maps: Vec<LightShadowMap>,
    pub shadows: LightShadows,
    /// Whether the lights that were read after `prepare_scene` are those that shadows were scheduled for.
    pub is_settled: bool,
    /// The most important first.
    casters: Vec<Caster>,
    scheduled: Vec<Caster>,
    /// The casters that the last frame held back.
    held_back: Vec<Caster>,
    keys: FxHashSet<u64>,
    /// A light that is no brighter than this casts no shadow. Infinite with shadows off.
    casting_cd: f32,
}

impl Lights {
    pub fn has_shapes(&self) -> bool {
        self.records.iter().any(|record| record.shape != 0)
    }

    pub fn forget(&mut self) {
        self.shadows.forget();
        self.held_back.clear();
    }

    /// Chooses the shadow maps to draw, before `prepare_scene`. `is_new` is set if there is no last frame to go by.
    /// `daylight_lux` is `None` with shadows off.
    pub fn schedule(
        &mut self,
        scene: &dyn ISceneParser,
        view: &View,
        preset: &Preset,
        daylight_lux: Option<f32>,
        is_new: bool,
        is_still: bool,
    ) {
        // Daylight drowns a light that adds under 2% to it, two metres away.
        self.casting_cd = daylight_lux.map_or(f32::INFINITY, |lux| 4.0 * 0.02 * lux);
        if daylight_lux.is_none() {
            self.casters.clear();
        } else if is_new || scene.light_count() <= MAX_LIGHTS_READ_TWICE {
            self.read(scene, view);
        }
        self.shadows.schedule(&self.casters, preset, is_still);
        std::mem::swap(&mut self.scheduled, &mut self.casters);
    }

    /// Reads the lights after `prepare_scene`, and gives each its shadow map.
    pub fn gather(&mut self, scene: &dyn ISceneParser, view: &View, is_still: bool) {
        self.read(scene, view);
        self.is_settled = self.casters == self.scheduled;
        self.maps.clear();

        // A flash that was held back and has gone since is shown now.
        for flash in self.held_back.drain(..).filter(|caster| !is_still && !self.keys.contains(&caster.key)) {
            if let Some(map) = self.shadows.map_of(&flash, view) {
                self.maps.push(map);
                self.records.push(LightRecord { shadow: self.maps.len() as u32, ..record_of(&flash.light, view) });
            }
        }
        for caster in &self.casters {
            let record = &mut self.records[caster.record];
            if let Some(map) = self.shadows.map_of(caster, view) {
                self.maps.push(map);
                record.shadow = self.maps.len() as u32;
            } else if caster.is_near {
                record.range_m = 1e-6;
                self.held_back.push(*caster);
            }
        }
    }

    /// Fills `records` and `casters`.
    fn read(&mut self, scene: &dyn ISceneParser, view: &View) {
        self.records.clear();
        self.casters.clear();
        self.keys.clear();
        for index in 0..scene.light_count() {
            let light = scene.light(index);
            let intensity_cd = light.intensity_cd.max_element();
            let shines = light.range_m > 0.0 && light.intensity_cd.is_finite() && intensity_cd > 0.0;
            if !(shines
                && light.position.is_finite()
                && view.frustum.touches_sphere(light.position, light.range_m.into()))
            {
                continue;
            }
            let record = record_of(&light, view);
            let distance_m = if view.has_parallel_camera() { 1.0 } else { Vec3::from(record.position).length() };
            let pixel_m = view.pixel_m(distance_m);
            if intensity_cd > self.casting_cd && light.range_m > CASTING_RANGE_PX * pixel_m {
                // A light with no id, or with another's, is known by its index.
                let key = if light.id != 0 && self.keys.insert(light.id) {
                    light.id
                } else {
                    let key = FxBuildHasher.hash_one((light.id, index, u64::MAX));
                    self.keys.insert(key);
                    key
                };
                let importance = intensity_cd / distance_m.max(1.0).powi(2);
                let is_near = light.range_m > NEAR_RANGE_PX * pixel_m;
                self.casters.push(Caster { key, light, importance, is_near, record: self.records.len() });
            }
            self.records.push(record);
        }
        self.casters.sort_unstable_by(|a, b| b.importance.total_cmp(&a.importance).then(a.record.cmp(&b.record)));
        self.casters.truncate(MAX_CASTERS);
    }
}
