//! The seam through which each kind of batch is drawn.

use std::ops::Range;

use timberline_gpu::{Buffer, BufferSlice, Pipeline, RenderPass};
use timberline_scene::{Batch, Material};

use crate::store::{MeshBuffers, Store, StoredMaterial};
use crate::uniforms::{Draw, MergedDraws};
use crate::{PassKind, Pipelines, Recorder, Result};

/// What batches must have in common for a technique to draw them in one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MergeKey {
    /// Stands for the pipeline and all else that the technique sets for a run. Lower numbers are drawn first.
    pub state: u16,
    /// If the shader reads `material_table.wgsl`, which of a [`Material`]'s maps it samples. Materials then share a call
    /// if those lie in the same arrays. With `None`, each material has its own calls.
    pub maps: Option<[bool; 5]>,
}

impl MergeKey {
    /// See the fields.
    pub fn new(state: u16, maps: Option<[bool; 5]>) -> Self {
        Self { state, maps }
    }
}

/// Records one kind of batch. Register it with [`LightingParser::register`](crate::LightingParser::register).
pub trait Technique: Send {
    /// Draws batches that have the same [`merge_key`](Self::merge_key) or, with none, that are neighbours and differ only
    /// in mesh and words.
    fn draw(&mut self, run: &mut Run<'_, '_>) -> Result<()>;

    /// With a key, a batch may be reordered to share a call with others, and its shader reads `instance_index` through
    /// `merged_draw.wgsl`. Of the batch, the key may depend only on `material`, `mirrored` and `fading`.
    fn merge_key(&self, _pass: PassKind, _batch: &Batch, _material: Option<&Material>) -> Option<MergeKey> {
        None
    }

    /// Whether it is given the batches of a kind of pass. By default it takes no part in the light cache, and its blended
    /// batches are drawn in their order.
    fn draws_in(&self, pass: PassKind) -> bool {
        !matches!(pass, PassKind::Cover | PassKind::Voxel | PassKind::Depth)
    }

    /// Fails if it could never draw. [`LightingParser::register`](crate::LightingParser::register) calls it.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// How many of a batch's words make one instance.
    fn words_per_instance(&self) -> u32 {
        1
    }

    /// Builds or [queues](Pipelines::queue) every pipeline that `draw` may need in one kind of pass. It is called before
    /// moving pictures start, and not for a still, so `draw` builds what it misses.
    fn build(&mut self, _pipelines: &Pipelines, _pass: PassKind) -> Result<()> {
        Ok(())
    }

    /// Records uploads or passes of its own, before any batch of a view is drawn.
    fn prepare(&mut self, _frame: &mut Recorder<'_, '_>) -> Result<()> {
        Ok(())
    }

    /// As [`Plugin::release`](crate::Plugin::release).
    fn release(&mut self) -> bool {
        false
    }
}

/// Batches of one kind that are drawn with the same state, and the pass to draw them in.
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
    /// The first one's material, unless it is a custom one.
    pub material: Option<&'a Material>,
    pub(crate) store: &'a Store,
    pub(crate) stored_material: &'a StoredMaterial,
    pub(crate) meshes: Option<Meshes<'a>>,
    pub(crate) drawn: &'a mut Drawn,
    /// Why the material could not be bound. Nothing is drawn then, and the frame fails.
    pub(crate) failure: Option<timberline_gpu::Error>,
}

/// The multi-draw that a run's meshes come to.
pub(crate) struct Meshes<'a> {
    pub buffers: MeshBuffers,
    pub commands: BufferSlice<'a>,
    pub constants: MergedDraws,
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
        let layout = pipeline.group_layout(1).expect("a pipeline from `Pipelines::geometry` has a material group");
        self.failure = self.store.materials.bind(self.pass, layout, self.stored_material).err();
    }

    /// Draws every batch's mesh once for each of its instances, in one call. With no [`MergeKey`], `instance_index` counts
    /// up from the index of the batch's first word, and the immediate `first_draw` is set.
    pub fn draw_meshes(&mut self) {
        let (Some(meshes), None) = (&self.meshes, &self.failure) else { return };
        self.store.meshes.bind(self.pass, meshes.buffers);
        self.pass.set_constants(&meshes.constants);
        self.pass.draw_indirect(meshes.commands, size_of::<Draw>() as u32);
        self.drawn.triangles += meshes.triangles;
        self.drawn.calls += 1;
    }

    /// Draws triangles that the vertex shader makes up.
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        if self.failure.is_none() {
            self.count(&vertices, &instances);
            self.pass.draw(vertices, instances);
        }
    }

    /// Draws with an index buffer of the technique's own.
    pub fn draw_indexed(&mut self, buffer: &Buffer, indices: Range<u32>, instances: Range<u32>) {
        if self.failure.is_none() {
            self.count(&indices, &instances);
            self.pass.set_indices(buffer);
            self.pass.draw_indexed(indices, 0, instances);
        }
    }

    fn count(&mut self, corners: &Range<u32>, instances: &Range<u32>) {
        self.drawn.triangles += corners.len() as u64 / 3 * instances.len() as u64;
        self.drawn.calls += 1;
    }
}
