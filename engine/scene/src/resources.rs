//! The exchange through which meshes, textures, materials and instances reach a renderer.
//!
//! A parser offers a payload under an id of its own making, and later withdraws it. The renderer takes offers in
//! order, as far as its upload cap and the memory limit allow, and says which have arrived.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::{
    Costs, CustomMaterial, Instances, InstancesId, Material, MaterialId, Mesh, MeshId, Payload, RendererHandle,
    ResourceId, ResourceUsage, Texture, TextureId,
};

/// What a renderer is to do next.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// Upload this, in place of anything with the same id, and call [`Resources::arrived`].
    Offer(Payload),
    /// Free this once the frames in flight are done with it.
    Withdraw(ResourceId),
}

/// The exchange. A renderer owns it, and lends it to the parser in each [`Frame`](crate::Frame).
#[derive(Debug)]
pub struct Resources {
    offers: VecDeque<Payload>,
    withdrawals: Vec<ResourceId>,
    /// What was [added](Self::add), each with its place in the order of offers.
    added: FxHashMap<ResourceId, (u64, Payload)>,
    additions: u64,
    resident_costs: FxHashMap<ResourceId, u64>,
    costs: Costs,
    usage: ResourceUsage,
    upload_bytes_per_frame: u64,
    handle: RendererHandle,
}

impl Default for Resources {
    fn default() -> Self {
        Self::new(Costs::default())
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        self.handle.close();
    }
}

/// The parser's side.
impl Resources {
    /// Queues a payload. It can be drawn in this very frame if the upload fits. Offering an id again replaces what it
    /// names, and the old payload is drawn until then. No copy is kept: offer it again when the [`handle`](Self::handle)
    /// is another, as it is after a lost device.
    pub fn offer(&mut self, payload: Payload) {
        if let Some((_, added)) = self.added.get_mut(&payload.id()) {
            added.clone_from(&payload);
        }
        self.usage.pending_bytes += self.costs.of(&payload);
        self.offers.push_back(payload);
    }

    /// Offers a payload, and keeps it until it is withdrawn, so that it outlives a lost device.
    pub fn add(&mut self, payload: Payload) {
        self.additions += 1;
        self.added.insert(payload.id(), (self.additions, payload.clone()));
        self.offer(payload);
    }

    /// Adds a mesh under a new id.
    pub fn add_mesh(&mut self, mesh: Mesh) -> MeshId {
        self.add_new(MeshId::unique(), mesh, Payload::Mesh)
    }

    /// Adds a texture under a new id.
    pub fn add_texture(&mut self, texture: Texture) -> TextureId {
        self.add_new(TextureId::unique(), texture, Payload::Texture)
    }

    /// Adds a material under a new id.
    pub fn add_material(&mut self, material: Material) -> MaterialId {
        self.add_new(MaterialId::unique(), Box::new(material), Payload::Material)
    }

    /// Adds a custom material under a new id.
    pub fn add_custom_material(&mut self, material: CustomMaterial) -> MaterialId {
        self.add_new(MaterialId::unique(), material, Payload::CustomMaterial)
    }

    /// Adds a block of instances under a new id.
    pub fn add_instances(&mut self, instances: Instances) -> InstancesId {
        self.add_new(InstancesId::unique(), instances, Payload::Instances)
    }

    fn add_new<I: Copy, T>(&mut self, id: I, resource: T, payload: fn(I, T) -> Payload) -> I {
        self.add(payload(id, resource));
        id
    }

    /// Takes a resource back, whether or not it has arrived.
    pub fn withdraw(&mut self, id: impl Into<ResourceId>) {
        let id = id.into();
        self.added.remove(&id);
        self.offers.retain(|payload| {
            if payload.id() == id {
                self.usage.pending_bytes -= self.costs.of(payload);
            }
            payload.id() != id
        });
        if let Some(cost) = self.resident_costs.remove(&id) {
            self.usage.resident_bytes -= cost;
            self.withdrawals.push(id);
        }
    }

    /// Stands for this renderer outside its frames.
    pub fn handle(&self) -> &RendererHandle {
        &self.handle
    }

    /// True once a resource can be drawn with.
    #[inline]
    pub fn is_resident(&self, id: impl Into<ResourceId>) -> bool {
        self.resident_costs.contains_key(&id.into())
    }

    /// What resources cost with this renderer.
    pub fn costs(&self) -> Costs {
        self.costs
    }

    /// What the renderer holds.
    pub fn usage(&self) -> ResourceUsage {
        self.usage
    }

    /// The most that the renderer uploads in one frame. Offering more only lengthens its queue.
    pub fn upload_bytes_per_frame(&self) -> u64 {
        self.upload_bytes_per_frame
    }

    /// Forbids the renderer to raise [`ResourceUsage::reserved_bytes`] above a limit. Offers that do not fit wait, and
    /// a world sheds detail to fit. A world's budget holds beside it.
    pub fn set_limit(&mut self, limit_bytes: Option<u64>) {
        self.handle.lock().host_limit_bytes = limit_bytes;
    }
}

/// The renderer's side.
impl Resources {
    /// What [`upload_bytes_per_frame`](Self::upload_bytes_per_frame) is at first.
    pub const UPLOAD_BYTES_PER_FRAME: u64 = 8 << 20;

    /// An empty exchange for a renderer with these costs.
    pub fn new(costs: Costs) -> Self {
        Self {
            offers: VecDeque::new(),
            withdrawals: Vec::new(),
            added: FxHashMap::default(),
            additions: 0,
            resident_costs: FxHashMap::default(),
            costs,
            usage: ResourceUsage::default(),
            upload_bytes_per_frame: Self::UPLOAD_BYTES_PER_FRAME,
            handle: RendererHandle::new(),
        }
    }

    /// Succeeds the exchange of a lost device: it gets what was [added](Self::add) there, and that one's limit.
    pub fn take_over(&mut self, lost: &mut Self) {
        lost.collect_withdrawals();
        self.set_limit(lost.handle.host_limit_bytes());
        let mut added = Vec::from_iter(std::mem::take(&mut lost.added).into_values());
        added.sort_unstable_by_key(|&(order, _)| order);
        added.into_iter().for_each(|(_, payload)| self.add(payload));
    }

    /// Says how much of the device's memory resources may take at most. Worlds take their default budget from it.
    pub fn set_device_bytes(&mut self, bytes: u64) {
        self.handle.lock().device_bytes = Some(bytes);
    }

    /// Says how much the renderer uploads in one frame.
    pub fn set_upload_bytes_per_frame(&mut self, bytes: u64) {
        self.upload_bytes_per_frame = bytes;
    }

    /// The lower of what [`set_limit`](Self::set_limit) and the budgets of worlds allow.
    pub fn limit_bytes(&self) -> Option<u64> {
        self.handle.lock().limit_bytes()
    }

    /// True if no change is waiting.
    pub fn is_idle(&self) -> bool {
        self.offers.is_empty() && self.withdrawals.is_empty() && self.handle.lock().withdrawn.is_empty()
    }

    /// The next change: withdrawals first, then offers in the order made.
    pub fn next_change(&mut self) -> Option<Change> {
        self.collect_withdrawals();
        if let Some(id) = self.withdrawals.pop() {
            return Some(Change::Withdraw(id));
        }
        let payload = self.offers.pop_front()?;
        self.usage.pending_bytes -= self.costs.of(&payload);
        Some(Change::Offer(payload))
    }

    /// Applies what was withdrawn through the [`handle`](Self::handle). [`next_change`](Self::next_change) does so too.
    pub fn collect_withdrawals(&mut self) {
        let withdrawn = std::mem::take(&mut self.handle.lock().withdrawn);
        withdrawn.into_iter().rev().for_each(|id| self.withdraw(id));
    }

    /// Puts an offer back at the head of the queue, for a later frame.
    pub fn defer(&mut self, payload: Payload) {
        self.usage.pending_bytes += self.costs.of(&payload);
        self.offers.push_front(payload);
    }

    /// Says that an offer can be drawn with from now on.
    pub fn arrived(&mut self, payload: &Payload) {
        let cost = self.costs.of(payload);
        self.usage.resident_bytes += cost;
        self.usage.resident_bytes -= self.resident_costs.insert(payload.id(), cost).unwrap_or(0);
    }

    /// Sets [`ResourceUsage::reserved_bytes`] and [`ResourceUsage::starved`].
    pub fn report(&mut self, reserved_bytes: u64, starved: bool) {
        self.usage.reserved_bytes = reserved_bytes;
        self.usage.starved = starved;
        self.handle.lock().usage = self.usage;
    }

    /// Sets [`ResourceUsage::list_bytes`].
    pub fn report_lists(&mut self, list_bytes: u64) {
        self.usage.list_bytes = list_bytes;
        self.handle.lock().usage = self.usage;
    }

    /// Stands in for a renderer that uploads at once and reserves nothing.
    pub fn accept_all(&mut self) {
        while let Some(change) = self.next_change() {
            if let Change::Offer(payload) = change {
                self.arrived(&payload);
            }
        }
    }
}
