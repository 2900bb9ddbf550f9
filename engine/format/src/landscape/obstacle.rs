//! What forests keep clear of. It lies apart from the tiles, so that moving an object does not bake them again.

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error};

/// The ground that a placed object takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle {
    /// West, south, east and north, in metres from the grid's origin.
    pub rectangle: [f32; 4],
    /// Ground cover still grows under a tree.
    pub is_tree: bool,
}

impl Obstacle {
    /// The furthest that a forest keeps from an obstacle. A tile's file lists every obstacle within this distance.
    pub const MAX_CLEARANCE_M: f64 = 16.0;

    /// The file for one tile's obstacles.
    pub fn encode(obstacles: Vec<Self>) -> EncodedFile {
        obstacles.to_file()
    }

    /// The obstacles in a file.
    pub fn read(file: &CheckedFile) -> Result<Vec<Self>, Error> {
        Vec::from_file(file)
    }
}
