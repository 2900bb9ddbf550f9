//! Particles and decals. Each is a scene parser with a technique of its own, and uses only what any program can.
//!
//! [`register`] their techniques once, and run them after a world's parser in a [`Composite`](timberline_scene::Composite).
//! Both are lit and hazed as other surfaces are. They cast no shadows, and stay out of the buffers of data.

#![forbid(unsafe_code)]

mod decals;
mod look;
mod particles;
mod technique;

pub use decals::{Decal, Decals, Trail};
pub use particles::{Emitter, Particle, Particles};
use technique::RecordTechnique;
use timberline_lighting::{LightingParser, Result, Shader};

/// Teaches a lighting parser to draw particles and decals.
pub fn register(lighting: &mut LightingParser) -> Result<()> {
    let particles = Shader::from_wgsl("particles", include_str!("particles.wgsl"));
    lighting.register(particles::KIND, RecordTechnique::new::<particles::Record>(particles, 6))?;
    let decals = Shader::from_wgsl("decals", include_str!("decals.wgsl"));
    lighting.register(decals::KIND, RecordTechnique::new::<decals::Record>(decals, 3))
}
