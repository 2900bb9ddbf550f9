//! The standard workload for benchmarks.

use std::path::Path;

use glam::{DAffine3, DQuat, DVec2, DVec3, Vec3};
use rayon::prelude::*;
use timberline_format::{
    CellKey, CellSource, Description, Guids, Layer, Origin, PaletteModel, Placement, Settings, StartCamera,
};
use timberline_import::model::Geometry;
use timberline_scene::{Material, Mesh};

use crate::bake::{Shape, pack};
use crate::build::{Draft, build_world};
use crate::cells::store_cell;
use crate::config::DEFAULT_LAYER;
use crate::error::bail;
use crate::options::{CompileOptions, Report};
use crate::output::Store;
use crate::progress::{Progress, Reporter};
use crate::random::{fraction, mix};
use crate::{Result, limits};

const SOURCE: &str = "cubes";
const MODELS: u32 = 64;
const PER_SQUARE_METRE: f64 = 0.01;
const CELL_SIZE_M: f64 = 512.0;

/// Writes a world of `placements` cubes into the folder `output`, one cell at a time.
///
/// They stand one to 100 m² on rolling ground, over a square around the origin. Each has an edge of 1 to 20 m, a random
/// yaw, and one of 64 models. Their source is called `cubes`, and their ids count from 1. Of the options, only `jobs`
/// applies.
pub fn generate(
    placements: u64,
    seed: u64,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    if placements > limits::ROWS {
        bail!("{placements} placements are over the limit of {}", limits::ROWS);
    }
    build_world(output, options, Reporter(progress), |store| draft(store, placements, seed, Reporter(progress)))
}

fn draft(store: &Store, placements: u64, seed: u64, reporter: Reporter) -> Result<Draft> {
    let shapes: Vec<_> = (0..MODELS).map(cube).collect();
    let models: Vec<PaletteModel> = pack(store, &shapes)?.into_iter().map(Into::into).collect();

    let half_m = (placements as f64 / PER_SQUARE_METRE).sqrt() / 2.0;
    let reach = (half_m / CELL_SIZE_M).ceil() as i32;
    let corner = |square: [i32; 2]| {
        (DVec2::from(square.map(f64::from)) * CELL_SIZE_M).clamp(DVec2::splat(-half_m), DVec2::splat(half_m))
    };
    // Each square takes the rows that its area adds to the area of those before it.
    let mut squares = Vec::new();
    let mut area = 0.0;
    let mut taken = 0;
    for [x, y] in (-reach..reach).flat_map(|y| (-reach..reach).map(move |x| [x, y])) {
        area += (corner([x + 1, y + 1]) - corner([x, y])).element_product();
        let end = if [x, y] == [reach - 1; 2] {
            placements
        } else {
            ((area * PER_SQUARE_METRE).round() as u64).min(placements)
        };
        squares.extend((end > taken).then_some(([x, y], taken + 1..=end)));
        taken = end;
    }

    let stage = reporter.stage("writing cells", placements);
    let guids = Guids::new(SOURCE);
    let write = |([x, y], rows): ([i32; 2], std::ops::RangeInclusive<u64>)| {
        let low = corner([x, y]);
        let size = corner([x + 1, y + 1]) - corner([x, y]);
        let placement = |row: u64| {
            let draw = |purpose| fraction(mix(row ^ mix(seed)), purpose);
            let at = low + size * DVec2::new(draw(0), draw(1));
            let transform = DAffine3::from_scale_rotation_translation(
                DVec3::splat((draw(2) * 20.0_f64.ln()).exp()),
                DQuat::from_rotation_z(draw(3) * std::f64::consts::TAU),
                at.extend(20.0 * (at.x / 500.0).sin() * (at.y / 700.0).cos()),
            );
            let model = (draw(4) * f64::from(MODELS)) as u32;
            let origin = Origin { source: 0, row: row as u32 };
            Placement { guid: guids.of_row(row), model, transform, origin, tag: None }
        };
        let key = CellKey { layer: 0, level: 0, square: [x, y] };
        let placements = rows.map(placement).collect::<Vec<_>>();
        stage.advance(placements.len() as u64);
        store_cell(store, &CellSource { key, placements: &placements, models: &models, ..Default::default() })
    };
    let cells = squares.into_par_iter().map(write).collect::<Result<Vec<_>>>()?.concat();

    let camera = StartCamera { eye: [0.0, 0.0, 30.0], target: [0.0, 1000.0, 30.0] };
    let description = Description {
        cell_size_m: CELL_SIZE_M,
        settings: Settings { camera: Some(camera), ..Settings::default() },
        layers: vec![Layer { name: DEFAULT_LAYER.to_owned(), enabled: true }],
        sources: vec![SOURCE.to_owned()],
        models: shapes.into_iter().zip(&models).map(|(shape, model)| (shape.name, model.model)).collect(),
        rigs: Vec::new(),
    };
    Ok(Draft {
        description,
        cells,
        skipped_rows: 0,
        default_origin: None,
        sources: Default::default(),
        warnings: Vec::new(),
    })
}

/// One of the models. Each has vertices of its own, in one of 16 hues at one of 4 strengths.
fn cube(number: u32) -> Shape {
    let hue = (number % 16) as f32 / 16.0;
    let pure =
        Vec3::new(0.0, 1.0 / 3.0, 2.0 / 3.0).map(|phase| 0.5 + 0.5 * ((hue - phase) * std::f32::consts::TAU).cos());
    let color = Vec3::splat(0.5).lerp(pure * pure * 0.75, 0.45 + 0.17 * (number / 16) as f32);
    let cube = Mesh::cube();
    let vertices = cube.vertices().map(|mut vertex| {
        vertex.color = color.extend(1.0);
        vertex
    });
    let geometry = Geometry { vertices: vertices.collect(), indices: cube.indices().collect() };
    Shape::plain(format!("cube{number:02}"), geometry, Material::default())
}
