//! One object of a cell as coloured triangles.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use glam::{DAffine3, DVec3, Vec3, Vec4};
use rustc_hash::FxHashMap;
use timberline_format::{Cell, FileRef, ModelSet, Part, read_mesh};
use timberline_import::model::Geometry;
use timberline_scene::proxy::{MERGED_GUID, vertex_guid};
use timberline_scene::{AlphaMode, Class, Material, Mesh};

use crate::bake::{Albedo, plain_finish};
use crate::output::Store;
use crate::{Error, Result};

/// A textured or dense object is replaced only if it is at most this many errors long, since its vertices cannot hold
/// its detail.
const MOST_DETAILED_ERRORS: f32 = 12.0;

/// The size of texture that colours are taken from.
const PAINT_EDGE_PX: u32 = 64;

/// What a wall with lit windows emits on average.
const WINDOWS_GLOW: Vec3 = Vec3::new(0.036, 0.024, 0.012);

/// How a surface shines, in few enough steps for most objects to share a material.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Finish {
    is_unlit: bool,
    metallic_quarters: u8,
    roughness_tenths: u8,
    pub class: Class,
    has_windows: bool,
}

impl Finish {
    fn of(material: &Material<u32>) -> Self {
        let plain: Material<u32> = plain_finish(material);
        Self {
            is_unlit: plain.unlit,
            metallic_quarters: (plain.metallic * 4.0).round() as u8,
            roughness_tenths: (plain.roughness * 10.0).round() as u8,
            class: plain.class,
            has_windows: material.emits_at_night,
        }
    }

    pub fn material<T>(self) -> Material<T> {
        let mut material = Material::default();
        material.unlit = self.is_unlit;
        material.metallic = f32::from(self.metallic_quarters) / 4.0;
        material.roughness = f32::from(self.roughness_tenths) / 10.0;
        material.class = self.class;
        if self.has_windows {
            material.emits_at_night = true;
            material.emissive = WINDOWS_GLOW;
        }
        material
    }
}

pub(super) struct Piece {
    pub guid: u64,
    pub layer: u16,
    pub finish: Finish,
    /// In the world's axes, with its colours in its vertices.
    pub geometry: Geometry,
}

/// Reads the placements of one cell. It holds the files of one model set at a time.
pub(super) struct PieceReader<'a> {
    store: &'a Store,
    cell: &'a Cell,
    origin: DVec3,
    error_m: f32,
    set: Option<(FileRef, ModelSet)>,
    meshes: FxHashMap<u32, Mesh>,
    albedos: FxHashMap<u32, Albedo>,
}

impl<'a> PieceReader<'a> {
    /// Pieces are relative to `origin`, and off by half of `error_m` at most.
    pub fn new(store: &'a Store, cell: &'a Cell, origin: DVec3, error_m: f32) -> Self {
        Self { store, cell, origin, error_m, set: None, meshes: FxHashMap::default(), albedos: FxHashMap::default() }
    }

    /// One piece or, for a merged mesh, one for each of its objects. `None` if the placement must stay as it is.
    pub fn pieces(&mut self, index: u32) -> Result<Option<Vec<Piece>>> {
        let name = self.cell.model(index).model;
        if self.set.as_ref().is_none_or(|(file, _)| *file != name.set) {
            self.set = Some((name.set, ModelSet::read(&self.store.read(&name.set)?)?));
            self.meshes.clear();
            self.albedos.clear();
        }
        let set = &self.set.as_ref().expect("it was just read").1;
        let model = &set.models[name.index as usize];
        let scale = self.cell.instances().records()[index as usize].scale.abs();
        let lod = model.lods.iter().rfind(|lod| lod.error_m * scale <= self.error_m / 2.0).unwrap_or(&model.lods[0]);
        let material_of = |part: &Part| set.materials[part.material as usize].to_material();
        let is_large = model.aabb().size().max_element() * scale > self.error_m * MOST_DETAILED_ERRORS;
        let must_stay = |part: &Part| {
            let material = material_of(part);
            // From so far, a texture that repeats is its mean colour.
            let repeats = material.emits_at_night || part.uv_per_m / scale * self.error_m * MOST_DETAILED_ERRORS >= 1.0;
            let is_detailed = material.base_color_map.is_some() && !repeats || set.hierarchy.is_some();
            matches!(material.alpha, AlphaMode::Mask(_))
                || material.emissive.max_element() > 0.0 && !material.emits_at_night
                || is_large && is_detailed
        };
        let largest = lod.parts.iter().max_by_key(|part| (material_of(part).emits_at_night, part.index_count));
        let Some(largest) = largest else { return Ok(None) };
        if lod.parts.iter().any(must_stay) {
            return Ok(None);
        }

        let file = &set.meshes[lod.mesh as usize];
        let mesh = match self.meshes.entry(lod.mesh) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_mesh(&self.store.read(file)?)?),
        };
        let guid = self.cell.guid(index);
        let mut objects = BTreeMap::<(u64, Finish), Geometry>::new();
        for part in &lod.parts {
            let albedo = match self.albedos.entry(part.material) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let material = material_of(part).with_textures(|&it| Some(set.textures[it as usize].clone()));
                    new.insert(Albedo::new(self.store, &material, PAINT_EDGE_PX)?)
                }
            };
            // A road and its sidewalks keep their own classes.
            let finish = Finish::of(&material_of(if material_of(part).class.lies_flat() { part } else { largest }));
            let damaged =
                || Error::new("a part reaches past the end of its mesh").in_file(&file.path(self.store.path()));
            for triangle in mesh.triangles(part.triangles()).ok_or_else(damaged)? {
                let mut corners = triangle.map(|index| mesh.vertex(index));
                let color = albedo.of_triangle(corners.each_ref());
                let guid = if guid == MERGED_GUID { vertex_guid(&corners[0]) } else { guid };
                let object = objects.entry((guid, finish)).or_default();
                for corner in &mut corners {
                    corner.color = (corner.color.truncate() * color).extend(1.0);
                    corner.tangent = Vec4::ZERO;
                }
                object.indices.extend((object.vertices.len() as u32..).take(3));
                object.vertices.extend(corners);
            }
        }
        let transform = DAffine3::from_translation(-self.origin) * self.cell.transform(index);
        let layer = self.cell.layer(index).unwrap_or(0) as u16;
        let piece = |((guid, finish), mut geometry): ((u64, Finish), Geometry)| {
            geometry.transform(&transform);
            Piece { guid, layer, finish, geometry }
        };
        Ok(Some(objects.into_iter().map(piece).collect()))
    }
}
