//! An optional host for games. The engine never needs it to own the main loop, and each part works without the others.
//!
//! | Part | Is |
//! |---|---|
//! | [`Game`] | The loop: fixed steps and interpolated frames, the same with a window or without |
//! | [`Scene`], [`Context`] | A menu or a level, and its way to the director, the input and shared services |
//! | [`Tasks`], [`Task`] | Tweens and other work that takes time |
//! | [`Entities`] | A [`hecs`] world with names, tags, update order and a bridge to moving objects |
//! | [`Resolution`] | How a design resolution is fitted to the window |

#![forbid(unsafe_code)]

mod director;
mod ease;
mod entities;
mod error;
mod game;
mod options;
mod recording;
mod resolution;
mod scene;
mod services;
mod tasks;
mod window;

pub use ease::Ease;
pub use entities::{Entities, Meta, Notice};
pub use error::{Error, Result};
pub use game::Game;
pub use hecs;
pub use options::GameOptions;
pub use recording::{Recording, RecordingError};
pub use resolution::{Layout, Policy, Resolution};
pub use scene::{Context, Render, Scene};
pub use services::Services;
pub use tasks::{Task, TaskId, Tasks};
