//! Bounds, frusta and flat quad-trees.
//!
//! World space is `f64`. Anything that is tested in bulk is `f32`, relative to an origin close by.

#![forbid(unsafe_code)]

mod aabb;
mod frustum;

pub use aabb::{Aabb, DAabb};
pub use frustum::{Containment, Frustum};
