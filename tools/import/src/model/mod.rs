//! Models and scenes: triangles, materials with their images still encoded, lights and rigs, in the file's own axes.

mod geometry;
mod gltf;
mod image_file;
mod picture;
mod specular;
mod surface;

pub use geometry::Geometry;
pub use gltf::{Document, MeshNode, Rigged, Scene, refuse_other_formats};
pub use image_file::ImageFile;
pub use picture::{Converted, Picture};
pub use surface::{Surface, bounds};
