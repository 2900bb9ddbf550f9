//! What the readers refuse. Each limit lies above real use, and is checked before anything is allocated for it.

/// The length of one row of a table.
pub const ROW_BYTES: usize = 1 << 20;
/// The length of one GeoJSON feature.
pub const FEATURE_BYTES: usize = 64 << 20;
/// The corners of one footprint.
pub const FOOTPRINT_CORNERS: usize = 100_000;
/// The rows of one source.
pub const ROWS: u64 = u32::MAX as u64;
/// The size of a glTF file, a buffer or an image file.
pub const ASSET_BYTES: u64 = 4 << 30;
/// The longest edge of an image.
pub const TEXTURE_EDGE_PX: u32 = 16_384;
/// How deeply glTF nodes nest.
pub const NODE_DEPTH: usize = 1024;
/// The placements of one glTF scene.
pub const SCENE_PLACEMENTS: usize = 20_000_000;
/// The triangles of one model.
pub const TRIANGLES: usize = 40_000_000;
/// The elements of a glTF accessor that has no data behind it, and so costs its file nothing.
pub const UNBACKED_ELEMENTS: usize = 1 << 20;
/// How far from the origin anything may lie or reach, along each axis.
pub const COORDINATE_M: f64 = 1e8;
/// The keys in all the clips of one model.
pub const ANIMATION_KEYS: usize = 20_000_000;
/// The samples of a raster, or of one strip or tile of it, that must be decoded at once: 16,384 squared and a little.
pub const DECODED_SAMPLES: u64 = 270_000_000;
/// The samples along an edge of a raster, or of tiles joined.
pub const RASTER_EDGE: u64 = 1 << 22;
/// The tiles of a 3D Tiles tileset, with those that it includes.
pub const TILES: usize = 5_000_000;
/// The size of a gzipped file of one, unzipped.
pub const UNZIPPED_TILE_BYTES: u64 = 1 << 30;
