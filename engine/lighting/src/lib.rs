//! The lighting parser: it draws whatever a scene parser describes.
//!
//! [`LightingParser`] owns the physics of light and the order of a frame, which `frame.rs` shows from top to bottom.
//! It has two seams. A [`Technique`] records one kind of batch, and a [`Plugin`] or [`PostProcessor`] adds a step.

#![forbid(unsafe_code)]

mod batching;
mod builder;
mod cascades;
mod clusters;
mod conditions;
mod cumulus;
mod daylight;
mod demand;
mod error;
mod frame;
mod frame_light;
mod light_cache;
mod light_shadows;
mod lights;
mod lists;
mod material_layout;
mod panorama;
mod parser;
mod passes;
mod pick;
mod picture;
mod pipelines;
mod plan;
mod plugin;
mod readback;
mod recorder;
mod recovery;
mod scratch;
mod screen;
mod settings;
mod shadow_cache;
mod stats;
mod still;
mod store;
mod stream;
mod targets;
mod technique;
mod uniforms;
mod variants;
mod view;

pub use builder::LazyPipeline;
pub use error::{Error, Result};
pub use parser::LightingParser;
pub use picture::{BufferKind, Picture, Pixels};
pub use pipelines::{MESH_VERTEX, PassKind, Pipelines};
pub use plugin::{Plugin, PluginId, PostProcessor, Stage};
pub use recorder::Recorder;
pub use screen::ScreenPass;
pub use settings::{Culling, DebugView, Framing, Quality, Settings};
pub use stats::{Shortage, Stats};
pub use targets::{PICTURE_FORMAT, Target};
pub use technique::{MergeKey, Run, Technique};
pub use timberline_shaders::{Shader, ShaderError};
pub use view::RenderView;
