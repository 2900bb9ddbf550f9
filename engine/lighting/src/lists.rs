//! From a draw list to a render pass: its page table, its indirect commands, and the techniques that record it.

use std::ops::Range;

use bytemuck::Zeroable;
use glam::DVec3;
use timberline_gpu::{Attachment, Binding, Group, RenderDesc};
use timberline_scene::{AlphaMode, Batch, BatchKind, DrawList, Material};

use crate::frame_light::FrameLight;
use crate::recorder::view_bindings;
use crate::store::Store;
use crate::stream::Span;
use crate::technique::{Drawn, Meshes};
use crate::uniforms::{Draw, Page};
use crate::{Error, PassKind, Pipelines, Recorder, Result, Run, Technique};

/// The least `maxDrawIndirectCount` of a device with multi-draw.
const MAX_RUN: usize = 65_535;

/// Batches that one technique draws together.
struct DrawRun {
    batches: Range<usize>,
    technique: usize,
    /// The pool buffer that all its meshes lie in.
    chunk: Option<usize>,
    /// Whether the GPU fills its commands.
    is_culled: bool,
    /// 0 if the GPU fills its commands.
    triangles: u64,
}

/// Which materials a pass takes from its list.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MaterialFilter {
    All,
    /// All but those that blend.
    Opaque,
    /// Those that blend.
    Blended,
    /// All but those that only add light.
    Covering,
    /// As `Covering`, without custom materials, whose blending is unknown.
    StandardCovering,
}

impl MaterialFilter {
    fn takes(self, material: Option<&Material>) -> bool {
        let alpha = material.map(|material| material.alpha);
        match self {
            Self::All => true,
            Self::Opaque => !alpha.is_some_and(AlphaMode::is_blended),
            Self::Blended => alpha.is_some_and(AlphaMode::is_blended),
            Self::Covering => alpha != Some(AlphaMode::Additive),
            Self::StandardCovering => alpha.is_some_and(|alpha| alpha != AlphaMode::Additive),
        }
    }
}

/// One pass over one list.
pub(crate) struct ListPass<'a> {
    pub name: &'static str,
    pub kind: PassKind,
    pub view: &'a Span,
    pub colors: &'a [Attachment<'a>],
    pub depth: Attachment<'a>,
    /// The corner and the edge of the square of `depth` to clear and draw to, if not all of it.
    pub tile: Option<([u32; 2], u32)>,
    pub materials: MaterialFilter,
    /// Leaves out the batches that culling does not fill, when an earlier pass has drawn them.
    pub only_culled: bool,
    /// For [`PassKind::Tint`].
    pub tint: Option<fn(&Batch) -> [f32; 4]>,
}

impl<'a> ListPass<'a> {
    pub fn new(
        name: &'static str,
        kind: PassKind,
        view: &'a Span,
        colors: &'a [Attachment<'a>],
        depth: Attachment<'a>,
    ) -> Self {
        let materials = MaterialFilter::All;
        Self { name, kind, view, colors, depth, tile: None, materials, only_culled: false, tint: None }
    }
}

/// How a list's batches become draws.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grouping {
    /// Neighbours share a draw.
    Merged,
    /// The same, and the GPU refills the buckets that the CPU has filled, with what is not hidden.
    Occluded,
    /// A draw for each batch, the farthest first.
    FarthestFirst,
}

/// A list on the device.
pub(crate) struct Loaded<'a> {
    pub list: &'a DrawList,
    pub words: Span,
    pub draws: Span,
    pages: Span,
    pub occludes: bool,
    /// Whether the list's end was left out, for being more than a binding takes.
    pub is_truncated: bool,
}

impl Loaded<'_> {
    /// Group 0. `arrays` are the words and the commands: the list's own, or those that culling has filled.
    pub fn bindings<'a>(
        &'a self,
        pipelines: &'a Pipelines,
        store: &'a Store,
        view: &'a Span,
        [words, draws]: [&'a Span; 2],
    ) -> [Binding<'a>; 9] {
        let [view, sampler] = view_bindings(view, pipelines);
        let [a, b, c, d] = store.instances.bindings();
        [view, sampler, words.binding(), self.pages.binding(), draws.binding(), a, b, c, d]
    }
}

/// The techniques, and arrays that are reused from list to list.
#[derive(Default)]
pub(crate) struct ListDrawer {
    pub techniques: Vec<(BatchKind, Box<dyn Technique>)>,
    /// Whether the last pass left out a batch for its material.
    pub has_filtered: bool,
    /// Whether any list was truncated since this was last reset.
    pub has_truncated: bool,
    pages: Vec<Page>,
    draws: Vec<Draw>,
    runs: Vec<DrawRun>,
}

fn share_state(a: &Batch, b: &Batch) -> bool {
    (a.material, a.mirrored, a.fading, a.kind) == (b.material, b.mirrored, b.fading, b.kind)
}

impl ListDrawer {
    pub fn capacity_bytes(&self) -> u64 {
        let pages = self.pages.capacity() * size_of::<Page>();
        (pages + self.draws.capacity() * size_of::<Draw>() + self.runs.capacity() * size_of::<DrawRun>()) as u64
    }

    pub fn release(&mut self) {
        self.pages = Vec::new();
        self.draws = Vec::new();
        self.runs = Vec::new();
    }

    fn map_pages(&mut self, list: &DrawList, store: &Store, eye: DVec3) {
        self.pages.clear();
        for block in list.blocks() {
            let origin = (block.origin - eye).as_vec3().into();
            let locations = store.instances.locations(block.id.into());
            let count = block.addresses.len().div_ceil(DrawList::PAGE_RECORDS as usize);
            let page = |page: usize| Page { origin, location: locations.get(page).copied().unwrap_or(u32::MAX) };
            self.pages.extend((0..count).map(page));
        }
    }

    /// Writes one command for each batch, and groups those that can be drawn from the first `word_count` words.
    fn group(
        &mut self,
        batches: &[Batch],
        word_count: usize,
        store: &Store,
        occludes: bool,
        can_merge: impl Fn(&Batch, &Batch) -> bool,
    ) -> Result<()> {
        self.draws.clear();
        self.draws.resize(batches.len(), Draw::zeroed());
        self.runs.clear();
        for (index, batch) in batches.iter().enumerate() {
            let technique = self.techniques.iter().position(|(kind, _)| *kind == batch.kind);
            let technique = technique.ok_or(Error::NoTechnique(batch.kind))?;
            let bucket = batch.bucket.filter(|_| batch.mesh.is_some() && (occludes || batch.words.is_empty()));
            let is_culled = bucket.is_some();
            let mut chunk = None;
            let mut triangles = 0;
            if let Some((id, part)) = batch.mesh {
                let fits = |count: u32| u64::from(part.first_index) + u64::from(part.index_count) <= u64::from(count);
                let Some(mesh) = store.mesh(id).filter(|mesh| fits(mesh.index_count)) else { continue };
                let words = if is_culled {
                    0
                } else {
                    batch.words.end.min(word_count as u32).saturating_sub(batch.words.start)
                };
                let instance_count = words / self.techniques[technique].1.words_per_instance();
                self.draws[index] = Draw {
                    index_count: part.index_count,
                    instance_count,
                    first_index: mesh.first_index + part.first_index,
                    first_vertex: mesh.first_vertex,
                    first_instance: batch.words.start,
                    bucket: bucket.map_or(0, |bucket| bucket + 1),
                    _padding: [0; 2],
                    uv_ranges: mesh.uv_ranges,
                };
                chunk = Some(mesh.allocation.chunk);
                triangles = u64::from(part.index_count / 3) * u64::from(instance_count);
            } else if batch.words.end as usize > word_count {
                continue;
            }
            match self.runs.last_mut() {
                Some(last)
                    if last.batches.end == index
                        && last.batches.len() < MAX_RUN
                        && (last.chunk, last.is_culled) == (chunk, is_culled)
                        && can_merge(&batches[index - 1], batch)
                        && share_state(&batches[index - 1], batch) =>
                {
                    last.batches.end += 1;
                    last.triangles += triangles;
                }
                _ => self.runs.push(DrawRun { batches: index..index + 1, technique, chunk, is_culled, triangles }),
            }
        }
        Ok(())
    }

    pub fn load<'a>(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        list: &'a DrawList,
        grouping: Grouping,
    ) -> Result<Loaded<'a>> {
        let max_bytes = frame.pipelines.gpu().info().max_binding_bytes as usize;
        // One word is left over, so that culling always has somewhere to write.
        let words = &list.words()[..list.words().len().min(max_bytes / 4 - 1)];
        let batches = &list.batches()[..list.batches().len().min(max_bytes / size_of::<Draw>())];
        let is_truncated = words.len() < list.words().len() || batches.len() < list.batches().len();
        self.has_truncated |= is_truncated;
        // Occlusion writes a second copy of the words after the first.
        let occludes = grouping == Grouping::Occluded && !is_truncated && words.len() <= max_bytes / 8;

        self.map_pages(list, store, frame.plan.camera.eye);
        let is_sorted = grouping == Grouping::FarthestFirst;
        let shows_lods = frame.plan.debug_view.is_some();
        self.group(batches, words.len(), store, occludes, |a, b| !is_sorted && (!shows_lods || a.lod == b.lod))?;
        if is_sorted {
            let distance_m = |run: &DrawRun| batches[run.batches.start].distance_m;
            self.runs.sort_unstable_by(|a, b| {
                distance_m(b).total_cmp(&distance_m(a)).then(a.batches.start.cmp(&b.batches.start))
            });
        }
        Ok(Loaded {
            list,
            words: frame.stream.push(words)?,
            pages: frame.stream.push(&self.pages)?,
            draws: frame.stream.push(&self.draws)?,
            occludes,
            is_truncated,
        })
    }

    /// Draws the list that was loaded last, from these words and commands.
    pub fn draw(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        loaded: &Loaded<'_>,
        arrays: [&Span; 2],
        desc: &ListPass<'_>,
    ) -> Result<Drawn> {
        let pipelines = frame.pipelines;
        let bindings = loaded.bindings(pipelines, store, desc.view, arrays);
        let light = frame.light.as_ref().filter(|_| desc.kind == PassKind::Blended).map(FrameLight::bindings);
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
        if let Some((corner_px, edge_px)) = desc.tile {
            pass.start_depth_tile(corner_px, edge_px);
        }
        if frame.plan.camera.mirrored && !desc.kind.is_shadow() {
            pass.set_mirrored(true);
        }

        let mut drawn = Drawn::default();
        self.has_filtered = false;
        let [_, draws] = arrays;
        let offset = |draw: usize| draws.bytes.start + (draw * size_of::<Draw>()) as u64;
        for run in self.runs.iter().filter(|run| run.is_culled || !desc.only_culled) {
            let batches = &loaded.list.batches()[run.batches.clone()];
            let Some(material) = store.materials.get(batches[0].material) else { continue };
            if !desc.materials.takes(material.standard.as_deref()) {
                self.has_filtered = true;
                continue;
            }
            let meshes = run.chunk.map(|chunk| Meshes {
                pool: store.mesh_pool.buffer(chunk),
                commands: draws.buffer.slice(offset(run.batches.start)..offset(run.batches.end)),
                first_draw: run.batches.start as u32,
                triangles: run.triangles,
            });
            desc.tint.into_iter().for_each(|tint| pass.set_tint(tint(&batches[0])));
            self.techniques[run.technique].1.draw(&mut Run {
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
