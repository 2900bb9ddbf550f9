//! Where the cascades of a view's light cache lie, and which to build in each frame.
//!
//! A cascade is built from nothing but the scene, the light and the coarser cascades, on a lattice that is fixed in the
//! world. So a still gets the same light every time, and a cascade that is built again a little further on changes nothing
//! where the two overlap. Stills build all cascades. Moving pictures build one at a time, a few steps in each frame, in a
//! spare slot that then takes the old one's place.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{DVec2, DVec3, IVec3, Vec3};
use timberline_scene::{Camera, Content, ISceneParser, Sky, View, ViewKind};
use timberline_spatial::Frustum;

use crate::conditions::Conditions;
use crate::settings::Preset;
use crate::uniforms::{CACHE_LEVELS, CacheCascade, CacheUniform, ViewUniform};

/// From probe to probe in the finest cascade.
const FINEST_M: f64 = 0.5;
/// The cascades before this level hold objects, and the others the terrain alone.
const OBJECT_LEVELS: usize = 4;
/// Probe 0 of every level. It lies off the round numbers at which people put walls.
const LATTICE_ORIGIN: DVec3 = DVec3::new(0.137, 0.213, 0.231);

/// A cascade is built again once the focus is this many probes from its middle, and this many at its sides are not used.
const SLACK_PROBES: f64 = 2.0;
const MARGIN_PROBES: i32 = 4;
/// And once the sun has moved by this much.
const SUN_SLACK: f32 = 0.005;
/// A cascade is not built if the camera would leave it within this many frames.
const LEAST_USEFUL_FRAMES: f64 = 15.0;

/// The share of the way to new light that moving pictures go in a frame.
pub(crate) const PACE: f32 = 0.1;

/// Words for each probe, as `voxel_layout.wgsl` has them: masks and records, and then the probe's own.
const VOXEL_WORDS: u32 = 9;
const PROBE_WORDS: u32 = 8;

pub(crate) const TRACE_SLICES: u32 = 4;
pub(crate) const BOUNCES: u32 = 3;
/// The voxels, each slice of the rays, and each bounce.
pub(crate) const STEPS: u32 = 1 + TRACE_SLICES + BOUNCES;

fn spacing_m(level: usize) -> f64 {
    FINEST_M * 3_f64.powi(level as i32)
}

/// Where a cascade lies in the world, and in the view's buffer.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub level: usize,
    /// Whole numbers, which may be too large for `i32`.
    pub first_probe: DVec3,
    slot: u32,
}

/// What of the frame's light the ratios in a cascade depend on.
#[derive(Clone, Copy, PartialEq)]
struct LightKey {
    to_light: Vec3,
    sun_lux: f32,
    sky: (usize, Vec3),
    cloud_cover: Option<f32>,
}

impl LightKey {
    fn new(Conditions { daylight, lighting, .. }: &Conditions) -> Self {
        let sky = match &lighting.sky {
            Sky::Image(image) => (Arc::as_ptr(image).addr(), Vec3::ZERO),
            Sky::Uniform(luminance) => (1, *luminance),
            _ => (0, Vec3::splat((daylight.night * 32.0).round())),
        };
        let cloud_cover = lighting.cumulus.map(|cumulus| cumulus.cover);
        Self { to_light: daylight.to_light, sun_lux: daylight.sun_lux, sky, cloud_cover }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.to_light.distance(other.to_light) < SUN_SLACK && *self == Self { to_light: self.to_light, ..*other }
    }
}

#[derive(Clone, Copy)]
struct Cascade {
    site: Site,
    light: LightKey,
    /// The scene's version of what its voxels were drawn from.
    version: Option<u64>,
    /// Whether the scene, or the light in a coarser cascade, has changed since.
    is_stale: bool,
    age_frames: u32,
}

/// Some steps of building one cascade.
#[derive(Clone)]
pub(crate) struct Task {
    pub site: Site,
    pub steps: Range<u32>,
}

/// What a frame's tasks are chosen from.
pub(crate) struct CacheInputs<'a> {
    pub camera: &'a Camera,
    /// The camera of the last frame, if this one continues it.
    pub previous: Option<&'a Camera>,
    /// The distances along the view axis in which surfaces lie, if they were measured.
    pub visible_m: Option<[f64; 2]>,
    /// How far hills shade the scene; 0 if it has none.
    pub hills_m: f32,
    pub conditions: &'a Conditions,
    pub preset: &'a Preset,
    pub is_moving: bool,
}

#[derive(Default)]
pub(crate) struct LightCache {
    /// This frame's, from the coarsest on. Those that start a cascade have a view each.
    pub tasks: Vec<Task>,
    /// In probes.
    pub size: IVec3,
    /// Empty if it is off.
    levels: Range<usize>,
    focus: DVec3,
    built: [Option<Cascade>; CACHE_LEVELS],
    /// The cascade that moving pictures are building, and its next step.
    job: Option<(Cascade, u32)>,
    /// Rises to 1 once all cascades that hold objects are there.
    share: f32,
    frames: usize,
}

impl LightCache {
    pub fn is_on(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn turn_off(&mut self) {
        *self = Self { tasks: std::mem::take(&mut self.tasks), ..Self::default() };
        self.tasks.clear();
    }

    /// Chooses the frame's tasks, before `prepare_scene`.
    pub fn schedule(&mut self, inputs: &CacheInputs<'_>) {
        let end = OBJECT_LEVELS + [0.0, 0.0, 8000.0].iter().filter(|&&least_m| inputs.hills_m > least_m).count();
        // With another number of cascades the buffer is another.
        if inputs.previous.is_none() || end != self.levels.end {
            self.turn_off();
        }
        self.tasks.clear();
        self.size = inputs.preset.cache_probes.into();
        let camera = inputs.camera;
        // A long lens and a parallel view show nothing near the eye, and fine cascades would light only a spot in them.
        let distance_m =
            inputs.visible_m.map_or(0.0, |[near_m, far_m]| far_m.min(near_m + camera.half_height_m(near_m)));
        let half_view_m = if distance_m > 0.0 { camera.half_height_m(distance_m) } else { 0.0 };
        self.focus = camera.eye + camera.forward * distance_m;
        self.levels = (0..end).find(|&level| self.reach_m(level) > half_view_m).unwrap_or(end - 1)..end;
        self.built[..self.levels.start].fill(None);

        let light = LightKey::new(inputs.conditions);
        if inputs.is_moving {
            let step_m = inputs.previous.map_or(0.0, |before| before.eye.distance(camera.eye));
            self.advance(light, step_m, inputs.preset.cache_steps_per_frame);
            self.share += (f32::from(self.built[end.min(OBJECT_LEVELS) - 1].is_some()) - self.share) * PACE;
        } else {
            for level in self.levels.clone().rev() {
                let cascade = self.fresh(level, light);
                self.tasks.push(Task { site: cascade.site, steps: 0..STEPS });
                self.built[level] = Some(cascade);
            }
            self.share = 1.0;
        }
    }

    fn advance(&mut self, light: LightKey, step_m: f64, steps: u32) {
        self.built.iter_mut().flatten().for_each(|cascade| cascade.age_frames = cascade.age_frames.saturating_add(1));
        let job = self.job.take().or_else(|| Some((self.fresh(self.most_urgent(&light, step_m)?, light), 0)));
        let Some((cascade, first)) = job else { return };
        let end = (first + steps).min(STEPS);
        self.tasks.push(Task { site: cascade.site, steps: first..end });
        if end < STEPS {
            self.job = Some((cascade, end));
            return;
        }
        let level = cascade.site.level;
        let old = self.built[level].replace(cascade);
        if old.is_none_or(|old| old.is_stale || !old.light.is_like(&light)) {
            self.built[..level].iter_mut().flatten().for_each(|finer| finer.is_stale = true);
        }
    }

    /// Missing cascades come first, from the coarsest on. Then those that are oldest, and furthest behind.
    fn most_urgent(&self, light: &LightKey, step_m: f64) -> Option<usize> {
        let urgency = |level: usize| {
            let Some(cascade) = &self.built[level] else { return Some(u64::MAX) };
            let behind = (self.wanted_first_probe(level) - cascade.site.first_probe).abs().max_element();
            let is_due = behind >= SLACK_PROBES || cascade.is_stale || !cascade.light.is_like(light);
            is_due.then(|| u64::from(cascade.age_frames) * (1 + behind.min(64.0) as u64))
        };
        let useful = self.levels.clone().filter(|&level| step_m * LEAST_USEFUL_FRAMES < self.reach_m(level));
        useful.filter_map(|level| Some((urgency(level)?, level))).max().map(|(_, level)| level)
    }

    /// A cascade around the focus, in a slot that no other has.
    fn fresh(&self, level: usize, light: LightKey) -> Cascade {
        let is_free = |&slot: &u32| self.built.iter().flatten().all(|cascade| cascade.site.slot != slot);
        let slot = (0..).find(is_free).expect("there is a slot more than there are cascades");
        let site = Site { level, first_probe: self.wanted_first_probe(level), slot };
        Cascade { site, light, version: None, is_stale: false, age_frames: 0 }
    }

    fn wanted_first_probe(&self, level: usize) -> DVec3 {
        let middle = ((self.focus - LATTICE_ORIGIN) / spacing_m(level)).clamp(DVec3::splat(-1e15), DVec3::splat(1e15));
        middle.ceil() - (self.size / 2).as_dvec3()
    }

    /// How many probes from the focus a cascade is used: sideways, and up or down.
    fn reach(&self) -> DVec2 {
        DVec2::from([self.size.x, self.size.z].map(|edge| f64::from(edge / 2 - MARGIN_PROBES)))
    }

    fn reach_m(&self, level: usize) -> f64 {
        self.reach().x * spacing_m(level)
    }

    /// The least and the greatest corner of a cascade's cells.
    pub fn corners(&self, site: &Site) -> [DVec3; 2] {
        let low = LATTICE_ORIGIN + (site.first_probe - 0.5) * spacing_m(site.level);
        [low, low + self.size.as_dvec3() * spacing_m(site.level)]
    }

    /// The view of a cascade's box. `main` is the camera's.
    pub fn view_of(&self, site: &Site, main: &View) -> View {
        let [low, high] = self.corners(site);
        let sides = DVec3::AXES.into_iter().flat_map(|axis| [(axis, low), (-axis, high)]);
        let frustum = sides.fold(Frustum::EVERYTHING, |all, (inward, point)| all.with_plane(inward, point));
        let mut view = main.derive(ViewKind::Voxels, frustum);
        // Half a cell.
        view.texel_m = view.texel_m.max(spacing_m(site.level) as f32 / 6.0);
        view.content = if site.level < OBJECT_LEVELS { Content::ALL } else { Content::TERRAIN };
        view
    }

    /// After `prepare_scene` in a moving picture: notes what a new cascade is drawn from, and asks of one built cascade in
    /// turn whether the scene has changed in it.
    pub fn check_versions(&mut self, scene: &dyn ISceneParser, main: &View) {
        if let Some((mut cascade, next)) = self.job.filter(|_| self.tasks.iter().any(|task| task.steps.start == 0)) {
            cascade.version = scene.shadow_version(&self.view_of(&cascade.site, main));
            self.job = Some((cascade, next));
        }
        self.frames += 1;
        let level = self.frames % CACHE_LEVELS;
        if let Some(mut cascade) = self.built[level].filter(|cascade| !cascade.is_stale) {
            let version = scene.shadow_version(&self.view_of(&cascade.site, main));
            cascade.is_stale = version.is_none() || version != cascade.version;
            self.built[level] = Some(cascade);
        }
    }

    pub fn probe_count(&self) -> u32 {
        self.size.element_product() as u32
    }

    /// The words of the view's buffer that a cascade has. Its probes are the last of them.
    pub fn words_of(&self, site: &Site) -> Range<u32> {
        let count = self.probe_count() * (VOXEL_WORDS + PROBE_WORDS);
        site.slot * count..(site.slot + 1) * count
    }

    pub fn first_probe_word(&self, site: &Site) -> u32 {
        self.words_of(site).start + self.probe_count() * VOXEL_WORDS
    }

    /// The last words of the buffer: a second array of probes, for steps to write to and read from in turn.
    pub fn spare_words(&self) -> Range<u32> {
        let start = (self.levels.end as u32 + 1) * self.probe_count() * (VOXEL_WORDS + PROBE_WORDS);
        start..start + self.probe_count() * PROBE_WORDS
    }

    /// The built cascades, with `building` in the place of its level's.
    pub fn uniform(&self, eye: DVec3, building: Option<&Site>) -> CacheUniform {
        let site_of = |level: usize| {
            let built = || Some(self.built.get(level)?.as_ref()?.site);
            building.copied().filter(|site| site.level == level).or_else(built)
        };
        let first_probe_of = |level| site_of(level).map_or_else(|| self.wanted_first_probe(level), |it| it.first_probe);
        let mut uniform = CacheUniform { size: self.size.into(), count: self.levels.end as u32, ..Zeroable::zeroed() };
        for (level, cascade) in uniform.cascades.iter_mut().enumerate() {
            let first_probe = first_probe_of(level);
            let cell_m = spacing_m(level) / 3.0;
            *cascade = CacheCascade {
                origin: (LATTICE_ORIGIN + (first_probe * 3.0 - 1.0) * cell_m - eye).as_vec3().into(),
                cell_m: cell_m as f32,
                in_coarser: (first_probe - (first_probe_of(level + 1) * 3.0 - 1.0)).as_ivec3().into(),
                first_word: site_of(level).map_or(0, |site| self.words_of(&site).start),
                first_probe: first_probe.map(|index| f64::from(index as i64 as i32)).as_ivec3().into(),
                first_probe_word: site_of(level).map_or(0, |site| self.first_probe_word(&site)),
            };
        }
        uniform
    }

    /// Enters how far the cache reaches, if it is on.
    pub fn describe(&self, eye: DVec3, uniform: &mut ViewUniform) {
        if self.is_on() {
            let objects_m = if self.levels.start < OBJECT_LEVELS { spacing_m(OBJECT_LEVELS - 1) } else { 0.0 };
            uniform.cache_focus = (self.focus - eye).as_vec3().into();
            uniform.cache_share = self.share;
            uniform.cache_reach = self.reach().as_vec2().into();
            uniform.cache_spacings_m = [objects_m as f32, spacing_m(self.levels.end - 1) as f32];
        }
    }
}
