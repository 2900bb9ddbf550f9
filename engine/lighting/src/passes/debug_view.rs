//! Colours that show how the picture was made.

use timberline_gpu::{Attachment, Encoder, Image, Load};
use timberline_scene::{Batch, BatchKind};

use super::geometry::{Geometry, ViewGeometry};
use super::pass::{Configuration, Pass};
use crate::store::Store;
use crate::targets::DEPTH_FORMAT;
use crate::{DebugView, PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Target};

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

pub(crate) struct DebugPass {
    pass: ScreenPass,
    empty_depths: Target,
}

impl Pass for DebugPass {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self { pass: ScreenPass::builtin("debug_view", 1).lit().blended(), empty_depths: Target::new(DEPTH_FORMAT) })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.pass.build_all(pipelines, PICTURE_FORMAT, |_| configuration.inspects)
    }
}

impl DebugPass {
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        geometry: &mut Geometry,
        lists: &ViewGeometry,
        store: &Store,
    ) -> Result<()> {
        let Some(view) = frame.plan.debug_view else { return Ok(()) };
        let depths = frame.depths()?;
        let tint: fn(&Batch) -> [f32; 4] = match view {
            DebugView::Cascades => return self.pass.draw(frame, &["CASCADE"], &[&depths], &TINTS, picture),
            DebugView::Overdraw => {
                self.pass.draw(frame, &[], &[&depths], &TINTS, picture)?;
                let empty = frame.target(self.empty_depths)?;
                return geometry.tint(frame, lists, picture, Attachment::new(&empty, Load::Clear), store, |_| HEAT);
            }
            DebugView::Lods => |batch| TINTS[usize::from(batch.lod) % TINTS.len()],
            DebugView::Imposters => |batch| match batch.kind {
                BatchKind::IMPOSTER => TINTS[7],
                BatchKind::CANOPY => TINTS[5],
                BatchKind::TERRAIN => [0.0; 4],
                _ => TINTS[3],
            },
        };
        geometry.tint(frame, lists, picture, Attachment::new(&depths, Load::Keep), store, tint)
    }
}
