//! Cross-fades between a far cell and the cells that it stands in for.
//!
//! The two sides take complementary pixels, so none is drawn twice or left out. Whatever would spoil that, such as a
//! second swap of the same cells, ends all fades at once.

use timberline_format::CellKey;
use timberline_scene::Fade;

use super::cells::{Cells, DrawnCell};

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
fn are_kin(a: CellKey, b: CellKey) -> bool {
    let (low, high) = if a.level < b.level { (a, b) } else { (b, a) };
    let levels = high.level - low.level;
    a.layer == b.layer && levels > 0 && low.square.map(|place| place >> levels) == high.square
}

impl Swaps {
    pub fn is_active(&self) -> bool {
        !self.sides.is_empty()
    }

    /// The places of the cells that are fading out.
    pub fn outgoing(&self) -> impl Iterator<Item = u32> {
        self.sides.iter().filter(|side| !side.appears).map(|side| side.cell.place)
    }

    /// Takes a walk's result, once its cells are marked as drawn, and appends those that are fading out.
    pub fn follow(&mut self, drawn: &mut Vec<DrawnCell>, cells: &mut Cells, may_fade: bool) {
        let is_drawn = |cell: &DrawnCell| cells.find(cell.place).map(|held| held.drawn_in == Some(cells.plan));
        let mut sound = may_fade && self.sides.iter().all(|side| is_drawn(&side.cell) == Some(side.appears));
        let old = self.sides.len();
        for gone in self.before.iter().filter(|cell| may_fade && is_drawn(cell) != Some(true)) {
            let mut heirs = drawn.iter().filter(|cell| are_kin(cell.key, gone.key)).peekable();
            if heirs.peek().is_some() {
                sound &= is_drawn(gone).is_some();
                self.sides.push(Side { cell: *gone, appears: false, age: 0 });
            }
            for &cell in heirs {
                if self.sides[old..].iter().all(|side| side.cell.place != cell.place) {
                    self.sides.push(Side { cell, appears: true, age: 0 });
                }
            }
        }
        if !sound {
            self.sides.clear();
            cells.iter_mut().for_each(|held| held.fade = Fade::SOLID);
        }
        self.before.clone_from(drawn);
        let outgoing = self.sides.iter().filter(|side| !side.appears);
        drawn.extend(outgoing.map(|side| DrawnCell { is_outgoing: true, has_lights: false, ..side.cell }));
    }

    /// Moves every fade on by a frame.
    pub fn advance(&mut self, drawn: &mut Vec<DrawnCell>, cells: &mut Cells) {
        self.sides.retain_mut(|side| {
            side.age += 1;
            let (progress, lasts) = (side.age as f32 / FRAMES as f32, side.age < FRAMES);
            let fade = if side.appears { Fade::appearing(progress) } else { Fade::vanishing(progress) };
            cells.get_mut(side.cell.place).fade = if lasts { fade } else { Fade::SOLID };
            if !lasts && !side.appears {
                drawn.retain(|cell| cell.place != side.cell.place);
            }
            lasts
        });
    }
}
