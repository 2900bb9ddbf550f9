//! Several cameras, scenes and renderers on one world.

use std::collections::BTreeSet;

use glam::DVec3;
use timberline_scene::*;
use timberline_world::{Budget, WorldScene};

use crate::drawing::in_frustum;
use crate::fixture::*;
use crate::landscape::{Land, add_landscape};
use crate::rig::{Gpu, Rig, SIZE_PX, looking};

const EAST: [f64; 3] = [1.0, 0.0, 0.0];

fn wooded() -> Fixture {
    let mut fixture = Fixture::scattered(5, 20_000, 4000.0);
    fixture.far_levels = 3;
    add_landscape(&mut fixture, &Land::new(32.0, DETAILED, 2e-3));
    fixture.compile();
    fixture
}

fn map(center: [f64; 2], height_m: f64) -> Camera {
    let mut camera = looking([center[0], center[1], 3000.0], [0.0, 0.0, -1.0], None);
    camera.ortho_height_m = Some(height_m);
    camera
}

/// The instances with their LODs, and the records of the terrain's patches.
fn picture(rig: &mut Rig, view: usize) -> (BTreeSet<(u64, u32)>, Vec<u32>) {
    let instances = rig.draw(BatchFilter::Opaque, view).iter().map(|it| (it.guid, it.lod)).collect();
    let patches = rig.list.batches().iter().filter(|batch| batch.kind == BatchKind::TERRAIN);
    let words = patches.flat_map(|batch| &rig.list.words()[batch.words.start as usize..batch.words.end as usize]);
    (instances, words.copied().collect())
}

#[test]
fn each_camera_of_a_frame_gets_what_it_would_alone() {
    let fixture = wooded();
    let main = looking([-3000.0, 0.0, 30.0], EAST, None);
    // The second stands where the first sees only far cells.
    let cameras = [main, looking([2500.0, 0.0, 5.0], EAST, Some(300.0)), map([0.0, 2000.0], 300.0)];
    let mut together = Rig::new(&fixture, main);
    together.other_views = cameras[1..].iter().map(|camera| View::camera(camera, SIZE_PX)).collect();
    together.settle();
    for (view, camera) in cameras.into_iter().enumerate() {
        let mut alone = Rig::new(&fixture, camera);
        alone.settle();
        let (instances, patches) = picture(&mut alone, 0);
        assert!(instances.len() > 100 && !patches.is_empty());
        assert!(picture(&mut together, view) == (instances, patches), "view {view}");
    }
}

#[test]
fn a_parallel_camera_loads_what_it_sees_at_one_scale_and_no_more() {
    let mut fixture = Fixture::scattered(5, 20_000, 4000.0);
    let records = fixture.compile();
    let mut rig = Rig::new(&fixture, map([2000.0, 2000.0], 300.0));
    rig.settle();
    let seen = in_frustum(&fixture, &View::camera(&rig.camera, SIZE_PX).frustum, 0.0);
    assert!(seen.len() > 20 && rig.guids().is_superset(&seen));
    assert!(rig.scene.placements.cell_states().count() < records.len() / 20);

    add_landscape(&mut fixture, &Land::new(32.0, PLAIN, 2e-3));
    fixture.placements.clear();
    fixture.compile();
    let trees = |height_m: f64| {
        let mut camera = map([0.0; 2], 300.0);
        camera.eye.z = height_m;
        let mut rig = Rig::new(&fixture, camera);
        rig.settle();
        rig.guids()
    };
    assert!(trees(100.0).len() > 200 && trees(100.0) == trees(20_000.0));
}

#[test]
fn a_second_scene_takes_nothing_from_the_first() {
    let fixture = wooded();
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 30.0], EAST, None));
    rig.settle();
    let alone = picture(&mut rig, 0);
    let (mut mirror, camera) = (WorldScene::new(&rig.world), looking([3000.0, 3000.0, 2.0], EAST, Some(50.0)));
    for _ in 0..100 {
        mirror.prepare_scene(&mut Frame::new(camera, &[View::camera(&camera, [64, 64])], &mut rig.gpu.resources));
        rig.step(usize::MAX);
        assert!(picture(&mut rig, 0) == alone);
    }
    assert!(mirror.is_settled());
}

#[test]
fn two_renderers_take_turns_within_one_budget_and_a_new_one_starts_afresh() {
    let fixture = wooded();
    let budget_bytes = 12_000_000;
    let mut rig = Rig::with_budget(&fixture, looking([0.0, 0.0, 30.0], EAST, Some(900.0)), Budget::total(budget_bytes));
    rig.settle();
    let alone = picture(&mut rig, 0);
    let mut other = Gpu::default();
    let mut take_turn = |rig: &mut Rig| {
        std::mem::swap(&mut rig.gpu, &mut other);
        rig.step(usize::MAX);
        assert!(rig.machine.live_bytes() + rig.gpu.reserved(0) + other.reserved(0) <= budget_bytes);
    };
    (0..100).for_each(|_| take_turn(&mut rig));
    let reads = rig.reads();
    for _ in 0..300 {
        take_turn(&mut rig);
        assert!(rig.scene.is_settled());
    }
    for _ in 0..2 {
        take_turn(&mut rig);
        assert!(picture(&mut rig, 0) == alone);
    }
    assert_eq!(rig.reads(), reads, "each keeps its own");

    drop(other);
    let both_bytes = rig.world.stats().gpu_bytes;
    rig.gpu = Gpu::default();
    rig.step(0);
    rig.settle();
    assert!(picture(&mut rig, 0) == alone);
    assert!(rig.world.stats().gpu_bytes < both_bytes * 2 / 3, "those that are gone hold nothing");
}

#[test]
fn lights_are_listed_once_for_all_cameras() {
    let mut fixture = Fixture::empty();
    fixture.add_at(PLAIN, [1.0; 3], 1.0);
    for (id, x) in (1..).zip([10.0, 200.0, 400.0]) {
        let mut light = Light::point(DVec3::new(x, 1.0, 0.0), glam::Vec3::ONE, 900.0, 20.0);
        light.id = id;
        fixture.lights.push(light);
    }
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([250.0, 0.0, 0.0], [-1.0, 0.0, 0.0], None));
    rig.other_views.push(View::camera(&looking([150.0, 0.0, 0.0], EAST, None), SIZE_PX));
    rig.settle();
    assert_eq!((0..rig.scene.light_count()).map(|index| rig.scene.light(index).id).collect::<Vec<_>>(), [1, 2, 3]);
}
