//! Files that are written read back the same, and damaged ones never do harm.

mod cells;
mod damage;
mod index;
mod versions;

use std::path::Path;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use timberline_format::*;
use timberline_spatial::Aabb;

/// From -1 to 1, the same for the same arguments.
fn noise(row: u32, purpose: u8) -> f64 {
    Guids::new("noise").of_id(&[purpose], row) as i64 as f64 / i64::MAX as f64
}

fn vector(row: u32, purpose: u8) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| noise(row, purpose * 3 + axis)))
}

fn models(set: FileRef, count: u32, edge_m: f32) -> Vec<PaletteModel> {
    let bounds = Aabb::new(Vec3::new(-0.5, -0.5, 0.0) * edge_m, Vec3::new(0.5, 0.5, 1.0) * edge_m);
    (0..count).map(|index| PaletteModel { model: ModelRef { set, index }, bounds, margin_m: 0.0 }).collect()
}

/// Turned, evenly scaled, and within `reach_m` of `center`.
fn placement(row: u32, models: u32, center: DVec3, reach_m: f64) -> Placement {
    let scale = DVec3::splat(10.5 + 9.5 * noise(row, 100));
    let turn = DQuat::from_scaled_axis(vector(row, 1) * 3.0);
    let position = center + vector(row, 0) * DVec3::new(reach_m, reach_m, 20.0);
    Placement {
        box_colors: None,
        guid: Guids::new("rows").of_row(row.into()),
        model: row % models,
        transform: DAffine3::from_scale_rotation_translation(scale, turn, position),
        origin: Origin { source: 0, row },
        tag: None,
        layer: 0,
    }
}

fn store(folder: &Path, file: &EncodedFile) -> Result<(), Error> {
    let path = file.file.path(folder);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, &*file.bytes).map_err(|error| Error::new(path, error))
}
