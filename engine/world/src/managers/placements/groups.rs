//! A cell's placements listed by kind, made once as the cell loads.
//!
//! When all of a cell is in view and has its coarsest LODs, these lists are copied into the draw list as they are. That is
//! several times faster than sorting the placements.

use std::sync::LazyLock;

use glam::Vec3Swizzles;
use timberline_format::Cell;
use timberline_scene::lod::SizeClass;
use timberline_spatial::LEAF_ITEMS;

/// With fewer placements to a model than this, copying gains nothing.
const LEAST_MEAN: usize = 16;

/// Small things are a crowd if this many of a leaf together cover this share of its largest side.
const CROWD_COUNT: usize = 16;
const CROWD_COVER: f32 = 0.1;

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
    /// The least size class at which the small things of some leaf are a crowd, as the bricks of a wall are. Dropping
    /// those would show, however tiny each one is.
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

fn crowded_size(cell: &Cell) -> u8 {
    // The side of a cube with each size class as its diagonal.
    static AREAS_M2: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|class| SizeClass::length_m(class as i32).powi(2) / 3.0));
    let (areas_m2, tree) = (&*AREAS_M2, cell.tree());
    let leaves = (0..).step_by(LEAF_ITEMS as usize).zip(cell.sizes().chunks(LEAF_ITEMS as usize));
    let crowded = leaves.filter_map(|(first, sizes)| {
        let edges = tree.leaf_bounds(first).size();
        let mut uncovered_m2 = (edges * edges.yzx()).max_element() * CROWD_COVER;
        // The smallest come last.
        let mut rising = sizes.iter().rev().enumerate();
        let found = rising.find(|&(smaller, &size)| {
            uncovered_m2 -= areas_m2[usize::from(size)];
            uncovered_m2 <= 0.0 && smaller + 1 >= CROWD_COUNT
        });
        found.map(|(_, &size)| size)
    });
    crowded.min().unwrap_or(u8::MAX)
}
