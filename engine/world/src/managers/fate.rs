//! Why a thing is drawn or not.

use std::fmt;

use crate::stream::Absent;

/// What became of a placement or a procedural plant in the frame that was last prepared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// Nothing has its GUID.
    NotFound,
    /// An edit hides or deletes it.
    Removed,
    /// Its layer, of this name, is off.
    LayerOff(String),
    /// It is outside the camera's view.
    OutsideView,
    /// Its cell or its model is still loading.
    Loading,
    /// A file that it needs is bad.
    BadFile,
    /// The budget has no room for its cell or its model.
    Shed,
    /// At its distance it is dropped, thinned out, or merged into a far cell.
    TooSmall,
    /// It was handed to the renderer, which draws whatever of it is not hidden.
    Listed,
}

impl From<Absent> for Fate {
    fn from(absent: Absent) -> Self {
        match absent {
            Absent::Failed => Self::BadFile,
            Absent::Loading => Self::Loading,
            Absent::Shed => Self::Shed,
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "the world has nothing with this GUID",
            Self::Removed => "an edit hides or deletes it",
            Self::LayerOff(layer) => return write!(f, "its layer {layer:?} is off"),
            Self::OutsideView => "it is outside the view",
            Self::Loading => "its cell or its model is not loaded yet",
            Self::BadFile => "its cell or its model is not loaded, since a file is bad",
            Self::Shed => "it was shed to keep within the budget",
            Self::TooSmall => "it is too small from here",
            Self::Listed => "it is in the draw list",
        })
    }
}
