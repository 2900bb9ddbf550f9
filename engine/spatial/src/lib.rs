//! Bounds, frusta, flat quad-trees, and hierarchies for rays.
//!
//! World space is `f64`. Anything that is tested in bulk is `f32`, relative to an origin close by.

#![forbid(unsafe_code)]

mod aabb;
mod bits;
mod build;
mod bvh;
mod cull;
mod curve;
mod frustum;
mod leaf_boxes;
mod packet;
mod quad_tree;
mod refit;
mod triangle_bvh;

pub use aabb::{Aabb, DAabb};
pub use bits::{low_bits, set_bits};
pub use build::QuadTreeBuf;
pub use bvh::{Bvh, BvhStack, BvhWalk};
pub use cull::{Culler, Run, write_set_bits};
pub use curve::Curve;
pub use frustum::{Containment, Frustum};
pub use leaf_boxes::LeafBoxes;
pub use packet::{PACKET_RAYS, RayMask, RayPacket, rays_in};
pub use quad_tree::{LEAF_ITEMS, NodeBox, NodeLanes, QuadTree, Search};
pub use refit::SphereTree;
pub use triangle_bvh::{TriangleBvh, TriangleHit};
