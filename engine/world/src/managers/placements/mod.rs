//! The manager of placed objects.
//!
//! A frame has two halves. In `streaming`, `tables` wants the models of the cells that are held, and `select` walks the
//! index for the cells that each viewpoint holds and draws. In `views`, `cull` sorts what each view sees into buckets,
//! and `emit` lists those with the batches that `draws` keeps ready.
//! For a renderer that culls, `ranges` takes the place of the last two. `dense` streams the clusters of dense models, and
//! lists them in place of those models' first LOD.

mod cells;
mod crowds;
mod cull;
mod demand;
mod dense;
mod draws;
mod edited;
mod emit;
mod groups;
mod hidden;
mod inspect;
mod manager;
mod pacing;
mod ranges;
mod select;
mod streaming;
mod swaps;
mod tables;
mod views;

pub use cells::CellEvent;
pub use inspect::CellState;
pub use manager::PlacementsManager;
