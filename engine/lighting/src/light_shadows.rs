//! Which point and spot lights have shadow maps, where those lie in the atlas, and which to draw in this frame.
//!
//! The lights that are brightest at the eye have whole layers, and are due in every frame. The others have small
//! tiles that are cached: drawn when the light is new or has moved, and now and then after that.

use glam::{DVec3, Mat4};
use rustc_hash::FxHashMap;
use timberline_scene::{Camera, Light, LightShape, View};

use crate::settings::Preset;
use crate::uniforms::LightShadowMap;

/// A wider cone takes a cube map, as a point light does.
const WIDEST_SPOT_DEG: f32 = 65.0;
const CUBE_FACES: u32 = 6;

/// How many lights can have cached maps: first those with larger tiles, then those with smaller.
const SLOTS: [u32; 2] = [64, 1024];
pub(crate) const MAX_CASTERS: usize = SLOTS[1] as usize;
const SMALLEST_TILE_PX: u32 = 32;

/// The most cached maps that one frame draws for near lights, and that one round of a still draws.
const URGENT_MAPS: usize = 8;
const STILL_MAPS: usize = 16;
/// When nothing else is due, one cached map is drawn again in this many frames, in case its casters have changed.
const REFRESH_FRAMES: u64 = 4;
/// A map is forgotten when its light has not been seen for this many frames.
const KEPT_FRAMES: u64 = 120;

/// A light that should cast a shadow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Caster {
    /// The same from frame to frame.
    pub key: u64,
    pub light: Light,
    /// Its illuminance at the eye.
    pub importance: f32,
    /// Whether what it lights is large on screen.
    pub is_near: bool,
    /// Its index among the view's light records.
    pub record: usize,
}

fn face_count(light: &Light) -> u32 {
    let is_narrow = light.spot.is_some_and(|spot| spot.outer_deg <= WIDEST_SPOT_DEG);
    if is_narrow && light.shape == LightShape::Point { 1 } else { CUBE_FACES }
}

/// How far a light's own housing is taken to reach. `is_housing` in `mesh.wgsl` leaves that out of its shadow map.
fn housing_m(range_m: f64) -> f64 {
    (range_m * 0.02).min(0.6)
}

/// The camera of one face of a light's map, in the order that `light_shadow` in `shadow.wgsl` expects.
fn face_camera(light: &Light, face: u32) -> Camera {
    let axes = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z];
    let cone = light.spot.filter(|_| face_count(light) == 1);
    let mut camera = Camera::look_at(DVec3::ZERO, cone.map_or(axes[face as usize], |spot| spot.direction.as_dvec3()));
    camera.eye = light.position;
    // The margin is for the filter.
    camera.fov_deg = 2.0 * f64::from(cone.map_or(45.0, |spot| spot.outer_deg) + 2.0);
    camera.near_m = housing_m(light.range_m.into()) / 32.0;
    camera.far_m = Some(light.range_m.into());
    camera
}

/// Where a map lies in the atlas. Tiles of one size are counted row by row, and layer by layer.
#[derive(Clone, Copy)]
struct Tiles {
    first: u32,
    per_edge: u32,
}

impl Tiles {
    fn record(self, light: &Light) -> LightShadowMap {
        let camera = face_camera(light, 0);
        LightShadowMap {
            position: [0.0; 3],
            near_m: camera.near_m as f32,
            forward: camera.forward.as_vec3().into(),
            focal: camera.tan_half_fov().recip() as f32,
            right: camera.right().as_vec3().into(),
            is_cube: (face_count(light) == CUBE_FACES).into(),
            first_tile: self.first,
            tiles_per_edge: self.per_edge,
            _padding: [0; 2],
        }
    }
}

/// One tile that this frame draws.
pub(crate) struct Face {
    pub camera: Camera,
    pub layer: u32,
    pub corner_px: [u32; 2],
    pub edge_px: u32,
}

impl Face {
    pub fn housing_m(&self) -> f64 {
        self.camera.far_m.map_or(0.0, housing_m)
    }

    pub fn clip_from_world(&self, eye: DVec3) -> Mat4 {
        self.camera.clip_from_eye_offset(1.0).as_mat4() * Mat4::from_translation((eye - self.camera.eye).as_vec3())
    }
}

/// One map that this frame draws.
struct Job {
    key: u64,
    light: Light,
    tiles: Tiles,
    first_face: usize,
}

/// Which cached tiles a map has.
#[derive(Clone, Copy)]
struct Slot {
    size_class: usize,
    index: u32,
}

struct CachedMap {
    slot: Slot,
    /// The light as it was drawn. `None` until the job that draws it has been recorded.
    drawn: Option<(Light, LightShadowMap)>,
    /// Whether it was drawn while the scene was still loading.
    is_provisional: bool,
    drawn_frame: u64,
    seen_frame: u64,
}

impl CachedMap {
    fn is_for(&self, light: &Light) -> bool {
        let shape = |light: &Light| (light.position, light.range_m, light.spot);
        self.drawn.is_some_and(|(drawn, _)| shape(&drawn) == shape(light))
    }
}

#[derive(Default)]
pub(crate) struct LightShadows {
    /// The shadow views of this frame.
    pub faces: Vec<Face>,
    /// Whether some caster will still have no map after this frame.
    pub has_backlog: bool,
    jobs: Vec<Job>,
    job_indices: FxHashMap<u64, usize>,
    cache: FxHashMap<u64, CachedMap>,
    used_slots: [Vec<bool>; 2],
    whole_layers: u32,
    layer_px: u32,
    frame: u64,
}

impl LightShadows {
    pub fn forget(&mut self) {
        self.evict(|_| true);
        self.frame = 0;
    }

    fn evict(&mut self, is_evicted: impl Fn(&CachedMap) -> bool) {
        self.cache.retain(|_, map| {
            self.used_slots[map.slot.size_class][map.slot.index as usize] = !is_evicted(map);
            !is_evicted(map)
        });
    }

    fn tiles_per_edge(&self, size_class: usize) -> u32 {
        [4, self.layer_px / SMALLEST_TILE_PX][size_class]
    }

    /// The first layer of a size class or, past the last class, the number of layers.
    fn first_layer(&self, size_class: usize) -> u32 {
        let layers = |class: usize| (SLOTS[class] * CUBE_FACES).div_ceil(self.tiles_per_edge(class).pow(2));
        self.whole_layers + (0..size_class).map(layers).sum::<u32>()
    }

    /// How many layers the atlas needs.
    pub fn layers(&self) -> u32 {
        match (self.cache.is_empty(), self.faces.is_empty()) {
            (false, _) => self.first_layer(SLOTS.len()),
            (true, false) => self.whole_layers,
            (true, true) => 0,
        }
    }

    fn tiles_of(&self, slot: Slot) -> Tiles {
        let per_edge = self.tiles_per_edge(slot.size_class);
        Tiles { first: self.first_layer(slot.size_class) * per_edge.pow(2) + slot.index * CUBE_FACES, per_edge }
    }

    fn take_slot(&mut self, size_class: usize) -> Option<Slot> {
        let used = &mut self.used_slots[size_class];
        used.resize(SLOTS[size_class] as usize, false);
        let index = used.iter().position(|is_used| !is_used)?;
        used[index] = true;
        Some(Slot { size_class, index: index as u32 })
    }

    fn add_job(&mut self, caster: &Caster, tiles: Tiles) {
        self.job_indices.insert(caster.key, self.jobs.len());
        self.jobs.push(Job { key: caster.key, light: caster.light, tiles, first_face: self.faces.len() });
        let edge_px = self.layer_px / tiles.per_edge;
        self.faces.extend((0..face_count(&caster.light)).map(|face| {
            let tile = tiles.first + face;
            let row = tile / tiles.per_edge;
            let corner_px = [tile, row].map(|index| index % tiles.per_edge * edge_px);
            Face { camera: face_camera(&caster.light, face), layer: row / tiles.per_edge, corner_px, edge_px }
        }));
    }

    fn add_cached_job(&mut self, caster: &Caster) {
        let old = self.cache.get(&caster.key).map(|map| map.slot);
        let wants_larger = caster.is_near && old.is_none_or(|slot| slot.size_class != 0);
        let larger = if wants_larger { self.take_slot(0) } else { None };
        if let (Some(old), Some(_)) = (old, larger) {
            self.used_slots[old.size_class][old.index as usize] = false;
        }
        let slot = larger.or(old).or_else(|| self.take_slot(1)).or_else(|| {
            let frame = self.frame;
            self.evict(|map| map.seen_frame != frame);
            self.take_slot(1)
        });
        let slot = slot.expect("there is a slot for each caster");
        let map =
            CachedMap { slot, drawn: None, is_provisional: false, drawn_frame: self.frame, seen_frame: self.frame };
        self.cache.insert(caster.key, map);
        self.add_job(caster, self.tiles_of(slot));
    }

    /// Chooses the maps that this frame draws. `casters` are at most [`MAX_CASTERS`], the most important first.
    pub fn schedule(&mut self, casters: &[Caster], preset: &Preset, is_still: bool) {
        self.jobs.clear();
        self.job_indices.clear();
        self.faces.clear();
        self.whole_layers = preset.light_views as u32;
        self.layer_px = preset.light_shadow_size_px;
        let frame = self.frame;
        for caster in casters {
            if let Some(map) = self.cache.get_mut(&caster.key) {
                map.seen_frame = frame;
            }
        }
        self.evict(|map| map.drawn.is_none() || map.seen_frame + KEPT_FRAMES < frame);

        for caster in casters.iter().filter(|caster| caster.is_near).take(preset.light_views) {
            let first = self.faces.len() as u32;
            if first + face_count(&caster.light) <= self.whole_layers {
                self.add_job(caster, Tiles { first, per_edge: 1 });
            }
        }
        let whole_jobs = self.jobs.len();

        // Near lights with no map come first, then near lights that have moved, then far lights, one in a frame.
        let budget = whole_jobs + if is_still { STILL_MAPS } else { URGENT_MAPS };
        self.has_backlog = false;
        let mut stalest: Option<(u64, &Caster)> = None;
        for (takes_near, takes_moved) in [(true, false), (true, true), (false, true)] {
            for caster in casters.iter().filter(|caster| caster.is_near == takes_near) {
                let map = self.cache.get(&caster.key);
                if self.job_indices.contains_key(&caster.key) || map.is_some() && !takes_moved {
                    continue;
                }
                if let Some(map) = map.filter(|map| is_still || map.is_for(&caster.light)) {
                    let is_too_small = caster.is_near && map.slot.size_class != 0;
                    let age =
                        (frame - map.drawn_frame) * if caster.is_near { 8 + 8 * u64::from(is_too_small) } else { 1 };
                    let urgency = if map.is_provisional { u64::MAX / 2 + age } else { age };
                    stalest = stalest.filter(|(most, _)| *most >= urgency).or(Some((urgency, caster)));
                } else if self.jobs.len() < if takes_near || is_still { budget } else { whole_jobs + 1 } {
                    self.add_cached_job(caster);
                } else {
                    self.has_backlog = true;
                }
            }
        }
        let is_due = |&(urgency, _): &(u64, _)| urgency >= u64::MAX / 2 || frame.is_multiple_of(REFRESH_FRAMES);
        if let Some((_, caster)) = stalest.filter(is_due).filter(|_| !is_still && self.jobs.len() == whole_jobs) {
            self.add_cached_job(caster);
        }
    }

    /// The map that a caster has in this frame. One that is about to be drawn moves to where the light is now.
    pub fn map_of(&mut self, caster: &Caster, view: &View) -> Option<LightShadowMap> {
        let (position, map) = match self.job_indices.get(&caster.key) {
            Some(&index) => {
                let job = &mut self.jobs[index];
                if face_count(&job.light) != face_count(&caster.light) {
                    return None;
                }
                job.light = caster.light;
                for face in 0..face_count(&job.light) {
                    self.faces[job.first_face + face as usize].camera = face_camera(&job.light, face);
                }
                (job.light.position, job.tiles.record(&job.light))
            }
            None => {
                let cached = self.cache.get(&caster.key)?;
                // A light with no id is known by its index alone, which may now be another light's.
                let (light, map) = cached.drawn.filter(|_| caster.light.id != 0 || cached.is_for(&caster.light))?;
                (light.position, map)
            }
        };
        Some(LightShadowMap { position: (view.frustum.curve().bend(position) - view.eye).as_vec3().into(), ..map })
    }

    /// Says that this frame's faces have been recorded.
    pub fn commit(&mut self, is_scene_settled: bool) {
        for job in self.jobs.iter().filter(|job| job.tiles.per_edge > 1) {
            let map = self.cache.get_mut(&job.key).expect("a job in small tiles has its entry");
            map.drawn = Some((job.light, job.tiles.record(&job.light)));
            map.is_provisional = !is_scene_settled;
        }
        self.frame += 1;
    }
}
