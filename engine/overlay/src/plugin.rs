//! Records a canvas.

use std::collections::HashMap;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use timberline_gpu::{
    Attachment, BindGroup, Binding, Blend, Buffer, Encoder, FRAMES_IN_FLIGHT, Gpu, GraphicsDesc, Group, Image, Layout,
    Load, Memory, Pipeline, RenderDesc, Sampler, SamplerDesc, Slot, VertexInput, vk,
};
use timberline_lighting::{Pipelines, Plugin, Recorder, Result, Shader, Stage};

use crate::shape::QUAD;
use crate::sprites::Sprites;
use crate::{Canvas, Filter, Rect, SpriteId, Vertex};

const VERTEX: VertexInput<'static> = VertexInput {
    stride_bytes: size_of::<Vertex>() as u32,
    attributes: &[
        (vk::Format::R32G32_SFLOAT, offset_of!(Vertex, position) as u32),
        (vk::Format::R32G32_SFLOAT, offset_of!(Vertex, uv) as u32),
        (vk::Format::R8G8B8A8_UNORM, offset_of!(Vertex, color) as u32),
        (vk::Format::R32G32_SFLOAT, offset_of!(Vertex, line) as u32),
    ],
};

/// What lives on the device, for targets of one format.
struct Built {
    format: vk::Format,
    depth_layout: Layout,
    sprite_layout: Layout,
    shapes: Pipeline,
    lines: Pipeline,
    smooth: Sampler,
    nearest: Sampler,
    /// Each sprite's texture, with the version that was uploaded.
    textures: HashMap<SpriteId, (u64, BindGroup)>,
}

impl Built {
    fn new(gpu: &Gpu, format: vk::Format) -> Result<Self> {
        let depth_layout = Layout::new(gpu, &[Slot::Texture])?;
        let sprite_layout = Layout::new(gpu, &[Slot::Texture, Slot::Sampler])?;
        let pipeline = |defines: &[&str], layouts: &[&Layout]| -> Result<Pipeline> {
            let code = Shader::builtin("overlay").code(defines)?;
            let colors = [format];
            let mut desc = GraphicsDesc::default();
            desc.vertex = &code.vertex;
            desc.fragment = Some(&code.fragment);
            desc.layouts = layouts;
            desc.input = VERTEX;
            desc.colors = &colors;
            desc.blend = Blend::Over;
            Ok(Pipeline::graphics(gpu, &desc)?)
        };
        let mut nearest = SamplerDesc::default();
        nearest.magnify = vk::Filter::NEAREST;
        Ok(Self {
            format,
            shapes: pipeline(&[], &[&depth_layout, &sprite_layout])?,
            lines: pipeline(&["LINES"], &[&depth_layout, &sprite_layout])?,
            smooth: Sampler::new(gpu, &SamplerDesc::default())?,
            nearest: Sampler::new(gpu, &nearest)?,
            textures: HashMap::new(),
            depth_layout,
            sprite_layout,
        })
    }

    fn upload(&mut self, encoder: &mut Encoder<'_>, sprites: &Sprites) -> Result<()> {
        self.textures.retain(|id, (version, _)| sprites.all.get(id).is_some_and(|sprite| sprite.version == *version));
        for (&id, sprite) in &sprites.all {
            if !self.textures.contains_key(&id) {
                let mips = [bytemuck::cast_slice(&sprite.texels)];
                let image = encoder.upload_image(vk::Format::R8G8B8A8_UNORM, sprite.size_px, &mips)?;
                let sampler = if sprite.filter == Filter::Nearest { &self.nearest } else { &self.smooth };
                let group = BindGroup::new(&self.sprite_layout, &[Binding::Image(&image), Binding::Sampler(sampler)])?;
                self.textures.insert(id, (sprite.version, group));
            }
        }
        Ok(())
    }
}

pub(crate) struct Painter {
    canvas: Arc<Mutex<Canvas>>,
    built: Option<Built>,
    /// For each frame in flight and each view: the shapes' vertices and indices, then the lines'.
    buffers: [Vec<[Option<Buffer>; 4]>; FRAMES_IN_FLIGHT],
    line_vertices: Vec<Vertex>,
    line_indices: Vec<u32>,
}

impl Painter {
    pub fn new(canvas: Arc<Mutex<Canvas>>) -> Self {
        Self { canvas, built: None, buffers: Default::default(), line_vertices: Vec::new(), line_indices: Vec::new() }
    }
}

/// Writes to a buffer, which is replaced if it is too small.
fn fill<'a>(gpu: &Gpu, slot: &'a mut Option<Buffer>, bytes: &[u8]) -> Result<&'a Buffer> {
    let buffer = match slot.take().filter(|buffer| buffer.size_bytes() >= bytes.len() as u64) {
        Some(buffer) => buffer,
        None => gpu.heap().buffer((bytes.len() as u64 * 2).max(4096), Memory::Upload)?,
    };
    buffer.write(0, bytes);
    Ok(slot.insert(buffer))
}

/// The columns and rows of the target that a clip leaves.
fn scissor(clip_px: Option<Rect>, size_px: [u32; 2]) -> [Range<u32>; 2] {
    [0, 1].map(|axis| {
        let edge = |px: f32| (px.round() as u32).min(size_px[axis]);
        clip_px.map_or(0..size_px[axis], |clip| edge(clip.min[axis])..edge(clip.max[axis]))
    })
}

impl Plugin for Painter {
    fn stage(&self) -> Stage {
        Stage::Overlay
    }

    fn build(&mut self, pipelines: &Pipelines, format: vk::Format) -> Result<()> {
        if self.built.as_ref().is_none_or(|built| built.format != format) {
            self.built = Some(Built::new(pipelines.gpu(), format)?);
        }
        Ok(())
    }

    fn release(&mut self) -> bool {
        *self = Self::new(self.canvas.clone());
        true
    }

    fn record(&mut self, frame: &mut Recorder<'_, '_>, target: &Image) -> Result<()> {
        self.build(frame.pipelines, target.desc().format)?;
        let canvas = &mut *self.canvas.lock().unwrap_or_else(PoisonError::into_inner);
        let size_px = target.size_px();
        let gpu = frame.pipelines.gpu();
        let Some(built) = self.built.as_mut().filter(|_| !canvas.batches.is_empty() || !canvas.lines.is_empty()) else {
            return Ok(());
        };
        built.upload(frame.encoder, &canvas.sprites)?;
        canvas.batches.sort_unstable_by_key(|batch| (batch.layer, batch.indices.start));
        self.line_vertices.clear();
        self.line_indices.clear();
        let matrix = frame.camera().clip_from_eye_offset(f64::from(size_px[0]) / f64::from(size_px[1]));
        for corners in canvas.lines.iter().filter_map(|line| line.project(frame.camera(), &matrix, size_px)) {
            self.line_indices.extend(QUAD.map(|index| self.line_vertices.len() as u32 + index));
            self.line_vertices.extend(corners);
        }

        let buffers = &mut self.buffers[frame.encoder.slot()];
        buffers.resize_with(buffers.len().max(frame.view_index() + 1), Default::default);
        let [vertices, indices, line_vertices, line_indices] = &mut buffers[frame.view_index()];
        let depths = frame.depths()?;
        let constants = [size_px[0] as f32, size_px[1] as f32, f32::from(target.desc().is_linear()), 0.0];
        let mut pass = frame.encoder.render(&RenderDesc {
            name: "overlay",
            colors: &[Attachment::new(target, Load::Keep)],
            depth: None,
            groups: &[Group { index: 0, layout: &built.depth_layout, bindings: &[Binding::Image(&depths)] }],
        })?;
        if !self.line_indices.is_empty() {
            pass.set_pipeline(&built.lines);
            pass.set_group(1, &built.textures[&SpriteId::WHITE].1);
            pass.set_constants(&constants);
            pass.set_vertices(fill(gpu, line_vertices, bytemuck::cast_slice(&self.line_vertices))?);
            pass.set_indices(fill(gpu, line_indices, bytemuck::cast_slice(&self.line_indices))?);
            pass.draw_indexed(0..self.line_indices.len() as u32, 0, 0..1);
        }
        pass.set_pipeline(&built.shapes);
        pass.set_constants(&constants);
        pass.set_vertices(fill(gpu, vertices, bytemuck::cast_slice(&canvas.vertices))?);
        pass.set_indices(fill(gpu, indices, bytemuck::cast_slice(&canvas.indices))?);
        for batch in canvas.batches.iter().filter(|batch| !batch.indices.is_empty()) {
            let [columns, rows] = scissor(batch.clip_px, size_px);
            let texture = built.textures.get(&batch.sprite).filter(|_| !columns.is_empty() && !rows.is_empty());
            let Some((_, texture)) = texture else { continue };
            pass.set_scissor(columns, rows);
            pass.set_group(1, texture);
            pass.draw_indexed(batch.indices.clone(), 0, 0..1);
        }
        Ok(())
    }
}
