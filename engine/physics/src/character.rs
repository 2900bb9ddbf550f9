//! Someone who walks.

use glam::{DVec2, DVec3};
use rapier3d_f64::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use rapier3d_f64::prelude::{ColliderBuilder, QueryFilter, RigidBodyBuilder, RigidBodyHandle, SharedShape, Vector};

use crate::Simulation;
use crate::convert::{from_rapier, to_rapier};

const HEIGHT_M: f64 = 1.8;
const RADIUS_M: f64 = 0.3;
/// The gap that is kept around it.
const SKIN_M: f64 = 0.02;
const FASTEST_FALL_M_PER_S: f64 = 55.0;

/// An upright capsule, 1.8 m tall, that slides along walls, climbs kerbs and stairs, and falls.
#[non_exhaustive]
pub struct Character {
    /// Its slopes and steps. At first it climbs 50° and 35 cm.
    pub controller: KinematicCharacterController,
    body: RigidBodyHandle,
    shape: SharedShape,
    rise_m_per_s: f64,
    is_grounded: bool,
}

fn middle_over(feet: DVec3) -> Vector {
    to_rapier(feet + DVec3::Z * (0.5 * HEIGHT_M + SKIN_M))
}

impl Character {
    /// Adds its body to a simulation.
    pub fn new(simulation: &mut Simulation, feet: DVec3) -> Self {
        let shape = SharedShape::capsule_z(0.5 * HEIGHT_M - RADIUS_M, RADIUS_M);
        let body = RigidBodyBuilder::kinematic_position_based().translation(middle_over(feet));
        let controller = KinematicCharacterController {
            up: Vector::Z,
            offset: CharacterLength::Absolute(SKIN_M),
            autostep: Some(CharacterAutostep {
                max_height: CharacterLength::Absolute(0.35),
                min_width: CharacterLength::Absolute(0.1),
                include_dynamic_bodies: false,
            }),
            max_slope_climb_angle: 50_f64.to_radians(),
            min_slope_slide_angle: 50_f64.to_radians(),
            snap_to_ground: Some(CharacterLength::Absolute(0.35)),
            ..KinematicCharacterController::default()
        };
        let (body, _) = simulation.rapier.insert(body, ColliderBuilder::new(shape.clone()));
        Self { controller, body, shape, rise_m_per_s: 0.0, is_grounded: false }
    }

    /// Its kinematic body. Remove that to remove it.
    pub fn body(&self) -> RigidBodyHandle {
        self.body
    }

    /// Where it stands.
    pub fn feet(&self, simulation: &Simulation) -> DVec3 {
        from_rapier(simulation.rapier.bodies[self.body].translation() - middle_over(DVec3::ZERO))
    }

    /// True if its last move ended on the ground.
    pub fn is_grounded(&self) -> bool {
        self.is_grounded
    }

    /// Leaves the ground at this speed, if it is on it.
    pub fn jump(&mut self, m_per_s: f64) {
        if self.is_grounded {
            self.rise_m_per_s = m_per_s;
        }
    }

    /// Has it go as far as it can at a level velocity in the simulation's next step, which is `step_s` long.
    pub fn walk(&mut self, simulation: &mut Simulation, velocity: DVec2, step_s: f64) {
        if !simulation.is_ready(self.body) {
            return;
        }
        let rapier = &mut simulation.rapier;
        self.rise_m_per_s = (self.rise_m_per_s + rapier.gravity.z * step_s).max(-FASTEST_FALL_M_PER_S);
        let pose = *rapier.bodies[self.body].position();
        let queries =
            rapier.query_pipeline_with_filter(QueryFilter::default().exclude_rigid_body(self.body).exclude_sensors());
        let wanted = to_rapier(velocity.extend(self.rise_m_per_s) * step_s);
        let moved = self.controller.move_shape(step_s, &queries, &*self.shape, &pose, wanted, |_| {});
        self.is_grounded = moved.grounded && self.rise_m_per_s <= 0.0;
        let has_hit_ceiling = wanted.z > 0.0 && moved.translation.z < 0.5 * wanted.z;
        if self.is_grounded || has_hit_ceiling {
            self.rise_m_per_s = 0.0;
        }
        rapier.bodies[self.body].set_next_kinematic_translation(pose.translation + moved.translation);
    }
}
