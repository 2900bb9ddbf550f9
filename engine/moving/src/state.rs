//! The parts of a manager's state that concern single objects and single frames.

use glam::DVec3;
use timberline_scene::{Detail, Light, View};
use timberline_spatial::{Aabb, Culler, Run, set_bits};

use crate::animator::Animator;
use crate::ids::ObjectId;
use crate::transform::Transform;

/// An animated object.
pub(crate) struct Skeleton {
    pub animator: Animator,
    /// Where its bones start in this frame's array, and in the last one's.
    pub first_bone: [Option<usize>; 2],
    /// Around its pose.
    pub bounds: Aabb,
}

/// How an object is linked with those that it is attached to, or that are attached to it.
#[derive(Default)]
pub(crate) struct Attachment {
    /// With the bone, if it is attached to one.
    pub parent: Option<(ObjectId, Option<usize>)>,
    pub children: Vec<ObjectId>,
}

/// The objects whose spheres reach back along a move.
#[derive(Default)]
pub(crate) struct Movers {
    /// For each 64 objects, those that moved in this step, and those that moved in an earlier one.
    masks: Vec<[u64; 2]>,
}

impl Movers {
    /// Makes space for so many objects.
    pub fn reserve(&mut self, objects: usize) {
        self.masks.resize(self.masks.len().max(objects.div_ceil(64)), [0; 2]);
    }

    #[inline]
    pub fn note(&mut self, index: u32) {
        self.masks[index as usize / 64][0] |= 1 << (index % 64);
    }

    pub fn begin_step(&mut self) {
        self.masks.iter_mut().for_each(|[now, earlier]| *earlier |= std::mem::take(now));
    }

    /// Those that have come to rest since the last call.
    pub fn take_stopped(&mut self) -> impl Iterator<Item = u32> {
        let groups = (0..).step_by(64).zip(&mut self.masks);
        groups
            .flat_map(|(first, [now, earlier])| set_bits(std::mem::take(earlier) & !*now).map(move |lane| first + lane))
    }
}

/// What frames work in.
#[derive(Default)]
pub(crate) struct Drawing {
    pub culler: Culler,
    pub frame: u64,
    pub detail: Detail,
    pub views: Vec<View>,
    /// For each view, the objects in it.
    pub runs: Vec<Vec<Run>>,
    pub lights: Vec<Light>,
    /// For motion vectors: for each object, the last two frames that a camera drew it in, and where.
    pub seen: Vec<[(u64, Transform); 2]>,
    /// Objects, with where they are drawn.
    pub buckets: Vec<Vec<(u32, Transform)>>,
    pub filled: Vec<usize>,
    pub words: Vec<u32>,
    /// Objects whose spheres are to be fitted.
    pub unfitted: Vec<u32>,
    /// A model is seen larger than it has been asked for.
    pub is_outgrown: bool,
    /// Whether any model that was in use at the last plan blends.
    pub has_blended: bool,
    /// For each view, its eye and the size of its pixels when the models were last measured from it.
    pub measured_from: Vec<(DVec3, f32)>,
}

impl Drawing {
    pub fn forget(&mut self, index: u32) {
        self.seen.get_mut(index as usize).into_iter().for_each(|seen| *seen = Default::default());
    }

    /// Notes where an object is drawn, and gives where it was in the last frame.
    #[inline]
    pub fn see(&mut self, index: u32, transform: Transform) -> Option<Transform> {
        let seen = &mut self.seen[index as usize];
        seen[self.frame as usize % 2] = (self.frame, transform);
        let (frame, before) = seen[(self.frame as usize + 1) % 2];
        (frame + 1 == self.frame && frame > 0).then_some(before)
    }
}
