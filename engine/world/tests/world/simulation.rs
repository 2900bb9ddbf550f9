//! Random flights, teleports, layer switches, and slow and failing reads. `TIMBERLINE_SEED=N` replays one run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use glam::DVec3;
use timberline_format::{CellKey, CellRecord};
use timberline_scene::ISceneParser;
use timberline_world::Budget;

use crate::fixture::*;
use crate::rig::{Rig, looking};

/// The ordinary cells that something is drawn for. None may have two.
fn covered(rig: &Rig, records: &[CellRecord]) -> BTreeSet<CellKey> {
    let drawn: BTreeSet<_> = rig.manager.drawn_cells().map(|cell| cell.key).collect();
    let is_covered = |key: &CellKey| {
        let covers =
            std::iter::successors(Some(*key), |key| Some(key.parent())).take(5).filter(|it| drawn.contains(it));
        let covers = covers.count();
        assert!(covers < 2, "{key:?} is drawn twice");
        covers == 1
    };
    records.iter().map(|cell| cell.key).filter(|key| key.level == 0).filter(is_covered).collect()
}

/// Gives a digest of all that was drawn.
fn run(fixture: &Fixture, records: &[CellRecord], seed: u64) -> u64 {
    println!("seed {seed}");
    let mut random = Random(seed);
    let mut budget = Budget::default();
    let bytes = Some([20_000, 400_000, 700_000, 1_500_000][random.below(4) as usize]);
    match random.below(5) {
        0 => {}
        1 => budget.mapped_bytes = bytes,
        2 => budget.gpu_bytes = bytes,
        _ => budget.total_bytes = bytes,
    }
    let (far_m, flaky) = ((random.below(2) == 0).then_some(700.0), random.below(3) == 0);
    let mut rig = Rig::with_budget(fixture, looking([0.0, 0.0, 30.0], [1.0, 0.0, 0.0], far_m), budget);
    let (mut velocity, mut stalled, mut digest, mut before) = (DVec3::ZERO, 0, 0_u64, BTreeSet::new());
    let mut has_settled = false;
    let near = |rig: &Rig| {
        let is_on = |layer: u32| rig.world.is_layer_enabled(LAYERS[layer as usize]).unwrap();
        let layers = [is_on(0), is_on(1)];
        let is_near = |cell: &&CellRecord| cell.reach.get().distance(rig.camera.eye) < far_m.unwrap_or(2000.0);
        let cells = records.iter().filter(|cell| cell.key.level == 0 && layers[cell.key.layer as usize]);
        cells.filter(is_near).map(|cell| cell.key).collect::<BTreeSet<_>>()
    };

    for step in 0..600 {
        let mut source = None;
        match random.below(120) {
            0..3 => velocity = random.point(12.0, 0.0),
            3 => rig.camera.eye = random.point(3000.0, 30.0),
            4 => rig.world.set_layer(LAYERS[random.below(2) as usize], random.below(3) > 0).unwrap(),
            5 => stalled = random.below(40),
            6 if flaky => rig.machine.failures.store(random.below(6), Relaxed),
            7 => source = Some(rig.world.add_source(random.point(3000.0, 30.0))),
            _ => {}
        }
        rig.camera = looking((rig.camera.eye + velocity).into(), random.point(1.0, -0.1).into(), far_m);
        stalled = stalled.saturating_sub(1);
        rig.step(if stalled > 0 { 0 } else { random.below(6) as usize });
        drop(source);
        digest = rig.guids().iter().fold(digest, |digest, guid| digest.rotate_left(5) ^ guid);

        let now = covered(&rig, records);
        has_settled |= rig.manager.is_settled();
        if has_settled && !flaky && bytes > Some(400_000) {
            let holes: Vec<_> =
                near(&rig).into_iter().filter(|key| before.contains(key) && !now.contains(key)).collect();
            assert!(holes.is_empty(), "step {step}: {holes:?} were drawn, and are not");
        }
        before = now;
        if step % 200 == 199 {
            rig.machine.failures.store(0, Relaxed);
            (0..2).for_each(|_| rig.idle());
            rig.settle();
            let (stats, reads) = (rig.world.stats(), rig.reads());
            before = covered(&rig, records);
            assert_eq!(stats.failed, 0);
            let lacking: Vec<_> = near(&rig).difference(&before).copied().collect();
            assert!(
                lacking.is_empty() || stats.shed > 0 && bytes < Some(700_000),
                "step {step}: {lacking:?} {stats:?}"
            );
            (0..20).for_each(|_| rig.step(usize::MAX));
            assert!(rig.reads() < reads + 10, "step {step}: it churns");
        }
    }
    digest
}

#[test]
fn the_budget_holds_and_the_picture_is_whole() {
    let mut fixture = Fixture::scattered(11, 25_000, 4000.0);
    fixture.far_levels = 3;
    let records = fixture.compile();
    let seeds = std::env::var("TIMBERLINE_SEED").map_or(0..24, |seed| seed.parse().map(|seed| seed..seed + 1).unwrap());
    let digests: Vec<_> = seeds.clone().map(|seed| run(&fixture, &records, seed)).collect();
    assert_eq!(run(&fixture, &records, seeds.start), digests[0], "a seed replays exactly");
}
