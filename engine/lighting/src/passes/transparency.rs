//! Blended surfaces, in the right order at each pixel however they cross.
//!
//! One pass lists each pixel's nearest, and the picture is dimmed by all that those cover. Then each surface adds its
//! light times what the nearer ones let through, which needs no order.

use timberline_gpu::{Attachment, Binding, Encoder, Image, Load};

use super::geometry::{Geometry, ViewGeometry};
use super::pass::{Configuration, Pass};
use crate::lists::ListPass;
use crate::store::Store;
use crate::targets::ViewBuffer;
use crate::{PICTURE_FORMAT, PassKind, Pipelines, Recorder, Result, ScreenPass, Shader};

pub(crate) struct Transparency {
    dim: ScreenPass,
    keys: ViewBuffer,
}

impl Pass for Transparency {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        let dim = ScreenPass::new("blended", Shader::builtin("blend_dim"), 0).lit().blended();
        Ok(Self { dim, keys: ViewBuffer::new() })
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        self.dim.build(pipelines, &[], PICTURE_FORMAT)
    }
}

impl Transparency {
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        geometry: &mut Geometry,
        lists: &ViewGeometry,
        store: &Store,
    ) -> Result<()> {
        if !lists.has_blended() {
            return Ok(());
        }
        let depths = frame.depths()?;
        let depth = Attachment::new(&depths, Load::Keep);
        let view = frame.view.clone();
        let layers = frame.plan.blend_layers();
        if layers > 0 {
            let [width, height] = frame.size_px().map(u64::from);
            let keys = frame.buffer(self.keys, width * height * u64::from(layers) * 4)?;
            frame.encoder.clear_buffer(keys.whole());
            let uniform = frame.stream.push(&[[layers; 4]])?;
            let mut pass = ListPass::new("blended", PassKind::Cover, &view, &[], depth);
            pass.writes = Some([Binding::Buffer(keys.whole()), uniform.binding()]);
            geometry.draw_blended(frame, lists, store, &pass)?;
            frame.light().blend_keys = keys.clone();
            self.dim.draw(frame, &[], &[], &(), picture)?;
        }
        let colors = &[Attachment::new(picture, Load::Keep)];
        geometry.draw_blended(frame, lists, store, &ListPass::new("blended", PassKind::Blended, &view, colors, depth))
    }
}
