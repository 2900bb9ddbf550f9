//! The ids under which resources are offered to a renderer.

use std::sync::atomic::{AtomicU64, Ordering};

/// Any resource's id. No two are ever alike in one process, so parsers need not agree on anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(u64);

impl From<ResourceId> for u64 {
    /// Never 0.
    fn from(id: ResourceId) -> Self {
        id.0
    }
}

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
    /// Names a [`Mesh`](crate::Mesh).
    MeshId
);
typed_id!(
    /// Names a [`Texture`](crate::Texture).
    TextureId
);
typed_id!(
    /// Names a [`Material`](crate::Material) or a [`CustomMaterial`](crate::CustomMaterial).
    MaterialId
);
typed_id!(
    /// Names a block of [`Instances`](crate::Instances).
    InstancesId
);
