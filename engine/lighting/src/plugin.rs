//! The seam through which steps are added to a frame.

use timberline_gpu::{Image, vk};

use crate::targets::SURFACE_FORMAT;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result};

/// A point in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The G-buffer is filled and not yet lit. The target is the G-buffer's surfaces. This is where to draw to
    /// [`Recorder::added_light`].
    AfterGeometry,
    /// Opaque surfaces, sky and water are lit. The target is the scene's picture.
    AfterLighting,
    /// Blended surfaces are drawn too. The target is the scene's picture, before anti-aliasing.
    AfterBlended,
    /// The picture is finished. The target is what is shown: the place for a user interface.
    Overlay,
}

/// Adds passes at one point of each view. Before `Overlay`, that is once for each sample of a still.
pub trait Plugin: Send {
    /// The point at which it records.
    fn stage(&self) -> Stage;

    /// Records its passes.
    fn record(&mut self, frame: &mut Recorder<'_, '_>, target: &Image) -> Result<()>;

    /// Builds its pipelines for a target of this format, before moving pictures start.
    fn build(&mut self, _pipelines: &Pipelines, _format: vk::Format) -> Result<()> {
        Ok(())
    }

    /// Drops all that it has on the device, since it is to record on another from now on. It gives true if it has; by
    /// default it cannot, and a lost device is then final.
    fn release(&mut self) -> bool {
        false
    }
}

/// Turns the scene's picture into another, after anti-aliasing and before bloom and tone mapping.
pub trait PostProcessor: Send {
    /// Fills `output` from `input`. Both have [`PICTURE_FORMAT`](crate::PICTURE_FORMAT).
    fn process(&mut self, frame: &mut Recorder<'_, '_>, input: &Image, output: &Image) -> Result<()>;

    /// Builds its pipelines, before moving pictures start.
    fn build(&mut self, _pipelines: &Pipelines) -> Result<()> {
        Ok(())
    }

    /// As [`Plugin::release`].
    fn release(&mut self) -> bool {
        false
    }
}

/// Names a plugin or a post-processor that was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PluginId(u64);

#[derive(Default)]
pub(crate) struct Plugins {
    pub plugins: Vec<(PluginId, Box<dyn Plugin>)>,
    /// Each with its `order`.
    pub processors: Vec<(PluginId, i32, Box<dyn PostProcessor>)>,
    added: u64,
}

impl Plugins {
    pub fn next_id(&mut self) -> PluginId {
        self.added += 1;
        PluginId(self.added)
    }

    pub fn has_stage(&self, stage: Stage) -> bool {
        self.plugins.iter().any(|(_, plugin)| plugin.stage() == stage)
    }

    pub fn is_empty(&self) -> bool {
        self.plugins.is_empty() && self.processors.is_empty()
    }

    pub fn build(&mut self, pipelines: &Pipelines, output: vk::Format) -> Result<()> {
        for (_, plugin) in &mut self.plugins {
            let format = match plugin.stage() {
                Stage::AfterGeometry => SURFACE_FORMAT,
                Stage::AfterLighting | Stage::AfterBlended => PICTURE_FORMAT,
                Stage::Overlay => output,
            };
            plugin.build(pipelines, format)?;
        }
        self.processors.iter_mut().try_for_each(|(.., processor)| processor.build(pipelines))
    }

    pub fn release(&mut self) -> bool {
        self.plugins.iter_mut().all(|(_, plugin)| plugin.release())
            && self.processors.iter_mut().all(|(.., processor)| processor.release())
    }

    pub fn record(&mut self, stage: Stage, frame: &mut Recorder<'_, '_>, target: &Image) -> Result<()> {
        let mut due = self.plugins.iter_mut().filter(|(_, plugin)| plugin.stage() == stage);
        due.try_for_each(|(_, plugin)| plugin.record(frame, target))
    }

    pub fn post_process(&mut self, frame: &mut Recorder<'_, '_>, mut picture: Image) -> Result<Image> {
        for (.., processor) in &mut self.processors {
            let output = frame.next_picture()?;
            processor.process(frame, &picture, &output)?;
            picture = output;
        }
        Ok(picture)
    }
}
