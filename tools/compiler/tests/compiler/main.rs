//! The compiler, driven through its public functions with files that the tests write.

mod baking;
mod cells;
mod cityjson;
mod config;
mod corpus;
mod far;
mod geojson;
mod gltf;
mod gltf_writer;
mod lods;
mod meshes;
mod mutation;
mod origin;
mod output;
mod paths;
mod support;
mod tables;
mod tiles;
mod vector;
mod vector_writer;
