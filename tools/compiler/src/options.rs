//! What goes into a compile, and what comes out.

use std::path::PathBuf;

use crate::shard::Shard;

/// How to compile. Only `default_origin` can change the bytes of a world that compiles without errors.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// Leaves out the rows that cannot be read, with a warning, where they would be an error.
    pub skip_bad_rows: bool,
    /// The number of threads; by default one for each core.
    pub jobs: Option<usize>,
    /// Writes only this share of the cells, and leaves the folder's world as it is until [`merge`](crate::merge).
    pub shard: Option<Shard>,
    /// Further folders that models and rasters may refer into, beside their own and that of the source.
    pub allow: Vec<PathBuf>,
    /// The [`Report::default_origin`] of an earlier compile into another folder. It is kept if `world.toml` gives no origin
    /// and the output folder has no world with one.
    pub default_origin: Option<[f64; 2]>,
}

/// What a compile did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The placements in the world, or in the shard.
    pub placements: u64,
    /// The rows and features that were left out.
    pub skipped_rows: u64,
    /// The cells in the world or the shard, far cells aside.
    pub cells: u64,
    /// The far cells above them.
    pub far_cells: u64,
    /// The cell files, far ones included, that the folder did not already hold.
    pub cells_written: u64,
    /// The models, scenes, textures and skies that were not in the cache.
    pub assets_baked: u64,
    /// The longitude and latitude of the origin, if the compiler chose it.
    pub default_origin: Option<[f64; 2]>,
    /// One line each.
    pub warnings: Vec<String>,
}
