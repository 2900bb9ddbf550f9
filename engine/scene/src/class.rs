//! What kind of thing a surface is, for the class buffer.

/// The number of a class. Those from [`Class::BUILT_IN`]`.len()` on are a world's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Class(pub u16);

impl Class {
    /// Where nothing is drawn.
    pub const SKY: Self = Self(0);
    /// The terrain.
    pub const GROUND: Self = Self(1);
    /// The sea, lakes and rivers. A material of this class has its normal map drift.
    pub const WATER: Self = Self(2);
    /// Carriageways.
    pub const ROAD: Self = Self(3);
    /// Footways, pavements and squares.
    pub const PATH: Self = Self(4);
    /// Railways and tramways.
    pub const RAIL: Self = Self(5);
    /// Buildings.
    pub const BUILDING: Self = Self(6);
    /// Trees, placed or grown.
    pub const TREE: Self = Self(7);
    /// Ground cover.
    pub const COVER: Self = Self(8);
    /// Anything else.
    pub const OBJECT: Self = Self(9);

    /// The names of those, by number.
    pub const BUILT_IN: [&str; 10] =
        ["sky", "ground", "water", "road", "path", "rail", "building", "tree", "cover", "object"];

    /// The built-in class with a name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::BUILT_IN.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|number| Self(number as u16))
    }

    /// True for water, roads, paths and rails, which lie on the ground.
    pub fn lies_flat(self) -> bool {
        (Self::WATER..=Self::RAIL).contains(&self)
    }
}
