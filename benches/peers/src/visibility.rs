//! Bevy's transform and visibility systems, with no renderer.

use bevy::camera::CameraPlugin;
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use cpu_time::ProcessTime;
use serde_json::{Value, json};

use crate::Modes;
use crate::scene::{count_visible, spawn_camera, spawn_objects};
use crate::scene_file::SceneFile;

const WARM_UP: u32 = 4;
const HEIGHT_PX: u32 = 720;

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

pub fn measure(scene: &str, modes: Modes) -> Value {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default(), MeshPlugin, CameraPlugin));
    if modes.moving {
        app.add_systems(Startup, add_poses).add_systems(Update, move_all);
    }
    app.finish();
    app.cleanup();
    let (mut file, _) = SceneFile::open(scene);
    let poses = file.cameras();
    file.cameras();
    file.materials(|_| None);
    spawn_objects(app.world_mut(), file, (modes, HEIGHT_PX), |_| ());
    let camera = spawn_camera(app.world_mut(), poses[0]);
    (0..WARM_UP).for_each(|_| app.update());

    let mut visible = 0;
    let frame = |&pose: &Transform| {
        app.world_mut().entity_mut(camera).insert(pose);
        let start = ProcessTime::now();
        app.update();
        let cpu_us = start.elapsed().as_secs_f64() * 1e6;
        visible += count_visible(app.world(), camera);
        cpu_us
    };
    let mut times_us: Vec<_> = poses.iter().map(frame).collect();
    times_us.sort_by(f64::total_cmp);
    json!({ "cull_us": times_us[poses.len() / 2], "visible": visible / poses.len() })
}
