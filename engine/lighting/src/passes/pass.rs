//! What every built-in pass has in common.

use timberline_gpu::{Encoder, vk};

use crate::settings::Preset;
use crate::{PassKind, Pipelines, Result};

/// What moving pictures are about to be drawn with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Configuration {
    pub preset: Preset,
    /// The format that tone mapping writes.
    pub canvas: vk::Format,
    /// The format that canvases are then copied into, if they are.
    pub framed: Option<vk::Format>,
    /// Whether a plugin may draw to [`Recorder::added_light`](crate::Recorder::added_light).
    pub adds_light: bool,
}

impl Configuration {
    pub fn gbuffer_kind(&self) -> PassKind {
        if self.preset.temporal { PassKind::Motion } else { PassKind::Opaque }
    }
}

pub(crate) trait Pass: Sized {
    /// `encoder` takes its one-time uploads.
    fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self>;

    /// Builds every pipeline that it can need under a configuration, whatever the scene comes to show.
    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()>;
}
