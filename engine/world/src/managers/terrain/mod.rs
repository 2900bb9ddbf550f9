//! The terrain manager: streams tiles, and draws them in patches whose error on screen is bounded.

mod canopy;
mod detail;
mod manager;
mod material;
mod meshes;
mod select;
mod streamed;
mod surfaces;
mod tiles;

pub use manager::TerrainManager;
