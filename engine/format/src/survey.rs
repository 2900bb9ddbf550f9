//! A walk over everything that a world references, and the check of it all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::container::Content;
use crate::index::Catalog;
use crate::landscape::{Landscape, Obstacles, Tile, TilePage};
use crate::{
    AttributeDirectory, AttributePage, Cause, Cell, CellRecord, CheckedFile, ClusterPage, EditLog, Error, FileKind,
    FileRef, GuidFilters, Hierarchy, Index, Model, ModelRef, ModelSet, Page, Rig, SideFile, read_mesh, read_sky,
    read_texture,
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

type Open = dyn Fn(&FileRef) -> Result<CheckedFile, Error> + Send + Sync;

/// A world's files, cells and models. Making one opens no cell, mesh or texture.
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
    open: Box<Open>,
    /// The files that have been read, well or not.
    opened: BTreeSet<FileRef>,
    reported: BTreeSet<PathBuf>,
    layers: usize,
    model_counts: BTreeMap<FileRef, usize>,
    /// For each mesh, the sets that use it and how many indices they expect.
    mesh_uses: BTreeMap<FileRef, BTreeMap<FileRef, u64>>,
}

impl std::fmt::Debug for Survey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { files, cells, models, errors, .. } = self;
        let mut all = f.debug_struct("Survey");
        all.field("files", files).field("cells", cells).field("models", models).field("errors", errors).finish()
    }
}

impl Survey {
    /// Walks the world at `folder`, as far as its files can be read.
    pub fn new(folder: &Path, index: &Index) -> Self {
        let owned = folder.to_owned();
        Self::opening_with(folder, index, move |file| CheckedFile::open(&owned, file))
    }

    /// The same for a world whose files `open` gets. `folder` is only for messages.
    pub fn opening_with(
        folder: &Path,
        index: &Index,
        open: impl Fn(&FileRef) -> Result<CheckedFile, Error> + Send + Sync + 'static,
    ) -> Self {
        let mut survey = Self {
            files: index.description.settings.sky.into_iter().collect(),
            cells: Vec::new(),
            models: Vec::new(),
            errors: Vec::new(),
            folder: folder.to_owned(),
            open: Box::new(open),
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
            FileKind::Clusters => drop(self.read(file, ClusterPage::read)),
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
        let dense = set.hierarchy.and_then(|file| self.add_hierarchy(file));
        for &(name, placements) in uses {
            let Some(model) = set.models.get(name.index as usize) else {
                return self.blame(file, "it lacks a model that the index names");
            };
            if placements == 0 && model.name == Model::STAND_IN {
                continue;
            }
            let parts = model.lods.iter().flat_map(|lod| &lod.parts);
            let textures = parts.flat_map(|part| set.materials[part.material as usize].textures());
            let levels = textures.flat_map(|texture| &set.textures[texture as usize].levels).map(|level| level.file);
            let meshes = model.lods.iter().map(|lod| set.meshes[lod.mesh as usize]);
            let files: BTreeSet<_> = meshes.chain(levels).chain(dense.iter().flat_map(|it| it.1.clone())).collect();
            let own_triangles = model.lods[0].parts.iter().map(|part| u64::from(part.index_count / 3)).sum();
            self.models.push(ModelCost {
                model: name,
                name: model.name.clone(),
                placements,
                triangles: dense.as_ref().map_or(own_triangles, |it| it.0),
                lods: model.lods.len(),
                bytes: files.iter().map(|file| u64::from(file.bytes)).sum(),
            });
        }
    }

    /// Gives the full mesh's triangles, and the hierarchy's files.
    fn add_hierarchy(&mut self, file: FileRef) -> Option<(u64, Vec<FileRef>)> {
        let hierarchy = self.read(file, Hierarchy::read)?;
        let mut files: Vec<_> = hierarchy.groups.iter().map(|group| group.page).chain([file]).collect();
        files.extend(self.read(hierarchy.materials, ModelSet::read).iter().flat_map(ModelSet::files));
        self.files.extend(&files);
        Some((hierarchy.triangles, files))
    }

    fn read<T>(&mut self, file: FileRef, parse: impl FnOnce(&CheckedFile) -> Result<T, Error>) -> Option<T> {
        self.files.insert(file);
        self.opened.insert(file);
        let parsed = (self.open)(&file).and_then(|file| parse(&file));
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
