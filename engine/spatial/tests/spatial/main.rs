//! The quad-tree against plain loops over its boxes.

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRng};
use timberline_spatial::{Aabb, Containment, Culler, DAabb, Frustum, LeafBoxes, QuadTreeBuf};

fn unit(rng: &mut TestRng) -> Vec3 {
    Vec3::new(rng.random(), rng.random(), rng.random())
}

/// Level ground, towers, single points and lines, with now and then a giant among them.
fn worlds() -> impl Strategy<Value = Vec<Aabb>> {
    let count = prop_oneof![0..3_usize, 62..67_usize, 4094..4099_usize, 0..9000_usize];
    let extent = || prop_oneof![Just(0.0_f32), 1.0..30.0_f32, 100.0..900.0_f32];
    (count, [extent(), extent(), extent()]).prop_perturb(|(count, extent), mut rng| {
        let random_box = |_| {
            let min = (unit(&mut rng) - 0.5) * Vec3::from(extent);
            let edge = if rng.random_ratio(1, 2000) { 5000.0 } else { 20.0 };
            Aabb::new(min, min + unit(&mut rng) * edge)
        };
        (0..count).map(random_box).collect()
    })
}

fn planes() -> impl Strategy<Value = Vec<(DVec3, DVec3)>> {
    let vector = |reach: f64| prop::array::uniform3(-reach..reach).prop_map(DVec3::from);
    let normal = prop_oneof![4 => vector(1.0), 1 => Just(DVec3::NEG_Z)];
    prop::collection::vec((normal, prop_oneof![vector(20.0), vector(400.0)]), 0..7)
}

fn config() -> ProptestConfig {
    ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn simd_cull_equals_brute_force(boxes in worlds(), planes in planes(), far_out: bool) {
        let origin = if far_out { DVec3::new(1e6, -3e6, 500.0) } else { DVec3::ZERO };
        let frustum = planes.iter().fold(Frustum::EVERYTHING, |all, &(normal, at)| all.with_plane(normal, at + origin));
        let seen = |aabb: Aabb| frustum.classify(&DAabb::from(aabb).translated(origin)) != Containment::Outside;
        let (tree, order) = QuadTreeBuf::build(&boxes, |_| 0);
        let tree = tree.as_tree();
        let rounding_m = tree.bounds().size().element_sum() * 4e-6;

        for culler in [Culler::default(), Culler::baseline()] {
            let (mut runs, mut indices) = (Vec::new(), Vec::new());
            culler.cull(&tree, origin, &frustum, &mut runs);
            let end = culler.write_indices(&runs, 7, &mut indices, 0);
            prop_assert!(runs.iter().flat_map(|run| run.items()).map(|item| item + 7).eq(indices[..end].iter().copied()));

            let mut times = vec![0; boxes.len()];
            runs.iter().flat_map(|run| run.items()).for_each(|item| times[item as usize] += 1);
            for (item, &index) in (0..).zip(&order) {
                // Only an item whose own box is out of view and whose rounded box is in view may go either way.
                let least = u32::from(seen(boxes[index as usize]));
                let most = u32::from(seen(tree.item_bounds(item).grown(rounding_m)));
                prop_assert!((least..=most).contains(&times[item as usize]), "item {item}");
            }

            let count = tree.len() * 2 / 3;
            let mut first = runs.clone();
            culler.cull_first(&tree, count, origin, &frustum, &mut first);
            let all = || runs.iter().flat_map(|run| run.items());
            let expected = all().chain(all().filter(|&item| item < count));
            prop_assert!(first.iter().flat_map(|run| run.items()).eq(expected));
        }
    }

    #[test]
    fn stored_boxes_fit_and_searches_find_them(boxes in worlds(), at in prop::array::uniform3(-100.0..100.0_f32)) {
        let (tree, order) = QuadTreeBuf::build(&boxes, |index| index % 5);
        let tree = tree.as_tree();
        for (item, &index) in (0..).zip(&order) {
            let (stored, exact) = (tree.item_bounds(item), boxes[index as usize]);
            prop_assert_eq!(stored.union(exact), stored);
            let excess = stored.size() - exact.size();
            prop_assert!(excess.cmple(tree.leaf_bounds(item).size() * 0.002 + 0.02).all());
            let mut distances = [0.0; 64];
            let boxes = LeafBoxes::new(&tree, item, at.into());
            fearless_simd::dispatch!(Culler::default().level(), simd => for first in (0..64).step_by(8) {
                boxes.distances(simd, first).store_slice(&mut distances[first..first + 8]);
            });
            prop_assert!((distances[item as usize % 64] - stored.distance(at.into())).abs() < 0.02);
        }
        prop_assert!(order.chunks(64).all(|leaf| leaf.is_sorted_by_key(|index| index % 5)));

        let probe = Aabb::new(at.into(), at.into()).grown(60.0);
        let mut search = tree.search();
        let found = std::iter::from_fn(|| search.next(&tree, |aabb| aabb.intersects(&probe)));
        let touches = |index: &u32| boxes[*index as usize].intersects(&probe);
        let mut found: Vec<_> = found.map(|item| order[item as usize]).filter(touches).collect();
        found.sort_unstable();
        prop_assert_eq!(found, (0..boxes.len() as u32).filter(touches).collect::<Vec<_>>());
    }
}

#[test]
fn a_pile_at_one_point_is_shallow_and_one_range() {
    let (tree, _) = QuadTreeBuf::build(&vec![Aabb::new(Vec3::ZERO, Vec3::ONE); 10_000], |_| 0);
    assert_eq!(tree.as_tree().depth(), 3);
    let mut runs = Vec::new();
    let frustum = Frustum::EVERYTHING.with_plane(DVec3::X, DVec3::NEG_X);
    Culler::default().cull(&tree.as_tree(), DVec3::ZERO, &frustum, &mut runs);
    assert_eq!(runs.iter().map(|run| run.count()).collect::<Vec<_>>(), [10_000]);
}

#[test]
fn a_tower_is_split_by_floor() {
    let room = |index: u32| Vec3::new((index % 8) as f32, (index / 8 % 8) as f32, (index / 64) as f32 * 10.0);
    let rooms: Vec<_> = (0..6400).map(|index| Aabb::new(room(index), room(index) + 1.0)).collect();
    let (tree, _) = QuadTreeBuf::build(&rooms, |_| 0);
    assert!((0..6400).all(|item| tree.as_tree().leaf_bounds(item).size().z == 1.0));
}
