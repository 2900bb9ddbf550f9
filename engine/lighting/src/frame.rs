//! One frame, from top to bottom.

use timberline_gpu::{Encoder, Image};
use timberline_scene::ISceneParser;

use crate::passes::{FramingPass, Passes};
use crate::plan::{Plan, Purpose};
use crate::plugin::Plugins;
use crate::store::Store;
use crate::stream::Stream;
use crate::targets::Targets;
use crate::{PassKind, Pipelines, Recorder, Result, Stage, Stats};

/// All that recording a frame needs.
pub(crate) struct Renderer {
    pub pipelines: Pipelines,
    pub plan: Plan,
    pub store: Store,
    pub stream: Stream,
    pub targets: Targets,
    pub passes: Passes,
    pub plugins: Plugins,
    pub stats: Stats,
}

/// How far a frame is taken.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    /// To the G-buffer of this kind.
    Surfaces(PassKind),
    /// To the scene's light, blended with the samples so far.
    Light,
    /// To a finished picture in this image.
    Output(&'a Image),
}

impl Renderer {
    /// Records one sample of the planned frame, and gives the last image that its goal is drawn to.
    pub fn record(
        &mut self,
        encoder: &mut Encoder<'_>,
        scene: &mut dyn ISceneParser,
        sample: u32,
        goal: Goal<'_>,
    ) -> Result<Image> {
        let Self { pipelines, plan, store, stream, targets, passes, plugins, stats } = self;
        stream.begin(encoder.slot());
        targets.age();
        let view = stream.push(&[plan.camera_uniform(sample)])?;
        let frame = &mut Recorder { encoder, pipelines, plan, stream, targets, view, light: None, pictures_taken: 0 };

        // The later samples of a still reuse the lists, shadows and exposure of the first.
        let is_fresh = sample == 0 || plan.purpose == Purpose::Moving;
        passes.geometry.cull.begin(frame, is_fresh);
        if is_fresh {
            stats.lights = plan.lights.records.len() as u64;
            passes.geometry.drawer.techniques.iter_mut().try_for_each(|(_, technique)| technique.prepare(frame))?;
            passes.geometry.execute(scene, plan.purpose);
            passes.geometry.shadows(frame, scene, store)?;
        }
        if let Goal::Surfaces(kind) = goal {
            let [_, last] = passes.geometry.gbuffer(frame, kind, store, sample)?;
            passes.water.record_surface(frame, kind)?;
            return Ok(last);
        }

        let kind = if plan.is_temporal() { PassKind::Motion } else { PassKind::Opaque };
        let [surfaces, motions] = passes.geometry.gbuffer(frame, kind, store, sample)?;
        let sky = passes.sky.record(frame)?;
        passes.shade.bind_light(frame, sky, &passes.exposure.metering, &passes.haze_shadows.all_lit)?;
        passes.haze_shadows.record(frame, is_fresh)?;
        plugins.record(Stage::AfterGeometry, frame, &surfaces)?;

        if is_fresh {
            passes.exposure.record(frame, passes.geometry.has_drawn())?;
        }
        let occlusion = passes.occlusion.record(frame)?;
        let picture = passes.shade.record(frame, occlusion.as_ref())?;
        let picture = passes.reflections.record(frame, picture)?;

        // Water mirrors the distant lights, so they come before it.
        passes.light_points.record(frame, &picture)?;
        let picture = passes.water.record(frame, picture)?;
        if plan.is_temporal() || passes.geometry.has_blended() || !plugins.is_empty() {
            passes.water.record_surface(frame, kind)?;
        }
        plugins.record(Stage::AfterLighting, frame, &picture)?;

        passes.geometry.blend(frame, &picture, store)?;
        plugins.record(Stage::AfterBlended, frame, &picture)?;

        passes.debug_view.record(frame, &picture, &mut passes.geometry, store)?;
        let picture = passes.antialias.record(frame, picture, &motions, sample)?;
        let Goal::Output(output) = goal else { return Ok(picture) };
        let picture = plugins.post_process(frame, picture)?;
        let bloom = passes.bloom.record(frame, &picture)?;
        let canvas = FramingPass::canvas(frame, output)?;
        passes.tone_map.record(frame, &picture, bloom.as_ref(), &canvas)?;
        plugins.record(Stage::Overlay, frame, &canvas)?;
        passes.framing.record(frame, &canvas, output)?;
        Ok(output.clone())
    }
}
