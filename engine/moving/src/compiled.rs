//! What a moving object needs to know of a model that `world.toml` names, before any of its meshes has loaded.

use std::sync::Arc;

use timberline_format::{FileRef, Index, ModelRef, ModelSet, Rig};
use timberline_spatial::Aabb;
use timberline_world::stream::{Cost, Files};

use crate::error::{Error, find};

/// The files that one compile made of a model.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CompiledFiles {
    placed: ModelRef,
    rig: Option<FileRef>,
}

impl CompiledFiles {
    pub fn find(index: &Index, name: &str) -> Result<Self, Error> {
        let (models, rigs) = (&index.description.models, &index.description.rigs);
        let placed = models[find("model", name, models.iter().map(|(name, _)| name))?].1;
        Ok(Self { placed, rig: rigs.iter().find(|(rigged, _)| rigged == name).map(|&(_, file)| file) })
    }

    /// Of reading them into a [`CompiledModel`].
    pub fn cost(&self) -> Cost {
        let rig_bytes = self.rig.map_or(0, |file| u64::from(file.bytes));
        Cost {
            kept_bytes: 2 * rig_bytes,
            passing_bytes: rig_bytes + 4 * u64::from(self.placed.set.bytes),
            gpu_bytes: 0,
        }
    }
}

#[derive(Clone)]
pub(crate) struct CompiledModel {
    pub files: CompiledFiles,
    /// The model as it is drawn: with a rig, that is another than the one that placements have.
    pub drawn: ModelRef,
    pub rig: Option<Arc<Rig>>,
    pub bounds: Aabb,
    pub margin_m: f32,
    /// For each LOD that is not an imposter, which of the set's meshes it has.
    pub lod_meshes: Vec<usize>,
    /// Asking for this much detail asks for a mesh, and not only for an imposter.
    pub least_px_per_m: f32,
}

impl CompiledModel {
    pub fn read(world: &Files, files: CompiledFiles) -> Result<Self, timberline_format::Error> {
        let rig = files.rig.map(|file| Rig::read(&world.open(&file)?)).transpose()?;
        let drawn = rig.as_ref().map_or(files.placed, |rig| rig.model);
        let set = ModelSet::read(&world.open(&drawn.set)?)?;
        let fits = rig.as_ref().is_none_or(|rig| rig.influences.len() == set.meshes.len());
        let model = set.models.get(drawn.index as usize).filter(|_| fits);
        let model = model.ok_or_else(|| world.invalid(&drawn.set, "it lacks a model that the world names"))?;

        let is_imposter = |material: u32| set.materials[material as usize].to_material().imposter.is_some();
        let meshes = model.lods.iter().take_while(|lod| !lod.parts.iter().any(|part| is_imposter(part.material)));
        let lod_meshes: Vec<_> = meshes.map(|lod| lod.mesh as usize).collect();
        Ok(Self {
            files,
            drawn,
            rig: rig.map(Arc::new),
            bounds: model.aabb(),
            margin_m: model.margin_m,
            least_px_per_m: model.lods.get(lod_meshes.len()).map_or(0.0, |imposter| 1.0 / imposter.error_m),
            lod_meshes,
        })
    }
}
