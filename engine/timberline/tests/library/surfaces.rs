//! What the picture, rays and forests each take a model's surface to be.

use serde_json::json;
use timberline::glam::{DVec2, DVec3};
use timberline::*;

use crate::support::*;

/// Writes a glTF model of level rectangles, each west, south, east and north, a metre up. Its texture spans each one.
fn write_rectangles(site: &Site, name: &str, rectangles: &[[f32; 4]], material: serde_json::Value) {
    let corners = [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]];
    let vertex =
        |it: &[f32; 4], [east, north]: [usize; 2]| [it[east * 2], 1.0, -it[1 + north * 2], east as f32, north as f32];
    let vertices: Vec<_> = rectangles.iter().flat_map(|it| corners.map(|corner| vertex(it, corner))).collect();
    std::fs::write(site.path(&format!("{name}.bin")), bytemuck::cast_slice(&vertices)).unwrap();
    let accessor = |offset, kind| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": vertices.len(), "type": kind});
    let gltf = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "holes.png"}],
        "accessors": [accessor(0, "VEC3"), accessor(12, "VEC2")],
        "bufferViews": [{"buffer": 0, "byteLength": vertices.len() * 20, "byteStride": 20}],
        "buffers": [{"uri": format!("{name}.bin"), "byteLength": vertices.len() * 20}],
    });
    site.write(&format!("{name}.gltf"), &gltf.to_string());
    let texel =
        |x: u32, y: u32| image::Rgba([200, 200, 200, if (x / 16 + y / 32).is_multiple_of(2) { 255 } else { 0 }]);
    image::RgbaImage::from_fn(128, 128, texel).save(site.path("holes.png")).unwrap();
}

fn recompile(site: &Site, toml: &str, table: &str) -> World {
    site.write("world.toml", &format!("[[placements]]\nfile = 'things.csv'\n{toml}"));
    site.write("things.csv", table);
    site.compile();
    site.open()
}

#[test]
fn rays_pass_through_the_holes_that_the_id_buffer_shows() {
    let site = Site::empty();
    let material = json!({"alphaMode": "MASK", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
    write_rectangles(&site, "grate", &[[-4.0, -4.0, 4.0, 4.0]], material);
    let world = recompile(&site, "[models]\ngrate = 'grate.gltf'", "x,y,z\n0,0,0\n");
    let (mut scene, camera) = (WorldScene::new(&world), look([0.1, 0.1, 5.0], [0.1, 0.1, 0.0]));
    scene.set_camera(camera);
    let ids = ids(&mut renderer(""), &mut scene);
    let (mut hits, mut disagreements) = (0, 0);
    for (pixel, &id) in (0..).zip(&ids).step_by(17) {
        let center = DVec2::new(f64::from(pixel % SIZE[0]), f64::from(pixel / SIZE[0])) + 0.5;
        let offset = (center - DVec2::from(SIZE.map(f64::from)) * 0.5) / camera.focal_px(SIZE[1]);
        let direction = camera.forward + camera.right() * offset.x - camera.up * offset.y;
        let is_hit = world.query().along_ray(camera.eye, direction).next().transpose().unwrap().is_some();
        hits += u32::from(is_hit);
        disagreements += u32::from(is_hit != (id != 0));
    }
    assert!((700..1100).contains(&hits) && disagreements < 10, "{hits} hits, {disagreements} unlike the picture");
}

#[test]
fn a_forest_grows_in_a_turned_courtyard_and_not_under_its_wings() {
    let site = Site::empty();
    let wings = [[-50.0, -50.0, 50.0, -40.0], [-50.0, 40.0, 50.0, 50.0], [-50.0, -40.0, -40.0, 40.0]];
    write_rectangles(&site, "court", &wings, json!({}));
    let toml = "[models]\ncourt = 'court.gltf'\nblock = 'block.gltf'\n[terrain]\n[layers]\nlater = { enabled = false }\n\
                [[forests]]\nspecies = { block = 1 }\ndensity = 1000";
    let world = recompile(&site, toml, "x,y,yaw,model,layer\n0,0,30,court,later\n");
    let feet = || {
        let ground = Ground::open(&world).unwrap();
        let plants =
            ground.plants(|bounds| bounds.distance(DVec3::ZERO) < 90.0).map(|it| it.unwrap().transform.translation);
        plants.map(|foot| DVec2::from_angle(-30_f64.to_radians()).rotate(foot.truncate()).as_vec2()).collect::<Vec<_>>()
    };
    let is_under = |foot: &glam::Vec2, margin_m: f32| {
        let within = |low: f32, at: f32, high: f32| (low - margin_m..high + margin_m).contains(&at);
        wings.iter().any(|&[west, south, east, north]| within(west, foot.x, east) && within(south, foot.y, north))
    };
    let all = feet();
    assert!(all.iter().filter(|foot| is_under(foot, 0.0)).count() > 100, "a layer that is off clears nothing");
    world.set_layer("later", true).unwrap();
    let left = feet();
    assert!(!left.iter().any(|foot| is_under(foot, 0.0)));
    assert!(all.iter().filter(|foot| !is_under(foot, 3.0)).all(|foot| left.contains(foot)));
}
