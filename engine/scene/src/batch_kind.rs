//! What kind of thing a batch is.

/// Names the technique that draws a batch, and so what the batch's words mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BatchKind(&'static str);

impl BatchKind {
    /// One part of a mesh in one material. Each word is an [`InstanceRef`](crate::InstanceRef).
    pub const MESH: Self = Self("mesh");
    /// As `MESH`, for a card with an [`Imposter`](crate::Imposter) material.
    pub const IMPOSTER: Self = Self("imposter");
    /// Pieces of ground. Its words are [`Patch`](crate::terrain::Patch) records.
    pub const TERRAIN: Self = Self("terrain");
    /// [Far forest](crate::canopy) over pieces of ground, with the same records.
    pub const CANOPY: Self = Self("canopy");

    /// A kind of your own. Drawing a kind for which no technique is registered is an error.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// The name that it was made with.
    pub fn name(self) -> &'static str {
        self.0
    }
}
