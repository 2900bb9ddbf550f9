//! The plain twin of the sorter and its buckets: one instance at a time, straight from the rules.

use glam::Vec3;
use timberline_scene::lod::{ErrorBound, LodTable, SizeClass};
use timberline_scene::ranges::{CullRules, Thinning};
use timberline_scene::{Fade, InstanceRef};
use timberline_spatial::{Aabb, Culler, QuadTreeBuf, Run};

use super::{BUCKETS_PER_LOD, Buckets, Coarsest, CoarsestLeaf, FADING, Instances, Kind, Sorter};

const KINDS: u32 = 40;
const ITEMS: u32 = 3001;

fn random(seed: u32, purpose: u32) -> f32 {
    (xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&[seed, purpose])) >> 40) as f32 / (1 << 24) as f32
}

/// An instance's buckets and words, if it is at this distance.
fn plainly(sorter: &Sorter<'_>, item: u32, distance_m: f32) -> Vec<(u32, u32)> {
    let rules = sorter.rules;
    let size = i32::from(sorter.instances.sizes[item as usize]);
    let leaf = sorter.instances.tree.leaf_bounds(item);
    let leaf_m = leaf.distance(rules.eye.into());
    let is_far = rules.flags & (CullRules::FADES | CullRules::THINS) == 0
        && leaf_m > leaf.size().length() * CullRules::FAR_GROUP;
    let presence = if rules.has(CullRules::THINS) { rules.thinning.presence(item, distance_m) } else { 1.0 };
    let is_tiny = rules.has(CullRules::DROPS_TINY) && size < rules.least_kept_size(leaf_m)
        || rules.has(CullRules::THINS) && size < rules.least_size as i32;
    if is_tiny || presence <= 0.0 {
        return Vec::new();
    }
    let kind = sorter.kinds[usize::from(sorter.instances.kinds[item as usize])];
    let table = &sorter.lod_tables[kind.lod_table as usize];
    let bin = (size << 8) + rules.error.bin_shift(if is_far { leaf_m } else { distance_m });
    let entry = |lod: u8, fade: Fade| {
        let bucket = kind.bucket + u32::from(lod) * BUCKETS_PER_LOD + if fade == Fade::SOLID { 0 } else { FADING };
        (bucket, InstanceRef(sorter.address + item).faded(fade).0)
    };
    match table.cross_fade(bin) {
        _ if !rules.has(CullRules::FADES) => vec![entry(table.lod(bin >> 8), InstanceRef(sorter.address).fade())],
        _ if presence < 1.0 => vec![entry(table.lod(bin >> 8), Fade::appearing(presence))],
        Some(sides) => sides.map(|(lod, fade)| entry(lod, fade)).into(),
        None => vec![entry(table.lod(bin >> 8), Fade::SOLID)],
    }
}

fn check(sorter: &Sorter<'_>, runs: &[Run], hidden: &[u32], buckets_len: usize) -> usize {
    let mut buckets = Buckets::default();
    buckets.reset(buckets_len);
    sorter.sort(runs, hidden, &mut buckets);
    buckets.sort();
    let mut sorted = vec![Vec::new(); ITEMS as usize];
    for filled in buckets.filled() {
        for &word in buckets.words(filled) {
            sorted[(InstanceRef(word).address() - InstanceRef(sorter.address).address()) as usize]
                .push((filled.bucket, word));
        }
    }
    let offered: Vec<_> = runs.iter().flat_map(|run| run.items()).filter(|item| !hidden.contains(item)).collect();
    for (item, entries) in (0..).zip(&mut sorted) {
        entries.sort_by_key(|&(_, word)| InstanceRef(word).is_vanishing());
        let (bounds, eye) = (sorter.instances.tree.item_bounds(item), Vec3::from(sorter.rules.eye));
        let distance_m =
            if sorter.rules.has(CullRules::THINS) { bounds.center().distance(eye) } else { bounds.distance(eye) };
        // The two round distances differently.
        let mut near = (-2..=2).map(|step| plainly(sorter, item, (distance_m + 0.002 * step as f32).max(0.0)));
        let is_right =
            if offered.binary_search(&item).is_ok() { near.any(|it| it == *entries) } else { entries.is_empty() };
        assert!(is_right, "{item} at {distance_m} m: {entries:?} with {:?}", sorter.rules);
    }
    buckets.len()
}

#[test]
fn every_rule_and_shortcut_agrees_with_the_plain_twin() {
    let edge_m = |item| 0.2 * 100.0_f32.powf(random(item, 0));
    let position = |item| Vec3::new(random(item, 1), random(item, 2), random(item, 3) * 0.05) * 500.0;
    let boxes: Vec<_> = (0..ITEMS).map(|item| Aabb::new(position(item), position(item) + edge_m(item))).collect();
    let (tree, order) = QuadTreeBuf::build(&boxes, |_| 0);
    let sizes: Vec<_> = order.iter().map(|&item| SizeClass::of(edge_m(item) * 1.7) as u8).collect();
    let table = |kind: u32| {
        let errors = (0..kind % 6 + 1)
            .map(|lod| if lod == 0 { 0.0 } else { 0.0005 * (1.1 + 4.0 * random(kind, 4)).powi(lod as i32) });
        LodTable::new(1.0, errors.zip(0..))
    };
    let lod_tables: Vec<_> = (0..KINDS).map(table).collect();
    let all_kinds: Vec<_> =
        (0..KINDS).map(|kind| Kind { bucket: kind * 8 * BUCKETS_PER_LOD + kind % 16, lod_table: kind }).collect();
    let mask = |leaf: u32| [u64::MAX, 0x0f0f_1234_ffff_8001, u64::MAX >> 9][leaf as usize % 3];
    let runs: Vec<_> =
        (0..ITEMS).step_by(64).map(|start| Run { start, end: ITEMS.min(start + 64), mask: mask(start / 64) }).collect();

    let (tiny, fades, thins) = (CullRules::DROPS_TINY, CullRules::FADES, CullRules::THINS);
    let mut listed = 0;
    for case in 0..180 {
        let kinds = &all_kinds[..[3, KINDS as usize][case as usize % 2]];
        let item_kinds: Vec<_> = (0..ITEMS).map(|item| (random(item, 5) * kinds.len() as f32) as u16).collect();
        let instances = Instances { tree: tree.as_tree(), kinds: &item_kinds, sizes: &sizes };
        let coarsest: Vec<_> =
            kinds.iter().map(|&kind| Coarsest::of(kind, &lod_tables[kind.lod_table as usize])).collect();
        let kept: Vec<_> = CoarsestLeaf::all(instances, &coarsest).collect();
        let flags = [0, tiny, fades, tiny | fades, thins, thins | fades][case as usize / 2 % 6];
        let rules = CullRules {
            eye: [250.0 - 4000.0 * random(case, 6).powi(3), 100.0, 20.0],
            flags,
            error: ErrorBound {
                per_m: [1.0 / 600.0, 1.0 / 90.0, 0.0][case as usize / 12 % 3],
                least_m: [0.0, 0.3][case as usize / 36 % 2],
            },
            thinning: Thinning { kept_m2: 1e5, kept_anywhere: -0.01, first_rank: 0.0, rank_step: 1.0 / ITEMS as f32 },
            least_size: if flags & thins == 0 { 255 } else { 90 },
        };
        let fade = if flags == tiny && case % 5 == 0 { Fade::vanishing(0.3) } else { Fade::SOLID };
        let sorter = Sorter {
            culler: if random(case, 7) < 0.5 { Culler::default() } else { Culler::baseline() },
            instances,
            rules,
            kinds,
            lod_tables: &lod_tables,
            coarsest: if random(case, 8) < 0.5 { &kept } else { &[] },
            address: InstanceRef(512).faded(fade).0,
        };
        // With very many buckets the filled ones are found in another way.
        listed += check(&sorter, &runs, &[5, 64, 2999], [KINDS as usize * 512, 1 << 18][usize::from(case % 7 == 0)]);
    }
    assert!(listed > 200_000, "{listed}");
}
