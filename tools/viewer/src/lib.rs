//! The window in which a world is inspected and edited, and what the command line shares with it.

#![forbid(unsafe_code)]

mod actions;
mod editing;
mod event_loop;
mod explain;
mod gui;
mod handles;
mod host;
mod keys;
mod lines;
mod panels;
mod path;
mod selection;
mod steering;
mod viewer;

pub use event_loop::run;
pub use explain::{Explanation, Verdict, explain};
pub use host::{Compiled, Error, Host};
pub use path::CameraPath;
