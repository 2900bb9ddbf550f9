//! The streamer that all of a world's managers share, for those who write a manager.
//!
//! A manager holds a [`Client`]. In `prepare_scene` it opens a [`Stream`], and says which items it wants, how much, and
//! how each is made. It is answered with those that are ready, and never waits. The streamer runs the jobs, offers and
//! withdraws their payloads, and keeps everything within the budget. Wants hold until the manager plans again.
//!
//! Something that is not drawn, such as a collider, needs no frame: it uses [`Client::stream_unseen`] and
//! [`World::update`](crate::World::update).

mod client;
mod focus;

pub use client::{Client, Stream};
pub use focus::{Distances, Focus, Viewpoint};

pub use crate::files::Files;
pub use crate::streamer::{Absent, Cost, Item, Key, Loaded, Priority};
