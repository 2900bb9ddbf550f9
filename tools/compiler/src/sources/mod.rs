//! Reads the files under `[[placements]]` and `[[footprints]]` into an [`Intake`](crate::cells::Intake).

mod anchoring;
mod attributes;
mod batch;
mod context;
mod features;
mod locate;
mod read;
mod repeats;
mod rules;
mod scene;
mod statistics;

pub(crate) use self::attributes::{AttributePages, AttributeWriter};
pub(crate) use self::context::Sources;
pub(crate) use self::locate::Locator;
pub(crate) use self::read::lon_lats;
pub(crate) use self::repeats::Ids;
