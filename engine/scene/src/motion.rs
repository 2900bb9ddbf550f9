//! What the words of a [`BatchKind::MOVING`] batch lead to.
//!
//! Things that move change in every frame, so their records travel in the list's own words and not in a block.

use bytemuck::{Pod, Zeroable};

use crate::{BatchKind, Instances};

impl BatchKind {
    /// As [`MESH`](Self::MESH), but each word is the index in the list's words of a [`Record`].
    pub const MOVING: Self = Self::new("moving");
}

/// Where one object stands in this frame.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// From the camera's eye.
    pub position: [f32; 3],
    /// Along the model's axes.
    pub scale: [f32; 3],
    /// A quaternion.
    pub rotation: [f32; 4],
    /// Low word first.
    pub guid: [u32; 2],
    /// The index in the list's words of its record in the last frame, also from this frame's eye. It is this record's
    /// own index if there is none.
    pub previous: u32,
    /// The index in the list's words of its [`Skin`], or [`RIGID`](Self::RIGID).
    pub skin: u32,
}

impl Record {
    /// The words that it takes.
    pub const WORDS: u32 = (size_of::<Self>() / 4) as u32;
    /// In place of a skin.
    pub const RIGID: u32 = u32::MAX;
}

/// How an object's mesh bends. Its joints follow it in the words, each as four columns of three floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Skin {
    /// The address, among the list's blocks, of the [`Influences`] of the mesh's first vertex. The others' follow.
    pub influences: u32,
    /// How many vertices have influences.
    pub vertices: u32,
}

/// The joints that move one vertex, the strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Influences {
    /// Places among the skin's joints.
    pub joints: [u16; 8],
    /// Shares of their sum. The list ends at the first 0.
    pub weights: [u16; 8],
}

impl Influences {
    /// A block of them, which reaches the GPU once. It has no instances, and a record for each vertex.
    pub fn block(all: Vec<Self>) -> Instances {
        Instances::from_records(all.into(), 0).unwrap_or_else(|| unreachable!("they have a record's size"))
    }
}
