//! Writes a workload for the peers: the same cameras, textures, materials, meshes, LODs and objects.
//!
//! The file is made of little-endian 32-bit numbers. After the width and height of the pictures come lists, each of which
//! starts with its length.
//!
//! | List | Each entry |
//! |---|---|
//! | Cameras to cull for, then cameras to draw | x, y, z, and the yaw clockwise from north |
//! | Textures | 0 for RGBA8, 1 for BC1 or 3 for BC3; width, height and mips; a list of words with the sRGB texels |
//! | Materials | Red, green, blue, roughness, the alpha cutoff or 0; 1 if two-sided; 1 plus the texture, or 0 |
//! | Models | The diagonal, and a list of LODs |
//! | LODs | The error, and a list of parts |
//! | Parts | The material; a list of positions with normal, UV and colour; a list of indices |
//! | Objects, in spatial order | x, y, z, yaw, scale and the model |

use std::collections::HashMap;
use std::path::Path;

use glam::{DAffine3, DVec2, DVec3, Vec2, Vec3};
use timberline_benches::workload::{Generated, read};
use timberline_format::{FileRef, ModelRef, ModelSet, Part, StoredBox, read_mesh, read_texture};
use timberline_scene::{AlphaMode, Camera, Mesh, TextureFormat, Vertex};
use timberline_world::{Ground, World};

use crate::Result;

/// The ground goes to the peers as tiles of this edge, with this many quads along it. They are right to a centimetre.
const TILE_M: f64 = 512.0;
const TILE_QUADS: u32 = 16;

#[derive(Default)]
struct List {
    len: u32,
    words: Vec<u32>,
}

impl List {
    fn of<T>(entries: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) -> Self {
        let mut list = Self::default();
        entries.into_iter().for_each(|entry| write(list.entry(), entry));
        list
    }

    fn entry(&mut self) -> &mut Self {
        self.len += 1;
        self
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = u32>) -> &mut Self {
        self.words.extend(numbers);
        self
    }

    fn floats(&mut self, floats: impl IntoIterator<Item = f32>) -> &mut Self {
        self.numbers(floats.into_iter().map(f32::to_bits))
    }

    fn list(&mut self, list: Self) -> &mut Self {
        self.numbers([list.len]).numbers(list.words)
    }

    fn words(&mut self, words: Vec<u32>) -> &mut Self {
        self.list(Self { len: words.len() as u32, words })
    }

    fn part(&mut self, material: u32, vertices: Vec<Vertex>, indices: Vec<u32>) {
        let vertices = Self::of(vertices, |list, Vertex { position, normal, uv, color, .. }| {
            list.floats(position.to_array()).floats(normal.to_array());
            list.floats(uv[0].to_array()).floats(color.to_array());
        });
        self.numbers([material]).list(vertices).words(indices);
    }
}

struct Writer<'a> {
    folder: &'a Path,
    textures: List,
    texture_numbers: HashMap<FileRef, u32>,
    materials: List,
    material_numbers: HashMap<u128, u32>,
    models: List,
    objects: List,
}

impl Writer<'_> {
    /// Gives 1 plus its number.
    fn texture(&mut self, file: FileRef) -> u32 {
        *self.texture_numbers.entry(file).or_insert_with(|| {
            let texture = read(self.folder, &file, read_texture);
            let format = match texture.format {
                TextureFormat::Bc1Srgb => 1,
                TextureFormat::Bc3Srgb => 3,
                _ => 0,
            };
            let texels = texture.data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            self.textures.entry().numbers([format]).numbers(texture.size_px).numbers([texture.mips]).words(texels);
            self.textures.len
        })
    }

    fn material(&mut self, set: &ModelSet, index: u32) -> u32 {
        let key = set.material_key(index);
        if let Some(&number) = self.material_numbers.get(&key) {
            return number;
        }
        let material = set.materials[index as usize].to_material();
        let sharpest = material.base_color_map.and_then(|map| set.textures[map.texture as usize].levels.last());
        let texture = sharpest.map_or(0, |level| self.texture(level.file));
        let cutoff = if let AlphaMode::Mask(cutoff) = material.alpha { cutoff } else { 0.0 };
        self.materials.entry().floats(material.base_color.truncate().to_array()).floats([material.roughness, cutoff]);
        self.materials.numbers([material.double_sided.into(), texture]);
        self.material_numbers.insert(key, self.materials.len - 1);
        self.materials.len - 1
    }

    fn model(&mut self, model: ModelRef) {
        let set = read(self.folder, &model.set, ModelSet::read);
        let model = &set.models[model.index as usize];
        let lods = List::of(&model.lods, |list, lod| {
            let mesh = read(self.folder, &set.meshes[lod.mesh as usize], read_mesh);
            let parts = List::of(&lod.parts, |list, part| {
                let (mut vertices, indices) = triangles_of(&mesh, part);
                if let Some(imposter) = set.materials[part.material as usize].to_material().imposter {
                    // A plain card, with the first of the imposter's pictures.
                    for vertex in &mut vertices {
                        let side = (vertex.position - imposter.center).signum();
                        let reach = Vec3::new(imposter.radius_m, 0.0, imposter.half_height_m);
                        vertex.position = imposter.center + side * reach;
                        vertex.uv[0] = (Vec2::new(side.x, -side.z) + 1.0) / 2.0 / imposter.frames as f32;
                    }
                }
                list.part(self.material(&set, part.material), vertices, indices);
            });
            list.floats([lod.error_m]).list(parts);
        });
        self.models.entry().floats([model.aabb().size().length()]).list(lods);
    }

    fn object(&mut self, model: u32, transform: &DAffine3) {
        let side = transform.matrix3.x_axis;
        self.objects.entry().floats(transform.translation.as_vec3().to_array());
        self.objects.floats([side.y.atan2(side.x) as f32, side.length() as f32]).numbers([model]);
    }

    /// Plain green tiles.
    fn ground(&mut self, [min, max]: [DVec2; 2]) -> Result {
        let mut ground = Ground::open(&World::open(self.folder)?)?;
        self.materials.entry().floats([0.1, 0.16, 0.05, 1.0, 0.0]).numbers([0, 0]);
        let tiles = ((max - min) / TILE_M).ceil();
        let size = (max - min) / tiles;
        for [column, row] in (0..tiles.y as u32).flat_map(|row| (0..tiles.x as u32).map(move |column| [column, row])) {
            let center = min + (DVec2::new(column.into(), row.into()) + 0.5) * size;
            let mut vertices = Vec::new();
            for index in 0..(TILE_QUADS + 1).pow(2) {
                let sample = DVec2::new((index % (TILE_QUADS + 1)).into(), (index / (TILE_QUADS + 1)).into());
                let offset = (sample / f64::from(TILE_QUADS) - 0.5) * size;
                let height = ground.height((center + offset).clamp(min, max))?.unwrap_or_default();
                vertices.push(Vertex::new(offset.extend(height).as_vec3(), Vec3::Z));
            }
            let quads = (0..TILE_QUADS.pow(2)).map(|quad| quad + quad / TILE_QUADS);
            let corners = [0, 1, TILE_QUADS + 2, 0, TILE_QUADS + 2, TILE_QUADS + 1];
            let mut parts = List::default();
            parts.entry().part(
                self.materials.len - 1,
                vertices,
                quads.flat_map(|at| corners.map(|it| at + it)).collect(),
            );
            let mut lods = List::default();
            lods.entry().floats([0.0]).list(parts);
            self.models.entry().floats([size.length() as f32]).list(lods);
            self.object(self.models.len - 1, &DAffine3::from_translation(center.extend(0.0)));
        }
        Ok(())
    }
}

/// Only the vertices that a part uses, and its indices among those.
fn triangles_of(mesh: &Mesh, part: &Part) -> (Vec<Vertex>, Vec<u32>) {
    let mut vertices = Vec::new();
    let mut numbers = HashMap::new();
    let renumber = |index: u32| {
        *numbers.entry(index).or_insert_with(|| {
            vertices.push(mesh.vertex(index));
            vertices.len() as u32 - 1
        })
    };
    let indices =
        mesh.indices().skip(part.first_index as usize).take(part.index_count as usize).map(renumber).collect();
    (vertices, indices)
}

pub fn write(world: &Generated, size_px: [u32; 2], cameras: [&[Camera]; 2], path: &Path) -> Result {
    let mut writer = Writer {
        folder: world.folder(),
        textures: List::default(),
        texture_numbers: HashMap::new(),
        materials: List::default(),
        material_numbers: HashMap::new(),
        models: List::default(),
        objects: List::default(),
    };
    let description = &world.index.description;
    description.models.iter().for_each(|&(_, model)| writer.model(model));
    world.objects().iter().for_each(|(model, transform)| writer.object(*model, transform));
    if let Some(bounds) = description.settings.terrain_bounds.map(|corners| StoredBox(corners).get()) {
        writer.ground([bounds.min, bounds.max].map(DVec3::truncate))?;
    }
    let mut file = List::default();
    file.numbers(size_px);
    for cameras in cameras {
        file.list(List::of(cameras, |list, camera| {
            list.floats(camera.eye.as_vec3().to_array()).floats([camera.forward.x.atan2(camera.forward.y) as f32]);
        }));
    }
    file.list(writer.textures).list(writer.materials).list(writer.models).list(writer.objects);
    Ok(std::fs::write(path, file.words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?)
}
