//! The glTF and GLB reader.

mod accessor;
mod compression;
mod container;
mod features;
mod file;
mod material;
mod primitive;
mod rig;
mod scene;
mod schema;
mod skin;

pub(super) use features::Feature;
pub(super) use file::Gltf;
pub use rig::Rigged;
