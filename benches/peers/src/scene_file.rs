//! Reads the file that the `compare` benchmark writes. Its `scene_file.rs` describes the format.

use std::fs::File;
use std::io::{BufReader, Read};

use bevy::asset::RenderAssetUsages;
use bevy::image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor};
use bevy::mesh::Indices;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, PrimitiveTopology, TextureDimension, TextureFormat};

pub struct SceneFile(BufReader<File>);

pub struct Model {
    pub diagonal_m: f32,
    pub lods: Vec<Lod>,
}

pub struct Lod {
    pub error_m: f32,
    /// Each with the index of its material.
    pub parts: Vec<(usize, Handle<Mesh>)>,
}

/// The methods are in the order in which the file is read.
impl SceneFile {
    /// Gives the size of the pictures too.
    pub fn open(path: &str) -> (Self, UVec2) {
        let mut file = Self(BufReader::new(File::open(path).expect("the scene's file")));
        let size_px = UVec2::new(file.number(), file.number());
        (file, size_px)
    }

    pub fn cameras(&mut self) -> Vec<Transform> {
        self.list(|file| {
            let [x, y, z, yaw] = file.floats();
            Transform::from_xyz(x, y, z).looking_to(Vec3::new(yaw.sin(), yaw.cos(), 0.0), Vec3::Z)
        })
    }

    /// Each texture goes to `add`, which gives its handle if it is needed.
    pub fn materials(&mut self, mut add: impl FnMut(Image) -> Option<Handle<Image>>) -> Vec<StandardMaterial> {
        let textures = self.list(|file| add(file.texture()));
        self.list(|file| {
            let [red, green, blue, roughness, cutoff] = file.floats();
            let double_sided = file.number() == 1;
            let texture = (file.number() as usize).checked_sub(1);
            let plain = StandardMaterial::default();
            StandardMaterial {
                base_color: Color::linear_rgb(red, green, blue),
                base_color_texture: texture.and_then(|index| textures[index].clone()),
                perceptual_roughness: roughness,
                alpha_mode: if cutoff > 0.0 { AlphaMode::Mask(cutoff) } else { AlphaMode::Opaque },
                double_sided,
                cull_mode: plain.cull_mode.filter(|_| !double_sided),
                ..plain
            }
        })
    }

    pub fn models(&mut self, meshes: &mut Assets<Mesh>) -> Vec<Model> {
        let mut lod = |file: &mut Self| {
            let [error_m] = file.floats();
            Lod { error_m, parts: file.list(|file| (file.number() as usize, meshes.add(file.mesh()))) }
        };
        self.list(|file| {
            let [diagonal_m] = file.floats();
            Model { diagonal_m, lods: file.list(&mut lod) }
        })
    }

    /// Each with the index of its model.
    pub fn objects(mut self) -> impl Iterator<Item = (Transform, usize)> {
        (0..self.number()).map(move |_| {
            let [x, y, z, yaw, scale] = self.floats();
            let transform = Transform::from_xyz(x, y, z).with_rotation(Quat::from_rotation_z(yaw));
            (transform.with_scale(Vec3::splat(scale)), self.number() as usize)
        })
    }

    fn texture(&mut self) -> Image {
        let format = match self.number() {
            1 => TextureFormat::Bc1RgbaUnormSrgb,
            3 => TextureFormat::Bc3RgbaUnormSrgb,
            _ => TextureFormat::Rgba8UnormSrgb,
        };
        let size = Extent3d { width: self.number(), height: self.number(), depth_or_array_layers: 1 };
        let mut image = Image::new_uninit(size, TextureDimension::D2, format, RenderAssetUsages::RENDER_WORLD);
        image.texture_descriptor.mip_level_count = self.number();
        image.data = Some(self.list(|file| file.number().to_le_bytes()).into_flattened());
        let mut sampler = ImageSamplerDescriptor::linear();
        sampler.set_address_mode(ImageAddressMode::Repeat);
        image.sampler = ImageSampler::Descriptor(sampler);
        image
    }

    /// It has UVs only if they are not all zero.
    fn mesh(&mut self) -> Mesh {
        let vertices: Vec<([f32; 3], [f32; 3], [f32; 2], [f32; 4])> =
            self.list(|file| (file.floats(), file.floats(), file.floats(), file.floats()));
        let indices = self.list(|file| u16::try_from(file.number()).expect("a part has few vertices"));
        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
        mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, vertices.iter().map(|it| it.0).collect::<Vec<_>>());
        mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, vertices.iter().map(|it| it.1).collect::<Vec<_>>());
        if vertices.iter().any(|it| it.2 != [0.0; 2]) {
            mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, vertices.iter().map(|it| it.2).collect::<Vec<_>>());
        }
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, vertices.iter().map(|it| it.3).collect::<Vec<_>>());
        mesh.with_inserted_indices(Indices::U16(indices))
    }

    fn list<T>(&mut self, mut entry: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number()).map(|_| entry(self)).collect()
    }

    fn number(&mut self) -> u32 {
        let mut bytes = [0; 4];
        self.0.read_exact(&mut bytes).expect("the scene's file is whole");
        u32::from_le_bytes(bytes)
    }

    fn floats<const N: usize>(&mut self) -> [f32; N] {
        std::array::from_fn(|_| f32::from_bits(self.number()))
    }
}
