//! Passes. Each declares its attachments and bindings, and gets the barriers that those need.

use std::ops::Range;

use ash::vk;
use bytemuck::Pod;

use crate::binding::STAGES;
use crate::faults::POISON;
use crate::pipeline::PUSH_BYTES;
use crate::{Access, BindGroup, Binding, Buffer, BufferSlice, Encoder, Image, Layout, Pipeline, Result};

const MAX_GROUPS: usize = 4;
const MAX_COLORS: usize = 4;

/// Resources that one pass reads or writes, and the group that its shaders find them in.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    /// The number in `@group`.
    pub index: usize,
    /// The kinds of its bindings.
    pub layout: &'a Layout,
    /// One for each slot.
    pub bindings: &'a [Binding<'a>],
}

/// What an attachment holds when a pass starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// What it held before.
    Keep,
    /// Zeros: black, or the farthest depth.
    Clear,
    /// Anything, since the pass covers it.
    Discard,
    /// What it held before, and it is not written, so shaders may sample it too. For depth alone.
    ReadOnly,
}

/// One mip of one layer of an image, to draw to.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Attachment<'a> {
    /// The image.
    pub image: &'a Image,
    /// What it starts with.
    pub load: Load,
    /// The layer.
    pub layer: u32,
    /// The mip.
    pub mip: u32,
}

impl<'a> Attachment<'a> {
    /// The first mip of the first layer.
    pub fn new(image: &'a Image, load: Load) -> Self {
        Self { image, load, layer: 0, mip: 0 }
    }

    /// Another layer and mip.
    #[must_use]
    pub fn at(self, layer: u32, mip: u32) -> Self {
        Self { layer, mip, ..self }
    }
}

/// All that a render pass touches, beside what was [prepared](Encoder::prepare_buffer) for it.
#[derive(Clone, Copy)]
pub struct RenderDesc<'a> {
    /// For timings.
    pub name: &'static str,
    /// At most four, of one size.
    pub colors: &'a [Attachment<'a>],
    /// Of the same size.
    pub depth: Option<Attachment<'a>>,
    /// Bound for every pipeline that has the same layout at that index.
    pub groups: &'a [Group<'a>],
}

/// Which faces are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cull {
    /// None.
    Nothing,
    /// Those seen from behind.
    Back,
}

type Sets = [(vk::DescriptorSetLayout, vk::DescriptorSet); MAX_GROUPS];

/// A render pass that is being recorded. It ends when it is dropped.
///
/// It starts with nothing culled, counter-clockwise front faces, and depth tested and, if it can be, written.
pub struct RenderPass<'a> {
    device: &'a ash::Device,
    commands: vk::CommandBuffer,
    timestamps: &'a mut crate::timestamps::Timestamps,
    name: &'static str,
    sets: Sets,
    pipeline: vk::Pipeline,
    pipeline_layout: vk::PipelineLayout,
    layouts: [vk::DescriptorSetLayout; MAX_GROUPS],
    size_px: [u32; 2],
    has_writable_depth: bool,
    is_mirrored: bool,
}

fn bind(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    pipeline: &Pipeline,
    sets: &Sets,
) {
    // SAFETY: recording, and each set has the layout that the pipeline has at its index.
    unsafe {
        device.cmd_bind_pipeline(commands, point, pipeline.raw);
        for ((index, group), &(layout, set)) in (0..).zip(&pipeline.groups).zip(sets) {
            if group.0.raw == layout {
                device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, index, &[set], &[]);
            }
        }
    }
}

fn push(device: &ash::Device, commands: vk::CommandBuffer, layout: vk::PipelineLayout, bytes: &[u8]) {
    assert!(layout != vk::PipelineLayout::null(), "set a pipeline first");
    assert!(bytes.len() <= PUSH_BYTES && bytes.len().is_multiple_of(4));
    if !bytes.is_empty() {
        // SAFETY: recording, and every layout has this range.
        unsafe { device.cmd_push_constants(commands, layout, STAGES, 0, bytes) };
    }
}

impl Encoder<'_> {
    fn declare(&mut self, groups: &[Group<'_>]) -> Result<Sets> {
        let mut sets = Sets::default();
        for group in groups {
            for (slot, binding) in group.layout.0.slots.iter().zip(group.bindings) {
                match binding {
                    Binding::Buffer(slice) => self.prepare_buffer(slice.buffer, slot.access()),
                    Binding::Image(image) | Binding::Layer(image, _) => _ = self.prepare_image(image, slot.access()),
                    Binding::Sampler(_) => {}
                }
            }
            let (_, set) = group.layout.make_set(&mut self.slot.descriptor_pools, group.bindings)?;
            sets[group.index] = (group.layout.0.raw, set);
        }
        Ok(sets)
    }

    fn attach(&mut self, attachment: &Attachment<'_>, access: Access) -> vk::RenderingAttachmentInfo<'static> {
        let (access, store) = match attachment.load {
            Load::ReadOnly => (Access::Read, vk::AttachmentStoreOp::NONE),
            _ => (access, vk::AttachmentStoreOp::STORE),
        };
        let is_poisoned = self.gpu.0.faults.is_strict && attachment.load == Load::Discard && access == Access::Color;
        let uint32 = [u32::from_ne_bytes([if is_poisoned { POISON } else { 0 }; 4]); 4];
        vk::RenderingAttachmentInfo::default()
            .clear_value(vk::ClearValue { color: vk::ClearColorValue { uint32 } })
            .store_op(store)
            .image_view(attachment.image.attachment_view(attachment.layer, attachment.mip))
            .image_layout(self.prepare_image(attachment.image, access))
            .load_op(match attachment.load {
                Load::Keep | Load::ReadOnly => vk::AttachmentLoadOp::LOAD,
                Load::Clear => vk::AttachmentLoadOp::CLEAR,
                Load::Discard if is_poisoned => vk::AttachmentLoadOp::CLEAR,
                Load::Discard => vk::AttachmentLoadOp::DONT_CARE,
            })
    }

    /// Runs a compute pipeline over `workgroups`.
    pub fn compute(
        &mut self,
        name: &'static str,
        pipeline: &Pipeline,
        groups: &[Group<'_>],
        constants: &impl Pod,
        workgroups: [u32; 3],
    ) -> Result<()> {
        self.dispatch(pipeline, groups, constants, workgroups).map(|()| self.mark(name))
    }

    /// As [`compute`](Self::compute), for one step of many. Its time is recorded with the next [mark](Self::mark).
    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        groups: &[Group<'_>],
        constants: &impl Pod,
        [x, y, z]: [u32; 3],
    ) -> Result<()> {
        self.bind_compute(pipeline, groups, bytemuck::bytes_of(constants))?;
        // SAFETY: recording, with the pipeline bound.
        unsafe { self.gpu.0.raw.cmd_dispatch(self.slot.commands, x, y, z) };
        Ok(())
    }

    /// As [`dispatch`](Self::dispatch), with the three counts of workgroups read from a buffer that no group writes.
    ///
    /// # Panics
    /// Unless `workgroups` is three aligned words.
    pub fn dispatch_indirect(
        &mut self,
        pipeline: &Pipeline,
        groups: &[Group<'_>],
        constants: &impl Pod,
        workgroups: BufferSlice<'_>,
    ) -> Result<()> {
        assert!(workgroups.offset.is_multiple_of(4) && workgroups.size == 12);
        self.prepare_buffer(workgroups.buffer, Access::Read);
        self.bind_compute(pipeline, groups, bytemuck::bytes_of(constants))?;
        // SAFETY: recording, with the pipeline bound, and the counts lie in the buffer.
        unsafe { self.gpu.0.raw.cmd_dispatch_indirect(self.slot.commands, workgroups.buffer.0.raw, workgroups.offset) };
        Ok(())
    }

    fn bind_compute(&mut self, pipeline: &Pipeline, groups: &[Group<'_>], constants: &[u8]) -> Result<()> {
        let sets = self.declare(groups)?;
        self.flush_barriers();
        bind(&self.gpu.0.raw, self.slot.commands, vk::PipelineBindPoint::COMPUTE, pipeline, &sets);
        push(&self.gpu.0.raw, self.slot.commands, pipeline.layout, constants);
        Ok(())
    }

    /// Starts a render pass over the whole of its attachments.
    ///
    /// # Panics
    /// If it has none, or they differ in size.
    pub fn render(&mut self, desc: &RenderDesc<'_>) -> Result<RenderPass<'_>> {
        let mut sizes = desc.colors.iter().chain(&desc.depth).map(|a| a.image.desc().mip_size_px(a.mip));
        let [width, height] = sizes.next().expect("a pass has an attachment");
        assert!(sizes.all(|size| size == [width, height]), "the attachments of {} differ in size", desc.name);

        let sets = self.declare(desc.groups)?;
        let mut colors = [vk::RenderingAttachmentInfo::default(); MAX_COLORS];
        for (info, attachment) in colors.iter_mut().zip(desc.colors) {
            *info = self.attach(attachment, Access::Color);
        }
        let depth = desc.depth.map(|attachment| self.attach(&attachment, Access::Depth));
        self.flush_barriers();
        let area = vk::Rect2D::from(vk::Extent2D { width, height });
        let mut info = vk::RenderingInfo::default()
            .render_area(area)
            .layer_count(1)
            .color_attachments(&colors[..desc.colors.len()]);
        if let Some(depth) = &depth {
            info = info.depth_attachment(depth);
        }
        let device = &self.gpu.0.raw;
        let commands = self.slot.commands;
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        // SAFETY: recording, and the attachments cover the area and are in the layouts named.
        unsafe {
            device.cmd_begin_rendering(commands, &info);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[area]);
        }
        let mut pass = RenderPass {
            device,
            commands,
            timestamps: &mut self.slot.timestamps,
            name: desc.name,
            sets,
            pipeline: vk::Pipeline::null(),
            pipeline_layout: vk::PipelineLayout::null(),
            layouts: Default::default(),
            size_px: [width, height],
            has_writable_depth: desc.depth.is_some_and(|depth| depth.load != Load::ReadOnly),
            is_mirrored: false,
        };
        pass.set_faces(Cull::Nothing, false);
        pass.set_tint([1.0; 4]);
        pass.set_depth(true, pass.has_writable_depth);
        Ok(pass)
    }
}

impl RenderPass<'_> {
    /// Binds a pipeline, and those of the pass's groups that it uses.
    pub fn set_pipeline(&mut self, pipeline: &Pipeline) {
        if self.pipeline != pipeline.raw {
            self.pipeline = pipeline.raw;
            self.pipeline_layout = pipeline.layout;
            self.layouts = std::array::from_fn(|i| pipeline.groups.get(i).map(|group| group.0.raw).unwrap_or_default());
            bind(self.device, self.commands, vk::PipelineBindPoint::GRAPHICS, pipeline, &self.sets);
        }
    }

    /// # Panics
    /// Unless the current pipeline has the group's layout at `index`.
    pub fn set_group(&mut self, index: usize, group: &BindGroup) {
        assert!(self.layouts[index] == group.layout.0.raw, "the pipeline has another layout for group {index}");
        let point = vk::PipelineBindPoint::GRAPHICS;
        let layout = self.pipeline_layout;
        // SAFETY: recording, and the layouts match.
        unsafe { self.device.cmd_bind_descriptor_sets(self.commands, point, layout, index as u32, &[group.raw], &[]) };
    }

    /// Sets the current pipeline's `var<immediate>`.
    pub fn set_constants(&mut self, constants: &impl Pod) {
        push(self.device, self.commands, self.pipeline_layout, bytemuck::bytes_of(constants));
    }

    /// Says that the pass's projection mirrors the picture. [`set_faces`](Self::set_faces) allows for that from now on.
    pub fn set_mirrored(&mut self, is_mirrored: bool) {
        self.is_mirrored = is_mirrored;
        self.set_faces(Cull::Nothing, false);
    }

    /// Clears one square of the depth attachment, and draws into that square alone from now on.
    ///
    /// # Panics
    /// Unless the pass writes depth, and the square lies in its attachments.
    pub fn start_depth_tile(&mut self, [x, y]: [u32; 2], edge_px: u32) {
        let fits = |start: u32, size: u32| start.checked_add(edge_px).is_some_and(|end| end <= size);
        assert!(self.has_writable_depth && edge_px > 0 && fits(x, self.size_px[0]) && fits(y, self.size_px[1]));
        let offset = vk::Offset2D { x: x as i32, y: y as i32 };
        let rect = vk::Rect2D { offset, extent: vk::Extent2D { width: edge_px, height: edge_px } };
        let edge = edge_px as f32;
        let viewport = vk::Viewport::default().x(x as f32).y(y as f32).width(edge).height(edge).max_depth(1.0);
        let depth = vk::ClearAttachment::default().aspect_mask(vk::ImageAspectFlags::DEPTH);
        let area = vk::ClearRect::default().rect(rect).layer_count(1);
        // SAFETY: recording, inside a pass with a depth attachment that holds the square.
        unsafe {
            self.device.cmd_clear_attachments(self.commands, &[depth], &[area]);
            self.device.cmd_set_viewport(self.commands, 0, &[viewport]);
            self.device.cmd_set_scissor(self.commands, 0, &[rect]);
        }
    }

    /// From now on, the attachments hold the part of a picture of `size_px` that has its top left corner at `corner_px`.
    ///
    /// # Panics
    /// Unless the corner lies in the picture.
    pub fn set_window(&mut self, corner_px: [u32; 2], size_px: [u32; 2]) {
        assert!(corner_px[0] < size_px[0] && corner_px[1] < size_px[1]);
        let [x, y] = corner_px.map(|at| -(at as f32));
        let [width, height] = size_px.map(|edge| edge as f32);
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        // SAFETY: recording. A viewport may start as far outside the attachments as it is large.
        unsafe { self.device.cmd_set_viewport(self.commands, 0, &[viewport]) };
    }

    /// Which faces are left out, and whether the front is the clockwise side.
    pub fn set_faces(&mut self, cull: Cull, clockwise: bool) {
        let mode = if cull == Cull::Back { vk::CullModeFlags::BACK } else { vk::CullModeFlags::NONE };
        let clockwise = clockwise != self.is_mirrored;
        let front = if clockwise { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE };
        // SAFETY: recording.
        unsafe {
            self.device.cmd_set_cull_mode(self.commands, mode);
            self.device.cmd_set_front_face(self.commands, front);
        }
    }

    /// Whether nearer surfaces hide what is drawn, and whether it hides farther ones.
    pub fn set_depth(&mut self, test: bool, write: bool) {
        let compare = if test { vk::CompareOp::GREATER_OR_EQUAL } else { vk::CompareOp::ALWAYS };
        // SAFETY: recording.
        unsafe {
            self.device.cmd_set_depth_compare_op(self.commands, compare);
            self.device.cmd_set_depth_write_enable(self.commands, write);
        }
    }

    /// Passes only what lies behind the depth buffer, and writes no depth.
    pub fn set_depth_behind(&mut self) {
        self.set_depth(false, false);
        // SAFETY: recording.
        unsafe { self.device.cmd_set_depth_compare_op(self.commands, vk::CompareOp::LESS) };
    }

    /// The premultiplied colour for [`Blend::Tinted`](crate::Blend::Tinted).
    pub fn set_tint(&mut self, rgba: [f32; 4]) {
        // SAFETY: recording.
        unsafe { self.device.cmd_set_blend_constants(self.commands, &rgba) };
    }

    /// Draws only in these columns and rows, which must lie in the attachments.
    pub fn set_scissor(&mut self, columns: Range<u32>, rows: Range<u32>) {
        let offset = vk::Offset2D { x: columns.start as i32, y: rows.start as i32 };
        let extent = vk::Extent2D { width: columns.len() as u32, height: rows.len() as u32 };
        // SAFETY: recording.
        unsafe { self.device.cmd_set_scissor(self.commands, 0, &[vk::Rect2D { offset, extent }]) };
    }

    /// Binds vertices.
    pub fn set_vertices(&mut self, buffer: &Buffer) {
        // SAFETY: recording.
        unsafe { self.device.cmd_bind_vertex_buffers(self.commands, 0, &[buffer.0.raw], &[0]) };
    }

    /// Binds a buffer, an offset and a stride for each attribute of a [planar](crate::VertexInput::planar) pipeline.
    /// With a stride of 0, all vertices have the same value.
    pub fn set_vertex_streams<const N: usize>(&mut self, streams: [(&Buffer, u64, u64); N]) {
        assert!(streams.iter().all(|(buffer, offset, _)| *offset < buffer.size_bytes()));
        let buffers = streams.map(|(buffer, ..)| buffer.0.raw);
        let offsets = streams.map(|(_, offset, _)| offset);
        let strides = streams.map(|(.., stride)| stride);
        // SAFETY: recording, and each offset lies in its buffer.
        unsafe { self.device.cmd_bind_vertex_buffers2(self.commands, 0, &buffers, &offsets, None, Some(&strides)) };
    }

    /// Binds 32-bit indices.
    pub fn set_indices(&mut self, buffer: &Buffer) {
        // SAFETY: recording.
        unsafe { self.device.cmd_bind_index_buffer(self.commands, buffer.0.raw, 0, vk::IndexType::UINT32) };
    }

    /// Binds 16-bit indices.
    pub fn set_short_indices(&mut self, buffer: &Buffer) {
        // SAFETY: recording.
        unsafe { self.device.cmd_bind_index_buffer(self.commands, buffer.0.raw, 0, vk::IndexType::UINT16) };
    }

    /// Draws without indices.
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        let count = vertices.len() as u32;
        let copies = instances.len() as u32;
        // SAFETY: recording, inside the pass.
        unsafe { self.device.cmd_draw(self.commands, count, copies, vertices.start, instances.start) };
    }

    /// Draws with the bound indices, to each of which `base_vertex` is added.
    pub fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) {
        let count = indices.len() as u32;
        let copies = instances.len() as u32;
        // SAFETY: recording, inside the pass.
        unsafe {
            self.device.cmd_draw_indexed(self.commands, count, copies, indices.start, base_vertex, instances.start)
        };
    }

    /// Draws each `VkDrawIndexedIndirectCommand` in `commands`: at most 65,535 of them, `stride_bytes` apart.
    pub fn draw_indirect(&mut self, commands: BufferSlice<'_>, stride_bytes: u32) {
        let count = (commands.size / u64::from(stride_bytes)) as u32;
        // SAFETY: recording, inside the pass, and the commands lie in the buffer.
        unsafe {
            self.device.cmd_draw_indexed_indirect(
                self.commands,
                commands.buffer.0.raw,
                commands.offset,
                count,
                stride_bytes,
            );
        }
    }
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        // SAFETY: `render` began it.
        unsafe { self.device.cmd_end_rendering(self.commands) };
        self.timestamps.mark(self.commands, self.name);
    }
}
