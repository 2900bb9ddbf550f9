//! A Vulkan engine that draws very large worlds with no scene tree.
//!
//! A scene parser ([`ISceneParser`]) says what the world contains, and a lighting parser draws it. [`WorldScene`] is the
//! scene parser for a compiled world.
//!
//! ```no_run
//! # #[cfg(feature = "vulkan")] {
//! use timberline::render::{BufferKind, Gpu, GpuOptions, Settings, lighting_parser};
//! use timberline::{World, WorldScene};
//!
//! let mut scene = WorldScene::new(&World::open("valley")?);
//! let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::default())?, Settings::default())?;
//! let picture = lighting.still(&mut scene, [1280, 720], BufferKind::Color)?;
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | none | Streaming, culling, queries, editing, [`moving`] objects and draw lists, for a renderer of your own. No Vulkan is linked. |
//! | `vulkan` | `render`: the lighting parser and its techniques; `overlay`: shapes, text and lines over the picture |
//! | `app` (default) | `app`: a window and its loop; `game`: fixed steps, scenes, tasks and entities |
//! | `http` | `http`: worlds from a web server |
//! | `physics` | `physics`: Rapier with colliders that stream, a character and a car |
//! | `effects` | `effects`: particles and decals |

#![forbid(unsafe_code)]

pub use glam;
#[cfg(feature = "app")]
pub use timberline_app as app;
#[cfg(feature = "effects")]
pub use timberline_effects as effects;
pub use timberline_format::{
    Attribute, Attributes, CellKey, CellRecord, CheckedFile, Error as FileError, FileRef, Index, ModelRef, Origin,
    Pose, Presence, Stale,
};
#[cfg(feature = "app")]
pub use timberline_game as game;
#[cfg(feature = "http")]
pub use timberline_http as http;
pub use timberline_moving as moving;
#[cfg(feature = "vulkan")]
pub use timberline_overlay as overlay;
#[cfg(feature = "physics")]
pub use timberline_physics as physics;
pub use timberline_scene::*;
pub use timberline_spatial::{Aabb, Containment, Curve, DAabb, Frustum};
pub use timberline_world::*;

/// The parts of the world format that [`Index`], errors, a [`Disk`] or a manager of your own lead to.
pub mod format {
    pub use timberline_format::{
        Cause, Description, FileKind, Layer, Lod, MaterialRecord, Model, ModelSet, Part, Settings, StartCamera,
        StoredBox, TextError, TextureChain, TextureLevel, Totals, read_bytes,
    };
}

/// The Vulkan lighting parser, and what is needed to extend it.
#[cfg(feature = "vulkan")]
pub mod render {
    pub use timberline_gpu::{self as gpu, Gpu, GpuOptions};
    pub use timberline_lighting::*;
    pub use timberline_techniques::*;
}

/// Runs the manual's examples as tests.
#[cfg(all(doctest, feature = "app", feature = "physics"))]
#[doc = include_str!("../../../docs/viewer.md")]
#[doc = include_str!("../../../docs/games.md")]
#[doc = include_str!("../../../docs/rendering.md")]
#[doc = include_str!("../../../docs/scene-parser.md")]
#[doc = include_str!("../../../docs/streaming.md")]
struct Manual;
