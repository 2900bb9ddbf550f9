//! One file for each command, or for a few that belong together.

pub mod bench;
pub mod compile;
pub mod demo;
pub mod doctor;
pub mod explain;
pub mod info;
pub mod query;
pub mod render;
pub mod verify;
pub mod view;
