//! The lighting parser and the techniques, under validation, on small scenes that are made by hand.

mod devices;
mod frames;
mod indirect;
mod lamps;
mod materials;
mod memory;
mod merging;
mod meshes;
mod overlay;
mod physics;
mod references;
mod shadows;
mod stage;
mod transparency;
mod views;
mod weather;

#[global_allocator]
static ALLOCATOR: timberline_testkit::CountingAllocator = timberline_testkit::CountingAllocator;
