//! Bounds, frusta and flat quad-trees.
//!
//! World space is `f64`. Anything that is tested in bulk is `f32`, relative to an origin close by.

#![forbid(unsafe_code)]

mod aabb;
mod bits;
mod build;
mod cull;
mod curve;
mod frustum;
mod leaf_boxes;
mod quad_tree;
mod refit;

pub use aabb::{Aabb, DAabb};
pub use bits::{low_bits, set_bits};
pub use build::QuadTreeBuf;
pub use cull::{Culler, Run, write_set_bits};
pub use curve::Curve;
pub use frustum::{Containment, Frustum};
pub use leaf_boxes::LeafBoxes;
pub use quad_tree::{LEAF_ITEMS, NodeBox, NodeLanes, QuadTree, Search};
pub use refit::SphereTree;
