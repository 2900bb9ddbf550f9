//! What ends up in the draw lists.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3, Vec3};
use timberline_scene::{BatchFilter, Fade, ISceneParser, Light, SceneParseSettings, View, ViewKind};
use timberline_spatial::{Containment, DAabb, Frustum};

use crate::fixture::*;
use crate::rig::{Rig, SIZE_PX, looking};

/// The first layer's placements whose boxes, grown by a margin, are in a frustum.
pub fn in_frustum(fixture: &Fixture, frustum: &Frustum, margin_m: f64) -> BTreeSet<u64> {
    let placements = fixture.placements.iter().filter(|(layer, _)| *layer == 0).map(|(_, placement)| placement);
    let bounds = |it: &timberline_format::Placement| {
        DAabb::from(fixture.models[it.model as usize].bounds).transformed(&it.transform)
    };
    placements
        .filter(|it| frustum.classify(&bounds(it).grown(margin_m)) != Containment::Outside)
        .map(|it| it.guid)
        .collect()
}

#[test]
fn lists_equal_brute_force_and_are_grouped() {
    let fixture = Fixture::scattered(1, 30_000, 1200.0);
    fixture.compile();
    let mirrored: BTreeMap<_, _> =
        fixture.placements.iter().map(|(_, it)| (it.guid, it.transform.matrix3.determinant() < 0.0)).collect();
    let (mut rig, mut random) = (Rig::new(&fixture, looking([0.0; 3], [1.0; 3], None)), Random(2));
    rig.detail.lod = false;
    for _ in 0..12 {
        rig.camera = looking(random.point(900.0, 30.0).into(), random.point(1.0, -0.1).into(), Some(900.0));
        rig.settle();
        let (guids, frustum) = (rig.guids(), View::camera(&rig.camera, SIZE_PX).frustum);
        assert!(guids.is_superset(&in_frustum(&fixture, &frustum, 0.0)));
        assert!(guids.is_subset(&in_frustum(&fixture, &frustum, 0.4)));
        assert!(
            rig.draw(BatchFilter::Opaque, 0).iter().all(|it| it.lod == 0 && it.batch.mirrored == mirrored[&it.guid])
        );
        // Two models, each mirrored or not.
        assert!(rig.list.batches().len() <= 4);
        assert!(rig.list.batches().chunk_by(|a, b| a.material == b.material).count() <= 2);
    }
}

#[test]
fn lod_goes_by_error_on_screen_and_tiny_things_are_dropped() {
    let mut fixture = Fixture::empty();
    let distances: Vec<_> = (0..400).map(|step| 3.0 * 1.02_f64.powi(step)).collect();
    let guids: Vec<_> = distances.iter().map(|&y| fixture.add_at(DETAILED, [0.0, y + 0.5, -0.5], 1.0)).collect();
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [0.0, 1.0, 0.0], None));
    rig.settle();
    let lods: BTreeMap<_, _> = rig.draw(BatchFilter::Opaque, 0).iter().map(|it| (it.guid, it.lod as usize)).collect();
    for (guid, distance_m) in guids.iter().zip(distances) {
        let px = |length_m: f32| f64::from(length_m) * rig.camera.focal_px(SIZE_PX[1]) / distance_m;
        match lods.get(guid) {
            None => assert!(px(3_f32.sqrt()) < 0.6, "dropped at {distance_m} m"),
            Some(&lod) => {
                assert!(px(LOD_ERRORS_M[lod]) < 1.15, "too coarse at {distance_m} m");
                assert!(LOD_ERRORS_M.get(lod + 1).is_none_or(|&next| px(next) > 0.7), "too fine at {distance_m} m");
                assert!(px(3_f32.sqrt()) > 0.35, "kept at {distance_m} m");
            }
        }
    }
    rig.detail.lod = false;
    rig.settle();
    assert_eq!(rig.guids().len(), guids.len());
}

#[test]
fn tiny_blocks_stay_if_together_they_show() {
    for (edge_m, spacing_m, is_kept) in [(0.5, 0.5, true), (0.5, 10.0, true), (0.1, 10.0, false)] {
        let mut fixture = Fixture::empty();
        for block in 0..1600 {
            let [x, z] = [block % 40, block / 40].map(|step| f64::from(step) * spacing_m + 1.0);
            fixture.add_at(PLAIN, [x, 1.0, z], edge_m);
        }
        fixture.compile();
        for distance_m in [1500.0, 6000.0] {
            let mut rig = Rig::new(&fixture, looking([10.0, -distance_m, 10.0], [0.0, 1.0, 0.0], None));
            rig.settle();
            assert_eq!(rig.guids().len(), if is_kept { 1600 } else { 0 }, "{spacing_m} m apart, from {distance_m} m");
        }
    }
}

#[test]
fn a_fade_covers_each_pixel_once_and_never_jumps() {
    let mut fixture = Fixture::empty();
    fixture.add_at(DETAILED, [0.0; 3], 1.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0, -5.0, 0.5], [0.0, 1.0, 0.0], None));
    rig.detail.fade = true;
    rig.settle();
    let mut last = 0.0;
    for _ in 0..320 {
        rig.camera.eye.y *= 1.01;
        rig.step(usize::MAX);
        let drawn = rig.draw(BatchFilter::Opaque, 0);
        assert_eq!((rig.list.visible(), drawn.iter().map(|it| it.fade.coverage()).sum()), (1, 1.0_f32));
        assert!(drawn.len() == 2 || drawn[0].fade == Fade::SOLID);
        let mean_lod: f32 = drawn.iter().map(|it| it.lod as f32 * it.fade.coverage()).sum();
        assert!((0.0..0.13).contains(&(mean_lod - last)), "from {last} to {mean_lod}");
        last = mean_lod;
    }
    assert_eq!(last, 2.0);
}

#[test]
fn a_mesh_far_from_its_pivot_is_culled_by_its_triangles() {
    let mut fixture = Fixture::empty();
    let guid = fixture.add_at(OFF_PIVOT, [400.0, 0.0, 0.0], 1.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([600.0, -5.0, 0.5], [0.0, 1.0, 0.0], Some(10.0)));
    rig.settle();
    assert_eq!(rig.guids(), [guid].into());
    rig.camera.eye.x = 400.0;
    rig.settle();
    assert_eq!(rig.guids(), [].into());
}

#[test]
fn what_may_sway_into_view_is_drawn() {
    let mut fixture = Fixture::empty();
    let swaying = fixture.add_at(SWAYING, [13.0, 10.0, 0.0], 1.0);
    fixture.add_at(PLAIN, [13.0, 10.0, 0.0], 1.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [0.0, 1.0, 0.0], None));
    rig.settle();
    assert_eq!(rig.guids(), [swaying].into());
}

#[test]
fn a_caster_beyond_the_far_plane_is_loaded_for_the_shadow_view() {
    let mut fixture = Fixture::empty();
    let plate = fixture.add_at(PLAIN, [-600.0, 0.0, 200.0], 20.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([5.0, 0.0, 20.0], [0.0, 0.0, -1.0], Some(50.0)));
    rig.scene.environment.lighting.to_sun = Vec3::new(-3.0, 0.0, 1.0).normalize();
    let column = Frustum::EVERYTHING.with_plane(DVec3::Y, DVec3::Y * -50.0).with_plane(DVec3::NEG_Y, DVec3::Y * 50.0);
    rig.other_views.push(View::camera(&rig.camera, SIZE_PX).derive(ViewKind::SunShadow(0), column));
    rig.settle();
    assert_eq!(rig.guids(), [].into());
    assert_eq!(rig.draw(BatchFilter::Shadow, 1)[0].guid, plate);
}

#[test]
fn blended_objects_get_a_batch_and_a_distance_each() {
    let mut fixture = Fixture::empty();
    let panes = [30.0, 10.0, 20.0].map(|y| (fixture.add_at(GLASS, [0.0, y, -0.5], 1.0), y as f32));
    let solid = fixture.add_at(PLAIN, [0.0, 15.0, 0.0], 1.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [0.0, 1.0, 0.0], None));
    rig.settle();
    assert!(rig.scene.has_content(&SceneParseSettings::new(BatchFilter::Blended, 0)));
    assert_eq!(rig.guids(), [solid].into());
    let drawn = rig.draw(BatchFilter::Blended, 0);
    assert_eq!(drawn.iter().map(|it| (it.guid, it.batch.distance_m.round())).collect::<BTreeMap<_, _>>(), panes.into());
}

#[test]
fn lights_that_reach_the_view_are_listed() {
    let mut fixture = Fixture::empty();
    fixture.add_at(PLAIN, [1.0; 3], 1.0);
    fixture.lights = [[10.0, 1.0, 0.0], [95.0, 1.0, 0.0], [300.0, 1.0, 0.0]]
        .map(|at| Light::point(at.into(), Vec3::ONE, 900.0, 20.0))
        .into();
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([80.0, 0.0, 0.0], [-1.0, 0.0, 0.0], None));
    rig.settle();
    assert_eq!(
        (0..rig.scene.light_count()).map(|index| rig.scene.light(index)).collect::<Vec<_>>(),
        fixture.lights[..2]
    );
}

#[test]
fn threads_give_the_same_list() {
    let fixture = Fixture::scattered(3, 240_000, 700.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 1300.0], [0.0, 0.0, -1.0], None));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let mut list = |threads| {
        rig.scene.placements.set_max_threads(threads);
        pool.install(|| {
            rig.settle();
            rig.step(0);
        });
        rig.draw(BatchFilter::Opaque, 0).iter().map(|it| (it.guid, it.lod)).collect::<Vec<_>>()
    };
    let alone = list(1);
    assert!(alone.len() > 200_000 && alone == list(3));
}

#[test]
fn piles_giants_and_borders_are_each_drawn_once_and_nothing_draws_nothing() {
    let mut fixture = Fixture::empty();
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 4000.0], [0.0, 0.0, -1.0], None));
    rig.settle();
    assert!(!rig.scene.has_content(&SceneParseSettings::new(BatchFilter::Opaque, 0)));

    (0..10_000).for_each(|_| _ = fixture.add_at(PLAIN, [7.0; 3], 10.0));
    fixture.add(PLAIN, DAffine3::from_scale(DVec3::new(5000.0, 5000.0, 1.0)));
    (0..25).for_each(|it| _ = fixture.add_at(PLAIN, [it % 5 - 2, it / 5 - 2, 0].map(|x| f64::from(x) * CELL_M), 10.0));
    fixture.compile();
    let mut rig = Rig::new(&fixture, rig.camera);
    rig.settle();
    assert_eq!((rig.guids().len(), rig.world.query().all().count()), (10_026, 10_026));
}
