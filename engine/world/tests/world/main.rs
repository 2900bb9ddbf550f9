//! The streamer and the placements manager, on small worlds, with a disk, a clock and a renderer that tests control.

mod allocation;
mod budget;
mod drawing;
mod faults;
mod fixture;
mod land;
mod landscape;
mod lists;
mod queries;
mod rig;
mod simulation;
mod streaming;
mod views;
