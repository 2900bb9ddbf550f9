//! The C library: pointers in and out of a [`Session`](timberline_session::Session). `include/timberline.h` is generated from it.

#![allow(unsafe_code, reason = "this is the boundary to C")]
#![allow(clippy::missing_safety_doc, reason = "each pointer is null, or valid for what its function's comment says")]

mod boundary;
mod culler;
mod world;

pub use boundary::{TlStatus, tl_last_error};
pub use culler::*;
pub use world::*;
