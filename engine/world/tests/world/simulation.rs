//! A whole scene under two cameras, with random flights, teleports, layer switches, edits, and slow and failing reads.
//! `TIMBERLINE_SEED=N` replays one run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use timberline_format::{CellKey, CellRecord};
use timberline_scene::{BatchFilter, ISceneParser, SceneParseSettings, View};
use timberline_world::{Budget, CellState, Editor};

use crate::fixture::*;
use crate::landscape::{Land, add_landscape};
use crate::rig::{Rig, looking};

const SEEDS: u64 = 250;
const STEPS: u32 = 4000;
const REACH_M: f64 = 1500.0;
/// From too little for anything, to enough for every far cell and most of what is near.
const BUDGETS: [u64; 4] = [20_000, 700_000, 1_500_000, 3_000_000];

fn ancestors(key: CellKey) -> impl Iterator<Item = CellKey> {
    std::iter::successors(Some(key), |key| Some(key.parent())).take(4)
}

struct Run<'a> {
    fixture: &'a Fixture,
    records: &'a [CellRecord],
    random: Random,
    rig: Rig,
    editor: Editor,
    budget_bytes: u64,
    far_m: Option<f64>,
    is_flaky: bool,
    velocity: DVec3,
    second_eye: DVec3,
    stalled_steps: u64,
    /// The cells that the first camera drew from in the last step, and the ordinary cells that those cover.
    drawn: Vec<CellKey>,
    covered: BTreeSet<CellKey>,
    has_settled: bool,
    digest: u64,
}

impl<'a> Run<'a> {
    fn new(fixture: &'a Fixture, records: &'a [CellRecord], seed: u64) -> Self {
        let mut random = Random(seed);
        let mut budget = Budget::default();
        let mut budget_bytes = BUDGETS[random.below(4) as usize];
        match random.below(5) {
            0 => budget_bytes = u64::MAX,
            1 => budget.mapped_bytes = Some(budget_bytes),
            2 => budget.gpu_bytes = Some(budget_bytes),
            _ => budget.total_bytes = Some(budget_bytes),
        }
        let far_m = (random.below(2) == 0).then_some(700.0);
        let mut rig = Rig::with_budget(fixture, looking([0.0, 0.0, 30.0], [1.0, 0.0, 0.0], far_m), budget);
        rig.has_edits = true;
        rig.detail.ranges = random.below(4) == 0;
        Self {
            fixture,
            records,
            is_flaky: random.below(3) == 0,
            second_eye: random.point(REACH_M, 60.0),
            random,
            editor: Editor::open(&rig.world, None).unwrap(),
            rig,
            budget_bytes,
            far_m,
            velocity: DVec3::ZERO,
            stalled_steps: 0,
            drawn: Vec::new(),
            covered: BTreeSet::new(),
            has_settled: false,
            digest: 0,
        }
    }

    fn step(&mut self) {
        let (random, rig) = (&mut self.random, &mut self.rig);
        let mut source = None;
        match random.below(400) {
            0..4 => self.velocity = random.point(4.0, 0.0),
            4 => rig.camera.eye = random.point(REACH_M, 30.0),
            5 => self.second_eye = random.point(REACH_M, 60.0),
            6 => rig.world.set_layer(LAYERS[random.below(2) as usize], random.below(3) > 0).unwrap(),
            7..10 => self.stalled_steps = random.below(40),
            10..13 if self.is_flaky => rig.machine.failures.store(random.below(6), Relaxed),
            13 => source = Some(rig.world.add_source(random.point(REACH_M, 30.0))),
            14 => rig.world.update(),
            15 => self.edit(),
            _ => {}
        }
        let (random, rig) = (&mut self.random, &mut self.rig);
        let eye = (rig.camera.eye + self.velocity).clamp(DVec3::splat(-2.0 * REACH_M), DVec3::splat(2.0 * REACH_M));
        rig.camera = looking(eye.into(), random.point(1.0, -0.1).into(), self.far_m);
        let second = looking(self.second_eye.into(), random.point(1.0, -0.3).into(), Some(400.0));
        rig.other_views = vec![View::camera(&second, [320, 180])];
        self.stalled_steps = self.stalled_steps.saturating_sub(1);
        rig.step(if self.stalled_steps > 0 { 0 } else { random.below(6) as usize });
        drop(source);

        for view in 0..2 {
            rig.list.clear();
            rig.scene.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, view), &mut rig.list);
            self.digest = self.digest.rotate_left(5) ^ rig.list.visible() ^ (rig.list.batches().len() as u64) << 32;
        }
        if !rig.detail.ranges && random.below(32) == 0 {
            // The GUIDs of created things differ from run to run, so only the count goes into the digest.
            self.digest ^= (rig.guids().len() as u64) << 16;
        }
        self.has_settled |= rig.scene.is_settled();
        self.check_for_holes();
    }

    /// Moves or deletes a placement, deletes a tree, creates something, or undoes the last of those. The editor reads
    /// outside the budget, so a sound disk is lent to it.
    fn edit(&mut self) {
        let (random, rig) = (&mut self.random, &self.rig);
        let failures = rig.machine.failures.swap(0, Relaxed);
        let placement = self.fixture.placements[random.below(self.fixture.placements.len() as u64) as usize].1.guid;
        let near = rig.camera.eye.with_z(0.0) + random.point(100.0, 0.0);
        rig.machine.uncounted(|| {
            let mut transaction = self.editor.begin().unwrap();
            let choice = random.below(5);
            match choice {
                // The placement may have been deleted already.
                0 => drop(transaction.move_to(placement, near)),
                1 => drop(transaction.delete(placement)),
                2 => drop(transaction.create(NAMES[PLAIN as usize], &DAffine3::from_translation(near), None).unwrap()),
                3 => {
                    let ground = timberline_world::Ground::open(&rig.world).unwrap();
                    let tree = ground.plants(|bounds| bounds.distance(near) < 100.0).next();
                    tree.into_iter().for_each(|tree| transaction.delete(tree.unwrap().guid).unwrap());
                }
                _ => {}
            }
            transaction.commit();
            if choice == 4 {
                self.editor.undo().unwrap();
            }
        });
        rig.machine.failures.store(failures, Relaxed);
    }

    /// The ordinary cells of the layers that are on, within the first camera's range.
    fn near(&self) -> impl Iterator<Item = CellKey> {
        let layers = LAYERS.map(|layer| self.rig.world.is_layer_enabled(layer).unwrap());
        let cells = self.records.iter().filter(move |cell| cell.key.level == 0 && layers[cell.key.layer as usize]);
        cells.filter(|it| it.reach.get().distance(self.rig.camera.eye) < self.far_m.unwrap_or(2000.0)).map(|it| it.key)
    }

    /// No cell is drawn twice. None that was drawn goes missing, unless it is reported as shed or bad, and a budget
    /// that holds the far cells sheds none.
    fn check_for_holes(&mut self) {
        let is_compiled =
            |cell: &&CellRecord| cell.placements > 0 && self.records.iter().any(|it| it.file == cell.file);
        let placements = &self.rig.scene.placements;
        if placements.drawn_cells().map(|cell| cell.key).eq(self.drawn.iter().copied()) {
            return;
        }
        let drawn: BTreeSet<_> = placements.drawn_cells().filter(is_compiled).map(|cell| cell.key).collect();
        let is_covered = |&key: &CellKey| {
            let covers = ancestors(key).filter(|it| drawn.contains(it)).count();
            assert!(covers < 2, "{key:?} is drawn twice");
            covers == 1
        };
        let covered: BTreeSet<_> =
            self.records.iter().map(|it| it.key).filter(|it| it.level == 0).filter(is_covered).collect();
        let is_excused = |state: CellState| {
            // A cell that `World::update` has shed may be on its way back by the next frame.
            let is_shed = state == CellState::Shed || state == CellState::Loading && self.rig.world.stats().shed > 0;
            let may_shed = is_shed && self.budget_bytes < BUDGETS[3];
            may_shed || state == CellState::Failed && self.is_flaky
        };
        for hole in self.near().filter(|key| self.has_settled && self.covered.contains(key) && !covered.contains(key)) {
            let states: Vec<_> = placements.cell_states().filter(|it| ancestors(hole).any(|key| key == it.0)).collect();
            assert!(states.iter().any(|it| is_excused(it.1)), "{hole:?} was drawn, and is not: {states:?}");
        }
        self.drawn = placements.drawn_cells().map(|cell| cell.key).collect();
        self.covered = covered;
    }

    /// With the disk sound and the cameras still, everything arrives and nothing churns.
    fn check_at_rest(&mut self) {
        self.rig.machine.failures.store(0, Relaxed);
        (0..2).for_each(|_| self.rig.idle());
        self.rig.settle();
        self.covered.clear();
        self.drawn.clear();
        self.check_for_holes();
        let (stats, reads) = (self.rig.world.stats(), self.rig.reads());
        assert_eq!(stats.failed, 0);
        let lacking: Vec<_> = self.near().filter(|key| !self.covered.contains(key)).collect();
        assert!(lacking.is_empty() || stats.shed > 0 && self.budget_bytes < BUDGETS[3], "{lacking:?} {stats:?}");
        (0..20).for_each(|_| self.rig.step(usize::MAX));
        assert!(self.rig.reads() < reads + 10, "it churns");
    }
}

/// Names the run that failed.
struct Whereabouts {
    seed: u64,
    step: u32,
}

impl Drop for Whereabouts {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in seed {}, at step {}", self.seed, self.step);
        }
    }
}

/// Gives a digest of all that was drawn.
fn run(fixture: &Fixture, records: &[CellRecord], seed: u64) -> u64 {
    let mut at = Whereabouts { seed, step: 0 };
    let mut run = Run::new(fixture, records, seed);
    while at.step < STEPS {
        run.step();
        at.step += 1;
        if at.step.is_multiple_of(2000) {
            run.check_at_rest();
        }
    }
    run.digest
}

#[test]
fn a_million_steps_keep_the_budget_and_a_whole_picture() {
    let mut fixture = Fixture::scattered(11, 5000, REACH_M);
    fixture.far_levels = 2;
    add_landscape(&mut fixture, &Land::new(16.0, DETAILED, 1e-4));
    let records = fixture.compile();
    let seeds = std::env::var("TIMBERLINE_SEED").map_or(0..SEEDS, |it| it.parse().map(|seed| seed..seed + 1).unwrap());
    let digests: Vec<_> = seeds.clone().into_par_iter().map(|seed| run(&fixture, &records, seed)).collect();
    assert_eq!(run(&fixture, &records, seeds.start), digests[0], "a seed replays exactly");
}
