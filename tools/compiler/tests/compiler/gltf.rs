//! glTF import.

use glam::{DMat4, DQuat, DVec3, Vec2, Vec3, Vec4};
use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::json;
use timberline_scene::{AlphaMode, Wrap};

use crate::gltf_writer::{Gltf, TRIANGLE, data_uri, encoded};
use crate::support::{Part, Project, World, assert_near};

fn compile(gltf: &Gltf) -> (Project, World) {
    let project = Project::new();
    let world = project.write("scene.glb", gltf.glb()).compile("scene.glb");
    (project, world)
}

/// Every triangle in world space, to the millimetre, each from its least corner, and sorted.
fn triangles(world: &World) -> Vec<[[i64; 3]; 3]> {
    let mut all = Vec::new();
    for placed in world.placements() {
        for triangle in world.parts(placed.model, 0).into_iter().flat_map(|part| part.triangles) {
            let corners = triangle.map(|corner| placed.transform.transform_point3(corner.position.as_dvec3()));
            let mut corners = corners.map(|corner| corner.to_array().map(|m| (m * 1000.0).round() as i64));
            let least = (0..3).min_by_key(|&corner| corners[corner]).unwrap();
            corners.rotate_left(least);
            all.push(corners);
        }
    }
    all.sort();
    all
}

fn only_part(gltf: &Gltf) -> Part {
    let (_project, world) = compile(gltf);
    world.parts(world.placements()[0].model, 0).remove(0)
}

const UPRIGHT: [[i64; 3]; 3] = [[0, 0, 0], [1000, 0, 0], [0, 0, 1000]];

#[test]
fn every_container_gives_the_triangle() {
    let gltf = Gltf::triangle();
    let project = Project::new();
    project.write("embedded.gltf", format!("\u{feff}{}", gltf.text())).write("binary.GLB", gltf.glb());
    project.write("a b/❤.bin", &gltf.buffer).write("100%25.bin", &gltf.buffer);
    project
        .write("escaped.gltf", gltf.with_uri(Some("a%20b/%E2%9D%A4.bin")))
        .write("raw.gltf", gltf.with_uri(Some("a b\\❤.bin")));
    project.write("percent.gltf", gltf.with_uri(Some("100%25.bin")));
    for name in ["embedded.gltf", "binary.GLB", "escaped.gltf", "raw.gltf", "percent.gltf"] {
        assert_eq!(triangles(&project.compile(name)), [UPRIGHT], "{name}");
    }
}

#[test]
fn every_accessor_gives_the_triangle() {
    let layouts: [fn(&mut Gltf) -> usize; 5] = [
        |gltf| gltf.accessor(&TRIANGLE.map(|corner| corner.map(|x| x as i16)), 5122, "VEC3"),
        |gltf| {
            let accessor = gltf.accessor(&TRIANGLE.map(|corner| corner.map(|x| x as u16 * 65535)), 5123, "VEC3");
            gltf.json["accessors"][0]["normalized"] = true.into();
            accessor
        },
        |gltf| {
            let accessor = gltf.accessor(&TRIANGLE.map(|corner| [[9.0; 3], corner]), 5126, "VEC3");
            gltf.json["accessors"][0]["byteOffset"] = 12.into();
            gltf.json["bufferViews"][0]["byteStride"] = 24.0.into();
            accessor
        },
        |gltf| {
            let indices = json!({"bufferView": gltf.view(&[1_u8, 2]), "componentType": 5121});
            let sparse = json!({"count": 2, "indices": indices, "values": {"bufferView": gltf.view(&TRIANGLE[1..])}});
            gltf.push("accessors", json!({"componentType": 5126, "count": 3, "type": "VEC3", "sparse": sparse}))
        },
        |gltf| {
            let packed = meshopt::encode_vertex_buffer(&TRIANGLE).unwrap();
            let accessor = gltf.accessor(&packed, 5126, "VEC3");
            let extension =
                json!({"buffer": 0, "byteLength": packed.len(), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES"});
            gltf.json["bufferViews"][0] =
                json!({"buffer": 1, "byteLength": 36, "extensions": {"EXT_meshopt_compression": extension}});
            gltf.json["accessors"][0]["count"] = 3.into();
            accessor
        },
    ];
    for (number, layout) in layouts.into_iter().enumerate() {
        let mut gltf = Gltf::new();
        let positions = layout(&mut gltf);
        gltf.node_with(json!({"attributes": {"POSITION": positions}, "material": null}));
        assert_eq!(triangles(&compile(&gltf).1), [UPRIGHT], "layout {number}");
    }
}

#[test]
fn strips_and_fans_face_forwards_and_lines_give_a_warning() {
    for (mode, order) in [(5, [0_u8, 1, 3, 2]), (6, [0, 1, 2, 3])] {
        let mut gltf = Gltf::new();
        let positions = gltf.floats(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]);
        let indices = gltf.accessor(&order, 5121, "SCALAR");
        gltf.node_with(json!({"attributes": {"POSITION": positions}, "indices": indices, "mode": mode}));
        gltf.node_with(json!({"attributes": {"POSITION": positions}, "mode": 1}));
        gltf.json["extensionsUsed"] = json!(["VENDOR_sparkle"]);
        let part = only_part(&gltf);
        let (_project, world) = compile(&gltf);
        assert_eq!(part.triangles.len(), 2);
        assert!(part.triangles.as_flattened().iter().all(|corner| corner.normal.abs_diff_eq(Vec3::NEG_Y, 1e-3)));
        world.warns("points and lines");
        world.warns("VENDOR_sparkle");
    }
}

#[test]
fn missing_tangents_follow_u_with_green_up_the_image() {
    let mut gltf = Gltf::triangle();
    let normals = gltf.texture(&RgbaImage::from_pixel(2, 2, Rgba([128, 128, 255, 255])));
    gltf.paint(json!({"normalTexture": normals}));
    let corner = only_part(&gltf).triangles[0][0];
    assert!(corner.tangent.truncate().abs_diff_eq(Vec3::X, 1e-3));
    assert!((corner.normal.cross(corner.tangent.truncate()) * corner.tangent.w).abs_diff_eq(Vec3::Z, 1e-3));
}

#[test]
fn a_hierarchy_with_shear_and_a_mirror_is_exact_as_a_scene_and_as_a_model() {
    let mut gltf = Gltf::triangle();
    let turn = DQuat::from_rotation_z(0.7);
    gltf.json["nodes"][0]["rotation"] = json!(turn.to_array());
    gltf.push("nodes", json!({"children": [0], "scale": [30, 10, 1], "translation": [5, 6, 7]}));
    gltf.push(
        "nodes",
        json!({"mesh": 0, "name": "mirror", "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -9, 0, 0, 1]}),
    );
    let (project, scene) = compile(&gltf);
    let sheared = DMat4::from_translation(DVec3::new(5.0, 6.0, 7.0))
        * DMat4::from_scale(DVec3::new(30.0, 10.0, 1.0))
        * DMat4::from_quat(turn);
    let corner = sheared.transform_point3(DVec3::X);
    assert_near(scene.find("scene", "1").transform.transform_point3(DVec3::X), [corner.x, -corner.z, corner.y], 0.001);
    assert_eq!(scene.find("scene", "1").model, scene.find("scene", "mirror").model);
    let as_scene = triangles(&scene);

    project
        .write("world.toml", "models.all = 'scene.glb'\n[[placements]]\nfile = 'one.csv'")
        .write("one.csv", "x,y\n0,0");
    let world = project.compile("world.toml");
    // In a model the mirrored triangle is turned over, so that it still faces its normal.
    let [a, b, c] = as_scene[1];
    assert_eq!(triangles(&world), [as_scene[0], [a, c, b]]);
    let corners = world.parts(world.named("all"), 0).remove(0).triangles.concat();
    assert!(corners.iter().all(|corner| corner.normal.abs_diff_eq(Vec3::NEG_Y, 1e-3)));
}

#[test]
fn instances_and_lights_become_placements_and_lights() {
    let mut gltf = Gltf::triangle();
    let moves = gltf.floats(&[[0.0; 3], [1000.0, 0.0, 0.0], [0.0, 0.0, 5.0]]);
    gltf.json["nodes"][0]["extensions"] = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": moves}}});
    let lights = json!([{"type": "spot", "intensity": 50, "range": 9, "spot": {"outerConeAngle": 0.5}}, {"type": "directional"}]);
    gltf.json["extensions"] = json!({"KHR_lights_punctual": {"lights": lights}});
    for light in 0..2 {
        gltf.push(
            "nodes",
            json!({"translation": [-700, 2, 3], "extensions": {"KHR_lights_punctual": {"light": light}}}),
        );
    }
    let (_project, world) = compile(&gltf);
    assert_eq!(
        triangles(&world).iter().map(|corners| corners[0]).collect::<Vec<_>>(),
        [[0, -5000, 0], [0; 3], [1_000_000, 0, 0]]
    );
    let [light] = world.lights()[..] else { panic!("one light") };
    assert_near(light.position, [-700.0, -3.0, 2.0], 1e-9);
    assert_eq!((light.intensity_cd.x, light.range_m, light.spot.unwrap().direction), (50.0, 9.0, Vec3::Y));
    world.warns("directional");
}

#[test]
fn skins_and_morphs_are_in_their_rest_pose() {
    let mut gltf = Gltf::triangle();
    let joints = gltf.accessor(&[[0_u8; 4]; 3], 5121, "VEC4");
    let weights = gltf.floats(&[[1.0, 0.0, 0.0, 0.0]; 3]);
    let morph = gltf.floats(&[[4.0, 0.0, 0.0]; 3]);
    let inverse = gltf.floats(&[glam::Mat4::from_translation(-Vec3::Y).to_cols_array()]);
    let primitive = &mut gltf.json["meshes"][0]["primitives"][0];
    primitive["attributes"]["JOINTS_0"] = joints.into();
    primitive["attributes"]["WEIGHTS_0"] = weights.into();
    primitive["targets"] = json!([{"POSITION": morph}]);
    gltf.json["meshes"][0]["weights"] = json!([0.5]);
    gltf.json["nodes"] = json!([{"mesh": 0, "skin": 0, "translation": [99, 0, 0]}, {"translation": [0, 4, 0]}]);
    gltf.json["skins"] = json!([{"joints": [1], "inverseBindMatrices": inverse}]);
    assert_eq!(triangles(&compile(&gltf).1), [UPRIGHT.map(|[x, y, z]| [x + 2000, y, z + 3000])]);
}

#[test]
fn a_material_arrives_whole() {
    let mut gltf = Gltf::triangle();
    let uvs = gltf.floats(&[[0.25, 0.75]; 3]);
    let colors = gltf.accessor(&[[255_u8, 0, 255]; 3], 5121, "VEC3");
    let attributes = &mut gltf.json["meshes"][0]["primitives"][0]["attributes"];
    attributes["TEXCOORD_3"] = uvs.into();
    attributes["COLOR_0"] = colors.into();
    let webp = data_uri(&encoded(&RgbaImage::from_pixel(2, 2, Rgba([10, 20, 30, 40])), ImageFormat::WebP));
    gltf.json["images"] = json!([{"uri": webp}]);
    gltf.json["samplers"] = json!([{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]);
    gltf.json["textures"] = json!([{"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}}]);
    let transform =
        json!({"KHR_texture_transform": {"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 2]}});
    gltf.paint(json!({
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": transform}, "metallicFactor": 0.25},
        "occlusionTexture": {"index": 0, "texCoord": 3, "strength": 0.5},
        "emissiveFactor": [1, 0.5, 0], "alphaMode": "BLEND", "doubleSided": true,
        "extensions": {"KHR_materials_unlit": {}, "KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    }));
    let Part { material, triangles } = only_part(&gltf);
    let (_project, world) = compile(&gltf);
    assert_eq!((material.metallic, material.roughness, material.occlusion_strength), (0.25, 1.0, 0.5));
    assert_eq!((material.emissive, material.alpha), (Vec3::new(4.0, 2.0, 0.0), AlphaMode::Blend));
    assert!(material.unlit && material.double_sided);
    let base = material.base_color_map.unwrap();
    let occlusion = material.occlusion_map.unwrap();
    assert_eq!((base.sampler.wrap, base.sampler.nearest), ([Wrap::Clamp, Wrap::Mirror], true));
    assert!(base.uv_transform.transform_point2(Vec2::new(0.5, 0.0)).abs_diff_eq(Vec2::ZERO, 1e-6));
    assert_eq!(triangles[0][0].uv[occlusion.uv_set as usize], Vec2::new(0.25, 0.75));
    assert_eq!(triangles[0][0].color, Vec4::new(1.0, 0.0, 1.0, 1.0));
    assert_eq!(world.texture(world.placements()[0].model, base.texture).mip(0)[..4], [10, 20, 30, 40]);
}

#[test]
fn specular_glossiness_maps_are_converted_texel_by_texel() {
    let mut gltf = Gltf::triangle();
    let specular =
        gltf.texture(&RgbaImage::from_fn(2, 1, |x, _| Rgba([[255, 255, 255, 255], [0, 0, 0, 55]][x as usize])));
    gltf.paint(json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": {"specularGlossinessTexture": specular}}}));
    let material = only_part(&gltf).material;
    let (_project, world) = compile(&gltf);
    let texture = world.texture(world.placements()[0].model, material.metallic_roughness_map.unwrap().texture);
    assert_eq!(texture.mip(0), [255, 0, 255, 255, 255, 200, 0, 255]);
}

#[test]
fn authored_levels_are_used_with_their_measured_error() {
    let mut gltf = Gltf::new();
    for rings in [24, 4] {
        let sphere = gltf.sphere(rings);
        gltf.node_with(sphere);
    }
    gltf.json["nodes"][0]["extensions"] = json!({"MSFT_lod": {"ids": [1]}});
    let (_project, world) = compile(&gltf);
    let [placed] = &world.placements()[..] else { panic!("one placement") };
    let lods = world.model(placed.model).lods;
    assert_eq!((lods.len(), lods[1].parts[0].index_count), (2, 48 * 3));
    assert!((0.1..0.16).contains(&lods[1].error_m), "{}", lods[1].error_m);
}

#[test]
fn faults_are_named_with_their_path() {
    type Fault = (fn(&mut Gltf), &'static [&'static str]);
    let cases: [Fault; 10] = [
        (|it| it.json["extensionsRequired"] = json!(["VENDOR_magic"]), &["scene.gltf", "requires VENDOR_magic"]),
        (|it| it.json["asset"]["version"] = "1.0".into(), &["only version 2"]),
        (|it| it.json["nodes"] = json!([{"children": [1]}, {"children": [0]}]), &["nodes[0]", "cycle"]),
        (|it| it.json["nodes"] = json!([{"children": [1]}, {"children": [2]}, {"children": [1]}]), &["cycle"]),
        (
            |it| it.json["nodes"] = (1..2000).map(|next| json!({"children": [next]})).chain([json!({})]).collect(),
            &["deeper"],
        ),
        (|it| it.json["nodes"][0]["mesh"] = 5.into(), &["nodes[0].mesh", "no meshes[5]"]),
        (|it| it.json["accessors"][0]["count"] = 25_000_000.into(), &["accessors[0]", "has only 36"]),
        (
            |it| it.json["accessors"][0] = json!({"componentType": 5126, "count": 25_000_000, "type": "VEC3"}),
            &["no data", "limit"],
        ),
        (|it| it.buffer[..4].copy_from_slice(&f32::NAN.to_le_bytes()), &["meshes[0].primitives[0]", "NaN"]),
        (
            |it| {
                it.json["images"] = json!([{"uri": "lost.png"}]);
                it.json["textures"] = json!([{"source": 0}]);
                it.paint(json!({"emissiveTexture": {"index": 0}}));
            },
            &["images[0].uri", "lost.png"],
        ),
    ];
    for (spoil, words) in cases {
        let mut gltf = Gltf::triangle();
        spoil(&mut gltf);
        Project::new().write("scene.gltf", gltf.text()).refuses("scene.gltf", words);
    }
    Project::new().write("scene.glb", &Gltf::triangle().glb()[..60]).refuses("scene.glb", &["cut off"]);
}

#[test]
fn an_image_is_refused_for_the_size_that_it_declares() {
    let mut jpeg = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    let mut jpeg = jpeg.into_inner();
    let size = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap() + 5;
    for (edge, words) in [(16_000_u16, "cannot hold 16000 by 16000"), (60_000, "an edge may have 1 to 16384")] {
        jpeg[size..size + 4].copy_from_slice([edge.to_be_bytes(); 2].as_flattened());
        let mut gltf = Gltf::triangle();
        gltf.json["images"] = json!([{"uri": data_uri(&jpeg)}]);
        gltf.json["textures"] = json!([{"source": 0}]);
        gltf.paint(json!({"emissiveTexture": {"index": 0}}));
        Project::new().write("scene.gltf", gltf.text()).refuses("scene.gltf", &["images[0]", words]);
    }
}

#[test]
fn a_mirrored_skinned_node_faces_outwards() {
    let mut gltf = Gltf::triangle();
    let joints = gltf.accessor(&[[0_u8; 4]; 3], 5121, "VEC4");
    let weights = gltf.floats(&[[1.0, 0.0, 0.0, 0.0]; 3]);
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["JOINTS_0"] = joints.into();
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["WEIGHTS_0"] = weights.into();
    gltf.json["nodes"] = json!([{"mesh": 0, "skin": 0}, {}, {"children": [0, 1], "scale": [-1, 1, 1]}]);
    gltf.json["skins"] = json!([{"joints": [1]}]);
    let [a, b, c] = only_part(&gltf).triangles[0].map(|corner| corner.position);
    assert!((b - a).cross(c - a).abs_diff_eq(Vec3::NEG_Y, 1e-3) && (a + b + c).x < 0.0);
}

#[test]
fn tangents_follow_the_texture_transform_and_morph_targets() {
    let mut gltf = Gltf::triangle();
    let mut normals = gltf.texture(&RgbaImage::from_pixel(2, 2, Rgba([128, 128, 255, 255])));
    normals["extensions"] = json!({"KHR_texture_transform": {"scale": [-1, 1]}});
    gltf.paint(json!({"normalTexture": normals}));
    assert!(only_part(&gltf).triangles[0][0].tangent.truncate().abs_diff_eq(Vec3::NEG_X, 1e-3));

    let normals = gltf.floats(&[[0.0, 0.0, 1.0]; 3]);
    let tangents = gltf.floats(&[[1.0, 0.0, 0.0, 1.0]; 3]);
    let changes = gltf.floats(&[[-1.0, 1.0, 0.0]; 3]);
    let primitive = &mut gltf.json["meshes"][0]["primitives"][0];
    primitive["attributes"]["NORMAL"] = normals.into();
    primitive["attributes"]["TANGENT"] = tangents.into();
    primitive["targets"] = json!([{"TANGENT": changes}]);
    gltf.json["meshes"][0]["weights"] = json!([1]);
    assert!(only_part(&gltf).triangles[0][0].tangent.truncate().abs_diff_eq(Vec3::Z, 1e-3));
}

#[test]
fn a_specular_map_with_other_uvs_leaves_no_pattern_in_the_base_colour() {
    let mut gltf = Gltf::triangle();
    let diffuse = gltf.texture(&RgbaImage::from_pixel(2, 1, Rgba([200, 0, 0, 255])));
    let mut specular = gltf.texture(&RgbaImage::from_fn(2, 1, |x, _| Rgba([[90, 90, 90, 255], [0; 4]][x as usize])));
    specular["extensions"] = json!({"KHR_texture_transform": {"scale": [8, 8]}});
    let maps = json!({"diffuseTexture": diffuse, "specularGlossinessTexture": specular});
    gltf.paint(json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": maps}}));
    let material = only_part(&gltf).material;
    let (_project, world) = compile(&gltf);
    let [base, rough] = [material.base_color_map, material.metallic_roughness_map]
        .map(|map| world.texture(world.placements()[0].model, map.unwrap().texture).mip(0).to_vec());
    assert_eq!(base[..4], base[4..]);
    assert_eq!([rough[1], rough[5]], [0, 255]);
}

#[test]
fn what_exporters_get_wrong_in_unused_parts_does_no_harm() {
    let mut gltf = Gltf::triangle();
    gltf.paint(
        json!({"name": 7, "extensions": [], "doubleSided": 1, "emissiveFactor": [0, 0, 0, 1], "alphaMode": null}),
    );
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_1"] = (-1).into();
    gltf.json["nodes"][0]["mesh"] = 0.0.into();
    gltf.push("materials", json!({"pbrMetallicRoughness": "none"}));
    gltf.push("accessors", json!({"count": -1}));
    gltf.push("bufferViews", json!({"buffer": 9}));
    assert_eq!(triangles(&compile(&gltf).1), [UPRIGHT]);
}
