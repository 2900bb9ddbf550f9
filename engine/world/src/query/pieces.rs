//! The triangles of models, read outside the streamer and shared between threads.

use std::any::Any;
use std::sync::{Arc, Mutex};

use glam::Vec3;
use rustc_hash::FxHashMap;
use timberline_format::{CheckedFile, Error, FileRef, Hierarchy, ModelRef, ModelSet, Part, read_mesh, read_texture};
use timberline_scene::{Material, Mesh, Texture};
use timberline_spatial::Aabb;

use crate::lock;
use crate::world::World;

/// The most bytes of files that are kept for reuse.
const CACHE_BYTES: u64 = 64 << 20;

#[derive(Clone)]
enum Source {
    Mesh(FileRef, Vec<Part>),
    /// A group of a dense model, and the error up to which groups stay closed.
    Page(Arc<Hierarchy>, usize, f32),
}

/// As much of a model as one file holds. A dense model has many.
#[derive(Clone)]
pub(super) struct Piece {
    source: Source,
    /// The set that has its materials, and the file of that.
    pub set: Arc<ModelSet>,
    set_file: FileRef,
    /// In the model's space.
    pub bounds: Aabb,
}

impl Piece {
    /// How many triangles it has, if that is known without reading it.
    pub fn triangle_count(&self) -> Option<u32> {
        let Source::Mesh(_, parts) = &self.source else { return None };
        Some(parts.iter().map(|part| part.index_count / 3).sum())
    }

    pub fn materials(&self) -> impl Iterator<Item = Material<u32>> {
        let parts = if let Source::Mesh(_, parts) = &self.source { &parts[..] } else { &[] };
        parts.iter().filter_map(|part| Some(self.set.materials.get(part.material as usize)?.to_material()))
    }
}

/// A piece that has been read.
pub(super) struct Surfaces {
    pub mesh: Mesh,
    /// Each material with the indices of its triangles.
    pub parts: Vec<(Material<u32>, Vec<[u32; 3]>)>,
}

impl Surfaces {
    pub fn corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        let positions = self.mesh.positions();
        triangle.map(|index| positions[index as usize].into())
    }
}

#[derive(Default)]
struct Cache {
    files: FxHashMap<FileRef, Arc<dyn Any + Send + Sync>>,
    bytes: u64,
}

pub(super) struct Pieces {
    pub world: World,
    cache: Mutex<Cache>,
}

impl Pieces {
    pub fn new(world: &World) -> Self {
        Self { world: world.clone(), cache: Mutex::default() }
    }

    fn read<T: Any + Send + Sync>(
        &self,
        file: &FileRef,
        parse: impl FnOnce(&CheckedFile) -> Result<T, Error>,
    ) -> Result<Arc<T>, Error> {
        let known = lock(&self.cache).files.get(file).cloned();
        if let Some(known) = known.and_then(|known| known.downcast().ok()) {
            return Ok(known);
        }
        let value = Arc::new(parse(&self.world.files().open(file)?)?);
        let mut cache = lock(&self.cache);
        if cache.bytes > CACHE_BYTES {
            *cache = Cache::default();
        }
        cache.bytes += u64::from(file.bytes).max(4096);
        cache.files.insert(*file, value.clone());
        Ok(value)
    }

    /// Those of a model's coarsest form that strays by less than `tolerance_m`, in the model's units. With 0 it is the full one.
    pub fn of(&self, model: ModelRef, tolerance_m: f32) -> Result<Vec<Piece>, Error> {
        let set = self.read(&model.set, ModelSet::read)?;
        let lacking = || self.world.files().invalid(&model.set, "it lacks a model that the world places");
        let own = set.models.get(model.index as usize).ok_or_else(lacking)?;
        let material = |part: &Part| set.materials[part.material as usize].to_material();
        let is_fine = |lod: &&timberline_format::Lod| {
            lod.error_m < tolerance_m
                && set.hierarchy.is_none()
                && lod.parts.iter().all(|it| material(it).imposter.is_none())
        };
        let lod = own.lods.iter().rfind(is_fine).unwrap_or(&own.lods[0]);
        // A dense model's clusters hold all but its blended parts.
        let parts = lod.parts.iter().filter(|part| set.hierarchy.is_none() || material(part).alpha.is_blended());
        let source = Source::Mesh(set.meshes[lod.mesh as usize], parts.copied().collect());
        let mut pieces = vec![Piece { source, set: set.clone(), set_file: model.set, bounds: own.aabb() }];
        if let Some(file) = &set.hierarchy {
            let hierarchy = self.read(file, Hierarchy::read)?;
            let materials = self.read(&hierarchy.materials, ModelSet::read)?;
            for (index, group) in hierarchy.groups.iter().enumerate() {
                let has_closed =
                    || group.children.iter().any(|&it| hierarchy.groups[it as usize].error_m < tolerance_m);
                if group.error_m >= tolerance_m && (group.has_leaves || has_closed()) {
                    let source = Source::Page(hierarchy.clone(), index, tolerance_m);
                    pieces.push(Piece {
                        source,
                        set: materials.clone(),
                        set_file: hierarchy.materials,
                        bounds: group.aabb(),
                    });
                }
            }
        }
        Ok(pieces)
    }

    pub fn surfaces(&self, piece: &Piece) -> Result<Surfaces, Error> {
        let (mesh, parts) = match &piece.source {
            Source::Mesh(file, parts) => (Mesh::clone(&*self.read(file, read_mesh)?), parts.clone()),
            Source::Page(hierarchy, index, tolerance_m) => {
                let group = &hierarchy.groups[*index];
                let page = Hierarchy::read_page(group, &self.world.files().open(&group.page)?)?;
                let is_closed = |source: u32| hierarchy.groups[source as usize].error_m < *tolerance_m;
                let used = page.clusters.iter().filter(|cluster| cluster.source.is_none_or(is_closed));
                (page.mesh.clone(), used.map(|cluster| cluster.part).collect())
            }
        };
        let part = |part: &Part| {
            let material = piece.set.materials.get(part.material as usize)?.to_material();
            Some((material, mesh.triangles(part.triangles())?.collect()))
        };
        let cause = "a part reaches past the end of its mesh or its materials";
        let parts = parts.iter().map(part).collect::<Option<_>>();
        Ok(Surfaces { parts: parts.ok_or_else(|| self.world.files().invalid(&piece.set_file, cause))?, mesh })
    }

    /// The sharpest form of the base colour map of one of a piece's materials.
    pub fn base_map(&self, piece: &Piece, material: &Material<u32>) -> Result<Option<Arc<Texture>>, Error> {
        let sharpest = material.base_color_map.and_then(|map| piece.set.textures[map.texture as usize].levels.last());
        sharpest.map(|level| self.read(&level.file, read_texture)).transpose()
    }
}
