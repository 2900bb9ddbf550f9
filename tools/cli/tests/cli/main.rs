//! Tests of the `timberline` command, run as a user runs it.

mod bench;
mod culling;
mod curve;
mod demo;
mod doctor;
mod errors;
mod explain;
mod far_cells;
mod far_forests;
mod farm;
mod forests;
mod http;
mod imposters;
mod landscape_streaming;
mod light;
mod manual;
mod maps;
mod maps_corpus;
mod maps_ground;
mod outputs;
mod paths;
mod pictures;
mod query;
mod render;
mod roads;
mod scans;
mod shadows;
mod sources;
mod support;
mod terrain;
mod terrain_pages;
mod towns;
#[cfg(target_os = "linux")]
mod view;
