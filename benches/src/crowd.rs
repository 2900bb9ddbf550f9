//! The cube workload's objects as moving objects.

use std::hint::black_box;
use std::time::Duration;

use glam::{Quat, Vec3};
use timberline_compiler::{Workload, WorkloadKind};
use timberline_moving::{MovingManager, ObjectId, Transform};
use timberline_scene::{BatchFilter, Camera, DrawList, Frame, ISceneParser, Resources, SceneParseSettings, View};
use timberline_world::World;

use crate::course::{SIZE_PX, turn};
use crate::workload::Generated;
use crate::{median, time_us};

const ROUNDS: usize = 3;

/// Objects with two places each.
pub struct Crowd {
    /// They start at their first places.
    pub objects: MovingManager,
    /// In spatial order.
    pub ids: Vec<ObjectId>,
    /// Their places in even frames, and in odd ones.
    pub poses: [Vec<Transform>; 2],
    resources: Resources,
    _workload: Generated,
}

impl Crowd {
    /// Of so many.
    pub fn new(count: u64) -> Self {
        let workload = Generated::new(Workload::new(WorkloadKind::Cubes, count));
        let world = World::open(workload.folder()).expect("just written");
        let mut objects = MovingManager::new(&world);
        let load = |(name, _): &(String, _)| objects.load_model(name).expect("the world names it");
        let models: Vec<_> = world.index().description.models.iter().map(load).collect();
        let placed: Vec<_> =
            workload.objects().iter().map(|(model, it)| (*model as usize, Transform::from_affine(it))).collect();
        let ids = placed.iter().map(|&(model, transform)| objects.add(models[model], transform)).collect();
        let stepped = |&(_, first): &(_, Transform)| Transform {
            position: first.position + (first.rotation * Vec3::X * 0.5).as_dvec3(),
            rotation: Quat::from_rotation_z(0.05) * first.rotation,
            ..first
        };
        let poses = [placed.iter().map(|it| it.1).collect(), placed.iter().map(stepped).collect()];
        Self { objects, ids, poses, resources: Resources::default(), _workload: workload }
    }

    fn move_and_cull(&mut self, frame: usize, camera: &Camera) {
        self.objects.advance(1.0 / 60.0);
        self.ids.iter().zip(&self.poses[frame % 2]).for_each(|(&id, &pose)| self.objects.set_transform(id, pose));
        self.objects.prepare_scene(&mut Frame::new(*camera, &[View::camera(camera, SIZE_PX)], &mut self.resources));
        self.resources.accept_all();
    }

    /// The mean number in view and the median µs a frame, for each of: a plain copy of the transforms; moving and
    /// culling; that with the draw list.
    pub fn time(mut self) -> [(usize, f64); 3] {
        let mut list = DrawList::default();
        let cameras = turn();
        while !self.objects.is_settled() {
            self.move_and_cull(0, &cameras[0]);
            self.objects.world().wait(Duration::from_secs(1));
        }
        let (mut copy, mut times, mut visible) = (self.poses[0].clone(), [const { Vec::new() }; 3], [0; 3]);
        for round in 0..ROUNDS * times.len() {
            for (frame, camera) in cameras.iter().enumerate() {
                let job = round % times.len();
                times[job].push(time_us(|| {
                    match job {
                        0 => black_box(&mut copy).copy_from_slice(&self.poses[frame % 2]),
                        _ => self.move_and_cull(frame, camera),
                    }
                    list.clear();
                    if job == 2 {
                        self.objects.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut list);
                    }
                }));
                visible[job] += [0, self.objects.count_in_view(), list.visible() as usize][job];
            }
        }
        [0, 1, 2].map(|job| (visible[job] / times[job].len(), median(&times[job])))
    }
}
