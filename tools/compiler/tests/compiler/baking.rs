//! Mips, compression and levels of detail.

use block_compression::CompressionVariant;
use glam::{DVec3, Quat, Vec3};
use image::{Rgba, RgbaImage};
use serde_json::json;
use timberline_scene::{AlphaMode, TextureFormat};

use crate::gltf_writer::Gltf;
use crate::support::{Part, Project, World, contents, random};

/// The mips of a base colour map, as a GPU would decode them.
fn mips(image: &RgbaImage, alpha_mode: &str) -> (TextureFormat, Vec<RgbaImage>) {
    let mut gltf = Gltf::triangle();
    let project = Project::new();
    let texture = gltf.texture(image);
    gltf.paint(json!({"pbrMetallicRoughness": {"baseColorTexture": texture}, "alphaMode": alpha_mode}));
    let world = project.write("scene.glb", gltf.glb()).compile("scene.glb");
    let texture = world.texture(world.placements()[0].model, 0);
    let decode = |mip| {
        let [width, height] = texture.mip_size_px(mip);
        let variant = match texture.format {
            TextureFormat::Bc1Srgb => CompressionVariant::BC1,
            TextureFormat::Bc3Srgb => CompressionVariant::BC3,
            _ => return RgbaImage::from_raw(width, height, texture.mip(mip).to_vec()).unwrap(),
        };
        let mut padded = RgbaImage::new(width.next_multiple_of(4), height.next_multiple_of(4));
        block_compression::decode::decompress_blocks_as_rgba8(
            variant,
            padded.width(),
            padded.height(),
            texture.mip(mip),
            &mut padded,
        );
        image::imageops::crop_imm(&padded, 0, 0, width, height).to_image()
    };
    (texture.format, (0..texture.mips).map(decode).collect())
}

#[test]
fn mips_average_light_and_not_srgb_numbers() {
    let checks = RgbaImage::from_fn(130, 70, |x, y| Rgba(if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] }));
    let (format, mips) = mips(&checks, "MASK");
    assert_eq!((format, mips.len()), (TextureFormat::Bc1Srgb, 8));
    assert!(mips[1..].iter().flat_map(RgbaImage::pixels).all(|pixel| pixel[1].abs_diff(188) <= 3));
}

/// The share of a repeating texture that passes the alpha test at this level of detail, filtered as a GPU does.
fn shown(mips: &[RgbaImage], lod: f32) -> f32 {
    let mut random = random(3 << 32);
    let passing = (0..20_000).filter(|_| {
        let [u, v] = [(); 2].map(|()| random() as f32);
        let [finer, coarser] = [lod.floor(), lod.ceil()].map(|level| {
            let mip = &mips[(level as usize).min(mips.len() - 1)];
            let [x, y] = [(u, mip.width()), (v, mip.height())].map(|(along, edge)| (along + 1.0) * edge as f32 - 0.5);
            let alpha = |right: u32, down: u32| {
                f32::from(mip[((x as u32 + right) % mip.width(), (y as u32 + down) % mip.height())][3])
            };
            let row = |down| alpha(0, down) + (alpha(1, down) - alpha(0, down)) * x.fract();
            row(0) + (row(1) - row(0)) * y.fract()
        });
        finer + (coarser - finer) * lod.fract() >= 127.5
    });
    passing.count() as f32 / 20_000.0
}

#[test]
fn a_cut_out_keeps_its_cover_at_every_distance() {
    type Pattern = (u32, fn(u32, u32) -> bool, f32, usize);
    let patterns: [Pattern; 4] = [
        (64, |x, _| x % 4 == 0, 0.25, 1),
        (256, |x, _| x % 4 == 0, 0.25, 1),
        (64, |x, y| x < 6 || y < 6, 0.179, 3),
        (256, |x, y| x.abs_diff(128).pow(2) + y.abs_diff(128).pow(2) < 8100, 0.388, 6),
    ];
    for (edge, is_opaque, right, least_mips) in patterns {
        let image = RgbaImage::from_fn(edge, edge, |x, y| Rgba([0, 200, 0, if is_opaque(x, y) { 255 } else { 0 }]));
        let mips = mips(&image, "MASK").1;
        assert!(mips.len() >= least_mips, "{} mips for {right}", mips.len());
        for lod in (0..20).map(|half| half as f32 / 2.0) {
            let share = shown(&mips, lod);
            assert!((share / right - 1.0).abs() < 0.15, "{share} and not {right} at level {lod} of {edge}");
        }
    }
}

#[test]
fn colours_of_one_brightness_keep_their_hues() {
    for [first, second] in [[[255, 0, 0], [0, 255, 0]], [[0, 255, 0], [0, 0, 255]], [[200, 100, 40], [40, 100, 200]]] {
        for mode in ["OPAQUE", "BLEND"] {
            let stripes = RgbaImage::from_fn(128, 128, |x, _| {
                let [red, green, blue] = if (x + 2) / 8 % 2 == 0 { first } else { second };
                Rgba([red, green, blue, 200])
            });
            for (found, right) in mips(&stripes, mode).1[0].pixels().zip(stripes.pixels()) {
                assert!(
                    (0..3).all(|channel| found[channel].abs_diff(right[channel]) <= 8),
                    "{found:?} is not {right:?}"
                );
            }
        }
    }
}

#[test]
fn transparent_magenta_never_bleeds() {
    let inside = |x: u32, y: u32| x.abs_diff(64).pow(2) + y.abs_diff(64).pow(2) < 900;
    let disc =
        RgbaImage::from_fn(128, 128, |x, y| Rgba(if inside(x, y) { [0, 200, 0, 255] } else { [255, 0, 255, 0] }));
    for mode in ["MASK", "BLEND"] {
        let (format, mips) = mips(&disc, mode);
        assert_eq!(format, TextureFormat::Bc3Srgb);
        assert!(
            mips.iter().flat_map(RgbaImage::pixels).all(|pixel| pixel[0] < 9 && pixel[2] < 9 && pixel[1] > 190),
            "{mode}"
        );
    }
}

#[test]
fn a_chain_gets_coarser_and_tells_its_error() {
    let mut gltf = Gltf::new();
    let project = Project::new();
    let sphere = gltf.sphere(48);
    gltf.node_with(sphere);
    let world = project.write("scene.glb", gltf.glb()).compile("scene.glb");
    let model = world.placements()[0].model;
    let lods = world.model(model).lods;
    assert!(lods.len() >= 5 && lods.last().unwrap().parts[0].index_count < 600, "{lods:?}");
    for (number, lod) in lods.iter().enumerate().skip(1) {
        let middles = world
            .parts(model, number)
            .remove(0)
            .triangles
            .into_iter()
            .map(|it| it.iter().map(|corner| corner.position / 3.0).sum());
        let true_m = middles.map(|middle: Vec3| 1.0 - middle.length()).fold(0.0, f32::max);
        assert!((0.4..4.0).contains(&(lod.error_m / true_m)), "level {number} claims {} and has {true_m}", lod.error_m);
    }
}

#[test]
fn a_texture_that_is_mirrored_from_ring_to_ring_does_not_smear_at_the_near_levels() {
    let mut gltf = Gltf::new();
    let project = Project::new();
    let mut positions = Vec::new();
    let mut uvs = Vec::new();
    for (ring, side) in (0..12).flat_map(|ring| (0..24).map(move |side| (ring, side))) {
        for [across, up] in [[0, 0], [1, 1], [1, 0], [0, 0], [0, 1], [1, 1]] {
            let turns = (side + across) as f32 / 24.0;
            let (sine, cosine) = (turns.fract() * std::f32::consts::TAU).sin_cos();
            positions.push([0.4 * cosine, (ring + up) as f32, 0.4 * sine]);
            uvs.push([turns, ((ring + up) % 2) as f32]);
        }
    }
    let attributes = json!({"POSITION": gltf.floats(&positions), "TEXCOORD_0": gltf.floats(&uvs)});
    gltf.node_with(json!({"attributes": attributes}));
    let bark = gltf.texture(&RgbaImage::from_fn(16, 16, |_, y| Rgba([y as u8 * 16, 80, 0, 255])));
    gltf.paint(json!({"pbrMetallicRoughness": {"baseColorTexture": bark}}));
    let world = project.write("scene.glb", gltf.glb()).compile("scene.glb");
    let trunk = world.parts(world.placements()[0].model, 1).remove(0);
    for corners in &trunk.triangles {
        let rows = corners.map(|corner| corner.uv[0].y > 0.5);
        assert!(rows.contains(&true) && rows.contains(&false), "{corners:?}");
    }
}

/// A trunk in one node, and in another a crown of 3,000 cards in clumps.
fn tree() -> Gltf {
    let mut gltf = Gltf::block();
    let mut random = random(1);
    gltf.json["nodes"][0]["scale"] = json!([0.4, 3, 0.15]);
    gltf.paint(json!({"alphaMode": "MASK"}));
    let mut point = move || DVec3::from([(); 3].map(|()| random() * 2.0 - 1.0)).as_vec3();
    let mut positions = Vec::new();
    let mut uvs = Vec::new();
    for _ in 0..60 {
        let clump = point().normalize() * 3.5;
        for _ in 0..50 {
            let middle = clump + point() * 0.7;
            let turn = Quat::from_scaled_axis(point() * 3.0);
            for [u, v] in [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 0.0], [1.0, 1.0], [0.0, 1.0]] {
                positions.push((middle + turn * Vec3::new(u - 0.5, v - 0.5, 0.0) * 0.4).to_array());
                uvs.push([u, v]);
            }
        }
    }
    let attributes = json!({"POSITION": gltf.floats(&positions), "TEXCOORD_0": gltf.floats(&uvs)});
    let crown = gltf.node_with(json!({"attributes": attributes}));
    gltf.json["nodes"][crown]["translation"] = json!([0, 8, 0]);
    let leaf = gltf.texture(&RgbaImage::from_fn(16, 16, |x, _| Rgba([0, 200, 0, if x < 8 { 255 } else { 0 }])));
    gltf.paint(json!({"pbrMetallicRoughness": {"baseColorTexture": leaf}, "alphaMode": "MASK", "doubleSided": true}));
    gltf
}

/// The share of parallel rays, from all around, that meet the opaque half of a card.
fn bulk(leaves: &Part) -> f64 {
    let mut random = random(2 << 32);
    let hits = (0..3000).filter(|_| {
        let turn = Quat::from_rotation_x(random() as f32) * Quat::from_rotation_z(random() as f32 * 6.3);
        let ray = glam::Vec2::new(random() as f32, random() as f32) * 11.0 - 5.5;
        let turn = glam::Mat3::from_quat(turn);
        leaves.triangles.iter().any(|corners| {
            let [a, b, c] = corners
                .map(|corner| turn * (corner.position - Vec3::Z * 8.0))
                .map(|at| glam::Vec2::new(at.x, at.z) - ray);
            let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            let weights = weights / weights.element_sum();
            weights.min_element() >= 0.0 && weights.dot(corners.map(|corner| corner.uv[0].x).into()) < 0.5
        })
    });
    hits.count() as f64 / 3000.0
}

#[test]
fn a_crown_of_cards_keeps_its_bulk_down_to_a_few_hundred_triangles() {
    let project = Project::new();
    let world = project
        .write("oak.glb", tree().glb())
        .write("world.toml", "models.oak = { file = 'oak.glb', tree = true }")
        .compile("world.toml");
    let oak = world.named("oak");
    let model = world.model(oak);
    let [trunk, leaves] = &world.parts(oak, 0)[..] else { panic!("two parts") };
    assert_eq!(
        (trunk.triangles.len(), trunk.material.alpha, trunk.material.translucency),
        (12, AlphaMode::Opaque, 0.0)
    );
    let sway = leaves.material.sway.unwrap();
    assert!(leaves.material.translucency > 0.0 && trunk.material.sway.unwrap().lean_m == sway.lean_m);
    assert!(model.margin_m >= sway.lean_m + sway.flutter_m);
    assert!((model.lods[0].parts[1].uv_per_m - 2.5).abs() < 0.01);

    let meshes = (1..model.lods.len())
        .filter_map(|lod| world.parts(oak, lod).pop())
        .filter(|part| part.material.imposter.is_none());
    let full = bulk(leaves);
    let mut fewest = usize::MAX;
    for part in meshes {
        fewest = part.triangles.len();
        assert!((bulk(&part) / full - 1.0).abs() < 0.12, "{fewest} triangles cover {}, not {full}", bulk(&part));
    }
    assert!(fewest < 700, "{fewest}");
}

#[test]
fn thin_branches_under_leaves_keep_their_area_at_every_level() {
    let mut gltf = tree();
    let mut positions = Vec::new();
    for branch in 0..40 {
        let turn = Quat::from_rotation_y(branch as f32 * 2.4) * Quat::from_rotation_x(0.3 + branch as f32 * 0.03);
        let corner = |side: u32, ring: u32| {
            let around = glam::Vec2::from_angle((side % 5) as f32 * std::f32::consts::TAU / 5.0) * 0.02;
            (Vec3::Y * 7.0 + turn * Vec3::new(around.y, 0.3 + 0.8 * ring as f32, around.x)).to_array()
        };
        for (side, ring) in (0..20).map(|quad| (quad % 5, quad / 5)) {
            positions.extend([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]].map(|[s, r]| corner(side + s, ring + r)));
        }
    }
    let attributes = json!({"POSITION": gltf.floats(&positions)});
    gltf.node_with(json!({"attributes": attributes}));
    gltf.paint(json!({"pbrMetallicRoughness": {"baseColorFactor": [0.25, 0.1, 0.0, 1.0]}}));
    let project = Project::new();
    let toml = "models.oak = { file = 'oak.glb', tree = true }";
    let world = project.write("oak.glb", gltf.glb()).write("world.toml", toml).compile("world.toml");
    let oak = world.named("oak");
    let branches = |lod| {
        let parts = world.parts(oak, lod).into_iter().filter(|part| part.material.base_color.x == 0.25);
        let area_m2 = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).length() / 2.0;
        let areas_m2 = parts.flat_map(|part| part.triangles).map(|it| area_m2(it.map(|corner| corner.position)));
        areas_m2.fold((0, 0.0), |(count, sum_m2), area_m2| (count + 1, sum_m2 + area_m2))
    };
    let levels: Vec<_> = (0..world.model(oak).lods.len() - 1).map(branches).collect();
    assert!(levels.iter().all(|level| (0.6..1.1).contains(&(level.1 / levels[0].1))), "{levels:?}");
    assert!(levels[0].0 == 1600 && levels.last().unwrap().0 < 200, "{levels:?}");
}

#[test]
fn what_is_identical_is_stored_once() {
    let mut gltf = Gltf::triangle();
    let project = Project::new();
    let texture = gltf.texture(&RgbaImage::from_pixel(8, 8, Rgba([9; 4])));
    gltf.paint(json!({"emissiveTexture": texture}));
    project.write("a.glb", gltf.glb()).write("b.gltf", gltf.text());
    let copy = gltf.json["meshes"][0]["primitives"][0].clone();
    gltf.node_with(copy);
    project
        .write("twice.glb", gltf.glb())
        .write("world.toml", "models = { a = 'a.glb', b = 'b.gltf' }\n[[placements]]\nfile = 'twice.glb'");
    let World { report, .. } = project.compile("world.toml");
    let count = |folder| contents(&project.path("out").join(folder)).len();
    assert_eq!((count("meshes"), count("textures"), report.placements, report.assets_baked), (1, 1, 2, 4));
}
