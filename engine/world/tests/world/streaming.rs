//! What is loaded when, and at what cost.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use glam::DVec3;
use timberline_format::read_bytes;
use timberline_scene::*;
use timberline_world::{Budget, CellEvent, Disk, Options, PlacementsManager, World};

use crate::fixture::*;
use crate::rig::{Rig, SIZE_PX, looking};

const EAST: [f64; 3] = [1.0, 0.0, 0.0];

fn plain(far_levels: u32) -> Fixture {
    let mut fixture = Fixture::scattered(5, 40_000, 4000.0);
    fixture.far_levels = far_levels;
    fixture.compile();
    fixture
}

/// Reads wait for as long as the test holds the lock.
struct Gate(RwLock<()>);

impl Disk for Gate {
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        drop(self.0.read());
        read_bytes(path)
    }
}

#[test]
fn frames_go_on_while_every_read_hangs() {
    let (fixture, gate, mut options) = (plain(0), Arc::new(Gate(RwLock::new(()))), Options::default());
    options.disk = gate.clone();
    let world = World::open_with(fixture.path(), options).unwrap();
    let (mut manager, mut resources) = (PlacementsManager::new(&world), Resources::default());
    let mut frame = |x: f64| {
        let (camera, mut list) = (looking([x, 0.0, 30.0], EAST, Some(600.0)), DrawList::default());
        manager.prepare_scene(&mut Frame::new(camera, &[View::camera(&camera, SIZE_PX)], &mut resources));
        resources.accept_all();
        manager.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut list);
        (manager.is_settled(), list.visible())
    };
    while !frame(400.0).0 {
        world.wait(Duration::from_secs(1));
    }
    let closed = gate.0.write().unwrap();
    assert!((400..1200).step_by(5).all(|x| frame(x.into()).1 > 0));
    assert!(!frame(1200.0).0);
    drop(closed);
    while !frame(1200.0).0 {
        world.wait(Duration::from_secs(1));
    }
    assert!(world.take_faults().is_empty());
}

#[test]
fn trembling_on_a_corner_and_spinning_load_nothing() {
    for fixture in [plain(0), plain(3)] {
        let mut rig = Rig::new(&fixture, looking([511.95, 511.95, 30.0], EAST, Some(800.0)));
        rig.idle();
        let reads = rig.reads();
        for frame in 0..400 {
            let (at, yaw) = (511.95 + f64::from(frame % 2) * 0.1, f64::from(frame.max(200) - 200) * 0.1);
            rig.camera = looking([at, at, 30.0], [yaw.cos(), yaw.sin(), 0.0], Some(800.0));
            rig.step(usize::MAX);
            assert!(rig.scene.is_settled() && rig.scene.placements.events().is_empty());
        }
        assert_eq!((rig.reads(), rig.world.stats().late), (reads, 0));
    }
}

#[test]
fn prefetch_keeps_ahead_of_a_fast_flight_on_a_slow_disk() {
    let fixture = plain(0);
    let mut rig = Rig::new(&fixture, looking([-3000.0, 0.0, 30.0], EAST, Some(600.0)));
    rig.idle();
    for frame in 0..1200 {
        rig.camera.eye.x += 5.0;
        rig.step(usize::from(frame % 5 == 0));
    }
    let stats = rig.world.stats();
    assert!(stats.late == 0 && stats.loads > 60, "{stats:?}");
    assert!(stats.peak_bytes < 2 << 20, "what is left behind is let go: {stats:?}");

    rig.camera.eye = DVec3::new(-3000.0, 3000.0, 30.0);
    rig.step(0);
    assert!(rig.world.stats().late > 0);
}

#[test]
fn what_is_unused_can_be_kept_for_as_long_as_the_budget_has_room() {
    let fixture = plain(3);
    let loads_on_return = |keeps_unused, budget_bytes| {
        let mut options = timberline_world::Options::default();
        options.keeps_unused = keeps_unused;
        options.budget = Budget::total(budget_bytes);
        let mut rig = Rig::with_options(&fixture, looking([0.0; 3], EAST, Some(800.0)), options);
        let mut visit = |x| {
            let before = rig.world.stats().loads;
            rig.camera.eye = DVec3::new(x, 0.0, 30.0);
            (0..4).for_each(|_| rig.idle());
            assert_eq!(rig.world.stats().shed, 0);
            rig.world.stats().loads - before
        };
        [-2500.0, 0.0, 2000.0, -2500.0].map(&mut visit)[3]
    };
    // The jump back counts as a flight, so one cell further on is prefetched.
    let loads =
        [(true, 64 << 20), (true, 1 << 20), (false, 64 << 20)].map(|(keeps, bytes)| loads_on_return(keeps, bytes));
    assert!(loads[0] <= 1 && loads[1] > 10 && loads[2] > 10, "{loads:?}");
}

#[test]
fn a_teleport_storm_drops_stale_requests_and_stays_in_budget() {
    let fixture = plain(3);
    for bytes in [1 << 20, 200_000, 30_000, 100] {
        let (mut rig, mut random) =
            (Rig::with_budget(&fixture, looking([0.0; 3], EAST, Some(800.0)), Budget::total(bytes)), Random(6));
        for frame in 0..600 {
            if frame < 300 || frame % 10 == 0 {
                rig.camera.eye = random.point(3000.0, 30.0);
            }
            rig.step(2);
            rig.guids();
        }
        rig.settle();
        let stats = rig.world.stats();
        assert!(bytes < 1 << 20 || stats.cancelled > 100, "{stats:?}");
        assert_eq!(stats.shed > 0, bytes < 1 << 20, "{stats:?}");
    }
}

#[test]
fn a_short_budget_sheds_the_least_visible_and_does_so_the_same_way_each_time() {
    let fixture = plain(3);
    let picture = |loads: usize, budget: Budget| {
        let mut rig = Rig::with_budget(&fixture, looking([100.0, 100.0, 30.0], EAST, None), budget);
        while !rig.scene.is_settled() {
            rig.step(loads);
        }
        let (guids, reads) = (rig.guids(), rig.reads());
        let levels: Vec<_> = rig.scene.placements.drawn_cells().map(|cell| cell.key.level).collect();
        assert!(levels[0] == 0 && levels[levels.len() - 1] > 0, "{levels:?}");
        rig.idle();
        assert!(rig.world.stats().shed == 0 || rig.reads() <= reads + 8, "it churns");
        (guids, rig.world.stats().shed)
    };
    let (full, shed) = picture(100, Budget::default());
    assert_eq!(shed, 0);
    let (mut mapped, mut gpu) = (Budget::default(), Budget::default());
    mapped.mapped_bytes = Some(350_000);
    gpu.gpu_bytes = Some(350_000);
    for budget in [Budget::total(700_000), mapped, gpu] {
        let (less, shed) = picture(100, budget);
        assert!(shed > 0 && less.len() < full.len() && less.is_subset(&full), "{budget:?} {shed}");
        assert_eq!(picture(1, budget).0, less);
    }
}

#[test]
fn room_is_made_for_what_the_renderer_needs_itself() {
    let fixture = plain(3);
    let mut rig = Rig::with_budget(&fixture, looking([0.0, 0.0, 30.0], EAST, None), Budget::total(1 << 20));
    rig.gpu.staging_bytes = 400_000;
    rig.settle();
    assert!(rig.guids().len() > 100 && rig.world.stats().shed > 0);
}

#[test]
fn memory_levels_off_over_cells_of_very_different_sizes() {
    let (mut fixture, mut random) = (Fixture::empty(), Random(7));
    for cell in 0..20 {
        for _ in 0..1.86_f64.powi(cell) as u32 {
            fixture.add_at(
                PLAIN,
                (random.point(200.0, 0.0) + DVec3::new(f64::from(cell) * 5120.0 + 256.0, 256.0, 0.0)).into(),
                3.0,
            );
        }
    }
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], EAST, Some(300.0)));
    let mut peaks = Vec::new();
    for visit in 0..200 {
        rig.camera.eye = DVec3::new(f64::from(visit % 20) * 5120.0, 256.0, 100.0);
        rig.settle();
        peaks.push(rig.world.stats().peak_bytes);
    }
    assert!(peaks[39] > 10 << 20 && peaks[199] == peaks[39], "{peaks:?}");
}

#[test]
fn a_tower_is_seen_from_30_km_without_its_cell() {
    let mut fixture = Fixture::scattered(8, 5000, 1000.0);
    let tower = fixture.add_at(PLAIN, [300.0, 300.0, 0.0], 300.0);
    fixture.far_levels = 2;
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([-30_000.0, 0.0, 100.0], EAST, None));
    rig.settle();
    assert!(rig.guids().contains(&tower) && rig.scene.placements.drawn_cells().all(|cell| cell.key.level == 2));
    let cells = rig.machine.reads.lock().unwrap().iter().filter(|path| path.extension().unwrap() == "cell").count();
    assert_eq!(cells, 4);

    // All the way in and out again it is there, once.
    for frame in 0..1160 {
        rig.camera.eye.x += if frame < 580 { 50.0 } else { -50.0 };
        rig.step(usize::from(frame % 3 == 0));
        assert!(rig.guids().contains(&tower), "frame {frame}");
    }
}

#[test]
fn far_cells_cross_fade_and_cover_each_pixel_once() {
    let mut fixture = Fixture::scattered(8, 3000, 1000.0);
    let tower = fixture.add_at(PLAIN, [300.0, 300.0, 0.0], 300.0);
    fixture.far_levels = 2;
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([-5000.0, 0.0, 100.0], EAST, None));
    rig.detail.fade = true;
    rig.settle();
    let mut fading_frames = 0;
    for frame in 0..1800 {
        rig.camera.eye.x += if frame < 900 { 5.0 } else { -5.0 };
        rig.step(usize::MAX);
        let copies: Vec<_> = rig.draw(BatchFilter::Opaque, 0).into_iter().filter(|it| it.guid == tower).collect();
        assert_eq!(copies.iter().map(|it| it.fade.coverage()).sum::<f32>(), 1.0, "frame {frame}");
        fading_frames += copies.len() - 1;
    }
    // Two levels on the way in, and two on the way out.
    assert_eq!(fading_frames, 4 * 23);
}

#[test]
fn meshes_and_textures_come_coarse_first_and_nothing_vanishes() {
    let mut fixture = Fixture::empty();
    fixture.add_at(DETAILED, [0.0; 3], 1.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([-400.0, 0.0, 0.5], EAST, None));
    let shown = |rig: &mut Rig| {
        let drawn = rig.draw(BatchFilter::Opaque, 0).pop().expect("it vanished");
        let texture = rig.gpu.material_textures[&drawn.batch.material.into()].unwrap();
        (drawn.lod, rig.gpu.texture_edges[&texture.into()])
    };
    rig.settle();
    assert_eq!((shown(&mut rig), rig.gpu.texture_edges.len()), ((2, 4), 1));
    for (x, best) in [(-2.0, (0, 128)), (-400.0, (2, 4))] {
        rig.camera.eye.x = x;
        let seen: Vec<_> = (0..60).map(|frame| (rig.step(usize::from(frame % 4 == 0)), shown(&mut rig)).1).collect();
        assert_eq!(seen[59], best);
        assert!(x < -2.0 || seen.contains(&(1, 32)) || seen.contains(&(0, 32)), "{seen:?}");
    }
}

#[test]
fn a_layer_appears_in_one_frame_and_the_host_hears_of_its_cells() {
    let fixture = plain(0);
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 30.0], EAST, Some(900.0)));
    rig.idle();
    let before = rig.guids();
    assert!(rig.world.set_layer("fiesta", true).unwrap_err().to_string().contains("festival"));
    rig.world.set_layer("festival", true).unwrap();
    let (mut pictures, mut arrived) = (vec![before.clone()], 0);
    for _ in 0..100 {
        rig.step(1);
        pictures.push(rig.guids());
        arrived += rig
            .scene
            .placements
            .events()
            .iter()
            .filter(|it| matches!(it, CellEvent::Arrived(cell) if cell.key.layer == 1))
            .count();
    }
    pictures.dedup();
    assert!(pictures.len() == 2 && pictures[1].is_superset(&before) && arrived > 20);

    rig.world.set_layer("festival", false).unwrap();
    rig.step(0);
    assert_eq!(rig.guids(), before);
    assert_eq!(rig.scene.placements.events().iter().filter(|it| matches!(it, CellEvent::Left(_))).count(), arrived);
}

#[test]
fn a_preloaded_teleport_lands_in_a_whole_picture() {
    let fixture = plain(3);
    let mut rig = Rig::new(&fixture, looking([-3000.0, 0.0, 30.0], EAST, Some(700.0)));
    rig.settle();
    let (here, target) = (rig.guids(), DVec3::new(2500.0, 2500.0, 30.0));
    let source = rig.world.add_source(target);
    assert!(!source.is_ready());
    while !source.is_ready() {
        rig.step(1);
        assert_eq!(rig.guids(), here);
    }
    rig.camera.eye = target;
    drop(source);
    rig.step(0);
    let landed = rig.guids();
    rig.settle();
    assert!(landed.len() > 100 && landed == rig.guids() && rig.world.stats().late == 0);
}

#[test]
fn a_recompile_shows_in_one_frame_and_loads_only_what_changed() {
    let mut fixture = plain(3);
    let old = fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 30.0], EAST, Some(900.0)));
    rig.idle();
    let (mut pictures, reads) = (vec![rig.guids()], rig.reads());
    let added = fixture.add_at(SWAYING, [100.0, 10.0, 0.0], 0.5);
    fixture.settings.sun_deg = Some([90.0, -5.0]);
    let new = fixture.compile();
    for cell in old.iter().filter(|cell| new.iter().all(|kept| kept.file != cell.file)) {
        std::fs::remove_file(cell.file.path(fixture.path())).unwrap();
    }
    for _ in 0..100 {
        rig.step(1);
        pictures.push(rig.guids());
    }
    pictures.dedup();
    assert!(pictures.len() == 2 && pictures[1].difference(&pictures[0]).eq([&added]));
    assert!(rig.scene.global_lighting().to_sun.z < 0.0 && rig.world.take_faults().is_empty());
    // The index, two pages, the cell and those above it, and the new model's set.
    assert!(rig.reads() - reads <= 8, "{:?}", &rig.machine.reads.lock().unwrap()[reads..]);
}

#[test]
fn layers_that_share_cells_switch_and_answer_queries_as_if_they_had_their_own() {
    let [own, shared] = [false, true].map(|shares_cells| {
        let mut fixture = Fixture::scattered(5, 6000, 700.0);
        fixture.lights.push(timberline_scene::Light::point(DVec3::new(40.0, 1.0, 9.0), glam::Vec3::ONE, 900.0, 20.0));
        fixture.shares_cells = shares_cells;
        fixture.compile();
        fixture
    });
    let [mut own, mut shared] = [&own, &shared].map(|fixture| {
        let mut rig = Rig::new(fixture, looking([0.0, 0.0, 30.0], EAST, None));
        rig.detail.lod = false;
        rig
    });
    for (main, festival) in [(true, false), (true, true), (false, true), (false, false)] {
        let [own_answers, shared_answers] = [&mut own, &mut shared].map(|rig| {
            rig.world.set_layer("main", main).unwrap();
            rig.world.set_layer("festival", festival).unwrap();
            rig.settle();
            let found = rig.world.query().all().map(|found| found.map(|it| (it.guid, it.cell)).unwrap());
            (rig.guids(), found.collect::<BTreeSet<_>>())
        });
        // The boxes that are culled by are rounded within leaves, which differ.
        assert!(own_answers.0.symmetric_difference(&shared_answers.0).count() <= 2);
        assert_eq!(own_answers.0.len() > 100, main || festival);
        assert_eq!(own_answers.1, shared_answers.1);
        assert_eq!(shared.scene.light_count(), usize::from(festival));
    }

    // A renderer that culls gets a cell with so many hidden placements as a list.
    shared.world.set_layer("festival", true).unwrap();
    shared.settle();
    let listed = shared.guids();
    shared.detail.ranges = true;
    shared.settle();
    let lists = shared.guids();
    assert!(lists.is_subset(&listed) && lists.len() > listed.len() * 3 / 4);
}

#[test]
fn a_flight_gets_each_lod_in_time_and_holds_no_more_than_it_needs_once_it_stops() {
    let mut fixture = Fixture::empty();
    fixture.add_at(crate::fixture::DETAILED, [0.0, 0.0, 0.0], 10.0);
    fixture.compile();
    let at = |west_m: f64| looking([-west_m, 0.0, 5.0], EAST, None);
    let standing = |west_m| {
        let mut rig = Rig::new(&fixture, at(west_m));
        rig.settle();
        (rig.draw(BatchFilter::Opaque, 0)[0].lod, rig.gpu.material_textures.values().flatten().count(), rig.reads())
    };
    let mut rig = Rig::new(&fixture, at(1000.0));
    rig.settle();
    let mut lods = BTreeSet::new();
    for west_m in (50..1000).rev().map(f64::from) {
        rig.camera = at(west_m);
        rig.step(usize::MAX);
        if west_m % 10.0 == 0.0 {
            let (lod, _, reads) = standing(west_m);
            assert_eq!(rig.draw(BatchFilter::Opaque, 0)[0].lod, lod, "at {west_m} m");
            assert!(rig.reads() <= reads + 2, "at {west_m} m");
            lods.insert(lod);
        }
    }
    assert_eq!(lods.len(), 3);

    // It goes back by less than would bring a full plan.
    let near_bytes = rig.world.stats().gpu_bytes;
    for west_m in 50..400 {
        rig.camera = at(west_m.into());
        rig.step(usize::MAX);
    }
    rig.settle();
    (0..3).for_each(|_| rig.idle());
    assert!(rig.world.stats().gpu_bytes < near_bytes);
    assert_eq!(rig.gpu.material_textures.values().flatten().count(), standing(399.0).1);
}
