//! What a scene can reach.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use timberline_app::Input;
use timberline_overlay::{Color, Filter, Overlay, SpriteId};
use timberline_scene::{Payload, ResourceId};

use crate::director::Order;
use crate::{GameOptions, Resolution, Scene, Services};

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
    /// Of the scene that is being called.
    pub(crate) content: Content,
    /// For the renderer, at the next frame.
    pub(crate) offers: Vec<Payload>,
    pub(crate) withdrawals: Vec<ResourceId>,
}

impl Context {
    pub(crate) fn new(options: &GameOptions) -> Self {
        let (input, services, overlay, orders, events, content, offers, withdrawals) = Default::default();
        Self {
            input,
            services,
            is_paused: false,
            time_scale: 1.0,
            resolution: options.resolution,
            step_s: options.step_s.max(1e-6),
            steps: 0,
            size_px: options.resolution.layout(options.window.size_px).size_px,
            overlay,
            orders,
            events,
            content,
            offers,
            withdrawals,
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
