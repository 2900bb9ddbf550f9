//! Skinned and node-animated glTF, beside a plain computation from the file itself.

use std::path::{Path, PathBuf};

use serde_json::Value;
use timberline::glam::{DMat4, DQuat, DVec3, DVec4, Vec3};
use timberline::moving::{MovingManager, ObjectId, Transform};
use timberline::render::BufferKind;
use timberline::*;

use crate::support::*;

/// As much of glTF as the plain computation needs: tight accessors, TRS nodes, linear clips and one skinned mesh.
struct Gltf(Value, Vec<u8>);

impl Gltf {
    fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap();
        if bytes.starts_with(b"glTF") {
            let end = 20 + u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
            return Self(serde_json::from_slice(&bytes[20..end]).unwrap(), bytes[end + 8..].to_vec());
        }
        let json: Value = serde_json::from_slice(&bytes).unwrap();
        let binary = std::fs::read(path.with_file_name(json["buffers"][0]["uri"].as_str().unwrap())).unwrap();
        Self(json, binary)
    }

    fn item(&self, list: &str, index: &Value) -> &Value {
        &self.0[list][index.as_u64().unwrap() as usize]
    }

    fn accessor(&self, index: &Value) -> Vec<Vec<f64>> {
        let (accessor, number) = (self.item("accessors", index), |value: &Value| value.as_u64().unwrap_or(0) as usize);
        let view = self.item("bufferViews", &accessor["bufferView"]);
        let parts = [("SCALAR", 1), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)]
            .iter()
            .find(|it| accessor["type"] == it.0)
            .unwrap()
            .1;
        let (size, read): (_, fn(&[u8]) -> f64) = match number(&accessor["componentType"]) {
            5121 => (1, |bytes| bytes[0].into()),
            5123 => (2, |bytes| bytemuck::pod_read_unaligned::<u16>(bytes).into()),
            5125 => (4, |bytes| bytemuck::pod_read_unaligned::<u32>(bytes).into()),
            _ => (4, |bytes| bytemuck::pod_read_unaligned::<f32>(bytes).into()),
        };
        let elements = self.1[number(&view["byteOffset"]) + number(&accessor["byteOffset"])..]
            .chunks(number(&view["byteStride"]).max(size * parts));
        elements
            .take(number(&accessor["count"]))
            .map(|bytes| bytes.chunks(size).take(parts).map(read).collect())
            .collect()
    }

    fn global(&self, node: usize, clip: &Value, time_s: f64) -> DMat4 {
        let value = |path: &str, rest: DVec4| {
            let channel = clip["channels"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["target"]["node"] == node && it["target"]["path"] == path);
            let padded =
                |numbers: &[f64]| DVec4::from_array(std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(0.0)));
            let Some(sampler) = channel.map(|it| &clip["samplers"][it["sampler"].as_u64().unwrap() as usize]) else {
                return serde_json::from_value::<Vec<f64>>(self.0["nodes"][node][path].clone())
                    .map_or(rest, |it| padded(&it));
            };
            let (times, values) = (self.accessor(&sampler["input"]).concat(), self.accessor(&sampler["output"]));
            let next = times.iter().position(|&key_s| key_s > time_s).unwrap();
            let (share, [from, to]) = (
                (time_s - times[next - 1]) / (times[next] - times[next - 1]),
                [next - 1, next].map(|key| padded(&values[key])),
            );
            if path == "rotation" {
                DQuat::from_vec4(from).slerp(DQuat::from_vec4(to), share).into()
            } else {
                from.lerp(to, share)
            }
        };
        let (scale, rotation) =
            (value("scale", DVec4::ONE).truncate(), DQuat::from_vec4(value("rotation", DVec4::W).normalize()));
        let local =
            DMat4::from_scale_rotation_translation(scale, rotation, value("translation", DVec4::ZERO).truncate());
        let is_parent =
            |other: &Value| other["children"].as_array().is_some_and(|children| children.contains(&node.into()));
        self.0["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .position(is_parent)
            .map_or(local, |parent| self.global(parent, clip, time_s) * local)
    }

    /// The mesh as it stands at one time of a clip.
    fn posed(&self, clip: &str, time_s: f64) -> Mesh {
        let clip = self.0["animations"].as_array().unwrap().iter().find(|it| it["name"] == clip).unwrap();
        let (skin, primitive) = (&self.0["skins"][0], &self.0["meshes"][0]["primitives"][0]);
        let joints = skin["joints"].as_array().unwrap().iter().zip(self.accessor(&skin["inverseBindMatrices"]));
        let joints: Vec<_> = joints
            .map(|(node, bind)| {
                self.global(node.as_u64().unwrap() as usize, clip, time_s) * DMat4::from_cols_slice(&bind)
            })
            .collect();
        let [positions, ids, weights] =
            ["POSITION", "JOINTS_0", "WEIGHTS_0"].map(|name| self.accessor(&primitive["attributes"][name]));
        let vertices = (0..positions.len()).map(|vertex| {
            let pull = |slot: usize| {
                joints[ids[vertex][slot] as usize].transform_point3(DVec3::from_slice(&positions[vertex]))
                    * weights[vertex][slot]
            };
            let point = (0..4).map(pull).sum::<DVec3>().as_vec3();
            Vertex::new(Vec3::new(point.x, -point.z, point.y), Vec3::Z)
        });
        let indices = primitive
            .get("indices")
            .map(|indices| self.accessor(indices).iter().map(|index| index[0] as u32).collect());
        Mesh::new(&vertices.collect::<Vec<_>>(), indices.unwrap_or((0..positions.len() as u32).collect()))
    }
}

fn stage(file: &Path, tables: &str) -> (Site, MovingManager, ObjectId) {
    let site = Site::new(&format!("walker = {file:?}\n{tables}"), "x,y\n0,-5000\n");
    let mut objects = MovingManager::new(&site.open());
    let model = objects.load_model("walker").unwrap();
    let walker = objects.add(model, Transform::IDENTITY);
    (site, objects, walker)
}

/// From two sides, every pixel's depth is that of the plain mesh, and the bounds hold it closely.
fn assert_skinned_like_the_plain_computation(file: &Path, size_m: f64) {
    let (_site, mut objects, walker) = stage(file, "");
    let (gltf, mut lighting) = (Gltf::read(file), renderer("lod=off"));
    objects.animator(walker).unwrap().play("Walk", 0.0).unwrap();
    for (step, eye) in [(1.0, [1.3, -0.5, 0.6]), (2.0, [-0.6, 1.2, 0.9])] {
        objects.advance(0.23);
        objects.set_camera(look(eye.map(|it| it * size_m), [0.0, 0.0, 0.4 * size_m]));
        objects.set_hidden(walker, false);
        let mut depths = |objects: &mut MovingManager| {
            lighting.still(objects, [400, 300], BufferKind::Depth).unwrap().depths().unwrap().to_vec()
        };
        let (skinned, bounds) = (depths(&mut objects), objects.bounds(walker).unwrap());
        let plain = objects.add_model(gltf.posed("Walk", 0.23 * step), grey());
        let plain = objects.add(plain, Transform::IDENTITY);
        objects.set_hidden(walker, true);
        let (truth, true_bounds) = (depths(&mut objects), objects.bounds(plain).unwrap());
        objects.remove(plain);

        let covered = truth.iter().filter(|depth| depth.is_finite()).count();
        let wrong =
            skinned.iter().zip(&truth).filter(|(a, b)| a != b && f64::from((*a - *b).abs()) > size_m * 2e-4).count();
        assert!(covered > 2000 && wrong * 200 < covered, "{wrong} of {covered}");
        assert!(bounds.grown(size_m * 1e-4).union(true_bounds) == bounds.grown(size_m * 1e-4));
        assert!(bounds.size().length() < true_bounds.size().length() * 1.3);
    }
}

fn hiker() -> PathBuf {
    timberline_testkit::frozen_world().with_file_name("source/hiker.glb")
}

#[test]
fn skinned_vertices_match_a_plain_computation() {
    assert_skinned_like_the_plain_computation(&hiker(), 1.8);
}

#[test]
fn clips_blend_fade_end_and_carry_what_is_attached_to_a_bone() {
    let (_site, mut objects, hiker) = stage(&hiker(), "");
    let torch = objects.add_empty(Transform::IDENTITY);
    objects.attach(torch, hiker, Some("left shin")).unwrap();
    assert!(objects.attach(torch, hiker, Some("tail")).unwrap_err().to_string().contains("no bone \"tail\""));
    let swing = |objects: &MovingManager| {
        let knee = objects.world_transform(torch).unwrap().translation;
        assert!(knee.abs_diff_eq(objects.bone_transform(hiker, "left shin").unwrap().translation, 1e-9));
        knee.y.atan2(0.92 - knee.z)
    };
    assert!(swing(&objects).abs() < 1e-6);

    let animator = objects.animator(hiker).unwrap();
    animator.seek("Walk", 0.675).and(animator.set_speed("Walk", 0.0)).and(animator.play("Walk", 1.0)).unwrap();
    let swings = [0.5, 0.5, 0.5].map(|step_s| (objects.advance(step_s), swing(&objects)).1);
    assert!((swings[1] + 0.62).abs() < 1e-3 && (swings[0] + 0.31).abs() < 1e-3 && swings[2] == swings[1], "{swings:?}");

    let animator = objects.animator(hiker).unwrap();
    animator.set_speed("Walk", 1.0).and(animator.play_once("Walk", 0.0)).unwrap();
    for (step_s, is_playing) in [(0.8, true), (0.2, false)] {
        objects.advance(step_s);
        assert_eq!(objects.animator(hiker).unwrap().is_playing("Walk"), is_playing);
    }
}

#[test]
fn a_mesh_follows_its_animated_node_out_of_its_bounds_at_rest() {
    let site = Site::empty();
    let mut json: Value = serde_json::from_slice(&std::fs::read(site.path("block.gltf")).unwrap()).unwrap();
    let keys = [0.0_f32, 2.0, 0.0, 0.0, 0.0, 80.0, 0.0, 0.0];
    std::fs::write(site.path("keys.bin"), bytemuck::bytes_of(&keys)).unwrap();
    let mut push =
        |list: &str, item: Value| json[list].as_array_mut().map(|all| (all.len(), all.push(item)).0).unwrap();
    let buffer = push("buffers", serde_json::json!({ "uri": "keys.bin", "byteLength": 32 }));
    let view = push("bufferViews", serde_json::json!({ "buffer": buffer, "byteLength": 32 }));
    let [input, output] = [(0, "SCALAR"), (8, "VEC3")].map(|(offset, kind)| {
        push("accessors", serde_json::json!({ "bufferView": view, "byteOffset": offset, "componentType": 5126, "count": 2, "type": kind }))
    });
    let channels = serde_json::json!([{ "sampler": 0, "target": { "node": 0, "path": "translation" } }]);
    json["animations"] = serde_json::json!([{ "name": "Slide", "samplers": [{ "input": input, "output": output }], "channels": channels }]);
    site.write("slider.gltf", &json.to_string());

    let ((_site, mut objects, slider), mut lighting) = (stage(&site.path("slider.gltf"), ""), renderer(""));
    objects.set_camera(look([40.0, -4.0, 1.0], [40.0, 0.0, 0.5]));
    objects.animator(slider).unwrap().play("Slide", 0.0).unwrap();
    assert!(seen(&mut lighting, &mut objects).is_empty());
    objects.advance(1.0);
    assert_eq!(ids(&mut lighting, &mut objects)[75 * 200 + 100], objects.guid(slider).unwrap());
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_fox_walks_and_casts_its_shadow() {
    let file = timberline_testkit::corpus("data/gltf/Fox/glTF-Binary/Fox.glb");
    assert_skinned_like_the_plain_computation(&file, 130.0);

    let (_site, mut objects, fox) = stage(&file, "[terrain]\n[environment]\nsun = { azimuth = 290, elevation = 40 }");
    let mut scene = WorldScene::new(objects.world());
    scene.set_camera(look([1.5, -0.8, 1.3], [0.3, 0.0, 0.2]));
    scene.fits_shadows = false;
    scene.environment.shadows.distance_m = 200.0;
    objects.teleport(fox, Transform::IDENTITY.with_scale(Vec3::splat(0.01)));
    objects.animator(fox).unwrap().play("Walk", 0.0).unwrap();
    let mut lighting = renderer("");
    let shadows = [0, 1].map(|step| {
        objects.advance(0.3);
        let open = colors(&mut lighting, &mut scene);
        let both = &mut Composite::new([&mut scene, &mut objects]);
        let (picture, ids) = (colors(&mut lighting, both), ids(&mut lighting, both));
        timberline_testkit::save_png(
            timberline_testkit::root().join(format!("target/pictures/fox-{step}.png")),
            SIZE,
            &picture,
        );
        (0..ids.len())
            .map(|at| ids[at] == 0 && u32::from(picture[at * 4 + 1]) * 4 < u32::from(open[at * 4 + 1]) * 3)
            .collect::<Vec<_>>()
    });
    assert!(shadows.iter().all(|shadow| shadow.iter().filter(|&&dark| dark).count() > 500));
    assert!(shadows[0].iter().zip(&shadows[1]).filter(|(a, b)| a != b).count() > 50, "the shadow walks too");
}
