//! The glTF and GLB reader.

mod accessor;
mod compression;
mod container;
mod document;
mod material;
mod primitive;
mod rig;
mod scene;
mod schema;
mod skin;

pub use document::{Document, refuse_other_formats};
pub use rig::Rigged;
pub use scene::{MeshNode, Scene};
