//! Simple motion, and boxes that begin and end to overlap. Nothing is pushed apart: that is for the game to do.

use std::collections::BTreeMap;

use glam::DVec3;
use timberline_spatial::{Aabb, DAabb};

use crate::obstacles::{Boxes, Obstacles};
use crate::{Error, MovingManager, ObjectId};

/// How an object moves, and what it can overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// In metres a second, in the space that the object's transform is in.
    pub velocity: DVec3,
    /// In metres a second, each second.
    pub acceleration: DVec3,
    /// In the object's own space. By default it is the model's; an object with neither overlaps nothing.
    pub bounds: Option<Aabb>,
    /// Whether it is also tested against the world's placements. Their files are read as it comes near, once for each
    /// square of 128 m.
    pub meets_placements: bool,
}

/// A box in the world that notices bodies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trigger {
    /// Where.
    pub bounds: DAabb,
    /// A layer that is switched on as the first body enters, and off as the last one leaves.
    pub layer: Option<String>,
    /// The one body that it notices, if not all.
    pub only: Option<ObjectId>,
}

impl Trigger {
    /// It notices every body, and switches nothing.
    pub fn new(bounds: DAabb) -> Self {
        Self { bounds, layer: None, only: None }
    }
}

/// Names a [`Trigger`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TriggerId(u64);

/// What a body overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Party {
    /// Another body.
    Object(ObjectId),
    /// The placement with this GUID.
    Placement(u64),
    /// A trigger.
    Trigger(TriggerId),
}

/// A body and something that it overlaps. Two bodies make one of these, not two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Contact(pub ObjectId, pub Party);

/// A change in what overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// The two did not overlap after the step before, and now they do.
    Begin(Contact),
    /// They no longer do, perhaps since one was removed.
    End(Contact),
}

/// Bodies and triggers. Boxes are tested where each step leaves them, so a fast body can pass through a thin one.
#[derive(Default)]
pub struct Physics {
    bodies: BTreeMap<ObjectId, Body>,
    triggers: BTreeMap<TriggerId, Trigger>,
    triggers_added: u64,
    obstacles: Obstacles,
    /// Both in order.
    contacts: Vec<Contact>,
    events: Vec<Overlap>,
    /// The layers that triggers hold on.
    held_layers: Vec<String>,
}

impl Physics {
    /// An object's body, which is made at rest if it has none.
    pub fn body(&mut self, object: ObjectId) -> &mut Body {
        self.bodies.entry(object).or_default()
    }

    /// Takes an object's body away. That of a removed object goes by itself.
    pub fn remove_body(&mut self, object: ObjectId) -> Option<Body> {
        self.bodies.remove(&object)
    }

    /// Adds a trigger.
    pub fn add_trigger(&mut self, trigger: Trigger) -> TriggerId {
        self.triggers_added += 1;
        self.triggers.insert(TriggerId(self.triggers_added), trigger);
        TriggerId(self.triggers_added)
    }

    /// Removes a trigger.
    pub fn remove_trigger(&mut self, id: TriggerId) -> Option<Trigger> {
        self.triggers.remove(&id)
    }

    /// All that overlaps after the last step, in order.
    pub fn contacts(&self) -> &[Contact] {
        &self.contacts
    }

    /// Moves the bodies, and says what has begun and ended to overlap. The same calls give the same events in the same
    /// order. Call it after [`MovingManager::advance`].
    pub fn step(&mut self, objects: &mut MovingManager, step_s: f64) -> Result<&[Overlap], Error> {
        self.bodies.retain(|&object, body| {
            let Some(mut transform) = objects.transform(object) else { return false };
            if body.velocity != DVec3::ZERO || body.acceleration != DVec3::ZERO {
                transform.position += (body.velocity + body.acceleration * (0.5 * step_s)) * step_s;
                body.velocity += body.acceleration * step_s;
                objects.set_transform(object, transform);
            }
            true
        });
        let contacts = self.find(objects)?;
        let (mut old, mut new) = (self.contacts.iter().peekable(), contacts.iter().peekable());
        self.events.clear();
        while old.peek().is_some() || new.peek().is_some() {
            if let Some(&ended) = old.next_if(|old| new.peek().is_none_or(|new| old < new)) {
                self.events.push(Overlap::End(ended));
            } else if let Some(&next) = new.next() {
                self.events.extend(old.next_if_eq(&&next).is_none().then_some(Overlap::Begin(next)));
            }
        }
        self.contacts = contacts;
        self.switch_layers(objects)?;
        Ok(&self.events)
    }

    fn find(&mut self, objects: &MovingManager) -> Result<Vec<Contact>, Error> {
        let (mut bodies, mut boxes, mut contacts) = (Vec::new(), Vec::new(), Vec::new());
        self.obstacles.begin_step(objects.world());
        for (&object, body) in &self.bodies {
            let bounds = body.bounds.or_else(|| objects.model_bounds(object)).zip(objects.world_transform(object));
            let bounds = bounds.map(|(bounds, transform)| DAabb::from(bounds).transformed(&transform));
            let Some(bounds) = bounds.filter(|it| it.min.abs().max(it.max.abs()).element_sum() < 1e12) else {
                continue;
            };
            if body.meets_placements {
                let note = |guid| contacts.push(Contact(object, Party::Placement(guid)));
                self.obstacles.touching(objects.world(), &bounds, note)?;
            }
            bodies.push(object);
            boxes.push(bounds);
        }
        let boxes = Boxes::new(&boxes);
        for (bounds, index) in &boxes.items {
            boxes.touching(bounds, |other| {
                let pair = || Contact(bodies[*index as usize], Party::Object(bodies[other as usize]));
                contacts.extend((other > *index).then(pair));
            });
        }
        for (&id, trigger) in &self.triggers {
            boxes.touching(&trigger.bounds, |index| {
                let object =
                    Some(bodies[index as usize]).filter(|&object| trigger.only.is_none_or(|only| only == object));
                contacts.extend(object.map(|object| Contact(object, Party::Trigger(id))));
            });
        }
        contacts.sort_unstable();
        contacts.dedup();
        Ok(contacts)
    }

    fn switch_layers(&mut self, objects: &MovingManager) -> Result<(), Error> {
        let layer_of = |contact: &Contact| match contact.1 {
            Party::Trigger(id) => self.triggers[&id].layer.as_ref(),
            _ => None,
        };
        let mut held: Vec<_> = self.contacts.iter().filter_map(layer_of).collect();
        held.sort_unstable();
        held.dedup();
        if !held.iter().copied().eq(&self.held_layers) {
            let before = std::mem::replace(&mut self.held_layers, held.into_iter().cloned().collect());
            for (layers, others, enabled) in [(&before, &self.held_layers, false), (&self.held_layers, &before, true)] {
                let mut changed = layers.iter().filter(|layer| !others.contains(layer));
                changed.try_for_each(|layer| objects.world().set_layer(layer, enabled))?;
            }
        }
        Ok(())
    }
}
