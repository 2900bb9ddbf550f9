//! Puffs of dust, smoke and spray, and sparks.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3, Vec4};
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Camera, DrawList, Frame, ISceneParser, Material, SceneParseSettings,
};

use crate::look::Look;

pub(crate) const KIND: BatchKind = BatchKind::new("particles");

/// As `particles.wgsl` reads it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    center: [f32; 3],
    radius_m: f32,
    color: [f32; 4],
    turn: f32,
    softness: f32,
}

/// One particle, as it is born.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Where it is.
    pub position: DVec3,
    /// In metres a second.
    pub velocity: Vec3,
    /// Its radius at its birth, and at its end.
    pub radius_m: [f32; 2],
    /// Multiplies the material's. It fades in quickly, and out over its life.
    pub color: Vec4,
    /// How long it lives.
    pub life_s: f32,
}

impl Particle {
    /// A white one at rest.
    pub fn new(position: DVec3, radius_m: [f32; 2], life_s: f32) -> Self {
        Self { position, velocity: Vec3::ZERO, radius_m, color: Vec4::ONE, life_s }
    }
}

/// Gives birth to particles at a steady rate, each a little unlike the others. The same calls give the same particles.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Emitter {
    /// The most that is added to a particle's velocity along each axis.
    pub spread_m_per_s: f32,
    owed: f64,
    born: u32,
}

impl Emitter {
    /// See the field.
    pub fn new(spread_m_per_s: f32) -> Self {
        Self { spread_m_per_s, ..Self::default() }
    }

    /// Adds `count` variations of a particle. Fractions add up from call to call, so pass a rate times the step.
    pub fn emit(&mut self, particles: &mut Particles, particle: Particle, count: f64) {
        self.owed += count.clamp(0.0, particles.capacity as f64);
        while self.owed >= 1.0 {
            self.owed -= 1.0;
            self.born = self.born.wrapping_add(1);
            // Steps of irrational sizes cover their ranges evenly, without ever repeating.
            let [x, y, z, size] = [0.856_674_9, 0.733_891_9, 0.628_706_7, 0.538_597_3]
                .map(|step| (f64::from(self.born) * step).fract() as f32 * 2.0 - 1.0);
            particles.add(Particle {
                velocity: particle.velocity + Vec3::new(x, y, z) * self.spread_m_per_s,
                radius_m: particle.radius_m.map(|radius_m| radius_m * (1.0 + 0.3 * size)),
                ..particle
            });
        }
    }
}

struct Live {
    particle: Particle,
    age_s: f32,
    turn: f32,
}

/// Particles of one material, drawn as cards that face the camera, from the farthest on.
///
/// With no base colour map each is a soft, ragged puff. An unlit, additive material makes sparks.
#[non_exhaustive]
pub struct Particles {
    /// What pulls them, in m/s². At first nothing does.
    pub acceleration: Vec3,
    /// The air's own velocity.
    pub wind: Vec3,
    /// How quickly they take that on, in shares of the difference a second. At first it is 1.
    pub drag_per_s: f32,
    capacity: usize,
    look: Look,
    live: VecDeque<Live>,
    born: u32,
    records: Vec<(f32, Record)>,
}

impl Particles {
    /// Beyond `capacity` the oldest give way. Offer the material's textures to the renderer yourself.
    pub fn new(material: Material, capacity: usize) -> Self {
        Self {
            acceleration: Vec3::ZERO,
            wind: Vec3::ZERO,
            drag_per_s: 1.0,
            capacity,
            look: Look::new(material),
            live: VecDeque::new(),
            born: 0,
            records: Vec::new(),
        }
    }

    /// Adds one.
    pub fn add(&mut self, particle: Particle) {
        self.born = self.born.wrapping_add(1);
        self.live.push_back(Live { particle, age_s: 0.0, turn: (self.born % 4096) as f32 * 2.399_963 });
        self.live.drain(..self.live.len().saturating_sub(self.capacity));
    }

    /// Moves them, and ends those whose time has come.
    pub fn advance(&mut self, step_s: f64) {
        let kept = (-self.drag_per_s * step_s as f32).exp();
        self.live.retain_mut(|Live { particle, age_s, .. }| {
            particle.velocity = self.wind + (particle.velocity - self.wind) * kept + self.acceleration * step_s as f32;
            particle.position += particle.velocity.as_dvec3() * step_s;
            *age_s += step_s as f32;
            *age_s < particle.life_s
        });
    }

    /// How many live.
    pub fn len(&self) -> usize {
        self.live.len()
    }

    /// True if none does.
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }
}

impl ISceneParser for Particles {
    fn camera(&self) -> Camera {
        self.look.camera
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.look.prepare(frame);
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        settings.filter == BatchFilter::Blended && settings.content.non_terrain && !self.is_empty()
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let Some(view) = self.look.views.get(settings.view).filter(|_| self.has_content(settings)) else { return };
        self.records.clear();
        for Live { particle, age_s, turn } in &self.live {
            let progress = age_s / particle.life_s;
            let radius_m = particle.radius_m[0] + (particle.radius_m[1] - particle.radius_m[0]) * progress.sqrt();
            if view.frustum.touches_sphere(particle.position, 1.5 * f64::from(radius_m)) {
                let alpha = particle.color.w * (progress * 10.0).min(1.0) * (1.0 - progress);
                let center = (particle.position - view.origin).as_vec3();
                let color = particle.color.with_w(alpha).into();
                self.records.push((
                    center.length(),
                    Record { center: center.into(), radius_m, color, turn: *turn, softness: self.look.softness() },
                ));
            }
        }
        self.records.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(nearest_m, _)) = self.records.last() else { return };
        let start = list.words().len() as u32;
        self.records.iter().for_each(|(_, record)| _ = list.push_records(&[*record]));
        let mut batch = Batch::new(KIND, self.look.id, start..list.words().len() as u32);
        batch.distance_m = nearest_m;
        list.push(batch);
    }
}
