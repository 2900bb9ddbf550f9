//! What every pass of a frame is handed.

use timberline_gpu::{Attachment, Binding, Buffer, Encoder, Image, Load, RenderDesc};
use timberline_scene::Camera;

use crate::frame_light::FrameLight;
use crate::plan::Plan;
use crate::stream::{Span, Stream};
use crate::targets::{Targets, ViewBuffer};
use crate::{Pipelines, Result, Target};

/// One view of a frame that is being recorded.
pub struct Recorder<'a, 'e> {
    /// Where passes and copies go.
    pub encoder: &'a mut Encoder<'e>,
    /// For building what is missing.
    pub pipelines: &'a Pipelines,
    pub(crate) plan: &'a Plan,
    pub(crate) stream: &'a mut Stream,
    pub(crate) targets: &'a mut Targets,
    /// The camera's view uniform.
    pub(crate) view: Span,
    pub(crate) view_index: usize,
    pub(crate) light: Option<FrameLight>,
    pub(crate) added_light: Option<Image>,
    pub(crate) pictures_taken: usize,
}

impl Recorder<'_, '_> {
    /// The view's camera.
    pub fn camera(&self) -> &Camera {
        &self.plan.camera
    }

    /// The picture's width and height.
    pub fn size_px(&self) -> [u32; 2] {
        self.plan.size_px
    }

    /// Which of the frame's views this is, from 0. All are in one submission, so a pass that writes to a buffer from
    /// the host needs one for each.
    pub fn view_index(&self) -> usize {
        self.view_index
    }

    /// This view's image for a handle, in the picture's size. It keeps its contents from frame to frame.
    pub fn target(&mut self, target: Target) -> Result<Image> {
        self.sized_target(target, self.plan.size_px)
    }

    /// As [`target`](Self::target), in a size of its own.
    pub fn sized_target(&mut self, target: Target, size_px: [u32; 2]) -> Result<Image> {
        self.targets.image(self.pipelines.gpu(), target, size_px, None)
    }

    pub(crate) fn array_target(&mut self, target: Target, edge_px: u32, layers: u32) -> Result<Image> {
        self.targets.image(self.pipelines.gpu(), target, [edge_px; 2], Some(layers))
    }

    pub(crate) fn buffer(&mut self, handle: ViewBuffer, size_bytes: u64) -> Result<Buffer> {
        self.targets.buffer(self.pipelines.gpu(), handle, size_bytes)
    }

    /// The G-buffer's surfaces, for `unpack_surface` in `surface.wgsl`.
    pub fn surfaces(&mut self) -> Result<Image> {
        self.target(Target::SURFACES)
    }

    /// The depth buffer, for `position_at` in `view.wgsl`.
    pub fn depths(&mut self) -> Result<Image> {
        self.target(Target::DEPTHS)
    }

    /// Where a plugin at [`Stage::AfterGeometry`](crate::Stage::AfterGeometry) adds light of its own to the opaque
    /// surfaces: for each pixel, the cd/m² that it would give a white matt surface. It starts black. To add to it, draw
    /// a [`blended`](crate::ScreenPass::blended) pass with an alpha of 0.
    pub fn added_light(&mut self) -> Result<Image> {
        let image = self.target(Target::ADDED_LIGHT)?;
        if self.added_light.is_none() {
            let colors = &[Attachment::new(&image, Load::Clear)];
            self.encoder.render(&RenderDesc { name: "shade", colors, depth: None, groups: &[] })?;
        }
        Ok(self.added_light.insert(image).clone())
    }

    /// The size of the small pictures of indirect light, fog and clouds.
    pub(crate) fn small_size_px(&self) -> [u32; 2] {
        self.plan.size_px.map(|edge| edge.div_ceil(self.plan.preset.small_step_px))
    }

    /// The frame's light, for a pass to add its part to.
    pub(crate) fn light(&mut self) -> &mut FrameLight {
        self.light.as_mut().expect("it is bound right after the G-buffer")
    }

    /// The one of the two ping-pong pictures that was not taken last.
    pub(crate) fn next_picture(&mut self) -> Result<Image> {
        self.pictures_taken += 1;
        self.target(Target::PICTURES[self.pictures_taken % 2])
    }
}

/// The bindings of group 0 for a pass that draws no list.
pub(crate) fn view_bindings<'a>(view: &'a Span, pipelines: &'a Pipelines) -> [Binding<'a>; 2] {
    [view.binding(), Binding::Sampler(&pipelines.linear_clamp)]
}
