//! The standard workload, as `timberline generate` writes it, and its cameras.

use std::cell::OnceCell;
use std::path::Path;

use glam::{DAffine3, DVec3, Vec3};
use tempfile::TempDir;
use timberline_compiler::{CompileOptions, generate};
use timberline_format::*;
use timberline_scene::Camera;
use timberline_spatial::Aabb;

/// The views in one turn.
pub const YAWS: usize = 64;
/// Of the views that are only culled.
pub const SIZE_PX: [u32; 2] = [1280, 720];

/// Level, 30 m up, and turning once around.
pub fn cameras() -> impl Iterator<Item = Camera> {
    (0..YAWS).map(|yaw| {
        let (east, north) = (yaw as f64 / YAWS as f64 * std::f64::consts::TAU).sin_cos();
        let eye = DVec3::new(37.0, -53.0, 30.0);
        let mut camera = Camera::look_at(eye, eye + DVec3::new(east, north, 0.0));
        camera.far_m = Some(2000.0);
        camera
    })
}

/// One file of a world that was just written.
pub fn read<T>(folder: &Path, file: &FileRef, parse: impl FnOnce(&CheckedFile) -> Result<T, Error>) -> T {
    CheckedFile::open(folder, file).and_then(|file| parse(&file)).expect("the workload is whole")
}

/// The workload, in a temporary folder.
pub struct Workload {
    folder: TempDir,
    index: Index,
    with_lods: OnceCell<TempDir>,
}

impl Workload {
    /// With so many placements.
    pub fn generate(placements: u64) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        generate(placements, 1, folder.path(), &CompileOptions::default(), &|_| {})
            .expect("disk space for the workload");
        Self { index: Index::open(folder.path()).expect("just written"), folder, with_lods: OnceCell::new() }
    }

    /// Its world.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// In its cell files.
    pub fn bytes_per_placement(&self) -> f64 {
        self.index.totals.cell_bytes as f64 / self.index.totals.placements as f64
    }

    fn cells(&self) -> impl Iterator<Item = (CellKey, Cell)> {
        let records = Survey::new(self.folder(), &self.index).cells.into_iter().filter(|record| record.key.level == 0);
        records.map(|record| (record.key, read(self.folder(), &record.file, Cell::read)))
    }

    /// Every placement's model and transform, in spatial order.
    pub fn objects(&self) -> Vec<(u32, DAffine3)> {
        let objects = self
            .cells()
            .flat_map(|(_, cell)| (0..cell.len()).map(move |it| (cell.model(it).model.index, cell.transform(it))));
        objects.collect()
    }

    /// Each model's colour.
    pub fn colors(&self) -> Vec<Vec3> {
        let set = read(self.folder(), &self.index.description.models[0].1.set, ModelSet::read);
        let color = |model: &Model| {
            let (lod, part) = (&model.lods[0], &model.lods[0].parts[0]);
            let mesh = read(self.folder(), &set.meshes[lod.mesh as usize], read_mesh);
            let vertex = mesh.vertex(mesh.indices().nth(part.first_index as usize).expect("a part has triangles"));
            (vertex.color * set.materials[part.material as usize].to_material().base_color).truncate()
        };
        set.models.iter().map(color).collect()
    }

    /// Every placement's world box, in spatial order, which suits the peers best.
    pub fn boxes(&self) -> Vec<Aabb> {
        let boxes = self.cells().flat_map(|(_, cell)| (0..cell.len()).map(move |placement| cell.bounds(placement)));
        boxes.map(|aabb| Aabb::new(aabb.min.as_vec3(), aabb.max.as_vec3())).collect()
    }

    /// The same placements, with models that have three LODs. A cube has nothing to simplify, so the workload itself
    /// never makes the engine choose. These are all the one cube, and claim errors that spread the view over all three.
    pub fn with_lods(&self) -> &Path {
        self.with_lods.get_or_init(|| self.write_with_lods()).path()
    }

    fn write_with_lods(&self) -> TempDir {
        let folder = TempDir::new().expect("a temporary folder");
        let write = |path: &Path, bytes: &[u8]| {
            let written =
                std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, bytes));
            written.map_err(|error| Error::new(path, error))
        };
        let store = |file: &EncodedFile| write(&file.file.path(folder.path()), &file.bytes);

        let mut description = self.index.description.clone();
        let mut set = read(self.folder(), &description.models[0].1.set, ModelSet::read);
        for model in &mut set.models {
            model.lods = [0.0, 0.08, 0.4].map(|error_m| Lod { error_m, ..model.lods[0].clone() }).into();
        }
        let meshes = set.meshes.iter().map(|file| encode_mesh(&read(self.folder(), file, read_mesh)));
        meshes.chain([set.encode()]).try_for_each(|file| store(&file)).expect("disk space for the workload");
        let set = set.encode().file;
        description.models.iter_mut().for_each(|(_, model)| model.set = set);

        let mut records = Vec::new();
        for (key, cell) in self.cells() {
            let models: Vec<_> =
                cell.palette().map(|it| PaletteModel { model: ModelRef { set, ..it.model }, ..it }).collect();
            let placement_of = |index: u32| Placement {
                guid: cell.guid(index),
                model: u32::from(cell.kinds()[index as usize] / 2),
                transform: cell.transform(index),
                origin: Origin::default(),
                tag: None,
            };
            let placements: Vec<_> = (0..cell.len()).map(placement_of).collect();
            for part in (CellSource { key, placements: &placements, models: &models, ..Default::default() }).encode() {
                store(&part.cell).and_then(|()| store(&part.side)).expect("disk space for the workload");
                records.push(part.record);
            }
        }
        let index = Index::build(folder.path(), description, records, store).expect("disk space for the workload");
        write(&Index::path(folder.path()), &index.encode().bytes).expect("disk space for the workload");
        folder
    }
}
