//! From imported geometry and images to the files that the engine draws.

mod albedo;
mod assemble;
mod cards;
mod clusters;
mod constraints;
mod coverage;
mod cutout;
mod imposter;
mod level;
mod levels;
mod lod;
mod measure;
mod mips;
mod model;
mod pack;
mod pieces;
mod rig;
mod scene;
mod seams;
mod simplify;
mod sky;
mod swell;
mod texture;
mod twigs;

pub(crate) use self::albedo::{Albedo, plain_finish};
pub(crate) use self::level::Level;
pub(crate) use self::mips::Usage;
pub(crate) use self::model::{BakedModel, bake_model};
pub(crate) use self::pack::{Shape, pack};
pub(crate) use self::scene::bake_scene;
pub(crate) use self::simplify::{adapter, positions_of};
pub(crate) use self::sky::bake_sky;
pub(crate) use self::texture::{BakedTexture, bake_picture, bake_pixels};
