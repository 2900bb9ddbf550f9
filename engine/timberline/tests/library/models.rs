//! The models of moving objects: their ids, their removal, and recompiles.

use timberline::glam::DVec3;
use timberline::moving::{Error, MovingManager, Physics, Transform, Trigger};
use timberline::*;

use crate::support::*;

#[test]
fn another_managers_ids_name_nothing() {
    let world = Site::empty().open();
    let (mut own, mut other) = (MovingManager::new(&world), MovingManager::new(&world));
    let [cube, other_cube] = [&mut own, &mut other].map(|objects| objects.add_model(Mesh::cube(), grey()));
    let (object, foreign) = (own.add(cube, Transform::IDENTITY), other.add(other_cube, Transform::IDENTITY));
    own.set_transform(foreign, Transform::at(DVec3::X));
    assert!(!own.remove(foreign) && own.transform(object) == Some(Transform::IDENTITY));
    assert!(matches!(own.remove_model(other_cube), Err(Error::Removed)));
    let add = std::panic::AssertUnwindSafe(|| own.add(other_cube, Transform::IDENTITY));
    assert!(std::panic::catch_unwind(add).is_err() && own.len() == 1);
}

#[test]
fn a_removed_model_gives_its_mesh_back() {
    let site = Site::empty();
    let (world, mut resources) = (site.open(), Resources::default());
    let mut objects = MovingManager::new(&world);
    let cube = Mesh::cube();
    let indices = std::sync::Arc::<[u8]>::from(cube.packed_indices());
    let streams = VertexStream::ALL.map(|stream| cube.stream(stream).to_vec().into());
    let mesh = Mesh::from_streams(streams, Bytes::from_owner(indices.clone()), *cube.uv_ranges());
    let model = objects.add_model(mesh.unwrap(), grey());
    let object = objects.add(model, Transform::IDENTITY);
    assert_eq!(list(&world, &mut resources, &mut objects).visible(), 1);
    assert!(matches!(objects.remove_model(model), Err(Error::InUse { objects: 1 })));

    objects.remove(object);
    objects.remove_model(model).unwrap();
    assert_eq!(list(&world, &mut resources, &mut objects).visible(), 0);
    assert_eq!(std::sync::Arc::strong_count(&indices), 1);
    assert!(objects.add_model(Mesh::cube(), grey()) != model && objects.remove_model(model).is_err());
}

#[test]
fn an_object_that_has_come_to_rest_is_culled_by_its_own_size() {
    let site = Site::empty();
    let (world, mut resources) = (site.open(), Resources::default());
    let mut objects = MovingManager::new(&world);
    let cube = objects.add_model(Mesh::cube(), grey());
    let object = objects.add(cube, Transform::IDENTITY);
    objects.advance(0.1);
    objects.set_transform(object, Transform::at(DVec3::Y * -500.0));
    assert_eq!(list(&world, &mut resources, &mut objects).visible(), 1, "it may be drawn anywhere on its way");
    objects.advance(0.1);
    assert_eq!(list(&world, &mut resources, &mut objects).visible(), 0);
}

#[test]
fn a_clip_repeats_again_after_it_was_played_once_and_weights_blend() {
    let site = Site::new("hiker = 'hiker.glb'", "x,y\n0,-500\n");
    let mut objects = MovingManager::new(&site.open());
    let model = objects.load_model("hiker").unwrap();
    let hiker = objects.add(model, Transform::IDENTITY);
    let animator = objects.animator(hiker).unwrap();
    let (clip, duration_s) =
        animator.clips().map(|(name, length)| (name.to_owned(), f64::from(length))).last().unwrap();
    let bones: Vec<_> = animator.bones().map(str::to_owned).collect();
    let pose =
        |objects: &MovingManager| bones.iter().map(|it| objects.bone_transform(hiker, it).unwrap()).collect::<Vec<_>>();
    let at_rest = pose(&objects);

    objects.animator(hiker).unwrap().play_once(&clip, 0.0).unwrap();
    objects.advance(duration_s * 1.1);
    assert!(!objects.animator(hiker).unwrap().is_playing(&clip));
    objects.animator(hiker).unwrap().play(&clip, 0.0).unwrap();
    let before = pose(&objects);
    objects.advance(duration_s * 0.2);
    let whole = pose(&objects);
    assert!(objects.animator(hiker).unwrap().is_playing(&clip) && whole != before);

    objects.animator(hiker).unwrap().set_weight(&clip, 0.5).unwrap();
    assert!(pose(&objects) != whole && pose(&objects) != at_rest);
    objects.animator(hiker).unwrap().set_weight(&clip, 0.0).unwrap();
    assert!(pose(&objects) == at_rest);
}

#[test]
fn a_recompile_replaces_a_model_under_its_objects() {
    let site = Site::new("hiker = { file = 'hiker.glb', height = 1 }", "x,y\n0,-500\n");
    let (world, mut resources) = (site.open(), Resources::default());
    let mut objects = MovingManager::new(&world);
    let model = objects.load_model("hiker").unwrap();
    let hiker = objects.add(model, Transform::IDENTITY);
    let clip = objects.animator(hiker).unwrap().clips().next().unwrap().0.to_owned();
    objects.animator(hiker).unwrap().play(&clip, 0.0).unwrap();

    // Nothing of the first version has loaded, and compiles remove its files.
    for height in ["height = 2 }", "height = 4 }"] {
        let toml = std::fs::read_to_string(site.path("world.toml")).unwrap();
        site.write("world.toml", &format!("{}{height}", toml.rsplit_once("height").unwrap().0));
        site.compile();
    }
    world.refresh_index();
    assert_eq!(list(&world, &mut resources, &mut objects).visible(), 1);
    assert!((objects.model_bounds(hiker).unwrap().size().z - 4.0).abs() < 0.01);
    assert!(objects.animator(hiker).unwrap().is_playing(&clip) && world.take_faults().is_empty());
}

#[test]
fn a_removed_body_or_trigger_ends_its_contacts() {
    let (mut objects, mut physics) = (MovingManager::new(&Site::empty().open()), Physics::default());
    let cube = objects.add_model(Mesh::cube(), grey());
    let [first, second] = [0; 2].map(|_| objects.add(cube, Transform::IDENTITY));
    physics.body(first);
    physics.body(second);
    let trigger = physics.add_trigger(Trigger::new(DAabb::new(DVec3::NEG_ONE, DVec3::ONE)));
    let mut step = |physics: &mut Physics| (physics.step(&mut objects, 0.1).unwrap().len(), physics.contacts().len());
    assert_eq!(step(&mut physics), (3, 3));
    assert!(physics.remove_body(second).is_some() && physics.remove_body(second).is_none());
    assert_eq!(step(&mut physics), (2, 1));
    assert!(physics.remove_trigger(trigger).is_some());
    assert_eq!(step(&mut physics), (1, 0));
}
