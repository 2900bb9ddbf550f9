//! One frame, from top to bottom: the scene is prepared once for all views, and then each view is drawn.

use timberline_gpu::{Buffer, Encoder, Gpu, Image};
use timberline_scene::{Frame, ISceneParser, View};

use crate::conditions::Conditions;
use crate::passes::{Passes, ShadowSources, VoxelSources};
use crate::plan::{FrameInputs, Purpose};
use crate::plugin::Plugins;
use crate::store::Store;
use crate::stream::Stream;
use crate::view::ViewState;
use crate::{Framing, PassKind, Pipelines, Recorder, RenderView, Result, Settings, Stage, Stats, Target};

/// All that lives as long as the device.
pub(crate) struct Renderer {
    pub pipelines: Pipelines,
    pub store: Store,
    pub stream: Stream,
    pub passes: Passes,
    pub plugins: Plugins,
    pub stats: Stats,
    conditions: Conditions,
    /// The camera views and shadow views of all the frame's views.
    scene_views: Vec<View>,
}

/// How far a view is taken.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    /// To the lights' shadow maps that are due.
    LightShadows,
    /// To the G-buffer of this kind, and with `measures` to the range of its depths.
    Surfaces { kind: PassKind, measures: bool },
    /// To the scene's light, blended with the samples so far.
    Light,
    /// To a finished picture in the view's own image.
    Picture,
    /// To that, and then into a part of this image.
    Framed(&'a Image, Framing),
    /// To a finished picture in this image.
    Output(&'a Image),
}

/// What recording a view has drawn last.
pub(crate) struct Recorded {
    pub image: Image,
    /// The buffer with the view's exposure, if it was lit.
    pub metering: Option<Buffer>,
}

impl Renderer {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        let pipelines = Pipelines::new(gpu)?;
        Ok(Self {
            store: Store::new(gpu, encoder)?,
            stream: Stream::new(gpu.heap()),
            passes: Passes::new(&pipelines, encoder)?,
            plugins: Plugins::default(),
            stats: Stats { device: gpu.info().name.clone(), ..Stats::default() },
            conditions: Conditions::default(),
            scene_views: Vec::new(),
            pipelines,
        })
    }

    /// Plans each view, and has the scene prepare them all together. There is at least one.
    pub fn prepare(
        &mut self,
        scene: &mut dyn ISceneParser,
        settings: &Settings,
        views: &mut [RenderView],
        purpose: Purpose,
    ) {
        let preset = settings.preset(self.pipelines.gpu().info());
        self.conditions.update(scene, settings);
        let inputs = FrameInputs { scene, settings, conditions: &self.conditions, preset, purpose };
        self.scene_views.clear();
        for (index, view) in views.iter_mut().enumerate() {
            let plan = &mut view.state.plan;
            plan.begin(&inputs, view.camera, settings.cull_camera.as_ref().filter(|_| index == 0), view.size_px);
            plan.first_view = self.scene_views.len();
            self.scene_views.extend_from_slice(&plan.views);
        }

        self.store.recount();
        self.store.resources.set_upload_bytes_per_frame(settings.upload_bytes_per_frame);
        let mut frame = Frame::new(views[0].camera, &self.scene_views, &mut self.store.resources);
        frame.time_s = self.conditions.time_s;
        frame.detail.lod = settings.lod;
        frame.detail.fade = views[0].state.plan.samples() > 1;
        frame.detail.ranges = preset.takes_ranges;
        scene.prepare_scene(&mut frame);

        views.iter_mut().for_each(|view| view.state.plan.finish(scene));
        self.stats.lights = views.iter().map(|view| view.state.plan.lights.records.len() as u64).sum();
    }

    /// Records one sample of each prepared view into one submission, and gives what the last one drew.
    ///
    /// `still_sample` is `None` in a moving picture, where each view counts its own frames.
    pub fn record<'a>(
        &mut self,
        encoder: &mut Encoder<'_>,
        scene: &mut dyn ISceneParser,
        views: &mut [RenderView],
        still_sample: Option<u32>,
        goal_of: impl Fn(&RenderView) -> Goal<'a>,
    ) -> Result<Recorded> {
        // The later samples of a still reuse the lists, shadows and exposure of the first.
        let is_fresh = still_sample.is_none_or(|sample| sample == 0);
        self.stream.begin(encoder.slot());
        self.passes.geometry.begin(encoder, is_fresh);
        if is_fresh {
            self.passes.shadows.begin();
        }
        let mut last = None;
        for (index, view) in views.iter_mut().enumerate() {
            let sample = still_sample.unwrap_or(view.state.plan.frames_since_cut);
            let goal = goal_of(view);
            let recorded = self.record_view(encoder, scene, (index, view), sample, is_fresh, goal);
            // The history, the cascades and the cached shadow maps of a view that failed are not what its plan says.
            last = Some(recorded.inspect_err(|_| view.cut())?);
            if is_fresh {
                view.state.plan.lights.shadows.commit(scene.is_settled());
            }
        }
        self.passes.geometry.cull.end(encoder);
        Ok(last.expect("there is a view"))
    }

    fn record_view(
        &mut self,
        encoder: &mut Encoder<'_>,
        scene: &mut dyn ISceneParser,
        (view_index, view): (usize, &mut RenderView),
        sample: u32,
        is_fresh: bool,
        goal: Goal<'_>,
    ) -> Result<Recorded> {
        let Self { pipelines, store, stream, passes, plugins, .. } = self;
        let ViewState { plan, targets, geometry, shadow_cache, sky, depth_readback, picture: own_picture, .. } =
            &mut view.state;
        targets.age();
        let uniform = stream.push(&[plan.camera_uniform(sample)])?;
        let frame = &mut Recorder {
            encoder,
            pipelines,
            plan,
            stream,
            targets,
            view: uniform,
            view_index,
            light: None,
            added_light: None,
            pictures_taken: 0,
        };

        let is_only_lights = matches!(goal, Goal::LightShadows);
        if is_fresh {
            passes.geometry.drawer.techniques.iter_mut().try_for_each(|(_, technique)| technique.prepare(frame))?;
            if !is_only_lights {
                geometry.execute(scene, plan);
            }
            let sources = ShadowSources { scene, store, geometry: &mut passes.geometry, cache: shadow_cache };
            passes.shadows.record(frame, sources, !is_only_lights)?;
        }
        if is_only_lights {
            let [_, image] = passes.shadows.maps(frame)?;
            return Ok(Recorded { image, metering: None });
        }
        if let Goal::Surfaces { kind, measures } = goal {
            let [_, image] = passes.geometry.gbuffer(frame, geometry, kind, store, sample)?;
            if plan.wants_exact_depth {
                passes.record_exact_depth(frame, geometry, store)?;
            }
            passes.water.record_surface(frame, kind)?;
            if measures {
                passes.depth_range.record(frame, depth_readback)?;
            }
            return Ok(Recorded { image, metering: None });
        }

        // The eye has nothing to adapt from while the scene is still empty.
        let had_content = geometry.has_drawn;
        let kind = if plan.is_temporal() { PassKind::Motion } else { PassKind::Opaque };
        let [surfaces, motions] = passes.geometry.gbuffer(frame, geometry, kind, store, sample)?;
        if plan.wants_exact_depth {
            passes.record_exact_depth(frame, geometry, store)?;
        }
        if let Some((corner_px, size_px)) = view.pick.wanted(plan.size_px) {
            let guids = passes.geometry.pick(frame, geometry, store, corner_px, size_px)?;
            view.pick.download(frame.encoder, &guids, corner_px)?;
        }
        let sky = passes.sky.record(frame, sky)?;
        let shadow_maps = passes.shadows.maps(frame)?;
        let metering = passes.exposure.metering(frame)?;
        passes.shade.bind_light(frame, sky, shadow_maps, metering.clone())?;
        passes.haze_shadows.record(frame, is_fresh)?;
        passes.cumulus.record_shadows(frame, is_fresh)?;
        passes.light_cache.record(frame, VoxelSources { scene, store, geometry: &mut passes.geometry }, is_fresh)?;
        passes.indirect.record(frame)?;
        plugins.record(Stage::AfterGeometry, frame, &surfaces)?;

        if is_fresh {
            passes.exposure.record(frame, had_content)?;
        }
        let occlusion = passes.occlusion.record(frame)?;
        let picture = passes.shade.record(frame, occlusion.as_ref())?;
        let picture = passes.reflections.record(frame, picture)?;

        // Water mirrors the distant lights, so they come before it.
        passes.light_points.record(frame, &picture)?;
        let picture = passes.water.record(frame, picture)?;
        let measures = plan.purpose == Purpose::Moving && plan.measures_depth();
        if plan.is_temporal() || plan.has_fog() || geometry.has_blended() || !plugins.is_empty() || measures {
            passes.water.record_surface(frame, kind)?;
        }
        if measures {
            passes.depth_range.record(frame, depth_readback)?;
        }
        passes.cumulus.record(frame, &picture)?;
        passes.fog.record(frame, &picture)?;
        plugins.record(Stage::AfterLighting, frame, &picture)?;

        passes.transparency.record(frame, &picture, &mut passes.geometry, geometry, store)?;
        plugins.record(Stage::AfterBlended, frame, &picture)?;

        passes.debug_view.record(frame, &picture, &mut passes.geometry, geometry, store)?;
        let picture = passes.antialias.record(frame, picture, &motions, sample)?;
        let canvas = match goal {
            Goal::Output(output) => output.clone(),
            Goal::Picture | Goal::Framed(..) => own_picture.insert(frame.target(Target::OUTPUT)?).clone(),
            _ => return Ok(Recorded { image: picture, metering: Some(metering) }),
        };
        let picture = plugins.post_process(frame, picture)?;
        let bloom = passes.bloom.record(frame, &picture)?;
        passes.tone_map.record(frame, &picture, bloom.as_ref(), &canvas)?;
        if view.has_overlay {
            plugins.record(Stage::Overlay, frame, &canvas)?;
        }
        if let Goal::Framed(output, framing) = goal {
            passes.framing.record(frame, &framing, &canvas, output)?;
        }
        Ok(Recorded { image: canvas, metering: Some(metering) })
    }

    /// Tells the scene and the statistics what the draw lists take, with the `view_bytes` that views hold.
    pub fn report_lists(&mut self, view_bytes: u64) {
        let Passes { geometry, shadows, light_cache, .. } = &mut self.passes;
        let pass_bytes = geometry.capacity_bytes() + shadows.capacity_bytes() + light_cache.list().capacity_bytes();
        let list_bytes = view_bytes + self.stream.capacity_bytes() + pass_bytes;
        self.store.report_lists(list_bytes, geometry.shortage());
    }
}
