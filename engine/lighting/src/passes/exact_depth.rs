//! A still's buffer of depth, from the G-buffer's.
//!
//! In the G-buffer the ground lies a little low and water a little high, so that ties end well. At a grazing angle that is far
//! in depth. So a copy gets both again, unbiased and unshaded, which is much less work than a second G-buffer.

use timberline_gpu::{Attachment, Load};

use super::Passes;
use super::geometry::{ViewGeometry, arrays};
use crate::batching::Order;
use crate::lists::{ListPass, ListSource};
use crate::plan::Purpose;
use crate::store::Store;
use crate::uniforms::ViewUniform;
use crate::{PassKind, Recorder, Result, Target};

impl Passes {
    /// Fills [`Target::EXACT_DEPTHS`]. The G-buffer must not hold the water yet.
    pub fn record_exact_depth(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &ViewGeometry,
        store: &Store,
    ) -> Result<()> {
        let (biased, exact) = (frame.depths()?, frame.target(Target::EXACT_DEPTHS)?);
        frame.encoder.copy_image(&biased, &exact);
        let depth = Attachment::new(&exact, Load::Keep);
        // The G-buffer of a lit picture lacks glass.
        if frame.plan.purpose != Purpose::Data && state.has_blended() {
            let (view, unused) = (frame.view.clone(), frame.target(Target::UNUSED_SURFACES)?);
            let colors = &[Attachment::new(&unused, Load::Discard)];
            self.geometry.draw_glass(
                frame,
                state,
                store,
                &ListPass::new("depth", PassKind::Opaque, &view, colors, depth),
            )?;
        }

        let view = frame.stream.push(&[ViewUniform { tie_bias: 0.0, ..frame.plan.camera_uniform(0) }])?;
        let drawer = &mut self.geometry.drawer;
        let loaded = drawer.load(frame, store, ListSource::new(state.opaque(), PassKind::Depth, Order::ByState))?;
        let pass = ListPass::new("depth", PassKind::Depth, &view, &[], depth);
        drawer.draw(frame, store, &loaded, arrays(&loaded, &None), &pass)?;
        self.water.draw_surface(frame, PassKind::Depth, &view, &exact)
    }
}
