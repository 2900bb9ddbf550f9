//! The placements of a cell that are not to be drawn.

use timberline_spatial::{LEAF_ITEMS, set_bits};

/// A mask for each leaf, or none if nothing is hidden.
#[derive(Default, Hash)]
pub(super) struct Hidden {
    masks: Vec<u64>,
    len: u32,
}

impl Hidden {
    /// Those of so many placements that `hides`.
    pub fn new(placements: u32, hides: impl Fn(u32) -> bool) -> Self {
        let mut hidden = Self::default();
        for item in (0..placements).filter(|&item| hides(item)) {
            hidden.masks.resize(placements.div_ceil(LEAF_ITEMS) as usize, 0);
            hidden.masks[(item / LEAF_ITEMS) as usize] |= 1 << (item % LEAF_ITEMS);
            hidden.len += 1;
        }
        hidden
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The mask of the leaf that holds an item.
    #[inline]
    pub fn of_leaf(&self, item: u32) -> u64 {
        self.masks.get((item / LEAF_ITEMS) as usize).copied().unwrap_or(0)
    }

    pub fn contains(&self, item: u32) -> bool {
        self.of_leaf(item) >> (item % LEAF_ITEMS) & 1 != 0
    }

    /// In order.
    pub fn items(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.masks).flat_map(|(leaf, &mask)| set_bits(mask).map(move |lane| leaf * LEAF_ITEMS + lane))
    }
}
