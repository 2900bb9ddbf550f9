//! Terrain, plants and weather.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3, Vec3};
use timberline_format::landscape::{Obstacle, PATCH_QUADS};
use timberline_format::{EditLog, Index, Survey};
use timberline_scene::{BatchFilter, BatchKind, ISceneParser};
use timberline_world::{Ground, World};

use crate::fixture::*;
use crate::landscape::{Land, add_landscape};
use crate::rig::{Rig, looking};

fn grown(land: &Land) -> Fixture {
    let mut fixture = Fixture::empty();
    add_landscape(&mut fixture, land);
    fixture.compile();
    fixture
}

fn plants_near_origin(world: &World, radius_m: f64) -> Vec<timberline_world::Plant> {
    Ground::open(world).unwrap().plants(|bounds| bounds.distance(DVec3::ZERO) < radius_m).map(Result::unwrap).collect()
}

#[test]
fn plants_choose_their_lod_as_placements_do() {
    let fixture = grown(&Land::new(4.0, DETAILED, 0.02));
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 1.0], [1.0, 0.0, 0.0], None));
    rig.settle();
    let (drawn, plants) = (rig.draw(BatchFilter::Opaque, 0), plants_near_origin(&rig.world, 200.0));
    let mut lods = BTreeSet::new();
    for plant in plants.iter().filter(|it| it.bounds.center().x > it.bounds.center().y.abs() + 5.0) {
        let lod =
            drawn.iter().find(|it| it.guid == plant.guid).expect("it is in view, and not thinned yet").lod as usize;
        let px_per_m = plant.transform.z_axis.length() * rig.camera.focal_px(720) / plant.bounds.center().length();
        assert!(f64::from(LOD_ERRORS_M[lod]) * px_per_m < 1.15, "too coarse: {plant:?}");
        assert!(LOD_ERRORS_M.get(lod + 1).is_none_or(|&next| f64::from(next) * px_per_m > 0.8), "too fine: {plant:?}");
        lods.insert(lod);
    }
    assert!(lods.len() >= 2);
}

#[test]
fn blended_plants_get_a_batch_and_a_distance_each() {
    let fixture = grown(&Land::new(4.0, GLASS, 0.01));
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [1.0, 0.0, 0.0], Some(100.0)));
    rig.settle();
    let (drawn, plants) = (rig.draw(BatchFilter::Blended, 0), plants_near_origin(&rig.world, 200.0));
    assert!(drawn.len() > 50);
    for it in drawn {
        let distance_m = plants.iter().find(|plant| plant.guid == it.guid).unwrap().bounds.center().length();
        assert!(it.batch.words.len() == 1 && (f64::from(it.batch.distance_m) - distance_m).abs() < 1.5);
    }
}

#[test]
fn an_object_clears_its_footprint_only_while_its_layer_is_on() {
    let mut land = Land::new(4.0, PLAIN, 0.05);
    // A strip 200 m by 40 m through the origin, towards the north-east, of whose two squares only the second is taken.
    let direction = DVec2::ONE.normalize();
    let along_m = (-land.south_west()).length() as f32;
    land.obstacles.masks = vec![0b10];
    land.obstacles.items.push(Obstacle {
        rectangle: [along_m - 100.0, -20.0, along_m + 100.0, 20.0],
        direction: direction.as_vec2().into(),
        mask_size: [2, 1],
        mask_start: 0,
        layer: Some(1),
        is_tree: false,
    });
    let fixture = grown(&land);
    let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 250.0], [0.0, 0.0, -1.0], None));
    rig.settle();
    let (all, drawn_before) = (plants_near_origin(&rig.world, 120.0), rig.guids());
    let within = |margin_m: f64| -> BTreeSet<u64> {
        let is_within = |foot: DVec2| {
            (-margin_m..100.0 + margin_m).contains(&foot.dot(direction))
                && foot.perp_dot(direction).abs() < 20.0 + margin_m
        };
        all.iter().filter(|plant| is_within(plant.transform.translation.truncate())).map(|it| it.guid).collect()
    };
    assert!(within(0.0).len() > 100 && drawn_before.is_superset(&within(0.0)));

    rig.world.set_layer("festival", true).unwrap();
    for _ in 0..200 {
        rig.step(1);
        assert!(rig.guids().len() + within(2.0).len() >= drawn_before.len(), "the forest blinks");
    }
    let left: BTreeSet<_> = plants_near_origin(&rig.world, 120.0).iter().map(|it| it.guid).collect();
    let unfound: BTreeSet<_> = all.iter().map(|it| it.guid).filter(|guid| !left.contains(guid)).collect();
    assert!(unfound.is_superset(&within(0.0)) && unfound.is_subset(&within(2.0)));
    assert!(rig.scene.is_settled() && rig.guids().is_disjoint(&unfound));
}

#[test]
fn skirts_hang_only_between_patches() {
    let fixture = grown(&Land::new(16.0, PLAIN, 1e-6));
    // With LODs, ground that is level has a coarser grid.
    for (height_m, patches, quads) in [(1e5, 1, PATCH_QUADS / 4), (5000.0, 64, PATCH_QUADS)] {
        let mut rig = Rig::new(&fixture, looking([0.0, 0.0, height_m], [0.0, 0.0, -1.0], None));
        rig.detail.lod = patches == 1;
        rig.settle();
        rig.draw(BatchFilter::Opaque, 0);
        let ground = rig.list.batches().iter().filter(|batch| batch.kind == BatchKind::TERRAIN);
        let indices: u32 = ground.map(|batch| batch.mesh.unwrap().1.index_count).sum();
        let edge = u32::isqrt(patches);
        assert_eq!(indices, (patches * quads + 4 * edge * (edge - 1)) * quads * 6);
    }
}

#[test]
fn an_open_ground_follows_a_recompile_that_removes_its_files() {
    let mut fixture = grown(&Land::new(4.0, PLAIN, 0.01));
    let rig = Rig::new(&fixture, looking([0.0; 3], [1.0; 3], None));
    let mut ground = Ground::open(&rig.world).unwrap();
    let survey = Survey::new(fixture.path(), &Index::open(fixture.path()).unwrap());
    for file in survey.files.iter().filter(|file| file.path(fixture.path()).parent().unwrap().ends_with("terrain")) {
        std::fs::remove_file(file.path(fixture.path())).unwrap();
    }
    let mut land = Land::new(8.0, PLAIN, 0.01);
    land.height_m = 0.5;
    add_landscape(&mut fixture, &land);
    fixture.compile();
    assert_eq!(ground.height(DVec2::ZERO).unwrap(), Some(0.5));
    assert!(ground.plants(|bounds| bounds.distance(DVec3::X * 900.0) < 50.0).map(Result::unwrap).count() > 10);
}

#[test]
fn a_recompile_keeps_the_weather_that_it_does_not_change() {
    let mut fixture = Fixture::scattered(1, 10, 100.0);
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [1.0; 3], None));
    rig.settle();
    rig.scene.environment.lighting.to_sun = Vec3::X;
    fixture.settings.edits = Some(store(fixture.path(), &EditLog::default().encode()));
    fixture.settings.wind = Some(0.9);
    fixture.compile();
    rig.idle();
    let lighting = rig.scene.global_lighting();
    assert_eq!((rig.world.stats().reloads, lighting.to_sun, lighting.wind.strength), (1, Vec3::X, 0.9));
}
