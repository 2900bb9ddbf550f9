//! Compiles glTF models, tables and heightmaps into a world that streams. It needs no GPU.
//!
//! A compile is parallel and out of core, gives the same bytes for the same sources, writes only what has changed, and
//! replaces the last world in one step.
//!
//! ```no_run
//! use timberline_compiler::{CompileOptions, compile};
//!
//! let report = compile("world.toml".as_ref(), "world".as_ref(), &CompileOptions::default(), &|_| {})?;
//! println!("{} placements in {} cells", report.placements, report.cells);
//! # Ok::<(), timberline_compiler::Error>(())
//! ```

#![forbid(unsafe_code)]

mod bake;
mod cells;
mod compile;
mod config;
mod error;
mod generate;
mod gltf;
mod inputs;
mod landscape;
pub mod limits;
mod output;
mod progress;
mod projection;
mod random;
mod shard;
mod sources;
mod watch;

pub use compile::{CompileOptions, Report, compile, edits_file};
pub use error::{Error, Result};
pub use generate::generate;
pub use progress::Progress;
pub use shard::{Shard, merge};
pub use watch::watch;
