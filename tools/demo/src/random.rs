//! A seeded stream of random numbers.

use glam::{IVec2, Vec3};
use timberline_landscape::noise::hash;

pub struct Random {
    seed: u32,
    drawn: i32,
}

impl Random {
    pub fn new(seed: u32) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        self.drawn += 1;
        low + (high - low) * (hash(IVec2::new(self.drawn, 0), self.seed) >> 8) as f32 / (1 << 24) as f32
    }

    /// From `-reach` to `reach`.
    pub fn spread(&mut self, reach: f32) -> f32 {
        self.between(-reach, reach)
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    pub fn angle(&mut self) -> f32 {
        self.between(0.0, std::f32::consts::TAU)
    }

    /// A unit vector.
    pub fn direction(&mut self) -> Vec3 {
        let z = self.spread(1.0);
        (glam::Vec2::from_angle(self.angle()) * (1.0 - z * z).sqrt()).extend(z)
    }
}
