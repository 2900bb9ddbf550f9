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
    /// Whether there may be picks and debug views.
    pub inspects: bool,
}

impl Configuration {
    /// Four that together need every pipeline that a change of the settings can.
    pub fn alternatives(&self) -> [Self; 4] {
        [[true; 2], [false; 2], [true, false], [false, true]].map(|[on, indirect]| {
            let all_on = Preset { occlusion_culling: None, shadows: true, reflects: true, bloom: true, ..self.preset };
            let preset = Preset { takes_ranges: on, temporal: on, occlusion_taps: on.into(), indirect, ..all_on };
            Self { preset, inspects: true, ..*self }
        })
    }

    pub fn gbuffer_kind(&self) -> PassKind {
        if self.preset.temporal { PassKind::Motion } else { PassKind::Opaque }
    }
}

pub(crate) trait Pass: Sized {
    /// `encoder` takes its one-time uploads.
    fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self>;

    /// Queues every pipeline that it can need under a configuration, whatever the scene comes to show.
    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()>;
}
