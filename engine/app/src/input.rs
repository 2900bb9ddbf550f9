//! The keyboard and the mouse, as of one frame.

use glam::DVec2;
use winit::event::{ElementState, MouseScrollDelta, WindowEvent};
use winit::keyboard::PhysicalKey;

/// A key by its place on the keyboard, so that WASD is where the hand expects it in any layout.
pub type Key = winit::keyboard::KeyCode;
/// A button of the mouse.
pub type MouseButton = winit::event::MouseButton;

/// Touchpads scroll by pixels, and wheels by notches.
const PIXELS_PER_NOTCH: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Button {
    Key(Key),
    Mouse(MouseButton),
}

/// What the user is holding, and what they have done since the last frame.
#[derive(Clone, Debug, Default)]
pub struct Input {
    held: Vec<Button>,
    pressed: Vec<Button>,
    pointer_px: Option<DVec2>,
    moved_px: DVec2,
    scrolled: f64,
}

impl Input {
    /// True while a key is down, and for one frame even if it went down and up between two.
    pub fn is_held(&self, key: Key) -> bool {
        self.held.contains(&Button::Key(key)) || self.was_pressed(key)
    }

    /// True in the frame after a key went down.
    pub fn was_pressed(&self, key: Key) -> bool {
        self.pressed.contains(&Button::Key(key))
    }

    /// How far the pointer has moved with a button down, rightwards and downwards.
    pub fn dragged_px(&self) -> DVec2 {
        self.moved_px
    }

    /// True while a button of the mouse is down.
    pub fn is_mouse_held(&self, button: MouseButton) -> bool {
        self.held.contains(&Button::Mouse(button))
    }

    /// The notches that the wheel has turned away from the user.
    pub fn scrolled(&self) -> f64 {
        self.scrolled
    }

    pub(crate) fn note(&mut self, event: &WindowEvent) {
        match *event {
            WindowEvent::KeyboardInput { ref event, .. } => {
                if let PhysicalKey::Code(key) = event.physical_key {
                    self.set(Button::Key(key), event.state);
                }
            }
            WindowEvent::MouseInput { state, button, .. } => self.set(Button::Mouse(button), state),
            WindowEvent::CursorMoved { position, .. } => {
                let now = DVec2::new(position.x, position.y);
                let dragging = self.held.iter().any(|button| matches!(button, Button::Mouse(_)));
                self.moved_px +=
                    self.pointer_px.replace(now).filter(|_| dragging).map_or(DVec2::ZERO, |then| now - then);
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                self.scrolled += f64::from(notches)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(by), .. } => {
                self.scrolled += by.y / PIXELS_PER_NOTCH
            }
            // Another window gets the releases.
            WindowEvent::Focused(false) => self.held.clear(),
            _ => {}
        }
    }

    fn set(&mut self, button: Button, state: ElementState) {
        if !state.is_pressed() {
            self.held.retain(|&held| held != button);
        } else if !self.held.contains(&button) {
            self.held.push(button);
            self.pressed.push(button);
        }
    }

    pub(crate) fn end_frame(&mut self) {
        self.pressed.clear();
        (self.moved_px, self.scrolled) = (DVec2::ZERO, 0.0);
    }
}
