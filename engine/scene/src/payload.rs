//! What a parser offers to a renderer, and the device memory that it takes there.

use crate::{
    CustomMaterial, DrawList, Instance, Instances, InstancesId, Material, MaterialId, Mesh, MeshId, ResourceId,
    Texture, TextureId, VertexStream,
};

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
            Payload::Mesh(_, mesh) => {
                let vertex_bytes = VertexStream::ALL.iter().map(|&stream| mesh.stream(stream).len()).sum();
                rounded(vertex_bytes) + rounded(mesh.packed_indices().len())
            }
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
