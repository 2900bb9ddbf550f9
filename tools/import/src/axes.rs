//! The axes of a source file.

use glam::{DAffine3, DMat3, DVec3};

/// The axis that points up in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Up {
    /// As in glTF.
    Y,
    /// As in the world.
    #[default]
    Z,
}

impl Up {
    /// From the file's axes to the world's.
    pub fn to_world(self) -> DAffine3 {
        match self {
            Self::Y => DAffine3::from_mat3(DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y)),
            Self::Z => DAffine3::IDENTITY,
        }
    }
}
