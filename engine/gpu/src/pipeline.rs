//! Graphics and compute pipelines.

use std::sync::atomic::Ordering;

use ash::vk;

use crate::binding::STAGES;
use crate::requirements::Limits;
use crate::retire::Garbage;
use crate::{Gpu, Layout, Result, Slot};

pub(crate) const PUSH_BYTES: usize = 128;

/// How a fragment joins what is in the colour attachments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blend {
    /// It replaces what is there.
    #[default]
    Replace,
    /// Its colour is added to the background times one minus its alpha. The background's alpha is only dimmed.
    Premultiplied,
    /// As `Premultiplied`, and its alpha is added too, so that an opaque background stays opaque.
    Over,
    /// As `Premultiplied`, with the pass's [tint](crate::RenderPass::set_tint) multiplying its colour and giving its alpha.
    Tinted,
}

/// The layout of vertices. Attributes take locations from 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct VertexInput<'a> {
    /// From one vertex to the next, in the one buffer that holds all attributes; 0 if they are [planar](Self::planar).
    pub stride_bytes: u32,
    /// The format and offset of each attribute.
    pub attributes: &'a [(vk::Format, u32)],
}

impl<'a> VertexInput<'a> {
    /// Each attribute has a buffer of its own, whose stride is given when it is
    /// [bound](crate::RenderPass::set_vertex_streams).
    pub const fn planar(attributes: &'a [(vk::Format, u32)]) -> Self {
        Self { stride_bytes: 0, attributes }
    }

    fn is_planar(&self) -> bool {
        self.stride_bytes == 0 && !self.attributes.is_empty()
    }
}

/// A pipeline that draws lists of triangles. Culling and depth testing are set in the pass.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct GraphicsDesc<'a> {
    /// SPIR-V with an entry point named `vertex`.
    pub vertex: &'a [u32],
    /// SPIR-V with an entry point named `fragment`.
    pub fragment: Option<&'a [u32]>,
    /// The groups, from 0.
    pub layouts: &'a [&'a Layout],
    /// The vertex buffer, if it has any attributes.
    pub input: VertexInput<'a>,
    /// The colour attachments.
    pub colors: &'a [vk::Format],
    /// The depth attachment.
    pub depth: Option<vk::Format>,
    /// For all colour attachments.
    pub blend: Blend,
    /// Flattens what lies outside the depth range onto its ends instead of cutting it off.
    pub depth_clamp: bool,
    /// Added to depth, times the depth's change over one pixel.
    pub slope_bias: f32,
}

/// A pipeline, with 128 bytes of push constants.
pub struct Pipeline {
    gpu: Gpu,
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) groups: Vec<Layout>,
}

struct Module<'a>(&'a ash::Device, vk::ShaderModule);

impl<'a> Module<'a> {
    fn new(gpu: &'a Gpu, code: &[u32]) -> Result<Self> {
        // SAFETY: shaders are trusted.
        let module =
            unsafe { gpu.0.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        Ok(Self(&gpu.0.raw, module))
    }

    fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        name: &'static std::ffi::CStr,
    ) -> vk::PipelineShaderStageCreateInfo<'_> {
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(self.1).name(name)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline does not need its modules once it is built.
        unsafe { self.0.destroy_shader_module(self.1, None) };
    }
}

fn limits_needed(layouts: &[&Layout], colors: usize) -> Limits {
    let slots = || layouts.iter().flat_map(|layout| &layout.0.slots);
    let count = |kinds: &[Slot]| slots().filter(|slot| kinds.contains(slot)).count() as u32;
    let storage_buffers = count(&[Slot::Storage, Slot::StorageMut]);
    Limits {
        uniform_buffers: count(&[Slot::Uniform]),
        storage_buffers,
        sampled_images: count(&[Slot::Texture]),
        storage_images: count(&[Slot::TextureMut]),
        samplers: count(&[Slot::Sampler]),
        fragment_outputs: if colors > 0 { storage_buffers + colors as u32 } else { 0 },
        groups: layouts.len() as u32,
        image_layers: 0,
    }
}

impl Pipeline {
    fn unbuilt(gpu: &Gpu, layouts: &[&Layout], colors: usize) -> Result<Self> {
        gpu.0.limits.check_pipeline(&limits_needed(layouts, colors))?;
        let sets: Vec<_> = layouts.iter().map(|layout| layout.0.raw).collect();
        let push = [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: PUSH_BYTES as u32 }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
        // SAFETY: all that `info` points to outlives the call.
        let layout = unsafe { gpu.0.raw.create_pipeline_layout(&info, None) }?;
        gpu.0.pipelines_built.fetch_add(1, Ordering::Relaxed);
        let groups = layouts.iter().copied().cloned().collect();
        Ok(Self { gpu: gpu.clone(), raw: vk::Pipeline::null(), layout, groups })
    }

    /// The layout of one of its groups.
    pub fn group_layout(&self, index: usize) -> Option<&Layout> {
        self.groups.get(index)
    }

    /// From SPIR-V with an entry point named `compute`.
    pub fn compute(gpu: &Gpu, code: &[u32], layouts: &[&Layout]) -> Result<Self> {
        let mut pipeline = Self::unbuilt(gpu, layouts, 0)?;
        let module = Module::new(gpu, code)?;
        let stage = module.stage(vk::ShaderStageFlags::COMPUTE, c"compute");
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout)];
        // SAFETY: all that `info` points to outlives the call.
        pipeline.raw = unsafe { gpu.0.raw.create_compute_pipelines(gpu.0.cache.raw, &info, None) }.map_err(|e| e.1)?[0];
        Ok(pipeline)
    }

    /// Depth is reversed: a fragment passes if it is at least as great as what is there.
    pub fn graphics(gpu: &Gpu, desc: &GraphicsDesc<'_>) -> Result<Self> {
        use vk::{BlendFactor as Factor, DynamicState as Dynamic};
        let mut pipeline = Self::unbuilt(gpu, desc.layouts, desc.colors.len())?;
        let vertex = Module::new(gpu, desc.vertex)?;
        let fragment = desc.fragment.map(|code| Module::new(gpu, code)).transpose()?;
        let mut stages = vec![vertex.stage(vk::ShaderStageFlags::VERTEX, c"vertex")];
        stages.extend(fragment.as_ref().map(|module| module.stage(vk::ShaderStageFlags::FRAGMENT, c"fragment")));

        let is_planar = desc.input.is_planar();
        let attribute = |(location, &(format, offset))| vk::VertexInputAttributeDescription {
            location,
            binding: if is_planar { location } else { 0 },
            format,
            offset,
        };
        let attributes: Vec<_> = (0..).zip(desc.input.attributes).map(attribute).collect();
        let buffer_count = if is_planar { attributes.len() } else { attributes.len().min(1) };
        let buffer =
            |index| vk::VertexInputBindingDescription::default().binding(index).stride(desc.input.stride_bytes);
        let buffers: Vec<_> = (0..buffer_count as u32).map(buffer).collect();
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(desc.depth_clamp)
            .depth_bias_enable(desc.slope_bias != 0.0)
            .depth_bias_slope_factor(desc.slope_bias)
            .line_width(1.0);
        let multisample =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(desc.depth.is_some());
        let (source, background) = match desc.blend {
            Blend::Tinted => (Factor::CONSTANT_COLOR, Factor::ONE_MINUS_CONSTANT_ALPHA),
            _ => (Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA),
        };
        let blend = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)
            .blend_enable(desc.blend != Blend::Replace)
            .src_color_blend_factor(source)
            .dst_color_blend_factor(background)
            .src_alpha_blend_factor(if desc.blend == Blend::Over { Factor::ONE } else { Factor::ZERO })
            .dst_alpha_blend_factor(background);
        let blends = vec![blend; desc.colors.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut dynamic = vec![
            Dynamic::VIEWPORT,
            Dynamic::SCISSOR,
            Dynamic::BLEND_CONSTANTS,
            Dynamic::CULL_MODE,
            Dynamic::FRONT_FACE,
            Dynamic::DEPTH_COMPARE_OP,
            Dynamic::DEPTH_WRITE_ENABLE,
        ];
        dynamic.extend(is_planar.then_some(Dynamic::VERTEX_INPUT_BINDING_STRIDE));
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(desc.colors)
            .depth_attachment_format(desc.depth.unwrap_or_default());
        let info = [vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(pipeline.layout)
            .push_next(&mut rendering)];
        // SAFETY: all that `info` points to outlives the call.
        pipeline.raw =
            unsafe { gpu.0.raw.create_graphics_pipelines(gpu.0.cache.raw, &info, None) }.map_err(|e| e.1)?[0];
        Ok(pipeline)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::Pipeline(self.raw));
        self.gpu.0.retire(Garbage::PipelineLayout(self.layout));
    }
}
