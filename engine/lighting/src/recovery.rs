//! Going on after the device has been lost.

use std::mem::swap;

use timberline_gpu::Gpu;

use crate::{Error, LightingParser, Result};

impl LightingParser {
    /// Opens the best device anew and [moves](Self::move_to) to it. Call it when drawing has failed with an error that
    /// [`is_device_lost`](Error::is_device_lost). It may fail for a few seconds while a driver restarts.
    pub fn recover(&mut self) -> Result<()> {
        self.move_to(&self.gpu().reopen()?)
    }

    /// Draws with another device from now on. Settings, techniques, plugins, views and swapchains stay, and so do the
    /// resources that were [added](timberline_scene::Resources::add). Worlds stream in again.
    ///
    /// It fails, and stays where it was, unless every technique and plugin can [`release`](crate::Plugin::release) the old device.
    pub fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        let mut moved = Self::new(gpu, self.settings.clone())?;
        let techniques = &mut self.renderer.passes.geometry.drawer.techniques;
        if let Some(kind) = techniques.iter_mut().find_map(|(kind, technique)| (!technique.release()).then_some(*kind))
        {
            return Err(Error::CannotMove(format!("the technique for {:?}", kind.name())));
        } else if !self.renderer.plugins.release() {
            return Err(Error::CannotMove("a plugin or post-processor".into()));
        }
        swap(techniques, &mut moved.renderer.passes.geometry.drawer.techniques);
        swap(&mut self.renderer.plugins, &mut moved.renderer.plugins);
        swap(&mut self.scene_view.pick, &mut moved.scene_view.pick);
        moved.scene_view.pick.restart();
        moved.resources().take_over(self.resources());
        *self = moved;
        Ok(())
    }
}
