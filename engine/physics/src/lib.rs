//! Rigid bodies in a world that is too large to load, with [Rapier](https://rapier.rs).
//!
//! A [`Simulation`] holds Rapier's world, in double precision and with Z up, and keeps colliders in it for the terrain, the
//! placements and the trunks around each body. A [`Character`] walks on them, and a [`Vehicle`] drives.

#![forbid(unsafe_code)]

mod character;
mod convert;
mod loader;
mod simulation;
mod vehicle;

pub use character::Character;
pub use convert::{from_rapier, to_pose, to_rapier, to_transform};
pub use rapier3d_f64 as rapier;
pub use simulation::Simulation;
pub use vehicle::{Controls, Tyre, Vehicle, VehicleSpec};
