//! The lighting parser's public face, and moving pictures.

use std::time::Instant;

use glam::{IVec2, Vec2};
use timberline_gpu::{Access, Encoder, Frames, Gpu, Image, ImageDesc, Swapchain, vk};
use timberline_scene::{BatchKind, Camera, ISceneParser, Resources};

use crate::frame::{Goal, Renderer};
use crate::passes::Configuration;
use crate::plan::Purpose;
use crate::targets::OUTPUT_FORMAT;
use crate::view::ViewState;
use crate::{
    Error, Framing, Picture, Pixels, Plugin, PluginId, PostProcessor, RenderView, Result, Settings, Stage, Stats,
    Technique,
};

/// Draws any scene parser: as a [`still`](Self::still), or frame after frame to a window or an image. It keeps a view
/// for the scene's own camera, and draws any number of [`RenderView`]s that the caller keeps.
///
/// It draws no kind of batch until a technique is [registered](Self::register) for it. Under validation, every call
/// that draws fails on any message.
pub struct LightingParser {
    /// How to draw. Changes hold from the next frame.
    pub settings: Settings,
    pub(crate) frames: Frames,
    pub(crate) renderer: Renderer,
    /// The view of the scene's camera in moving pictures.
    pub(crate) scene_view: RenderView,
    /// Stills have a view of their own, so that they disturb no moving picture.
    pub(crate) still_view: RenderView,
    /// What all pipelines have been built for.
    built_for: Option<Configuration>,
    /// The image that [`draw`](Self::draw) drew to last.
    output: Option<Image>,
    /// What the lists of the last moving picture's views hold.
    view_list_bytes: u64,
}

/// Where a moving picture goes.
enum Destination<'a> {
    /// Each view's own image.
    Views,
    /// An image, which is then readied for an access.
    Image(&'a Image, Access),
    Window(&'a mut Swapchain),
}

fn framing_of(view: &RenderView) -> Framing {
    Framing { is_smooth: false, ..Framing::new(view.size_px, IVec2::from(view.origin_px).as_vec2(), Vec2::ONE) }
}

impl LightingParser {
    /// A lighting parser with no techniques.
    pub fn new(gpu: &Gpu, settings: Settings) -> Result<Self> {
        let mut frames = Frames::new(gpu)?;
        let mut encoder = frames.begin()?;
        let renderer = Renderer::new(gpu, &mut encoder)?;
        encoder.submit()?;
        Ok(Self {
            settings,
            frames,
            renderer,
            scene_view: RenderView::new(Camera::default(), [1, 1]),
            still_view: RenderView::new(Camera::default(), [1, 1]),
            built_for: None,
            output: None,
            view_list_bytes: 0,
        })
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

    /// True while a worker builds the pipelines that other settings, picks, debug views and moving objects would need.
    pub fn is_building(&self) -> bool {
        self.renderer.pipelines.builder.is_busy()
    }

    /// Has `technique` draw the batches of one kind, instead of any that did. It fails if the technique's shader does
    /// not compile, and then nothing draws that kind.
    pub fn register(&mut self, kind: BatchKind, technique: impl Technique + 'static) -> Result<()> {
        let techniques = &mut self.renderer.passes.geometry.drawer.techniques;
        techniques.retain(|(known, _)| *known != kind);
        technique.check()?;
        techniques.push((kind, Box::new(technique)));
        self.built_for = None;
        Ok(())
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

    /// As [`RenderView::cut`], for the view of the scene's camera.
    pub fn cut(&mut self) {
        self.scene_view.cut();
    }

    /// As [`RenderView::pick`], for the view of the scene's camera.
    pub fn pick(&mut self, at_px: [u32; 2]) {
        self.scene_view.pick(at_px);
    }

    /// As [`RenderView::picked`], for the view of the scene's camera. After [`finish`](Self::finish), a pick that a frame
    /// has drawn is there.
    pub fn picked(&mut self) -> Option<u64> {
        self.scene_view.picked()
    }

    /// Draws the next frame to a window. False, with nothing drawn, if the window has no area or no image to give.
    pub fn draw_window(&mut self, scene: &mut dyn ISceneParser, swapchain: &mut Swapchain) -> Result<bool> {
        self.advance(scene, None, Destination::Window(swapchain))
    }

    /// Draws the next frame to a colour attachment, and leaves that ready for `then`. It does not wait for the device.
    pub fn draw_to(&mut self, scene: &mut dyn ISceneParser, output: &Image, then: Access) -> Result<()> {
        self.advance(scene, None, Destination::Image(output, then)).map(drop)
    }

    /// Draws the next frame to an image of its own, which [`read_frame`](Self::read_frame) can fetch.
    pub fn draw(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2]) -> Result<()> {
        let output = match self.output.take().filter(|output| output.size_px() == size_px) {
            Some(output) => output,
            None => self.gpu().heap().image(ImageDesc::target(OUTPUT_FORMAT, size_px))?,
        };
        self.output = Some(output.clone());
        self.draw_to(scene, &output, Access::Color)
    }

    /// Draws the next frame of each view to the view's own [image](RenderView::image). The scene is prepared once for
    /// them all, and each comes out as if it were drawn alone.
    pub fn draw_views(&mut self, scene: &mut dyn ISceneParser, views: &mut [RenderView]) -> Result<()> {
        self.advance(scene, Some(views), Destination::Views).map(drop)
    }

    /// As [`draw_views`](Self::draw_views), and then copies each picture in turn to its
    /// [origin](RenderView::origin_px) in a colour attachment. The rest of that is black, and it is left ready for `then`.
    pub fn draw_views_to(
        &mut self,
        scene: &mut dyn ISceneParser,
        views: &mut [RenderView],
        output: &Image,
        then: Access,
    ) -> Result<()> {
        self.advance(scene, Some(views), Destination::Image(output, then)).map(drop)
    }

    /// As [`draw_views_to`](Self::draw_views_to), for a window. False if the window has no area or no image to give.
    pub fn draw_views_window(
        &mut self,
        scene: &mut dyn ISceneParser,
        views: &mut [RenderView],
        swapchain: &mut Swapchain,
    ) -> Result<bool> {
        self.advance(scene, Some(views), Destination::Window(swapchain))
    }

    /// Waits for the frame that [`draw`](Self::draw) drew last, and fetches it.
    pub fn read_frame(&mut self) -> Result<Picture> {
        self.read_image(&self.output.clone().ok_or(Error::NothingDrawn)?)
    }

    /// Waits for the last frame of a view that this lighting parser drew, and fetches it.
    pub fn read_view(&mut self, view: &RenderView) -> Result<Picture> {
        self.read_image(view.image().filter(|_| self.owns(view)).ok_or(Error::NothingDrawn)?)
    }

    /// Waits for the device, and fetches an `R8G8B8A8_UNORM` [target](ImageDesc::target) that was drawn to.
    ///
    /// # Panics
    /// If the image has another format.
    pub fn read_image(&mut self, image: &Image) -> Result<Picture> {
        assert_eq!(image.desc().format, OUTPUT_FORMAT, "only 8-bit RGBA can be read as a picture");
        let mut encoder = self.frames.begin()?;
        let buffer = encoder.download_image(image)?;
        encoder.submit()?;
        self.finish()?;
        Ok(Picture { size_px: image.size_px(), pixels: Pixels::Rgba8(buffer.read(<[u8]>::to_vec)) })
    }

    /// Waits for the device to finish every frame, and brings the statistics up to date.
    pub fn finish(&mut self) -> Result<()> {
        self.frames.finish()?;
        self.renderer.passes.geometry.cull.finish();
        self.scene_view.pick.collect(|_| true);
        self.account()
    }

    fn owns(&self, view: &RenderView) -> bool {
        view.state.owner.as_ref() == Some(self.renderer.store.resources.handle())
    }

    /// Draws one moving picture of the caller's views or, with none, of the scene's camera.
    fn advance(
        &mut self,
        scene: &mut dyn ISceneParser,
        views: Option<&mut [RenderView]>,
        mut destination: Destination<'_>,
    ) -> Result<bool> {
        if let Destination::Window(swapchain) = &mut destination
            && swapchain.gpu() != self.gpu()
        {
            swapchain.move_to(self.gpu())?;
        }
        let output = match &mut destination {
            Destination::Views => None,
            Destination::Image(image, _) => Some((image.desc().format, image.size_px())),
            Destination::Window(swapchain) => match swapchain.refresh()? {
                Some(size_px) => Some((swapchain.format(), size_px)),
                None => return Ok(false),
            },
        };
        let has_own_views = views.is_some();
        let framing = self.settings.framing.filter(|_| !has_own_views);
        self.build_pipelines(output.map(|(format, _)| format), has_own_views || framing.is_some())?;

        let views = views.unwrap_or_else(|| {
            self.scene_view.camera = scene.camera();
            self.scene_view.size_px = framing.map(|it| it.size_px).or(output.map(|it| it.1)).unwrap_or_default();
            std::slice::from_mut(&mut self.scene_view)
        });
        if views.is_empty() {
            return Err(Error::NoViews);
        }
        let renderer = &mut self.renderer;
        for view in views.iter_mut() {
            renderer.pipelines.gpu().check_image_size(view.size_px)?;
            let handle = renderer.store.resources.handle();
            if view.state.owner.as_ref() != Some(handle) {
                view.state = ViewState { owner: Some(handle.clone()), ..ViewState::default() };
                view.pick.restart();
            }
        }

        let mut record = |encoder: &mut Encoder<'_>, output: Option<&Image>| -> Result<()> {
            let start = Instant::now();
            for view in views.iter_mut() {
                view.pick.collect(|slot| slot == encoder.slot());
                if let Some(measured_m) = view.state.depth_readback.take(encoder.slot()) {
                    view.state.plan.set_depth_range(measured_m);
                }
            }
            renderer.prepare(scene, &self.settings, views, Purpose::Moving);
            renderer.store.update(encoder, &views[0].state.plan.preset, self.settings.upload_bytes_per_frame)?;
            renderer.record(encoder, scene, views, None, |view| match (output, framing) {
                (None, _) => Goal::Picture,
                (Some(output), _) if has_own_views => Goal::Framed(output, framing_of(view)),
                (Some(output), Some(framing)) => Goal::Framed(output, framing),
                (Some(output), None) => Goal::Output(output),
            })?;
            renderer.stats.cpu_ms = start.elapsed().as_secs_f64() * 1e3;
            Ok(())
        };
        let mut encoder = self.frames.begin()?;
        let is_drawn = match destination {
            Destination::Views => {
                record(&mut encoder, None)?;
                encoder.submit().map(|()| true)?
            }
            Destination::Image(output, then) => {
                record(&mut encoder, Some(output))?;
                encoder.prepare_image(output, then);
                encoder.submit().map(|()| true)?
            }
            Destination::Window(swapchain) => {
                encoder.present(swapchain, |encoder, image| record(encoder, Some(image)))?.is_some()
            }
        };
        self.view_list_bytes = views.iter().map(|view| view.state.geometry.capacity_bytes()).sum();
        self.still_view.state.targets.age();
        self.account().map(|()| is_drawn)
    }

    fn build_pipelines(&mut self, output: Option<vk::Format>, is_framed: bool) -> Result<()> {
        let Renderer { pipelines, passes, plugins, .. } = &mut self.renderer;
        let configuration = Configuration {
            preset: self.settings.preset(pipelines.gpu().info()),
            canvas: output.filter(|_| !is_framed).unwrap_or(OUTPUT_FORMAT),
            framed: output.filter(|_| is_framed),
            adds_light: plugins.has_stage(Stage::AfterGeometry),
            inspects: false,
        };
        if self.built_for != Some(configuration) {
            passes.build(pipelines, &configuration)?;
            plugins.build(pipelines, configuration.canvas)?;
            pipelines.builder.build_needed()?;
            // A CPU driver compiles at a pipeline's first draw, and its cores are busy drawing.
            let looks_ahead = !pipelines.gpu().info().is_cpu;
            pipelines.builder.is_looking_ahead = true;
            for other in configuration.alternatives().iter().filter(|_| looks_ahead) {
                // What fails here fails again if it is ever needed.
                let _ = passes.build(pipelines, other);
            }
            pipelines.builder.is_looking_ahead = false;
            pipelines.builder.build_others(looks_ahead);
            self.built_for = Some(configuration);
        }
        Ok(())
    }

    fn account(&mut self) -> Result<()> {
        self.renderer.report_lists(self.view_list_bytes + self.still_view.state.geometry.capacity_bytes());
        let Renderer { stats, store, pipelines, passes, .. } = &mut self.renderer;
        passes.geometry.count(stats);
        passes.shadows.count(stats);
        self.frames.take_times(&mut stats.passes);
        stats.usage = store.resources.usage();
        stats.shortage = store.shortage();
        stats.peak_reserved_bytes = store.heap.peak_bytes();
        stats.working_bytes = pipelines.gpu().heap().reserved_bytes();
        Ok(pipelines.gpu().check_validation()?)
    }
}
