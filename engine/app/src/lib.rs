//! An optional host: window, loop and input.
