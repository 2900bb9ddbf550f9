//! Moving and culling 100,000 objects beside a plain copy of their transforms, and how overlap tests grow.
//! `cargo bench --bench moving`.

use std::hint::black_box;

use glam::DVec3;
use timberline_benches::crowd::Crowd;
use timberline_benches::{median, time_us};
use timberline_moving::Physics;

const OBJECTS: u64 = 100_000;

fn moving() {
    let (figures, names) =
        (Crowd::new(OBJECTS).time(), ["Copy their transforms", "Move and cull", "Move, cull and draw list"]);
    println!("| {OBJECTS} objects | Visible | µs a frame | × the copy |\n|---|---|---|---|");
    for (name, (visible, time_us)) in names.into_iter().zip(figures) {
        println!("| {name} | {visible} | {time_us:.0} | {:.1} |", time_us / figures[0].1);
    }
}

fn overlaps() {
    let mut fields = [OBJECTS / 10, OBJECTS].map(|count| {
        let (crowd, mut physics) = (Crowd::new(count), Physics::default());
        for (&id, pose) in crowd.ids.iter().zip(&crowd.poses[0]) {
            physics.body(id).velocity = pose.rotation.as_dquat() * DVec3::X * 3.0;
        }
        (crowd, physics, Vec::new())
    });
    for _ in 0..31 {
        for (crowd, physics, times) in &mut fields {
            crowd.objects.advance(1.0 / 60.0);
            times.push(time_us(|| _ = black_box(physics.step(&mut crowd.objects, 1.0 / 60.0))));
        }
    }
    println!("\n| Bodies | Overlaps | µs a step | ns a body |\n|---|---|---|---|");
    for (crowd, physics, times) in &fields {
        let (bodies, time_us) = (crowd.ids.len(), median(times));
        println!("| {bodies} | {} | {time_us:.0} | {:.0} |", physics.contacts().len(), time_us * 1e3 / bodies as f64);
    }
}

fn main() {
    moving();
    overlaps();
}
