//! The objects, as flat arrays.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{Affine3A, DVec3, Vec3};
use slab::Slab;
use timberline_format::{Guids, Index};
use timberline_scene::{Camera, Light};
use timberline_spatial::{Aabb, DAabb, SphereTree};
use timberline_world::World;
use timberline_world::stream::Client;

use crate::animator::Animator;
use crate::ids::{ModelId, ObjectId, next_serial};
use crate::models::Model;
use crate::pose::Poser;
use crate::state::{Attachment, Drawing, Movers, Skeleton};
use crate::transform::Transform;

const NO_MODEL: u32 = u32::MAX;

/// What moving an object reads.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    serial: u32,
    pub model: u32,
    /// The last step that moved it.
    moved_in: u32,
    /// Which of its two transforms is the newer.
    newer: bool,
    pub is_hidden: bool,
    /// Its bounds follow a pose or a parent, and so are worked out in each frame.
    pub is_derived: bool,
}

/// Holds, culls and draws objects that move. Adding, moving, hiding and removing one take constant time.
///
/// Objects that are added one after another share a leaf of its quad-tree, so it is fastest if they are near each other.
pub struct MovingManager {
    pub(crate) client: Client,
    pub(crate) camera: Camera,
    /// The index that the compiled models were last looked up in.
    pub(crate) index: Arc<Index>,
    pub(crate) models: Slab<Model>,
    /// For each model, the centre and the radius of the sphere around it.
    pub(crate) spheres: Vec<(Vec3, f32)>,
    /// A model has got its first object, or lost its last.
    pub(crate) models_changed: bool,
    pub(crate) slots: Slab<Slot>,
    /// Two arrays, so that keeping an object's transform before this step costs no copy.
    transforms: [Vec<Transform>; 2],
    pub(crate) guids: Vec<u64>,
    pub(crate) movers: Movers,
    pub(crate) tree: SphereTree,
    pub(crate) skeletons: BTreeMap<u32, Skeleton>,
    pub(crate) attachments: BTreeMap<u32, Attachment>,
    pub(crate) lights: BTreeMap<u32, Light>,
    /// Of all skeletons, in this frame and in the last.
    pub(crate) bones: [Vec<Affine3A>; 2],
    pub(crate) poser: Poser,
    step: u32,
    pub(crate) blend: f32,
    guid_source: Guids,
    added: u64,
    pub(crate) drawing: Drawing,
}

impl MovingManager {
    /// With no objects. Their models share the world's budget.
    pub fn new(world: &World) -> Self {
        static MANAGERS: AtomicU64 = AtomicU64::new(0);
        Self {
            client: Client::new(world),
            camera: Camera::default(),
            index: world.index(),
            models: Slab::new(),
            spheres: Vec::new(),
            models_changed: false,
            slots: Slab::new(),
            transforms: Default::default(),
            guids: Vec::new(),
            movers: Movers::default(),
            tree: SphereTree::default(),
            skeletons: BTreeMap::new(),
            attachments: BTreeMap::new(),
            lights: BTreeMap::new(),
            bones: Default::default(),
            poser: Poser::default(),
            step: 0,
            blend: 1.0,
            guid_source: Guids::new(&format!("\0moving {}", MANAGERS.fetch_add(1, Ordering::Relaxed))),
            added: 0,
            drawing: Drawing::default(),
        }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.client.world()
    }

    /// Sets the camera, for when this is a scene's only or first parser.
    pub fn set_camera(&mut self, camera: Camera) {
        self.camera = camera;
    }

    /// Adds an object.
    ///
    /// # Panics
    /// If the model is another manager's, or has been removed.
    pub fn add(&mut self, model: ModelId, transform: Transform) -> ObjectId {
        assert!(self.model(model).is_some(), "{model:?} is another manager's, or has been removed");
        let id = self.add_empty(transform);
        let own = &mut self.models[model.index as usize];
        own.users += 1;
        self.models_changed |= own.users == 1;
        let rig = own.as_compiled().and_then(|(_, compiled)| compiled.rig.clone());
        let slot = &mut self.slots[id.index as usize];
        slot.model = model.index;
        slot.is_derived = rig.is_some();
        if let Some(rig) = rig {
            let animator = Animator::continuing(rig, None);
            self.skeletons.insert(id.index, Skeleton { animator, first_bone: [None; 2], bounds: own.bounds });
        }
        self.fit(id.index, &transform, 0.0);
        id
    }

    /// Adds an object that shows nothing, for others to be attached to.
    pub fn add_empty(&mut self, transform: Transform) -> ObjectId {
        let serial = next_serial();
        let slot =
            Slot { serial, model: NO_MODEL, moved_in: self.step, newer: false, is_hidden: false, is_derived: false };
        let index = self.slots.insert(slot);
        let len = self.guids.len().max(index + 1);
        self.added += 1;
        self.guids.resize(len, 0);
        self.guids[index] = self.guid_source.of_row(self.added);
        for array in &mut self.transforms {
            array.resize(len, transform);
            array[index] = transform;
        }
        self.movers.reserve(len);
        self.tree.clear(index as u32);
        self.drawing.forget(index as u32);
        ObjectId { index: index as u32, serial }
    }

    /// Adds an object that is a light. The light's position and direction are in the object's space.
    pub fn add_light(&mut self, light: Light, transform: Transform) -> ObjectId {
        let id = self.add_empty(transform);
        self.lights.insert(id.index, light);
        id
    }

    /// Removes an object. What is attached to it stays where it is. False if it was gone already.
    pub fn remove(&mut self, id: ObjectId) -> bool {
        let Some(&Slot { model, .. }) = self.slot(id) else { return false };
        self.release_attachments(id);
        if let Some(model) = self.models.get_mut(model as usize) {
            model.users -= 1;
            self.models_changed |= model.users == 0;
        }
        self.skeletons.remove(&id.index);
        self.lights.remove(&id.index);
        self.tree.clear(id.index);
        self.slots.remove(id.index as usize);
        true
    }

    /// True until an object is removed.
    pub fn contains(&self, id: ObjectId) -> bool {
        self.slot(id).is_some()
    }

    /// How many objects there are.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Moves an object within its parent's space, or else the world's. It does nothing to one that is gone.
    #[inline]
    pub fn set_transform(&mut self, id: ObjectId, transform: Transform) {
        let Some(slot) = self.slots.get_mut(id.index as usize).filter(|slot| slot.serial == id.serial) else {
            return;
        };
        let is_first_move = slot.moved_in != self.step;
        slot.moved_in = self.step;
        slot.newer ^= is_first_move;
        self.transforms[usize::from(slot.newer)][id.index as usize] = transform;
        if slot.model == NO_MODEL || slot.is_hidden || slot.is_derived {
            return;
        }
        if !is_first_move {
            return self.fit_to_step(id.index);
        }
        // It is drawn somewhere on its way, so its sphere must reach back to where it came from.
        let (center, radius_m) = placed(self.spheres[slot.model as usize], &transform);
        let way_m = (center.as_vec3() - self.tree.sphere(id.index).0).abs().element_sum();
        self.tree.set(id.index, center, radius_m + way_m);
        self.movers.note(id.index);
    }

    /// As [`set_transform`](Self::set_transform), but it is never drawn on its way there.
    pub fn teleport(&mut self, id: ObjectId, transform: Transform) {
        if self.contains(id) {
            self.transforms.iter_mut().for_each(|array| array[id.index as usize] = transform);
            self.fit(id.index, &transform, 0.0);
            self.drawing.forget(id.index);
        }
    }

    /// What was last set.
    #[inline]
    pub fn transform(&self, id: ObjectId) -> Option<Transform> {
        self.slot(id).map(|_| self.local(id.index, 1.0))
    }

    /// Hides an object or a light, or shows it again. What is attached to it is not affected.
    pub fn set_hidden(&mut self, id: ObjectId, hidden: bool) {
        if self.contains(id) {
            self.slots[id.index as usize].is_hidden = hidden;
            self.fit_to_step(id.index);
        }
    }

    /// A light object's light.
    pub fn light_mut(&mut self, id: ObjectId) -> Option<&mut Light> {
        self.slot(id)?;
        self.lights.get_mut(&id.index)
    }

    /// The clips of an object whose model has a skin or animations.
    pub fn animator(&mut self, id: ObjectId) -> Option<&mut Animator> {
        self.slot(id)?;
        self.skeletons.get_mut(&id.index).map(|skeleton| &mut skeleton.animator)
    }

    /// What the id buffer shows for an object.
    pub fn guid(&self, id: ObjectId) -> Option<u64> {
        self.slot(id).map(|_| self.guids[id.index as usize])
    }

    /// The box around an object's model at rest, in its own space.
    pub fn model_bounds(&self, id: ObjectId) -> Option<Aabb> {
        Some(self.models.get(self.slot(id)?.model as usize)?.bounds)
    }

    /// The world box around an object, in the pose of the last frame. It does not hold what is attached to it.
    pub fn bounds(&self, id: ObjectId) -> Option<DAabb> {
        let bounds = self.skeletons.get(&id.index).map(|skeleton| skeleton.bounds).or(self.model_bounds(id))?;
        Some(DAabb::from(bounds).transformed(&self.world_transform(id)?))
    }

    /// Starts a step: clips go on by `step_s`, and objects that are moved from now on leave from where they are.
    pub fn advance(&mut self, step_s: f64) {
        self.step = self.step.wrapping_add(1);
        self.movers.begin_step();
        self.skeletons.values_mut().for_each(|skeleton| skeleton.animator.advance(step_s));
    }

    /// Draws objects and poses this share of the way through the last step. At first it is 1.
    pub fn set_blend(&mut self, blend: f32) {
        self.blend = blend.clamp(0.0, 1.0);
    }

    /// Where an object is drawn within its parent's space, by that share: for a camera to follow.
    pub fn blended_transform(&self, id: ObjectId) -> Option<Transform> {
        self.slot(id).map(|_| self.local(id.index, self.blend))
    }

    #[inline]
    pub(crate) fn slot(&self, id: ObjectId) -> Option<&Slot> {
        self.slots.get(id.index as usize).filter(|slot| slot.serial == id.serial)
    }

    pub(crate) fn model(&self, id: ModelId) -> Option<&Model> {
        self.models.get(id.index as usize).filter(|model| model.serial == id.serial)
    }

    /// Fits an object's sphere around all of its way through this step.
    pub(crate) fn fit_to_step(&mut self, index: u32) {
        let [from, to] = [0.0, 1.0].map(|blend| self.local(index, blend));
        self.fit(index, &from, 0.0);
        if from != to {
            let (start, start_radius_m) = self.tree.sphere(index);
            self.fit(index, &to, 0.0);
            let (end, end_radius_m) = self.tree.sphere(index);
            self.fit(index, &to, start.distance(end) + (start_radius_m - end_radius_m).max(0.0));
            self.movers.note(index);
        }
    }

    /// The share `blend` of the way through the last step.
    #[inline]
    pub(crate) fn local(&self, index: u32, blend: f32) -> Transform {
        let slot = &self.slots[index as usize];
        let [older, newer] =
            [!slot.newer, slot.newer].map(|which| &self.transforms[usize::from(which)][index as usize]);
        if slot.moved_in == self.step && blend < 1.0 { older.lerp(newer, blend) } else { *newer }
    }

    /// Sets the sphere by which an object is culled.
    pub(crate) fn fit(&mut self, index: u32, transform: &Transform, slack_m: f32) {
        let slot = self.slots[index as usize];
        let Some(model) = self.models.get(slot.model as usize).filter(|_| !slot.is_hidden) else {
            return self.tree.clear(index);
        };
        let bounds = self.skeletons.get(&index).map_or(model.bounds, |skeleton| skeleton.bounds);
        let (center, radius_m) = placed(sphere(bounds, model.margin_m), transform);
        self.tree.set(index, center, radius_m + slack_m);
    }
}

/// Around the pivot, if that lies near the model: such a sphere is a little larger, and need not be turned.
pub(crate) fn sphere(bounds: Aabb, margin_m: f32) -> (Vec3, f32) {
    let (radius_m, reach_m) = (bounds.size().length() * 0.5, bounds.min.abs().max(bounds.max.abs()).length());
    if reach_m <= 2.0 * radius_m { (Vec3::ZERO, reach_m + margin_m) } else { (bounds.center(), radius_m + margin_m) }
}

#[inline]
fn placed((center, radius_m): (Vec3, f32), transform: &Transform) -> (DVec3, f32) {
    let radius_m = radius_m * transform.scale.abs().max_element();
    if center == Vec3::ZERO {
        return (transform.position, radius_m);
    }
    let offset = transform.rotation.mul_vec3a((center * transform.scale).into());
    (transform.position + offset.as_dvec3(), radius_m)
}
