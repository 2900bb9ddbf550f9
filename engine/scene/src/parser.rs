//! The scene parser trait, and what steers it.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{
    Camera, Content, Detail, DrawList, GlobalLighting, Light, Resources, ShadowProjections, ToneMapping, View,
};

/// Which surfaces a pass wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BatchFilter {
    /// Opaque and cut-out surfaces.
    Opaque,
    /// Surfaces that blend with what lies behind them.
    Blended,
    /// What casts shadows.
    Shadow,
}

/// What one call of an *execute* method is to emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SceneParseSettings {
    /// Which surfaces.
    pub filter: BatchFilter,
    /// Which parts of the scene.
    pub content: Content,
    /// An index into the [`Frame::views`] of the last `prepare_scene`.
    pub view: usize,
}

impl SceneParseSettings {
    /// All parts of the scene that pass `filter`, in one view.
    pub fn new(filter: BatchFilter, view: usize) -> Self {
        Self { filter, content: Content::ALL, view }
    }
}

/// Names one [`Frame`]. Parsers that share something, as a world's managers share its streamer, tell by it that a new
/// frame has begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId(u64);

/// What a parser is told at the start of a frame, once for all its views.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// Unlike that of any other frame.
    pub id: FrameId,
    /// The camera of the first view.
    pub camera: Camera,
    /// Every view that the frame will draw: any number of cameras' views, each with the shadow views derived from it.
    /// Give the cameras in the same order in each frame, since streaming follows each one's motion.
    pub views: &'a [View],
    /// The scene's time.
    pub time_s: f64,
    /// The detail asked for.
    pub detail: Detail,
    /// Where to offer and withdraw resources, and learn which have arrived.
    pub resources: &'a mut Resources,
}

impl<'a> Frame<'a> {
    /// Begins a frame, at time zero and with default detail.
    pub fn new(camera: Camera, views: &'a [View], resources: &'a mut Resources) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = FrameId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Self { id, camera, views, time_s: 0.0, detail: Detail::default(), resources }
    }
}

/// Says what the world contains.
///
/// Each frame the lighting parser calls the *get* methods, then [`prepare_scene`](Self::prepare_scene) once, then the
/// *execute* methods once for each pass. It reads the lights after `prepare_scene`. Only `camera` and `execute_scene`
/// have no default.
pub trait ISceneParser {
    /// Where the scene is seen from.
    fn camera(&self) -> Camera;

    /// The time that drives wind and waves.
    fn time_s(&self) -> f64 {
        0.0
    }

    /// How many point and spot lights may matter to any camera of the frame that was last prepared.
    fn light_count(&self) -> usize {
        0
    }

    /// One of those lights.
    fn light(&self, _index: usize) -> Light {
        Light::default()
    }

    /// Sun, sky and weather.
    fn global_lighting(&self) -> GlobalLighting {
        GlobalLighting::default()
    }

    /// How far the sun's shadows are to reach.
    fn shadow_projections(&self) -> ShadowProjections {
        ShadowProjections::default()
    }

    /// As [`shadow_projections`](Self::shadow_projections), for one of a frame's cameras. Override it if the reach
    /// depends on the camera.
    fn shadow_projections_for(&self, _camera: &Camera) -> ShadowProjections {
        self.shadow_projections()
    }

    /// How light becomes a picture.
    fn tone_mapping(&self) -> ToneMapping {
        ToneMapping::default()
    }

    /// Offers and withdraws resources, and culls all the views together. It must not wait for a file.
    fn prepare_scene(&mut self, _frame: &mut Frame<'_>) {}

    /// False while something that the prepared frame should show is still on its way. A still picture is prepared
    /// again and again until this holds.
    fn is_settled(&self) -> bool {
        true
    }

    /// False promises that executing with these settings would emit nothing, so the pass can be left out.
    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        settings.filter != BatchFilter::Blended && settings.content.non_terrain
    }

    /// Appends the batches that `settings` asks for. What `list` holds already belongs to other parsers.
    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList);

    /// A number that stays the same for as long as the casters in a shadow view do, wind and LODs aside. A distant
    /// cascade is then not drawn again. `None` promises nothing.
    fn shadow_version(&self, _view: &View) -> Option<u64> {
        None
    }

    /// What a renderer asks: [`shadow_version`](Self::shadow_version) or, if that promises nothing, a fixed number
    /// provided that the parser emits no casters. To find that out it fills `scratch`. Only a parser made of others
    /// needs to override it.
    fn probe_shadow_version(
        &mut self,
        view: &View,
        settings: &SceneParseSettings,
        scratch: &mut DrawList,
    ) -> Option<u64> {
        self.shadow_version(view).or_else(|| {
            scratch.clear();
            if self.has_content(settings) {
                self.execute_shadow_scene(settings, scratch);
            }
            scratch.batches().is_empty().then_some(0)
        })
    }

    /// Appends what casts shadows in a shadow view.
    fn execute_shadow_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.execute_scene(settings, list);
    }
}
