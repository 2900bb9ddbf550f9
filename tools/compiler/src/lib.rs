//! Compiles glTF models, tables and heightmaps into a streamable world.
