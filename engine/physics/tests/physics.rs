//! Bodies in compiled worlds.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use timberline::glam::{DVec2, DVec3, dvec2, dvec3};
use timberline::moving::Transform;
use timberline::physics::rapier::prelude::{ColliderBuilder, QueryFilter, Ray, RigidBodyBuilder};
use timberline::physics::{Character, Controls, Simulation, Vehicle, VehicleSpec, to_rapier};
use timberline::{Bytes, Class, Disk, Ground, Options, World};

const STEP_S: f64 = 1.0 / 60.0;

/// Compiles a world whose models are a `block` a metre each way and a `tree`.
fn site(toml: &str, files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let source = timberline_testkit::frozen_world().with_file_name("source");
    let models = format!("[models]\nblock = {{ file = {:?}, height = 1 }}\n", source.join("block.gltf"));
    let tree = "tree = { file = 'tree.obj', tree = true, up = 'z' }\n";
    // A square trunk 40 cm wide, under a flat crown.
    let trunk = "v -.2 -.2 0\nv .2 -.2 0\nv .2 .2 0\nv -.2 .2 0\nv 0 0 90\nv -3 -3 1\nv 3 -3 1\nv 0 3 1\n\
                 f 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\nf 6 7 8\n";
    let toml = format!("{toml}\n[[placements]]\nfile = 'things.csv'\n{models}{tree}");
    for (name, bytes) in files.iter().copied().chain([("world.toml", toml.as_bytes()), ("tree.obj", trunk.as_bytes())])
    {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    timberline_compiler::compile(
        &folder.path().join("world.toml"),
        &folder.path().join("W"),
        &Default::default(),
        &|_| {},
    )
    .unwrap();
    folder
}

fn open(site: &TempDir) -> (World, Simulation) {
    let world = World::open(site.path().join("W")).unwrap();
    let mut simulation = Simulation::new(&world);
    simulation.waits = true;
    (world, simulation)
}

struct SlowDisk;

impl Disk for SlowDisk {
    fn read(&self, path: &Path) -> std::io::Result<Bytes> {
        std::thread::sleep(Duration::from_millis(50));
        timberline::format::read_bytes(path)
    }
}

#[test]
fn a_car_drives_ten_kilometres_far_from_the_origin_over_a_slow_disk() {
    // Rolling ground, 222 km by 1.6 km, with posts beside the way.
    let height = |sample: u32| (32_768.0 + 3000.0 * (f64::from(sample % 2221) * 0.9).sin()) as u16;
    let heights: Vec<u8> = (0..2221 * 17).flat_map(|sample| height(sample).to_le_bytes()).collect();
    let posts: String =
        (0..1100).map(|post| format!("block,{},{}\n", 99_500 + post * 10, post % 2 * 24 - 12)).collect();
    let terrain = "[terrain]\nheightmap = 'hills.raw'\nsize = [2221, 17]\nspacing = 100\nheights = [0, 100]";
    let site = site(terrain, &[("hills.raw", &heights), ("things.csv", format!("model,x,y\n{posts}").as_bytes())]);
    let mut ground = Ground::open(&open(&site).0).unwrap();
    let mut options = Options::default();
    options.disk = Arc::new(SlowDisk);
    let mut simulation = Simulation::new(&World::open_with(site.path().join("W"), options).unwrap());

    let start = dvec2(99_600.0, 0.0);
    let start = Transform::at(start.extend(ground.height(start).unwrap().unwrap() + 0.3)).with_yaw(-90.0);
    let mut car = Vehicle::new(&mut simulation, VehicleSpec::default(), &start);
    let mut held_steps = 0;
    let mut most_colliders = 0;
    let mut at = start;
    while at.position.x < 110_100.0 {
        let speed = car.speed_m_per_s(&simulation);
        let heading = (at.rotation.as_dquat() * DVec3::Y).y;
        let steering = -0.1 * at.position.y - 8.0 * heading;
        car.drive(&mut simulation, Controls { throttle: 41.0 - speed, brake: 0.0, steering }, STEP_S);
        simulation.step(STEP_S).unwrap();
        if simulation.is_held(car.body()) {
            held_steps += 1;
            std::thread::sleep(Duration::from_millis(5));
        }
        at = car.transform(&simulation);
        let above_m = at.position.z - ground.height(at.position.truncate()).unwrap().unwrap();
        assert!((-0.3..1.0).contains(&above_m) && at.position.y.abs() < 3.0, "{above_m} m up at {}", at.position);
        assert!(speed > 39.5 || at.position.x < 100_100.0, "{speed} m/s at {}", at.position);
        most_colliders = most_colliders.max(simulation.collider_count());
    }
    // The steps outrun the clock, so the disk falls behind.
    assert!(held_steps > 0);
    assert!((20..80).contains(&most_colliders) && simulation.rapier.colliders.len() < 80, "{most_colliders}");
}

/// Where a character is after walking east for four seconds from a point.
fn walk_east(simulation: &mut Simulation, start: DVec3) -> DVec3 {
    let mut character = Character::new(simulation, start);
    for _ in 0..240 {
        character.walk(simulation, DVec2::X * 2.0, STEP_S);
        simulation.step(STEP_S).unwrap();
    }
    assert!(character.is_grounded());
    let feet = character.feet(simulation);
    simulation.rapier.remove_body(character.body());
    feet
}

#[test]
fn a_character_climbs_kerbs_and_is_stopped_by_walls_and_trunks() {
    let things = "model,x,y,scale_x,scale_y,scale_z\nblock,13,0,20,4,0.15\nblock,13,10,20,4,0.3\nblock,13,20,20,4,0.9\n\
                  block,3,30,0.02,4,3\ntree,3,40,1,1,1\n";
    let site = site("[terrain]", &[("things.csv", things.as_bytes())]);
    let (_, mut simulation) = open(&site);
    let ends =
        [(0.0, 8.0, 0.15), (10.0, 8.0, 0.3), (20.0, 2.68, 0.0), (30.0, 2.67, 0.0), (40.0, 2.45, 0.0), (41.5, 8.0, 0.0)];
    for (y, x, z) in ends {
        let feet = walk_east(&mut simulation, dvec3(0.0, y, 0.2));
        // A climb takes up to a third of a second.
        let slack_m = if x == 8.0 { 0.7 } else { 0.1 };
        assert!((feet.x - x).abs() < slack_m && (feet.z - z).abs() < 0.03, "from {y}: {feet}");
    }
}

#[test]
fn colliders_follow_layers_and_go_with_the_last_body() {
    let site = site("[terrain]", &[("things.csv", b"model,x,y,layer,scale\nblock,0,0,crates,2\n")]);
    let (world, mut simulation) = open(&site);
    let ball = RigidBodyBuilder::dynamic().translation(to_rapier(dvec3(0.0, 0.0, 4.0)));
    let (ball, own) = simulation.rapier.insert(ball, ColliderBuilder::ball(0.5));
    let resting_m = |simulation: &mut Simulation| {
        (0..300).for_each(|_| simulation.step(STEP_S).unwrap());
        simulation.rapier.bodies[ball].translation().z
    };
    assert!((resting_m(&mut simulation) - 2.5).abs() < 0.02);
    let ray = Ray::new(to_rapier(dvec3(-5.0, 0.0, 1.0)), to_rapier(DVec3::X));
    let (block, _) = simulation.rapier.cast_ray(&ray, 9.0, true, QueryFilter::default()).unwrap();
    let guid = world.query().all().next().unwrap().unwrap().guid;
    assert_eq!([block, own].map(|it| simulation.identify(it)), [Some((guid, Class::OBJECT)), None]);

    world.set_layer("crates", false).unwrap();
    assert!((resting_m(&mut simulation) - 0.5).abs() < 0.02);
    simulation.rapier.remove_body(ball);
    simulation.step(STEP_S).unwrap();
    assert_eq!(simulation.rapier.colliders.len(), 0);
}

#[test]
fn a_car_turns_left_brakes_and_is_stopped_by_a_wall() {
    let site = site("[terrain]", &[("things.csv", b"model,x,y,scale_x,scale_y,scale_z\nblock,500,120,40,0.1,4\n")]);
    let (_, mut simulation) = open(&site);
    let drive = |simulation: &mut Simulation, car: &mut Vehicle, steps: u32, [throttle, brake, steering]: [f64; 3]| {
        for _ in 0..steps {
            car.drive(simulation, Controls { throttle, brake, steering }, STEP_S);
            simulation.step(STEP_S).unwrap();
        }
        (car.transform(simulation).position, car.speed_m_per_s(simulation))
    };
    let mut car = Vehicle::new(&mut simulation, VehicleSpec::default(), &Transform::IDENTITY);
    let (position, speed) = drive(&mut simulation, &mut car, 180, [1.0, 0.0, 0.3]);
    assert!(position.x < -3.0 && position.y > 8.0 && position.z.abs() < 0.1 && speed > 10.0, "{position} {speed}");
    drive(&mut simulation, &mut car, 10, [0.0, 1.0, 0.0]);
    assert!(car.tyres(&simulation).iter().all(|tyre| tyre.skid == 1.0 && tyre.contact.unwrap().0.z.abs() < 1e-3));
    assert!(drive(&mut simulation, &mut car, 180, [0.0, 1.0, 0.0]).1.abs() < 0.05);

    let mut car = Vehicle::new(&mut simulation, VehicleSpec::default(), &Transform::at(DVec3::X * 500.0));
    let (position, _) = drive(&mut simulation, &mut car, 720, [1.0, 0.0, 0.0]);
    assert!((110.0..120.0).contains(&position.y), "{position}");
}
