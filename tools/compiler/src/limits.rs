//! What the compiler refuses. Each limit lies above real use, and is checked before anything is allocated for it.

pub use timberline_import::limits::*;

/// The distinct layers of a world, and its distinct tags.
pub const NAMES: usize = 65_000;
/// The size of `world.toml`.
pub const CONFIG_BYTES: u64 = 16 << 20;
/// The triangles of a model that gets no clusters.
pub const PLAIN_TRIANGLES: usize = 10_000_000;
