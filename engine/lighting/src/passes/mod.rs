//! The passes of a frame: one file each, named like its shader.

mod antialias;
mod bloom;
mod brdf_table;
mod cull;
mod debug_view;
mod depth_pyramid;
mod exposure;
mod framing;
mod geometry;
mod haze_shadows;
mod light_points;
mod occlusion;
mod panorama;
mod reflections;
mod shade;
mod sky;
mod tone_map;
mod water;

use timberline_gpu::{Encoder, vk};

pub(crate) use framing::FramingPass;

use crate::settings::Preset;
use crate::{PassKind, Pipelines, Result};

pub(crate) struct Passes {
    pub sky: sky::SkyPass,
    pub geometry: geometry::Geometry,
    pub haze_shadows: haze_shadows::HazeShadows,
    pub occlusion: occlusion::Occlusion,
    pub exposure: exposure::ExposurePass,
    pub shade: shade::Shade,
    pub reflections: reflections::Reflections,
    pub water: water::WaterPass,
    pub light_points: light_points::LightPoints,
    pub antialias: antialias::Antialias,
    pub bloom: bloom::Bloom,
    pub tone_map: tone_map::ToneMap,
    pub debug_view: debug_view::DebugPass,
    pub framing: framing::FramingPass,
}

impl Passes {
    pub fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self> {
        let gpu = pipelines.gpu();
        Ok(Self {
            sky: sky::SkyPass::new(gpu)?,
            geometry: geometry::Geometry::new(pipelines)?,
            haze_shadows: haze_shadows::HazeShadows::new(encoder)?,
            occlusion: occlusion::Occlusion::new(),
            exposure: exposure::ExposurePass::new(gpu)?,
            shade: shade::Shade::new(gpu, encoder)?,
            reflections: reflections::Reflections::new(),
            water: water::WaterPass::new(),
            light_points: light_points::LightPoints::default(),
            antialias: antialias::Antialias::new(),
            bloom: bloom::Bloom::new(),
            tone_map: tone_map::ToneMap::new(),
            debug_view: debug_view::DebugPass::new(),
            framing: framing::FramingPass::new(),
        })
    }

    /// Builds every pipeline that moving pictures can need under a preset, whatever the scene comes to show.
    pub fn build(&mut self, pipelines: &Pipelines, preset: &Preset, output: vk::Format) -> Result<()> {
        let opaque = if preset.temporal { PassKind::Motion } else { PassKind::Opaque };
        for (_, technique) in &mut self.geometry.drawer.techniques {
            [opaque, PassKind::Shadow, PassKind::LightShadow, PassKind::Blended]
                .into_iter()
                .filter(|pass| preset.shadows || !pass.is_shadow())
                .try_for_each(|pass| technique.build(pipelines, pass))?;
        }
        self.geometry.cull.build(pipelines.gpu(), preset.takes_ranges, preset.occlusion_culling.unwrap_or(true))?;
        self.sky.build(pipelines)?;
        self.haze_shadows.build(pipelines)?;
        self.exposure.build(pipelines)?;
        self.shade.build(pipelines, preset)?;
        self.water.build(pipelines, opaque)?;
        self.light_points.build(pipelines)?;
        self.tone_map.build(pipelines, output)?;
        if preset.occlusion_taps > 0 {
            self.occlusion.build(pipelines)?;
        }
        if preset.reflects {
            self.reflections.build(pipelines)?;
        }
        if preset.temporal {
            self.antialias.build(pipelines)?;
        }
        if preset.bloom {
            self.bloom.build(pipelines)?;
        }
        Ok(())
    }
}

/// What is in `slot`, which `make` fills the first time.
fn cached<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    Ok(match slot {
        Some(made) => made,
        none => none.insert(make()?),
    })
}
