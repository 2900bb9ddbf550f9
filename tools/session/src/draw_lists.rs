//! Streaming and culling to flat arrays, for a renderer that is not written in Rust.

use std::ops::Range;
use std::time::Duration;

use rustc_hash::FxHashMap;
use timberline::glam::DAffine3;
use timberline::{
    BatchFilter, BatchKind, Change, DrawList, Frame, ISceneParser, InstanceRef, MeshPart, Payload, ResourceId,
    Resources, SceneParseSettings, View, World, WorldScene,
};

use crate::camera::Projector;
use crate::error::{Error, Result};

/// One part of a mesh in one material.
#[derive(Clone, Debug)]
pub struct Draw {
    /// How it is to be drawn.
    pub kind: BatchKind,
    /// Whether it blends. Such draws come last, the farthest first.
    pub is_blended: bool,
    /// The id of its mesh.
    pub mesh: u64,
    /// Its triangles there.
    pub part: MeshPart,
    /// The id of its material.
    pub material: u64,
    /// For meshes and imposters, its range of [`DrawLists::instances`]; else of [`DrawLists::words`].
    pub items: Range<u32>,
}

/// One copy of a model.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DrawInstance {
    /// As in the id buffer.
    pub guid: u64,
    /// The rows of the matrix from the model's space to the world's axes about the eye.
    pub rows: [[f32; 4]; 3],
}

/// A world's scene, with the host's memory in the place of a device.
pub struct DrawLists {
    /// Those of the last cull.
    pub draws: Vec<Draw>,
    /// What their meshes and imposters are placed by.
    pub instances: Vec<DrawInstance>,
    /// The records of their other kinds.
    pub words: Vec<u32>,
    /// The ids of the resources that the last cull has offered or replaced.
    pub offered: Vec<u64>,
    /// The ids of those that it has withdrawn.
    pub withdrawn: Vec<u64>,
    /// Whether all that the last cull should show had arrived.
    pub is_settled: bool,
    scene: WorldScene,
    resources: Resources,
    list: DrawList,
    held: FxHashMap<u64, Payload>,
}

fn number(id: impl Into<ResourceId>) -> u64 {
    id.into().into()
}

impl DrawLists {
    /// With nothing loaded.
    pub fn new(world: &World) -> Self {
        Self {
            draws: Vec::new(),
            instances: Vec::new(),
            words: Vec::new(),
            offered: Vec::new(),
            withdrawn: Vec::new(),
            is_settled: false,
            scene: WorldScene::new(world),
            resources: Resources::default(),
            list: DrawList::default(),
            held: FxHashMap::default(),
        }
    }

    /// A resource that has been offered and not withdrawn.
    pub fn resource(&self, id: u64) -> Option<&Payload> {
        self.held.get(&id)
    }

    /// Streams for a camera, and lists what it sees. Unless it `waits`, it waits for no file. An error names bad files; the
    /// lists then have all else.
    pub fn cull(&mut self, projector: &Projector, waits: bool) -> Result {
        let camera = projector.camera;
        self.offered.clear();
        self.withdrawn.clear();
        self.scene.set_camera(camera);
        let views = [View::camera(&camera, projector.size_px).on_planet(self.scene.global_lighting().planet_radius_m)];
        loop {
            self.scene.prepare_scene(&mut Frame::new(camera, &views, &mut self.resources));
            self.is_settled = self.scene.is_settled() && self.resources.is_idle();
            self.take_changes();
            if self.is_settled || !waits {
                break;
            }
            self.scene.world().wait(Duration::from_millis(100));
        }
        self.offered.retain(|id| self.held.contains_key(id));
        self.draws.clear();
        self.instances.clear();
        self.words.clear();
        [BatchFilter::Opaque, BatchFilter::Blended].into_iter().for_each(|filter| self.append(filter, &views[0]));
        Error::of_faults(&self.scene.world().take_faults())
    }

    fn take_changes(&mut self) {
        while let Some(change) = self.resources.next_change() {
            match change {
                Change::Offer(payload) => {
                    self.resources.arrived(&payload);
                    self.offered.extend((!matches!(payload, Payload::Instances(..))).then(|| number(payload.id())));
                    self.held.insert(number(payload.id()), payload);
                }
                Change::Withdraw(id) => {
                    let gone =
                        self.held.remove(&number(id)).filter(|payload| !matches!(payload, Payload::Instances(..)));
                    self.withdrawn.extend(gone.map(|_| number(id)));
                }
                _ => {}
            }
        }
    }

    fn append(&mut self, filter: BatchFilter, view: &View) {
        let Self { list, scene, held, instances, .. } = self;
        let settings = SceneParseSettings::new(filter, 0);
        list.clear();
        if scene.has_content(&settings) {
            scene.execute_scene(&settings, list);
        }
        let is_blended = filter == BatchFilter::Blended;
        if is_blended {
            list.batches_mut().sort_by(|a, b| b.distance_m.total_cmp(&a.distance_m));
        }
        let instance = |&word: &u32| {
            let (block, index) = list.resolve(InstanceRef(word))?;
            let Payload::Instances(_, records) = held.get(&number(block.id))? else { return None };
            let transform = DAffine3::from_translation(block.origin - view.origin) * records.transform(index);
            let rows =
                [0, 1, 2].map(|row| transform.matrix3.row(row).extend(transform.translation[row]).as_vec4().into());
            Some(DrawInstance { guid: records.records()[index as usize].guid(), rows })
        };
        // The parts of one model share their words, and so their instances.
        let mut known = FxHashMap::default();
        for batch in list.batches() {
            let Some((mesh, part)) = batch.mesh else { continue };
            let words = &list.words()[batch.words.start as usize..batch.words.end as usize];
            let items = known.entry(batch.words.clone()).or_insert_with(|| {
                if [BatchKind::MESH, BatchKind::IMPOSTER].contains(&batch.kind) {
                    let start = instances.len() as u32;
                    instances.extend(words.iter().filter_map(instance));
                    start..instances.len() as u32
                } else {
                    self.words.extend(words);
                    (self.words.len() - words.len()) as u32..self.words.len() as u32
                }
            });
            let [mesh, material] = [number(mesh), number(batch.material)];
            if [mesh, material].iter().all(|id| held.contains_key(id)) {
                self.draws.push(Draw { kind: batch.kind, is_blended, mesh, part, material, items: items.clone() });
            }
        }
    }
}
