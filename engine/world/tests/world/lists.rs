//! A view's lists depend on neither the way that led to it nor the processor.

use std::fmt::Write;

use timberline_scene::{BatchFilter, BatchKind};

use crate::fixture::*;
use crate::landscape::{Land, add_landscape};
use crate::rig::{Rig, looking};

/// A line for each placement and plant, and one for the ground.
fn listed(rig: &mut Rig) -> String {
    let mut drawn = Vec::from_iter(
        rig.draw(BatchFilter::Opaque, 0).iter().map(|it| (it.guid, it.lod, it.fade == timberline_scene::Fade::SOLID)),
    );
    drawn.sort_unstable();
    assert!(drawn.len() > 2000, "{}", drawn.len());
    let patches = rig.list.batches().iter().filter(|batch| batch.kind == BatchKind::TERRAIN).map(|batch| batch.lod);
    let mut text = format!("{:?}\n", Vec::from_iter(patches));
    drawn.iter().for_each(|line| writeln!(text, "{line:?}").unwrap());
    text
}

/// It writes the lists to the file that `TIMBERLINE_LISTS` names, if any, for `tools/check-systems` to compare.
#[test]
fn after_a_flight_they_are_those_of_a_fresh_start() {
    let mut fixture = Fixture::scattered(3, 20_000, 1200.0);
    add_landscape(&mut fixture, &Land::new(12.0, DETAILED, 0.02));
    fixture.compile();
    let camera = |step: u32| looking([f64::from(step) * 5.0 - 600.0, 40.0, 25.0], [1.0, 0.3, -0.1], None);
    let (mut flying, mut all) = (Rig::new(&fixture, camera(0)), String::new());
    flying.detail.fade = true;
    for step in 1..=180 {
        flying.camera = camera(step);
        flying.step(6);
        if step % 60 == 0 {
            let mut fresh = Rig::new(&fixture, camera(step));
            fresh.detail.fade = true;
            fresh.settle();
            flying.settle();
            let lists = listed(&mut fresh);
            assert!(listed(&mut flying) == lists, "step {step}");
            all += &lists;
        }
    }
    std::env::var_os("TIMBERLINE_LISTS").into_iter().for_each(|file| std::fs::write(file, &all).unwrap());
}
