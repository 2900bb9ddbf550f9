//! The workloads, as `timberline generate` writes them.

use std::path::{Path, PathBuf};

use glam::DAffine3;
use tempfile::TempDir;
use timberline_compiler::{CompileOptions, Workload};
use timberline_format::{Cell, CheckedFile, Error, FileRef, Index, Survey};
use timberline_spatial::Aabb;

/// One file of a world that was just written.
pub fn read<T>(folder: &Path, file: &FileRef, parse: impl FnOnce(&CheckedFile) -> Result<T, Error>) -> T {
    CheckedFile::open(folder, file).and_then(|file| parse(&file)).expect("the workload is whole")
}

/// A compile replaces files and never changes one, so two worlds may share theirs.
fn link_all(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.is_dir() {
        return std::fs::hard_link(from, to);
    }
    std::fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        link_all(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}

/// A workload's world.
pub struct Generated {
    /// Its index.
    pub index: Index,
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

impl Generated {
    /// Writes it into a temporary folder. If `TIMBERLINE_WORKLOADS` names a folder it is kept under that, and so the next
    /// run bakes nothing.
    pub fn new(workload: Workload) -> Self {
        Self::starting_from(workload, None)
    }

    /// Another world, which takes what it can of this one's baked models.
    pub fn sibling(&self, workload: Workload) -> Self {
        Self::starting_from(workload, Some(&self.folder))
    }

    fn starting_from(workload: Workload, other: Option<&Path>) -> Self {
        let Workload { kind, placements, models, layers, .. } = workload;
        let kept = std::env::var_os("TIMBERLINE_WORKLOADS");
        let temporary = kept.is_none().then(|| TempDir::new().expect("a temporary folder"));
        let parent = temporary.as_ref().map_or_else(|| PathBuf::from(kept.unwrap_or_default()), |it| it.path().into());
        let folder = parent.join(format!("{kind:?}-{placements}-{models}-{layers}"));
        if let Some(other) = other.filter(|_| !folder.exists()) {
            link_all(other, &folder).expect("a file system with hard links");
        }
        workload.generate(&folder, &CompileOptions::default(), &|_| {}).expect("disk space for the workload");
        Self { index: Index::open(&folder).expect("just written"), folder, _temporary: temporary }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// In its cell files.
    pub fn bytes_per_placement(&self) -> f64 {
        self.index.totals.cell_bytes as f64 / self.index.totals.placements as f64
    }

    fn cells(&self) -> impl Iterator<Item = Cell> {
        let records = Survey::new(self.folder(), &self.index).cells.into_iter().filter(|record| record.key.level == 0);
        records.map(|record| read(self.folder(), &record.file, Cell::read))
    }

    /// Every placement's transform and the index of its model among the world's, in spatial order.
    pub fn objects(&self) -> Vec<(u32, DAffine3)> {
        let models = self.index.description.models.iter().map(|(_, model)| *model);
        let numbers: std::collections::HashMap<_, _> = models.zip(0..).collect();
        let mut objects = Vec::new();
        for cell in self.cells() {
            objects.extend((0..cell.len()).map(|it| (numbers[&cell.model(it).model], cell.transform(it))));
        }
        objects
    }

    /// Every placement's world box, in spatial order, which suits the peers best.
    pub fn boxes(&self) -> Vec<Aabb> {
        let boxes = self.cells().flat_map(|cell| (0..cell.len()).map(move |placement| cell.bounds(placement)));
        boxes.map(|aabb| Aabb::new(aabb.min.as_vec3(), aabb.max.as_vec3())).collect()
    }
}
