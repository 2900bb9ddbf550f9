//! The lighting parser's public face, and moving pictures.

use std::time::Instant;

use timberline_gpu::{Access, Encoder, Frames, Gpu, Image, ImageDesc, Swapchain, vk};
use timberline_scene::{BatchKind, ISceneParser, Resources};

use crate::frame::{Goal, Renderer};
use crate::passes::Passes;
use crate::plan::{Plan, Purpose};
use crate::settings::Preset;
use crate::store::Store;
use crate::stream::Stream;
use crate::targets::{OUTPUT_FORMAT, Targets};
use crate::{Picture, Pipelines, Pixels, Plugin, PluginId, PostProcessor, Result, Settings, Stats, Technique};

/// Draws any scene parser: as a [`still`](Self::still), or frame after frame to a window or an image.
///
/// It draws no kind of batch until a technique is [registered](Self::register) for it. Under validation, every call
/// that draws fails on any message.
pub struct LightingParser {
    /// How to draw. Changes hold from the next frame.
    pub settings: Settings,
    pub(crate) frames: Frames,
    pub(crate) renderer: Renderer,
    /// What all pipelines have been built for.
    built_for: Option<(Preset, vk::Format, bool)>,
    /// Of the image of its own that was last drawn to.
    output_px: [u32; 2],
    /// The moving pictures since the last cut.
    frames_since_cut: u32,
}

impl LightingParser {
    /// With no techniques.
    pub fn new(gpu: &Gpu, settings: Settings) -> Result<Self> {
        let (mut frames, pipelines) = (Frames::new(gpu)?, Pipelines::new(gpu)?);
        let mut encoder = frames.begin()?;
        let renderer = Renderer {
            plan: Plan::new(settings.preset(gpu.info())),
            store: Store::new(gpu, &mut encoder, pipelines.material.clone())?,
            stream: Stream::new(gpu.heap()),
            targets: Targets::new(gpu.heap()),
            passes: Passes::new(&pipelines, &mut encoder)?,
            plugins: Default::default(),
            stats: Stats { device: gpu.info().name.clone(), ..Stats::default() },
            pipelines,
        };
        encoder.submit()?;
        Ok(Self { settings, frames, renderer, built_for: None, output_px: [1, 1], frames_since_cut: 0 })
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        self.renderer.pipelines.gpu()
    }

    /// The exchange that it lends to scene parsers, for offering and withdrawing outside a frame.
    pub fn resources(&mut self) -> &mut Resources {
        &mut self.renderer.store.resources
    }

    /// What the last frame or still cost.
    pub fn stats(&self) -> &Stats {
        &self.renderer.stats
    }

    /// Has `technique` draw the batches of one kind, in place of any that did.
    pub fn register(&mut self, kind: BatchKind, technique: impl Technique + 'static) {
        let techniques = &mut self.renderer.passes.geometry.drawer.techniques;
        techniques.retain(|(known, _)| *known != kind);
        techniques.push((kind, Box::new(technique)));
        self.built_for = None;
    }

    /// Adds a plugin after the others of its stage.
    pub fn add_plugin(&mut self, plugin: impl Plugin + 'static) -> PluginId {
        let id = self.renderer.plugins.next_id();
        self.renderer.plugins.plugins.push((id, Box::new(plugin)));
        self.built_for = None;
        id
    }

    /// Adds a post-processor. They run from the lowest `order` to the highest, and else as added.
    pub fn add_post_processor(&mut self, order: i32, processor: impl PostProcessor + 'static) -> PluginId {
        let id = self.renderer.plugins.next_id();
        let all = &mut self.renderer.plugins.processors;
        all.insert(all.partition_point(|other| other.1 <= order), (id, order, Box::new(processor)));
        self.built_for = None;
        id
    }

    /// Removes a plugin or a post-processor, if it is there.
    pub fn remove(&mut self, id: PluginId) {
        self.renderer.plugins.plugins.retain(|plugin| plugin.0 != id);
        self.renderer.plugins.processors.retain(|processor| processor.0 != id);
    }

    /// Says that the next frame has nothing to do with the last, as after a teleport: anti-aliasing and exposure start
    /// afresh.
    pub fn cut(&mut self) {
        self.renderer.plan.purpose = Purpose::Still;
    }

    /// Draws the next frame to a window. False, with nothing drawn, if the window has no area or no image to give.
    pub fn draw_window(&mut self, scene: &mut dyn ISceneParser, swapchain: &mut Swapchain) -> Result<bool> {
        if swapchain.refresh()?.is_none() {
            return Ok(false);
        }
        self.build_pipelines(swapchain.format())?;
        let (renderer, settings, since_cut) = (&mut self.renderer, &self.settings, &mut self.frames_since_cut);
        let drawn = self
            .frames
            .begin()?
            .present(swapchain, |encoder, image| renderer.advance(encoder, scene, settings, since_cut, image))?;
        self.account().map(|()| drawn.is_some())
    }

    /// Draws the next frame to a colour attachment, and leaves that ready for `then`. It does not wait for the device.
    pub fn draw_to(&mut self, scene: &mut dyn ISceneParser, output: &Image, then: Access) -> Result<()> {
        self.build_pipelines(output.desc().format)?;
        let mut encoder = self.frames.begin()?;
        self.renderer.advance(&mut encoder, scene, &self.settings, &mut self.frames_since_cut, output)?;
        encoder.prepare_image(output, then);
        encoder.submit()?;
        self.account()
    }

    /// Draws the next frame to an image of its own, which [`read_frame`](Self::read_frame) can fetch.
    pub fn draw(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2]) -> Result<()> {
        let output = self.own_output(size_px)?;
        self.draw_to(scene, &output, Access::Color)
    }

    /// Waits for the frame that [`draw`](Self::draw) drew last, and fetches it.
    pub fn read_frame(&mut self) -> Result<Picture> {
        let output = self.own_output(self.output_px)?;
        let mut encoder = self.frames.begin()?;
        let buffer = encoder.download_image(&output, 4)?;
        encoder.submit()?;
        self.finish()?;
        Ok(Picture { size_px: output.size_px(), pixels: Pixels::Rgba8(buffer.read(<[u8]>::to_vec)) })
    }

    /// Waits for the device to finish every frame, and brings the statistics up to date.
    pub fn finish(&mut self) -> Result<()> {
        self.frames.finish()?;
        self.renderer.store.recount();
        self.renderer.passes.geometry.cull.finish();
        self.account()
    }

    pub(crate) fn own_output(&mut self, size_px: [u32; 2]) -> Result<Image> {
        self.output_px = size_px;
        self.renderer.targets.get("output", 0, ImageDesc::target(OUTPUT_FORMAT, size_px))
    }

    fn build_pipelines(&mut self, output: vk::Format) -> Result<()> {
        let (preset, renderer) = (self.settings.preset(self.gpu().info()), &mut self.renderer);
        let is_framed = self.settings.framing.is_some();
        if self.built_for != Some((preset, output, is_framed)) {
            let canvas = if is_framed { OUTPUT_FORMAT } else { output };
            renderer.passes.build(&renderer.pipelines, &preset, canvas)?;
            renderer.plugins.build(&renderer.pipelines, canvas)?;
            if is_framed {
                renderer.passes.framing.build(&renderer.pipelines, output)?;
            }
            self.built_for = Some((preset, output, is_framed));
        }
        Ok(())
    }

    fn account(&mut self) -> Result<()> {
        let Renderer { stats, store, pipelines, passes, .. } = &mut self.renderer;
        passes.geometry.count(stats);
        self.frames.take_times(&mut stats.passes);
        stats.usage = store.resources.usage();
        stats.peak_reserved_bytes = store.heap.peak_bytes();
        stats.working_bytes = pipelines.gpu().heap().reserved_bytes();
        Ok(pipelines.gpu().check_validation()?)
    }
}

impl Renderer {
    pub fn prepare(&mut self, scene: &mut dyn ISceneParser, settings: &Settings, size_px: [u32; 2], purpose: Purpose) {
        let preset = settings.preset(self.pipelines.gpu().info());
        self.store.recount();
        self.plan.prepare(scene, &mut self.store.resources, (settings, preset), size_px, purpose);
    }

    /// Prepares, uploads and records one moving picture.
    fn advance(
        &mut self,
        encoder: &mut Encoder<'_>,
        scene: &mut dyn ISceneParser,
        settings: &Settings,
        frames_since_cut: &mut u32,
        output: &Image,
    ) -> Result<()> {
        let start = Instant::now();
        self.prepare(scene, settings, output.size_px(), Purpose::Moving);
        *frames_since_cut = if self.plan.previous.is_some() { frames_since_cut.wrapping_add(1) } else { 0 };
        self.store.update(encoder, &self.plan.preset, settings.upload_bytes_per_frame)?;
        self.record(encoder, scene, *frames_since_cut, Goal::Output(output))?;
        self.stats.cpu_ms = start.elapsed().as_secs_f64() * 1e3;
        Ok(())
    }
}
