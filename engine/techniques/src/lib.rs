//! How each kind of draw is recorded.

#![forbid(unsafe_code)]

mod mesh;

pub use mesh::MeshTechnique;
use timberline_gpu::Gpu;
use timberline_lighting::{LightingParser, Result, Settings, Shader};
use timberline_scene::{BatchKind, terrain};

/// A lighting parser with every technique of this crate registered.
///
/// The first frame does not wait for the pipelines of moving objects. Register [`MeshTechnique::moving`] to have it do so.
pub fn lighting_parser(gpu: &Gpu, settings: Settings) -> Result<LightingParser> {
    let mut lighting = LightingParser::new(gpu, settings)?;
    // Techniques draw in this order. The ground has the costliest pixels and lies behind most things, so it comes last.
    lighting.register(BatchKind::MESH, MeshTechnique::default())?;
    lighting.register(BatchKind::MOVING, MeshTechnique::moving().lazy())?;
    lighting.register(BatchKind::IMPOSTER, MeshTechnique::new(Shader::builtin("imposter")).two_sided())?;
    let patch_words = (size_of::<terrain::Patch>() / 4) as u32;
    // The canopy hides much of the ground, which is costly to shade.
    let of_patches = |shader| MeshTechnique::new(Shader::builtin(shader)).with_records(patch_words);
    lighting.register(BatchKind::CANOPY, of_patches("canopy"))?;
    lighting.register(BatchKind::TERRAIN, of_patches("terrain").with_tie_bias())?;
    Ok(lighting)
}
