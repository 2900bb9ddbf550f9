//! A camera, the picture that it is drawn to, and all that is kept for it from frame to frame.

use timberline_gpu::Image;
use timberline_scene::{Camera, RendererHandle};

use crate::passes::{DepthReadback, KeptSkies, ViewGeometry};
use crate::pick::Pick;
use crate::plan::Plan;
use crate::shadow_cache::ShadowCache;
use crate::targets::Targets;

/// One of the pictures that [`LightingParser::draw_views`](crate::LightingParser::draw_views) draws of a scene: half of
/// a split screen, a mirror, a map.
///
/// Keep it from frame to frame. It holds the anti-aliasing history, the exposure, the depth pyramid, the shadow maps and
/// the draw lists of its camera, and dropping it frees them.
#[non_exhaustive]
pub struct RenderView {
    /// Where the scene is seen from. The scene's own camera plays no part.
    pub camera: Camera,
    /// The picture's width and height.
    pub size_px: [u32; 2],
    /// Where its top left corner lies, when views are drawn into one image or window.
    pub origin_px: [i32; 2],
    /// Whether the plugins of [`Stage::Overlay`](crate::Stage::Overlay) draw over it. They do at first.
    pub has_overlay: bool,
    pub(crate) state: ViewState,
    pub(crate) pick: Pick,
}

#[derive(Default)]
pub(crate) struct ViewState {
    /// The renderer whose device holds all this.
    pub owner: Option<RendererHandle>,
    pub plan: Plan,
    pub targets: Targets,
    pub geometry: ViewGeometry,
    pub shadow_cache: ShadowCache,
    pub sky: KeptSkies,
    pub depth_readback: DepthReadback,
    /// The last picture, if it was drawn to an image of the view's own.
    pub picture: Option<Image>,
}

impl RenderView {
    /// A view that has not been drawn yet. It takes no device memory until it is.
    pub fn new(camera: Camera, size_px: [u32; 2]) -> Self {
        Self { camera, size_px, origin_px: [0, 0], has_overlay: true, state: ViewState::default(), pick: Pick::Idle }
    }

    /// The same view, with its top left corner at `origin_px`.
    #[must_use]
    pub fn at(self, origin_px: [i32; 2]) -> Self {
        Self { origin_px, ..self }
    }

    /// Says that the next frame has nothing to do with the last, as after a teleport: anti-aliasing and exposure start
    /// afresh.
    pub fn cut(&mut self) {
        self.state.plan.cut();
        self.state.depth_readback.discard();
    }

    /// Asks what the next frame shows at a pixel. Nothing waits for the answer, which [`picked`](Self::picked) has two
    /// frames after that one.
    pub fn pick(&mut self, at_px: [u32; 2]) {
        self.pick = Pick::Wanted(at_px);
    }

    /// Takes the answer to the last [`pick`](Self::pick), once it is there: the GUID of the object at that pixel or else
    /// the nearest within two pixels, or 0 if there is none. Water hides nothing from it.
    pub fn picked(&mut self) -> Option<u64> {
        self.pick.take()
    }

    /// The picture that was drawn last, as sRGB in `R8G8B8A8_UNORM`. Passes of your own may sample it.
    pub fn image(&self) -> Option<&Image> {
        self.state.picture.as_ref()
    }
}
