//! Streaming a model set: its meshes and textures, coarse first, and its materials.
//!
//! All of them are items of the streamer, named by content, so sets and managers share them. A material with sharper
//! textures is another item, which takes over once it has arrived.

use std::ops::Range;
use std::sync::Arc;

use timberline_format::{
    CheckedFile, Error, FileRef, Lod, Model, ModelSet, Part, TextureLevel, read_mesh, read_texture,
};
use timberline_scene::lod::LodTable;
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Bucket, CustomMaterial, Imposter, MaterialId, MeshId, MeshPart, Payload, TextureId,
};

use crate::stream::{Absent, Cost, Files, Item, Key, Loaded, Priority, Stream};

/// An imposter's smallest mips reach this share of its diagonal beyond the model.
const IMPOSTER_BLUR: f32 = 0.125;

/// Finite, so that it can multiply zero.
const MOST_HEADROOM: f32 = 1e6;

/// The most texels across its atlas that `imposter.wgsl` reads, from any direction and with anti-aliasing's mip bias.
fn imposter_span_px(imposter: &Imposter, px_per_m: f32) -> f32 {
    let height_px = 2.0 * imposter.radius_m.hypot(imposter.half_height_m) * px_per_m;
    2.0 * (1.4 * height_px).max(8.0) * imposter.frames as f32
}

struct ParsedSet {
    set: ModelSet,
    material_keys: Vec<u128>,
    /// One for each material.
    imposters: Vec<Option<Imposter>>,
}

struct ReadyMesh {
    id: MeshId,
    indices: u64,
}

struct ReadyMaterial {
    id: MaterialId,
    kind: BatchKind,
    blended: bool,
    _textures: Textures,
}

/// A material's textures, each with its index in the set.
type Textures = [Option<(u32, Arc<TextureId>)>; 5];

/// Wants a texture file, and gives its id once it is on the GPU.
pub fn want_texture(stream: &mut Stream<'_>, level: &TextureLevel, priority: Priority) -> Item<TextureId> {
    let mut cost = Cost::uploaded(&level.file, stream.costs());
    if stream.costs().decodes_textures {
        let mips = (0..16).map(|mip| level.size_px.map(|edge| u64::from((edge >> mip).clamp(1, 1 << 16))));
        cost.gpu_bytes = mips.map(|[width, height]| width * height * 4).sum::<u64>() + stream.costs().granule_bytes;
    }
    stream.want_file(&level.file, priority, cost, parse_texture)
}

/// As [`want_texture`], for one that is not compressed.
pub(super) fn want_map(stream: &mut Stream<'_>, file: &FileRef, priority: Priority) -> Item<TextureId> {
    stream.want_file(file, priority, Cost::uploaded(file, stream.costs()), parse_texture)
}

fn parse_texture(file: &CheckedFile) -> Result<Loaded<TextureId>, Error> {
    let id = TextureId::unique();
    Ok(Loaded::new(id, [Payload::Texture(id, read_texture(file)?)]))
}

fn parse_set(file: &CheckedFile) -> Result<Loaded<ParsedSet>, Error> {
    let set = ModelSet::read(file)?;
    let material_keys = (0..set.materials.len() as u32).map(|material| set.material_key(material)).collect();
    let imposters = set.materials.iter().map(|material| material.to_material().imposter).collect();
    Ok(Loaded::new(ParsedSet { set, material_keys, imposters }, []))
}

fn parse_mesh(file: &CheckedFile) -> Result<Loaded<ReadyMesh>, Error> {
    let (id, mesh) = (MeshId::unique(), read_mesh(file)?);
    let indices = mesh.whole().index_count.into();
    Ok(Loaded::new(ReadyMesh { id, indices }, [Payload::Mesh(id, mesh)]))
}

/// How one mesh, material or texture of a set is wanted.
#[derive(Clone, Copy, Default)]
struct Demand {
    priority: Option<Priority>,
    /// For a texture, the pixels that its whole width covers on screen.
    span_px: f32,
}

impl Demand {
    fn raise(&mut self, priority: Priority, span_px: f32) {
        self.priority = self.priority.max(Some(priority));
        self.span_px = self.span_px.max(span_px);
    }
}

/// A manager's hold on one model set, and on as much of it as has arrived.
pub struct StreamedSet {
    file: FileRef,
    parsed: Item<ParsedSet>,
    meshes: Vec<Item<ReadyMesh>>,
    materials: Vec<Item<ReadyMaterial>>,
    textures: Vec<Item<TextureId>>,
    /// For its meshes, materials and textures.
    demands: [Vec<Demand>; 3],
    version: u64,
    /// See [`headroom`](Self::headroom).
    headroom: f32,
}

impl StreamedSet {
    /// Holds nothing yet.
    pub fn new(file: FileRef) -> Self {
        Self {
            file,
            parsed: Err(Absent::Loading),
            meshes: Vec::new(),
            materials: Vec::new(),
            textures: Vec::new(),
            demands: Default::default(),
            version: 0,
            headroom: 1.0,
        }
    }

    /// Wants the set and some of its models. Call it in every plan.
    ///
    /// Each model comes with the most pixels that one of its units covers on screen, which decides the finest LOD and
    /// texture size. The coarsest ones rank just below `priority`, and the others by the error that they mend.
    pub fn want(&mut self, stream: &mut Stream<'_>, priority: Priority, models: impl IntoIterator<Item = (u32, f32)>) {
        let Some(parsed) = self.want_set(stream, priority) else { return };
        let detail = stream.focus().detail;
        // A LOD is still drawn a little beyond its limit: sizes are rounded, and a fade takes some distance.
        let error_px = if detail.lod { detail.error_px / if detail.fade { 1.45 } else { 1.15 } } else { -1.0 };
        for (model, px_per_m) in models {
            match parsed.set.models.get(model as usize) {
                Some(model) => self.demand(&parsed, model, priority.below(), px_per_m, error_px),
                None => stream.blame(&self.file, "it lacks a model that the world places"),
            }
        }
        self.want_meshes(stream, &parsed.set);
        self.want_textures(stream, &parsed.set, detail.lod);
        self.want_materials(stream, &parsed);
    }

    /// As [`want`](Self::want), for the materials of parts of other meshes, each with its priority and its pixels to a unit.
    pub(super) fn want_parts(
        &mut self,
        stream: &mut Stream<'_>,
        priority: Priority,
        parts: impl Iterator<Item = (Part, Priority, f32)>,
    ) {
        let Some(parsed) = self.want_set(stream, priority) else { return };
        for (part, priority, px_per_m) in parts {
            match (part.material as usize) < parsed.set.materials.len() {
                true => self.demand_part(&parsed, &part, priority, px_per_m),
                false => stream.blame(&self.file, "it lacks a material that a cluster has"),
            }
        }
        self.want_textures(stream, &parsed.set, stream.focus().detail.lod);
        self.want_materials(stream, &parsed);
    }

    /// One of its materials, if that has arrived.
    pub(super) fn material(&self, index: u32) -> Option<MaterialId> {
        Some(self.materials.get(index as usize)?.as_ref().ok()?.id)
    }

    fn want_set(&mut self, stream: &mut Stream<'_>, priority: Priority) -> Option<Arc<ParsedSet>> {
        // Parsed, a set takes about twice its file, and a manager's tables as much again.
        let bytes = u64::from(self.file.bytes);
        let cost = Cost { kept_bytes: bytes * 4, passing_bytes: bytes + 4096, gpu_bytes: 0 };
        let parsed = stream.want_file(&self.file, priority, cost, parse_set);
        if replace(&mut self.parsed, parsed, &mut self.version) {
            let counts = self.set().map_or([0; 3], |it| [it.meshes.len(), it.materials.len(), it.textures.len()]);
            self.meshes = vec![Err(Absent::Loading); counts[0]];
            self.materials = vec![Err(Absent::Loading); counts[1]];
            self.textures = vec![Err(Absent::Loading); counts[2]];
            self.demands = counts.map(|count| vec![Demand::default(); count]);
        }
        let parsed = self.parsed.clone().ok()?;
        self.headroom = MOST_HEADROOM;
        Some(parsed)
    }

    fn demand_part(&mut self, parsed: &ParsedSet, part: &Part, priority: Priority, px_per_m: f32) {
        let [_, materials, textures] = &mut self.demands;
        materials[part.material as usize].raise(priority.below(), 0.0);
        let span_px = match &parsed.imposters[part.material as usize] {
            Some(imposter) => imposter_span_px(imposter, px_per_m),
            None if part.uv_per_m > 0.0 => px_per_m / part.uv_per_m,
            None => 0.0,
        };
        for texture in parsed.set.materials[part.material as usize].textures() {
            textures[texture as usize].raise(priority, span_px);
        }
    }

    fn demand(&mut self, parsed: &ParsedSet, model: &Model, base: Priority, px_per_m: f32, error_px: f32) {
        let mut priority = base;
        for lod in model.lods.iter().rev() {
            self.demands[0][lod.mesh as usize].raise(priority, 0.0);
            // Clusters ask for their own textures, and take over from the second LOD where that is off by a pixel.
            let is_dense = parsed.set.hierarchy.is_some();
            let most_px_per_m = if is_dense { error_px.abs() * 2.0 / model.lods[1].error_m } else { f32::MAX };
            lod.parts.iter().for_each(|part| self.demand_part(parsed, part, priority, px_per_m.min(most_px_per_m)));
            if lod.error_m * px_per_m <= error_px {
                self.headroom = self.headroom.min(error_px / (lod.error_m * px_per_m));
                break;
            }
            priority = priority.below().below().at_most(lod.error_m * px_per_m);
        }
    }

    fn want_meshes(&mut self, stream: &mut Stream<'_>, set: &ModelSet) {
        let mut arrived = false;
        for ((held, file), demand) in self.meshes.iter_mut().zip(&set.meshes).zip(&mut self.demands[0]) {
            let mesh = match std::mem::take(demand).priority {
                Some(priority) => stream.want_file(file, priority, Cost::uploaded(file, stream.costs()), parse_mesh),
                None => Err(Absent::Loading),
            };
            arrived |= replace(held, mesh, &mut self.version);
        }
        if arrived && set.models.iter().flat_map(|model| &model.lods).any(|lod| self.mesh(lod).is_err_and(|it| it.1)) {
            stream.blame(&self.file, "a part reaches past the end of its mesh");
        }
    }

    fn want_textures(&mut self, stream: &mut Stream<'_>, set: &ModelSet, lod: bool) {
        for ((held, chain), demand) in self.textures.iter_mut().zip(&set.textures).zip(&mut self.demands[2]) {
            let Demand { priority: mut next, span_px } = std::mem::take(demand);
            *held = Err(Absent::Loading);
            for (size, level) in chain.levels.iter().enumerate() {
                let Some(priority) = next else { break };
                let texture = want_texture(stream, level, priority);
                if size == 0 || texture.is_ok() {
                    *held = texture;
                }
                let texel_px = span_px / level.size_px[0].min(level.size_px[1]).max(1) as f32;
                next = (texel_px > 1.0 || !lod).then(|| priority.below().below().at_most(texel_px));
                if next.is_none() && size + 1 < chain.levels.len() {
                    self.headroom = self.headroom.min(1.0 / texel_px);
                }
            }
        }
    }

    fn want_materials(&mut self, stream: &mut Stream<'_>, parsed: &Arc<ParsedSet>) {
        for (index, (held, demand)) in self.materials.iter_mut().zip(&mut self.demands[1]).enumerate() {
            let record = &parsed.set.materials[index];
            let Some(priority) = std::mem::take(demand).priority else {
                replace(held, Err(Absent::Loading), &mut self.version);
                continue;
            };
            // A texture that is bad or shed is done without.
            if record.textures().any(|it| matches!(self.textures[it as usize], Err(Absent::Loading))) {
                continue;
            }
            let mut textures = Textures::default();
            for (held, texture) in textures.iter_mut().zip(record.textures()) {
                *held = self.textures[texture as usize].clone().ok().map(|id| (texture, id));
            }
            let ids = textures.each_ref().map(|texture| texture.as_ref().map(|(_, id)| **id));
            let key = match ids {
                [None, None, None, None, None] => Key::from(parsed.material_keys[index]),
                _ => Key::of((parsed.material_keys[index], ids)),
            };
            let cost = Cost { gpu_bytes: CustomMaterial::MAX_CONSTANT_BYTES as u64, ..Cost::default() };
            let material = stream.want(key, priority, cost, || {
                let id_of = |index: &u32| textures.iter().flatten().find(|it| it.0 == *index).map(|it| *it.1);
                let (id, material) = (MaterialId::unique(), record.to_material().with_textures(id_of));
                let (kind, blended) = (material.batch_kind(), material.alpha.is_blended());
                let ready = ReadyMaterial { id, kind, blended, _textures: textures };
                move |_: &Files| Ok(Loaded::new(ready, [Payload::Material(id, Box::new(material))]))
            });
            // What is held, with other textures or evicted meanwhile, is drawn until this one has arrived.
            let outgoing = held.is_ok() && matches!(material, Err(Absent::Loading));
            if !outgoing {
                replace(held, material, &mut self.version);
            }
        }
    }

    /// How many times larger the models of the last [`want`](Self::want) may look before any needs more.
    pub(crate) fn headroom(&self) -> f32 {
        self.headroom
    }

    /// For each part of a LOD, the number that [`batches`](Self::batches) gives it, whether it has arrived or not.
    pub(crate) fn material_orders(&self, model: u32, lod: usize) -> impl Iterator<Item = u64> + '_ {
        self.parsed.iter().flat_map(move |parsed| {
            let parts = parsed.set.models[model as usize].lods[lod].parts.iter();
            parts.map(|part| parsed.material_keys[part.material as usize] as u64)
        })
    }

    /// Its file.
    pub fn file(&self) -> &FileRef {
        &self.file
    }

    /// The set, once it is there.
    pub fn set(&self) -> Option<&ModelSet> {
        self.parsed.as_ref().ok().map(|parsed| &parsed.set)
    }

    /// Rises whenever [`best_lod`](Self::best_lod) or [`batches`](Self::batches) would answer differently.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The LOD to draw in place of `wanted`: that one if it has arrived, else the nearest coarser, else a finer one.
    pub fn best_lod(&self, model: u32, wanted: usize) -> Result<usize, Absent> {
        let set = &self.parsed.as_ref().map_err(|&absent| absent)?.set;
        let lods = &set.models.get(model as usize).ok_or(Absent::Failed)?.lods;
        let arrived = |lod: &Lod| {
            self.mesh(lod).map_err(|(absent, _)| absent)?;
            let missing = lod.parts.iter().find_map(|part| self.materials[part.material as usize].as_ref().err());
            missing.map_or(Ok(()), |&absent| Err(absent))
        };
        let wanted = wanted.min(lods.len() - 1);
        let best = (wanted..lods.len()).chain((0..wanted).rev()).find(|&lod| arrived(&lods[lod]).is_ok());
        best.map_or_else(|| arrived(&lods[lods.len() - 1]).map(|()| wanted), Ok)
    }

    /// How many LODs a model has; 0 until the set is there.
    pub fn lod_count(&self, model: u32) -> usize {
        self.set().and_then(|set| set.models.get(model as usize)).map_or(0, |model| model.lods.len())
    }

    /// The table that chooses among a model's first `lods` LODs. Where one has not arrived it names the
    /// [`best_lod`](Self::best_lod) in its stead.
    pub fn lod_table(&self, model: u32, lods: usize) -> LodTable {
        let Some(found) = self.set().and_then(|set| set.models.get(model as usize)) else { return LodTable::FINEST };
        let lods = found.lods.iter().take(lods).enumerate();
        let lods = lods.map(|(wanted, lod)| (lod.error_m, self.best_lod(model, wanted).unwrap_or(0)));
        LodTable::new(found.aabb().size().length(), lods)
    }

    /// A batch over `words` for each part of a LOD that passes `filter`; none if the LOD has not arrived. Each comes with
    /// a number to sort by, which groups materials and is the same in every run.
    pub fn batches(
        &self,
        model: u32,
        lod: usize,
        filter: BatchFilter,
        words: Range<u32>,
    ) -> impl Iterator<Item = (u64, Batch)> + '_ {
        let found = self.parsed.as_ref().ok().and_then(|parsed| {
            let lod = parsed.set.models.get(model as usize)?.lods.get(lod)?;
            Some((parsed, lod, self.mesh(lod).ok()?))
        });
        let parts = found.map_or(&[][..], |(_, lod, _)| &lod.parts);
        parts.iter().filter_map(move |part| {
            let ((parsed, _, mesh), material) = (found?, self.materials[part.material as usize].as_ref().ok()?);
            let triangles = MeshPart { first_index: part.first_index, index_count: part.index_count };
            let mut batch = Batch::mesh(mesh, triangles, material.id, words.clone());
            batch.kind = material.kind;
            batch.lod = lod as u8;
            let order = parsed.material_keys[part.material as usize] as u64;
            (material.blended == (filter == BatchFilter::Blended)).then_some((order, batch))
        })
    }

    /// The bucket over `words` for those batches; `None` if there are none.
    pub fn bucket(&self, model: u32, lod: usize, filter: BatchFilter, words: Range<u32>) -> Option<Bucket> {
        let (_, batch) = self.batches(model, lod, filter, 0..0).next()?;
        let model = &self.set()?.models[model as usize];
        let blur_m = if batch.kind == BatchKind::IMPOSTER { model.aabb().size().length() * IMPOSTER_BLUR } else { 0.0 };
        Some(Bucket::new(model.aabb(), model.margin_m + blur_m, words))
    }

    /// True if a material that has arrived blends.
    pub fn has_blended(&self) -> bool {
        self.materials.iter().flatten().any(|material| material.blended)
    }

    /// A LOD's mesh; or why it cannot be drawn, and whether that is because a part is out of its range.
    fn mesh(&self, lod: &Lod) -> Result<MeshId, (Absent, bool)> {
        let mesh = self.meshes[lod.mesh as usize].as_ref().map_err(|&absent| (absent, false))?;
        let fits = lod.parts.iter().all(|it| u64::from(it.first_index) + u64::from(it.index_count) <= mesh.indices);
        if fits { Ok(mesh.id) } else { Err((Absent::Failed, true)) }
    }
}

/// Stores an item. If it is another than before, raises `version` and says so.
fn replace<T>(held: &mut Item<T>, item: Item<T>, version: &mut u64) -> bool {
    let changed = held.as_ref().map(Arc::as_ptr) != item.as_ref().map(Arc::as_ptr);
    *held = item;
    *version += u64::from(changed);
    changed
}
