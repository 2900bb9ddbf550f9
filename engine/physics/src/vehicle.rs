//! A car on four sprung wheels, each of which finds the ground with a ray.

use glam::{DQuat, DVec3};
use rapier3d_f64::control::{DynamicRayCastVehicleController, WheelTuning};
use rapier3d_f64::prelude::{ColliderBuilder, MassProperties, QueryFilter, RigidBodyBuilder, RigidBodyHandle, Vector};
use timberline_moving::Transform;

use crate::Simulation;
use crate::convert::{from_rapier, to_pose, to_rapier, to_transform};

const SPRING_M: f64 = 0.3;
/// Sliding sideways at this speed counts as a full skid.
const SKID_M_PER_S: f64 = 3.0;

/// A car's build. Its space has its origin on the ground under its middle, with Y ahead and X to the right. The default is a
/// family car.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VehicleSpec {
    /// The width, length and height of its body, which starts at the height of its axles.
    pub size_m: DVec3,
    /// Its mass.
    pub mass_kg: f64,
    /// From axle to axle.
    pub wheelbase_m: f64,
    /// The radius of its wheels.
    pub wheel_radius_m: f64,
    /// What its engine pushes it with, through all wheels.
    pub drive_n: f64,
    /// What its brakes hold it back with.
    pub brake_n: f64,
    /// The air's drag at 1 m/s. It grows with the square of the speed.
    pub drag_n: f64,
    /// How far the front wheels turn at rest. At speed they turn less.
    pub steering_deg: f64,
    /// The friction of its tyres.
    pub grip: f64,
}

impl Default for VehicleSpec {
    fn default() -> Self {
        Self {
            size_m: DVec3::new(1.8, 4.2, 1.1),
            mass_kg: 1300.0,
            wheelbase_m: 2.6,
            wheel_radius_m: 0.33,
            drive_n: 6000.0,
            brake_n: 13_000.0,
            drag_n: 1.5,
            steering_deg: 35.0,
            grip: 1.3,
        }
    }
}

/// What the driver does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// From -1 for full reverse to 1.
    pub throttle: f64,
    /// From 0 to 1.
    pub brake: f64,
    /// From -1 for right to 1 for left.
    pub steering: f64,
}

/// One wheel after a step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tyre {
    /// Of its hub, with X along its axle.
    pub transform: Transform,
    /// Where it touches the ground, and the normal there.
    pub contact: Option<(DVec3, DVec3)>,
    /// From 0 while it rolls to 1 while it slides or is locked.
    pub skid: f64,
}

/// A car.
pub struct Vehicle {
    spec: VehicleSpec,
    controller: DynamicRayCastVehicleController,
    controls: Controls,
}

impl Vehicle {
    /// Adds its body to a simulation.
    pub fn new(simulation: &mut Simulation, spec: VehicleSpec, transform: &Transform) -> Self {
        let half = spec.size_m * 0.5;
        let squares = spec.size_m * spec.size_m;
        let inertia = (squares.element_sum() - squares) * (spec.mass_kg / 12.0);
        // Its mass lies low, as an engine and a floor do, or it would roll over in a bend.
        let mass = MassProperties::new(Vector::new(0.0, 0.0, 0.1 - half.z), spec.mass_kg, to_rapier(inertia));
        let collider = ColliderBuilder::cuboid(half.x, half.y, half.z)
            .translation(Vector::new(0.0, 0.0, spec.wheel_radius_m + half.z))
            .mass_properties(mass);
        let body = RigidBodyBuilder::dynamic()
            .pose(to_pose(transform))
            .ccd_enabled(true)
            .can_sleep(false)
            .angular_damping(0.5);
        let mut controller = DynamicRayCastVehicleController::new(simulation.rapier.insert(body, collider).0);
        controller.index_forward_axis = 1;
        controller.index_up_axis = 2;
        let tuning = WheelTuning {
            suspension_stiffness: 30.0,
            suspension_compression: 2.5,
            suspension_damping: 3.5,
            max_suspension_travel: SPRING_M,
            max_suspension_force: 30.0 * spec.mass_kg,
            friction_slip: spec.grip,
            ..WheelTuning::default()
        };
        // Under the car's weight each spring gives by this much.
        let sag_m = 9.81 / (4.0 * tuning.suspension_stiffness);
        for [right, ahead] in [[-1.0, 1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]] {
            let mount = Vector::new(
                right * (half.x - 0.1),
                ahead * 0.5 * spec.wheelbase_m,
                spec.wheel_radius_m + SPRING_M - sag_m,
            );
            controller.add_wheel(mount, -Vector::Z, Vector::X, SPRING_M, spec.wheel_radius_m, &tuning);
        }
        Self { spec, controller, controls: Controls::default() }
    }

    /// Its dynamic body. Remove that to remove it.
    pub fn body(&self) -> RigidBodyHandle {
        self.controller.chassis
    }

    /// Where it is.
    pub fn transform(&self, simulation: &Simulation) -> Transform {
        to_transform(simulation.rapier.bodies[self.body()].position())
    }

    /// How fast it goes ahead; negative in reverse.
    pub fn speed_m_per_s(&self, simulation: &Simulation) -> f64 {
        let body = &simulation.rapier.bodies[self.body()];
        body.linvel().dot(*body.rotation() * Vector::Y)
    }

    /// Applies its springs, tyres and drag for the simulation's next step, which is `step_s` long.
    pub fn drive(&mut self, simulation: &mut Simulation, controls: Controls, step_s: f64) {
        self.controls = controls;
        let chassis = self.body();
        if !simulation.is_ready(chassis) {
            return;
        }
        let lock = self.spec.steering_deg.to_radians() / (1.0 + (self.speed_m_per_s(simulation) / 12.0).powi(2));
        for (index, wheel) in self.controller.wheels_mut().iter_mut().enumerate() {
            wheel.steering = if index < 2 { controls.steering.clamp(-1.0, 1.0) * lock } else { 0.0 };
            // Rapier brakes only a wheel that is not driven.
            let throttle = if controls.brake > 0.0 { 0.0 } else { controls.throttle.clamp(-1.0, 1.0) };
            wheel.engine_force = throttle * self.spec.drive_n / 4.0;
            wheel.brake = controls.brake.clamp(0.01, 1.0) * self.spec.brake_n / 4.0 * step_s;
        }
        let rapier = &mut simulation.rapier;
        let filter = QueryFilter::default().exclude_rigid_body(chassis).exclude_sensors();
        let dispatcher = rapier.narrow_phase.query_dispatcher();
        let queries =
            rapier.broad_phase.as_query_pipeline_mut(dispatcher, &mut rapier.bodies, &mut rapier.colliders, filter);
        self.controller.update_vehicle(step_s, queries);
        let body = &mut rapier.bodies[chassis];
        body.apply_impulse(body.linvel() * (-self.spec.drag_n * body.linvel().length() * step_s), true);
    }

    /// The front left wheel, the front right, and then the rear ones.
    pub fn tyres(&self, simulation: &Simulation) -> [Tyre; 4] {
        let body = &simulation.rapier.bodies[self.body()];
        let chassis = self.transform(simulation);
        std::array::from_fn(|index| {
            let wheel = &self.controller.wheels()[index];
            let ray = wheel.raycast_info();
            let spring_m = if ray.is_in_contact { ray.suspension_length } else { SPRING_M };
            let hub = *body.position() * (wheel.chassis_connection_point_cs - Vector::Z * spring_m);
            let turn = DQuat::from_rotation_z(wheel.steering) * DQuat::from_rotation_x(-wheel.rotation);
            let velocity = body.velocity_at_point(ray.contact_point_ws);
            let locked_m_per_s = if self.controls.brake > 0.8 { velocity.length() } else { 0.0 };
            Tyre {
                transform: Transform { rotation: chassis.rotation * turn.as_quat(), ..Transform::at(from_rapier(hub)) },
                contact: ray
                    .is_in_contact
                    .then(|| (from_rapier(ray.contact_point_ws), from_rapier(ray.contact_normal_ws))),
                skid: (velocity.dot(wheel.axle()).abs().max(locked_m_per_s) / SKID_M_PER_S).min(1.0),
            }
        })
    }
}
