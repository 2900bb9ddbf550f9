//! Motion and overlaps.

use std::collections::BTreeSet;

use timberline::glam::{DVec3, Vec3, dvec3};
use timberline::moving::{Contact, MovingManager, Overlap, Party, Physics, Transform, Trigger};
use timberline::{DAabb, Mesh};

use crate::support::{Site, grey};

#[test]
fn a_body_falls_as_the_formula_says() {
    let (mut objects, mut physics) = (MovingManager::new(&Site::empty().open()), Physics::default());
    let ball = objects.add_empty(Transform::at(DVec3::Z * 100.0));
    physics.body(ball).velocity = DVec3::X * 3.0;
    physics.body(ball).acceleration = DVec3::Z * -9.8;
    (0..120).for_each(|_| _ = physics.step(&mut objects, 1.0 / 60.0).unwrap());
    assert!(objects.transform(ball).unwrap().position.abs_diff_eq(dvec3(6.0, 0.0, 100.0 - 19.6), 1e-9));
}

#[test]
fn overlaps_begin_and_end_as_a_test_of_all_pairs_says() {
    let spread = |index: usize| (dvec3(0.819_172_5, 0.671_043_6, 0.549_700_5) * index as f64).fract() - 0.5;
    let rows = (0..400)
        .map(|index| spread(index * 3) * dvec3(300.0, 300.0, 4.0))
        .map(|at| format!("{},{},{},6\n", at.x, at.y, at.z));
    let site = Site::new("", &format!("x,y,z,scale\n{}", rows.collect::<String>()));
    let (mut objects, mut physics) = (MovingManager::new(&site.open()), Physics::default());
    let (cube, placements) = (
        objects.add_model(Mesh::cube(), grey()),
        objects.world().query().all().map(Result::unwrap).collect::<Vec<_>>(),
    );
    let mut bodies: Vec<_> = (0..700)
        .map(|index| {
            let object = objects.add(
                cube,
                Transform::at(spread(index) * dvec3(280.0, 280.0, 8.0))
                    .with_scale(Vec3::splat(1.0 + (index % 9) as f32)),
            );
            physics.body(object).velocity = spread(index * index) * 9.0;
            physics.body(object).meets_placements = true;
            object
        })
        .collect();
    let zone = DAabb::new(DVec3::splat(-30.0), DVec3::splat(40.0));
    let (trigger, mut followed) = (physics.add_trigger(Trigger::new(zone)), BTreeSet::new());
    for _ in 0..6 {
        objects.remove(bodies.remove(350));
        let events = physics.step(&mut objects, 0.5).unwrap();
        assert!(events.len() > 100);
        assert!(events.iter().all(|event| match *event {
            Overlap::Begin(contact) => followed.insert(contact),
            Overlap::End(contact) => followed.remove(&contact),
        }));
        let mut truth = BTreeSet::new();
        for (index, &body) in bodies.iter().enumerate() {
            let others =
                bodies[index + 1..].iter().map(|&other| (objects.bounds(other).unwrap(), Party::Object(other)));
            let placed = placements.iter().map(|found| (found.bounds, Party::Placement(found.guid)));
            let (all, bounds) =
                (others.chain(placed).chain([(zone, Party::Trigger(trigger))]), objects.bounds(body).unwrap());
            truth.extend(all.filter(|(other, _)| other.intersects(&bounds)).map(|(_, party)| Contact(body, party)));
        }
        assert!(followed == truth && truth.iter().eq(physics.contacts()));
    }
}

#[test]
fn a_trigger_holds_its_layer_on_and_then_that_layer_is_met() {
    let site = Site::new("[layers]\ninside = { enabled = false }", "x,y,layer\n10,0,inside\n");
    let (mut objects, mut physics) = (MovingManager::new(&site.open()), Physics::default());
    let model = objects.load_model("block").unwrap();
    let walker = objects.add(model, Transform::IDENTITY);
    physics.body(walker).velocity = DVec3::X;
    physics.body(walker).meets_placements = true;
    let mut trigger = Trigger::new(DAabb::new(dvec3(6.0, -1.0, 0.0), dvec3(13.0, 1.0, 1.0)));
    trigger.layer = Some("inside".into());
    physics.add_trigger(trigger);
    let steps = (0..8).map(|_| {
        physics.step(&mut objects, 2.0).unwrap();
        (objects.world().is_layer_enabled("inside").unwrap(), physics.contacts().len())
    });
    let expected = [(false, 0), (false, 0), (true, 1), (true, 1), (true, 2), (true, 1), (false, 0), (false, 0)];
    assert_eq!(steps.collect::<Vec<_>>(), expected);
}
