//! Things that move, still with no scene tree.
//!
//! A [`MovingManager`] is a scene parser of flat arrays, run after a world's own managers. [`Physics`] moves its objects
//! and reports overlaps, and a [`tree::SceneTree`] puts a hierarchy in front of it for those who want one.
//!
//! ```no_run
//! use glam::DVec3;
//! use timberline_moving::{MovingManager, Transform};
//! use timberline_scene::Composite;
//! use timberline_world::{World, WorldScene};
//!
//! let world = World::open("valley")?;
//! let (mut scene, mut objects) = (WorldScene::new(&world), MovingManager::new(&world));
//! let fox = objects.load_model("fox")?;
//! let fox = objects.add(fox, Transform::at(DVec3::new(3.0, 4.0, 0.0)));
//! objects.animator(fox).expect("it has a skin").play("Walk", 0.0)?;
//!
//! // In each frame:
//! objects.advance(1.0 / 60.0);
//! let both = Composite::new([&mut scene, &mut objects]);
//! # Ok::<(), timberline_moving::Error>(())
//! ```

#![forbid(unsafe_code)]

mod animator;
mod attach;
mod compiled;
mod draw;
mod error;
mod ids;
mod loading;
mod manager;
mod models;
mod obstacles;
mod physics;
mod pose;
mod state;
mod transform;
pub mod tree;

pub use animator::Animator;
pub use error::Error;
pub use ids::{ModelId, ObjectId};
pub use manager::MovingManager;
pub use physics::{Body, Contact, Overlap, Party, Physics, Trigger, TriggerId};
pub use transform::Transform;
