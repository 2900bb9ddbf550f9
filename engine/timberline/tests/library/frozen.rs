//! What was stored in format version 1. These files never change, and every later build must pass this.

use timberline::glam::dvec3;
use timberline::moving::{MovingManager, Transform};
use timberline::render::BufferKind;
use timberline::*;
use timberline_testkit::{assert_matches_reference, frozen_world};

use crate::support::renderer;

const PLACEMENTS: usize = 49;
const GATE: u64 = 0x51a5_c065_20c2_588b;

fn assert_is_whole(world: &World, reference: &str) {
    assert_eq!(world.query().in_all_layers().all().map(Result::unwrap).count(), PLACEMENTS);
    let moved = world.query().with_details().with_id("things", "gate").next().unwrap().unwrap();
    assert_eq!((moved.guid, moved.tag.as_deref(), moved.transform.translation.x.round()), (GATE, Some("north"), 9.0));
    let edits =
        Editor::open(world, Some(&frozen_world().with_file_name("source/edits.toml"))).unwrap().edits().unwrap();
    assert!(edits.len() == 2 && edits.iter().all(|(_, stale)| stale.is_none()));

    let (mut scene, mut objects) = (WorldScene::new(world), MovingManager::new(world));
    let (model, place) = (objects.load_model("hiker").unwrap(), dvec3(1.5, -16.0, 0.0));
    let hiker = objects.add(
        model,
        Transform::at(place.with_z(Ground::open(world).unwrap().height(place.truncate()).unwrap().unwrap())),
    );
    objects.animator(hiker).unwrap().play("Walk", 0.0).unwrap();
    objects.advance(0.2);
    let both = &mut Composite::new([&mut scene, &mut objects]);
    let picture = renderer("samples=4").still(both, [320, 180], BufferKind::Color).unwrap();
    assert_matches_reference(reference, [320, 180], picture.rgba8().unwrap());
    assert!(world.take_faults().is_empty());
}

#[test]
fn the_compiled_world_opens_and_draws() {
    assert_eq!(timberline_format::verify(&frozen_world()).len(), 0);
    assert_is_whole(&World::open(frozen_world()).unwrap(), "version-1");
}

#[test]
fn its_sources_and_edits_compile_to_the_same_world() {
    let (folder, source) = (tempfile::tempdir().unwrap(), frozen_world().with_file_name("source/world.toml"));
    let report = timberline_compiler::compile(&source, folder.path(), &Default::default(), &|_| {}).unwrap();
    assert_eq!(report.warnings, [""; 0]);
    // It has a picture of its own, since a better baker may choose other levels of detail.
    assert_is_whole(&World::open(folder.path()).unwrap(), "version-1-recompiled");
}
