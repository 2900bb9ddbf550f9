//! Entities and components, through hecs.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use hecs::{Component, DynamicBundle, Entity};
use timberline_moving::{MovingManager, ObjectId, Transform};

use crate::Services;

/// What every entity has beside its components.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Meta {
    /// It need not be unique.
    pub name: String,
    /// For finding several.
    pub tag: u32,
    /// A disabled entity is not updated, and its object is hidden.
    pub is_enabled: bool,
    /// Lower ones are updated first. Equal ones go in the order in which they were spawned.
    pub order: i32,
    /// 1 is every step, 2 every other, and so on.
    pub interval: u32,
}

impl Meta {
    /// Enabled, with tag and order 0, and updated in every step.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), tag: 0, is_enabled: true, order: 0, interval: 1 }
    }
}

/// Something that has happened to an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// It was spawned.
    Added(Entity),
    /// It was despawned.
    Removed(Entity),
    /// It was enabled.
    Enabled(Entity),
    /// It was disabled.
    Disabled(Entity),
    /// It was given a component of this type, after it was spawned.
    ComponentAdded(Entity, TypeId),
    /// Such a component was taken from it.
    ComponentRemoved(Entity, TypeId),
}

/// An entity's place in the order of updates.
type Rank = (i32, u64);

/// A hecs world that also knows names, tags and an order of updates.
///
/// An entity with an [`ObjectId`] owns that moving object: [`sync`](Self::sync) gives it the entity's [`Transform`],
/// hides it while the entity is disabled, and removes it with the entity.
#[derive(Default)]
pub struct Entities {
    /// Components of the scene as a whole.
    pub scene: Services,
    world: hecs::World,
    metas: HashMap<Entity, (Meta, u64)>,
    ordered: BTreeMap<Rank, Entity>,
    named: BTreeSet<(String, Rank)>,
    tagged: BTreeSet<(u32, Rank)>,
    spawned: u64,
    steps: u64,
    notices: Vec<Notice>,
    /// The objects that the last sync found, each with whether it was shown.
    owned: BTreeMap<ObjectId, bool>,
    orphans: Vec<ObjectId>,
}

impl Entities {
    /// For queries and components, which hecs lends through a shared reference.
    pub fn world(&self) -> &hecs::World {
        &self.world
    }

    /// Adds an entity.
    pub fn spawn(&mut self, meta: Meta, components: impl DynamicBundle) -> Entity {
        let entity = self.world.spawn(components);
        self.spawned += 1;
        self.file(entity, meta, self.spawned);
        self.notices.push(Notice::Added(entity));
        entity
    }

    /// Removes an entity. False if it was gone already.
    pub fn despawn(&mut self, entity: Entity) -> bool {
        self.orphan(entity);
        self.notices.extend(self.metas.contains_key(&entity).then_some(Notice::Removed(entity)));
        self.unfile(entity);
        self.world.despawn(entity).is_ok()
    }

    /// Gives an entity a component, in place of any of its type. False if the entity is gone.
    pub fn insert<T: Component>(&mut self, entity: Entity, component: T) -> bool {
        self.remove::<T>(entity);
        let is_alive = self.world.insert_one(entity, component).is_ok();
        self.notices.extend(is_alive.then_some(Notice::ComponentAdded(entity, TypeId::of::<T>())));
        is_alive
    }

    /// Takes a component from an entity.
    pub fn remove<T: Component>(&mut self, entity: Entity) -> Option<T> {
        if TypeId::of::<T>() == TypeId::of::<ObjectId>() {
            self.orphan(entity);
        }
        let component = self.world.remove_one(entity).ok()?;
        self.notices.push(Notice::ComponentRemoved(entity, TypeId::of::<T>()));
        Some(component)
    }

    /// An entity's name and the rest.
    pub fn meta(&self, entity: Entity) -> Option<&Meta> {
        self.metas.get(&entity).map(|(meta, _)| meta)
    }

    /// Changes those.
    pub fn change(&mut self, entity: Entity, change: impl FnOnce(&mut Meta)) {
        let Some((mut meta, number)) = self.unfile(entity) else { return };
        let was_enabled = meta.is_enabled;
        change(&mut meta);
        if meta.is_enabled != was_enabled {
            self.notices.push(if was_enabled { Notice::Disabled(entity) } else { Notice::Enabled(entity) });
        }
        self.file(entity, meta, number);
    }

    /// The first entity, in the order of updates, that has a name.
    pub fn find(&self, name: &str) -> Option<Entity> {
        let (found, rank) = self.named.range((name.to_owned(), (i32::MIN, 0))..).next()?;
        (found == name).then(|| self.ordered[rank])
    }

    /// The entities with a tag, in the order of updates.
    pub fn tagged(&self, tag: u32) -> impl Iterator<Item = Entity> {
        self.tagged.range((tag, (i32::MIN, 0))..=(tag, (i32::MAX, u64::MAX))).map(|(_, rank)| self.ordered[rank])
    }

    /// Takes a step: calls `update` with each enabled entity whose turn it is, in order. One that is spawned meanwhile
    /// waits for the next step.
    pub fn update(&mut self, mut update: impl FnMut(&mut Self, Entity)) {
        let step = self.steps;
        self.steps += 1;
        for entity in self.ordered.values().copied().collect::<Vec<_>>() {
            if self.meta(entity).is_some_and(|meta| meta.is_enabled && step.is_multiple_of(meta.interval.max(1).into()))
            {
                update(self, entity);
            }
        }
    }

    /// What has happened since the last call, in order. They pile up until they are taken.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// Brings the entities' moving objects up to date. Call it at the end of each step.
    pub fn sync(&mut self, objects: &mut MovingManager) {
        for (entity, &object, transform) in self.world.query_mut::<(Entity, &ObjectId, Option<&Transform>)>() {
            self.orphans.retain(|&orphan| orphan != object);
            let is_enabled = self.metas[&entity].0.is_enabled;
            if self.owned.insert(object, is_enabled).unwrap_or(true) != is_enabled {
                objects.set_hidden(object, !is_enabled);
            }
            if let Some(&transform) = transform.filter(|&&transform| objects.transform(object) != Some(transform)) {
                objects.set_transform(object, transform);
            }
        }
        for object in self.orphans.drain(..) {
            self.owned.remove(&object);
            objects.remove(object);
        }
    }

    fn orphan(&mut self, entity: Entity) {
        self.orphans.extend(self.world.get::<&ObjectId>(entity).map(|object| *object));
    }

    fn file(&mut self, entity: Entity, meta: Meta, number: u64) {
        let rank = (meta.order, number);
        self.ordered.insert(rank, entity);
        self.named.insert((meta.name.clone(), rank));
        self.tagged.insert((meta.tag, rank));
        self.metas.insert(entity, (meta, number));
    }

    fn unfile(&mut self, entity: Entity) -> Option<(Meta, u64)> {
        let (meta, number) = self.metas.remove(&entity)?;
        let rank = (meta.order, number);
        self.ordered.remove(&rank);
        self.named.remove(&(meta.name.clone(), rank));
        self.tagged.remove(&(meta.tag, rank));
        Some((meta, number))
    }
}
