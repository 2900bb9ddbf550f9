//! The tree manager: forests and ground cover, grown while the world runs.
//!
//! Near plants are meshes and farther ones imposters, exactly as placed trees are. Beyond that they thin out, and the
//! terrain's shading takes over the share that is gone. `forest` streams a scatter's `chunk`s, and `draw` culls them.

mod chunk;
mod draw;
mod forest;
mod manager;
mod pages;
mod plots;
mod survey;

pub use manager::TreeManager;
