//! What each renderer of a world holds, and may hold.

use timberline_scene::{Costs, FrameId, MemoryLimit, RendererHandle, ResourceUsage, Resources};

use super::slots::RendererId;

pub(super) struct Residency {
    pub id: RendererId,
    pub handle: RendererHandle,
    pub costs: Costs,
    /// The last frame that it began.
    pub frame: Option<FrameId>,
    /// As of the last turn.
    pub usage: ResourceUsage,
    /// The device memory of its items, those on their way and those awaiting release included.
    pub item_bytes: u64,
    limit: MemoryLimit,
}

impl Residency {
    fn held_bytes(&self) -> u64 {
        self.item_bytes.max(self.usage.reserved_bytes)
    }
}

#[derive(Default)]
pub(super) struct Renderers {
    all: Vec<Residency>,
    next_id: u32,
}

impl Renderers {
    /// The record of the renderer that owns `resources`, which is made when it is first met.
    pub fn join(&mut self, resources: &Resources) -> &mut Residency {
        let handle = resources.handle();
        let index = self.all.iter().position(|known| known.handle == *handle).unwrap_or_else(|| {
            self.next_id += 1;
            self.all.push(Residency {
                id: RendererId(self.next_id),
                handle: handle.clone(),
                costs: resources.costs(),
                frame: None,
                usage: ResourceUsage::default(),
                item_bytes: 0,
                limit: handle.add_limit(0),
            });
            self.all.len() - 1
        });
        &mut self.all[index]
    }

    pub fn get(&self, id: Option<RendererId>) -> Option<&Residency> {
        self.all.iter().find(|known| Some(known.id) == id)
    }

    pub fn get_mut(&mut self, id: Option<RendererId>) -> Option<&mut Residency> {
        self.all.iter_mut().find(|known| Some(known.id) == id)
    }

    /// Forgets the renderers that have been dropped, and brings the others' records up to date.
    pub fn refresh(&mut self, item_bytes: impl Fn(RendererId) -> u64) {
        self.all.retain(|renderer| !renderer.handle.is_closed());
        for renderer in &mut self.all {
            renderer.usage = renderer.handle.usage();
            renderer.item_bytes = item_bytes(renderer.id);
        }
    }

    /// The least that any says that its device can spare.
    pub fn device_bytes(&self) -> Option<u64> {
        self.all.iter().filter_map(|renderer| renderer.handle.device_bytes()).min()
    }

    /// The sum of the limits that the host has set, if each has one.
    pub fn host_limit_bytes(&self) -> Option<u64> {
        let limits = self.all.iter().map(|renderer| renderer.handle.host_limit_bytes());
        limits.reduce(|sum, limit| Some(sum?.saturating_add(limit?))).flatten()
    }

    /// For each renderer, the more of what it has reserved and what its items will take.
    pub fn held_bytes(&self) -> u64 {
        self.all.iter().map(Residency::held_bytes).sum()
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.all.iter().map(|renderer| renderer.usage.reserved_bytes).sum()
    }

    pub fn list_bytes(&self) -> u64 {
        self.all.iter().map(|renderer| renderer.usage.list_bytes).sum()
    }

    pub fn is_starved(&self) -> bool {
        self.all.iter().any(|renderer| renderer.usage.starved)
    }

    /// Limits the renderers to `limit_bytes` between them. Each keeps what it holds, and gets an equal part of what is
    /// free, or gives up an equal part of what is too much.
    pub fn share_limit(&self, limit_bytes: u64) {
        let spare_bytes = i128::from(limit_bytes) - i128::from(self.held_bytes());
        for renderer in &self.all {
            let own_bytes = i128::from(renderer.held_bytes()) + spare_bytes.div_euclid(self.all.len() as i128);
            renderer.limit.set(own_bytes.max(0) as u64);
        }
    }
}
