//! The scene's resources on the device.
//!
//! All of them, and their staging, come from one heap, whose limit is the scene's budget. Offers are uploaded in order,
//! and one that is larger than a frame's share takes several frames.

mod arena;
mod materials;
mod shelves;
mod staging;
mod textures;

use rustc_hash::FxHashMap;
use timberline_gpu::{Buffer, Encoder, Error, Gpu, Heap, Layout, Result};
use timberline_scene::{Change, Costs, CustomMaterial, MeshId, PackedVertex, Payload, ResourceId, Resources, UvRange};

use crate::settings::Preset;
use arena::{Arena, GRANULE_BYTES, Room};
use materials::Materials;
use shelves::Shelves;
use staging::Staging;
use textures::TextureUpload;

const CONSTANT_BYTES: usize = CustomMaterial::MAX_CONSTANT_BYTES;

/// Spare memory is kept for this many frames, in case it is wanted again.
const PATIENCE_FRAMES: u32 = 60;

pub(crate) struct StoredMesh {
    pub room: Room,
    pub first_vertex: u32,
    pub first_index: u32,
    pub index_count: u32,
    pub uv_ranges: [UvRange; 2],
}

enum Destination {
    Mesh(Room),
    Texture(TextureUpload),
    Material(Room),
    Instances,
}

/// The offer at the head of the queue, once it has its memory.
struct Upload {
    payload: Payload,
    destination: Destination,
    done_bytes: u64,
}

/// The arrays that a payload's size comes from. A material has none.
fn arrays(payload: &Payload) -> [&[u8]; 2] {
    match payload {
        Payload::Mesh(_, mesh) => [bytemuck::cast_slice(mesh.vertices()), bytemuck::cast_slice(mesh.indices())],
        Payload::Texture(_, texture) => [&texture.data, &[]],
        Payload::Instances(_, instances) => [bytemuck::cast_slice(instances.records()), instances.table()],
        _ => [&[], &[]],
    }
}

fn is_same_offer(a: &Payload, b: &Payload) -> bool {
    a.id() == b.id() && arrays(a).into_iter().zip(arrays(b)).all(|(a, b)| std::ptr::eq(a, b) || a.len() + b.len() == 0)
}

pub(crate) struct Store {
    pub resources: Resources,
    pub heap: Heap,
    pub mesh_pool: Arena,
    pub materials: Materials,
    pub shelves: Shelves,
    meshes: FxHashMap<ResourceId, StoredMesh>,
    staging: Staging,
    upload: Option<Upload>,
    has_bc: bool,
    idle_frames: u32,
    slack_frames: u32,
}

impl Store {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>, material_layout: Layout) -> Result<Self> {
        let mut costs = Costs::default();
        (costs.granule_bytes, costs.decodes_textures) = (GRANULE_BYTES, !gpu.info().has_bc);
        Ok(Self {
            resources: Resources::new(costs),
            heap: Heap::new(gpu),
            mesh_pool: Arena::new(1 << 20),
            materials: Materials::new(gpu, encoder, material_layout)?,
            shelves: Shelves::new(&gpu.heap())?,
            meshes: FxHashMap::default(),
            staging: Staging::default(),
            upload: None,
            has_bc: gpu.info().has_bc,
            idle_frames: 0,
            slack_frames: 0,
        })
    }

    pub fn mesh(&self, id: MeshId) -> Option<&StoredMesh> {
        self.meshes.get(&id.into())
    }

    /// Frees what uploads pass through, until there are more.
    pub fn release_staging(&mut self) {
        self.staging.release();
    }

    /// Carries out withdrawals, and as many offers as `cap_bytes` and the limit allow. True if any of that got on.
    pub fn update(&mut self, encoder: &mut Encoder<'_>, preset: &Preset, cap_bytes: u64) -> Result<bool> {
        self.heap.set_limit(self.resources.limit_bytes());
        self.materials.set_anisotropy(preset.anisotropy)?;
        self.staging.begin(encoder.slot(), &self.heap, self.resources.usage().pending_bytes, cap_bytes);
        self.idle_frames = if self.resources.is_idle() { self.idle_frames.saturating_add(1) } else { 0 };
        let (mut progressed, mut full) = (false, false);
        while let Some(change) = self.resources.next_change() {
            match change {
                Change::Withdraw(id) => self.remove(id),
                Change::Offer(payload) => match self.take(encoder, &payload) {
                    Ok(true) => self.resources.arrived(&payload),
                    unfinished => {
                        self.resources.defer(payload);
                        full = matches!(unfinished, Err(Error::OverLimit));
                        if !full {
                            unfinished?;
                            progressed = true;
                        }
                        break;
                    }
                },
                _ => {}
            }
            progressed = true;
        }
        if self.resources.is_idle() {
            self.abandon();
        }

        let over = self.heap.limit_bytes().is_some_and(|limit| self.heap.reserved_bytes() > limit);
        if over || self.idle_frames == PATIENCE_FRAMES {
            self.staging.release();
        }
        self.slack_frames = if self.shelves.is_slack() { self.slack_frames.saturating_add(1) } else { 0 };
        if (full || over || self.slack_frames >= PATIENCE_FRAMES) && !self.heap.is_releasing() {
            self.shelves.shrink(encoder, &self.heap)?;
        }
        if progressed {
            self.mesh_pool.publish(encoder);
            self.materials.pool.publish(encoder);
            encoder.mark("upload");
        }
        self.resources.report(self.heap.reserved_bytes(), full && !self.heap.is_releasing());
        Ok(progressed)
    }

    /// Brings the reported size up to date with what the device has let go of.
    pub fn recount(&mut self) {
        self.resources.report(self.heap.reserved_bytes(), self.resources.usage().starved);
    }

    fn remove(&mut self, id: ResourceId) {
        if let Some(mesh) = self.meshes.remove(&id) {
            self.mesh_pool.free(mesh.room);
        }
        self.materials.remove(id);
        self.shelves.remove(Some(id));
    }

    /// Frees the memory of an offer that was withdrawn before all of it had been uploaded.
    fn abandon(&mut self) {
        match self.upload.take().map(|upload| upload.destination) {
            Some(Destination::Mesh(room)) => self.mesh_pool.free(room),
            Some(Destination::Material(room)) => self.materials.pool.free(room),
            Some(Destination::Instances) => self.shelves.remove(None),
            Some(Destination::Texture(_)) | None => {}
        }
    }

    fn allocate(&mut self, encoder: &mut Encoder<'_>, payload: &Payload) -> Result<Destination> {
        let size_bytes = arrays(payload).iter().map(|array| array.len() as u64).sum();
        Ok(match payload {
            Payload::Mesh(..) => Destination::Mesh(self.mesh_pool.allocate(&self.heap, size_bytes)?),
            Payload::Texture(_, texture) => Destination::Texture(TextureUpload::new(&self.heap, texture, self.has_bc)?),
            Payload::Instances(..) => {
                self.shelves.open(encoder, &self.heap, size_bytes).map(|()| Destination::Instances)?
            }
            _ => Destination::Material(self.materials.pool.allocate(&self.heap, CONSTANT_BYTES as u64)?),
        })
    }

    /// Uploads as much of an offer as this frame has room for. True once it has arrived.
    fn take(&mut self, encoder: &mut Encoder<'_>, payload: &Payload) -> Result<bool> {
        if !self.upload.as_ref().is_some_and(|upload| is_same_offer(&upload.payload, payload)) {
            self.abandon();
        }
        let piece_bytes = match payload {
            Payload::Texture(_, texture) => textures::band_bytes(texture, 0, self.has_bc),
            _ => CONSTANT_BYTES as u64,
        };
        self.staging.reserve(&self.heap, piece_bytes)?;
        let mut upload = match self.upload.take() {
            Some(upload) => upload,
            None => Upload { destination: self.allocate(encoder, payload)?, payload: payload.clone(), done_bytes: 0 },
        };
        if self.advance(encoder, &mut upload, payload) {
            self.finish(upload.destination, payload)?;
            return Ok(true);
        }
        self.upload = Some(upload);
        Ok(false)
    }

    fn advance(&mut self, encoder: &mut Encoder<'_>, upload: &mut Upload, payload: &Payload) -> bool {
        let mut constants = [0; CONSTANT_BYTES];
        match payload {
            Payload::Material(_, material) => constants = bytemuck::cast(materials::constants_of(material)),
            Payload::CustomMaterial(_, material) => {
                constants.iter_mut().zip(&*material.constants).for_each(|(to, from)| *to = *from)
            }
            _ => {}
        }
        loop {
            let done = upload.done_bytes;
            let [first, second] = arrays(payload);
            let rest = first.get(done as usize..).filter(|rest| !rest.is_empty());
            let rest = rest.unwrap_or_else(|| second.get(done as usize - first.len()..).unwrap_or_default());
            let (bytes, buffer, offset): (&[u8], &Buffer, u64) = match (&mut upload.destination, payload) {
                (Destination::Texture(upload), Payload::Texture(_, texture)) => {
                    return upload.advance(encoder, &mut self.staging, texture);
                }
                (Destination::Material(_), _) if self.staging.room_bytes() < CONSTANT_BYTES as u64 => return false,
                (Destination::Material(room), _) if done == 0 => {
                    (&constants, self.materials.pool.buffer(room.chunk), room.bytes.start)
                }
                (Destination::Mesh(room), _) if !rest.is_empty() => {
                    (rest, self.mesh_pool.buffer(room.chunk), room.bytes.start + done)
                }
                (Destination::Instances, _) if !rest.is_empty() => {
                    let (shelf, offset, run_bytes) = self.shelves.destination(done);
                    (&rest[..rest.len().min(run_bytes as usize)], shelf, offset)
                }
                _ => return true,
            };
            let bytes = &bytes[..bytes.len().min(self.staging.room_bytes() as usize)];
            if bytes.is_empty() {
                return false;
            }
            encoder.copy_buffer(self.staging.push(bytes), buffer, offset);
            upload.done_bytes += bytes.len() as u64;
            if matches!(upload.destination, Destination::Material(_)) {
                return true;
            }
        }
    }

    fn finish(&mut self, destination: Destination, payload: &Payload) -> Result<()> {
        let id = payload.id();
        match (destination, payload) {
            (Destination::Mesh(room), Payload::Mesh(_, mesh)) => {
                self.remove(id);
                let stored = StoredMesh {
                    first_vertex: (room.bytes.start / size_of::<PackedVertex>() as u64) as u32,
                    first_index: ((room.bytes.start + size_of_val(mesh.vertices()) as u64) / 4) as u32,
                    index_count: mesh.indices().len() as u32,
                    uv_ranges: *mesh.uv_ranges(),
                    room,
                };
                self.meshes.insert(id, stored);
            }
            (Destination::Texture(upload), Payload::Texture(id, _)) => {
                self.materials.insert_texture(*id, upload.image)?
            }
            (Destination::Material(room), Payload::Material(_, material)) => {
                let maps = material.maps();
                let maps = std::array::from_fn(|i| maps.get(i)?.map(|map| (map.texture, map.sampler)));
                self.materials.insert(id, room, maps, Some(material.clone()))?;
            }
            (Destination::Material(room), Payload::CustomMaterial(_, material)) => {
                self.materials.insert(id, room, std::array::from_fn(|i| material.textures.get(i).copied()), None)?;
            }
            (Destination::Instances, _) => self.shelves.close(id),
            _ => unreachable!("every kind of payload has its destination"),
        }
        Ok(())
    }
}
