//! The workloads for benchmarks.

use std::ops::RangeInclusive;
use std::path::Path;

use glam::{DAffine3, DQuat, DVec2, DVec3, Vec3};
use rayon::prelude::*;
use timberline_demo::MixedSources;
use timberline_format::{
    CellKey, CellSource, Description, Guids, Layer, ModelRef, ModelSet, Origin, PaletteModel, Placement, StartCamera,
};
use timberline_import::model::Geometry;
use timberline_scene::{Material, Mesh};

use crate::bake::{Shape, pack};
use crate::build::{Draft, build_world};
use crate::cells::{deal, store_cell};
use crate::config::{self, DEFAULT_LAYER};
use crate::error::bail;
use crate::options::{CompileOptions, Report};
use crate::output::Store;
use crate::progress::{Progress, Reporter};
use crate::random::{fraction, mix};
use crate::{Error, Result, compile, limits};

const PER_SQUARE_METRE: f64 = 0.01;
const CELL_SIZE_M: f64 = 512.0;
const RELIEF_M: f64 = 20.0;
/// Of the mixed workload's placements.
const TREE_SHARE: f64 = 0.3;
const MOST_MODELS: u32 = 50_000;

/// What a workload's placements are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkloadKind {
    /// Cubes of 64 colours, on ground that is not drawn. Their source is called `cubes`.
    #[default]
    Cubes,
    /// Seven in ten are one of 1,000 textured solids with four LODs, the kth of which has weight 1/k. The others are one of
    /// 8 trees. The ground is drawn. Their source is called `mixed`.
    Mixed,
}

/// Placements that stand one to 100 m² on rolling ground, over a square around the origin. Each has a size of 1 to 20 m
/// and a random yaw, which depend on its id and the seed alone. Ids count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// What they are.
    pub kind: WorkloadKind,
    /// How many there are.
    pub placements: u64,
    /// Another seed gives other placements.
    pub seed: u64,
    /// How many different cubes or solids there are.
    pub models: u32,
    /// How many layers they are dealt into.
    pub layers: u32,
}

impl Workload {
    /// With seed 1, the kind's usual models, and one layer.
    pub fn new(kind: WorkloadKind, placements: u64) -> Self {
        Self { kind, placements, seed: 1, models: if kind == WorkloadKind::Cubes { 64 } else { 1000 }, layers: 1 }
    }

    /// Writes the world into the folder `output`, one cell at a time. Of the options, only `jobs` applies.
    pub fn generate(
        &self,
        output: &Path,
        options: &CompileOptions,
        progress: &(dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Report> {
        if self.placements > limits::ROWS {
            bail!("{} placements are over the limit of {}", self.placements, limits::ROWS);
        }
        for (count, noun, most) in [(self.models, "models", MOST_MODELS), (self.layers, "layers", limits::NAMES as u32)]
        {
            if !(1..=most).contains(&count) {
                bail!("a workload has from 1 to {most} {noun}, not {count}");
            }
        }
        build_world(output, options, Reporter(progress), |store| self.draft(store, Reporter(progress)))
    }

    fn side_m(&self) -> f64 {
        (self.placements as f64 / PER_SQUARE_METRE).sqrt()
    }

    fn draft(&self, store: &Store, reporter: Reporter) -> Result<Draft> {
        let (source, Assets { mut description, models, weights }) = match self.kind {
            WorkloadKind::Cubes => ("cubes", self.cubes(store)?),
            WorkloadKind::Mixed => ("mixed", self.mixed(store, reporter)?),
        };
        let stage = reporter.stage("writing cells", self.placements);
        let guids = Guids::new(source);
        let write = |(square, rows): ([i32; 2], RangeInclusive<u64>)| {
            let low = self.corner(square);
            let size = self.corner(square.map(|it| it + 1)) - low;
            let placement = |row: u64| {
                let draw = |purpose| fraction(mix(row ^ mix(self.seed)), purpose);
                let at = low + size * DVec2::new(draw(0), draw(1));
                let transform = DAffine3::from_scale_rotation_translation(
                    DVec3::splat((draw(2) * 20.0_f64.ln()).exp()),
                    DQuat::from_rotation_z(draw(3) * std::f64::consts::TAU),
                    at.extend(ground_height(at)),
                );
                let weight = draw(4) * weights[weights.len() - 1];
                let model = weights.partition_point(|&sum| sum <= weight).min(weights.len() - 1) as u32;
                let origin = Origin { source: 0, row: row as u32 };
                let layer = (draw(5) * f64::from(self.layers)) as u16;
                Placement { box_colors: None, guid: guids.of_row(row), model, transform, origin, tag: None, layer }
            };
            let placements = rows.map(placement).collect::<Vec<_>>();
            stage.advance(placements.len() as u64);
            let layers = deal(placements, |it| it.layer.into(), |_| true).into_iter().map(|(layer, placements)| {
                let key = CellKey { layer, level: 0, square };
                store_cell(store, &CellSource { key, placements: &placements, models: &models, ..Default::default() })
            });
            Ok(layers.collect::<Result<Vec<_>>>()?.concat())
        };
        let cells = self.squares().into_par_iter().map(write).collect::<Result<Vec<_>>>()?.concat();

        let name = |layer| if self.layers == 1 { DEFAULT_LAYER.to_owned() } else { format!("layer{layer:05}") };
        description.cell_size_m = CELL_SIZE_M;
        description.settings.camera = Some(StartCamera { eye: [0.0, 0.0, 30.0], target: [0.0, 1000.0, 30.0] });
        description.layers = (0..self.layers).map(|layer| Layer { name: name(layer), enabled: true }).collect();
        description.sources = vec![source.to_owned()];
        Ok(Draft {
            description,
            cells,
            skipped_rows: 0,
            default_origin: None,
            sources: Default::default(),
            warnings: Vec::new(),
        })
    }

    /// The south-west corner of the part of a square that the workload covers.
    fn corner(&self, square: [i32; 2]) -> DVec2 {
        let half_m = DVec2::splat(self.side_m() / 2.0);
        (DVec2::from(square.map(f64::from)) * CELL_SIZE_M).clamp(-half_m, half_m)
    }

    /// Each square takes the rows that its area adds to the area of those before it.
    fn squares(&self) -> Vec<([i32; 2], RangeInclusive<u64>)> {
        let reach = (self.side_m() / 2.0 / CELL_SIZE_M).ceil() as i32;
        let mut squares = Vec::new();
        let mut area = 0.0;
        let mut taken = 0;
        for [x, y] in (-reach..reach).flat_map(|y| (-reach..reach).map(move |x| [x, y])) {
            area += (self.corner([x + 1, y + 1]) - self.corner([x, y])).element_product();
            let end = if [x, y] == [reach - 1; 2] {
                self.placements
            } else {
                ((area * PER_SQUARE_METRE).round() as u64).min(self.placements)
            };
            squares.extend((end > taken).then_some(([x, y], taken + 1..=end)));
            taken = end;
        }
        squares
    }

    fn cubes(&self, store: &Store) -> Result<Assets> {
        let shapes: Vec<_> = (0..self.models).map(cube).collect();
        let models: Vec<PaletteModel> = pack(store, &shapes)?.into_iter().map(Into::into).collect();
        let names = shapes.into_iter().zip(&models).map(|(shape, model)| (shape.name, model.model)).collect();
        let description = Description { models: names, ..Description::default() };
        Ok(Assets { description, models, weights: (1..=self.models).map(f64::from).collect() })
    }

    /// The models and the ground are compiled from source files, as a user's would be.
    fn mixed(&self, store: &Store, reporter: Reporter) -> Result<Assets> {
        reporter.stage("making models", 0);
        let sources =
            MixedSources { solids: self.models, side_m: self.side_m(), height: ground_height, relief_m: RELIEF_M };
        let folder = store.temporary_path();
        let manifest = sources.write(&folder).map_err(|cause| Error::new(cause.to_string()))?;
        let options = CompileOptions::default();
        let inputs = compile::inputs_of(&manifest, &options)?;
        let config = config::load(&manifest, &inputs)?;
        let description = compile::draft(store, &manifest, &config, &inputs, &options, reporter)?.description;
        let palette_model = |&(_, model): &(String, ModelRef)| {
            let set = ModelSet::read(&store.read(&model.set)?)?;
            let stored = &set.models[model.index as usize];
            Ok(PaletteModel { model, bounds: stored.aabb(), margin_m: stored.margin_m })
        };
        let models = description.models.iter().map(palette_model).collect::<Result<_>>()?;

        let harmonic: f64 = (1..=self.models).map(|rank| 1.0 / f64::from(rank)).sum();
        let solids = (1..=self.models).map(|rank| (1.0 - TREE_SHARE) / harmonic / f64::from(rank));
        let trees = [TREE_SHARE / f64::from(MixedSources::TREES); MixedSources::TREES as usize];
        let sums = solids.chain(trees).scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        Ok(Assets { description, models, weights: sums.collect() })
    }
}

/// [`Workload::generate`] for cubes.
pub fn generate(
    placements: u64,
    seed: u64,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    Workload { seed, ..Workload::new(WorkloadKind::Cubes, placements) }.generate(output, options, progress)
}

/// All of a workload but its placements.
struct Assets {
    description: Description,
    models: Vec<PaletteModel>,
    /// For each model, the sum of the weights up to its own.
    weights: Vec<f64>,
}

fn ground_height(at: DVec2) -> f64 {
    RELIEF_M * (at.x / 500.0).sin() * (at.y / 700.0).cos()
}

/// One of the models. Each has vertices of its own, in one of 16 hues at one of 4 strengths, and darker
/// after every 64.
fn cube(number: u32) -> Shape {
    let hue = (number % 16) as f32 / 16.0;
    let pure =
        Vec3::new(0.0, 1.0 / 3.0, 2.0 / 3.0).map(|phase| 0.5 + 0.5 * ((hue - phase) * std::f32::consts::TAU).cos());
    let color = Vec3::splat(0.5).lerp(pure * pure * 0.75, 0.45 + 0.17 * (number / 16 % 4) as f32)
        / (1.0 + 0.05 * (number / 64) as f32);
    let cube = Mesh::cube();
    let vertices = cube.vertices().map(|mut vertex| {
        vertex.color = color.extend(1.0);
        vertex
    });
    let geometry = Geometry { vertices: vertices.collect(), indices: cube.indices().collect() };
    Shape::plain(format!("cube{number:02}"), geometry, Material::default())
}
