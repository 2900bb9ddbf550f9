//! The keyboard and the mouse, as of one frame.

use glam::DVec2;
use serde::{Deserialize, Serialize};
use winit::event::{DeviceEvent, MouseScrollDelta, WindowEvent};
use winit::keyboard::PhysicalKey;

/// A key by its place on the keyboard, so that WASD is where the hand expects it in any layout.
pub type Key = winit::keyboard::KeyCode;
/// A button of the mouse.
pub type MouseButton = winit::event::MouseButton;

/// Touchpads scroll by pixels, and wheels by notches.
const PIXELS_PER_NOTCH: f64 = 40.0;
/// No mouse moves further in one report. Tablets, and the pointers of virtual machines, report positions as motion.
const MAX_MOTION: f64 = 1000.0;

/// One thing that the user did, from a window or from a recording.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum InputEvent {
    /// A key went down, or repeats.
    KeyDown(Key),
    /// A key came up.
    KeyUp(Key),
    /// A button of the mouse went down.
    MouseDown(MouseButton),
    /// A button of the mouse came up.
    MouseUp(MouseButton),
    /// The pointer is here, in pixels from the top left corner.
    Pointer([f64; 2]),
    /// The wheel turned this many notches away from the user.
    Scroll(f64),
    /// The window gained or lost the keyboard.
    Focus(bool),
    /// The mouse itself moved, rightwards and downwards, in its own units of about a pixel. This goes on at the edge of
    /// the screen, where the pointer stops.
    Motion([f64; 2]),
}

impl InputEvent {
    /// The input in a window's event, if there is any.
    pub fn from_window(event: &WindowEvent) -> Option<Self> {
        Some(match *event {
            WindowEvent::KeyboardInput { ref event, .. } => match event.physical_key {
                PhysicalKey::Code(key) if event.state.is_pressed() => Self::KeyDown(key),
                PhysicalKey::Code(key) => Self::KeyUp(key),
                PhysicalKey::Unidentified(_) => return None,
            },
            WindowEvent::MouseInput { state, button, .. } if state.is_pressed() => Self::MouseDown(button),
            WindowEvent::MouseInput { button, .. } => Self::MouseUp(button),
            WindowEvent::CursorMoved { position, .. } => Self::Pointer([position.x, position.y]),
            WindowEvent::MouseWheel { delta, .. } => Self::Scroll(match delta {
                MouseScrollDelta::LineDelta(_, notches) => f64::from(notches),
                MouseScrollDelta::PixelDelta(by) => by.y / PIXELS_PER_NOTCH,
            }),
            WindowEvent::Focused(focused) => Self::Focus(focused),
            _ => return None,
        })
    }

    /// The input in a device's event, if there is any.
    pub fn from_device(event: &DeviceEvent) -> Option<Self> {
        match *event {
            DeviceEvent::MouseMotion { delta: (x, y) } if x.abs().max(y.abs()) < MAX_MOTION => {
                Some(Self::Motion([x, y]))
            }
            _ => None,
        }
    }

    pub(crate) fn can_be_consumed(&self) -> bool {
        matches!(self, Self::KeyDown(_) | Self::MouseDown(_) | Self::Scroll(_))
    }
}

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
    released: Vec<Button>,
    pointer_px: Option<DVec2>,
    moved_px: DVec2,
    dragged_px: DVec2,
    /// The present drag has had raw motion, so the pointer no longer counts towards it.
    is_drag_raw: bool,
    scrolled: f64,
}

impl Input {
    /// True while a key is down, and for one frame even if it went down and up between two.
    pub fn is_held(&self, key: Key) -> bool {
        self.is_down(key) || self.was_pressed(key)
    }

    /// True only while a key is down.
    pub fn is_down(&self, key: Key) -> bool {
        self.held.contains(&Button::Key(key))
    }

    /// True in the frame after a key went down.
    pub fn was_pressed(&self, key: Key) -> bool {
        self.pressed.contains(&Button::Key(key))
    }

    /// True in the frame after a key came up.
    pub fn was_released(&self, key: Key) -> bool {
        self.released.contains(&Button::Key(key))
    }

    /// 1 while only `more` is held, -1 while only `less` is, and otherwise 0.
    pub fn axis(&self, more: Key, less: Key) -> f64 {
        f64::from(i8::from(self.is_held(more)) - i8::from(self.is_held(less)))
    }

    /// True while a button of the mouse is down.
    pub fn is_mouse_held(&self, button: MouseButton) -> bool {
        self.held.contains(&Button::Mouse(button))
    }

    /// True in the frame after a button of the mouse went down.
    pub fn was_mouse_pressed(&self, button: MouseButton) -> bool {
        self.pressed.contains(&Button::Mouse(button))
    }

    /// True in the frame after a button of the mouse came up.
    pub fn was_mouse_released(&self, button: MouseButton) -> bool {
        self.released.contains(&Button::Mouse(button))
    }

    /// Where the pointer was last seen, from the top left corner.
    pub fn pointer_px(&self) -> Option<DVec2> {
        self.pointer_px
    }

    /// How far the pointer has moved, rightwards and downwards.
    pub fn moved_px(&self) -> DVec2 {
        self.moved_px
    }

    /// How far the mouse has moved with a button down: its raw motion where the system reports that, else the pointer's.
    pub fn dragged_px(&self) -> DVec2 {
        self.dragged_px
    }

    /// The notches that the wheel has turned away from the user.
    pub fn scrolled(&self) -> f64 {
        self.scrolled
    }

    /// Takes in an event. Only a loop of your own needs this.
    pub fn apply(&mut self, event: InputEvent) {
        match event {
            InputEvent::KeyDown(key) => self.press(Button::Key(key)),
            InputEvent::KeyUp(key) => self.release(Button::Key(key)),
            InputEvent::MouseDown(button) => {
                self.is_drag_raw &= self.is_dragging();
                self.press(Button::Mouse(button));
            }
            InputEvent::MouseUp(button) => self.release(Button::Mouse(button)),
            InputEvent::Pointer(now) => {
                let now = DVec2::from(now);
                let moved = self.pointer_px.replace(now).map_or(DVec2::ZERO, |then| now - then);
                self.moved_px += moved;
                if self.is_dragging() && !self.is_drag_raw {
                    self.dragged_px += moved;
                }
            }
            InputEvent::Motion(motion) if self.is_dragging() => {
                if !std::mem::replace(&mut self.is_drag_raw, true) {
                    // The pointer may have reported the same move already.
                    self.dragged_px = DVec2::ZERO;
                }
                self.dragged_px += DVec2::from(motion);
            }
            InputEvent::Scroll(notches) => self.scrolled += notches,
            // Another window gets the releases.
            InputEvent::Focus(false) => self.released.append(&mut self.held),
            InputEvent::Focus(true) | InputEvent::Motion(_) => {}
        }
    }

    /// Forgets what was just pressed, released or moved. Only a loop of your own needs this.
    pub fn end_frame(&mut self) {
        self.pressed.clear();
        self.released.clear();
        self.moved_px = DVec2::ZERO;
        self.dragged_px = DVec2::ZERO;
        self.scrolled = 0.0;
    }

    fn is_dragging(&self) -> bool {
        self.held.iter().any(|button| matches!(button, Button::Mouse(_)))
    }

    fn press(&mut self, button: Button) {
        if !self.held.contains(&button) {
            self.held.push(button);
            self.pressed.push(button);
        }
    }

    fn release(&mut self, button: Button) {
        if let Some(index) = self.held.iter().position(|&held| held == button) {
            self.released.push(self.held.swap_remove(index));
        }
    }
}
