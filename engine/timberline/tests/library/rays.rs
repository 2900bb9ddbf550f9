//! Rays in bulk, against the plain ray of a query.

use timberline::glam::{DVec2, DVec3, dvec3};
use timberline::*;
use timberline_testkit::{Scan, frozen_world};

use crate::support::Site;

/// Rays from around `origin` in directions all over a sphere. Gives how many met a model.
fn assert_rays_agree(world: &World, origin: DVec3, count: usize, flatten: f64) -> usize {
    let ray = |index: usize| {
        let z = (1.0 - 2.0 * (index as f64 + 0.5) / count as f64) * flatten;
        let level = DVec2::from_angle(index as f64 * 2.399_963);
        [origin + (level.perp() * 3.0).extend(0.0), (level * (1.0 - z * z).sqrt()).extend(z)]
    };
    let mut hits = vec![RayHit::MISS; count];
    RayScene::new(world).cast(ray, f64::INFINITY, &[], &mut hits).unwrap();
    for (index, hit) in hits.iter().enumerate() {
        let [origin, direction] = ray(index);
        let plain = world.query().first_hit(origin, direction).next().map(Result::unwrap);
        let (guid, distance_m) = plain.map_or((0, f64::INFINITY), |plain| match &plain {
            Hit::Placement(found) => (found.guid, plain.distance_m()),
            Hit::Plant(plant, distance_m) => (plant.guid, *distance_m),
            _ => (0, plain.distance_m()),
        });
        let is_near = hit.distance_m == distance_m || (hit.distance_m - distance_m).abs() < 1e-3 + 1e-5 * distance_m;
        assert!(is_near && hit.guid == guid, "ray {index}: {hit:?}, not {guid} at {distance_m}");
        assert!(distance_m.is_infinite() || hit.normal.is_normalized() && hit.normal.dot(direction.as_vec3()) <= 0.0);
    }
    hits.iter().filter(|hit| hit.guid != 0).count()
}

#[test]
fn they_agree_on_hills_trees_cut_outs_and_placements() {
    assert!(assert_rays_agree(&World::open(frozen_world()).unwrap(), dvec3(0.0, -12.0, 6.0), 600, 0.5) > 50);
}

#[test]
fn they_agree_over_the_earths_curve_and_across_many_tiles() {
    let tower = |index: u32| DVec2::from_angle(f64::from(index)) * f64::from(200 + index * 20);
    let rows: String =
        (0..300).map(|index| format!("{},{},150,0.5,{}\n", tower(index).x, tower(index).y, index % 2 * 90)).collect();
    let site = Site::new(
        "[world]\norigin = { lon = 5, lat = 50 }\n[terrain]",
        &format!("x,y,scale_x,scale_y,scale_z\n{rows}"),
    );
    assert!(assert_rays_agree(&site.open(), dvec3(0.0, 0.0, 3.0), 300, 0.002) > 50);
}

#[test]
fn they_agree_on_a_dense_mesh_and_follow_layers() {
    let site = Site::empty();
    Scan { triangles: 70_000, texture_px: None }.write(&site.path("scan.glb"));
    site.write("world.toml", "[[placements]]\nfile = 'scan.glb'\nlayer = 'rock'");
    site.compile();
    let world = site.open();
    assert_eq!(assert_rays_agree(&world, DVec3::ZERO, 100, 1.0), 100);

    let count = |tolerance_m| {
        let mut solids = Solids::new(&world);
        solids.tolerance_m = tolerance_m;
        let triangles = |solid: &Solid| if let SolidShape::Triangles(all) = &solid.shape { all.len() } else { 0 };
        solids.in_box(&world.bounds().grown(1.0)).unwrap().iter().map(triangles).sum::<usize>()
    };
    assert!(count(0.0) >= 70_000 && (100..30_000).contains(&count(0.1)), "{} {}", count(0.0), count(0.1));

    let mut scene = RayScene::new(&world);
    scene.budget_bytes = 0;
    let first = |range_m| {
        let mut hit = [RayHit::MISS];
        scene.cast(|_| [DVec3::ZERO, DVec3::X], range_m, &[], &mut hit).unwrap();
        hit[0].distance_m
    };
    assert!(first(20.0).is_finite() && first(5.0).is_infinite());
    world.set_layer("rock", false).unwrap();
    assert!(first(20.0).is_infinite());
}

#[test]
fn a_ray_meets_the_same_whichever_others_it_is_cast_with() {
    let scene = RayScene::new(&World::open(frozen_world()).unwrap());
    let ray = |index: usize| {
        let origin = (DVec2::from_angle((index % 7) as f64) * 40.0).extend(8.0);
        let direction = DVec2::from_angle(index as f64 * 2.399_963).extend((index % 101) as f64 / 200.0 - 0.4);
        [[origin, direction], [origin, DVec3::ZERO], [origin * 1e300, direction], [origin, DVec3::NAN]]
            [(index % 50).saturating_sub(46)]
    };
    let mut hits = vec![RayHit::MISS; 20_000];
    scene.cast(ray, 500.0, &[], &mut hits).unwrap();
    assert!(hits.iter().filter(|hit| hit.guid != 0).count() > 200);
    for (index, hit) in hits.iter().enumerate().step_by(7) {
        let mut alone = [RayHit::MISS];
        scene.cast(|_| ray(index), 500.0, &[], &mut alone).unwrap();
        assert!(
            alone[0] == *hit && (index % 50 < 47 || *hit == RayHit::MISS),
            "ray {index}: {hit:?}, and {alone:?} alone"
        );
    }
}
