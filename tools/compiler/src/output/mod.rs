//! The output folder.
//!
//! Files are named after their content, written under a temporary name and renamed. Then they are synced in one batch,
//! and only then is the index replaced and synced. What the last world alone needed is removed after that. So whoever
//! opens the folder at any moment, or after a power cut, finds a whole world.
//!
//! A power cut can leave a half-written file under its final name. No file is therefore reused without being read.

mod cache;
mod clean;
mod kept;
mod record;
mod spill;
mod store;

pub(crate) use self::kept::{Kept, Recipe};
pub(crate) use self::record::{Record, is_record};
pub(crate) use self::spill::{BUCKETS, Spill};
pub(crate) use self::store::Store;
