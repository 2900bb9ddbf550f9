//! Heightmaps into terrain tiles, and trees into imposters.
