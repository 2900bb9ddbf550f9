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
mod draw;
mod manager;
mod models;
mod obstacles;
mod physics;
mod pose;
mod transform;
pub mod tree;

pub use animator::Animator;
pub use manager::{MovingManager, ObjectId};
pub use models::ModelId;
pub use physics::{Body, Contact, Overlap, Party, Physics, Trigger, TriggerId};
pub use transform::Transform;

/// Why something could not be loaded or found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model, a clip or a bone has another name.
    #[error("there is no {kind} {name:?}; there are {known:?}")]
    Unknown {
        /// What was looked for.
        kind: &'static str,
        /// Under which name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// An object or a node has been removed.
    #[error("the object has been removed")]
    Removed,
    /// A thing would come to be attached to itself.
    #[error("a thing cannot be attached to itself, nor to anything that is attached to it")]
    Cycle,
    /// A trigger names a layer that is not there.
    #[error(transparent)]
    Layer(#[from] timberline_world::UnknownLayer),
    /// A file of the world is bad.
    #[error(transparent)]
    File(#[from] timberline_format::Error),
}

/// The place of a name among some.
fn find<'a>(kind: &'static str, name: &str, known: impl Iterator<Item = &'a String> + Clone) -> Result<usize, Error> {
    let unknown = || Error::Unknown { kind, name: name.to_owned(), known: known.clone().cloned().collect() };
    known.clone().position(|other| other == name).ok_or_else(unknown)
}
