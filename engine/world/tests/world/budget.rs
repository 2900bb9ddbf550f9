//! The budget that there always is, and streaming with no frame.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use timberline_format::{Cell, Index, read_bytes};
use timberline_scene::*;
use timberline_world::stream::{Absent, Client, Cost, Files, Key, Loaded, Priority};
use timberline_world::{Budget, Disk, Options, World, WorldScene};

use crate::fixture::*;
use crate::rig::{Rig, SIZE_PX, looking};

fn plain() -> Fixture {
    let mut fixture = Fixture::scattered(5, 40_000, 4000.0);
    fixture.far_levels = 3;
    fixture.compile();
    fixture
}

fn from_the_sky(fixture: &Fixture, budget: Budget) -> Rig {
    let mut rig = Rig::with_budget(fixture, looking([0.0, 0.0, 7500.0], [0.0, 0.0, -1.0], None), budget);
    rig.detail.lod = false;
    rig
}

#[test]
fn with_no_budget_named_the_device_sets_one_and_detail_is_shed() {
    let fixture = plain();
    let mut rig = from_the_sky(&fixture, Budget::default());
    let unnamed = rig.world.budget();
    assert!([unnamed.mapped_bytes, unnamed.gpu_bytes].iter().all(|bytes| bytes.is_some_and(|it| it <= 2 << 30)));
    rig.gpu.resources.set_device_bytes(900_000);
    rig.settle();
    assert_eq!(rig.world.budget().gpu_bytes, Some(900_000));
    assert!(rig.world.stats().shed > 0 && !rig.guids().is_empty());
}

#[test]
fn the_lower_of_the_hosts_limit_and_the_budget_holds() {
    let fixture = plain();
    for budget in [Budget::default(), Budget::total(50_000_000)] {
        let mut rig = from_the_sky(&fixture, budget);
        rig.gpu.resources.set_limit(Some(600_000));
        rig.settle();
        assert!(rig.gpu.resources.limit_bytes() <= Some(600_000) && rig.gpu.reserved(0) <= 600_000);
        assert!(rig.world.stats().shed > 0 && !rig.guids().is_empty());
        let Rig { mut gpu, world, scene, .. } = rig;
        drop((world, scene));
        gpu.frame();
        assert_eq!((gpu.resources.limit_bytes(), gpu.resources.usage().resident_bytes), (Some(600_000), 0));
    }
}

#[test]
fn draw_lists_count_and_never_pass_the_budget() {
    const BUDGET: u64 = 12_000_000;
    let fixture = plain();
    let mut rig = from_the_sky(&fixture, Budget::total(BUDGET));
    rig.settle();
    let all = rig.guids().len() as u64;
    assert!(all > 35_000 && rig.world.stats().shed == 0);
    assert!(rig.world.stats().list_bytes >= all * 12, "a bucket, a list and the device have four bytes each");

    // A hundred views would list 14 MB of words.
    rig.other_views = vec![View::camera(&rig.camera, SIZE_PX); 99];
    rig.step(0);
    rig.settle();
    let words: usize = (0..100).map(|view| rig.draw(BatchFilter::Opaque, view).len()).sum();
    let held_bytes = rig.machine.live_bytes() + rig.gpu.reserved(0) + words as u64 * 12;
    assert!(held_bytes <= BUDGET && rig.world.stats().shed > 0 && words as u64 > all, "{held_bytes} {words}");
}

#[test]
fn wants_load_with_no_frame_and_stay_until_the_next_plan() {
    let fixture = Fixture::scattered(1, 2000, 1000.0);
    let records = fixture.compile();
    let world = World::open(fixture.path()).unwrap();
    let mut client = Client::new(&world);
    let plan = |client: &mut Client, count: usize| {
        let mut stream = client.stream_unseen();
        stream.replan();
        let want = |record: &timberline_format::CellRecord| {
            let parse = |file: &_| Ok(Loaded::new(Cell::read(file)?, []));
            stream.want_file(&record.file, Priority::HIGHEST, Cost::kept(&record.file), parse).map(|cell| cell.len())
        };
        records[..count].iter().map(want).collect::<Vec<_>>()
    };
    assert!(plan(&mut client, 9).iter().all(|cell| *cell == Err(Absent::Loading)));
    while world.stats().pending > 0 {
        world.update();
        world.wait(Duration::from_secs(1));
    }
    (0..100).for_each(|_| world.update());
    assert!(client.stream_unseen().have_items_changed());
    assert!(plan(&mut client, 9).into_iter().eq(records[..9].iter().map(|record| Ok(record.placements))));
    assert_eq!(world.stats().loads, 9);
}

#[test]
fn an_item_tells_only_those_who_want_it() {
    let fixture = plain();
    let rig = Rig::new(&fixture, Camera::default());
    let (mut first, mut second) = (Client::new(&rig.world), Client::new(&rig.world));
    second.stream_unseen().replan();
    let mut stream = first.stream_unseen();
    stream.replan();
    assert!(
        stream.want(Key::from(1), Priority::HIGHEST, Cost::default(), || |_: &Files| Ok(Loaded::new(7, []))).is_err()
    );
    drop(stream);
    rig.world.update();
    assert!(rig.world.work());
    rig.world.update();
    assert!(first.stream_unseen().is_stale());
    assert!(!second.stream_unseen().is_stale());
}

/// From the second time on, looking at the index meets the barrier twice.
struct SlowIndex(Barrier, std::sync::Once);

impl Disk for SlowIndex {
    fn read(&self, path: &std::path::Path) -> std::io::Result<Bytes> {
        read_bytes(path)
    }

    fn version(&self, _: &std::path::Path) -> Option<u128> {
        if self.1.is_completed() {
            self.0.wait();
            self.0.wait();
        }
        self.1.call_once(|| ());
        Some(0)
    }
}

#[test]
fn a_frame_goes_on_while_a_query_waits_for_the_disk() {
    let fixture = plain();
    let disk = Arc::new(SlowIndex(Barrier::new(2), std::sync::Once::new()));
    let mut options = Options::default();
    options.disk = disk.clone();
    options.workers = 0;
    let world = World::open_with(fixture.path(), options).unwrap();
    let (mut scene, camera) = (WorldScene::new(&world), Camera::default());
    std::thread::scope(|scope| {
        let query = scope.spawn(|| world.query().in_all_layers().all().count() as u64);
        disk.0.wait();
        let mut resources = Resources::default();
        scene.prepare_scene(&mut Frame::new(camera, &[View::camera(&camera, SIZE_PX)], &mut resources));
        assert!(world.stats().pending > 0);
        disk.0.wait();
        assert_eq!(query.join().unwrap(), Index::open(fixture.path()).unwrap().totals.placements);
    });
}
