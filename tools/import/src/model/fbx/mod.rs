//! FBX, and OBJ with MTL, which one library reads into the same scene.

mod material;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use timberline_scene::Vertex;
use timberline_spatial::DAabb;

use self::material::Shading;
use super::geometry::Geometry;
use super::scene::{MeshNode, Scene};
use super::surface::Surface;
use super::texture_files::TextureFiles;
use crate::axes::Up;
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::Inputs;
use crate::{limits, text};

/// A mesh further than this from its own origin is moved there, since its vertices become `f32`.
const FAR: f64 = 1000.0;

/// A mesh with the materials that a node gives it.
struct Instance {
    mesh: usize,
    /// For each of the mesh's parts, an index into the materials.
    materials: Vec<usize>,
    /// What is taken off its positions.
    center: DVec3,
}

pub(super) struct Fbx {
    pub hash: u128,
    pub up: Up,
    file: ufbx::SceneRoot,
    /// The file's, and then one for parts that have none.
    materials: Vec<Shading>,
    instances: Vec<Instance>,
}

fn vector(value: ufbx::Vec3) -> DVec3 {
    DVec3::new(value.x, value.y, value.z)
}

fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23])
}

fn unix_lines(text: &str) -> String {
    text.trim_end_matches(['\x1a', '\0']).replace("\r\n", "\n").replace('\r', "\n")
}

/// The text of all the MTL files that an OBJ names. If one is missing, that with the OBJ's own name stands in.
fn material_libraries(path: &Path, obj: &str, inputs: &Inputs, files: &mut TextureFiles) -> Result<String> {
    let own = path.with_extension("mtl");
    let own = own.file_name().unwrap_or_default().to_string_lossy();
    let lines: BTreeSet<&str> =
        obj.lines().filter_map(|line| line.trim().strip_prefix("mtllib")).map(str::trim).collect();
    let mut all = String::new();
    for line in lines {
        // The line is one name with spaces in it, or several names.
        let mut found = Vec::from_iter(files.find(line.trim_matches('"'))?);
        for names in [line.split_whitespace().collect(), vec![&*own]] {
            if found.is_empty() {
                found = names.into_iter().filter_map(|name| files.find(name).transpose()).collect::<Result<_>>()?;
            }
        }
        if found.is_empty() {
            let name = line.rsplit(['/', '\\']).next().unwrap_or_default();
            files.warnings.insert(format!("the material file {} is missing, so its surfaces are plain", quoted(name)));
        }
        for library in found {
            all += &unix_lines(&inputs.read_text(&library, limits::ASSET_BYTES)?);
            all.push('\n');
        }
    }
    Ok(all)
}

fn load(bytes: &[u8], libraries: Option<&str>) -> Result<ufbx::SceneRoot> {
    // Deflate packs a thousand to one, and real files about four to one.
    let allocator = || ufbx::AllocatorOpts { memory_limit: (256 << 20) + bytes.len() * 100, ..Default::default() };
    let mut options = ufbx::LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        file_format: if libraries.is_some() { ufbx::FileFormat::Obj } else { ufbx::FileFormat::Fbx },
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        node_depth_limit: limits::NODE_DEPTH as u32,
        evaluate_skinning: true,
        use_blender_pbr_material: true,
        ..Default::default()
    };
    match libraries {
        Some(text) => options.obj_mtl_data = text.as_bytes().into(),
        None => {
            options.target_axes = ufbx::CoordinateAxes::right_handed_y_up();
            options.target_unit_meters = 1.0;
        }
    }
    ufbx::load_memory(bytes, options).map_err(|error| {
        let format = if libraries.is_some() { "OBJ" } else { "FBX" };
        let cause = format!("{} {}", error.description, error.info());
        Error::new(format!("this is not {format}, or it is damaged or cut off: {}", cause.trim().to_lowercase()))
    })
}

/// Names the first line of an OBJ file whose numbers cannot be read. The library does not say where it stopped, and passes
/// over the end of a number, so that "1,5" would be 1.
fn check_numbers(obj: &str) -> Result<()> {
    for (line, number) in obj.lines().zip(1..) {
        let mut words = line.split('#').next().unwrap_or_default().split_ascii_whitespace();
        if matches!(words.next(), Some("v" | "vt"))
            && let Some(word) = words.find(|word| *word != "\\" && fast_float2::parse::<f64, _>(word).is_err())
        {
            let error = Error::new(format!("{} is not a number", quoted(word))).at(format!("line {number}"));
            return Err(if word.contains(',') { error.with_hint("export it with decimal points") } else { error });
        }
    }
    Ok(())
}

impl Fbx {
    pub fn open(path: &Path, is_obj: bool, inputs: &Inputs, warnings: &mut BTreeSet<String>) -> Result<(Self, Scene)> {
        let bytes = inputs.read(path, limits::ASSET_BYTES)?;
        let mut files = TextureFiles::new(path, inputs, warnings);
        files.hash.update(&bytes.hash().to_le_bytes());
        let file = if is_obj {
            let obj = unix_lines(&text::decode_file(&bytes));
            check_numbers(&obj)?;
            let libraries = material_libraries(path, &obj, inputs, &mut files)?;
            files.hash.update(libraries.as_bytes());
            load(obj.as_bytes(), Some(&libraries))?
        } else if bytes.starts_with(b"Kaydara FBX Binary") {
            load(&bytes, None)?
        } else {
            load(unix_lines(&text::decode_file(&bytes)).as_bytes(), None)?
        };
        let mut materials =
            file.materials.iter().map(|it| material::read(it, &mut files)).collect::<Result<Vec<_>>>()?;
        materials.push(material::plain());
        if file.anim_curves.iter().any(|curve| curve.keyframes.len() > 1) || !file.lights.is_empty() {
            files.warnings.insert("its animations and lights are left out; export it as glTF to keep them".into());
        }
        let mut fbx = Self { hash: files.hash.digest128(), up: Up::Y, file, materials, instances: Vec::new() };
        let scene = fbx.flatten()?;
        // No model stands 20 km high, so an OBJ file that reaches so far along y is a survey, with y to the north.
        let far_north = |instance: &Instance| instance.center.y.abs() > 20_000.0 && instance.center.z.abs() < 10_000.0;
        if is_obj && fbx.instances.iter().any(far_north) {
            fbx.up = Up::Z;
        }
        Ok((fbx, scene))
    }

    fn flatten(&mut self) -> Result<Scene> {
        let mut scene = Scene::default();
        let mut known = HashMap::new();
        let is_shown =
            |node: &ufbx::Node| std::iter::successors(Some(node), |node| node.parent.as_deref()).all(is_in_full_detail);
        for node in self.file.nodes.iter().filter(|node| is_shown(node)) {
            let Some(mesh) = node.mesh.as_deref().filter(|mesh| mesh.num_triangles > 0) else { continue };
            let material = |part| {
                node.materials
                    .as_ref()
                    .get(part)
                    .map_or(self.materials.len() - 1, |it: &ufbx::Ref<ufbx::Material>| it.element.typed_id as usize)
            };
            let materials: Vec<usize> = (0..mesh.material_parts.len()).map(material).collect();
            let mesh_index = mesh.element.typed_id as usize;
            let instance = *known.entry((mesh_index, materials.clone())).or_insert_with(|| {
                let bounds = DAabb::around(mesh.skinned_position.values.iter().copied().map(vector));
                let center = if bounds.center().length() > FAR { bounds.center().round() } else { DVec3::ZERO };
                self.instances.push(Instance { mesh: mesh_index, materials, center });
                self.instances.len() - 1
            });
            let to_scene = if mesh.skinned_is_local { affine(&node.geometry_to_world) } else { DAffine3::IDENTITY };
            let transform = to_scene * DAffine3::from_translation(self.instances[instance].center);
            if !transform.to_cols_array().iter().all(|number| number.abs() <= limits::COORDINATE_M) {
                bail!("the node {} does not lie within ±{:e}", quoted(&node.element.name), limits::COORDINATE_M);
            }
            let named = |name: &str| Some(name.to_owned()).filter(|name| !name.is_empty());
            let mesh_name =
                named(&mesh.element.name).or(named(&node.element.name)).unwrap_or(format!("mesh{mesh_index}"));
            scene.nodes.push(MeshNode::plain(
                scene.nodes.len(),
                named(&node.element.name),
                mesh_name,
                instance,
                transform,
            ));
        }
        Ok(scene)
    }

    pub fn surfaces(&self, instance: usize) -> Result<Vec<Surface>> {
        let Instance { mesh, materials, center } = &self.instances[instance];
        let mesh = &self.file.meshes[*mesh];
        if mesh.num_triangles > limits::TRIANGLES {
            bail!("the mesh {} has more than the limit of {} triangles", quoted(&mesh.element.name), limits::TRIANGLES);
        }
        let mut corners = vec![0; mesh.max_face_triangles * 3];
        let mut surfaces = Vec::new();
        for (part, &material) in mesh.material_parts.iter().zip(materials).filter(|(part, _)| part.num_triangles > 0) {
            let Shading { material, uv_sets } = &self.materials[material];
            let named = |slot: usize| {
                mesh.uv_sets.iter().find(|set| uv_sets.get(slot).is_some_and(|name| set.name == name.as_str()))
            };
            let uvs = [0, 1]
                .map(|slot| (slot < uv_sets.len()).then(|| named(slot).map_or(&mesh.vertex_uv, |set| &set.vertex_uv)));
            let mut geometry = Geometry::default();
            for &face in part.face_indices.iter() {
                let count = mesh.triangulate_face(&mut corners, mesh.faces[face as usize]) as usize;
                geometry
                    .vertices
                    .extend(corners[..count * 3].iter().map(|&corner| vertex(mesh, corner as usize, *center, uvs)));
            }
            if !geometry
                .vertices
                .iter()
                .all(|it| it.position.abs().cmple(Vec3::splat(limits::COORDINATE_M as f32)).all())
            {
                bail!(
                    "a vertex of the mesh {} does not lie within ±{:e}",
                    quoted(&mesh.element.name),
                    limits::COORDINATE_M
                );
            }
            geometry.indices = (0..geometry.vertices.len() as u32).collect();
            geometry.complete(material.normal_map.as_ref().map(|map| (map.uv_set as usize, map.uv_transform)));
            surfaces.extend((geometry.triangles() > 0).then(|| Surface { geometry, material: material.clone() }));
        }
        Ok(surfaces)
    }
}

/// False for a node that is hidden, or is one of the coarser children of a group of LODs.
fn is_in_full_detail(node: &ufbx::Node) -> bool {
    match node.parent.as_deref().filter(|parent| parent.attrib_type == ufbx::ElementType::LodGroup) {
        Some(group) => {
            group.children.iter().next().is_some_and(|first| first.element.element_id == node.element.element_id)
        }
        None => node.visible,
    }
}

fn vertex(mesh: &ufbx::Mesh, corner: usize, center: DVec3, uvs: [Option<&ufbx::VertexVec2>; 2]) -> Vertex {
    let finite = |number: f64| if (number as f32).is_finite() { number as f32 } else { 0.0 };
    let mut vertex = Vertex::new((vector(mesh.skinned_position[corner]) - center).as_vec3(), Vec3::Z);
    vertex.normal = if mesh.skinned_normal.exists { vector(mesh.skinned_normal[corner]).as_vec3() } else { Vec3::ZERO };
    vertex.tangent = Vec4::ZERO;
    for (uv, given) in vertex.uv.iter_mut().zip(uvs) {
        *uv = given
            .filter(|it| it.exists)
            .map_or(Vec2::ZERO, |it| Vec2::new(finite(it[corner].x), finite(1.0 - it[corner].y)));
    }
    // Beside a texture, vertex colours mostly hold data for a game's shaders, such as how far a leaf sways.
    if mesh.vertex_color.exists && uvs[0].is_none() {
        let ufbx::Vec4 { x, y, z, .. } = mesh.vertex_color[corner];
        let color = Vec3::from([x, y, z].map(finite));
        let color = if color.max_element() > 1.5 { color / 255.0 } else { color };
        vertex.color = color.map(|part| crate::srgb::from_srgb(crate::srgb::to_byte(part))).extend(1.0);
    }
    vertex
}
