//! How true a picture stays at a distance. The judge is a supersampled picture with `lod=off`.

mod compare;
mod draw;
mod scenes;

pub use compare::{Errors, Sample, Sampled};
pub use draw::{Judge, MIDDLE_PX, Shot, WHOLE_PX};
pub use scenes::{Subject, corpus, demo, generated};

/// Any failure ends a benchmark.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
