//! The boxes of the placements around bodies.
//!
//! They are read from the world's files and not from what has streamed in, so overlaps do not depend on the camera or
//! on the speed of a disk.

use std::collections::hash_map::Entry;

use glam::{DVec2, DVec3, IVec2};
use rustc_hash::FxHashMap;
use timberline_spatial::{Aabb, DAabb, QuadTreeBuf};
use timberline_world::World;

use crate::Error;

const SQUARE_M: f64 = 128.0;
/// A body that spans more squares than this is looked up without them.
const MOST_SQUARES: f64 = 64.0;
/// A square that no body has touched for so many steps is dropped.
const UNUSED_STEPS: u64 = 600;

/// Boxes in a quad-tree.
pub(crate) struct Boxes {
    origin: DVec3,
    tree: QuadTreeBuf,
    /// In the tree's order, each with its index among those that were given.
    pub items: Vec<(DAabb, u32)>,
}

impl Boxes {
    /// They are finite.
    pub fn new(boxes: &[DAabb]) -> Self {
        let origin = boxes.first().map_or(DVec3::ZERO, DAabb::center);
        let (tree, order) =
            QuadTreeBuf::build(&boxes.iter().map(|aabb| local(aabb, origin)).collect::<Vec<_>>(), |_| 0);
        Self { origin, tree, items: order.into_iter().map(|index| (boxes[index as usize], index)).collect() }
    }

    /// The indices of those that touch a box.
    #[inline]
    pub fn touching(&self, aabb: &DAabb, mut visit: impl FnMut(u32)) {
        self.tree.as_tree().touching(&local(aabb, self.origin), &mut |item| {
            let (other, index) = &self.items[item as usize];
            if other.intersects(aabb) {
                visit(*index);
            }
        });
    }
}

/// Grown by more than is lost in rounding.
#[inline]
fn local(aabb: &DAabb, origin: DVec3) -> Aabb {
    let aabb = aabb.translated(-origin);
    let aabb = aabb.grown(aabb.min.abs().max(aabb.max.abs()).max_element() * 1e-6);
    Aabb::new(aabb.min.as_vec3(), aabb.max.as_vec3())
}

struct Square {
    boxes: Boxes,
    guids: Vec<u64>,
    used_in: u64,
}

impl Square {
    fn read(world: &World, region: DAabb) -> Result<Self, Error> {
        let found = world.query().in_box(region).map(|found| found.map(|found| (found.bounds, found.guid)));
        let (boxes, guids): (Vec<_>, Vec<_>) = found.collect::<Result<_, _>>()?;
        Ok(Self { boxes: Boxes::new(&boxes), guids, used_in: 0 })
    }
}

#[derive(Default)]
pub(crate) struct Obstacles {
    squares: FxHashMap<IVec2, Square>,
    revision: u64,
    step: u64,
}

impl Obstacles {
    pub fn begin_step(&mut self, world: &World) {
        let is_current = std::mem::replace(&mut self.revision, world.content_revision()) == self.revision;
        self.step += 1;
        self.squares.retain(|_, square| is_current && square.used_in + UNUSED_STEPS > self.step);
    }

    /// The GUIDs of the placements that touch a box. One that spans squares may come more than once.
    pub fn touching(&mut self, world: &World, aabb: &DAabb, mut visit: impl FnMut(u64)) -> Result<(), Error> {
        let [first, last] = [aabb.min, aabb.max].map(|corner| (corner.truncate() / SQUARE_M).floor());
        if (last - first + 1.0).element_product() > MOST_SQUARES {
            return Square::read(world, *aabb).map(|all| all.guids.into_iter().for_each(visit));
        }
        let [first, last] = [first, last].map(|square| square.as_ivec2());
        for at in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| IVec2::new(x, y))) {
            let square = match self.squares.entry(at) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    let corner = at.as_dvec2() * SQUARE_M;
                    let region = DAabb::new(corner.extend(-1e12), (corner + DVec2::splat(SQUARE_M)).extend(1e12));
                    unknown.insert(Square::read(world, region)?)
                }
            };
            square.used_in = self.step;
            square.boxes.touching(aabb, |index| visit(square.guids[index as usize]));
        }
        Ok(())
    }
}
