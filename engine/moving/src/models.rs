//! The models of moving objects. They go through the world's streamer, so they count against its budget.

use std::sync::Arc;

use glam::Vec3;
use timberline_format::{Index, ModelRef};
use timberline_scene::lod::{LodTable, SizeClass};
use timberline_scene::motion::Influences;
use timberline_scene::{Batch, BatchFilter, BatchKind, InstancesId, Material, MaterialId, Mesh, MeshId, Payload};
use timberline_spatial::Aabb;
use timberline_world::stream::{Cost, Files, Key, Loaded, Priority, Stream};
use timberline_world::{ClusterCut, StreamedClusters, StreamedSet};

use crate::compiled::{CompiledFiles, CompiledModel};

/// Moving things are what the eye follows, so they outrank all but the nearest scenery.
const PRIORITY: Priority = Priority { needed: true, px: 1e5 };

/// A model is asked for at this much more detail than it is seen, so that each step closer needs no new plan.
const HEADROOM: f32 = 1.2;

/// Stands for payloads that have arrived.
struct Arrived;

/// A model of the compiled world.
struct Compiled {
    name: String,
    model: CompiledModel,
    /// What the world's latest index has under the name.
    latest: CompiledFiles,
    set: StreamedSet,
    /// If it is dense, its clusters, and those of them that are its first LOD. All its objects have the same.
    clusters: Option<StreamedClusters>,
    cut: Option<ClusterCut>,
    lod_table: LodTable,
    /// If it has a rig, the block of each mesh's influences.
    blocks: Vec<InstancesId>,
}

enum Source {
    Compiled(Box<Compiled>),
    Own { mesh: (MeshId, Mesh), material: (MaterialId, Box<Material>) },
}

pub(crate) struct Model {
    source: Source,
    /// Tells it from other models that have had its index.
    pub serial: u32,
    pub bounds: Aabb,
    /// How far wind or a coarser LOD can take it outside them.
    pub margin_m: f32,
    /// How many objects have it.
    pub users: u32,
    /// The most pixels that one of its units has covered lately.
    pub seen_px_per_m: f32,
    /// What it was last wanted for.
    wanted_px_per_m: f32,
    /// What it uploads by itself. Nothing is drawn until all of that is here.
    arrived: Vec<Option<Arc<Arrived>>>,
}

impl Model {
    fn new(source: Source, serial: u32, bounds: Aabb, margin_m: f32) -> Self {
        Self {
            source,
            serial,
            bounds,
            margin_m,
            users: 0,
            seen_px_per_m: 0.0,
            wanted_px_per_m: 0.0,
            arrived: vec![None],
        }
    }

    pub fn own(mesh: Mesh, material: Material, serial: u32) -> Self {
        let bounds = Aabb::around(mesh.positions().iter().copied().map(Vec3::from));
        let bounds = if bounds.is_empty() { Aabb::new(Vec3::ZERO, Vec3::ZERO) } else { bounds };
        let margin_m = material.sway.map_or(0.0, |sway| sway.lean_m + sway.flutter_m);
        let source = Source::Own { mesh: (MeshId::unique(), mesh), material: (MaterialId::unique(), material.into()) };
        Self::new(source, serial, bounds, margin_m)
    }

    pub fn compiled(name: &str, model: CompiledModel, serial: u32) -> Self {
        let (bounds, margin_m) = (model.bounds, model.margin_m);
        let compiled = Compiled {
            name: name.to_owned(),
            latest: model.files,
            set: StreamedSet::new(model.drawn.set),
            clusters: None,
            cut: None,
            lod_table: LodTable::FINEST,
            blocks: model.rig.iter().flat_map(|rig| &rig.influences).map(|_| InstancesId::unique()).collect(),
            model,
        };
        Self::new(Source::Compiled(compiled.into()), serial, bounds, margin_m)
    }

    /// Its name and what it was read from, unless it is the program's own.
    pub fn as_compiled(&self) -> Option<(&str, &CompiledModel)> {
        match &self.source {
            Source::Compiled(compiled) => Some((&compiled.name, &compiled.model)),
            Source::Own { .. } => None,
        }
    }

    /// Becomes what a recompile has made of it. Its objects stay.
    pub fn replace(&mut self, model: CompiledModel) {
        let Some((name, _)) = self.as_compiled() else { return };
        *self =
            Self { users: self.users, seen_px_per_m: self.seen_px_per_m, ..Self::compiled(name, model, self.serial) };
    }

    /// Notes what a new index has under its name. A model that is no longer named stays as it is.
    pub fn follow(&mut self, index: &Index) {
        if let Source::Compiled(compiled) = &mut self.source {
            compiled.latest = CompiledFiles::find(index, &compiled.name).unwrap_or(compiled.latest);
        }
    }

    /// Wants the model's new version if a recompile has made one, and gives that once it has been read.
    pub fn want_replacement(&self, stream: &mut Stream<'_>) -> Option<CompiledModel> {
        let Source::Compiled(compiled) = &self.source else { return None };
        let latest = Some(compiled.latest).filter(|&latest| latest != compiled.model.files)?;
        let job = || move |files: &Files| Ok(Loaded::new(CompiledModel::read(files, latest)?, []));
        stream.want(Key::of(latest), PRIORITY, latest.cost(), job).ok().map(|model| CompiledModel::clone(&model))
    }

    /// True if it is seen much larger than it was last wanted.
    pub fn is_outgrown(&self) -> bool {
        self.seen_px_per_m > self.wanted_px_per_m * HEADROOM
    }

    /// Wants what its objects need; nothing if it has none. If it `relaxes`, that may be less than before.
    pub fn plan(&mut self, stream: &mut Stream<'_>, relaxes: bool) {
        let px_per_m_before = self.wanted_px_per_m;
        self.wanted_px_per_m =
            if relaxes { std::mem::take(&mut self.seen_px_per_m) } else { px_per_m_before.max(self.seen_px_per_m) };
        self.arrived.clear();
        match &mut self.source {
            Source::Compiled(compiled) => {
                // The files of a replaced version may be gone, so nothing is asked of it that it does not have.
                let is_replaced = compiled.latest != compiled.model.files;
                if self.users == 0 || is_replaced && compiled.set.set().is_none() {
                    compiled.set = StreamedSet::new(*compiled.set.file());
                    compiled.clusters = None;
                    return self.arrived.push(None);
                }
                let px_per_m = if is_replaced { px_per_m_before } else { self.wanted_px_per_m };
                compiled.want(stream, px_per_m * HEADROOM, &mut self.arrived);
            }
            Source::Own { .. } if self.users == 0 => self.arrived.push(None),
            Source::Own { mesh, material } => {
                let payloads =
                    [Payload::Mesh(mesh.0, mesh.1.clone()), Payload::Material(material.0, material.1.clone())];
                let gpu_bytes = payloads.iter().map(|payload| stream.costs().of(payload)).sum();
                let job = || move |_: &Files| Ok(Loaded::new(Arrived, payloads));
                self.arrived
                    .push(stream.want(Key::of(mesh.0), PRIORITY, Cost { gpu_bytes, ..Cost::default() }, job).ok());
            }
        }
    }

    /// The LOD for an object of this scale, given its distance's [`bin_shift`]; `None` while none has arrived.
    ///
    /// [`bin_shift`]: timberline_scene::lod::ErrorBound::bin_shift
    #[inline]
    pub fn lod(&self, scale: f32, bin_shift: impl FnOnce() -> i32) -> Option<usize> {
        let lod = match &self.source {
            Source::Compiled(compiled) => {
                let bin = (SizeClass::in_256ths(self.bounds.size().length() * scale) + bin_shift()) >> 8;
                Some(compiled.lod_table.lod(bin).into()).filter(|&lod| lod < compiled.model.lod_meshes.len())
            }
            Source::Own { .. } => Some(0),
        };
        lod.filter(|_| self.arrived.iter().all(Option::is_some))
    }

    /// The block of one LOD's influences, and how many it has.
    pub fn influences(&self, lod: usize) -> Option<(InstancesId, u32)> {
        let Source::Compiled(compiled) = &self.source else { return None };
        let (rig, mesh) = (compiled.model.rig.as_ref()?, compiled.model.lod_meshes[lod]);
        Some((compiled.blocks[mesh], rig.influences[mesh].len() as u32))
    }

    /// The batches of one LOD that pass `filter`, with no words yet.
    pub fn batches(&self, lod: usize, filter: BatchFilter) -> impl Iterator<Item = Batch> {
        let mut clusters = None;
        let (compiled, own) = match &self.source {
            Source::Compiled(it) if lod == 0 && it.cut.is_some() && filter != BatchFilter::Blended => {
                clusters = it.clusters.as_ref().zip(it.cut.as_ref());
                (None, None)
            }
            Source::Compiled(it) => {
                (Some(it.set.batches(it.model.drawn.index, lod, filter, 0..0).map(|it| it.1)), None)
            }
            Source::Own { mesh, material } => {
                let passes = material.1.alpha.is_blended() == (filter == BatchFilter::Blended);
                (None, passes.then(|| Batch::mesh(mesh.0, mesh.1.whole(), material.0, 0..0)))
            }
        };
        let clusters = clusters.into_iter().flat_map(|(clusters, cut)| clusters.batches(cut).map(|it| it.1));
        compiled.into_iter().flatten().chain(own).chain(clusters).map(|mut batch| {
            batch.kind = BatchKind::MOVING;
            batch
        })
    }

    pub fn has_blended(&self) -> bool {
        match &self.source {
            Source::Compiled(compiled) => compiled.set.has_blended(),
            Source::Own { material, .. } => material.1.alpha.is_blended(),
        }
    }
}

impl Compiled {
    fn want_clusters(&mut self, stream: &mut Stream<'_>, px_per_m: f32) {
        let Some(hierarchy) = self.set.set().and_then(|set| set.hierarchy) else {
            self.clusters = None;
            return self.cut = None;
        };
        let clusters = self.clusters.get_or_insert_with(|| StreamedClusters::new(hierarchy));
        clusters.want(stream, PRIORITY.below().below(), |_| px_per_m);
        let detail = stream.focus().detail;
        let mut cut = self.cut.take().unwrap_or_default();
        let has_any =
            clusters.cut(&mut cut, |group| !detail.lod || group.error_m * px_per_m.max(1e-9) > detail.error_px);
        self.cut = has_any.then_some(cut);
    }

    fn want(&mut self, stream: &mut Stream<'_>, px_per_m: f32, arrived: &mut Vec<Option<Arc<Arrived>>>) {
        let ModelRef { index, .. } = self.model.drawn;
        let px_per_m = px_per_m.max(self.model.least_px_per_m * 2.0 * stream.focus().detail.error_px);
        self.set.want(stream, PRIORITY, [(index, px_per_m)]);
        self.lod_table = self.set.lod_table(index, self.model.lod_meshes.len());
        self.want_clusters(stream, px_per_m);
        let Some(rig) = &self.model.rig else { return };
        for (mesh, &block) in self.blocks.iter().enumerate() {
            let cost = Cost { passing_bytes: size_of_val(&*rig.influences[mesh]) as u64, ..Cost::default() };
            let job = || {
                let rig = rig.clone();
                move |_: &Files| {
                    let influences = Influences::block(bytemuck::pod_collect_to_vec(&rig.influences[mesh]));
                    Ok(Loaded::new(Arrived, [Payload::Instances(block, influences)]))
                }
            };
            let cost = cost.with_instances(rig.influences[mesh].len().max(1) as u32);
            arrived.push(stream.want(Key::of(block), PRIORITY, cost, job).ok());
        }
    }
}
