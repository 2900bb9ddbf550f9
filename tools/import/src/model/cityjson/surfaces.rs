//! The triangles of CityJSON's geometries.

use std::collections::BTreeMap;

use glam::{DVec3, Vec2, Vec3};
use serde_json::Value;
use serde_json::value::RawValue;
use timberline_scene::{AlphaMode, Map, Material, Vertex, Wrap};

use super::schema::{Appearance, Shape};
use crate::error::{Error, Result, bail};
use crate::limits;
use crate::model::geometry::Geometry;
use crate::model::image_file::ImageFile;
use crate::model::picture::Picture;
use crate::model::surface::Surface;
use crate::srgb::{from_srgb, to_byte};

/// The linear colour of a kind of surface or of object, where the file gives none.
fn usual_color(kind: &str) -> Option<Vec3> {
    let color = match kind {
        "RoofSurface" => [0.3, 0.12, 0.08],
        "WallSurface" | "Building" | "BuildingPart" => [0.6, 0.57, 0.5],
        "Window" => [0.05, 0.08, 0.11],
        "Door" => [0.16, 0.1, 0.06],
        "Road" | "Railway" | "TransportSquare" | "TrafficArea" => [0.09, 0.09, 0.095],
        "PlantCover" | "SolitaryVegetationObject" | "AuxiliaryTrafficArea" => [0.08, 0.15, 0.035],
        "WaterBody" | "WaterSurface" | "Waterway" => [0.02, 0.07, 0.12],
        "TINRelief" | "LandUse" => [0.16, 0.17, 0.09],
        _ => return None,
    };
    Some(color.into())
}

fn parsed(raw: Option<&RawValue>) -> Result<Value> {
    raw.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()).map_err(Error::new))
}

/// The theme with this name, or else the first.
fn theme<'a>(themes: &'a Value, name: &str) -> &'a Value {
    themes.get(name).or_else(|| themes.as_object()?.values().next()).unwrap_or(&Value::Null)
}

fn list(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| Error::new("its boundaries are not nested as its type asks"))
}

fn index(value: &Value) -> Option<usize> {
    value.as_f64().filter(|index| *index >= 0.0 && index.fract() == 0.0).map(|index| index as usize)
}

/// Gathers the triangles of one object.
pub(super) struct Mesher<'a> {
    pub vertices: &'a [[f64; 3]],
    /// What is taken off the vertices.
    pub origin: DVec3,
    pub appearance: &'a Appearance,
    /// One for each of the appearance's textures.
    pub images: &'a [Option<ImageFile>],
    /// By texture, and by whether they blend.
    pub groups: BTreeMap<(Option<usize>, bool), Geometry>,
}

impl Mesher<'_> {
    /// `kind` is the type of the shape's object.
    pub fn add(&mut self, shape: &Shape, kind: &str) -> Result<()> {
        let boundaries = parsed(Some(&shape.boundaries))?;
        let semantics = parsed(shape.semantics.as_deref())?;
        let materials = parsed(shape.material.as_deref())?;
        let textures = parsed(shape.texture.as_deref())?;
        let material = theme(&materials, &self.appearance.material_theme);
        // The lists of semantics, materials and textures are nested as the boundaries are.
        let mut surfaces = vec![[
            &boundaries,
            &semantics["values"],
            &material["values"],
            &theme(&textures, &self.appearance.texture_theme)["values"],
        ]];
        for _ in 0..shape.depth().unwrap_or(0) {
            let mut inner = Vec::new();
            for lists in surfaces {
                inner.extend((0..list(lists[0])?.len()).map(|at| lists.map(|list| &list[at])));
            }
            surfaces = inner;
        }
        for [rings, meaning, paint, texture] in surfaces {
            let meaning = index(meaning).and_then(|at| semantics["surfaces"][at]["type"].as_str());
            let paint = index(paint).or(index(&material["value"])).and_then(|at| self.appearance.materials.get(at));
            let given = paint
                .and_then(|it| it.diffuse_color)
                .map(|color| Vec3::from(color.map(|part| from_srgb(to_byte(part)))));
            let color = given.or(meaning.and_then(usual_color)).or(usual_color(kind)).unwrap_or(Vec3::splat(0.45));
            let opacity = 1.0 - paint.and_then(|it| it.transparency).unwrap_or(0.0).clamp(0.0, 0.9);
            self.add_surface(list(rings)?, texture, color, opacity)?;
        }
        Ok(())
    }

    fn add_surface(&mut self, rings: &[Value], texture: &Value, color: Vec3, opacity: f32) -> Result<()> {
        let image = index(&texture[0][0]).filter(|&at| self.images.get(at).is_some_and(Option::is_some));
        let mut points = Vec::new();
        let mut uvs = Vec::new();
        let mut starts = Vec::new();
        for (number, ring) in rings.iter().enumerate() {
            starts.extend((!list(ring)?.is_empty()).then_some(points.len()));
            for (corner, vertex) in list(ring)?.iter().enumerate() {
                let Some(&point) = index(vertex).and_then(|at| self.vertices.get(at)) else {
                    bail!("it names the vertex {vertex:.40}, and there are {}", self.vertices.len());
                };
                points.push(DVec3::from(point) - self.origin);
                let uv = index(&texture[number][corner + 1])
                    .and_then(|at| self.appearance.uvs.get(at))
                    .filter(|_| image.is_some());
                uvs.push(uv.map(|&[u, v]| Vec2::new(u, 1.0 - v)).filter(|uv| uv.is_finite()).unwrap_or_default());
            }
        }
        if points.len() > limits::FOOTPRINT_CORNERS {
            bail!("a surface has more than the limit of {} corners", limits::FOOTPRINT_CORNERS);
        }
        let outer = &points[..starts.get(1).copied().unwrap_or(points.len())];
        let area: DVec3 = outer.windows(2).map(|pair| (pair[0] - outer[0]).cross(pair[1] - outer[0])).sum();
        let Some(normal) = area.try_normalize() else { return Ok(()) };
        let (across, along) = normal.any_orthonormal_pair();
        let flat: Vec<f64> = points.iter().flat_map(|point| [point.dot(across), point.dot(along)]).collect();
        let triangles = earcutr::earcut(&flat, &starts[1..], 2).unwrap_or_default();

        let geometry = self.groups.entry((image, opacity < 1.0)).or_default();
        let first = geometry.vertices.len();
        geometry.vertices.extend(points.iter().zip(uvs).map(|(point, uv)| {
            let mut vertex = Vertex::new(point.as_vec3(), normal.as_vec3());
            vertex.uv[0] = uv;
            vertex.color = if image.is_some() { Vec3::ONE } else { color }.extend(opacity);
            vertex
        }));
        for &[a, b, c] in triangles.as_chunks().0 {
            let is_turned = (points[b] - points[a]).cross(points[c] - points[a]).dot(normal) < 0.0;
            geometry
                .indices
                .extend(if is_turned { [a, c, b] } else { [a, b, c] }.map(|corner| (first + corner) as u32));
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Surface>> {
        if self.groups.values().map(Geometry::triangles).sum::<usize>() > limits::TRIANGLES {
            bail!("it has more than the limit of {} triangles", limits::TRIANGLES);
        }
        let surface = |((texture, blends), mut geometry): ((Option<usize>, bool), Geometry)| {
            geometry.complete(None);
            let mut material = Material::default();
            // Real city models wind many of their surfaces the wrong way.
            material.double_sided = true;
            material.alpha = if blends { AlphaMode::Blend } else { AlphaMode::Opaque };
            material.base_color_map = texture.and_then(|at| {
                let image = self.images[at].clone()?;
                if !blends && image.has_alpha() == Some(true) {
                    material.alpha = AlphaMode::Mask(0.5);
                }
                let mut map = Map::new(Picture::File(image));
                map.sampler.wrap = [match self.appearance.textures[at].wrap_mode.as_str() {
                    "mirror" => Wrap::Mirror,
                    "clamp" | "border" | "none" => Wrap::Clamp,
                    _ => Wrap::Repeat,
                }; 2];
                Some(map)
            });
            Surface { geometry, material }
        };
        Ok(self.groups.into_iter().map(surface).filter(|it| it.geometry.triangles() > 0).collect())
    }
}
