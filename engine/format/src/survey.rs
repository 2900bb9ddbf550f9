//! A walk over everything that a world references, and the check of it all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::container::Content;
use crate::index::Catalog;
use crate::landscape::{Landscape, Obstacles, Tile, TilePage};
use crate::{
    AttributeDirectory, AttributePage, Cause, Cell, CellRecord, CheckedFile, EditLog, Error, FileKind, FileRef,
    GuidFilters, Index, ModelRef, ModelSet, Page, Rig, SideFile, read_mesh, read_sky, read_texture,
};

/// What one model costs a world.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelCost {
    /// The model.
    pub model: ModelRef,
    /// Its name.
    pub name: String,
    /// How often it is placed, far cells aside.
    pub placements: u64,
    /// In full detail.
    pub triangles: u64,
    /// How many levels of detail it has.
    pub lods: usize,
    /// The length of its mesh and texture files, which other models may share.
    pub bytes: u64,
}

/// A world's files, cells and models. Making one opens no cell, mesh or texture.
#[derive(Debug)]
#[non_exhaustive]
pub struct Survey {
    /// Every file that the index leads to. It is complete only if there are no errors.
    pub files: BTreeSet<FileRef>,
    /// Every cell, far cells included, in order of key.
    pub cells: Vec<CellRecord>,
    /// Every model that is named or placed.
    pub models: Vec<ModelCost>,
    /// One for each bad file.
    pub errors: Vec<Error>,
    folder: PathBuf,
    /// The files that have been read, well or not.
    opened: BTreeSet<FileRef>,
    reported: BTreeSet<PathBuf>,
    layers: usize,
    model_counts: BTreeMap<FileRef, usize>,
    /// For each mesh, the sets that use it and how many indices they expect.
    mesh_uses: BTreeMap<FileRef, BTreeMap<FileRef, u64>>,
}

impl Survey {
    /// Walks the world at `folder`, as far as its files can be read.
    pub fn new(folder: &Path, index: &Index) -> Self {
        let mut survey = Self {
            files: index.description.settings.sky.into_iter().collect(),
            cells: Vec::new(),
            models: Vec::new(),
            errors: Vec::new(),
            folder: folder.to_owned(),
            opened: BTreeSet::new(),
            reported: BTreeSet::new(),
            layers: index.description.layers.len(),
            model_counts: BTreeMap::new(),
            mesh_uses: BTreeMap::new(),
        };
        let mut uses: BTreeMap<_, u64> = index.description.models.iter().map(|&(_, model)| (model, 0)).collect();
        if let Some(landscape) = index.description.settings.landscape.and_then(|it| survey.read(it, Landscape::read)) {
            survey.files.extend(landscape.files());
            landscape.terrain.iter().for_each(|terrain| survey.add_tile_pages(&terrain.root));
            uses.extend(landscape.models().map(|model| (model, 0)));
        }
        for &(_, rig) in &index.description.rigs {
            uses.extend(survey.read(rig, Rig::read).map(|rig| (rig.model, 0)));
        }
        if let Some(log) = index.description.settings.edits.and_then(|it| survey.read(it, EditLog::read)) {
            uses.extend(log.originals().map(|(_, original)| (original.model, 0)));
        }
        if let Some(directory) =
            index.description.settings.attributes.and_then(|it| survey.read(it, AttributeDirectory::read))
        {
            survey.files.extend(directory.pages.into_iter().map(|(_, page)| page));
        }
        let mut pages = vec![(index.top, None)];
        while let Some((file, parent)) = pages.pop() {
            let Some(page) = survey.read(file, |file| Page::read(file, parent)) else { continue };
            if page.nodes.iter().any(|node| !node.key.fits(index.description.layers.len())) {
                survey.blame(file, "it names a layer that is not there");
                continue;
            }
            pages.extend(page.pages().map(|(file, node)| (file, Some(node.key))));
            for (model, count) in survey.read(page.catalog, Catalog::from_file).unwrap_or_default() {
                let total = uses.entry(model).or_default();
                *total = total.saturating_add(count);
            }
            survey.files.extend(page.cells.iter().flat_map(|cell| [cell.file, cell.side]).chain([page.guids]));
            survey.cells.extend(page.cells);
        }
        survey.cells.sort_by_key(|cell| cell.key);
        let uses: Vec<_> = uses.into_iter().collect();
        uses.chunk_by(|a, b| a.0.set == b.0.set).for_each(|uses| survey.add_set(uses));
        survey
    }

    /// The length of all [`files`](Self::files).
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| u64::from(file.bytes)).sum()
    }

    /// Reads and checks the files that the walk did not need, and adds to [`errors`](Self::errors). `progress` is told
    /// the length of each file as it is done.
    pub fn verify(&mut self, mut progress: impl FnMut(u64)) {
        for file in self.files.clone() {
            if !self.opened.contains(&file) {
                self.check(file);
            }
            progress(file.bytes.into());
        }
    }

    fn check(&mut self, file: FileRef) {
        match file.kind {
            FileKind::Cell => {
                let Some(cell) = self.read(file, Cell::read) else { return };
                let lacks =
                    |model: ModelRef| self.model_counts.get(&model.set).is_some_and(|&n| model.index as usize >= n);
                if cell.palette().any(|entry| lacks(entry.model)) {
                    self.blame(file, "it names a model that is not there");
                }
                if (0..cell.len()).filter_map(|placement| cell.layer(placement)).any(|it| it as usize >= self.layers) {
                    self.blame(file, "it names a layer that is not there");
                }
            }
            FileKind::Mesh => {
                let Some(mesh) = self.read(file, read_mesh) else { return };
                for (set, indices) in self.mesh_uses.remove(&file).unwrap_or_default() {
                    if indices > mesh.indices().len() as u64 {
                        self.blame(set, "a part reaches past the end of its mesh");
                    }
                }
            }
            FileKind::Side => drop(self.read(file, SideFile::read)),
            FileKind::AttributePage => drop(self.read(file, AttributePage::read)),
            FileKind::Guids => drop(self.read(file, GuidFilters::read)),
            FileKind::Texture => drop(self.read(file, read_texture)),
            FileKind::Tile => drop(self.read(file, Tile::read)),
            FileKind::Obstacles => drop(self.read(file, Obstacles::read)),
            FileKind::Sky => drop(self.read(file, read_sky)),
            _ => drop(self.read(file, |_| Ok(()))),
        }
    }

    fn add_tile_pages(&mut self, root: &TilePage) {
        let below = |page: &TilePage| page.records().iter().filter_map(|record| record.page).collect::<Vec<_>>();
        let mut files = below(root);
        while let Some(file) = files.pop() {
            if let Some(page) = (!self.opened.contains(&file)).then(|| self.read(file, TilePage::read)).flatten() {
                self.files.extend(page.files());
                files.extend(below(&page));
            }
        }
    }

    fn add_set(&mut self, uses: &[(ModelRef, u64)]) {
        let file = uses[0].0.set;
        let Some(set) = self.read(file, ModelSet::read) else { return };
        self.files.extend(set.files());
        self.model_counts.insert(file, set.models.len());
        for lod in set.models.iter().flat_map(|model| &model.lods) {
            let most = self.mesh_uses.entry(set.meshes[lod.mesh as usize]).or_default().entry(file).or_default();
            let ends = lod.parts.iter().map(|part| u64::from(part.first_index) + u64::from(part.index_count));
            *most = ends.fold(*most, u64::max);
        }
        for &(name, placements) in uses {
            let Some(model) = set.models.get(name.index as usize) else {
                return self.blame(file, "it lacks a model that the index names");
            };
            let parts = model.lods.iter().flat_map(|lod| &lod.parts);
            let textures = parts.flat_map(|part| set.materials[part.material as usize].textures());
            let levels = textures.flat_map(|texture| &set.textures[texture as usize].levels).map(|level| level.file);
            let files: BTreeSet<_> = model.lods.iter().map(|lod| set.meshes[lod.mesh as usize]).chain(levels).collect();
            self.models.push(ModelCost {
                model: name,
                name: model.name.clone(),
                placements,
                triangles: model.lods[0].parts.iter().map(|part| u64::from(part.index_count / 3)).sum(),
                lods: model.lods.len(),
                bytes: files.iter().map(|file| u64::from(file.bytes)).sum(),
            });
        }
    }

    fn read<T>(&mut self, file: FileRef, parse: impl FnOnce(&CheckedFile) -> Result<T, Error>) -> Option<T> {
        self.files.insert(file);
        self.opened.insert(file);
        let parsed = CheckedFile::open(&self.folder, &file).and_then(|file| parse(&file));
        parsed.map_err(|error| self.report(error)).ok()
    }

    fn blame(&mut self, file: FileRef, what: &str) {
        self.report(Error::new(file.path(&self.folder), Cause::Invalid(what.to_owned())));
    }

    /// Two pages can share a catalog, and a set can be wrong about two meshes.
    fn report(&mut self, error: Error) {
        if self.reported.insert(error.path.clone()) {
            self.errors.push(error);
        }
    }
}

/// Checks every file of the world at `folder`, and gives an error for each bad one.
pub fn verify(folder: &Path) -> Vec<Error> {
    Index::open(folder).map_or_else(
        |error| vec![error],
        |index| {
            let mut survey = Survey::new(folder, &index);
            survey.verify(|_| {});
            survey.errors
        },
    )
}
