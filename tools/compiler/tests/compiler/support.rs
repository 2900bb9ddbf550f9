//! A folder of sources, and a compiled world read back whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};
use timberline_compiler::{CompileOptions, Report, Result, compile};
use timberline_format::{
    Attribute, Attributes, Cell, CellRecord, CheckedFile, FileRef, Guids, Index, ModelRef, ModelSet, SideFile, Survey,
    read_mesh, read_texture,
};
use timberline_scene::{Light, Material, Texture, Vertex};
use timberline_spatial::DAabb;

use crate::gltf_writer::Gltf;

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn compile_with(&self, source: impl AsRef<Path>, options: &CompileOptions) -> Result<World> {
        let report = compile(&self.0.path().join(source), &self.path("out"), options, &|_| {})?;
        Ok(World::open(&self.path("out"), report))
    }

    pub fn compile(&self, source: impl AsRef<Path>) -> World {
        self.compile_with(source, &CompileOptions::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Asserts that the compile fails, with all of `words` in its message.
    #[track_caller]
    pub fn refuses(&self, source: &str, words: &[&str]) {
        let Err(error) = self.compile_with(source, &CompileOptions::default()) else {
            panic!("no error for {words:?}")
        };
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} are not all in: {error}");
    }
}

/// Every file under a folder, by its path there.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            all.extend(contents(&entry.path()).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)));
        } else {
            all.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    all
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    pub guid: u64,
    pub model: ModelRef,
    pub transform: DAffine3,
    pub bounds: DAabb,
    pub layer: String,
    pub tag: Option<String>,
}

pub struct Part {
    pub material: Material<u32>,
    pub triangles: Vec<[Vertex; 3]>,
}

pub struct World {
    pub report: Report,
    pub index: Index,
    pub cells: Vec<CellRecord>,
    pub folder: PathBuf,
}

impl World {
    /// Verifies it too.
    pub fn open(folder: &Path, report: Report) -> Self {
        let index = Index::open(folder).unwrap();
        let mut survey = Survey::new(folder, &index);
        survey.verify(|_| {});
        assert!(survey.errors.is_empty(), "{:?}", survey.errors);
        Self { report, index, cells: survey.cells, folder: folder.to_owned() }
    }

    pub fn file(&self, file: &FileRef) -> CheckedFile {
        CheckedFile::open(&self.folder, file).unwrap()
    }

    /// In the order of their GUIDs.
    pub fn placements_in(&self, wanted: impl Fn(&CellRecord) -> bool) -> Vec<Placed> {
        let mut all = Vec::new();
        for record in self.cells.iter().filter(|record| wanted(record)) {
            let cell = Cell::read(&self.file(&record.file)).unwrap();
            let side = SideFile::read(&self.file(&record.side)).unwrap();
            all.extend((0..cell.len()).map(|at| Placed {
                guid: cell.guid(at),
                model: cell.model(at).model,
                transform: cell.transform(at),
                bounds: cell.bounds(at),
                layer: self.index.description.layers[cell.layer(at).unwrap_or(record.key.layer) as usize].name.clone(),
                tag: side.tag(at).map(str::to_owned),
            }));
        }
        all.sort_by_key(|placed| placed.guid);
        all
    }

    pub fn placements(&self) -> Vec<Placed> {
        self.placements_in(|record| record.key.level == 0)
    }

    pub fn lights(&self) -> Vec<Light> {
        let near = self.cells.iter().filter(|record| record.key.level == 0);
        near.flat_map(|record| Cell::read(&self.file(&record.file)).unwrap().lights().collect::<Vec<_>>()).collect()
    }

    #[track_caller]
    pub fn find(&self, source: &str, id: &str) -> Placed {
        let guid = Guids::new(source).of_id(id.as_bytes(), 0);
        self.placements().into_iter().find(|placed| placed.guid == guid).expect("a placement with that id")
    }

    /// The attributes of the row with this id, as `name=text` with text in quotes.
    pub fn attributes(&self, source: &str, id: &str) -> Vec<String> {
        let guid = Guids::new(source).of_id(id.as_bytes(), 0);
        let origin = self.cells.iter().filter(|record| record.key.level == 0).find_map(|record| {
            let cell = Cell::read(&self.file(&record.file)).unwrap();
            SideFile::read(&self.file(&record.side)).unwrap().origin((0..cell.len()).find(|&at| cell.guid(at) == guid)?)
        });
        let mut stored = Attributes::open(&self.index.description.settings, |file| Ok(self.file(file))).unwrap();
        let shown = |it: Attribute| {
            if it.is_literal { format!("{}={}", it.name, it.text) } else { format!("{}={:?}", it.name, it.text) }
        };
        stored.of(origin.unwrap()).unwrap().into_iter().map(shown).collect()
    }

    pub fn named(&self, name: &str) -> ModelRef {
        self.index.description.models.iter().find(|(other, _)| other == name).unwrap().1
    }

    pub fn set(&self, model: ModelRef) -> ModelSet {
        ModelSet::read(&self.file(&model.set)).unwrap()
    }

    pub fn model(&self, model: ModelRef) -> timberline_format::Model {
        self.set(model).models.swap_remove(model.index as usize)
    }

    pub fn parts(&self, model: ModelRef, lod: usize) -> Vec<Part> {
        let set = self.set(model);
        let lod = &set.models[model.index as usize].lods[lod];
        let mesh = read_mesh(&self.file(&set.meshes[lod.mesh as usize])).unwrap();
        let part = |part: &timberline_format::Part| {
            let vertex = |index| mesh.vertex(index);
            let triangles = mesh.triangles(part.triangles()).unwrap().map(|triangle| triangle.map(vertex)).collect();
            Part { material: set.materials[part.material as usize].to_material(), triangles }
        };
        lod.parts.iter().map(part).collect()
    }

    /// In its largest size.
    pub fn texture(&self, model: ModelRef, texture: u32) -> Texture {
        read_texture(&self.file(&self.set(model).textures[texture as usize].levels.last().unwrap().file)).unwrap()
    }

    #[track_caller]
    pub fn warns(&self, words: &str) {
        let warnings = &self.report.warnings;
        assert!(warnings.iter().any(|warning| warning.contains(words)), "no {words:?} in {warnings:?}");
    }
}

#[track_caller]
pub fn assert_near(found: DVec3, right: [f64; 3], tolerance: f64) {
    assert!(found.abs_diff_eq(right.into(), tolerance), "{found} is not {right:?}");
}

/// A project with two models, `oak` and `pine`, which are both [`Gltf::block`], and `rest` after them in `world.toml`.
pub fn with_models(rest: &str) -> Project {
    let project = Project::new();
    project.write("block.gltf", Gltf::block().text());
    project.write("world.toml", format!("[models]\noak = 'block.gltf'\npine = 'block.gltf'\n{rest}"));
    project
}

/// The same with one source, `rows.csv`, that has these further keys.
pub fn with_table(keys: &str, table: impl AsRef<[u8]>) -> Project {
    let project = with_models(&format!("[[placements]]\nfile = 'rows.csv'\n{keys}"));
    project.write("rows.csv", table);
    project
}

/// Seeded numbers from 0 up to 1.
pub fn random(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_add(1);
        (xxhash_rust::xxh3::xxh3_64(&state.to_le_bytes()) >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// A table of rows spread evenly over a square around the origin.
pub fn scattered(rows: usize, side_m: f64) -> String {
    let mut random = random(7 << 32);
    let row = |id| {
        let [x, y] = [(); 2].map(|()| (random() - 0.5) * side_m);
        format!("{id},{},{x:.2},{y:.2},{:.2}\n", ["oak", "pine"][id % 2], 1.0 + random())
    };
    "id,model,x,y,scale\n".to_owned() + &(1..=rows).map(row).collect::<String>()
}
