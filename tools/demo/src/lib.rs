//! Makes the built-in world, as ordinary source files.
