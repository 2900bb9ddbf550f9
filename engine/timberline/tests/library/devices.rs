//! Worlds on a device that is lost, and on one that passes for a card.

use timberline::glam::{DAffine3, DVec3};
use timberline::moving::{MovingManager, Transform};
use timberline::overlay::Overlay;
use timberline::render::{Gpu, GpuOptions, Settings, lighting_parser};
use timberline::*;

use crate::support::*;

#[test]
fn a_world_its_unsaved_edits_and_moving_objects_come_back_after_a_lost_device() {
    let site = Site::new("hiker = 'hiker.glb'\n[terrain]", "x,y\n0,0\n");
    let world = site.open();
    let editor = Editor::open(&world, Some(&site.path("world.edits.toml"))).unwrap();
    let mut transaction = editor.begin().unwrap();
    transaction.create("post", &DAffine3::from_translation(DVec3::X * 4.0), None).unwrap();
    transaction.commit();
    let (mut scene, mut objects) = (WorldScene::new(&world), MovingManager::new(&world));
    scene.set_camera(look([0.0, -12.0, 4.0], [0.0, 0.0, 1.0]));
    let hiker = objects.load_model("hiker").unwrap();
    objects.add(hiker, Transform::at(DVec3::X * -3.0));
    let mut both = Composite::new([&mut scene, &mut objects]);

    let mut lighting = renderer("");
    lighting.add_plugin(Overlay::default().plugin());
    let before = colors(&mut lighting, &mut both);
    for _ in 0..2 {
        lighting.draw(&mut both, SIZE).unwrap();
        lighting.gpu().simulate_loss();
        assert!(lighting.draw(&mut both, SIZE).unwrap_err().is_device_lost());
        lighting.recover().unwrap();
        assert_eq!(seen(&mut lighting, &mut both).len(), 3);
        assert!(colors(&mut lighting, &mut both) == before && editor.is_unsaved());
    }
}

/// `tools/dev` runs it under GPU-assisted validation too.
#[test]
fn a_cards_default_settings_validate() {
    let mut options = GpuOptions::validating(true);
    options.as_card = true;
    let mut lighting = lighting_parser(&Gpu::new(&options).unwrap(), Settings::default()).unwrap();
    let mut scene = WorldScene::new(&World::open(timberline_testkit::frozen_world()).unwrap());
    assert!(seen(&mut lighting, &mut scene).len() > 10);
    (0..3).for_each(|_| lighting.draw(&mut scene, [64, 36]).unwrap());
    lighting.finish().unwrap();
    let passes = Vec::from_iter(lighting.stats().passes.iter().map(|pass| pass.name));
    assert!(["cull", "occlusion", "antialias", "bloom"].iter().all(|name| passes.contains(name)), "{passes:?}");
}
