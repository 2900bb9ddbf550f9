//! A cell's placements listed by kind, made once as the cell loads.
//!
//! When all of a cell is in view and has its coarsest LODs, these lists are copied into the draw list as they are. That is
//! several times faster than sorting the placements.

use timberline_format::Cell;

use super::crowds::crowded_size;

/// With fewer placements to a model than this, copying gains nothing.
const LEAST_MEAN: usize = 16;

/// The placements of one kind.
pub(super) struct Group {
    pub kind: u16,
    /// How many of [`Groups::placements`] it has, after those of the groups before it.
    pub len: u16,
}

#[derive(Default)]
pub(super) struct Groups {
    /// Empty if the cell has too many kinds.
    pub groups: Vec<Group>,
    pub placements: Vec<u16>,
    /// The least size class in the cell.
    pub least_size: u8,
    /// What [`crowded_size`] gives.
    pub crowded_size: u8,
}

impl Groups {
    pub fn bytes(placements: u32, models: u32) -> u64 {
        let has_groups = models as usize * LEAST_MEAN <= placements as usize;
        if has_groups { 2 * u64::from(placements) + 2 * u64::from(models) * size_of::<Group>() as u64 } else { 0 }
    }

    pub fn new(cell: &Cell) -> Self {
        let least_size = cell.sizes().iter().copied().min().unwrap_or(0);
        let crowded_size = crowded_size(cell);
        if cell.palette().len() * LEAST_MEAN > cell.kinds().len() {
            return Self { least_size, crowded_size, ..Self::default() };
        }
        let mut groups: Vec<_> =
            (0..cell.palette().len() * 2).map(|kind| Group { kind: kind as u16, len: 0 }).collect();
        cell.kinds().iter().for_each(|&kind| groups[usize::from(kind)].len += 1);
        let mut end = 0;
        let start_of = |group: &Group| {
            end += usize::from(group.len);
            end - usize::from(group.len)
        };
        let mut cursors: Vec<_> = groups.iter().map(start_of).collect();
        let mut placements = vec![0; cell.kinds().len()];
        for (placement, &kind) in cell.kinds().iter().enumerate() {
            placements[cursors[usize::from(kind)]] = placement as u16;
            cursors[usize::from(kind)] += 1;
        }
        groups.retain(|group| group.len > 0);
        Self { groups, placements, least_size, crowded_size }
    }
}
