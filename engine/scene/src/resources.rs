//! The exchange through which meshes, textures, materials and instances reach a renderer.
//!
//! A parser offers a payload under an id of its own making, and later withdraws it. The renderer takes offers in
//! order, as far as its upload cap and the memory limit allow, and says which have arrived.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::{CustomMaterial, DrawList, Instance, Instances, Material, Mesh, Texture};

/// Any resource's id. No two are ever alike in one process, so parsers need not agree on anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(u64);

macro_rules! typed_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(ResourceId);

        impl $name {
            /// An id that has never been used.
            pub fn unique() -> Self {
                Self(ResourceId(NEXT_ID.fetch_add(1, Ordering::Relaxed)))
            }
        }

        impl From<$name> for ResourceId {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    };
}

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

typed_id!(
    /// Names a [`Mesh`].
    MeshId
);
typed_id!(
    /// Names a [`Texture`].
    TextureId
);
typed_id!(
    /// Names a [`Material`] or a [`CustomMaterial`].
    MaterialId
);
typed_id!(
    /// Names a block of [`Instances`].
    InstancesId
);

/// A resource with its id. A renderer drops it once it is uploaded, and with it any file that it maps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Payload {
    /// A mesh.
    Mesh(MeshId, Mesh),
    /// A texture.
    Texture(TextureId, Texture),
    /// A material. Offer its textures first, and withdraw them after it has been withdrawn or replaced.
    Material(MaterialId, Box<Material>),
    /// A custom material, under the same rule.
    CustomMaterial(MaterialId, CustomMaterial),
    /// A block of instances.
    Instances(InstancesId, Instances),
}

impl Payload {
    /// Its id.
    pub fn id(&self) -> ResourceId {
        match *self {
            Self::Mesh(id, _) => id.into(),
            Self::Texture(id, _) => id.into(),
            Self::Material(id, _) | Self::CustomMaterial(id, _) => id.into(),
            Self::Instances(id, _) => id.into(),
        }
    }
}

/// What a renderer is to do next.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// Upload this, in place of anything with the same id, and call [`Resources::arrived`].
    Offer(Payload),
    /// Free this once the frames in flight are done with it.
    Withdraw(ResourceId),
}

/// How a renderer rounds up what it stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// Meshes and textures take a multiple of this; 0 for no rounding.
    pub granule_bytes: u64,
    /// Whether compressed textures are expanded to four bytes a texel.
    pub decodes_textures: bool,
}

impl Costs {
    /// The device memory that a payload will take.
    pub fn of(&self, payload: &Payload) -> u64 {
        let rounded = |bytes: usize| (bytes as u64).next_multiple_of(self.granule_bytes.max(1));
        match payload {
            Payload::Mesh(_, mesh) => rounded(size_of_val(mesh.vertices())) + rounded(size_of_val(mesh.indices())),
            Payload::Texture(_, texture) if self.decodes_textures => {
                let sizes = (0..texture.mips).map(|mip| texture.mip_size_px(mip));
                rounded(sizes.map(|[width, height]| width as usize * height as usize * 4).sum())
            }
            Payload::Texture(_, texture) => rounded(texture.data.len()),
            Payload::Material(..) | Payload::CustomMaterial(..) => CustomMaterial::MAX_CONSTANT_BYTES as u64,
            Payload::Instances(_, instances) => {
                let page_bytes = DrawList::PAGE_RECORDS as usize * size_of::<Instance>();
                (size_of_val(instances.records()) + instances.table().len()).next_multiple_of(page_bytes) as u64
            }
        }
    }
}

/// What the renderer holds, render targets aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceUsage {
    /// All the device memory that it has reserved: resources, slack, staging, and what waits to be freed.
    pub reserved_bytes: u64,
    /// The cost of the resources that have arrived.
    pub resident_bytes: u64,
    /// The cost of those that are offered and have not.
    pub pending_bytes: u64,
    /// The next offer does not fit in the limit, even once all that was withdrawn is freed.
    pub starved: bool,
}

/// A way to withdraw resources outside a frame, as their owner is dropped. It takes effect with the next upload.
#[derive(Clone, Debug, Default)]
pub struct Returns(Arc<Mutex<(Vec<ResourceId>, bool)>>);

impl Returns {
    /// As [`Resources::withdraw`].
    pub fn withdraw(&self, id: impl Into<ResourceId>) {
        self.lock().0.push(id.into());
    }

    /// Ends what [`Resources::set_limit`] has set.
    pub fn lift_limit(&self) {
        self.lock().1 = true;
    }

    fn lock(&self) -> MutexGuard<'_, (Vec<ResourceId>, bool)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The exchange. A renderer owns it, and lends it to the parser in each [`Frame`](crate::Frame).
#[derive(Debug, Default)]
pub struct Resources {
    offers: VecDeque<Payload>,
    withdrawals: Vec<ResourceId>,
    resident_costs: FxHashMap<ResourceId, u64>,
    costs: Costs,
    usage: ResourceUsage,
    limit_bytes: Option<u64>,
    returns: Returns,
}

/// The parser's side.
impl Resources {
    /// Queues a payload. It can be drawn in this very frame if the upload fits. Offering an id again replaces what it
    /// names, and the old payload is drawn until then.
    pub fn offer(&mut self, payload: Payload) {
        self.usage.pending_bytes += self.costs.of(&payload);
        self.offers.push_back(payload);
    }

    /// Offers a mesh under a new id.
    pub fn add_mesh(&mut self, mesh: Mesh) -> MeshId {
        self.add(MeshId::unique(), mesh, Payload::Mesh)
    }

    /// Offers a texture under a new id.
    pub fn add_texture(&mut self, texture: Texture) -> TextureId {
        self.add(TextureId::unique(), texture, Payload::Texture)
    }

    /// Offers a material under a new id.
    pub fn add_material(&mut self, material: Material) -> MaterialId {
        self.add(MaterialId::unique(), Box::new(material), Payload::Material)
    }

    /// Offers a custom material under a new id.
    pub fn add_custom_material(&mut self, material: CustomMaterial) -> MaterialId {
        self.add(MaterialId::unique(), material, Payload::CustomMaterial)
    }

    /// Offers a block of instances under a new id.
    pub fn add_instances(&mut self, instances: Instances) -> InstancesId {
        self.add(InstancesId::unique(), instances, Payload::Instances)
    }

    fn add<I: Copy, T>(&mut self, id: I, resource: T, payload: fn(I, T) -> Payload) -> I {
        self.offer(payload(id, resource));
        id
    }

    /// Takes a resource back, whether or not it has arrived.
    pub fn withdraw(&mut self, id: impl Into<ResourceId>) {
        let id = id.into();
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

    /// A handle for withdrawing later.
    pub fn returns(&self) -> Returns {
        self.returns.clone()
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

    /// Forbids the renderer to raise [`ResourceUsage::reserved_bytes`] above a limit. Offers that do not fit wait.
    pub fn set_limit(&mut self, limit_bytes: Option<u64>) {
        (self.limit_bytes, self.returns.lock().1) = (limit_bytes, false);
    }
}

/// The renderer's side.
impl Resources {
    /// An empty exchange for a renderer with these costs.
    pub fn new(costs: Costs) -> Self {
        Self { costs, ..Self::default() }
    }

    /// What the parser last passed to [`set_limit`](Self::set_limit).
    pub fn limit_bytes(&self) -> Option<u64> {
        self.limit_bytes.filter(|_| !self.returns.lock().1)
    }

    /// True if no change is waiting.
    pub fn is_idle(&self) -> bool {
        self.offers.is_empty() && self.withdrawals.is_empty() && self.returns.lock().0.is_empty()
    }

    /// The next change: withdrawals first, then offers in the order made.
    pub fn next_change(&mut self) -> Option<Change> {
        let returned = std::mem::take(&mut self.returns.lock().0);
        returned.into_iter().rev().for_each(|id| self.withdraw(id));
        if let Some(id) = self.withdrawals.pop() {
            return Some(Change::Withdraw(id));
        }
        let payload = self.offers.pop_front()?;
        self.usage.pending_bytes -= self.costs.of(&payload);
        Some(Change::Offer(payload))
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

    /// Sets the two parts of [`ResourceUsage`] that only the renderer knows.
    pub fn report(&mut self, reserved_bytes: u64, starved: bool) {
        self.usage.reserved_bytes = reserved_bytes;
        self.usage.starved = starved;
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
