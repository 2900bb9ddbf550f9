//! Model sets: the small files that say which meshes, materials and textures make up some models.
//!
//! Lengths are in the model's own units, which a placement's scale turns into metres.

use timberline_scene::MeshPart;
use timberline_spatial::Aabb;

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileKind, FileRef, MaterialRecord};

/// Names a model anywhere in a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ModelRef {
    /// Its set.
    pub set: FileRef,
    /// Its index in [`ModelSet::models`]. Only the set can tell whether that is in range.
    pub index: u32,
}

/// Triangles of one material.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// An index into [`ModelSet::materials`].
    pub material: u32,
    /// Where its indices start in the LOD's mesh. Only the mesh can tell whether they are in range.
    pub first_index: u32,
    /// Three for each triangle.
    pub index_count: u32,
    /// How much of its textures one unit of surface spans, and so how sharp they must be; 0 if it has none.
    pub uv_per_m: f32,
}

impl Part {
    /// Its range of the mesh's indices.
    pub fn triangles(&self) -> MeshPart {
        MeshPart { first_index: self.first_index, index_count: self.index_count }
    }
}

/// One level of detail.
#[derive(Clone, Debug, PartialEq)]
pub struct Lod {
    /// How far it strays from the full model. It may be drawn where that is under the error allowed on screen.
    pub error_m: f32,
    /// An index into [`ModelSet::meshes`].
    pub mesh: u32,
    /// What it is made of.
    pub parts: Vec<Part>,
}

/// One model.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What `query` and `info` call it.
    pub name: String,
    /// The least and the greatest corner of the box around the full model.
    pub bounds: [[f32; 3]; 2],
    /// How far wind or a coarser LOD can take it outside that box.
    pub margin_m: f32,
    /// The full model first, then ever coarser ones. A tree's last is its imposter.
    pub lods: Vec<Lod>,
}

impl Model {
    /// The most levels of detail.
    pub const MAX_LODS: usize = 8;

    /// The name of the models that the compiler makes for far cells.
    pub const STAND_IN: &str = "(stand-in)";

    /// The box around the full model.
    pub fn aabb(&self) -> Aabb {
        Aabb::new(self.bounds[0].into(), self.bounds[1].into())
    }
}

/// A texture at one size, with all its smaller mips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct TextureLevel {
    /// The texture file.
    pub file: FileRef,
    /// Width and height.
    pub size_px: [u32; 2],
}

/// One texture in a few sizes, so that it can stream coarse first.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct TextureChain {
    /// At least one, the smallest first.
    pub levels: Vec<TextureLevel>,
}

/// Models that share meshes, materials and textures.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelSet {
    /// The models.
    pub models: Vec<Model>,
    /// Their materials.
    pub materials: Vec<MaterialRecord>,
    /// Their mesh files.
    pub meshes: Vec<FileRef>,
    /// Their textures.
    pub textures: Vec<TextureChain>,
    /// The [`Hierarchy`](crate::Hierarchy) of a dense model, which is then the set's only one. Its clusters are that model's
    /// first LOD, beside its blended parts. Its other parts are a copy of the second's, and are drawn until clusters arrive.
    pub hierarchy: Option<FileRef>,
}

impl ModelSet {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The set in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let set = Self::from_file(file)?;
        for model in &set.models {
            let sized = model.aabb().size().is_finite() && !model.aabb().is_empty();
            file.require(sized && (0.0..f32::MAX).contains(&model.margin_m), "a model's bounds are not a box")?;
            file.require((1..=Model::MAX_LODS).contains(&model.lods.len()), "a model has no LODs, or too many")?;
            let ordered = model.lods[0].error_m >= 0.0 && model.lods.is_sorted_by(|a, b| a.error_m <= b.error_m);
            file.require(ordered, "a model's LODs are out of order")?;
            for lod in &model.lods {
                file.require((lod.mesh as usize) < set.meshes.len(), "a LOD names a mesh that is not there")?;
                let known = lod.parts.iter().all(|part| (part.material as usize) < set.materials.len());
                file.require(known, "a part names a material that is not there")?;
            }
        }
        let last = set.materials.iter().flat_map(MaterialRecord::textures).max();
        file.require(
            last.is_none_or(|index| (index as usize) < set.textures.len()),
            "a material's texture is not there",
        )?;
        file.require(set.textures.iter().all(|chain| !chain.levels.is_empty()), "a texture has no sizes")?;
        let is_one_model = matches!(&set.models[..], [only] if only.lods.len() > 1);
        file.require(set.hierarchy.is_none() || is_one_model, "its clusters belong to no model")?;
        Ok(set)
    }

    /// Every mesh and texture file that it names.
    pub fn files(&self) -> impl Iterator<Item = FileRef> + '_ {
        let textures = self.textures.iter().flat_map(|chain| &chain.levels).map(|level| level.file);
        self.meshes.iter().copied().chain(textures)
    }

    /// A number that is the same for equal materials in any two sets, so that they can be drawn as one.
    pub fn material_key(&self, material: u32) -> u128 {
        let mut textures = Vec::new();
        let record = self.materials[material as usize].renumbered(|index| {
            let levels = &self.textures[index as usize].levels;
            textures.push(levels.iter().map(|level| level.file.checksum).collect::<Vec<_>>());
            0
        });
        u128::from_be_bytes(EncodedFile::new(FileKind::Models, &(record, textures)).file.checksum)
    }
}
