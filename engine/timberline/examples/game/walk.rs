//! The walk: a hiker on the valley's ground, and a cabin whose door opens for them.

use timberline::app::{InputEvent, Key};
use timberline::game::hecs::Entity;
use timberline::game::{Context, Ease, Entities, Meta, Render, Result, Scene, Task, Tasks};
use timberline::glam::{DVec2, DVec3, Vec2, Vec3, dvec3};
use timberline::moving::{Contact, MovingManager, ObjectId, Overlap, Party, Physics, Transform, Trigger};
use timberline::overlay::Color;
use timberline::{Camera, Composite, DAabb, Ground, ISceneParser, Light, World, WorldScene};

use crate::menu::Pause;

const WALK_M_PER_S: f64 = 2.0;
const TURN_DEG_PER_S: f32 = 120.0;
/// From the cabin's middle to its walls, and half the width of its doorway.
const CABIN_M: DVec2 = DVec2::new(2.6, 3.0);
const DOORWAY_M: f64 = 0.6;
const SHOULDER_M: f64 = 0.35;

/// How a walk has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outing {
    pub walked_m: f64,
    pub visits: u32,
}

/// A component: which way an entity faces.
struct Heading(f32);

pub struct Walk {
    scene: WorldScene,
    ground: Ground,
    objects: MovingManager,
    physics: Physics,
    entities: Entities,
    tasks: Tasks<Entities>,
    cabin: DVec3,
    hiker: ObjectId,
    pub outing: Outing,
}

impl Walk {
    pub fn new(world: &World) -> Result<Self> {
        let cabin =
            world.query().with_id("cabin", "shell").next().ok_or("the world has no cabin")??.transform.translation;
        let (mut objects, mut physics, mut entities) =
            (MovingManager::new(world), Physics::default(), Entities::default());
        let mut ground = Ground::open(world)?;
        let start = cabin.truncate() + DVec2::Y * 13.0;
        let mut spawn = |name: &str, transform| -> Result<ObjectId> {
            let model = objects.load_model(name)?;
            let object = objects.add(model, transform);
            entities.spawn(Meta::named(name), (object, transform, Heading(0.0)));
            Ok(object)
        };
        let hiker = spawn("hiker", Transform::at(start.extend(ground.height(start)?.unwrap_or(0.0))))?;
        spawn("door", Transform::at(cabin + dvec3(-DOORWAY_M, CABIN_M.y, 0.0)))?;
        let lantern = Light::point(DVec3::ZERO, Vec3::new(1.0, 0.7, 0.4), 600.0, 8.0);
        let lantern = objects.add_light(lantern, Transform::at(dvec3(0.0, -0.15, -0.4)));
        objects.attach(lantern, hiker, Some("right forearm"))?;

        physics.body(hiker);
        let mut porch =
            Trigger::new(DAabb::new(cabin - CABIN_M.extend(2.0), cabin + (CABIN_M + DVec2::Y * 3.0).extend(3.0)));
        porch.layer = Some("indoors".into());
        physics.add_trigger(porch);
        let (scene, tasks, outing) = (WorldScene::new(world), Tasks::default(), Outing::default());
        Ok(Self { scene, ground, objects, physics, entities, tasks, cabin, hiker, outing })
    }

    fn entity(&self, name: &str) -> Entity {
        self.entities.find(name).expect("spawned with the scene")
    }

    /// The height to stand at, or `None` in a wall or in the lake.
    fn footing(&mut self, position: DVec2) -> Result<Option<f64>> {
        let (offset, ground) = (position - self.cabin.truncate(), self.ground.height(position)?);
        let outside_m = (offset.abs() - CABIN_M).max_element();
        let in_doorway = offset.y > 0.0 && offset.x.abs() < DOORWAY_M - 0.15;
        let is_dry = |height: &f64| self.scene.global_lighting().water.is_none_or(|water| *height > water.level_m);
        let on_floor = (1.5 - outside_m * 2.0).clamp(0.0, 1.0) * f64::from(outside_m < 0.0 || in_doorway);
        Ok(ground
            .filter(is_dry)
            .filter(|_| in_doorway || outside_m.abs() > SHOULDER_M)
            .map(|z| z + (self.cabin.z - z) * on_floor))
    }

    fn steer(&mut self, context: &Context) -> Result {
        let (hiker, input, step_s) = (self.entity("hiker"), &context.input, context.step_s());
        let (mut transform, pace) = {
            let mut heading = self.entities.world().get::<&mut Heading>(hiker)?;
            heading.0 += input.axis(Key::KeyA, Key::KeyD) as f32 * TURN_DEG_PER_S * step_s as f32;
            (self.entities.world().get::<&Transform>(hiker)?.with_yaw(heading.0), input.axis(Key::KeyW, Key::KeyS))
        };
        let step = (transform.rotation * Vec3::NEG_Y).as_dvec3().truncate() * pace * WALK_M_PER_S * step_s;
        if let Some(height) = self.footing(transform.position.truncate() + step)? {
            transform.position = (transform.position.truncate() + step).extend(height);
            self.outing.walked_m += step.length();
        }
        *self.entities.world().get::<&mut Transform>(hiker)? = transform;
        let animator = self.objects.animator(self.hiker).ok_or("the hiker has no skin")?;
        animator.set_speed("Walk", if pace < 0.0 { -1.0 } else { 1.0 })?;
        Ok(animator.play(if pace == 0.0 { "Idle" } else { "Walk" }, 0.2)?)
    }

    fn swing_door(&mut self, to_deg: f32) -> Result {
        let door = self.entity("door");
        let from_deg = self.entities.world().get::<&Heading>(door)?.0;
        self.tasks.stop_all();
        self.tasks.run(Task::tween(0.9, Ease::CubicInOut, move |entities: &mut Entities, progress| {
            if let Ok((transform, heading)) = entities.world().query_one::<(&mut Transform, &mut Heading)>(door).get() {
                heading.0 = from_deg + (to_deg - from_deg) * progress as f32;
                *transform = transform.with_yaw(heading.0);
            }
        }));
        Ok(())
    }

    /// Over the hiker's shoulder, and within the walls if they are.
    fn camera(&self, hiker: Transform) -> Camera {
        let forward = (hiker.rotation * Vec3::NEG_Y).as_dvec3();
        let outside_m = ((hiker.position - self.cabin).truncate().abs() - CABIN_M).max_element();
        let closeness = (1.0 - outside_m / 3.0).clamp(0.0, 1.0);
        let mut eye = hiker.position - forward * (4.5 - 2.3 * closeness) + DVec3::Z * (2.3 - 0.35 * closeness);
        if outside_m < -2.2 || outside_m < 0.0 && forward.y > -0.9 {
            eye = eye.clamp(self.cabin - (CABIN_M - 0.3).extend(0.0), self.cabin + (CABIN_M - 0.3).extend(2.5));
        }
        Camera::look_at(eye, hiker.position + forward * 2.0 + DVec3::Z * 1.3)
    }

    /// Where the hiker and the door are.
    #[cfg(test)]
    pub fn transforms(&self) -> [Transform; 2] {
        ["hiker", "door"].map(|name| *self.entities.world().get::<&Transform>(self.entity(name)).unwrap())
    }
}

impl Scene for Walk {
    fn input(&mut self, context: &mut Context, event: InputEvent) -> Result {
        if event == InputEvent::KeyDown(Key::Escape) {
            context.present(Pause::new(self.outing));
        }
        Ok(())
    }

    fn update(&mut self, context: &mut Context) -> Result {
        self.objects.advance(context.step_s());
        self.steer(context)?;
        self.tasks.update(&mut self.entities, context.step_s());
        self.entities.sync(&mut self.objects);
        for overlap in self.physics.step(&mut self.objects, context.step_s())?.to_vec() {
            match overlap {
                Overlap::Begin(Contact(_, Party::Trigger(_))) => {
                    self.outing.visits += 1;
                    self.swing_door(100.0)?;
                }
                Overlap::End(Contact(_, Party::Trigger(_))) => self.swing_door(0.0)?,
                _ => {}
            }
        }
        self.scene.set_time_s(self.scene.time_s() + context.step_s());
        Ok(())
    }

    fn render(&mut self, context: &Context, render: &mut Render<'_>) -> Result {
        self.objects.set_blend(render.blend);
        self.scene.set_camera(self.camera(self.objects.blended_transform(self.hiker).unwrap_or_default()));
        let size = context.size_px()[1] as f32 * 0.05;
        render.canvas.text(&format!("{:.0} m", self.outing.walked_m), Vec2::splat(size * 0.5), size, Color::WHITE);
        Ok(())
    }

    /// Closing the window only pauses.
    fn close(&mut self, context: &mut Context) -> bool {
        context.present(Pause::new(self.outing));
        false
    }

    fn finalise(&mut self, _: &mut Context) {
        // The world is shared, and outlives the trigger that holds its layer on.
        let _ = self.scene.world().set_layer("indoors", false);
    }

    fn parser(&mut self, draw: &mut dyn FnMut(&mut dyn ISceneParser)) {
        draw(&mut Composite::new([&mut self.scene, &mut self.objects]));
    }
}
