//! Chooses the few placements that stand in for many.
//!
//! Each is kept with a chance in proportion to the area that it shows, and is scaled up in area by the inverse of
//! that chance. So the large ones stay as they are, and every neighbourhood keeps its total area. The draw is even from one
//! patch to the next but random within a patch: survivors then overlap as much as the originals did, and the share of
//! pixels that they cover holds from every direction and through every level.

use glam::{Vec2, Vec3, Vec3Swizzles};
use timberline_spatial::Aabb;

use crate::random::mix;

/// Patches along each edge.
const PATCHES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub guid: u64,
    pub position: Vec3,
    /// The longest edge of its box.
    pub size_m: f32,
    /// Any measure that grows with the square of its scale.
    pub area: f32,
}

pub(super) struct Thinned {
    /// Indices of candidates, each with the factor to scale it by.
    pub kept: Vec<(usize, f32)>,
    /// The size of the largest thing that was dropped or scaled up.
    pub error_m: f32,
}

/// Keeps at most `most`. Those no larger than `blur_m` may be scaled up already, and so are no landmarks.
pub(super) fn thin(candidates: &[Candidate], most: usize, blur_m: f32) -> Thinned {
    if candidates.len() <= most {
        return Thinned { kept: (0..candidates.len()).map(|index| (index, 1.0)).collect(), error_m: 0.0 };
    }
    // A mast shows little area and is still seen from afar, so the longest are kept whatever their area.
    let mut sizes: Vec<u32> = candidates.iter().map(|candidate| candidate.size_m.to_bits()).collect();
    let landmark_m = f32::from_bits(*sizes.select_nth_unstable(candidates.len() - most / 8 - 1).1).max(blur_m);
    let (landmarks, rest): (Vec<usize>, Vec<usize>) =
        (0..candidates.len()).partition(|&at| candidates[at].size_m > landmark_m);
    let area = |index: usize| f64::from(candidates[index].area).max(1e-12);
    let share = share(&rest.iter().map(|&index| area(index)).collect::<Vec<_>>(), most - landmarks.len());
    let (large, small): (Vec<usize>, Vec<usize>) = rest.into_iter().partition(|&index| area(index) >= share);
    let mut kept: Vec<_> = landmarks.into_iter().chain(large).map(|index| (index, 1.0)).collect();

    let spread = Aabb::around(small.iter().map(|&index| candidates[index].position));
    let per_m = PATCHES as f32 / spread.size().xy().max_element().max(1e-3);
    let mut patches = vec![Vec::new(); PATCHES * PATCHES];
    for index in small {
        let patch = ((candidates[index].position - spread.min).xy() * per_m).min(Vec2::splat(PATCHES as f32 - 1.0));
        // Patches are in serpentine order, so that what one patch leaves over goes to its neighbour.
        let x = patch.x as usize;
        let y = patch.y as usize;
        let patch = &mut patches[y * PATCHES + if y.is_multiple_of(2) { x } else { PATCHES - 1 - x }];
        patch.reserve(if patch.is_empty() { 2 * candidates.len() / (PATCHES * PATCHES) } else { 0 });
        // Each patch is shuffled as it fills (Fisher-Yates).
        let other = (((mix(candidates[index].guid) >> 32) * (patch.len() as u64 + 1)) >> 32) as usize;
        patch.push(index);
        let last = patch.len() - 1;
        patch.swap(other, last);
    }

    let mut carried_area = share / 2.0;
    let mut error_m = 0.0_f32;
    for patch in &patches {
        let members = || patch.iter().copied();
        // A survivor grows no larger than the extent of its patch's placements.
        let extent_m = Aabb::around(members().map(|index| candidates[index].position)).size().max_element();
        for index in members() {
            let size_m = candidates[index].size_m;
            carried_area += area(index);
            error_m = error_m.max(size_m);
            if carried_area >= share && kept.len() < most {
                carried_area -= share;
                let factor = ((share / area(index)).sqrt() as f32).min(1.0 + extent_m / size_m.max(1e-6));
                error_m = error_m.max(size_m * factor * 1.001);
                kept.push((index, factor));
            }
        }
    }
    Thinned { kept, error_m }
}

/// The area that each survivor stands for, if `slots` survive and those with more than that area count once.
fn share(areas: &[f64], slots: usize) -> f64 {
    let mut share = f64::INFINITY;
    for _ in 0..64 {
        let small = areas.iter().filter(|&&area| area < share);
        let (count, sum) = small.fold((0, 0.0), |(count, sum), area| (count + 1, sum + area));
        let next = sum / slots.saturating_sub(areas.len() - count).max(1) as f64;
        if next >= share * 0.999 {
            return next.min(share);
        }
        share = next;
    }
    share
}
