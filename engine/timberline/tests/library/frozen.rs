//! What was stored in each format version. These files never change, and every later build must pass this.
//!
//! The expected values are in `data/references/version-N.json`. They come from the released command, and none of them
//! depends on lighting.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use timberline::glam::{DVec2, dvec3};
use timberline::moving::{MovingManager, Transform};
use timberline::render::BufferKind;
use timberline::*;
use timberline_testkit::{frozen_world, root};
use xxhash_rust::xxh3::Xxh3;

use crate::support::{look, renderer};

const SIZE_PX: [u32; 2] = [64, 36];
/// In [`Released::pixels`]: sky, ground or water; and leaves, whose outline a better renderer may change.
const NOTHING: i32 = -1;
const FOLIAGE: i32 = -2;

/// GUID, model, layer, tag, and the position followed by the corners of the bounds.
type Placement = (String, String, String, Option<String>, [f64; 9]);

#[derive(Deserialize)]
struct Released {
    placements: Vec<Placement>,
    trees: Trees,
    heights: Vec<[f64; 3]>,
    /// For each pixel, an index into `placements` or one of the constants.
    pixels: Vec<Vec<i32>>,
    depths: Vec<Vec<Option<f32>>>,
}

#[derive(Deserialize)]
struct Trees {
    count: usize,
    guid_sum: String,
    /// Of the position and the size of the bounds, each times the GUID modulo 7, less 3.
    weighted_sums: [f64; 6],
}

fn stored(version: u32) -> PathBuf {
    root().join(format!("data/worlds/version-{version}"))
}

fn expected_values(version: u32) -> PathBuf {
    root().join(format!("data/references/version-{version}.json"))
}

fn assert_same_placements(world: &World, released: &Released) {
    let mut all: Vec<_> = world.query().in_all_layers().with_details().all().map(Result::unwrap).collect();
    all.sort_by_key(|found| found.guid);
    assert_eq!(all.len(), released.placements.len());
    for (found, (guid, model, layer, tag, numbers)) in all.iter().zip(&released.placements) {
        let layer_name = &world.index().description.layers[found.cell.layer as usize].name;
        assert_eq!(
            (&format!("{:016x}", found.guid), &*found.model_name, layer_name, &found.tag),
            (guid, &**model, layer, tag)
        );
        let points = [found.transform.translation, found.bounds.min, found.bounds.max].map(|point| point.to_array());
        assert!(points.as_flattened().iter().zip(numbers).all(|(a, b)| (a - b).abs() < 0.003), "{guid}: {points:?}");
    }
}

fn assert_same_ground_and_trees(world: &World, version: u32, released: &Released) {
    let mut ground = Ground::open(world).unwrap();
    for &[x, y, z] in &released.heights {
        assert!((ground.height(DVec2::new(x, y)).unwrap().unwrap() - z).abs() < 1e-3);
    }
    let mut trees: Vec<_> = ground.plants(|_| true).map(Result::unwrap).collect();
    // Since version 2 an object clears only its footprint, so a recompile adds a few trees close to objects.
    let frozen = Ground::open(&World::open(stored(version).join("world")).unwrap()).unwrap();
    let frozen: BTreeSet<_> = frozen.plants(|_| true).map(|tree| tree.unwrap().guid).collect();
    for added in trees.extract_if(.., |tree| !frozen.contains(&tree.guid)) {
        let near = world.query().in_all_layers().in_sphere(added.transform.translation, 5.0);
        assert!(near.count() > 0, "a new tree at {}", added.transform.translation);
    }
    let guid_sum = trees.iter().fold(0, |sum: u64, tree| sum.wrapping_add(tree.guid));
    assert_eq!((trees.len(), &format!("{guid_sum:016x}")), (released.trees.count, &released.trees.guid_sum));
    for (index, expected) in released.trees.weighted_sums.into_iter().enumerate() {
        let number = |tree: &Plant| [tree.transform.translation, tree.bounds.size()][index / 3][index % 3];
        let sum: f64 = trees.iter().map(|tree| ((tree.guid % 7) as f64 - 3.0) * number(tree)).sum();
        assert!((sum - expected).abs() < 0.05, "sum {index} is {sum}");
    }
}

/// Leaves its batches out.
struct Undrawn;

impl render::Technique for Undrawn {
    fn draw(&mut self, _: &mut render::Run<'_, '_>) -> render::Result<()> {
        Ok(())
    }
}

fn assert_same_depths_and_ids(world: &World, camera: Camera, released: &Released) {
    let mut scene = WorldScene::new(world);
    scene.set_camera(camera);
    let mut lighting = renderer("wind=off");
    // The first release showed the ground or the sky where it had thinned trees out. A recompile puts the canopy there.
    lighting.register(BatchKind::CANOPY, Undrawn).unwrap();
    let [ids, depths] =
        [BufferKind::Id, BufferKind::Depth].map(|kind| lighting.still(&mut scene, SIZE_PX, kind).unwrap());
    let classify = |&guid: &u64| {
        let is_solid = |it: &Placement| it.0 == format!("{guid:016x}") && it.1 != "bush";
        let index = released.placements.iter().position(is_solid);
        index.map_or(if guid == 0 { NOTHING } else { FOLIAGE }, |index| index as i32)
    };
    let drawn = ids.ids().unwrap().iter().map(classify).zip(depths.depths().unwrap());
    let expected = released.pixels.iter().flatten().zip(released.depths.iter().flatten());
    let mut foliage = [0, 0];
    let mut wrong = 0;
    for ((pixel, &depth_m), (&expected, expected_m)) in drawn.zip(expected) {
        foliage[0] += usize::from(pixel == FOLIAGE);
        foliage[1] += usize::from(expected == FOLIAGE);
        let is_near = expected_m.map_or(depth_m.is_infinite(), |it| (depth_m - it).abs() < 0.02 * it);
        wrong += usize::from(pixel != FOLIAGE && expected != FOLIAGE && (pixel != expected || !is_near));
    }
    // Another driver, or another terrain LOD, may move an edge across a pixel's centre. SwiftShader rounds vertices 16 times
    // as coarsely, and the ground gives way by as much more.
    let most_wrong = if lighting.gpu().info().subpixel_bits < 8 { 24 } else { 12 };
    assert!(wrong <= most_wrong, "{wrong} pixels differ");
    assert!(foliage[0].abs_diff(foliage[1]) * 3 < foliage[1], "foliage covers {foliage:?} pixels");
}

fn assert_hiker_walks(world: &World) {
    let mut objects = MovingManager::new(world);
    let model = objects.load_model("hiker").unwrap();
    let hiker = objects.add(model, Transform::at(dvec3(0.0, -21.0, 5.5)));
    objects.animator(hiker).unwrap().play("Walk", 0.0).unwrap();
    let mut scene = WorldScene::new(world);
    scene.set_camera(look([0.0, -24.0, 7.0], [0.0, 0.0, 3.0]));
    let mut lighting = renderer("wind=off");
    let [first, second] = [0.0, 0.3].map(|elapsed_s| {
        objects.advance(elapsed_s);
        let depths =
            lighting.still(&mut Composite::new([&mut scene, &mut objects]), SIZE_PX, BufferKind::Depth).unwrap();
        Vec::from_iter(depths.depths().unwrap().iter().map(|&depth_m| depth_m < 5.0))
    });
    assert!(first.iter().filter(|&&is_hiker| is_hiker).count() > 30 && first != second);
}

fn assert_is_as_released(world: &World, version: u32, camera: Camera) {
    let released = serde_json::from_slice(&std::fs::read(expected_values(version)).unwrap()).unwrap();
    assert_same_placements(world, &released);
    assert_same_ground_and_trees(world, version, &released);
    assert_same_depths_and_ids(world, camera, &released);
    assert_hiker_walks(world);
}

fn assert_has_all_of_version_2(world: &World) {
    assert_is_as_released(world, 2, look([0.0, -30.0, 34.0], [0.0, 0.0, 2.0]));
    let settings = world.index().description.settings.clone();
    assert_eq!((settings.sun_lux, settings.cloud_cover, settings.wave_height_m), (Some(9e4), Some(0.2), Some(0.5)));
    assert!(settings.credits == ["Made up"] && settings.planet_radius_m().is_some());

    let mut attributes = Attributes::open(&settings, |file| world.files().open(file)).unwrap();
    let gate = world.query().with_details().with_id("things", "gate").next().unwrap().unwrap();
    let row = attributes.of(gate.origin.unwrap()).unwrap();
    assert_eq!(row.iter().map(|it| &*it.text).collect::<BTreeSet<_>>(), ["1921", "parish"].into());
    let editor = Editor::open(world, Some(&stored(2).join("source/world.edits.toml"))).unwrap();
    assert_eq!(editor.edits().unwrap(), [(gate.guid, None)]);

    // From afar the houses are stand-ins, and the bushes a canopy.
    let mut scene = WorldScene::new(world);
    scene.set_camera(look([30.0, 39.0, 1500.0], [30.0, 40.0, 0.0]));
    let mut lighting = renderer("");
    let ids = lighting.still(&mut scene, [360, 360], BufferKind::Id).unwrap();
    let houses: BTreeSet<_> = world.query().model("building").all().map(|found| found.unwrap().guid).collect();
    assert!(houses.iter().filter(|house| ids.ids().unwrap().contains(house)).count() > 20);
    let classes = lighting.still(&mut scene, [360, 360], BufferKind::Class).unwrap();
    assert!(classes.classes().unwrap().iter().filter(|&&class| class == Class::TREE.0).count() > 200);
    assert!(world.take_faults().is_empty());
}

fn assert_has_all_of_version_1(world: &World) {
    assert_is_as_released(world, 1, look([0.0, -24.0, 7.0], [0.0, 0.0, 3.0]));
    let settings = world.index().description.settings.clone();
    assert_eq!((settings.sun_deg, settings.ev100, settings.sea_level_m), (Some([220.0, 35.0]), Some(14.0), Some(-0.5)));
    assert!(settings.sky.is_some() && settings.camera.is_some() && world.index().totals.lights > 0);

    let editor = Editor::open(world, Some(&frozen_world().with_file_name("source/edits.toml"))).unwrap();
    assert_eq!(editor.edits().unwrap(), [(0x51a5_c065_20c2_588b, None), (0x7610_4fbb_9357_0801, None)]);
    assert!(world.take_faults().is_empty());
}

/// Names and contents, in order.
fn hash(path: &Path, hasher: &mut Xxh3) {
    hasher.update(path.file_name().unwrap().as_encoded_bytes());
    if path.is_dir() {
        let mut entries: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        entries.sort();
        entries.iter().for_each(|entry| hash(entry, hasher));
    } else {
        hasher.update(&std::fs::read(path).unwrap());
    }
}

#[test]
fn the_frozen_files_have_not_changed() {
    for (version, expected) in [(1, "b56de54bec95254b"), (2, "28625b2c7d1b901b")] {
        let mut hasher = Xxh3::new();
        hash(&stored(version), &mut hasher);
        hash(&expected_values(version), &mut hasher);
        assert_eq!(format!("{:016x}", hasher.digest()), expected, "restore them; they stand for users' files");
    }
}

const CHECKS: [fn(&World); 2] = [assert_has_all_of_version_1, assert_has_all_of_version_2];

#[test]
fn the_compiled_worlds_open_and_draw() {
    for (version, check) in (1..).zip(CHECKS) {
        let folder = stored(version).join("world");
        assert_eq!(timberline_format::verify(&folder).len(), 0);
        check(&World::open(folder).unwrap());
    }
}

#[test]
fn their_sources_and_edits_compile_to_the_same_worlds() {
    for (version, check) in (1..).zip(CHECKS) {
        let folder = tempfile::tempdir().unwrap();
        let source = stored(version).join("source/world.toml");
        let report = timberline_compiler::compile(&source, folder.path(), &Default::default(), &|_| {}).unwrap();
        assert_eq!(report.warnings, [""; 0]);
        check(&World::open(folder.path()).unwrap());
    }
}
