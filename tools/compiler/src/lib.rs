//! Compiles models, tables, maps and heightmaps into a world that streams. It needs no GPU.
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
mod build;
mod camera;
mod cells;
mod compile;
mod config;
mod generate;
mod landscape;
pub mod limits;
mod maps;
mod merge;
mod options;
mod origin;
mod output;
mod progress;
mod random;
mod shard;
mod shard_list;
mod source_list;
mod sources;
mod watch;

pub use compile::{compile, edits_file, source_files};
pub use generate::{Workload, WorkloadKind, generate};
pub use merge::merge;
pub use options::{CompileOptions, Report};
pub use progress::Progress;
pub use shard::Shard;
pub use source_list::is_source_of;
use timberline_import::error;
pub use timberline_import::{Error, Result};
pub use watch::watch;
