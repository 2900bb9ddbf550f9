//! A file of content as objects in the scene: one for each feature, and one for each model that has instances.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3};
use timberline_format::Attribute;
use timberline_spatial::DAabb;
use xxhash_rust::xxh3::Xxh3;

use super::content::{Content, Unwrapper};
use super::files::TileFiles;
use super::globe::Layout;
use super::metadata::Table;
use super::tree::Leaf;
use crate::error::{Result, bail};
use crate::limits;
use crate::model::geometry::Geometry;
use crate::model::gltf::Feature;
use crate::model::surface::Surface;

/// The attributes that name a feature, the best first.
const ID_NAMES: [&str; 4] = ["gml_id", "gml:id", "guid", "id"];

pub(super) struct Placed {
    /// What its GUID is made from.
    pub id: String,
    pub transform: DAffine3,
    pub attributes: Vec<Attribute<'static>>,
}

pub(super) struct Object {
    pub name: String,
    pub surfaces: Vec<Surface>,
    pub placed: Vec<Placed>,
}

pub(super) struct Objects {
    pub all: Vec<Object>,
    pub hash: u128,
    pub warnings: BTreeSet<String>,
}

impl Objects {
    pub fn read(files: &TileFiles, leaf: &Leaf, layout: &Layout) -> Result<Self> {
        let mut warnings = BTreeSet::new();
        let bytes = files.read(&leaf.path)?;
        let name = files.name(&leaf.path);
        let mut hash = Xxh3::new();
        hash.update(format!("{name} {:?} {:?} {}", leaf.transform, leaf.up, bytes.hash()).as_bytes());
        let mut unwrapper = Unwrapper {
            files,
            path: &leaf.path,
            transform: &leaf.transform,
            warnings: &mut warnings,
            found: Vec::new(),
        };
        unwrapper.add(bytes, 0).map_err(|error| error.in_file(&leaf.path))?;
        let contents = unwrapper.found;
        let mut all = Vec::new();
        for (number, content) in contents.iter().enumerate() {
            let name = if contents.len() == 1 { name.clone() } else { format!("{name}/{}", number + 1) };
            all.extend(Reader { leaf, layout, content, name }.objects().map_err(|error| error.in_file(&leaf.path))?);
            hash.update(&content.gltf.hash().to_le_bytes());
            warnings.extend(content.gltf.warnings());
        }
        Ok(Self { all, hash: hash.digest128(), warnings })
    }

    pub fn without_surfaces(mut self) -> Self {
        self.all.iter_mut().for_each(|object| object.surfaces = Vec::new());
        self
    }
}

/// A feature's surfaces, each with where its vertices lie in the scene.
type Parts = Vec<(Surface, Vec<DVec3>)>;

struct Reader<'a> {
    leaf: &'a Leaf,
    layout: &'a Layout,
    content: &'a Content,
    /// Tells it from the tileset's other content.
    name: String,
}

impl Reader<'_> {
    fn objects(&self) -> Result<Vec<Object>> {
        let Content { gltf, scene, center, instances, .. } = self.content;
        let upright = self.leaf.up.to_world();
        let to_tile = DAffine3::from_translation(*center) * upright;
        let mut objects = Vec::new();
        let mut whole = Vec::new();
        let mut features = BTreeMap::<Option<Feature>, Parts>::new();
        let mut triangles = 0;
        for node in &scene.nodes {
            let mut surfaces = gltf.surfaces(node, 0)?;
            let copies = if instances.is_some() { node.transforms.len() } else { 1 };
            triangles += surfaces.iter().map(|surface| surface.geometry.triangles() * copies).sum::<usize>();
            if triangles > limits::TRIANGLES {
                bail!("the tile has more than the limit of {} triangles", limits::TRIANGLES);
            }
            if instances.is_some() {
                let copy = |transform| surfaces.iter().map(move |it| untagged(it.clone(), &(to_tile * transform)));
                whole.extend(node.transforms.iter().copied().flat_map(copy));
            } else if let Some(rows) = gltf.instance_features(node)? {
                let placed = (0..).zip(&node.transforms).zip(rows).map(|((index, transform), feature)| {
                    let label = format!("{}.{index}", node.index);
                    self.instance(&label, to_tile * *transform * upright.inverse(), feature)
                });
                let placed = placed.collect::<Result<_>>()?;
                surfaces = surfaces.into_iter().map(|surface| untagged(surface, &upright)).collect();
                objects.push(Object { name: node.mesh_name.clone(), surfaces, placed });
            } else {
                let to_tileset = self.leaf.transform * to_tile * node.transforms[0];
                surfaces.into_iter().try_for_each(|surface| self.split(surface, &to_tileset, &mut features))?;
            }
        }
        if let Some(instances) = instances {
            let placed = instances.iter().enumerate().map(|(index, &(transform, row))| {
                self.instance(&index.to_string(), transform, Some(Feature { table: Some(0), row }))
            });
            objects.push(Object {
                name: self.model_name(None),
                surfaces: whole,
                placed: placed.collect::<Result<_>>()?,
            });
        }
        objects.extend(features.into_iter().map(|(feature, parts)| self.feature(feature, parts)));
        objects.retain(|object| !object.surfaces.is_empty());
        Ok(objects)
    }

    /// Deals a surface's triangles to their features. Each vertex is laid on the map by itself, so tiles still meet there.
    fn split(
        &self,
        surface: Surface,
        to_tileset: &DAffine3,
        features: &mut BTreeMap<Option<Feature>, Parts>,
    ) -> Result<()> {
        let Surface { geometry, material } = surface;
        let mut triangles = BTreeMap::<_, Vec<u32>>::new();
        for triangle in geometry.indices.as_chunks::<3>().0 {
            triangles.entry(Feature::of(&geometry.vertices[triangle[0] as usize])).or_default().extend(triangle);
        }
        for (feature, indices) in triangles {
            let own = Geometry::from_corners(indices, &geometry.vertices);
            let points: Vec<_> =
                own.vertices.iter().map(|it| to_tileset.transform_point3(it.position.as_dvec3())).collect();
            let turn = DAffine3::from_mat3(self.layout.tangent(points[0])?.matrix3 * to_tileset.matrix3);
            let points = points.into_iter().map(|point| self.layout.place(point)).collect::<Result<_>>()?;
            let surface = untagged(Surface { geometry: own, material: material.clone() }, &turn);
            features.entry(feature).or_default().push((surface, points));
        }
        Ok(())
    }

    fn feature(&self, feature: Option<Feature>, parts: Parts) -> Object {
        let bounds = DAabb::around(parts.iter().flat_map(|(_, points)| points).copied());
        let foot = bounds.center().with_z(bounds.min.z);
        let surface = |(mut surface, points): (Surface, Vec<DVec3>)| {
            surface
                .geometry
                .vertices
                .iter_mut()
                .zip(points)
                .for_each(|(it, point)| it.position = (point - foot).as_vec3());
            surface
        };
        let label = feature.map(|feature| feature.row.to_string());
        let placed = self.placed(label.as_deref(), DAffine3::from_translation(foot), feature);
        Object {
            name: self.model_name(feature),
            surfaces: parts.into_iter().map(surface).collect(),
            placed: vec![placed],
        }
    }

    /// `transform` leads from a model with Z up to the tile.
    fn instance(&self, label: &str, transform: DAffine3, feature: Option<Feature>) -> Result<Placed> {
        let to_tileset = self.leaf.transform * transform;
        let to_scene = self.layout.tangent(to_tileset.translation)? * to_tileset;
        if !to_scene.matrix3.to_cols_array().iter().all(|number| number.abs() <= limits::COORDINATE_M) {
            bail!("the transform of instance {label} is not within ±{:e}", limits::COORDINATE_M);
        }
        Ok(self.placed(Some(label), to_scene, feature))
    }

    fn table(&self, feature: Option<Feature>) -> Option<&Table> {
        self.content.tables.get(feature?.table?)
    }

    /// A feature's class, or else the file's stem.
    fn model_name(&self, feature: Option<Feature>) -> String {
        let stem = || self.leaf.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.table(feature).and_then(|table| table.class.clone()).unwrap_or_else(stem)
    }

    fn placed(&self, label: Option<&str>, transform: DAffine3, feature: Option<Feature>) -> Placed {
        let mut attributes: Vec<_> =
            self.table(feature).zip(feature).into_iter().flat_map(|(it, at)| it.row(at.row)).collect();
        // Tilers number the features of each tile from 0 under these names too, so only text counts as an id.
        let named = |name: &&str| attributes.iter().find(|it| it.name.eq_ignore_ascii_case(name) && !it.is_literal);
        let id = ID_NAMES.iter().find_map(named).map(|it| it.text.to_string());
        let id = id.unwrap_or_else(|| label.map_or(self.name.clone(), |label| format!("{}#{label}", self.name)));
        for inherited in &self.leaf.attributes {
            if attributes.iter().all(|own| own.name != inherited.name) {
                attributes.push(inherited.clone());
            }
        }
        Placed { id, transform, attributes }
    }
}

fn untagged(mut surface: Surface, transform: &DAffine3) -> Surface {
    surface.geometry.vertices.iter_mut().for_each(|vertex| vertex.tags = [0.0; 2]);
    surface.geometry.transform(transform);
    surface
}
