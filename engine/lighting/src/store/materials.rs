//! Materials on the device: a row of the table each, and textures in layers of the arrays.
//!
//! When a texture is replaced or moves to another layer, the rows of the materials that use it are written again.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use timberline_gpu::{Encoder, Gpu, Heap, Layout, RenderPass, Result};
use timberline_scene::{CustomMaterial, Material, MaterialId, ResourceId, Sampler, TextureId};

use super::material_groups::{MapBindings, MaterialGroups, MaterialSources};
use super::material_table::{MaterialTable, ROW_BYTES, row_of};
use super::texture_arrays::{TextureArrays, TextureHandle};
use crate::material_layout::MAPS;

pub(crate) struct StoredMaterial {
    pub standard: Option<Box<Material>>,
    pub row: u32,
    /// `None` for a texture that it lacks, or that was not resident when it arrived.
    textures: Vec<Option<(TextureHandle, Sampler)>>,
    /// For a standard material, what a shader that reads the table needs bound for it.
    pub map_bindings: MapBindings,
    /// For each map, a hash of its array's class and its sampler. Unlike an array's index, it is the same in every run.
    pub map_classes: [u32; MAPS],
}

/// A texture stays in its layer until it is withdrawn and no material uses it.
#[derive(Default)]
struct TextureUses {
    is_withdrawn: bool,
    materials: FxHashSet<ResourceId>,
}

pub(crate) struct Materials {
    pub(super) arrays: TextureArrays,
    table: MaterialTable,
    stored: FxHashMap<ResourceId, StoredMaterial>,
    textures: FxHashMap<ResourceId, TextureHandle>,
    uses: FxHashMap<TextureHandle, TextureUses>,
    groups: RefCell<MaterialGroups>,
}

impl Materials {
    pub(super) fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            arrays: TextureArrays::default(),
            table: MaterialTable::new(gpu.info().max_binding_bytes),
            stored: FxHashMap::default(),
            textures: FxHashMap::default(),
            uses: FxHashMap::default(),
            groups: MaterialGroups::new(gpu, encoder)?.into(),
        })
    }

    pub fn get(&self, id: MaterialId) -> Option<&StoredMaterial> {
        self.stored.get(&id.into())
    }

    /// Binds group 1, whose layout in the pass's pipeline is `layout`.
    pub fn bind(&self, pass: &mut RenderPass<'_>, layout: &Layout, material: &StoredMaterial) -> Result<()> {
        let texture = |index: usize| {
            let (handle, sampler) = (*material.textures.get(index)?)?;
            Some((self.arrays.location(handle), sampler))
        };
        let sources = MaterialSources { table: &self.table, arrays: &self.arrays, row: material.row, texture };
        pass.set_group(1, self.groups.borrow_mut().get(layout, &sources)?);
        Ok(())
    }

    /// The size of the rows that were written since the last [`publish`](Self::publish).
    pub(super) fn pending_bytes(&self) -> u64 {
        self.table.pending_bytes()
    }

    pub(super) fn insert_standard(
        &mut self,
        encoder: &mut Encoder<'_>,
        heap: &Heap,
        id: MaterialId,
        material: &Material,
    ) -> Result<()> {
        let textures = material.maps().map(|map| map.map(|map| (map.texture, map.sampler)));
        self.insert(encoder, heap, id.into(), textures, Some(material)).map(drop)
    }

    pub(super) fn insert_custom(
        &mut self,
        encoder: &mut Encoder<'_>,
        heap: &Heap,
        id: MaterialId,
        material: &CustomMaterial,
    ) -> Result<()> {
        let textures = material.textures.iter().take(CustomMaterial::MAX_TEXTURES).copied().map(Some);
        let row = self.insert(encoder, heap, id.into(), textures, None)?;
        let mut constants = [0; ROW_BYTES];
        constants.iter_mut().zip(&*material.constants).for_each(|(to, from)| *to = *from);
        self.table.write(row, constants);
        Ok(())
    }

    /// Gives the material's row: the one that it has already, if it is offered again.
    fn insert(
        &mut self,
        encoder: &mut Encoder<'_>,
        heap: &Heap,
        id: ResourceId,
        textures: impl IntoIterator<Item = Option<(TextureId, Sampler)>>,
        standard: Option<&Material>,
    ) -> Result<u32> {
        let row = match self.stored.get(&id) {
            Some(old) => old.row,
            None => self.table.allocate(encoder, heap)?,
        };
        self.stored.remove(&id).into_iter().for_each(|old| self.release_textures(id, &old));
        let resident = |(texture, sampler): (TextureId, _)| Some((*self.textures.get(&texture.into())?, sampler));
        let textures: Vec<_> = textures.into_iter().map(|texture| texture.and_then(resident)).collect();
        for (handle, _) in textures.iter().flatten() {
            self.uses.entry(*handle).or_default().materials.insert(id);
        }
        let standard = standard.cloned().map(Box::new);
        let material = StoredMaterial { standard, row, textures, map_bindings: [None; MAPS], map_classes: [0; MAPS] };
        self.stored.insert(id, material);
        self.refresh(id);
        Ok(row)
    }

    /// Brings a material's row and bindings up to date with where its textures lie.
    fn refresh(&mut self, id: ResourceId) {
        let material = self.stored.get_mut(&id).expect("a texture's users are resident");
        self.groups.get_mut().forget(material.row);
        let Some(standard) = &material.standard else { return };
        let mut layers = [0; MAPS];
        for (map, texture) in material.textures.iter().enumerate() {
            let Some((handle, sampler)) = *texture else { continue };
            let location = self.arrays.location(handle);
            layers[map] = location.layer;
            material.map_bindings[map] = Some((location.array, sampler));
            material.map_classes[map] = FxBuildHasher.hash_one((self.arrays.class(location.array), sampler)) as u32;
        }
        self.table.write(material.row, row_of(standard, layers));
    }

    /// Materials that use a texture of this id use the new one from now on.
    pub(super) fn insert_texture(&mut self, id: TextureId, handle: TextureHandle) {
        let Some(old) = self.textures.insert(id.into(), handle) else { return };
        let uses = self.uses.remove(&old).unwrap_or_default();
        for &user in &uses.materials {
            let textures = &mut self.stored.get_mut(&user).expect("a texture's users are resident").textures;
            textures.iter_mut().flatten().filter(|(used, _)| *used == old).for_each(|(used, _)| *used = handle);
            self.refresh(user);
        }
        self.uses.insert(handle, uses);
        self.arrays.free(old);
    }

    /// Removes a material or a texture.
    pub(super) fn remove(&mut self, id: ResourceId) {
        if let Some(handle) = self.textures.remove(&id) {
            self.update_uses(handle, |uses| uses.is_withdrawn = true);
        }
        if let Some(material) = self.stored.remove(&id) {
            self.release_textures(id, &material);
            self.groups.get_mut().forget(material.row);
            self.table.free(material.row);
        }
    }

    fn release_textures(&mut self, id: ResourceId, material: &StoredMaterial) {
        for &(handle, _) in material.textures.iter().flatten() {
            // A material may use one texture for several maps.
            if self.uses.contains_key(&handle) {
                self.update_uses(handle, |uses| _ = uses.materials.remove(&id));
            }
        }
    }

    fn update_uses(&mut self, handle: TextureHandle, change: impl FnOnce(&mut TextureUses)) {
        let uses = self.uses.entry(handle).or_default();
        change(uses);
        if uses.is_withdrawn && uses.materials.is_empty() {
            self.uses.remove(&handle);
            self.arrays.free(handle);
        }
    }

    pub(super) fn set_anisotropy(&mut self, anisotropy: u32) {
        self.groups.get_mut().set_anisotropy(anisotropy);
    }

    pub(super) fn is_slack(&self) -> bool {
        self.arrays.is_slack() || self.table.is_slack()
    }

    /// Gives unused layers and rows back, as far as it can.
    pub(super) fn shrink(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<()> {
        let moved = self.arrays.shrink(encoder, heap)?;
        let users = moved.iter().filter_map(|handle| self.uses.get(handle)).flat_map(|uses| &uses.materials);
        users.copied().collect::<FxHashSet<_>>().into_iter().for_each(|user| self.refresh(user));
        self.table.shrink(encoder, heap)
    }

    /// Makes all changes visible to draws, and lets go of the buffers and images that were replaced.
    pub(super) fn publish(&mut self, encoder: &mut Encoder<'_>) {
        self.table.publish(encoder);
        self.arrays.publish(encoder);
        if std::mem::take(&mut self.table.has_dropped_buffer) | std::mem::take(&mut self.arrays.has_dropped_image) {
            self.groups.get_mut().clear();
        }
    }
}
