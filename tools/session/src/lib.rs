//! What the command, the Python package and the C library have in common: opening sources, searches, cameras, frames and
//! draw lists. They give the same answers because they are thin over this.

#![forbid(unsafe_code)]

mod attributes;
pub mod cache;
mod camera;
mod draw_lists;
mod error;
mod frame;
mod search;
mod session;

pub use attributes::Condition;
pub use camera::{CameraChoice, Projector};
pub use draw_lists::{Draw, DrawInstance, DrawLists};
pub use error::{Error, Result};
pub use frame::{Array, Buffer, SeenBox, seen_boxes};
pub use search::{Line, Region, Search, split_id};
pub use session::Session;
