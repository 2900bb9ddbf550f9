//! A compiled world on disk: write, map, validate.
