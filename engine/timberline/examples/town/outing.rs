//! The game's one scene: someone who walks, and a car that they can get into.

use timberline::app::Key;
use timberline::effects::{Decals, Particles};
use timberline::game::{Context, Render, Result, Scene};
use timberline::glam::{DVec2, DVec3, Vec2, Vec3, vec3};
use timberline::moving::{MovingManager, ObjectId, Transform};
use timberline::overlay::Color;
use timberline::physics::{Character, Controls, Simulation};
use timberline::{Camera, Class, Composite, ISceneParser, Material, RayHit, RayScene, World, WorldScene};

use crate::car::Car;

const WALK_M_PER_S: f64 = 2.5;
const TURN_DEG_PER_S: f64 = 120.0;
/// From how far the car can be got into.
const REACH_M: f64 = 4.0;

pub struct Outing {
    scene: WorldScene,
    objects: MovingManager,
    pub dust: Particles,
    pub marks: Decals,
    pub simulation: Simulation,
    pub car: Car,
    /// `None` while they drive.
    pub walker: Option<Character>,
    /// Carries the walker's eyes from step to step.
    head: ObjectId,
    /// Anticlockwise from north.
    heading_deg: f64,
}

/// The piece of road nearest to a point, found by rays from above along a spiral.
fn road_near(world: &World, point: DVec2) -> Result<DVec3> {
    let top_m = world.bounds().max.z + 1.0;
    let above =
        |index: usize| (point + DVec2::from_angle(index as f64 * 2.4) * 3.0 * (index as f64).sqrt()).extend(top_m);
    let mut hits = vec![RayHit::MISS; 10_000];
    RayScene::new(world).cast(|index| [above(index), DVec3::NEG_Z], f64::INFINITY, &[], &mut hits)?;
    let index = hits.iter().position(|hit| hit.class == Class::ROAD).ok_or("the town has no road near its camera")?;
    Ok(above(index) - DVec3::Z * hits[index].distance_m)
}

impl Outing {
    pub fn new(world: &World) -> Result<Self> {
        let scene = WorldScene::new(world);
        let camera = scene.camera();
        let is_low = camera.eye.z < world.bounds().max.z;
        let start = road_near(world, if is_low { camera.eye } else { world.bounds().center() }.truncate())?;
        let mut simulation = Simulation::new(world);
        // A recording then plays to the same end on any disk.
        simulation.waits = true;
        let mut objects = MovingManager::new(world);
        let feet = start - DVec3::Y * 6.0 + DVec3::Z * 0.5;
        Ok(Self {
            car: Car::new(&mut simulation, &mut objects, Transform::at(start + DVec3::Z * 0.2))?,
            walker: Some(Character::new(&mut simulation, feet)),
            head: objects.add_empty(Transform::at(feet)),
            dust: Particles::new(Material::colored(vec3(0.55, 0.5, 0.42)), 2000),
            marks: Decals::new(Material::colored(Vec3::splat(0.01)), 20_000),
            heading_deg: 0.0,
            scene,
            objects,
            simulation,
        })
    }

    fn is_by_car(&self, walker: &Character) -> bool {
        walker.feet(&self.simulation).distance(self.car.vehicle.transform(&self.simulation).position) < REACH_M
    }

    fn get_in_or_out(&mut self) {
        match &self.walker {
            Some(walker) if self.is_by_car(walker) => {
                self.simulation.rapier.remove_body(walker.body());
                self.walker = None;
            }
            Some(_) => {}
            None => {
                let car = self.car.vehicle.transform(&self.simulation);
                let feet = car.affine().transform_point3(DVec3::new(-1.5, 0.0, 0.5));
                self.heading_deg = DVec2::Y.angle_to((car.rotation * Vec3::Y).as_dvec3().truncate()).to_degrees();
                self.walker = Some(Character::new(&mut self.simulation, feet));
                self.objects.teleport(self.head, Transform::at(feet).with_yaw(self.heading_deg as f32));
            }
        }
    }
}

impl Scene for Outing {
    fn update(&mut self, context: &mut Context) -> Result {
        let step_s = context.step_s();
        if context.input.was_pressed(Key::Escape) {
            context.exit();
        }
        self.objects.advance(step_s);
        let input = &context.input;
        if input.was_pressed(Key::KeyE) {
            self.get_in_or_out();
        }
        let ahead = input.axis(Key::KeyW, Key::KeyS);
        let left = input.axis(Key::KeyA, Key::KeyD);
        let mut controls = Controls { throttle: ahead, brake: input.is_down(Key::Space).into(), steering: left };
        if let Some(walker) = &mut self.walker {
            controls = Controls { brake: 0.7, ..Controls::default() };
            self.heading_deg += left * TURN_DEG_PER_S * step_s;
            if input.was_pressed(Key::Space) {
                walker.jump(4.0);
            }
            let velocity = DVec2::from_angle(self.heading_deg.to_radians()).perp() * ahead * WALK_M_PER_S;
            walker.walk(&mut self.simulation, velocity, step_s);
        }
        self.car.vehicle.drive(&mut self.simulation, controls, step_s);
        self.simulation.step(step_s)?;

        if let Some(walker) = &self.walker {
            self.objects.set_transform(
                self.head,
                Transform::at(walker.feet(&self.simulation)).with_yaw(self.heading_deg as f32),
            );
        }
        self.car.show(&self.simulation, &mut self.objects, (&mut self.dust, &mut self.marks), step_s);
        self.dust.advance(step_s);
        self.marks.advance(step_s);
        self.scene.set_time_s(self.scene.time_s() + step_s);
        Ok(())
    }

    fn render(&mut self, context: &Context, render: &mut Render<'_>) -> Result {
        self.objects.set_blend(render.blend);
        // Through the walker's eyes, or from behind the car.
        let (followed, back_m, up_m, hint) = match &self.walker {
            Some(walker) => {
                (self.head, 0.0, 1.65, if self.is_by_car(walker) { "E: drive".into() } else { String::new() })
            }
            None => (
                self.car.body,
                8.0,
                3.0,
                format!("{:.0} km/h", self.car.vehicle.speed_m_per_s(&self.simulation).abs() * 3.6),
            ),
        };
        let followed = self.objects.blended_transform(followed).unwrap_or_default();
        let forward = (followed.rotation * Vec3::Y).as_dvec3().with_z(0.0).normalize_or(DVec3::Y);
        let eye = followed.position - forward * back_m + DVec3::Z * up_m;
        self.scene.set_camera(Camera::look_at(eye, followed.position + forward * 4.0 + DVec3::Z * 1.4));
        let size = context.size_px()[1] as f32 * 0.05;
        render.canvas.text(&hint, Vec2::splat(size * 0.5), size, Color::WHITE);
        Ok(())
    }

    fn parser(&mut self, draw: &mut dyn FnMut(&mut dyn ISceneParser)) {
        draw(&mut Composite::new([&mut self.scene, &mut self.objects, &mut self.marks, &mut self.dust]));
    }
}
