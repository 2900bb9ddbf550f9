//! The bytes of the files that are read into public types, in every version. Bulk files, such as
//! cells and meshes, have their current layouts beside their readers.
//!
//! To change a released layout:
//! 1. copy it from `current.rs` to `old.rs`, with every type that contains it, and convert it there with `From`;
//! 2. raise [`FileKind::version`];
//! 3. list the old version below.

pub(crate) mod current;
pub(crate) mod mirror;
pub(crate) mod old;

use self::mirror::Mirror;
use crate::container::Content;
use crate::index::Catalog;
use crate::landscape::{Landscape, Obstacles, TilePage};
use crate::{
    AttributeDirectory, CheckedFile, EditLog, EncodedFile, Error, FileKind, Hierarchy, Index, ModelSet, Page, Rig,
};

macro_rules! files {
    ($($kind:ident: $public:ty => $current:ty { $($version:literal => $old:ty),* })*) => {$(
        impl Content for $public {
            fn to_file(&self) -> EncodedFile {
                EncodedFile::new(FileKind::$kind, &<$current>::store(self))
            }

            fn from_file(file: &CheckedFile) -> Result<Self, Error> {
                $(if file.version() == $version {
                    return Ok(<$current>::load(file.deserialize::<$old>()?.into()));
                })*
                Ok(file.deserialize::<$current>()?.load())
            }
        }
    )*};
}

files! {
    Index: Index => current::Index { 1 => old::IndexV1 }
    Page: Page => current::Page {}
    Catalog: Catalog => Vec<(current::ModelRef, u64)> {}
    Models: ModelSet => current::ModelSet { 1 => old::ModelSetV1 }
    Hierarchy: Hierarchy => current::Hierarchy {}
    Rig: Rig => current::Rig {}
    Landscape: Landscape => current::Landscape { 1 => old::LandscapeV1 }
    TilePage: TilePage => Vec<current::TileRecord> {}
    Obstacles: Obstacles => current::Obstacles { 1 => Vec<old::ObstacleV1> }
    Attributes: AttributeDirectory => current::AttributeDirectory {}
    Edits: EditLog => current::EditLog {}
}
