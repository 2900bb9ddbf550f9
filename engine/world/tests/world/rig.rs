//! A world with no threads, under a pretended clock and renderer. Everything that it does can be replayed.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use glam::DVec3;
use timberline_format::read_bytes;
use timberline_scene::*;
use timberline_world::{Budget, Clock, Disk, Options, World, WorldScene};

use crate::fixture::Fixture;

pub const SIZE_PX: [u32; 2] = [1280, 720];

/// The disk and the clock. It counts the bytes of the files that anybody still holds.
#[derive(Default)]
pub struct Machine {
    pub now_ms: AtomicU64,
    pub reads: Mutex<Vec<PathBuf>>,
    /// So many of the next reads fail.
    pub failures: AtomicU64,
    live_bytes: Arc<AtomicU64>,
    is_uncounted: AtomicBool,
}

impl Machine {
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes.load(Relaxed)
    }

    /// For a query or an edit, which reads outside the budget.
    pub fn uncounted(&self, work: impl FnOnce()) {
        self.is_uncounted.store(true, Relaxed);
        work();
        self.is_uncounted.store(false, Relaxed);
    }
}

struct Counted(Bytes, Arc<AtomicU64>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0.len() as u64, Relaxed);
    }
}

impl Disk for Machine {
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        self.reads.lock().unwrap().push(path.to_owned());
        if self.failures.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let bytes = read_bytes(path)?;
        if self.is_uncounted.load(Relaxed) {
            return Ok(bytes);
        }
        self.live_bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(Bytes::from_owner(Counted(bytes, self.live_bytes.clone())))
    }

    /// By content, since a test rewrites files faster than their times tick.
    fn version(&self, path: &Path) -> Option<u128> {
        std::fs::read(path).ok().map(|bytes| xxhash_rust::xxh3::xxh3_128(&bytes))
    }
}

impl Clock for Machine {
    fn now(&self) -> Duration {
        Duration::from_millis(self.now_ms.load(Relaxed))
    }
}

/// Reserves in blocks, keeps a staging buffer, and frees two frames late.
#[derive(Default)]
pub struct Gpu {
    pub resources: Resources,
    pub staging_bytes: u64,
    costs: HashMap<ResourceId, u64>,
    resident_bytes: u64,
    guids: HashMap<ResourceId, Vec<u64>>,
    indices: HashMap<ResourceId, usize>,
    pub texture_edges: HashMap<ResourceId, u32>,
    pub material_textures: HashMap<ResourceId, Option<TextureId>>,
    retiring: VecDeque<u64>,
}

impl Gpu {
    pub fn reserved(&self, more: u64) -> u64 {
        let used = self.resident_bytes + self.retiring.iter().sum::<u64>() + more;
        if used == 0 { 0 } else { used.next_multiple_of(16 << 10) + self.staging_bytes }
    }

    pub fn frame(&mut self) {
        self.retiring.resize(3, 0);
        self.retiring.pop_front();
        let mut starved = false;
        while let Some(change) = self.resources.next_change() {
            match change {
                Change::Withdraw(id) => {
                    let cost = self.costs.remove(&id).unwrap();
                    self.resident_bytes -= cost;
                    self.retiring[1] += cost;
                    self.guids.remove(&id);
                    self.material_textures.remove(&id);
                }
                Change::Offer(payload) => {
                    let (id, cost) = (payload.id(), self.resources.costs().of(&payload));
                    if self.resources.limit_bytes().is_some_and(|limit| self.reserved(cost) > limit) {
                        starved = self.retiring.iter().all(|&bytes| bytes == 0);
                        self.resources.defer(payload);
                        break;
                    }
                    match &payload {
                        Payload::Instances(_, block) => {
                            let records = &block.records()[..block.len() as usize];
                            self.guids.insert(id, records.iter().map(Instance::guid).collect());
                        }
                        Payload::Mesh(_, mesh) => drop(self.indices.insert(id, mesh.indices().len())),
                        Payload::Texture(_, texture) => drop(self.texture_edges.insert(id, texture.size_px[0])),
                        Payload::Material(_, it) => {
                            self.material_textures.insert(id, it.base_color_map.map(|it| it.texture));
                        }
                        _ => {}
                    }
                    assert!(self.costs.insert(id, cost).is_none());
                    self.resident_bytes += cost;
                    self.resources.arrived(&payload);
                }
                other => panic!("{other:?}"),
            }
        }
        self.resources.report(self.reserved(0), starved);
    }
}

/// One instance in one batch.
#[derive(Clone, Debug)]
pub struct Drawn {
    pub guid: u64,
    pub lod: u32,
    pub fade: Fade,
    pub batch: Batch,
}

pub struct Rig {
    pub machine: Arc<Machine>,
    pub world: World,
    pub scene: WorldScene,
    pub gpu: Gpu,
    pub camera: Camera,
    pub detail: Detail,
    pub other_views: Vec<View>,
    pub list: DrawList,
    pub has_edits: bool,
    /// The instances of the last pass that waited for their upload.
    unresident: u64,
}

pub fn looking(eye: [f64; 3], along: [f64; 3], far_m: Option<f64>) -> Camera {
    let mut camera = Camera::look_at(eye.into(), DVec3::from(eye) + DVec3::from(along));
    camera.far_m = far_m;
    camera
}

impl Rig {
    pub fn new(fixture: &Fixture, camera: Camera) -> Self {
        Self::with_budget(fixture, camera, Budget::default())
    }

    pub fn with_budget(fixture: &Fixture, camera: Camera, budget: Budget) -> Self {
        let mut options = Options::default();
        options.budget = budget;
        Self::with_options(fixture, camera, options)
    }

    pub fn with_options(fixture: &Fixture, camera: Camera, mut options: Options) -> Self {
        let machine = Arc::new(Machine::default());
        options.workers = 0;
        options.disk = machine.clone();
        options.clock = machine.clone();
        let world = World::open_with(fixture.path(), options).unwrap();
        Self {
            scene: WorldScene::new(&world),
            machine,
            world,
            gpu: Gpu::default(),
            camera,
            detail: Detail::default(),
            other_views: Vec::new(),
            list: DrawList::default(),
            has_edits: false,
            unresident: 0,
        }
    }

    /// One frame, after at most `loads` jobs. Checks the budget against what is really held.
    pub fn step(&mut self, loads: usize) {
        self.machine.now_ms.fetch_add(16, Relaxed);
        for _ in 0..loads {
            if !self.world.work() {
                break;
            }
        }
        self.check_budget();
        let views = [&[View::camera(&self.camera, SIZE_PX)], &self.other_views[..]].concat();
        let mut frame = Frame::new(self.camera, &views, &mut self.gpu.resources);
        frame.detail = self.detail;
        self.scene.prepare_scene(&mut frame);
        self.gpu.frame();
        self.check_budget();
    }

    fn check_budget(&self) {
        let (host, gpu, budget) = (self.machine.live_bytes(), self.gpu.reserved(0), self.world.budget());
        let total = self.world.stats().peak_bytes.max(host + gpu);
        for (bytes, limit) in [(total, budget.total_bytes), (host, budget.mapped_bytes), (gpu, budget.gpu_bytes)] {
            assert!(limit.is_none_or(|limit| bytes <= limit), "{host} mapped and {gpu} on the GPU, of {budget:?}");
        }
    }

    pub fn settle(&mut self) {
        for _ in 0..1000 {
            self.step(usize::MAX);
            if self.scene.is_settled() {
                return;
            }
        }
        panic!("it never settles: {:?}", self.world.stats());
    }

    /// Lets a second pass, in which files are polled.
    pub fn idle(&mut self) {
        (0..64).for_each(|_| self.step(usize::MAX));
    }

    pub fn reads(&self) -> usize {
        self.machine.reads.lock().unwrap().len()
    }

    /// Executes a pass, and checks that a renderer could draw all of it.
    pub fn draw(&mut self, filter: BatchFilter, view: usize) -> Vec<Drawn> {
        self.list.clear();
        self.unresident = 0;
        // Another parser's block comes first.
        self.list.use_block(InstancesId::unique(), DVec3::ZERO, 300);
        self.scene.execute_scene(&SceneParseSettings::new(filter, view), &mut self.list);
        let (mut drawn, gpu) = (Vec::new(), &self.gpu);
        for batch in self.list.batches() {
            let (mesh, part) = batch.mesh.unwrap();
            assert!(gpu.resources.is_resident(mesh) && gpu.resources.is_resident(batch.material));
            if [BatchKind::TERRAIN, BatchKind::CANOPY].contains(&batch.kind) {
                continue;
            }
            assert!(gpu.material_textures[&batch.material.into()].is_none_or(|it| gpu.resources.is_resident(it)));
            assert!(part.first_index as usize + part.index_count as usize <= gpu.indices[&mesh.into()]);
            for &word in &self.list.words()[batch.words.start as usize..batch.words.end as usize] {
                let (block, index) = self.list.resolve(InstanceRef(word)).unwrap();
                // An edited cell is listed in the frame that offers it, whether or not the renderer can take it.
                if !gpu.resources.is_resident(block.id) && !gpu.resources.is_idle() && self.has_edits {
                    self.unresident += 1;
                    continue;
                }
                assert!(gpu.resources.is_resident(block.id));
                let (guid, fade) = (gpu.guids[&block.id.into()][index as usize], InstanceRef(word).fade());
                assert_eq!(batch.fading, fade != Fade::SOLID);
                drawn.push(Drawn {
                    guid,
                    lod: 3_u32.saturating_sub(part.index_count / 12),
                    fade,
                    batch: batch.clone(),
                });
            }
        }
        drawn
    }

    /// What the camera's opaque pass draws. Nothing may be drawn twice.
    pub fn guids(&mut self) -> BTreeSet<u64> {
        let drawn = self.draw(BatchFilter::Opaque, 0);
        let guids: BTreeSet<_> = drawn.iter().map(|drawn| drawn.guid).collect();
        assert_eq!((guids.len(), self.list.visible()), (drawn.len(), drawn.len() as u64 + self.unresident));
        guids
    }
}
