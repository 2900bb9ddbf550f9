//! Models and scenes: triangles, materials with their images still encoded, lights and rigs, in the file's own axes.

mod cityjson;
mod document;
mod fbx;
mod geometry;
mod gltf;
mod image_file;
mod picture;
mod scene;
mod specular;
mod surface;
mod texture_files;
mod tiles;

pub use document::{Document, ModelFormat, refuse_other_formats};
pub use geometry::Geometry;
pub use gltf::Rigged;
pub use image_file::ImageFile;
pub use picture::{Channels, Converted, Picture};
pub use scene::{MeshNode, Scene};
pub use surface::{Surface, bounds};
