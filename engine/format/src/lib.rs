//! A compiled world on disk: write, map, validate.
//!
//! A world is a folder of immutable files, each named after its checksum, and one index that is renamed into place.
//! Whatever a `read` function returns has been checked whole: every index in it is in range.

#![forbid(unsafe_code)]

mod attributes;
mod blob;
mod cell;
mod clusters;
mod container;
pub mod disk;
mod edits;
pub mod encoding;
mod error;
mod file_ref;
mod guid;
mod index;
mod lamps;
pub mod landscape;
mod layout;
mod light;
mod mapping;
mod material;
mod mesh;
mod model_set;
mod rig;
mod settings;
mod survey;
mod text;
mod texture;

pub use attributes::{Attribute, AttributeDirectory, AttributePage, Attributes};
pub use cell::{Cell, CellSource, EncodedCell, Origin, PaletteModel, Placement, SideFile};
pub use clusters::{Cluster, ClusterPage, Group, Hierarchy};
pub use container::{CheckedFile, EncodedFile};
pub use edits::{
    Candidate, Edit, EditLog, Edits, Original, Pose, Presence, Retargeting, Stale, Was, read_edits, write_edits,
};
pub use error::{Cause, Error};
pub use file_ref::{FORMAT_VERSION, FileKind, FileRef};
pub use guid::Guids;
pub use index::{
    Below, CellKey, CellRecord, Description, GuidFilters, Index, IndexNode, Layer, Page, StoredBox, Totals,
};
pub use lamps::{Lamps, moved_light};
pub use mapping::{read_bytes, read_stream};
pub use material::MaterialRecord;
pub use mesh::{encode_mesh, read_mesh};
pub use model_set::{Lod, Model, ModelRef, ModelSet, Part, TextureChain, TextureLevel};
pub use rig::{Bone, Channel, Clip, Interpolation, Joint, Property, Rig};
pub use settings::{Settings, StartCamera};
pub use survey::{ModelCost, Survey, verify};
pub use text::{TextError, TomlFile};
pub use texture::{encode_sky, encode_texture, read_sky, read_texture};
