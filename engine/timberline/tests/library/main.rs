//! The library as a program uses it, on worlds that are compiled from small sources.

mod devices;
mod editing;
mod edits_file;
mod frozen;
mod game;
mod imports;
mod models;
mod moving;
mod physics;
mod power_cut;
mod rays;
mod skins;
mod stills;
mod support;
mod surfaces;
mod tree;
#[cfg(target_os = "linux")]
mod window;
