//! The terrain and tree managers on compiled worlds, with no GPU.

use std::path::Path;

use timberline::glam::{DVec2, DVec3, UVec2};
use timberline::*;
use timberline_format::landscape::{Landscape, Node, Obstacles, Tile};
use timberline_format::{CheckedFile, EncodedFile, FileKind, FileRef, Index};
use timberline_testkit::{CountingAllocator, count_allocations};

use crate::support::Folder;
use crate::terrain::hills;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn forested(edge: u32) -> Folder {
    let folder = Folder::new();
    let terrain = folder.write_terrain(edge, 10.0, hills);
    folder.compile(&format!("{terrain}[[forests]]\nspecies = {{ cube = 1 }}\ndensity = 200\n"), "x,y,scale\n5,5,9\n");
    folder
}

/// A world whose loads are done between frames, on this thread.
struct Flight {
    scene: WorldScene,
    resources: Resources,
    list: DrawList,
}

impl Flight {
    fn open(folder: &Path, budget: Budget) -> Self {
        let mut options = Options::default();
        options.workers = 0;
        options.hot_reload = false;
        options.budget = budget;
        let scene = WorldScene::new(&World::open_with(folder, options).unwrap());
        Self { scene, resources: Resources::default(), list: DrawList::default() }
    }

    fn frame(&mut self, eye: DVec3, turn: f64) {
        let camera = Camera::look_at(eye, eye + DVec2::from_angle(turn).extend(-0.4));
        self.scene.prepare_scene(&mut Frame::new(camera, &[View::camera(&camera, [1280, 720])], &mut self.resources));
        self.list.clear();
        self.scene.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut self.list);
    }

    fn load(&mut self) {
        while self.scene.world().work() {}
        self.resources.accept_all();
    }

    fn settle(&mut self, eye: DVec3) {
        for _ in 0..200 {
            self.frame(eye, 0.0);
            self.load();
            if self.scene.is_settled() {
                return;
            }
        }
        panic!("the scene never settles");
    }
}

#[test]
fn turning_on_the_spot_loads_nothing_and_allocates_nothing() {
    let (folder, eye) = (forested(300), DVec3::Z * 230.0);
    let mut flight = Flight::open(&folder.path("W"), Budget::default());
    flight.settle(eye);
    let turn = |flight: &mut Flight| (0..16).for_each(|step| flight.frame(eye, f64::from(step) * 0.4));
    for _ in 0..8 {
        turn(&mut flight);
        flight.load();
    }
    let loads = flight.scene.world().stats().loads;
    assert_eq!(count_allocations(|| turn(&mut flight)), 0);
    assert!(flight.list.visible() > 50 && !flight.scene.world().work() && flight.scene.world().stats().loads == loads);
}

#[test]
fn a_fast_flight_keeps_its_budget_and_nothing_is_late() {
    const BUDGET: u64 = 12 << 20;
    let folder = forested(513);
    let mut flight = Flight::open(&folder.path("W"), Budget::total(BUDGET));
    let eye = |frame: u32| DVec3::new(f64::from(frame) * 5.0 - 2000.0, 0.0, 360.0);
    flight.settle(eye(0));
    for frame in 0..600 {
        flight.frame(eye(frame), 0.0);
        flight.load();
        assert!(flight.list.batches().iter().any(|batch| batch.kind == BatchKind::TERRAIN));
    }
    let stats = flight.scene.world().stats();
    assert!(stats.peak_bytes <= BUDGET && stats.late == 0 && stats.loads > 50, "{stats:?}");
}

#[test]
fn damage_behind_a_right_checksum_never_panics() {
    let folder = forested(40);
    let world = folder.path("W");
    let open = |file: &FileRef| CheckedFile::open(&world, file).unwrap();
    let store = |encoded: EncodedFile| {
        std::fs::write(encoded.file.path(&world), &*encoded.bytes).map(|()| encoded.file).unwrap()
    };
    let mut index = Index::open(&world).unwrap();
    let sound = Landscape::read(&open(&index.description.settings.landscape.unwrap())).unwrap();
    let first = Node { level: 0, at: UVec2::ZERO };
    let tile = sound.terrain.as_ref().unwrap().root.get(first).unwrap();
    let files = [
        sound.encode(),
        Tile::read(&open(&tile.file)).unwrap().encode(),
        Obstacles::read(&open(&tile.obstacles.unwrap())).unwrap().encode(),
    ];

    let (mut state, mut refused) = (1u64, 0);
    for (round, whole) in files.iter().cycle().take(900).enumerate() {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let (mut archive, mut landscape) = (whole.archive().to_vec(), sound.clone());
        // An archive's structure is at its end.
        let at = archive.len()
            - 1
            - (state >> 33) as usize % archive.len().min(if whole.file.kind == FileKind::Tile { 128 } else { 4096 });
        if round % 10 == 0 {
            archive.truncate(at)
        } else {
            archive[at] ^= 1 << (state >> 29 & 7)
        }
        let damaged = store(EncodedFile::from_archive(whole.file.kind, &archive));
        let tile = landscape.terrain.as_mut().unwrap().root.get_mut(first).unwrap();
        match damaged.kind {
            FileKind::Tile => tile.file = damaged,
            FileKind::Obstacles => tile.obstacles = Some(damaged),
            _ => {}
        }
        index.description.settings.landscape =
            Some(if damaged.kind == FileKind::Landscape { damaged } else { store(landscape.encode()) });
        std::fs::write(Index::path(&world), &*index.encode().bytes).unwrap();

        let mut flight = Flight::open(&world, Budget::total(16 << 20));
        flight.settle(DVec3::Z * 230.0);
        refused += u32::from(!flight.scene.world().take_faults().is_empty());
        if let Ok(mut ground) = Ground::open(flight.scene.world()) {
            let _ = (ground.height(DVec2::ONE), ground.raycast(DVec3::Z * 400.0, DVec3::new(0.3, 0.2, -1.0)));
        }
    }
    assert!(refused > 200, "{refused}");
}
