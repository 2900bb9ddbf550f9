//! The workload's objects and cameras, as entities. Z is up, as in Timberline.

use std::any::TypeId;

use bevy::camera::visibility::{NoCpuCulling, VisibilityRange, VisibleEntities};
use bevy::ecs::bundle::NoBundleEffect;
use bevy::prelude::*;

use crate::Modes;
use crate::scene_file::{Model, SceneFile};

const FOV_DEG: f32 = 60.0;
/// A sector of this radius holds as many objects as the frustum does up to its far plane.
const RANGE_M: f32 = 2270.0;

/// Where each LOD of an object starts and ends: where its error is a pixel, and where the object is half a pixel. They are
/// rounded to eighths of an octave as Timberline's are, since Bevy has room for only 65,535 different ranges.
fn ranges(model: &Model, scale: f32, height_px: u32) -> impl Iterator<Item = VisibilityRange> {
    let focal_px = height_px as f32 / 2.0 / (FOV_DEG / 2.0).to_radians().tan();
    let distance_m =
        move |length_m: f32| (((length_m * scale * focal_px).log2() * 8.0).round() / 8.0).exp2().min(RANGE_M);
    let ends = model.lods[1..].iter().map(|lod| lod.error_m).chain([2.0 * model.diagonal_m]);
    model.lods.iter().zip(ends).map(move |(lod, end)| VisibilityRange::abrupt(distance_m(lod.error_m), distance_m(end)))
}

/// Spawns an entity for each part of each LOD of each object, with no parents, for a picture of this height. `material`
/// gives the further components for a material's index.
pub fn spawn_objects<B: Bundle<Effect: NoBundleEffect>>(
    world: &mut World,
    mut file: SceneFile,
    (modes, height_px): (Modes, u32),
    material: impl Fn(usize) -> B,
) {
    let models = file.models(&mut world.resource_mut::<Assets<Mesh>>());
    let material = &material;
    let entities = file.objects().flat_map(|(transform, model)| {
        let lods = models[model].lods.iter().zip(ranges(&models[model], transform.scale.x, height_px));
        lods.filter(|(_, range)| range.start_margin.start < range.end_margin.end).flat_map(move |(lod, range)| {
            lod.parts
                .iter()
                .map(move |(index, mesh)| ((Mesh3d(mesh.clone()), transform, material(*index)), range.clone()))
        })
    });
    match (modes.range, modes.gpu) {
        (false, false) => drop(world.spawn_batch(entities.map(|it| it.0))),
        (true, false) => drop(world.spawn_batch(entities)),
        (false, true) => drop(world.spawn_batch(entities.map(|it| (it.0, NoCpuCulling)))),
        (true, true) => drop(world.spawn_batch(entities.map(|it| (it, NoCpuCulling)))),
    }
}

pub fn spawn_camera(world: &mut World, pose: Transform) -> Entity {
    let aspect_ratio = 16.0 / 9.0;
    let lens = PerspectiveProjection { fov: FOV_DEG.to_radians(), aspect_ratio, near: 0.1, far: 2000.0, ..default() };
    world.spawn((Camera3d::default(), Projection::Perspective(lens), pose)).id()
}

pub fn count_visible(world: &World, camera: Entity) -> usize {
    world.get::<VisibleEntities>(camera).map_or(0, |visible| visible.len(TypeId::of::<Mesh3d>()))
}
