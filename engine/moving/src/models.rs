//! The models of moving objects. They go through the world's streamer, so they count against its budget.

use std::sync::Arc;

use glam::Vec3;
use timberline_format::{ModelRef, ModelSet, Rig};
use timberline_scene::motion::Influences;
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Detail, InstancesId, Material, MaterialId, Mesh, MeshId, Payload,
};
use timberline_spatial::Aabb;
use timberline_world::stream::{Cost, Files, Key, Loaded, Priority, Stream};
use timberline_world::{StreamedSet, World};

use crate::{Error, find};

/// Moving things are what the eye follows, so they outrank all but the nearest scenery.
const PRIORITY: Priority = Priority { needed: true, px: 1e5 };

/// A model is asked for at this much more detail than it is seen, so that each step closer needs no new plan.
const HEADROOM: f32 = 1.2;

/// Names a model within one [`MovingManager`](crate::MovingManager).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelId(pub(crate) u32);

/// Stands for payloads that have arrived.
struct Arrived;

enum Source {
    Compiled {
        name: String,
        model: u32,
        set: Box<StreamedSet>,
        /// For each LOD that is a mesh, its error and which of the set's meshes it has.
        lods: Vec<(f32, usize)>,
        /// Asking for this much detail asks for a mesh, and not only for an imposter.
        least_px_per_m: f32,
    },
    Own {
        mesh: (MeshId, Mesh),
        material: (MaterialId, Box<Material>),
    },
}

/// A rig, and for each mesh the block of its influences.
pub(crate) struct Rigging {
    pub rig: Arc<Rig>,
    pub blocks: Vec<InstancesId>,
}

pub(crate) struct Model {
    source: Source,
    pub rigging: Option<Rigging>,
    pub bounds: Aabb,
    /// How far wind or a coarser LOD can take it outside them.
    pub margin_m: f32,
    /// How many objects have it.
    pub users: u32,
    /// The most pixels that one of its units has covered lately, and what it was last wanted for.
    pub px_per_m: [f32; 2],
    /// What it uploads by itself. Nothing is drawn until all of that is here.
    arrived: Vec<Option<Arc<Arrived>>>,
}

impl Model {
    fn new(source: Source, rigging: Option<Rigging>, bounds: Aabb, margin_m: f32) -> Self {
        Self { source, rigging, bounds, margin_m, users: 0, px_per_m: [0.0; 2], arrived: vec![None] }
    }

    pub fn own(mesh: Mesh, material: Material) -> Self {
        let bounds = Aabb::around(mesh.vertices().iter().map(|vertex| Vec3::from(vertex.position)));
        let bounds = if bounds.is_empty() { Aabb::new(Vec3::ZERO, Vec3::ZERO) } else { bounds };
        let margin_m = material.sway.map_or(0.0, |sway| sway.lean_m + sway.flutter_m);
        let source = Source::Own { mesh: (MeshId::unique(), mesh), material: (MaterialId::unique(), material.into()) };
        Self::new(source, None, bounds, margin_m)
    }

    pub fn load(world: &World, name: &str) -> Result<Self, Error> {
        let (index, files) = (world.index(), world.files());
        let (models, rigs) = (&index.description.models, &index.description.rigs);
        let placed = models[find("model", name, models.iter().map(|(name, _)| name))?].1;
        let rig = rigs
            .iter()
            .find(|(rigged, _)| rigged == name)
            .map(|(_, file)| Rig::read(&files.open(file)?))
            .transpose()?;
        let ModelRef { set: file, index: model } = rig.as_ref().map_or(placed, |rig| rig.model);
        let set = ModelSet::read(&files.open(&file)?)?;
        let fits = rig.as_ref().is_none_or(|rig| rig.influences.len() == set.meshes.len());
        let found = set.models.get(model as usize).filter(|_| fits);
        let found = found.ok_or_else(|| files.invalid(&file, "it lacks a model that the world names"))?;

        let is_imposter = |material: u32| set.materials[material as usize].to_material().imposter.is_some();
        let meshes = found.lods.iter().take_while(|lod| !lod.parts.iter().any(|part| is_imposter(part.material)));
        let lods: Vec<_> = meshes.map(|lod| (lod.error_m, lod.mesh as usize)).collect();
        let least_px_per_m = found.lods.get(lods.len()).map_or(0.0, |imposter| 1.0 / imposter.error_m);
        let source =
            Source::Compiled { name: name.to_owned(), model, set: StreamedSet::new(file).into(), lods, least_px_per_m };
        let rigging = rig.map(|rig| Rigging {
            blocks: rig.influences.iter().map(|_| InstancesId::unique()).collect(),
            rig: rig.into(),
        });
        Ok(Self::new(source, rigging, found.aabb(), found.margin_m))
    }

    pub fn name(&self) -> Option<&str> {
        match &self.source {
            Source::Compiled { name, .. } => Some(name),
            Source::Own { .. } => None,
        }
    }

    /// True if it is seen much larger than it was last wanted.
    pub fn is_outgrown(&self) -> bool {
        self.px_per_m[0] > self.px_per_m[1] * HEADROOM
    }

    /// Wants what its objects need; nothing if it has none. If it `relaxes`, that may be less than before.
    pub fn plan(&mut self, stream: &mut Stream<'_>, relaxes: bool) {
        if relaxes {
            self.px_per_m = [0.0, self.px_per_m[0]];
        }
        self.px_per_m[1] = self.px_per_m[1].max(self.px_per_m[0]);
        self.arrived.clear();
        if self.users == 0 {
            if let Source::Compiled { set, .. } = &mut self.source {
                **set = StreamedSet::new(*set.file());
            }
            return self.arrived.push(None);
        }
        let costs = stream.costs();
        match &mut self.source {
            Source::Compiled { model, set, least_px_per_m, .. } => {
                let px_per_m =
                    (self.px_per_m[1] * HEADROOM).max(*least_px_per_m * 2.0 * stream.focus().detail.error_px);
                set.want(stream, PRIORITY, [(*model, px_per_m)]);
            }
            Source::Own { mesh, material } => {
                let payloads =
                    [Payload::Mesh(mesh.0, mesh.1.clone()), Payload::Material(material.0, material.1.clone())];
                let cost =
                    Cost { gpu_bytes: payloads.iter().map(|payload| costs.of(payload)).sum(), ..Cost::default() };
                let job = || move |_: &Files| Ok(Loaded::new(Arrived, payloads));
                self.arrived.push(stream.want(Key::of(mesh.0), PRIORITY, cost, job).ok());
            }
        }
        let Some(Rigging { rig, blocks }) = &self.rigging else { return };
        for (mesh, &block) in blocks.iter().enumerate() {
            let vertices = rig.influences[mesh].len();
            let cost = Cost { passing_bytes: size_of_val(&*rig.influences[mesh]) as u64, ..Cost::default() };
            let job = || {
                let rig = rig.clone();
                move |_: &Files| {
                    let influences = Influences::block(bytemuck::pod_collect_to_vec(&rig.influences[mesh]));
                    Ok(Loaded::new(Arrived, [Payload::Instances(block, influences)]))
                }
            };
            self.arrived.push(stream.want(Key::of(block), PRIORITY, cost.with_instances(vertices as u32), job).ok());
        }
    }

    /// The LOD for an object in which one unit covers so many pixels; `None` while none has arrived.
    #[inline]
    pub fn lod(&self, px_per_m: f32, detail: Detail) -> Option<usize> {
        let lod = match &self.source {
            Source::Compiled { model, set, lods, .. } => {
                let serves = |&&(error_m, _): &&(f32, usize)| detail.lod && error_m * px_per_m <= detail.error_px;
                let wanted = lods.iter().skip(1).take_while(serves).count();
                set.best_lod(*model, wanted).ok().filter(|&lod| lod < lods.len())
            }
            Source::Own { .. } => Some(0),
        };
        lod.filter(|_| self.arrived.iter().all(Option::is_some))
    }

    /// The block of one LOD's influences, and how many it has.
    pub fn influences(&self, lod: usize) -> Option<(InstancesId, u32)> {
        let (Source::Compiled { lods, .. }, Some(Rigging { rig, blocks })) = (&self.source, &self.rigging) else {
            return None;
        };
        Some((blocks[lods[lod].1], rig.influences[lods[lod].1].len() as u32))
    }

    /// The batches of one LOD that pass `filter`, with no words yet.
    pub fn batches(&self, lod: usize, filter: BatchFilter) -> impl Iterator<Item = Batch> {
        let (compiled, own) = match &self.source {
            Source::Compiled { model, set, .. } => (Some(set.batches(*model, lod, filter, 0..0).map(|it| it.1)), None),
            Source::Own { mesh, material } => {
                let passes = material.1.alpha.is_blended() == (filter == BatchFilter::Blended);
                (None, passes.then(|| Batch::mesh(mesh.0, mesh.1.whole(), material.0, 0..0)))
            }
        };
        compiled.into_iter().flatten().chain(own).map(|mut batch| {
            batch.kind = BatchKind::MOVING;
            batch
        })
    }

    pub fn has_blended(&self) -> bool {
        match &self.source {
            Source::Compiled { set, .. } => set.has_blended(),
            Source::Own { material, .. } => material.1.alpha.is_blended(),
        }
    }
}
