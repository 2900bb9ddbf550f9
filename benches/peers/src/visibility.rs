//! Bevy's transform and visibility systems, with no renderer.

use bevy::camera::CameraPlugin;
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use cpu_time::ProcessTime;
use serde_json::{Value, json};

use crate::scene::{YAWS, count_visible, pose, spawn_camera, spawn_objects};
use crate::{Modes, median};

const WARM_UP: u32 = 4;

/// Each object's position in even frames and in odd ones.
#[derive(Component)]
struct Poses([Transform; 2]);

fn add_poses(mut commands: Commands, objects: Query<(Entity, &Transform), With<Mesh3d>>) {
    for (entity, &first) in objects {
        let second = first.with_translation(first.translation + first.local_x() * 0.5);
        let second = second.with_rotation(Quat::from_rotation_z(0.05) * first.rotation);
        commands.entity(entity).insert(Poses([first, second]));
    }
}

fn move_all(mut objects: Query<(&mut Transform, &Poses)>, mut frame: Local<usize>) {
    *frame += 1;
    objects.iter_mut().for_each(|(mut transform, poses)| *transform = poses.0[*frame % 2]);
}

pub fn measure(objects: &str, modes: Modes) -> Value {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default(), MeshPlugin, CameraPlugin));
    if modes.moving {
        app.add_systems(Startup, add_poses).add_systems(Update, move_all);
    }
    app.finish();
    app.cleanup();
    spawn_objects(app.world_mut(), objects, modes, ());
    let camera = spawn_camera(app.world_mut());
    (0..WARM_UP).for_each(|_| app.update());

    let mut visible = 0;
    let frame = |yaw| {
        app.world_mut().entity_mut(camera).insert(pose(yaw));
        let start = ProcessTime::now();
        app.update();
        let cpu_us = start.elapsed().as_secs_f64() * 1e6;
        visible += count_visible(app.world(), camera);
        cpu_us
    };
    let cpu_us = median((0..YAWS).map(frame).collect());
    json!({ "cull_us": cpu_us, "visible": visible / YAWS as usize })
}
