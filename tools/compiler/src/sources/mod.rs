//! Reads the files under `[[placements]]` and `[[footprints]]` into an [`Intake`](crate::cells::Intake).

mod batch;
mod context;
mod features;
mod locate;
mod read;
mod repeats;
mod rules;
mod scene;
mod statistics;

pub(crate) use self::context::Sources;
pub(crate) use self::features::lon_lats;
