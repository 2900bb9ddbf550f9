//! OBJ and FBX, scenes on the map, and glTF as artists export it.

use glam::{DVec3, Vec2, Vec4};
use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::json;
use timberline_scene::AlphaMode;

use crate::gltf_writer::{Gltf, encoded};
use crate::mutation::{mutated, survives};
use crate::support::{Project, assert_near};

/// A wall that is 4 m wide and 3 m high, and a pentagon on the ground.
const OBJ: &str =
    "mtllib my site.mtl\no wall\nv 0 0 0\nv 4 0 0\nv 4 3 0\nv 0 3 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl brick
f 1/1 2/2 3/3 4/4\no yard\nv 0 0 0\nv 2 0 0\nv 2 0 -2\nv 1 0 -1\nv 0 0 -2\nusemtl glass\nf -5 -4 -3 -2 -1\n";
const MTL: &str = "newmtl brick\nKd 0 0 0\nmap_Kd -s 2 2 1 C:\\art\\Brick.TGA\nmap_d holes.png\nmap_Bump holes.png
newmtl glass\nKd 0.1 0.2 0.3\nd 0.25\nmap_Ke lost.png\n";

fn site() -> Project {
    let project = Project::new();
    let holes = RgbaImage::from_fn(4, 4, |x, _| Rgba(if x < 2 { [255; 4] } else { [0, 0, 0, 255] }));
    let brick = RgbaImage::from_pixel(4, 4, Rgba([200, 40, 30, 255]));
    project.write("site.obj", OBJ).write("my site.mtl", MTL).write("holes.png", encoded(&holes, ImageFormat::Png));
    project.write("textures/brick.tga", encoded(&brick, ImageFormat::Tga));
    project
}

#[test]
fn an_obj_file_has_its_objects_materials_and_textures() {
    let project = site();
    for text in [OBJ.to_owned(), format!("\u{feff}{}", OBJ.replace('\n', "\r\n")), OBJ.replace('\n', "\r")] {
        let world = project.write("site.obj", text).compile("site.obj");
        let [wall, yard] = ["wall", "yard"].map(|id| world.find("site", id));
        assert_near(wall.bounds.max, [4.0, 0.0, 3.0], 2e-3);
        assert_near(yard.bounds.max, [2.0, 2.0, 0.0], 2e-3);
        let [brick, glass] = [&wall, &yard].map(|it| world.parts(it.model, 0).remove(0));
        assert_eq!(
            (glass.triangles.len(), glass.material.alpha, glass.material.base_color),
            (3, AlphaMode::Blend, Vec4::new(0.1, 0.2, 0.3, 0.25))
        );
        assert_eq!(
            (brick.material.alpha, brick.material.base_color, brick.material.normal_map.is_some()),
            (AlphaMode::Mask(0.5), Vec4::ONE, true)
        );
        let map = brick.material.base_color_map.unwrap();
        let texels = world.texture(wall.model, map.texture);
        assert_eq!((&texels.mip(0)[..4], texels.mip(0)[11]), (&[200, 40, 30, 255][..], 0));
        let top_right = brick.triangles.iter().flatten().find(|it| it.position.x > 3.0 && it.position.z > 2.0).unwrap();
        assert!(map.uv_transform.transform_point2(top_right.uv[0]).abs_diff_eq(Vec2::new(2.0, -1.0), 1e-3));
        world.warns("the texture \"lost.png\" is missing");
    }
    project
        .write("site.obj", OBJ.replace("v 4 3", "v 4,5 3"))
        .refuses("site.obj", &["site.obj: line 5", "decimal points"]);
    project.write("site.obj", OBJ.replace("3/3", "30/3")).refuses("site.obj", &["site.obj", "damaged"]);
    project
        .write("inner/site.obj", OBJ.replace("my site", "../my site"))
        .refuses("inner/site.obj", &["outside the project"]);
}

/// Two nodes with one quad of 100 by 50 units, in a file whose unit and upward axis are given.
fn fbx(unit_cm: f64, up_axis: u32) -> String {
    let front = if up_axis == 1 {
        "2\nP: \"FrontAxisSign\", \"int\", \"Integer\", \"\",1"
    } else {
        "1\nP: \"FrontAxisSign\", \"int\", \"Integer\", \"\",-1"
    };
    format!(
        r#"; FBX 7.4.0 project file
FBXHeaderExtension: {{
FBXVersion: 7400
}}
GlobalSettings: {{
Properties70: {{
P: "UpAxis", "int", "Integer", "",{up_axis}
P: "FrontAxis", "int", "Integer", "",{front}
P: "CoordAxis", "int", "Integer", "",0
P: "UnitScaleFactor", "double", "Number", "",{unit_cm}
}}
}}
Objects: {{
Geometry: 1, "Geometry::quad", "Mesh" {{
Vertices: *12 {{
a: 0,0,0,100,0,0,100,50,0,0,50,0
}}
PolygonVertexIndex: *4 {{
a: 0,1,2,-4
}}
}}
Model: 2, "Model::near", "Mesh" {{
}}
Model: 3, "Model::far", "Mesh" {{
Properties70: {{
P: "Lcl Translation", "Lcl Translation", "", "A",1000,0,0
P: "GeometricScaling", "Vector3D", "Vector", "",2,2,2
}}
}}
Material: 4, "Material::red", "" {{
ShadingModel: "phong"
Properties70: {{
P: "DiffuseColor", "Color", "", "A",0.5,0,0
}}
}}
}}
Connections: {{
C: "OO",2,0
C: "OO",3,0
C: "OO",1,2
C: "OO",1,3
C: "OO",4,2
C: "OO",4,3
}}
"#
    )
}

#[test]
fn an_fbx_file_comes_in_metres_and_upright_with_its_instances() {
    let project = Project::new();
    for (unit_cm, up_axis, corner) in [(1.0, 1, [12.0, 0.0, 1.0]), (2.54, 2, [30.48, 2.54, 0.0])] {
        let world = project.write("a.fbx", fbx(unit_cm, up_axis)).compile("a.fbx");
        let [near, far] = ["near", "far"].map(|id| world.find("a", id));
        assert_near(far.bounds.max, corner, 2e-3);
        assert_eq!(near.model, far.model);
        assert_eq!(world.parts(near.model, 0)[0].material.base_color, Vec4::new(0.5, 0.0, 0.0, 1.0));
    }
    project.write("a.fbx", &fbx(1.0, 1)[..500]).refuses("a.fbx", &["a.fbx", "cut off"]);
}

#[test]
fn damaged_obj_and_fbx_files_give_errors_and_never_panics() {
    let project = site();
    project.write("world.toml", "models.a = 'site.obj'\nplacements = [{ file = 'site.obj' }]");
    survives(&project, "site.obj", |pick| mutated(OBJ.as_bytes(), pick));
    let text = fbx(1.0, 1);
    project.write("a.fbx", &text).write("world.toml", "models.a = 'a.fbx'\nplacements = [{ file = 'a.fbx' }]");
    survives(&project, "a.fbx", |pick| mutated(text.as_bytes(), pick));
}

#[test]
fn a_scene_stands_at_its_anchor_or_where_its_system_says() {
    let project = site();
    let place = |keys: &str| {
        project.write("world.toml", format!("[[placements]]\nfile = 'site.obj'\n{keys}")).compile("world.toml")
    };
    // On the equator a hundredth of a degree is 1,113.195 m eastwards.
    let anchored = place("at = { lon = 9.01, lat = 0, z = 408, yaw = 90 }");
    assert_eq!(anchored.report.default_origin, Some([9.0, 0.0]));
    assert_near(anchored.find("site", "wall").bounds.max, [1113.195, 4.0, 411.0], 3e-3);
    assert_near(place("at = { x = 5, y = 6 }").find("site", "wall").bounds.min, [5.0, 6.0, 0.0], 2e-3);

    // A beam along UTM's x, which lies 2.35° clockwise of the world's there. Its millimetres must survive.
    project.write(
        "site.obj",
        "o beam\nv 689563 5998536.001 10\nv 689663 5998536.001 10\nv 689663 5998536.001 10.25\nf 1 2 3",
    );
    let beam = place("crs = 'EPSG:25832'\n[world]\norigin = { lon = 11.9, lat = 54.1 }").find("site", "beam");
    assert_near(beam.bounds.size(), [99.912, 4.101, 0.25], 0.01);
    assert!(beam.bounds.center().truncate().length() < 1.0 && beam.transform.x_axis.y < 0.0);
    project
        .write("world.toml", "[[placements]]\nfile = 'site.obj'\ncrs = 4326")
        .refuses("world.toml", &["site.obj", "in degrees", "`at = "]);
}

fn as_model(gltf: &Gltf, keys: &str) -> (Project, crate::support::World) {
    let project = Project::new();
    let world = project
        .write("a.glb", gltf.glb())
        .write("world.toml", format!("models.a = {{ file = 'a.glb'{keys} }}"))
        .compile("world.toml");
    (project, world)
}

#[test]
fn a_far_node_keeps_its_shape_when_its_pivot_brings_it_home() {
    let mut gltf = Gltf::block();
    gltf.json["nodes"][0]["translation"] = json!([500_000.3, 0.0, -5_205_000.3]);
    gltf.json["nodes"][0]["scale"] = json!([0.3, 0.3, 0.3]);
    let (_project, world) = as_model(&gltf, ", pivot = 'base'");
    let [min, max] = world.model(world.named("a")).bounds.map(|corner| DVec3::from(corner.map(f64::from)));
    assert_near(max - min, [0.3, 0.9, 0.6], 1e-5);
}

#[test]
fn an_authored_level_replaces_a_node_with_its_children() {
    let mut gltf = Gltf::triangle();
    let fine = gltf.sphere(8);
    gltf.node_with(fine);
    gltf.json["nodes"] = json!([
        {"children": [1, 2], "extensions": {"MSFT_lod": {"ids": [3]}}},
        {"mesh": 1}, {"mesh": 1, "translation": [3, 0, 0]},
        {"mesh": 0, "children": [4]}, {"mesh": 0, "translation": [3, 0, 0]},
    ]);
    gltf.json["scenes"] = json!([{"nodes": [0]}]);
    let (project, world) = as_model(&gltf, "");
    let triangles = |lod| world.parts(world.named("a"), lod).iter().map(|part| part.triangles.len()).sum::<usize>();
    assert!(triangles(0) > 100 && triangles(1) == 2, "{} and {}", triangles(0), triangles(1));
    assert_eq!(project.compile("a.glb").report.placements, 1);
}

#[test]
fn blending_stays_only_where_something_is_translucent() {
    let alpha_of = |alpha: &dyn Fn(f32) -> f32, material: serde_json::Value| {
        let mut gltf = Gltf::triangle();
        let texel = |x, y| Rgba([90, 90, 90, (alpha((x as f32 - 128.0).hypot(y as f32 - 128.0)) * 255.0) as u8]);
        let mut material = material;
        material["pbrMetallicRoughness"]["baseColorTexture"] = gltf.texture(&RgbaImage::from_fn(256, 256, texel));
        gltf.paint(material);
        let (_project, world) = as_model(&gltf, "");
        assert!(world.report.warnings.is_empty());
        let material = world.parts(world.named("a"), 0).remove(0).material;
        (material.alpha, (material.base_color.w * 100.0).round())
    };
    let blend = || json!({"alphaMode": "BLEND"});
    assert_eq!(
        alpha_of(&|radius| (100.0 - radius) / 2.0, blend()),
        (AlphaMode::Mask(0.5), 100.0),
        "a leaf with a soft edge"
    );
    assert_eq!(alpha_of(&|_| 1.0, blend()).0, AlphaMode::Opaque);
    assert_eq!(
        alpha_of(&|radius| if radius < 10.0 { 0.3 } else { 1.0 }, blend()).0,
        AlphaMode::Blend,
        "a small window"
    );
    let glass = |metallic| json!({"pbrMetallicRoughness": {"metallicFactor": metallic, "roughnessFactor": 0}, "extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}});
    assert_eq!(
        [0, 1].map(|metallic| alpha_of(&|_| 1.0, glass(metallic))),
        [(AlphaMode::Blend, 8.0), (AlphaMode::Opaque, 100.0)]
    );
}
