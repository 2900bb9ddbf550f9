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

mod context;
mod director;
mod ease;
mod entities;
mod game;
mod recording;
mod resolution;
mod scene;
mod services;
mod tasks;
mod window;

pub use context::Context;
pub use ease::Ease;
pub use entities::{Entities, Meta, Notice};
pub use game::{Game, GameOptions};
pub use hecs;
pub use recording::{Recording, RecordingError};
pub use resolution::{Layout, Policy, Resolution};
pub use scene::{Render, Scene};
pub use services::Services;
pub use tasks::{Task, TaskId, Tasks};

/// Whatever a scene fails with. It ends the game, once every scene has been finalised.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a scene's methods give.
pub type Result<T = ()> = std::result::Result<T, Error>;
