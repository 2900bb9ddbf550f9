//! A scene, and the context through which it reaches the game. Each names the other.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use timberline_app::{Input, InputEvent};
use timberline_overlay::{Canvas, Color, Filter, Overlay, SpriteId};
use timberline_scene::{ISceneParser, Payload, ResourceId};

use crate::{GameOptions, Resolution, Result, Services};

/// A menu, a level, a pause screen. Its fields are its parameters and its own content, and are dropped with it.
///
/// Only the scene on top of the director's stack is updated and given input.
pub trait Scene: Any {
    /// The scene has been presented.
    fn initialise(&mut self, _context: &mut Context) -> Result {
        Ok(())
    }

    /// The scene is on top again, perhaps with what [`Context::dismiss_to`] was given.
    fn resume(&mut self, _context: &mut Context, _parameters: Option<Box<dyn Any>>) -> Result {
        Ok(())
    }

    /// The user did something. This is called while the game is paused too.
    fn input(&mut self, _context: &mut Context, _event: InputEvent) -> Result {
        Ok(())
    }

    /// An event of the game's own was [sent](Context::send).
    fn event(&mut self, _context: &mut Context, _event: &dyn Any) -> Result {
        Ok(())
    }

    /// One fixed step passes.
    fn update(&mut self, _context: &mut Context) -> Result {
        Ok(())
    }

    /// Says what a frame shows. It should change nothing that `update` depends on, or a run with no window would differ.
    fn render(&mut self, _context: &Context, _render: &mut Render<'_>) -> Result {
        Ok(())
    }

    /// True if the scene beneath is still rendered, before this one.
    fn is_transparent(&self) -> bool {
        false
    }

    /// The window has gained or lost the keyboard.
    fn focus(&mut self, _context: &mut Context, _is_focused: bool) {}

    /// The picture has another size. Every scene on the stack is told.
    fn resize(&mut self, _context: &mut Context, _size_px: [u32; 2]) {}

    /// The user wants to close the window. False refuses.
    fn close(&mut self, _context: &mut Context) -> bool {
        true
    }

    /// The scene is about to be dropped: dismissed, replaced, or at the end of the game.
    fn finalise(&mut self, _context: &mut Context) {}

    /// Calls `draw` with what is to be drawn in three dimensions, if anything is. Of the scenes that are rendered, the
    /// topmost that does so is drawn.
    fn parser(&mut self, _draw: &mut dyn FnMut(&mut dyn ISceneParser)) {}
}

/// What a scene renders with.
#[non_exhaustive]
pub struct Render<'a> {
    /// The overlay, which is cleared before each frame. Its units are the picture's pixels.
    pub canvas: &'a mut Canvas,
    /// The share of the last step by which to [blend](timberline_moving::MovingManager::set_blend). It is 1 for a scene
    /// that is not on top.
    pub blend: f32,
}

/// What a scene has asked of the director.
pub(crate) enum Order {
    Present(Box<dyn Scene>),
    Replace(Box<dyn Scene>),
    Dismiss,
    DismissTo(TypeId, &'static str, Box<dyn Any>),
    Exit,
}

/// What a scene has given to the overlay and the renderer, and takes back when it ends.
#[derive(Default)]
pub(crate) struct Content {
    pub sprites: Vec<SpriteId>,
    pub resources: Vec<ResourceId>,
}

/// A scene's way to the rest of the game. What it asks of the director is done as soon as its method returns.
#[non_exhaustive]
pub struct Context {
    /// Keys and mouse. "Just pressed" and "just released" hold for one step, and the pointer is in the picture's pixels.
    pub input: Input,
    /// What all scenes share. It outlives them.
    pub services: Services,
    /// While this is set no step is taken. Input and frames go on.
    pub is_paused: bool,
    /// The game's seconds to a real one. Steps stay as long, and come more or less often.
    pub time_scale: f64,
    /// How the picture is fitted to the window.
    pub resolution: Resolution,
    pub(crate) step_s: f64,
    pub(crate) steps: u64,
    pub(crate) size_px: [u32; 2],
    pub(crate) overlay: Overlay,
    pub(crate) orders: VecDeque<Order>,
    pub(crate) events: VecDeque<Box<dyn Any>>,
    /// The content of the scene that is being called.
    pub(crate) content: Content,
    /// Resources to offer to the renderer in the next frame.
    pub(crate) offers: Vec<Payload>,
    pub(crate) withdrawals: Vec<ResourceId>,
}

impl Context {
    pub(crate) fn new(options: &GameOptions) -> Self {
        Self {
            input: Input::default(),
            services: Services::default(),
            is_paused: false,
            time_scale: 1.0,
            resolution: options.resolution,
            step_s: options.step_s.max(1e-6),
            steps: 0,
            size_px: options.resolution.layout(options.window.size_px).size_px,
            overlay: Overlay::default(),
            orders: VecDeque::new(),
            events: VecDeque::new(),
            content: Content::default(),
            offers: Vec::new(),
            withdrawals: Vec::new(),
        }
    }

    /// The length of a step.
    pub fn step_s(&self) -> f64 {
        self.step_s
    }

    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The picture's width and height.
    pub fn size_px(&self) -> [u32; 2] {
        self.size_px
    }

    /// Puts a scene on top. The one beneath is kept as it is.
    pub fn present(&mut self, scene: impl Scene) {
        self.orders.push_back(Order::Present(Box::new(scene)));
    }

    /// Ends the top scene and puts another in its place.
    pub fn replace(&mut self, scene: impl Scene) {
        self.orders.push_back(Order::Replace(Box::new(scene)));
    }

    /// Ends the top scene, and resumes the one beneath. With none beneath, the game ends.
    pub fn dismiss(&mut self) {
        self.orders.push_back(Order::Dismiss);
    }

    /// Ends every scene above the nearest one of type `S`, and resumes that with `parameters`. It is an error if there is
    /// none beneath the top.
    pub fn dismiss_to<S: Scene>(&mut self, parameters: impl Any) {
        self.orders.push_back(Order::DismissTo(TypeId::of::<S>(), std::any::type_name::<S>(), Box::new(parameters)));
    }

    /// Ends every scene, and with that the game.
    pub fn exit(&mut self) {
        self.orders.push_back(Order::Exit);
    }

    /// Sends an event of any type to the scene that is on top at the start of the next step.
    pub fn send(&mut self, event: impl Any) {
        self.events.push_back(Box::new(event));
    }

    /// A texture for the overlay that is freed with this scene. For one that stays, use [`overlay`](Self::overlay).
    ///
    /// # Panics
    /// Unless there are as many texels as the size says.
    pub fn add_sprite(&mut self, size_px: [u32; 2], texels: Vec<Color>, filter: Filter) -> SpriteId {
        let sprite = self.overlay.canvas().add_texture(size_px, texels, filter);
        self.content.sprites.push(sprite);
        sprite
    }

    /// Offers the renderer a resource that is withdrawn with this scene.
    pub fn offer(&mut self, payload: Payload) {
        self.content.resources.push(payload.id());
        self.offer_shared(payload);
    }

    /// Offers the renderer a resource that stays.
    pub fn offer_shared(&mut self, payload: Payload) {
        self.offers.push(payload);
    }

    /// The overlay, for its font and for textures that stay. Do not lock it in [`Scene::render`], which has its canvas.
    pub fn overlay(&self) -> &Overlay {
        &self.overlay
    }
}
