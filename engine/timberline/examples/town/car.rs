//! The car: its body in the simulation, the objects that show it, and what its tyres leave behind.

use std::f32::consts::TAU;

use timberline::effects::{Decals, Emitter, Particle, Particles, Trail};
use timberline::game::Result;
use timberline::glam::{DVec3, Vec2, Vec3, Vec4, vec3};
use timberline::moving::{MovingManager, ObjectId, Transform};
use timberline::physics::{Simulation, Vehicle, VehicleSpec};
use timberline::{Material, Mesh, Vertex};

const TYRE_M: f32 = 0.24;

/// A convex outline in Y and Z, anticlockwise from the right, drawn out along X.
fn prism(outline: &[Vec2], width_m: f32) -> Mesh {
    let [left, right] =
        [-0.5, 0.5].map(|side| Vec::from_iter(outline.iter().map(|it| vec3(side * width_m, it.x, it.y))));
    let mut triangles = Vec::new();
    for (this, next) in (0..outline.len()).map(|index| (index, (index + 1) % outline.len())) {
        triangles.extend([[left[this], left[next], right[next]], [left[this], right[next], right[this]]]);
        if this > 0 && next > 0 {
            triangles.extend([[right[0], right[this], right[next]], [left[0], left[next], left[this]]]);
        }
    }
    let flat = |&[a, b, c]: &[Vec3; 3]| [a, b, c].map(|corner| Vertex::new(corner, (b - a).cross(c - a).normalize()));
    let vertices: Vec<_> = triangles.iter().flat_map(flat).collect();
    Mesh::new(&vertices, (0..vertices.len() as u32).collect())
}

fn finish(color: Vec3, roughness: f32) -> Material {
    let mut material = Material::colored(color);
    material.roughness = roughness;
    material
}

pub struct Car {
    pub vehicle: Vehicle,
    pub body: ObjectId,
    wheels: [(ObjectId, Trail); 4],
    emitter: Emitter,
}

impl Car {
    pub fn new(simulation: &mut Simulation, objects: &mut MovingManager, transform: Transform) -> Result<Self> {
        let spec = VehicleSpec::default();
        let side = [[-2.1, 0.3], [2.1, 0.3], [2.1, 0.72], [1.0, 0.92], [-2.05, 0.95]].map(Vec2::from);
        let model = objects.add_model(prism(&side, 1.7), finish(vec3(0.55, 0.03, 0.02), 0.2));
        let body = objects.add(model, transform);
        let windows = [[-1.7, 0.92], [0.95, 0.9], [0.3, 1.42], [-1.2, 1.42]].map(Vec2::from);
        let model = objects.add_model(prism(&windows, 1.5), finish(Vec3::splat(0.02), 0.08));
        let cabin = objects.add(model, Transform::IDENTITY);
        objects.attach(cabin, body, None)?;

        let rim: Vec<_> =
            (0..14).map(|step| Vec2::from_angle(step as f32 * TAU / 14.0) * spec.wheel_radius_m as f32).collect();
        let model = objects.add_model(prism(&rim, TYRE_M), finish(Vec3::splat(0.025), 0.8));
        let wheels = [(); 4].map(|()| (objects.add(model, transform), Trail::new(TYRE_M.into(), 60.0)));
        Ok(Self { vehicle: Vehicle::new(simulation, spec, &transform), body, wheels, emitter: Emitter::new(0.7) })
    }

    /// After a step: moves its objects, and has its tyres raise dust and, as they skid, leave marks.
    pub fn show(
        &mut self,
        simulation: &Simulation,
        objects: &mut MovingManager,
        (dust, marks): (&mut Particles, &mut Decals),
        step_s: f64,
    ) {
        objects.set_transform(self.body, self.vehicle.transform(simulation));
        let speed = self.vehicle.speed_m_per_s(simulation).abs();
        for ((wheel, trail), tyre) in self.wheels.iter_mut().zip(self.vehicle.tyres(simulation)) {
            objects.set_transform(*wheel, tyre.transform);
            match tyre.contact.filter(|_| tyre.skid > 0.2) {
                Some((point, normal)) => {
                    trail.extend(marks, point, normal, Vec4::new(1.0, 1.0, 1.0, 0.85 * tyre.skid as f32))
                }
                None => trail.lift(),
            }
            if let Some((point, _)) = tyre.contact {
                let mut puff = Particle::new(point + DVec3::Z * 0.15, [0.15, 0.9], 1.6);
                puff.velocity = Vec3::Z * 0.5;
                puff.color.w = 0.3;
                self.emitter.emit(dust, puff, (0.4 * speed + 14.0 * tyre.skid) * step_s);
            }
        }
    }
}
