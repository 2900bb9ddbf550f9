//! The seam through which each kind of batch is drawn.

use std::ops::Range;

use timberline_gpu::{BindGroup, Buffer, BufferSlice, Pipeline, RenderPass};
use timberline_scene::{Batch, Material};

use crate::uniforms::Draw;
use crate::{PassKind, Pipelines, Recorder, Result};

/// Records one kind of batch. Register it with [`LightingParser::register`](crate::LightingParser::register).
pub trait Technique: Send {
    /// Draws neighbouring batches that differ only in mesh and words.
    fn draw(&mut self, run: &mut Run<'_, '_>) -> Result<()>;

    /// Fails if it could never draw. [`LightingParser::register`](crate::LightingParser::register) calls it.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// How many of a batch's words make one instance.
    fn words_per_instance(&self) -> u32 {
        1
    }

    /// Builds every pipeline that `draw` may need in one kind of pass. It is called before moving pictures start, and
    /// not for a still, so `draw` builds what it misses.
    fn build(&mut self, _pipelines: &Pipelines, _pass: PassKind) -> Result<()> {
        Ok(())
    }

    /// Records uploads or passes of its own, before any batch of a view is drawn.
    fn prepare(&mut self, _frame: &mut Recorder<'_, '_>) -> Result<()> {
        Ok(())
    }
}

/// Neighbouring batches with one kind and material, and the pass to draw them in.
#[non_exhaustive]
pub struct Run<'a, 'p> {
    /// The pass, for anything that the methods here do not cover. Faces and depth are as the last run left them.
    pub pass: &'a mut RenderPass<'p>,
    /// What the pass fills.
    pub pass_kind: PassKind,
    /// For building what is missing.
    pub pipelines: &'a Pipelines,
    /// The batches: at least one.
    pub batches: &'a [Batch],
    /// Their material, unless it is a custom one.
    pub material: Option<&'a Material>,
    pub(crate) material_group: &'a BindGroup,
    pub(crate) meshes: Option<Meshes<'a>>,
    pub(crate) drawn: &'a mut Drawn,
}

/// The multi-draw that a run's meshes come to.
pub(crate) struct Meshes<'a> {
    pub pool: &'a Buffer,
    pub commands: BufferSlice<'a>,
    pub first_draw: u32,
    pub triangles: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Drawn {
    pub triangles: u64,
    pub calls: u64,
}

impl std::ops::AddAssign for Drawn {
    fn add_assign(&mut self, more: Self) {
        self.triangles += more.triangles;
        self.calls += more.calls;
    }
}

impl Run<'_, '_> {
    /// Binds a pipeline from [`Pipelines::geometry`], and the material.
    pub fn bind(&mut self, pipeline: &Pipeline) {
        self.pass.set_pipeline(pipeline);
        self.pass.set_group(1, self.material_group);
    }

    /// Draws every batch's mesh once for each of its instances, in one call. `instance_index` counts up from the index
    /// of the batch's first word, and the immediate `first_draw` is set.
    pub fn draw_meshes(&mut self) {
        let Some(meshes) = &self.meshes else { return };
        self.pass.set_vertices(meshes.pool);
        self.pass.set_indices(meshes.pool);
        self.pass.set_constants(&meshes.first_draw);
        self.pass.draw_indirect(meshes.commands, size_of::<Draw>() as u32);
        self.drawn.triangles += meshes.triangles;
        self.drawn.calls += 1;
    }

    /// Draws triangles that the vertex shader makes up.
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        self.count(&vertices, &instances);
        self.pass.draw(vertices, instances);
    }

    /// Draws with an index buffer of the technique's own.
    pub fn draw_indexed(&mut self, buffer: &Buffer, indices: Range<u32>, instances: Range<u32>) {
        self.count(&indices, &instances);
        self.pass.set_indices(buffer);
        self.pass.draw_indexed(indices, 0, instances);
    }

    fn count(&mut self, corners: &Range<u32>, instances: &Range<u32>) {
        self.drawn.triangles += corners.len() as u64 / 3 * instances.len() as u64;
        self.drawn.calls += 1;
    }
}
