//! Several buffers at once, against each alone.

use timberline::glam::Vec4;
use timberline::moving::{MovingManager, Transform};
use timberline::render::BufferKind::{Albedo, Class, Color, Depth, Id, Luminance, Normal};
use timberline::*;
use timberline_testkit::frozen_world;

use crate::support::*;

#[test]
fn buffers_that_are_drawn_together_equal_those_drawn_alone() {
    let world = World::open(frozen_world().join("../../version-2/world")).unwrap();
    let mut scene = WorldScene::new(&world);
    scene.set_camera(look([-60.0, -200.0, 45.0], [0.0, 0.0, 0.0]));
    let mut objects = MovingManager::new(&world);
    let mut glass = grey();
    glass.alpha = AlphaMode::Blend;
    glass.base_color = Vec4::splat(0.5);
    let pane = objects.add_model(Mesh::cube(), glass);
    objects.add(
        pane,
        Transform::from_affine(&glam::DAffine3::from_scale_rotation_translation(
            [8.0; 3].into(),
            Default::default(),
            [-50.0, -160.0, 36.0].into(),
        )),
    );
    let mut scene = Composite::new([&mut scene, &mut objects]);

    for choices in ["culling=cpu", "culling=gpu occlusion=on"] {
        let mut lighting = renderer(&format!("indirect=off {choices}"));
        let all = [Depth, Color, Id, Normal, Class, Albedo, Luminance];
        let alone = all.map(|kind| lighting.still(&mut scene, SIZE, kind).unwrap());
        let classes: std::collections::BTreeSet<_> = alone[4].classes().unwrap().iter().collect();
        assert!(
            [timberline::Class::GROUND, timberline::Class::WATER].iter().all(|it| classes.contains(&it.0)),
            "{classes:?}"
        );
        assert!(alone[0].depths().unwrap().iter().any(|&depth_m| depth_m < 50.0), "the glass is seen");
        for count in [2, all.len()] {
            let together = lighting.stills(&mut scene, SIZE, &all[..count]).unwrap();
            for (index, kind) in all[..count].iter().enumerate() {
                assert!(together[index] == alone[index], "{kind:?} among {count}, with {choices}");
            }
        }
    }
}

#[test]
fn a_still_does_not_depend_on_the_heights_of_those_before_it() {
    let site = Site::empty();
    let mut scene = WorldScene::new(&site.open());
    let mut lighting = renderer("indirect=off shadows=off");
    let mut from = |step: u32| {
        let height_m = 20.0 * f64::from(step * step + 1);
        scene.set_camera(look([0.0, 0.0, height_m], [100.0, 0.0, height_m]));
        lighting.still(&mut scene, [16, 12], Luminance).unwrap()
    };
    // More heights than a view keeps skies for.
    let rising: Vec<_> = (0..30).map(&mut from).collect();
    assert_ne!(rising[0], rising[29]);
    for step in [29, 10, 2, 6, 0, 28] {
        assert!(from(step) == rising[step as usize], "step {step}");
    }
}
