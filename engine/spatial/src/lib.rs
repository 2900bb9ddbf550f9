//! Bounds, frusta and flat quad-trees.
