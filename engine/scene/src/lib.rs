//! The contract between scene parsers and lighting parsers.
//!
//! A scene parser ([`ISceneParser`]) says what the world contains. A lighting parser says how light behaves and in
//! which order things are drawn. Only plain data crosses between them: [`View`]s and [`SceneParseSettings`] one way,
//! [`DrawList`]s the other, and [`Resources`] both ways.
//!
//! Units are metres, degrees and seconds. Space is right-handed, with X east, Y north and Z up.

#![forbid(unsafe_code)]

mod batch_kind;
mod bytes;
mod camera;
pub mod canopy;
mod class;
mod composite;
mod draw_list;
mod ids;
mod instance;
mod instance_ref;
mod lighting;
pub mod lod;
mod material;
mod mesh;
pub mod motion;
mod parser;
mod payload;
pub mod proxy;
pub mod ranges;
mod renderer_handle;
mod resources;
mod sun;
pub mod terrain;
mod texture;
mod vertex;
mod view;

pub use batch_kind::BatchKind;
pub use bytes::Bytes;
pub use camera::Camera;
pub use class::Class;
pub use composite::Composite;
pub use draw_list::{Batch, BlockBase, BlockUse, Bucket, DrawList};
pub use ids::{InstancesId, MaterialId, MeshId, ResourceId, TextureId};
pub use instance::{Instance, Instances, InstancesBuilder};
pub use instance_ref::{Fade, InstanceRef};
pub use lighting::{
    Cumulus, Exposure, Fog, GlobalLighting, Light, LightShape, ShadowProjections, Sky, SkyImage, Spot, ToneMapping,
    ToneOperator, Water, Wind,
};
pub use material::{AlphaMode, CustomMaterial, Imposter, Map, Material, Sway};
pub use mesh::{Mesh, MeshPart};
pub use parser::{BatchFilter, Frame, FrameId, ISceneParser, SceneParseSettings};
pub use payload::{Costs, Payload};
pub use renderer_handle::{MemoryLimit, RendererHandle, ResourceUsage};
pub use resources::{Change, Resources};
pub use texture::{Sampler, Texture, TextureFormat, Wrap};
pub use vertex::{UvRange, Vertex, VertexStream};
pub use view::{Content, Detail, View, ViewKind};
