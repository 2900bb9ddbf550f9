//! The library as a program uses it, on worlds that are compiled from small sources.

mod editing;
mod frozen;
mod game;
mod moving;
mod physics;
mod skins;
mod support;
mod tree;
mod window;
