//! The passes of a frame. A pass holds its pipelines; what it keeps from frame to frame lies in the view.

mod antialias;
mod bloom;
mod brdf_table;
mod cull;
mod cumulus;
mod debug_view;
mod depth_pyramid;
mod depth_range;
mod exact_depth;
mod exposure;
mod fog;
mod framing;
mod geometry;
mod haze_shadows;
mod indirect;
mod light_cache;
mod light_points;
mod occlusion;
mod pass;
mod reflections;
mod shade;
mod shadows;
mod sky;
mod tone_map;
mod transparency;
mod voxels;
mod water;

pub(crate) use depth_range::DepthReadback;
pub(crate) use geometry::ViewGeometry;
pub(crate) use pass::Configuration;
use pass::Pass;
pub(crate) use shadows::ShadowSources;
pub(crate) use sky::KeptSkies;
use timberline_gpu::Encoder;
pub(crate) use voxels::VoxelSources;

use crate::{Pipelines, Result};

macro_rules! passes {
    ($($name:ident: $type:ty,)*) => {
        pub(crate) struct Passes {
            $(pub $name: $type,)*
        }

        impl Passes {
            pub fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self> {
                Ok(Self { $($name: Pass::new(pipelines, encoder)?,)* })
            }

            pub fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
                $(self.$name.build(pipelines, configuration)?;)*
                Ok(())
            }
        }
    };
}

passes! {
    geometry: geometry::Geometry,
    shadows: shadows::Shadows,
    sky: sky::SkyPass,
    haze_shadows: haze_shadows::HazeShadows,
    cumulus: cumulus::CumulusPass,
    light_cache: light_cache::LightCachePass,
    indirect: indirect::Indirect,
    exposure: exposure::ExposurePass,
    occlusion: occlusion::Occlusion,
    shade: shade::Shade,
    reflections: reflections::Reflections,
    light_points: light_points::LightPoints,
    water: water::WaterPass,
    fog: fog::FogPass,
    transparency: transparency::Transparency,
    depth_range: depth_range::DepthRange,
    debug_view: debug_view::DebugPass,
    antialias: antialias::Antialias,
    bloom: bloom::Bloom,
    tone_map: tone_map::ToneMap,
    framing: framing::FramingPass,
}
