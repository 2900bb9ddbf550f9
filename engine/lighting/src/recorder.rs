//! What every pass of a frame is handed.

use timberline_gpu::{Binding, Buffer, Encoder, Image, ImageDesc, Sampler, vk};
use timberline_scene::Camera;

use crate::plan::Plan;
use crate::stream::{Span, Stream};
use crate::targets::{DEPTH_FORMAT, SURFACE_FORMAT, Targets};
use crate::{PICTURE_FORMAT, Pipelines, Result};

/// Group 2: the frame's light. Its order is that of the bindings in `lighting.wgsl` and its includes.
pub(crate) struct Light {
    pub environment: Span,
    pub sky: Image,
    pub sky_sampler: Sampler,
    pub metering: Buffer,
    pub ambient: Buffer,
    pub sun_shadows: Image,
    pub light_shadows: Image,
    pub shadow_sampler: Sampler,
    pub lights: Span,
    pub clusters: Span,
    pub reflections: Image,
    pub brdf_table: Image,
    pub haze_shadows: Image,
}

impl Light {
    pub fn bindings(&self) -> [Binding<'_>; 13] {
        [
            self.environment.binding(),
            Binding::Image(&self.sky),
            Binding::Sampler(&self.sky_sampler),
            Binding::Buffer(self.metering.whole()),
            Binding::Buffer(self.ambient.whole()),
            Binding::Image(&self.sun_shadows),
            Binding::Image(&self.light_shadows),
            Binding::Sampler(&self.shadow_sampler),
            self.lights.binding(),
            self.clusters.binding(),
            Binding::Image(&self.reflections),
            Binding::Image(&self.brdf_table),
            Binding::Image(&self.haze_shadows),
        ]
    }
}

/// A frame that is being recorded.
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
    pub(crate) light: Option<Light>,
    pub(crate) pictures_taken: usize,
}

impl Recorder<'_, '_> {
    /// The camera.
    pub fn camera(&self) -> &Camera {
        &self.plan.camera
    }

    /// The picture's width and height.
    pub fn size_px(&self) -> [u32; 2] {
        self.plan.size_px
    }

    /// A target of the picture's size. The same name gives the same image from frame to frame.
    pub fn target(&mut self, name: &'static str, format: vk::Format) -> Result<Image> {
        self.targets.get(name, 0, ImageDesc::target(format, self.plan.size_px))
    }

    /// The G-buffer's surfaces, for `unpack_surface` in `surface.wgsl`.
    pub fn surfaces(&mut self) -> Result<Image> {
        self.target("surfaces", SURFACE_FORMAT)
    }

    /// The depth buffer, for `distance_of` in `view.wgsl`.
    pub fn depths(&mut self) -> Result<Image> {
        self.target("depths", DEPTH_FORMAT)
    }

    /// The one of two pictures that was not taken last.
    pub(crate) fn next_picture(&mut self) -> Result<Image> {
        self.pictures_taken += 1;
        self.targets.get("picture", self.pictures_taken % 2, ImageDesc::target(PICTURE_FORMAT, self.plan.size_px))
    }
}

/// The bindings of group 0 for a pass that draws no list.
pub(crate) fn view_bindings<'a>(view: &'a Span, pipelines: &'a Pipelines) -> [Binding<'a>; 2] {
    [view.binding(), Binding::Sampler(&pipelines.linear_clamp)]
}
