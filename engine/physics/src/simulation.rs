//! Rapier's world, and which squares of the compiled world have colliders in it.

use glam::{DVec2, IVec2, Vec3Swizzles};
use rapier3d_f64::prelude::{ColliderHandle, PhysicsWorld, RigidBody, RigidBodyHandle, Vector};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::Error;
use timberline_scene::Class;
use timberline_world::World;

use crate::convert::from_rapier;
use crate::loader::{Loaded, Loader, THREADS, TILE_M};

/// A body needs the colliders this far beyond its own, which covers a vehicle's wheels and a character's next step.
const NEEDED_M: f64 = 2.0;
/// Those this far from it, or from its way in the next seconds, are loaded ahead. They stay until they are twice as far.
const AHEAD_M: f64 = 24.0;
const AHEAD_S: f64 = 4.0;
const MOST_AHEAD_M: f64 = 512.0;

#[derive(Default)]
struct Tile {
    colliders: Vec<ColliderHandle>,
    /// The world's revision that they are from; `None` until they have come.
    revision: Option<u64>,
    /// Rapier's queries see a collider only after a step.
    is_ready: bool,
}

/// The tiles within a distance of a point.
fn tiles_around(point: DVec2, radius_m: f64) -> impl Iterator<Item = IVec2> {
    let [low, high] = [-radius_m, radius_m].map(|offset| ((point + offset) / TILE_M).floor().as_ivec2());
    (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
}

/// Rapier, with the colliders of a world streamed in around every body that can move.
///
/// No step waits for a file. A body whose ground has not come is held where it is, with its velocity, until it has; so nothing
/// falls through the world however slow the disk. Colliders follow layers, edits and recompiles.
#[non_exhaustive]
pub struct Simulation {
    /// Add bodies, colliders and joints here. Gravity is along -Z.
    pub rapier: PhysicsWorld,
    /// Whether a step waits for the colliders that it needs and holds no body, so that a run does not depend on the disk's
    /// speed. At first it does not.
    pub waits: bool,
    world: World,
    loader: Loader,
    tiles: FxHashMap<IVec2, Tile>,
    /// Each with the revision that it was asked for in.
    loading: FxHashMap<IVec2, u64>,
    held: FxHashSet<RigidBodyHandle>,
    /// The tiles to keep, each with how soon it is needed; infinite if it need not be loaded.
    wanted: FxHashMap<IVec2, f64>,
}

impl Simulation {
    /// With no bodies. It starts a few threads, which read outside the world's budget.
    pub fn new(world: &World) -> Self {
        let mut rapier = PhysicsWorld::new();
        rapier.gravity = Vector::new(0.0, 0.0, -9.81);
        Self {
            rapier,
            waits: false,
            world: world.clone(),
            loader: Loader::new(world),
            tiles: FxHashMap::default(),
            loading: FxHashMap::default(),
            held: FxHashSet::default(),
            wanted: FxHashMap::default(),
        }
    }

    /// Streams colliders, and advances all bodies. An error names a bad file: the step was taken all the same, and the bodies
    /// that need that file are held.
    pub fn step(&mut self, step_s: f64) -> Result<(), Error> {
        let streamed = self.stream(step_s);
        self.hold_bodies(step_s);
        self.rapier.integration_parameters.dt = step_s;
        self.rapier.step();
        self.tiles.values_mut().for_each(|tile| tile.is_ready = tile.revision.is_some());
        streamed
    }

    /// True while a body waits for its ground.
    pub fn is_held(&self, body: RigidBodyHandle) -> bool {
        self.held.contains(&body)
    }

    /// True if the colliders around a body are there for queries to find.
    pub fn is_ready(&self, body: RigidBodyHandle) -> bool {
        self.rapier.bodies.get(body).is_some_and(|body| self.has_ground(body, 0.0)) && !self.is_held(body)
    }

    /// How many colliders the world has in [`rapier`](Self::rapier).
    pub fn collider_count(&self) -> usize {
        self.tiles.values().map(|tile| tile.colliders.len()).sum()
    }

    /// The GUID and the class of one of the world's colliders. `None` for one of your own.
    pub fn identify(&self, collider: ColliderHandle) -> Option<(u64, Class)> {
        let data = self.rapier.colliders.get(collider)?.user_data;
        let is_streamed = self.tiles.values().any(|tile| tile.colliders.contains(&collider));
        is_streamed.then_some((data as u64, Class((data >> 64) as u16)))
    }

    /// Where a body is, and how far from there it needs colliders in a step.
    fn reach(&self, body: &RigidBody, step_s: f64) -> (DVec2, f64) {
        let radius_m = |handle: &ColliderHandle| {
            let collider = &self.rapier.colliders[*handle];
            let sphere = collider.shape().compute_local_bounding_sphere();
            collider.position_wrt_parent().map_or(0.0, |pose| pose.translation.length())
                + sphere.center.length()
                + sphere.radius
        };
        let size_m = body.colliders().iter().map(radius_m).fold(0.0, f64::max);
        (
            from_rapier(body.translation()).xy(),
            (size_m + NEEDED_M + 2.0 * step_s * body.linvel().length()).min(MOST_AHEAD_M),
        )
    }

    fn has_ground(&self, body: &RigidBody, step_s: f64) -> bool {
        let (position, radius_m) = self.reach(body, step_s);
        tiles_around(position, radius_m).all(|at| self.tiles.get(&at).is_some_and(|tile| tile.is_ready))
    }

    fn movers(&self) -> impl Iterator<Item = (RigidBodyHandle, &RigidBody)> {
        let moves =
            |(handle, body): &(_, &RigidBody)| !body.is_fixed() && (body.is_enabled() || self.held.contains(handle));
        self.rapier.rigid_bodies().filter(moves).filter(|(_, body)| body.translation().is_finite())
    }

    fn plan(&mut self, step_s: f64) {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.clear();
        let mut want = |point, radius_m, urgency: f64| {
            for at in tiles_around(point, radius_m) {
                wanted.entry(at).and_modify(|known| *known = known.min(urgency)).or_insert(urgency);
            }
        };
        for (_, body) in self.movers() {
            let (position, radius_m) = self.reach(body, step_s);
            let way = (from_rapier(body.linvel()).xy() * AHEAD_S).clamp_length_max(MOST_AHEAD_M);
            let stops = (way.length() / AHEAD_M).ceil().max(1.0);
            want(position, radius_m, 0.0);
            for stop in 0..=stops as u32 {
                let point = position + way * (f64::from(stop) / stops);
                want(point, radius_m + AHEAD_M, f64::from(stop + 1));
                want(point, radius_m + 2.0 * AHEAD_M, f64::INFINITY);
            }
        }
        self.wanted = wanted;
    }

    fn stream(&mut self, step_s: f64) -> Result<(), Error> {
        self.plan(step_s);
        for (_, tile) in self.tiles.extract_if(|at, _| !self.wanted.contains_key(at)) {
            tile.colliders.into_iter().for_each(|collider| _ = self.rapier.remove_collider(collider));
        }
        let revision = self.world.content_revision();
        loop {
            while let Ok(loaded) = self.loader.results.try_recv() {
                self.receive(loaded)?;
            }
            let is_stale = |at: &IVec2| self.tiles.get(at).is_none_or(|tile| tile.revision != Some(revision));
            let missing = self.wanted.iter().filter(|(at, urgency)| urgency.is_finite() && is_stale(at));
            let mut missing: Vec<_> = missing.map(|(&at, &urgency)| (urgency, at)).collect();
            missing.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.to_array().cmp(&b.1.to_array())));
            // Few are asked for at a time, so that an urgent tile never queues behind many that are not.
            for &(_, at) in &missing {
                if self.loading.len() < THREADS
                    && !self.loading.contains_key(&at)
                    && self.loader.requests.send(at).is_ok()
                {
                    self.loading.insert(at, revision);
                }
            }
            // Loading ahead a step earlier than they are needed keeps their bodies from being held.
            if !self.waits || missing.first().is_none_or(|&(urgency, _)| urgency > 1.0) {
                return Ok(());
            }
            let Ok(loaded) = self.loader.results.recv() else { return Ok(()) };
            self.receive(loaded)?;
        }
    }

    fn receive(&mut self, (at, colliders): Loaded) -> Result<(), Error> {
        let revision = self.loading.remove(&at);
        let colliders = colliders?;
        if self.wanted.contains_key(&at) {
            let tile = self.tiles.entry(at).or_default();
            tile.colliders.drain(..).for_each(|collider| _ = self.rapier.remove_collider(collider));
            tile.colliders.extend(colliders.into_iter().map(|collider| self.rapier.insert_collider(collider, None)));
            tile.revision = revision;
            tile.is_ready = false;
        }
        Ok(())
    }

    fn hold_bodies(&mut self, step_s: f64) {
        let waiting = self.movers().filter(|(_, body)| !self.has_ground(body, step_s));
        let waiting: FxHashSet<_> = waiting.map(|(handle, _)| handle).collect();
        for &handle in waiting.symmetric_difference(&self.held) {
            if let Some(body) = self.rapier.bodies.get_mut(handle) {
                body.set_enabled(!waiting.contains(&handle));
                body.wake_up(true);
            }
        }
        self.held = waiting;
    }
}
