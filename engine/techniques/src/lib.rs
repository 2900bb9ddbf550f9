//! How each kind of draw is recorded.

#![forbid(unsafe_code)]

mod mesh;

pub use mesh::MeshTechnique;
use timberline_gpu::Gpu;
use timberline_lighting::{LightingParser, Result, Settings};
use timberline_scene::BatchKind;

/// A lighting parser with every technique of this crate registered.
pub fn lighting_parser(gpu: &Gpu, settings: Settings) -> Result<LightingParser> {
    let mut lighting = LightingParser::new(gpu, settings)?;
    lighting.register(BatchKind::MESH, MeshTechnique::default());
    Ok(lighting)
}
