//! The managers: each says what it wants of the streamer, culls it, and emits draw lists.

mod clusters;
mod culling;
mod environment;
mod fate;
mod foliage;
mod landscape;
mod models;
mod placements;
mod scene;
mod terrain;
mod thinning;

pub use clusters::{ClusterCut, StreamedClusters};
pub use environment::Environment;
pub use fate::Fate;
pub use foliage::TreeManager;
pub use models::{StreamedSet, want_texture};
pub use placements::{CellEvent, CellState, PlacementsManager};
pub use scene::WorldScene;
pub use terrain::TerrainManager;
