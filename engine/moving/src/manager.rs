//! The objects, as flat arrays.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{Affine3A, DVec3, Vec3};
use timberline_format::Guids;
use timberline_scene::{Camera, Light, Material, Mesh};
use timberline_spatial::{Aabb, DAabb, SphereTree};
use timberline_world::World;
use timberline_world::stream::Client;

use crate::attach::Attachment;
use crate::draw::Drawing;
use crate::models::Model;
use crate::pose::Poser;
use crate::{Animator, Error, ModelId, Transform};

pub(crate) const NO_MODEL: u32 = u32::MAX;

/// Names an object within one [`MovingManager`]. Once that is removed it names nothing, even if its place is reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub(crate) index: u32,
    generation: u32,
}

/// What moving an object reads.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    generation: u32,
    pub model: u32,
    /// The last step that moved it.
    moved_in: u32,
    /// Which of its two transforms is the newer.
    newer: bool,
    pub is_hidden: bool,
    /// Its bounds follow a pose or a parent, and so are worked out in each frame.
    pub is_derived: bool,
}

/// An animated object.
pub(crate) struct Skeleton {
    pub animator: Animator,
    /// Where its bones start in this frame's array, and in the last one's.
    pub first_bone: [Option<usize>; 2],
    /// Around its pose.
    pub bounds: Aabb,
}

/// Holds, culls and draws objects that move. Adding, moving, hiding and removing one take constant time.
///
/// Objects that are added one after another share a leaf of its quad-tree, so it is fastest if they are near each other.
pub struct MovingManager {
    pub(crate) client: Client,
    pub(crate) camera: Camera,
    pub(crate) models: Vec<Model>,
    /// For each model, the centre and the radius of the sphere around it.
    spheres: Vec<(Vec3, f32)>,
    /// A model has got its first object, or lost its last.
    pub(crate) models_changed: bool,
    pub(crate) slots: Vec<Slot>,
    /// Two arrays, so that keeping an object's place before this step costs no copy.
    transforms: [Vec<Transform>; 2],
    pub(crate) guids: Vec<u64>,
    free: Vec<u32>,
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
            models: Vec::new(),
            spheres: Vec::new(),
            models_changed: false,
            slots: Vec::new(),
            transforms: Default::default(),
            guids: Vec::new(),
            free: Vec::new(),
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

    /// A model that `world.toml` names, with its skin and clips. The first call for a name reads two small files. Meshes
    /// and textures stream while some object has the model.
    pub fn load_model(&mut self, name: &str) -> Result<ModelId, Error> {
        match self.models.iter().position(|model| model.name() == Some(name)) {
            Some(known) => Ok(ModelId(known as u32)),
            None => Model::load(self.world(), name).map(|model| self.push_model(model)),
        }
    }

    /// A model of your own. Offer the material's textures to the renderer yourself.
    pub fn add_model(&mut self, mesh: Mesh, material: Material) -> ModelId {
        self.push_model(Model::own(mesh, material))
    }

    fn push_model(&mut self, model: Model) -> ModelId {
        self.spheres.push(sphere(model.bounds, model.margin_m));
        self.models.push(model);
        ModelId(self.models.len() as u32 - 1)
    }

    /// Adds an object.
    ///
    /// # Panics
    /// If the model is another manager's.
    pub fn add(&mut self, ModelId(model): ModelId, transform: Transform) -> ObjectId {
        let (id, own) = (self.add_empty(transform), &mut self.models[model as usize]);
        own.users += 1;
        self.models_changed |= own.users == 1;
        if let Some(rigging) = &own.rigging {
            let animator = Animator { rig: rigging.rig.clone(), layers: Vec::new() };
            self.skeletons.insert(id.index, Skeleton { animator, first_bone: [None; 2], bounds: own.bounds });
        }
        let slot = &mut self.slots[id.index as usize];
        (slot.model, slot.is_derived) = (model, own.rigging.is_some());
        self.fit(id.index, &transform, 0.0);
        id
    }

    /// Adds an object that shows nothing, for others to be attached to.
    pub fn add_empty(&mut self, transform: Transform) -> ObjectId {
        let mut slot = Slot {
            generation: 0,
            model: NO_MODEL,
            moved_in: self.step,
            newer: false,
            is_hidden: false,
            is_derived: false,
        };
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(slot);
            self.guids.push(0);
            self.transforms.iter_mut().for_each(|array| array.push(transform));
            self.slots.len() as u32 - 1
        });
        (slot.generation, self.added) = (self.slots[index as usize].generation, self.added + 1);
        (self.slots[index as usize], self.guids[index as usize]) = (slot, self.guid_source.of_row(self.added));
        self.transforms.iter_mut().for_each(|array| array[index as usize] = transform);
        self.tree.clear(index);
        ObjectId { index, generation: slot.generation }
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
        let slot = &mut self.slots[id.index as usize];
        (slot.generation, slot.model) = (slot.generation.wrapping_add(1), NO_MODEL);
        self.free.push(id.index);
        true
    }

    /// True until an object is removed.
    pub fn contains(&self, id: ObjectId) -> bool {
        self.slot(id).is_some()
    }

    /// How many objects there are.
    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Moves an object within its parent's space, or else the world's. It does nothing to one that is gone.
    #[inline]
    pub fn set_transform(&mut self, id: ObjectId, transform: Transform) {
        let Some(slot) = self.slots.get_mut(id.index as usize).filter(|slot| slot.generation == id.generation) else {
            return;
        };
        let is_first_move = slot.moved_in != self.step;
        (slot.moved_in, slot.newer) = (self.step, slot.newer ^ is_first_move);
        self.transforms[usize::from(slot.newer)][id.index as usize] = transform;
        if slot.model != NO_MODEL && !slot.is_hidden && !slot.is_derived {
            // It is drawn somewhere on its way, so its sphere must reach back to where it came from.
            let ((center, radius_m), (from, old_radius_m)) =
                (placed(self.spheres[slot.model as usize], &transform), self.tree.sphere(id.index));
            let way_m = (center.as_vec3() - from).abs().element_sum();
            self.tree.set(id.index, center, way_m + if is_first_move { radius_m } else { radius_m.max(old_radius_m) });
        }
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
            let [from, to] = [0.0, 1.0].map(|blend| self.local(id.index, blend));
            self.fit(id.index, &to, from.position.distance(to.position) as f32);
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
        self.slots.get(id.index as usize).filter(|slot| slot.generation == id.generation)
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
fn sphere(bounds: Aabb, margin_m: f32) -> (Vec3, f32) {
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
