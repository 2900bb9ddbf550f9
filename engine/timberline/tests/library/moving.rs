//! The manager of moving objects.

use std::collections::BTreeSet;

use timberline::glam::{DVec3, Quat, Vec3, dvec3};
use timberline::motion::Record;
use timberline::moving::{Error, MovingManager, Transform};
use timberline::render::BufferKind;
use timberline::*;

use crate::support::*;

fn records(list: &DrawList) -> impl Iterator<Item = Record> {
    let words =
        list.batches().iter().flat_map(|batch| batch.words.clone()).map(|word| list.words()[word as usize] as usize);
    words.map(|start| *bytemuck::from_bytes(bytemuck::cast_slice(&list.words()[start..][..Record::WORDS as usize])))
}

#[test]
fn a_handle_outlives_its_object_and_names_nothing() {
    let mut objects = MovingManager::new(&Site::empty().open());
    let cube = objects.add_model(Mesh::cube(), grey());
    let first = objects.add(cube, Transform::at(DVec3::X));
    assert!(objects.remove(first) && !objects.remove(first) && objects.is_empty());
    let second = objects.add(cube, Transform::at(DVec3::Y));
    objects.set_transform(first, Transform::at(DVec3::Z));
    assert_eq!((objects.transform(first), objects.transform(second)), (None, Some(Transform::at(DVec3::Y))));
    assert!(matches!(objects.attach(second, first, None), Err(Error::Removed)));
    let unknown = objects.load_model("fox").unwrap_err().to_string();
    assert_eq!(unknown, r#"there is no model "fox"; there are ["block", "post"]"#);
}

#[test]
fn the_cull_keeps_all_that_a_plain_test_does_wherever_objects_are_drawn() {
    let site = Site::empty();
    let (world, mut resources) = (site.open(), Resources::default());
    let mut objects = MovingManager::new(&world);
    let (model, far) = (objects.load_model("block").unwrap(), dvec3(1e6, -2e6, 0.0));
    let transform_of = |index: usize, step: usize| {
        let spread = DVec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5) * (index + step * step * 7) as f64;
        Transform::at(far + (spread.fract() - 0.5) * 120.0).with_yaw(index as f32).with_scale(Vec3::splat(2.0))
    };
    let all: Vec<_> = (0..5000).map(|index| objects.add(model, transform_of(index, 0))).collect();
    let camera = Camera::look_at(far, far + DVec3::ONE);
    objects.set_camera(camera);
    for (step, blend) in [(1, 1.0), (2, 0.3), (3, 0.0)] {
        objects.advance(0.1);
        objects.set_blend(blend);
        (0..)
            .zip(&all)
            .filter(|(index, _)| index % 5 != step)
            .for_each(|(index, &id)| objects.set_transform(id, transform_of(index, step)));
        objects.remove(all[step]);
        all.iter().step_by(7).for_each(|&id| objects.set_hidden(id, step == 2));
        let list = list(&world, &mut resources, &mut objects);
        let listed: BTreeSet<_> =
            records(&list).map(|record| u64::from(record.guid[1]) << 32 | u64::from(record.guid[0])).collect();
        for (index, &id) in all.iter().enumerate() {
            let Some(drawn) = objects.blended_transform(id) else { continue };
            let (is_listed, is_hidden) = (listed.contains(&objects.guid(id).unwrap()), step == 2 && index % 7 == 0);
            let is_in_view = camera.frustum(4.0 / 3.0).touches_sphere(drawn.position + DVec3::Z, 1.0);
            assert!(if is_hidden { !is_listed } else { is_listed || !is_in_view }, "object {index} in step {step}");
        }
        assert!(list.visible() > 200 && list.visible() == listed.len() as u64);
    }
    // At rest, the spheres are tight again.
    all.iter().enumerate().for_each(|(index, &id)| objects.teleport(id, transform_of(index, 0)));
    assert!(list(&world, &mut resources, &mut objects).visible() < 1000);
}

#[test]
fn a_moving_object_looks_like_a_placed_one_shadow_and_all() {
    let table = "x,y,z,yaw,scale_x,scale_y,scale_z\n-2,0,0,30,2,2,2\n2,1,0.5,-50,-1,2,3\n";
    let (placed, bare) = (Site::new("[terrain]", table), Site::new("[terrain]", "x,y\n0,-500\n"));
    let (world, camera) = (bare.open(), look([0.0, -9.0, 6.0], [0.0, 0.0, 1.0]));
    let (mut still, mut ground, mut objects) =
        (WorldScene::new(&placed.open()), WorldScene::new(&world), MovingManager::new(&world));
    [&mut still, &mut ground].into_iter().for_each(|scene| scene.set_camera(camera));
    still.fits_shadows = false;
    ground.fits_shadows = false;
    let block = objects.load_model("block").unwrap();
    objects.add(block, Transform::at(dvec3(-2.0, 0.0, 0.0)).with_yaw(30.0).with_scale(Vec3::splat(2.0)));
    objects.add(block, Transform::at(dvec3(2.0, 1.0, 0.5)).with_yaw(-50.0).with_scale(Vec3::new(-1.0, 2.0, 3.0)));
    // A moving object hides no sky.
    let moving = colors(&mut renderer("indirect=off"), &mut Composite::new([&mut ground, &mut objects]));
    let difference = timberline_testkit::difference(SIZE, &colors(&mut renderer("indirect=off"), &mut still), &moving);
    assert!(difference.mean < 0.005 && difference.worst < 0.05, "{difference:?}");
}

#[test]
fn a_moving_object_loses_the_sky_under_a_roof() {
    let site = Site::new("[terrain]", "x,y,z,scale_x,scale_y,scale_z\n0,0,3,20,20,0.3\n");
    let world = site.open();
    let (mut scene, mut objects) = (WorldScene::new(&world), MovingManager::new(&world));
    scene.environment.lighting.set_sun(0.0, -4.0);
    let model = objects.load_model("block").unwrap();
    let block = objects.add(model, Transform::IDENTITY);
    let mut lighting = renderer("");
    let [under, beside] = [0.0, 60.0].map(|x| {
        objects.teleport(block, Transform::at(dvec3(x, 0.0, 0.0)));
        scene.set_camera(look([x, -0.5, 2.5], [x, 0.0, 1.0]));
        let both = &mut Composite::new([&mut scene, &mut objects]);
        lighting.still(both, [9, 9], BufferKind::Luminance).unwrap().luminances().unwrap()[40][1]
    });
    assert!(under > 0.0 && under < 0.2 * beside, "{under} and {beside}");
}

#[test]
fn motion_vectors_keep_a_sliding_pattern_sharp() {
    let world = Site::empty().open();
    let (mut lighting, mut objects) = (renderer("taa=on shadows=off"), MovingManager::new(&world));
    let stripes: Vec<[u8; 4]> =
        (0..64 * 64).map(|texel| if texel % 8 < 3 { [255; 4] } else { [0, 0, 0, 255] }).collect();
    let mut material = Material::default();
    let texture =
        lighting.resources().add_texture(Texture::new(TextureFormat::Rgba8, [64, 64], 1, stripes.into()).unwrap());
    material.unlit = true;
    material.base_color_map = Some(Map::new(texture));
    let model = objects.add_model(Mesh::cube(), material);
    let at = |frame: u32| Transform::at(dvec3(f64::from(frame) * 0.021 - 0.3, 0.0, -0.5));
    let cube = objects.add(model, at(0));
    objects.set_camera(look([0.0, -2.0, 0.0], [0.0; 3]));
    colors(&mut lighting, &mut objects);
    for frame in 0..24 {
        objects.advance(0.1);
        objects.set_transform(cube, at(frame));
        lighting.draw(&mut objects, SIZE).unwrap();
    }
    let moved = lighting.read_frame().unwrap().rgba8().unwrap().to_vec();
    lighting.settings.samples = Some(8);
    let (truth, row) = (colors(&mut lighting, &mut objects), (75 * 200 + 85) * 4..(75 * 200 + 145) * 4);
    let error = moved[row.clone()].iter().zip(&truth[row]).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>() / 240;
    assert!(error < 12, "{error}");
}

#[test]
fn what_is_attached_inherits_space_but_not_bounds() {
    let (world, mut lighting) = (Site::empty().open(), renderer(""));
    let mut objects = MovingManager::new(&world);
    let cube = objects.add_model(Mesh::cube(), grey());
    let gun = objects.add(cube, Transform::at(dvec3(100.0, 0.0, 0.0)).with_yaw(90.0));
    let smoke = objects.add(cube, Transform::at(dvec3(0.0, 100.0, 0.0)));
    let flash = objects.add_light(Light::point(DVec3::ZERO, Vec3::ONE, 1000.0, 5.0), Transform::at(DVec3::Z * 2.0));
    objects.attach(smoke, gun, None).unwrap();
    objects.attach(flash, smoke, None).unwrap();
    assert!(matches!(objects.attach(gun, flash, None), Err(Error::Cycle)));

    objects.set_camera(look([0.0, -5.0, 1.0], [0.0; 3]));
    assert_eq!(seen(&mut lighting, &mut objects), BTreeSet::from([objects.guid(smoke).unwrap()]));
    assert!(lighting.stats().visible == 1 && objects.bounds(gun).unwrap().size().max_element() < 1.001);
    assert!(objects.light(0).position.abs_diff_eq(DVec3::Z * 2.0, 1e-4));

    objects.remove(gun);
    let left = objects.transform(smoke).unwrap();
    assert!(objects.parent(smoke).is_none() && left.position.length() < 1e-4);
    assert!(left.rotation.abs_diff_eq(Quat::from_rotation_z(std::f32::consts::FRAC_PI_2), 1e-5));
    assert_eq!((seen(&mut lighting, &mut objects).len(), objects.parent(flash)), (1, Some(smoke)));
}

#[test]
fn a_dropped_world_gives_its_device_memory_back() {
    let (site, mut lighting) = (Site::new("[terrain]", "x,y\n0,0\n"), renderer(""));
    lighting.still(&mut WorldScene::new(&site.open()), SIZE, BufferKind::Depth).unwrap();
    assert!(lighting.stats().usage.resident_bytes > 100_000);
    lighting.still(&mut MovingManager::new(&site.open()), SIZE, BufferKind::Depth).unwrap();
    assert_eq!(lighting.stats().usage.resident_bytes, 0);
}

#[test]
fn objects_behind_others_are_left_out_and_the_picture_stays_the_same() {
    let site = Site::empty();
    let mut objects = MovingManager::new(&site.open());
    let cube = objects.add_model(Mesh::cube(), grey());
    objects.add(cube, Transform::at(dvec3(0.0, 10.0, -3.0)).with_scale(Vec3::new(6.0, 1.0, 6.0)));
    for index in 0..60 {
        let position = dvec3(f64::from(index) - 30.0, 30.0, -0.5);
        objects.add(cube, Transform::at(position).with_yaw(index as f32).with_scale(Vec3::new(0.6, 0.6, 1.5)));
    }
    objects.set_camera(look([0.0; 3], [0.0, 1.0, 0.0]));
    let all = ids(&mut renderer("occlusion=off"), &mut objects);
    let mut occluding = renderer("occlusion=on");
    assert!(ids(&mut occluding, &mut objects) == all);
    let hidden = occluding.stats().occluded;
    assert!(all.into_iter().collect::<BTreeSet<_>>().len() > 20 && (10..25).contains(&hidden), "{hidden}");
}
