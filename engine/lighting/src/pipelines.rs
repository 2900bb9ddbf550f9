//! The binding layouts and attachments that all shaders share.
//!
//! Group 0 is the view and, for geometry, the draw list. Group 1 is a material, or a screen pass's inputs. Group 2 is
//! the frame's light.

use timberline_gpu::{Blend, Gpu, GraphicsDesc, Layout, Pipeline, Sampler, SamplerDesc, Slot, VertexInput, vk};
use timberline_scene::{CustomMaterial, PackedVertex};

use crate::frame_light::FrameLight;
use crate::targets::{DEPTH_FORMAT, GUID_FORMAT, MOTION_FORMAT, SURFACE_FORMAT};
use crate::variants::define;
use crate::{PICTURE_FORMAT, Result, Shader};

/// The layout of a [`PackedVertex`], as `mesh_vertex.wgsl` reads it.
pub const MESH_VERTEX: VertexInput<'static> = VertexInput {
    stride_bytes: size_of::<PackedVertex>() as u32,
    attributes: &[
        (vk::Format::R32G32B32_SFLOAT, std::mem::offset_of!(PackedVertex, position) as u32),
        (vk::Format::R16G16B16A16_UNORM, std::mem::offset_of!(PackedVertex, uv) as u32),
        (vk::Format::R16G16B16A16_SINT, std::mem::offset_of!(PackedVertex, normal) as u32),
        (vk::Format::R8G8B8A8_UNORM, std::mem::offset_of!(PackedVertex, color) as u32),
    ],
};

/// A kind of pass that techniques draw in. Its name in capitals is defined in their shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PassKind {
    /// Fills the G-buffer.
    Opaque,
    /// Fills the G-buffer and the motion vectors.
    Motion,
    /// Fills the G-buffer and the GUIDs.
    Pick,
    /// Fills one of the sun's shadow maps.
    Shadow,
    /// Fills a point or spot light's shadow map. Shaders see it as `SHADOW`, with `LIGHT_SHADOW` beside that.
    LightShadow,
    /// Lights surfaces and blends them over the picture.
    Blended,
    /// Lays a colour over the opaque surfaces, for a debug view. Its pipelines are built when it is first drawn.
    Tint,
}

impl PassKind {
    /// The name that shaders test for.
    pub fn define(self) -> &'static str {
        ["OPAQUE", "MOTION", "PICK", "SHADOW", "SHADOW", "BLENDED", "TINT"][self as usize]
    }

    /// True if it fills a shadow map.
    pub fn is_shadow(self) -> bool {
        matches!(self, Self::Shadow | Self::LightShadow)
    }

    pub(crate) fn colors(self) -> &'static [vk::Format] {
        match self {
            Self::Opaque => &[SURFACE_FORMAT],
            Self::Motion => &[SURFACE_FORMAT, MOTION_FORMAT],
            Self::Pick => &[SURFACE_FORMAT, GUID_FORMAT],
            Self::Shadow | Self::LightShadow => &[],
            Self::Blended | Self::Tint => &[PICTURE_FORMAT],
        }
    }
}

/// Builds pipelines that fit the lighting parser's passes.
pub struct Pipelines {
    gpu: Gpu,
    pub(crate) view: Layout,
    pub(crate) list: Layout,
    pub(crate) material: Layout,
    /// The first bindings of `light`, for the passes that draw the sky.
    pub(crate) sky: Layout,
    pub(crate) light: Layout,
    pub(crate) empty: Layout,
    pub(crate) linear_clamp: Sampler,
}

impl Pipelines {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        use Slot::{Sampler as Filter, Storage, Texture, Uniform};
        const MAPS: usize = CustomMaterial::MAX_TEXTURES;
        Ok(Self {
            gpu: gpu.clone(),
            view: Layout::new(gpu, &[Uniform, Filter])?,
            list: Layout::new(gpu, &[&[Uniform, Filter][..], &[Storage; 7]].concat())?,
            material: Layout::new(gpu, &[&[Uniform][..], &[Texture; MAPS], &[Filter; MAPS]].concat())?,
            sky: Layout::new(gpu, &FrameLight::SLOTS[..3])?,
            light: Layout::new(gpu, FrameLight::SLOTS)?,
            empty: Layout::new(gpu, &[])?,
            linear_clamp: Sampler::new(gpu, &SamplerDesc::default())?,
        })
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// A technique's pipeline for one kind of pass. `own` is the layout of group 3, if it has bindings of its own.
    pub fn geometry(
        &self,
        shader: &Shader,
        pass: PassKind,
        defines: &[&str],
        input: VertexInput<'_>,
        own: Option<&Layout>,
    ) -> Result<Pipeline> {
        let code = shader
            .code(&[defines, &[pass.define(), define("LIGHT_SHADOW", pass == PassKind::LightShadow)]].concat())?;
        let light = if pass == PassKind::Blended { &self.light } else { &self.empty };
        let layouts: Vec<_> = [&self.list, &self.material, light].into_iter().chain(own).collect();
        let mut desc = GraphicsDesc::default();
        desc.vertex = &code.vertex;
        desc.fragment = Some(&*code.fragment).filter(|code| !code.is_empty());
        desc.layouts = &layouts;
        desc.input = input;
        desc.colors = pass.colors();
        desc.depth = Some(DEPTH_FORMAT);
        match pass {
            // Clamping flattens casters that are nearer to the sun than the cascade onto its near end.
            PassKind::Shadow => {
                desc.depth_clamp = true;
                desc.slope_bias = -1.0;
            }
            // Receivers carry most of the bias. More here would let light under walls that it grazes.
            PassKind::LightShadow => desc.slope_bias = -0.25,
            PassKind::Blended => desc.blend = Blend::Premultiplied,
            PassKind::Tint => {
                desc.blend = Blend::Tinted;
                desc.slope_bias = 0.1;
            }
            _ => {}
        }
        Ok(Pipeline::graphics(&self.gpu, &desc)?)
    }
}
