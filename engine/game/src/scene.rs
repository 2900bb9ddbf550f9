//! One part of a game.

use std::any::Any;

use timberline_app::InputEvent;
use timberline_overlay::Canvas;
use timberline_scene::ISceneParser;

use crate::{Context, Result};

/// A menu, a level, a pause screen. Its fields are its parameters and its own content, and are dropped with it.
///
/// Only the scene on top of the director's stack is updated and given input.
pub trait Scene: Any {
    /// It has been presented.
    fn initialise(&mut self, _context: &mut Context) -> Result {
        Ok(())
    }

    /// It is on top again, perhaps with what [`Context::dismiss_to`] was given.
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

    /// It is about to be dropped: dismissed, replaced, or at the end of the game.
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
