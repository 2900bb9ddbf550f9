//! From a draw list to a render pass: its page table, its indirect commands, and the techniques that record it.

use std::ops::Range;

use bytemuck::Zeroable;
use glam::DVec3;
use timberline_gpu::{Attachment, Binding, Group, RenderDesc};
use timberline_scene::{Batch, BatchKind, DrawList};

use crate::recorder::{Light, view_bindings};
use crate::store::Store;
use crate::stream::Span;
use crate::technique::{Drawn, Meshes};
use crate::uniforms::{Draw, Page};
use crate::{Error, PassKind, Pipelines, Recorder, Result, Run, Technique};

/// The least `maxDrawIndirectCount` of a device with multi-draw.
const MAX_RUN: usize = 65_535;

/// Batches that one technique draws together.
struct Stretch {
    batches: Range<usize>,
    technique: usize,
    /// The pool buffer that all its meshes lie in.
    chunk: Option<usize>,
    /// Whether the GPU fills its commands.
    is_culled: bool,
    /// None are known if it does.
    triangles: u64,
}

/// One pass over one list.
pub(crate) struct ListPass<'a> {
    pub name: &'static str,
    pub kind: PassKind,
    pub view: &'a Span,
    pub colors: &'a [Attachment<'a>],
    pub depth: Attachment<'a>,
    /// The words and the commands: the list's own, or those that culling has filled.
    pub arrays: [&'a Span; 2],
    /// Leaves out the batches that culling does not fill, when an earlier pass has drawn them.
    pub only_culled: bool,
    /// For [`PassKind::Tint`].
    pub tint: Option<fn(&Batch) -> [f32; 4]>,
}

/// A list on the device.
pub(crate) struct Loaded {
    pub words: Span,
    pub draws: Span,
    pages: Span,
    /// Whether the GPU also fills the buckets that the CPU has, with what is not hidden.
    pub occludes: bool,
}

impl Loaded {
    /// Group 0.
    pub fn bindings<'a>(
        &'a self,
        pipelines: &'a Pipelines,
        store: &'a Store,
        view: &'a Span,
        [words, draws]: [&'a Span; 2],
    ) -> [Binding<'a>; 9] {
        let ([view, sampler], [s0, s1, s2, s3]) = (view_bindings(view, pipelines), store.shelves.bindings());
        [view, sampler, words.binding(), self.pages.binding(), draws.binding(), s0, s1, s2, s3]
    }
}

/// The techniques, and arrays that are reused from list to list.
#[derive(Default)]
pub(crate) struct ListDrawer {
    pub techniques: Vec<(BatchKind, Box<dyn Technique>)>,
    pages: Vec<Page>,
    draws: Vec<Draw>,
    stretches: Vec<Stretch>,
}

fn share_state(a: &Batch, b: &Batch) -> bool {
    (a.material, a.mirrored, a.fading, a.kind) == (b.material, b.mirrored, b.fading, b.kind)
}

impl ListDrawer {
    fn map_pages(&mut self, list: &DrawList, store: &Store, eye: DVec3) {
        self.pages.clear();
        for block in list.blocks() {
            let origin = (block.origin - eye).as_vec3().into();
            let places = store.shelves.places(block.id.into());
            let count = block.addresses.len().div_ceil(DrawList::PAGE_RECORDS as usize);
            self.pages
                .extend((0..count).map(|page| Page { origin, place: places.get(page).copied().unwrap_or(u32::MAX) }));
        }
    }

    /// Writes one command for each batch, and groups those that can be drawn.
    fn group(&mut self, list: &DrawList, store: &Store, occludes: bool, splits_lods: bool) -> Result<()> {
        let batches = list.batches();
        self.draws.clear();
        self.draws.resize(batches.len(), Draw::zeroed());
        self.stretches.clear();
        for (index, batch) in batches.iter().enumerate() {
            let technique = self.techniques.iter().position(|(kind, _)| *kind == batch.kind);
            let technique = technique.ok_or(Error::NoTechnique(batch.kind))?;
            let (mut chunk, mut triangles) = (None, 0);
            let bucket = batch.bucket.filter(|_| batch.mesh.is_some() && (occludes || batch.words.is_empty()));
            let is_culled = bucket.is_some();
            if let Some((id, part)) = batch.mesh {
                let fits = |count: u32| u64::from(part.first_index) + u64::from(part.index_count) <= u64::from(count);
                let Some(mesh) = store.mesh(id).filter(|mesh| fits(mesh.index_count)) else { continue };
                let words = if is_culled { 0 } else { batch.words.len() as u32 };
                let instances = words / self.techniques[technique].1.words_per_instance();
                let bucket = bucket.map_or(0, |bucket| bucket + 1);
                let first_index = mesh.first_index + part.first_index;
                let command =
                    [part.index_count, instances, first_index, mesh.first_vertex, batch.words.start, bucket, 0, 0];
                self.draws[index] = Draw { command, uv_ranges: mesh.uv_ranges };
                (chunk, triangles) = (Some(mesh.room.chunk), u64::from(part.index_count / 3) * u64::from(instances));
            }
            match self.stretches.last_mut() {
                Some(last)
                    if last.batches.end == index
                        && last.batches.len() < MAX_RUN
                        && (last.chunk, last.is_culled) == (chunk, is_culled)
                        && !(splits_lods && batches[index - 1].lod != batch.lod)
                        && share_state(&batches[index - 1], batch) =>
                {
                    last.batches.end += 1;
                    last.triangles += triangles;
                }
                _ => self.stretches.push(Stretch { batches: index..index + 1, technique, chunk, is_culled, triangles }),
            }
        }
        Ok(())
    }

    pub fn load(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        list: &DrawList,
        occludes: bool,
    ) -> Result<Loaded> {
        self.map_pages(list, store, frame.plan.camera.eye);
        self.group(list, store, occludes, frame.plan.debug_view.is_some())?;
        let stream = &mut frame.stream;
        let (words, pages, draws) = (stream.push(list.words())?, stream.push(&self.pages)?, stream.push(&self.draws)?);
        Ok(Loaded { words, draws, pages, occludes })
    }

    /// Draws the list that was loaded last.
    pub fn draw(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        (list, loaded): (&DrawList, &Loaded),
        desc: &ListPass<'_>,
    ) -> Result<Drawn> {
        let (pipelines, draws) = (frame.pipelines, desc.arrays[1]);
        let bindings = loaded.bindings(pipelines, store, desc.view, desc.arrays);
        let light = frame.light.as_ref().filter(|_| desc.kind == PassKind::Blended).map(Light::bindings);
        let groups = [
            Group { index: 0, layout: &pipelines.list, bindings: &bindings },
            match &light {
                Some(bindings) => Group { index: 2, layout: &pipelines.light, bindings },
                None => Group { index: 2, layout: &pipelines.empty, bindings: &[] },
            },
        ];
        let mut pass = frame.encoder.render(&RenderDesc {
            name: desc.name,
            colors: desc.colors,
            depth: Some(desc.depth),
            groups: &groups,
        })?;

        let mut drawn = Drawn::default();
        let offset = |draw: usize| draws.bytes.start + (draw * size_of::<Draw>()) as u64;
        for stretch in self.stretches.iter().filter(|stretch| stretch.is_culled || !desc.only_culled) {
            let batches = &list.batches()[stretch.batches.clone()];
            let Some(material) = store.materials.get(batches[0].material) else { continue };
            let meshes = stretch.chunk.map(|chunk| Meshes {
                pool: store.mesh_pool.buffer(chunk),
                commands: draws.buffer.slice(offset(stretch.batches.start)..offset(stretch.batches.end)),
                first_draw: stretch.batches.start as u32,
                triangles: stretch.triangles,
            });
            desc.tint.into_iter().for_each(|tint| pass.set_tint(tint(&batches[0])));
            self.techniques[stretch.technique].1.draw(&mut Run {
                pass: &mut pass,
                pass_kind: desc.kind,
                pipelines,
                batches,
                material: material.standard.as_deref(),
                material_group: &material.group,
                meshes,
                drawn: &mut drawn,
            })?;
        }
        Ok(drawn)
    }
}
