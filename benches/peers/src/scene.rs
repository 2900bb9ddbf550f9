//! The workload's objects and cameras, as entities. Z is up, as in Timberline.

use std::any::TypeId;
use std::fs::File;
use std::io::{BufReader, Read};

use bevy::camera::visibility::{NoCpuCulling, VisibilityRange, VisibleEntities};
use bevy::ecs::bundle::NoBundleEffect;
use bevy::prelude::*;

use crate::Modes;

pub const SIZE_PX: UVec2 = UVec2::new(640, 360);
pub const YAWS: u32 = 64;
const EYE: Vec3 = Vec3::new(37.0, -53.0, 30.0);
const MODELS: usize = 64;
/// A sector of this radius holds as many objects as the frustum does up to its far plane.
const RANGE_M: f32 = 2270.0;

fn floats<const N: usize>(file: &mut impl Read) -> Option<[f32; N]> {
    let mut bytes = [[0; 4]; N];
    file.read_exact(bytes.as_flattened_mut()).ok().map(|()| bytes.map(f32::from_le_bytes))
}

/// The file has each model's colour, then each object's position, yaw, edge and model, in spatial order.
pub fn spawn_objects(world: &mut World, path: &str, modes: Modes, extra: impl Bundle<Effect: NoBundleEffect> + Clone) {
    let mut file = BufReader::new(File::open(path).expect("the objects' file"));
    let cube = |_| {
        let [red, green, blue] = floats(&mut file).expect("a colour for each model");
        let mut mesh = Mesh::from(Cuboid::from_length(1.0)).translated_by(Vec3::Z * 0.5);
        mesh.remove_attribute(Mesh::ATTRIBUTE_UV_0);
        let colors = vec![[red, green, blue, 1.0]; mesh.count_vertices()];
        world.resource_mut::<Assets<Mesh>>().add(mesh.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors))
    };
    let meshes: [_; MODELS] = std::array::from_fn(cube);
    let objects = std::iter::from_fn(|| floats(&mut file)).map(|[x, y, z, yaw, edge, model]| {
        let transform = Transform::from_xyz(x, y, z).with_rotation(Quat::from_rotation_z(yaw));
        (Mesh3d(meshes[model as usize].clone()), transform.with_scale(Vec3::splat(edge)), extra.clone())
    });
    let range = VisibilityRange::abrupt(0.0, RANGE_M);
    match (modes.range, modes.gpu) {
        (false, false) => drop(world.spawn_batch(objects)),
        (true, false) => drop(world.spawn_batch(objects.map(|object| (object, range.clone())))),
        (false, true) => drop(world.spawn_batch(objects.map(|object| (object, NoCpuCulling)))),
        (true, true) => drop(world.spawn_batch(objects.map(|object| (object, NoCpuCulling, range.clone())))),
    }
}

pub fn spawn_camera(world: &mut World) -> Entity {
    let aspect_ratio = SIZE_PX.x as f32 / SIZE_PX.y as f32;
    let lens = PerspectiveProjection { fov: 60_f32.to_radians(), aspect_ratio, near: 0.1, far: 2000.0, ..default() };
    world.spawn((Camera3d::default(), Projection::Perspective(lens), pose(0))).id()
}

pub fn pose(yaw: u32) -> Transform {
    let (east, north) = (yaw as f32 / YAWS as f32 * std::f32::consts::TAU).sin_cos();
    Transform::from_translation(EYE).looking_to(Vec3::new(east, north, 0.0), Vec3::Z)
}

pub fn count_visible(world: &World, camera: Entity) -> usize {
    world.get::<VisibleEntities>(camera).map_or(0, |visible| visible.len(TypeId::of::<Mesh3d>()))
}
