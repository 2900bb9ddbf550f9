//! The materials of a dense model, and the pages that name them.
//!
//! A surface's material is stored once as it is. If its texture has windows, it is also stored once for the overview and
//! once for each window. One more material takes its colours from the vertices.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use timberline_format::{Cluster, ClusterPage, FileRef, MaterialRecord, ModelSet, Part, TextureChain};
use timberline_import::model::{Geometry, Surface};
use timberline_scene::{AlphaMode, Bytes, Material, Mesh, VertexStream};

use super::patch::{Patch, Tags};
use super::windows::Windows;
use crate::Result;
use crate::bake::albedo::{Albedo, plain_finish};
use crate::bake::pack::{clear_unread_attributes, index_in, uv_per_m};
use crate::bake::texture::BakedTexture;
use crate::output::Store;

/// The size of texture that vertices take their colours from.
const PAINT_EDGE_PX: u32 = 1024;

/// Normals are rounded to 11 bits, which is a tenth of a degree.
const NORMAL_STEP: i16 = 32;

struct Source {
    material: Material<BakedTexture>,
    /// If its colours can be put into vertices.
    albedo: Option<Albedo>,
    windows: Option<Windows>,
    /// Its number in the stored set. Its overview and its windows follow.
    first: u32,
}

impl Source {
    fn with_overview(&self) -> Material<BakedTexture> {
        let mut material = self.material.clone();
        if let Some((map, windows)) = material.base_color_map.as_mut().zip(self.windows.as_ref()) {
            map.texture.chain = windows.overview();
        }
        material
    }
}

/// What some triangles need of a texture that has windows.
pub(super) struct Overview {
    /// The size of one of the overview's texels on them.
    pub texel_m: f32,
    /// Whether any is too large for a window.
    pub is_needed: bool,
}

pub(super) struct Materials(Vec<Source>);

impl Materials {
    pub fn new(store: &Store, surfaces: &[Surface<BakedTexture>]) -> Result<Self> {
        let mut sources = Vec::new();
        let mut first = 0;
        for surface in surfaces {
            let material = surface.material.clone();
            let is_plain = material.alpha == AlphaMode::Opaque && material.emissive.max_element() <= 0.0;
            let chains = material.with_textures(|texture| Some(texture.chain.clone()));
            let albedo = is_plain.then(|| Albedo::new(store, &chains, PAINT_EDGE_PX)).transpose()?;
            let windows = Windows::new(surface);
            let count = windows.as_ref().map_or(1, |windows| 2 + windows.count());
            sources.push(Source { material, albedo, windows, first });
            first += count;
        }
        let largest =
            &surfaces.iter().max_by_key(|surface| surface.geometry.triangles()).expect("it is dense").material;
        let mut material = plain_finish(largest);
        material.double_sided = surfaces.iter().any(|surface| surface.material.double_sided);
        let albedo = Some(Albedo::new(store, &Material::default(), 0)?);
        sources.push(Source { material, albedo, windows: None, first });
        Ok(Self(sources))
    }

    /// The material whose colours are all in the vertices.
    pub fn painted(&self) -> u32 {
        self.0.len() as u32 - 1
    }

    pub fn albedo(&self, material: u32) -> Option<&Albedo> {
        self.0[material as usize].albedo.as_ref()
    }

    /// True if painting would change it.
    pub fn may_paint(&self, material: u32) -> bool {
        material != self.painted() && self.albedo(material).is_some()
    }

    pub fn is_textured(&self, material: u32) -> bool {
        self.0[material as usize].material.maps().iter().any(|map| map.is_some())
    }

    pub fn is_unlit(&self, material: u32) -> bool {
        self.0[material as usize].material.unlit
    }

    /// For triangles of one material; `None` if that has no windows.
    pub fn overview(&self, surface: &Geometry) -> Option<Overview> {
        let Source { material, windows, .. } = &self.0[surface.vertices[0].material() as usize];
        let windows = windows.as_ref()?;
        Some(Overview {
            texel_m: 1.0 / (uv_per_m(surface, material) * windows.overview_px()),
            is_needed: surface.corners().any(|corners| windows.around(corners).is_none()),
        })
    }

    /// The roots as ordinary surfaces.
    pub fn surfaces(&self, roots: &[Patch]) -> Vec<Surface<BakedTexture>> {
        let mut joined = BTreeMap::<u32, Geometry>::new();
        roots.iter().for_each(|patch| joined.entry(patch.material()).or_default().append(&patch.geometry));
        let surface = |(material, mut geometry): (u32, Geometry)| {
            geometry.vertices.iter_mut().for_each(|vertex| vertex.tags = [0.0; 2]);
            geometry.weld();
            Surface { geometry, material: self.0[material as usize].with_overview() }
        };
        joined.into_iter().map(surface).collect()
    }

    pub fn page(&self, members: &[Patch]) -> ClusterPage {
        let mut all = Geometry::default();
        let mut clusters = Vec::new();
        for patch in members {
            let Source { material, windows, first, .. } = &self.0[patch.material() as usize];
            let mut by_material = BTreeMap::<u32, Vec<u32>>::new();
            for (corners, triangle) in patch.geometry.corners().zip(patch.geometry.indices.chunks(3)) {
                let offset = match windows {
                    Some(_) if patch.takes_overviews => 1,
                    Some(windows) => windows.around(corners).map_or(0, |window| 2 + window),
                    None => 0,
                };
                by_material.entry(offset).or_default().extend(triangle);
            }
            for (offset, indices) in by_material {
                let mut geometry = patch.geometry.subset(indices).optimized(false);
                clear_unread_attributes(&mut geometry, material);
                if !self.is_textured(patch.material()) {
                    geometry.vertices.iter_mut().for_each(|vertex| vertex.uv[0] = Default::default());
                }
                let scale = windows.as_ref().filter(|_| offset >= 2).map_or(1.0, Windows::scale);
                let part = Part {
                    material: first + offset,
                    first_index: all.indices.len() as u32,
                    index_count: geometry.indices.len() as u32,
                    uv_per_m: uv_per_m(&geometry, material) * scale,
                };
                clusters.push(Cluster { part, bounds: geometry.bounds(), source: patch.source });
                all.append(&geometry);
            }
        }
        all.weld();
        ClusterPage { mesh: with_rounded_normals(&Mesh::new(&all.vertices, all.indices)), clusters }
    }

    /// Stores the set. A material that no page has gets no textures.
    pub fn store(&self, store: &Store, used: &FxHashSet<u32>) -> Result<FileRef> {
        let mut set = ModelSet::default();
        let mut add = |material: Option<Material<TextureChain>>| {
            let numbered =
                material.unwrap_or_default().with_textures(|chain| Some(index_in(&mut set.textures, chain.clone())));
            set.materials.push(MaterialRecord::new(&numbered));
        };
        for source in &self.0 {
            let chains =
                |material: &Material<BakedTexture>| material.with_textures(|texture| Some(texture.chain.clone()));
            add(used.contains(&source.first).then(|| chains(&source.material)));
            let Some(windows) = &source.windows else { continue };
            add(used.contains(&(source.first + 1)).then(|| chains(&source.with_overview())));
            let whole = windows.read(store)?;
            for window in 0..windows.count() {
                let is_used = used.contains(&(source.first + 2 + window));
                let mut material = chains(&source.material);
                material.base_color_map = is_used.then(|| windows.store(store, &whole, window)).transpose()?;
                add(is_used.then_some(material));
            }
        }
        store.put(&set.encode())
    }
}

fn with_rounded_normals(mesh: &Mesh) -> Mesh {
    let stream = |stream: VertexStream| -> Bytes {
        let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(mesh.stream(stream));
        if stream == VertexStream::Normals {
            let round = |part: &mut i16| *part = part.saturating_add(NORMAL_STEP / 2) & -NORMAL_STEP;
            bytemuck::cast_slice_mut(&mut words).iter_mut().for_each(round);
        }
        words.into()
    };
    Mesh::compacted(VertexStream::ALL.map(stream), mesh.indices().collect(), *mesh.uv_ranges()).expect("it was a mesh")
}
