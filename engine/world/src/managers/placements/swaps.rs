//! Cross-fades between a far cell and the cells that it stands in for.
//!
//! The two sides take complementary pixels, so none is drawn twice or left out. Whatever would spoil that, such as a
//! second swap of the same cells, ends all fades at once.

use timberline_format::CellKey;
use timberline_scene::Fade;

use super::cells::DrawnCell;

const FRAMES: u32 = 24;

#[derive(Clone, Copy)]
struct Side {
    cell: DrawnCell,
    appears: bool,
    age: u32,
}

#[derive(Default)]
pub(super) struct Swaps {
    sides: Vec<Side>,
    /// What the last walk drew.
    before: Vec<DrawnCell>,
}

/// True if one is a far cell above the other.
fn is_above_or_below(a: CellKey, b: CellKey) -> bool {
    let (low, high) = if a.level < b.level { (a, b) } else { (b, a) };
    let levels = high.level - low.level;
    a.layer == b.layer && levels > 0 && low.square.map(|coordinate| coordinate >> levels) == high.square
}

impl Swaps {
    pub fn is_active(&self) -> bool {
        !self.sides.is_empty()
    }

    /// The slots of the cells that are fading out.
    pub fn outgoing(&self) -> impl Iterator<Item = u32> {
        self.sides.iter().filter(|side| !side.appears).map(|side| side.cell.slot)
    }

    /// Takes a walk's result, and appends the cells that are fading out. `is_drawn` says whether the walk draws the
    /// cell in a slot, or `None` if that is no longer held.
    pub fn follow(&mut self, drawn: &mut Vec<DrawnCell>, is_drawn: impl Fn(u32) -> Option<bool>, may_fade: bool) {
        let mut is_sound = may_fade && self.sides.iter().all(|side| is_drawn(side.cell.slot) == Some(side.appears));
        let old = self.sides.len();
        for gone in self.before.iter().filter(|cell| may_fade && is_drawn(cell.slot) != Some(true)) {
            let mut successors = drawn.iter().filter(|cell| is_above_or_below(cell.key, gone.key)).peekable();
            if successors.peek().is_some() {
                is_sound &= is_drawn(gone.slot).is_some();
                self.sides.push(Side { cell: *gone, appears: false, age: 0 });
            }
            for &cell in successors {
                if self.sides[old..].iter().all(|side| side.cell.slot != cell.slot) {
                    self.sides.push(Side { cell, appears: true, age: 0 });
                }
            }
        }
        if !is_sound {
            self.sides.clear();
        }
        self.before.clone_from(drawn);
        let outgoing = self.sides.iter().filter(|side| !side.appears);
        drawn.extend(outgoing.map(|side| DrawnCell { is_outgoing: true, has_lights: false, ..side.cell }));
    }

    /// Moves every fade on by a frame.
    pub fn advance(&mut self, drawn: &mut Vec<DrawnCell>) {
        self.sides.retain_mut(|side| {
            side.age += 1;
            let (progress, lasts) = (side.age as f32 / FRAMES as f32, side.age < FRAMES);
            let fade = if side.appears { Fade::appearing(progress) } else { Fade::vanishing(progress) };
            if !lasts && !side.appears {
                drawn.retain(|cell| cell.slot != side.cell.slot);
            } else if let Some(cell) = drawn.iter_mut().find(|cell| cell.slot == side.cell.slot) {
                cell.fade = if lasts { fade } else { Fade::SOLID };
            }
            lasts
        });
    }
}
