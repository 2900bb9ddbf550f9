//! From a draw list to a render pass: its page table, its indirect commands, and the techniques that record it.

use glam::DVec3;
use timberline_gpu::{Attachment, Binding, Group, RenderDesc};
use timberline_scene::{AlphaMode, Batch, DrawList, Material};

use crate::batching::{Batching, BatchingOptions, Order, Section, Techniques};
use crate::frame_light::FrameLight;
use crate::plan::Purpose;
use crate::recorder::view_bindings;
use crate::store::Store;
use crate::stream::Span;
use crate::technique::{Drawn, Meshes};
use crate::uniforms::{Draw, MergedDraws, Page};
use crate::{PassKind, Pipelines, Recorder, Result, Run};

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
    /// If the attachments hold only a part of the view's picture, that part's top left corner.
    pub window_px: Option<[u32; 2]>,
    /// Which section of the list it draws.
    pub section: usize,
    pub materials: MaterialFilter,
    /// Leaves out the batches that culling does not fill, when an earlier pass has drawn them.
    pub only_culled: bool,
    /// For [`PassKind::Tint`].
    pub tint: Option<fn(&Batch) -> [f32; 4]>,
    /// For [`PassKind::Cover`] and [`PassKind::Voxel`]: the buffer that they write to, and their uniform.
    pub writes: Option<[Binding<'a>; 2]>,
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
        Self {
            name,
            kind,
            view,
            colors,
            depth,
            tile: None,
            window_px: None,
            section: 0,
            materials,
            only_culled: false,
            tint: None,
            writes: None,
        }
    }
}

/// A list that is to be drawn.
#[derive(Clone, Copy)]
pub(crate) struct ListSource<'a> {
    pub list: &'a DrawList,
    pub kind: PassKind,
    pub order: Order,
    /// Whether the GPU is to refill the buckets that the CPU has filled, with what is not hidden.
    pub occludes: bool,
    /// Empty for the camera's lists.
    pub sections: &'a [Section],
}

impl<'a> ListSource<'a> {
    pub fn new(list: &'a DrawList, kind: PassKind, order: Order) -> Self {
        Self { list, kind, order, occludes: false, sections: &[] }
    }
}

/// A list on the device.
pub(crate) struct Loaded<'a> {
    pub list: &'a DrawList,
    pub sections: &'a [Section],
    pub words: Span,
    pub draws: Span,
    pages: Span,
    word_bits: u32,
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
    pub techniques: Techniques,
    /// Whether the last pass left out a batch for its material.
    pub has_filtered: bool,
    /// Whether any list was truncated since this was last reset.
    pub has_truncated: bool,
    pages: Vec<Page>,
    batching: Batching,
}

impl ListDrawer {
    pub fn capacity_bytes(&self) -> u64 {
        (self.pages.capacity() * size_of::<Page>()) as u64 + self.batching.capacity_bytes()
    }

    pub fn release(&mut self) {
        self.pages = Vec::new();
        self.batching = Batching::default();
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

    pub fn load<'a>(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        source: ListSource<'a>,
    ) -> Result<Loaded<'a>> {
        let list = source.list;
        let max_bytes = frame.pipelines.gpu().info().max_binding_bytes as usize;
        // One word is left over, so that culling always has somewhere to write.
        let words = &list.words()[..list.words().len().min(max_bytes / 4 - 1)];
        let batches = &list.batches()[..list.batches().len().min(max_bytes / size_of::<Draw>())];
        let is_truncated = words.len() < list.words().len() || batches.len() < list.batches().len();
        self.has_truncated |= is_truncated;
        // Occlusion writes a second copy of the words after the first.
        let occludes = source.occludes && !is_truncated && words.len() <= max_bytes / 8;
        // Culling adds a word for each instance that it keeps, and two for one that fades.
        let listed: usize = list.buckets().iter().filter(|_| occludes).map(|bucket| bucket.words.len()).sum();
        let ranged: usize = list.ranges().iter().map(|range| 2 * range.count as usize).sum();
        let word_bits = (words.len() + 1 + listed + ranged).min(max_bytes / 4).next_power_of_two().ilog2();

        self.map_pages(list, store, frame.plan.camera.eye);
        let options = BatchingOptions {
            pass: source.kind,
            order: source.order,
            is_reproducible: frame.plan.purpose != Purpose::Moving && !source.kind.is_shadow(),
            occludes,
            splits_lods: source.kind == PassKind::Tint,
            word_count: words.len() as u32,
            word_bits,
        };
        self.batching.build(batches, source.sections, &self.techniques, store, &options)?;
        Ok(Loaded {
            list,
            sections: source.sections,
            words: frame.stream.push(words)?,
            pages: frame.stream.push(&self.pages)?,
            draws: frame.stream.push(&self.batching.draws)?,
            word_bits,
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
            match (&light, &desc.writes) {
                (Some(bindings), _) => Group { index: 2, layout: &pipelines.light, bindings },
                (_, Some(bindings)) => Group { index: 2, layout: &pipelines.writes, bindings },
                _ => Group { index: 2, layout: &pipelines.empty, bindings: &[] },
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
        if let Some(corner_px) = desc.window_px {
            pass.set_window(corner_px, frame.plan.size_px);
        }
        if frame.plan.camera.mirrored && !desc.kind.is_shadow() && desc.kind != PassKind::Voxel {
            pass.set_mirrored(true);
        }

        let mut drawn = Drawn::default();
        self.has_filtered = false;
        let [_, draws] = arrays;
        let offset = |draw: usize| draws.bytes.start + (draw * size_of::<Draw>()) as u64;
        let runs = self.batching.runs.iter().filter(|run| run.section == desc.section);
        for run in runs.filter(|run| run.is_culled || !desc.only_culled) {
            if !self.techniques[run.technique].1.draws_in(desc.kind) {
                continue;
            }
            let batches = &self.batching.batches[run.batches.clone()];
            let Some(material) = store.materials.get(batches[0].material) else { continue };
            if !desc.materials.takes(material.standard.as_deref()) {
                self.has_filtered = true;
                continue;
            }
            let meshes = run.buffers.map(|buffers| Meshes {
                buffers,
                commands: draws.buffer.slice(offset(run.batches.start)..offset(run.batches.end)),
                constants: MergedDraws { first_draw: run.batches.start as u32, word_bits: loaded.word_bits },
                triangles: run.triangles,
            });
            desc.tint.into_iter().for_each(|tint| pass.set_tint(tint(&batches[0])));
            let mut drawing = Run {
                pass: &mut pass,
                pass_kind: desc.kind,
                pipelines,
                batches,
                material: material.standard.as_deref(),
                store,
                stored_material: material,
                meshes,
                drawn: &mut drawn,
                failure: None,
            };
            self.techniques[run.technique].1.draw(&mut drawing)?;
            drawing.failure.map_or(Ok(()), Err)?;
        }
        Ok(drawn)
    }
}
