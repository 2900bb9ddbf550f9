//! What no level of detail may lose: closed borders, thin parts and markings.

use std::collections::BTreeSet;
use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, Vec3Swizzles};
use serde_json::{Value, json};
use timberline_format::ModelRef;

use crate::gltf_writer::Gltf;
use crate::support::{Project, World};

/// A primitive of `columns` by `rows` quads with a material of this grey. `point` takes 0 to 1 each way, and is Z-up.
fn sheet(gltf: &mut Gltf, [columns, rows]: [u32; 2], grey: f32, point: impl Fn(f32, f32) -> Vec3) -> Value {
    let grid = (0..=rows).flat_map(|row| (0..=columns).map(move |column| [column, row]));
    let points = grid.map(|[column, row]| point(column as f32 / columns as f32, row as f32 / rows as f32));
    // Rounded, so that the ends of a ring meet exactly.
    let points: Vec<_> = points.map(|it| (it * 4096.0).round() / 4096.0).map(|it| [it.x, it.z, -it.y]).collect();
    let firsts = (0..rows).flat_map(|row| (0..columns).map(move |column| row * (columns + 1) + column));
    let indices: Vec<_> =
        firsts.flat_map(|at| [0, 1, columns + 2, 0, columns + 2, columns + 1].map(|step| at + step)).collect();
    let material = gltf.push("materials", json!({"pbrMetallicRoughness": {"baseColorFactor": [grey, grey, grey, 1]}}));
    json!({"attributes": {"POSITION": gltf.floats(&points)}, "indices": gltf.accessor(&indices, 5125, "SCALAR"), "material": material})
}

fn on_sphere(longitude: f32, latitude: f32) -> Vec3 {
    (Vec2::from_angle(longitude * TAU) * (latitude * PI).sin()).extend(-(latitude * PI).cos())
}

/// Compiles the primitives as one model.
fn model(mut gltf: Gltf, primitives: Vec<Value>) -> (Project, World, ModelRef) {
    gltf.json["meshes"] = json!([{"primitives": primitives}]);
    gltf.json["nodes"] = json!([{"mesh": 0}]);
    let project = Project::new();
    let world = project.write("a.glb", gltf.glb()).write("world.toml", "models.a = 'a.glb'").compile("world.toml");
    let model = world.named("a");
    (project, world, model)
}

/// The triangles of one level whose material has this grey, or of all.
fn triangles(world: &World, model: ModelRef, lod: usize, grey: Option<f32>) -> Vec<[Vec3; 3]> {
    let parts =
        world.parts(model, lod).into_iter().filter(|it| grey.is_none_or(|grey| it.material.base_color.x == grey));
    parts.flat_map(|part| part.triangles).map(|corners| corners.map(|corner| corner.position)).collect()
}

fn open_edges(triangles: &[[Vec3; 3]]) -> BTreeSet<[[i32; 3]; 2]> {
    let corners = triangles.iter().map(|it| it.map(|corner| (corner * 4096.0).round().as_ivec3().to_array()));
    let edges: BTreeSet<_> = corners.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    edges.iter().copied().filter(|&[from, to]| !edges.contains(&[to, from])).collect()
}

#[test]
fn a_closed_ball_of_several_materials_stays_closed() {
    let mut gltf = Gltf::new();
    let bands = [(0.0, 0.45, 0.25), (0.45, 0.98, 0.5), (0.98, 1.0, 0.75)].map(|(from, to, grey)| {
        sheet(&mut gltf, [64, 20], grey, |u, v| on_sphere(u, if v == 1.0 { to } else { from + (to - from) * v }))
    });
    let (_project, world, ball) = model(gltf, bands.into());
    let levels = world.model(ball).lods.len();
    assert!(levels >= 3, "{levels}");
    for lod in 0..levels {
        assert_eq!(open_edges(&triangles(&world, ball, lod, None)).len(), 0, "level {lod}");
    }
}

fn hills(point: Vec2) -> Vec3 {
    point.extend((point.x / 9.0).sin() * 3.0 + (point.y / 13.0).cos() * 2.0)
}

#[test]
fn the_meshes_of_a_scene_keep_the_border_that_they_share() {
    let mut gltf = Gltf::new();
    // The border winds, and the second mesh has its own origin.
    for (tile, shift) in [(0.0, 0.0), (1.0, 17.3)] {
        let point =
            |u: f32, v: f32| hills(Vec2::new((tile + u) * 40.0 + (v * 9.0).sin() * 3.0, v * 40.0)) - Vec3::X * shift;
        let primitive = sheet(&mut gltf, [24, 24], 0.5, point);
        let node = gltf.node_with(primitive);
        gltf.json["nodes"][node]["translation"] = json!([shift, 0, 0]);
    }
    let project = Project::new();
    let world = project.write("tiles.glb", gltf.glb()).compile("tiles.glb");
    for (id, shift) in [("1", 0.0), ("2", 17.3)] {
        let tile = world.find("tiles", id).model;
        let is_shared = |edge: &[[i32; 3]; 2]| {
            edge.iter().all(|end| (end[0] as f32 / 4096.0 + shift - 40.0).abs() < 3.1) && edge[0][1] != edge[1][1]
        };
        let levels = world.model(tile).lods.len();
        assert!(levels >= 3, "{levels}");
        for lod in 0..levels {
            assert_eq!(
                open_edges(&triangles(&world, tile, lod, None)).into_iter().filter(is_shared).count(),
                24,
                "level {lod}"
            );
        }
    }
}

#[test]
fn a_tile_that_tables_place_keeps_its_sides() {
    let mut gltf = Gltf::new();
    let primitive = sheet(&mut gltf, [24, 24], 0.5, |u, v| hills(Vec2::new(u, v) * 40.0));
    let (_project, world, tile) = model(gltf, vec![primitive]);
    let coarsest = triangles(&world, tile, world.model(tile).lods.len() - 1, None);
    assert!(coarsest.len() < 400, "{}", coarsest.len());
    assert_eq!(open_edges(&coarsest), open_edges(&triangles(&world, tile, 0, None)));
}

#[test]
fn poles_keep_their_area_while_the_tank_under_them_is_simplified() {
    let mut gltf = Gltf::new();
    let mut primitives = vec![sheet(&mut gltf, [48, 24], 0.5, |u, v| on_sphere(u, v) * 6.0)];
    primitives.extend((0..9).map(|pole| {
        sheet(&mut gltf, [6, 3], 1.0, |u, v| {
            (Vec2::from_angle(u * TAU) * 0.2 + Vec2::X * (pole as f32 - 4.0)).extend(2.0 + v * 10.0)
        })
    }));
    let (_project, world, tank) = model(gltf, primitives);
    let area = |lod| {
        triangles(&world, tank, lod, Some(1.0)).iter().map(|&[a, b, c]| (b - a).cross(c - a).length()).sum::<f32>()
    };
    let lods = world.model(tank).lods;
    for lod in (0..lods.len()).filter(|&lod| lods[lod].error_m < 2.0) {
        assert!(area(lod) > area(0) * 0.75, "level {lod}");
    }
    assert!(triangles(&world, tank, lods.len() - 1, Some(0.5)).len() < 400);
}

#[test]
fn a_level_that_has_lost_a_spire_counts_its_length_as_error() {
    let mut gltf = Gltf::new();
    let spire = |u: f32, v: f32| match v {
        ..0.8 => on_sphere(u, v / 0.8) * 6.0,
        _ => (Vec2::from_angle(u * TAU) * if v < 1.0 { 0.03 } else { 0.0 }).extend(6.0 + (v - 0.8) * 40.0),
    };
    let primitive = sheet(&mut gltf, [24, 30], 0.5, spire);
    let (_project, world, dome) = model(gltf, vec![primitive]);
    for (lod, level) in world.model(dome).lods.iter().enumerate() {
        let top_m = triangles(&world, dome, lod, None).concat().iter().map(|corner| corner.z).fold(0.0, f32::max);
        assert!(14.0 - top_m < level.error_m * 1.3 + 0.7, "level {lod} ends at {top_m} m and claims {}", level.error_m);
    }
}

#[test]
fn a_marking_stays_above_its_road() {
    let mut gltf = Gltf::new();
    let strip = |width_m: f32, above_m: f32| {
        move |u: f32, v: f32| Vec3::new(u * 120.0, (v - 0.5) * width_m, (u * 12.0).sin() * 3.0 + above_m)
    };
    let primitives =
        vec![sheet(&mut gltf, [60, 24], 0.5, strip(48.0, 0.0)), sheet(&mut gltf, [60, 1], 1.0, strip(1.0, 0.01))];
    let (_project, world, road) = model(gltf, primitives);
    let levels = world.model(road).lods.len();
    assert!(levels >= 2, "{levels}");
    for lod in 0..levels {
        let [asphalt, line] = [0.5, 1.0].map(|grey| triangles(&world, road, lod, Some(grey)));
        for point in (0..200).map(|step| Vec2::new(0.31 + step as f32 * 0.59, 0.2)) {
            let height = |&[a, b, c]: &[Vec3; 3]| {
                let [p, q, r] = [a, b, c].map(|corner| corner.xy() - point);
                let weights = Vec3::new(q.perp_dot(r), r.perp_dot(p), p.perp_dot(q));
                (weights.min_element() >= 0.0).then(|| weights.dot(Vec3::new(a.z, b.z, c.z)) / weights.element_sum())
            };
            let [below, above] = [&asphalt, &line].map(|all| all.iter().filter_map(height).reduce(f32::max).unwrap());
            assert!(above > below + 0.005, "level {lod} at {point}: {above} over {below}");
        }
    }
}

#[test]
fn every_level_of_a_ball_keeps_its_outline() {
    let mut gltf = Gltf::new();
    let surface = sheet(&mut gltf, [48, 24], 0.5, on_sphere);
    let (_project, world, ball) = model(gltf, vec![surface]);
    let levels = world.model(ball).lods.len();
    assert!(triangles(&world, ball, levels - 1, None).len() < 150);
    for level in 0..levels {
        // The mean outline of a convex solid is a quarter of its surface.
        let area: f32 =
            triangles(&world, ball, level, None).iter().map(|&[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum();
        assert!((area / 4.0 / PI - 1.0).abs() < 0.045, "level {level} has {area} m²");
    }
}
