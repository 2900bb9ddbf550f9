//! The binding layouts and attachments that all shaders share.
//!
//! Group 0 is the view and, for geometry, the draw list. Group 1 is a material, or a screen pass's inputs. Group 2 is
//! the frame's light.

use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use timberline_gpu::{Blend, Gpu, Layout, Pipeline, Sampler, SamplerDesc, Slot, VertexInput, vk};

use crate::builder::{Builder, LazyPipeline, Recipe};
use crate::frame_light::FrameLight;
use crate::material_layout::MaterialBinding;
use crate::targets::{DEPTH_FORMAT, GUID_FORMAT, MOTION_FORMAT, SURFACE_FORMAT};
use crate::{PICTURE_FORMAT, Result, Shader};

/// A mesh's [streams](timberline_scene::VertexStream), as `mesh_vertex.wgsl` reads them.
pub const MESH_VERTEX: VertexInput<'static> = VertexInput::planar(&[
    (vk::Format::R32G32B32_SFLOAT, 0),
    (vk::Format::R16G16_SNORM, 0),
    (vk::Format::R16G16_SINT, 0),
    (vk::Format::R16G16_UNORM, 0),
    (vk::Format::R16G16_UNORM, 0),
    (vk::Format::R8G8B8A8_UNORM, 0),
    (vk::Format::R32G32B32A32_SFLOAT, 0),
]);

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
    /// Lays a colour over the opaque surfaces, for a debug view.
    Tint,
    /// Lists each pixel's nearest blended surfaces, so that `Blended` may draw them in any order.
    Cover,
    /// Enters what blocks light in the light cache.
    Voxel,
    /// Enters the ground in a still's buffer of depth, where it truly lies. Shaders see it as `SHADOW`, from the camera.
    Depth,
}

impl PassKind {
    /// The name that shaders test for.
    pub fn define(self) -> &'static str {
        ["OPAQUE", "MOTION", "PICK", "SHADOW", "SHADOW", "BLENDED", "TINT", "COVER", "VOXEL", "SHADOW"][self as usize]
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
            Self::Shadow | Self::LightShadow | Self::Cover | Self::Voxel | Self::Depth => &[],
            Self::Blended | Self::Tint => &[PICTURE_FORMAT],
        }
    }
}

/// Builds pipelines that fit the lighting parser's passes.
pub struct Pipelines {
    gpu: Gpu,
    pub(crate) builder: Builder,
    pub(crate) view: Layout,
    pub(crate) list: Layout,
    /// The layouts of group 1, by the mask of the bindings that they have.
    materials: Mutex<FxHashMap<u64, Layout>>,
    /// The first bindings of `light`, for the passes that draw the sky.
    pub(crate) sky: Layout,
    pub(crate) light: Layout,
    /// Group 2 of the passes whose fragments write to a buffer: that, and a uniform.
    pub(crate) writes: Layout,
    pub(crate) empty: Layout,
    pub(crate) linear_clamp: Sampler,
}

impl Pipelines {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        use Slot::{Sampler as Filter, Storage, Uniform};
        Ok(Self {
            gpu: gpu.clone(),
            builder: Builder::default(),
            view: Layout::new(gpu, &[Uniform, Filter])?,
            list: Layout::new(gpu, &[&[Uniform, Filter][..], &[Storage; 7]].concat())?,
            materials: Mutex::default(),
            sky: Layout::new(gpu, &FrameLight::SLOTS[..3])?,
            light: Layout::new(gpu, FrameLight::SLOTS)?,
            writes: Layout::new(gpu, &[Slot::StorageMut, Uniform])?,
            empty: Layout::new(gpu, &[])?,
            linear_clamp: Sampler::new(gpu, &SamplerDesc::default())?,
        })
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn material_layout(&self, used_bindings: u64) -> Result<Layout> {
        let mut layouts = self.materials.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match layouts.entry(used_bindings) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(vacant) => {
                let numbers = (0..u64::BITS).filter(|number| used_bindings >> number & 1 != 0);
                let slots = numbers.filter_map(|number| Some((number, MaterialBinding::at(number)?.slot())));
                vacant.insert(Layout::sparse(&self.gpu, slots)?).clone()
            }
        })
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
        Ok(self.geometry_recipe(shader, pass, defines, input, own)?.build(&self.gpu)?)
    }

    /// As [`geometry`](Self::geometry), but the driver does its part later.
    pub fn lazy_geometry(
        &self,
        shader: &Shader,
        pass: PassKind,
        defines: &[&str],
        input: VertexInput<'_>,
        own: Option<&Layout>,
    ) -> Result<LazyPipeline> {
        Ok(LazyPipeline::new(&self.gpu, self.geometry_recipe(shader, pass, defines, input, own)?))
    }

    /// In a technique's or plugin's `build`: has workers build a pipeline before the first frame that can use it.
    pub fn queue(&self, pipeline: &LazyPipeline) {
        self.builder.queue(pipeline, false);
    }

    /// As [`queue`](Self::queue), for a pipeline that many scenes never use. The first frame does not wait for it.
    pub fn queue_for_later(&self, pipeline: &LazyPipeline) {
        self.builder.queue(pipeline, true);
    }

    fn geometry_recipe(
        &self,
        shader: &Shader,
        pass: PassKind,
        defines: &[&str],
        input: VertexInput<'_>,
        own: Option<&Layout>,
    ) -> Result<Recipe> {
        let light_shadow = if pass == PassKind::LightShadow { "LIGHT_SHADOW" } else { "" };
        let code = shader.code(&[defines, &[pass.define(), light_shadow]].concat())?;
        let light = match pass {
            PassKind::Blended => &self.light,
            PassKind::Cover | PassKind::Voxel => &self.writes,
            _ => &self.empty,
        };
        let material = self.material_layout(code.used_bindings(1))?;
        let layouts: Vec<_> = [&self.list, &material, light].into_iter().chain(own).collect();
        let mut recipe = Recipe::new(code, &layouts, pass.colors(), Some(DEPTH_FORMAT));
        recipe.stride_bytes = input.stride_bytes;
        recipe.attributes = input.attributes.into();
        match pass {
            // Clamping flattens casters that are nearer to the sun than the cascade onto its near end.
            PassKind::Shadow => {
                recipe.depth_clamp = true;
                recipe.slope_bias = -1.0;
            }
            // Receivers carry most of the bias. More here would let light under walls that it grazes.
            PassKind::LightShadow => recipe.slope_bias = -0.25,
            PassKind::Blended => recipe.blend = Blend::Premultiplied,
            PassKind::Tint => {
                recipe.blend = Blend::Tinted;
                recipe.slope_bias = 0.1;
            }
            _ => {}
        }
        Ok(recipe)
    }
}
