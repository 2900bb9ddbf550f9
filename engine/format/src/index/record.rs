//! What the index knows of one cell.

use timberline_spatial::DAabb;

use crate::FileRef;

/// A box in world space as files hold it: the least corner, then the greatest.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct StoredBox(pub [[f64; 3]; 2]);

impl StoredBox {
    /// The box.
    #[inline]
    pub fn get(&self) -> DAabb {
        DAabb::new(self.0[0].into(), self.0[1].into())
    }
}

impl From<DAabb> for StoredBox {
    fn from(aabb: DAabb) -> Self {
        Self([aabb.min.into(), aabb.max.into()])
    }
}

/// A square of one layer and level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct CellKey {
    /// An index into [`Description::layers`](crate::Description::layers), or [`SHARED`](Self::SHARED).
    pub layer: u32,
    /// 0 for ordinary cells. Each level above holds far cells, of twice the edge.
    pub level: u32,
    /// Its column and row. Square 0, 0 lies north-east of the origin.
    pub square: [i32; 2],
}

impl CellKey {
    /// At this level four squares hold all others.
    pub const MAX_LEVEL: u32 = 31;

    /// The layer of cells that hold several small layers. Each of their placements and lights has a layer of its own.
    pub const SHARED: u32 = u32::MAX;

    /// True if its layer is [`SHARED`](Self::SHARED).
    #[inline]
    pub fn is_shared(self) -> bool {
        self.layer == Self::SHARED
    }

    /// True if a world with so many layers can have it.
    pub(crate) fn fits(self, layers: usize) -> bool {
        (self.is_shared() || (self.layer as usize) < layers) && self.level <= Self::MAX_LEVEL
    }

    /// The square of the next level that holds this one.
    #[must_use]
    pub fn parent(self) -> Self {
        Self { level: self.level.saturating_add(1), square: self.square.map(|coordinate| coordinate >> 1), ..self }
    }
}

/// One cell file. A square that was written in parts has a record for each.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct CellRecord {
    /// Its square, layer and level.
    pub key: CellKey,
    /// The [`Cell`](crate::Cell).
    pub file: FileRef,
    /// Its [`SideFile`](crate::SideFile).
    pub side: FileRef,
    /// How many placements it has.
    pub placements: u32,
    /// How many instance records they take.
    pub records: u32,
    /// How many models its palette has.
    pub models: u32,
    /// How many lights it has.
    pub lights: u32,
    /// For a far cell, about the size of the largest thing that it drops or misplaces. It stands in for every cell
    /// beneath it while that is small on screen.
    pub error_m: f32,
    /// The diagonal of its largest placement, or the diameter of its widest light.
    pub largest_m: f32,
    /// The box around its placements, which may stand out of its square.
    pub bounds: StoredBox,
    /// `bounds`, grown to cover sway and the range of lights.
    pub reach: StoredBox,
}
