//! Every query against a loop over all placements.

use std::collections::BTreeSet;

use glam::{DAffine3, DQuat, DVec3};
use timberline_format::{Error, Guids, Placement};
use timberline_spatial::{Containment, DAabb};
use timberline_world::{Found, World};

use crate::fixture::*;
use crate::rig::{Rig, looking};

fn guids(found: impl Iterator<Item = Result<Found, Error>>) -> BTreeSet<u64> {
    let mut guids = BTreeSet::new();
    found.for_each(|found| assert!(guids.insert(found.unwrap().guid)));
    guids
}

fn varied(seed: u64) -> Fixture {
    let (mut fixture, mut random) = (Fixture::scattered(seed, 4000, 300.0 * (1 + seed % 3 * 9) as f64), Random(seed));
    for _ in 0..200 {
        let stretch = DAffine3::from_scale(random.point(3.0, 2.0));
        let turn = DAffine3::from_quat(DQuat::from_scaled_axis(random.point(2.0, 1.0)));
        fixture.add(random.below(5) as u32, DAffine3::from_translation(random.point(300.0, 5.0)) * stretch * turn);
    }
    fixture.far_levels = 2;
    fixture.compile();
    fixture
}

#[test]
fn regions_and_conditions_agree_with_brute_force() {
    for seed in 0..6 {
        let (fixture, mut random) = (varied(seed), Random(seed + 100));
        let world = World::open(fixture.path()).unwrap();
        let select = |keep: &dyn Fn(u32, &Placement, DAabb) -> bool| -> BTreeSet<u64> {
            let bounds =
                |it: &Placement| DAabb::from(fixture.models[it.model as usize].bounds).transformed(&it.transform);
            fixture
                .placements
                .iter()
                .filter(|(layer, it)| keep(*layer, it, bounds(it)))
                .map(|(_, it)| it.guid)
                .collect()
        };
        // A stored placement may be off by 2 mm.
        let agrees = |found: BTreeSet<u64>, touches: &dyn Fn(&DAabb) -> bool| {
            let [least, most] = [-0.002, 0.002].map(|by| select(&|layer, _, it| layer == 0 && touches(&it.grown(by))));
            assert!(found.is_superset(&least) && found.is_subset(&most), "seed {seed}");
        };
        for _ in 0..20 {
            let (center, radius_m) = (random.point(600.0, 10.0), random.between(0.0, 25.0).powi(2));
            let aabb = DAabb::around([center, random.point(600.0, 0.0)]);
            let frustum = looking(center.into(), random.point(1.0, -0.2).into(), Some(radius_m + 1.0)).frustum(1.5);
            agrees(guids(world.query().in_box(aabb)), &|it| it.intersects(&aabb));
            agrees(guids(world.query().in_sphere(center, radius_m)), &|it| it.distance(center) <= radius_m);
            agrees(guids(world.query().in_frustum(frustum)), &|it| frustum.classify(it) != Containment::Outside);
        }
        assert_eq!(guids(world.query().layer("festival").unwrap().all()), select(&|layer, _, _| layer == 1));
        world.set_layer("festival", true).unwrap();
        assert_eq!(guids(world.query().all()), select(&|_, _, _| true));
        assert_eq!(guids(world.query().model("glass").all()), select(&|_, it, _| it.model == GLASS));
        assert_eq!(guids(world.query().tag("old").all()), select(&|_, it, _| it.tag.is_some()));
        let odd = world.query().with_details().filter(|found| found.origin.unwrap().row % 2 == 1);
        assert_eq!(guids(odd.all()), select(&|_, it, _| it.origin.row % 2 == 1));
    }
}

#[test]
fn rays_agree_with_brute_force() {
    let (fixture, mut random, mut hits) = (varied(0), Random(9), 0);
    let world = World::open(fixture.path()).unwrap();
    for _ in 0..100 {
        let (origin, direction) = (random.point(400.0, 25.0), random.point(1.0, -0.1).normalize());
        // Every model fills its box, so a ray meets its triangles where it meets the box in model space.
        let meet = |(layer, it): &(u32, Placement)| {
            let (back, aabb) = (it.transform.inverse(), DAabb::from(fixture.models[it.model as usize].bounds));
            let (enter, leave) = aabb.clip_ray(back.transform_point3(origin), back.transform_vector3(direction))?;
            (*layer == 0 && it.model != DETAILED).then_some((if enter > 0.0 { enter } else { leave }, it.guid))
        };
        let mut expected: Vec<_> = fixture.placements.iter().filter_map(meet).collect();
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        let query = world.query().filter(|found| &*found.model_name != "detailed");
        let found: Vec<_> = query.along_ray(origin, direction * 7.0).map(Result::unwrap).collect();
        assert_eq!(found.len(), expected.len());
        for (found, (distance_m, guid)) in found.iter().zip(expected) {
            assert!(found.guid == guid && (found.distance_m.unwrap() - distance_m).abs() < 0.02);
            hits += 1;
        }
    }
    assert!(hits > 100);
    assert_eq!(world.query().along_ray(DVec3::ZERO, DVec3::ZERO).count(), 0);
}

#[test]
fn guids_and_repeated_ids_are_found_in_few_reads_and_searches_are_lazy() {
    let mut fixture = Fixture::scattered(1, 20_000, 4000.0);
    for (repeat, (_, placement)) in (0..40).zip(&mut fixture.placements) {
        placement.guid = Guids::new("things").of_id(b"twin", repeat);
    }
    fixture.compile();
    let rig = Rig::new(&fixture, looking([0.0; 3], [1.0; 3], None));
    let cells_read =
        || rig.machine.reads.lock().unwrap().drain(..).filter(|it| it.extension().unwrap() == "cell").count();
    for (layer, placement) in &fixture.placements[100..150] {
        let expected = BTreeSet::from_iter((*layer == 0).then_some(placement.guid));
        assert_eq!(guids(rig.world.query().with_guid(placement.guid)), expected);
        assert_eq!(guids(rig.world.query().with_id("things", &placement.origin.row.to_string())), expected);
    }
    assert!(cells_read() < 100 * 8, "of 512 cells");
    let twins = fixture.placements[..40].iter().filter(|(layer, _)| *layer == 0).map(|(_, it)| it.guid).collect();
    assert_eq!(guids(rig.world.query().with_id("things", "twin")), twins);
    assert_eq!(rig.world.query().with_id("others", "twin").count(), 0);

    cells_read();
    assert_eq!((rig.world.query().all().take(3).count(), cells_read()), (3, 1));
}

#[test]
fn one_ray_meets_placements_plants_and_the_ground() {
    use timberline_world::{Ground, Hit};

    let mut fixture = Fixture::empty();
    let block = fixture.add_at(crate::fixture::DETAILED, [0.0, 0.0, 50.0], 4.0);
    crate::landscape::add_landscape(&mut fixture, &crate::landscape::Land::new(8.0, crate::fixture::PLAIN, 0.01));
    fixture.compile();
    let world = World::open(fixture.path()).unwrap();
    let hit = |query: timberline_world::Query<'_>, origin, direction| {
        query.first_hit(origin, direction).next().map(Result::unwrap)
    };
    let ground = Ground::open(&world).unwrap();
    let plant = ground.plants(|aabb| aabb.distance(DVec3::X * 300.0) < 40.0).next().unwrap().unwrap();
    let above = plant.bounds.center().with_z(500.0);

    let top = hit(world.query(), DVec3::Z * 500.0, DVec3::NEG_Z);
    assert!(matches!(&top, Some(Hit::Placement(found)) if found.guid == block), "{top:?}");
    let crown = hit(world.query(), above, DVec3::NEG_Z * 3.0).unwrap();
    assert!(matches!(&crown, Hit::Plant(met, _) if met.guid == plant.guid), "{crown:?}");
    assert!((crown.distance_m() - (500.0 - plant.bounds.max.z)).abs() < 0.2);
    let floor = hit(world.query().without_plants(), above, DVec3::NEG_Z).unwrap();
    assert!(matches!(floor, Hit::Ground(_)) && (floor.distance_m() - 500.0).abs() < 1e-6);
    assert!(hit(world.query().model("glass"), above, DVec3::NEG_Z).is_none());
    assert!(hit(world.query().layer("main").unwrap(), above, DVec3::NEG_Z).is_none());
    assert!(hit(world.query(), above, DVec3::Z).is_none());
}
