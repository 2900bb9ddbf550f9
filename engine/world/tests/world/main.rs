//! The streamer and the placements manager, on small worlds, with a disk, a clock and a renderer that tests control.

mod allocation;
mod drawing;
mod faults;
mod fixture;
mod queries;
mod rig;
mod simulation;
mod streaming;
