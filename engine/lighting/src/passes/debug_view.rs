//! Colours that show how the picture was made.

use timberline_gpu::{Attachment, Image, Load};
use timberline_scene::{Batch, BatchKind};

use super::geometry::Geometry;
use crate::store::Store;
use crate::targets::DEPTH_FORMAT;
use crate::{DebugView, Recorder, Result, ScreenPass};

/// Premultiplied, from red to violet.
const TINTS: [[f32; 4]; 8] = [
    [0.55, 0.02, 0.02, 0.85],
    [0.55, 0.22, 0.01, 0.85],
    [0.42, 0.45, 0.02, 0.85],
    [0.03, 0.38, 0.04, 0.85],
    [0.02, 0.36, 0.42, 0.85],
    [0.03, 0.08, 0.6, 0.85],
    [0.2, 0.03, 0.55, 0.85],
    [0.55, 0.03, 0.45, 0.85],
];
/// Each surface adds this, so that ten make orange and a hundred white.
const HEAT: [f32; 4] = [0.06, 0.016, 0.005, 0.0];

pub(crate) struct DebugPass(ScreenPass);

impl DebugPass {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("debug_view", 1).lit().blended())
    }

    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        geometry: &mut Geometry,
        store: &Store,
    ) -> Result<()> {
        let Some(view) = frame.plan.debug_view else { return Ok(()) };
        let depths = frame.depths()?;
        let tint: fn(&Batch) -> [f32; 4] = match view {
            DebugView::Cascades => return self.0.draw(frame, &["CASCADE"], &[&depths], &TINTS, picture),
            DebugView::Overdraw => {
                self.0.draw(frame, &[], &[&depths], &TINTS, picture)?;
                let nothing = frame.target("no depths", DEPTH_FORMAT)?;
                return geometry.tint(frame, picture, Attachment::new(&nothing, Load::Clear), store, |_| HEAT);
            }
            DebugView::Lods => |batch| TINTS[usize::from(batch.lod) % TINTS.len()],
            DebugView::Imposters => |batch| match batch.kind {
                BatchKind::IMPOSTER => TINTS[7],
                BatchKind::TERRAIN => [0.0; 4],
                _ => TINTS[3],
            },
        };
        geometry.tint(frame, picture, Attachment::new(&depths, Load::Keep), store, tint)
    }
}
