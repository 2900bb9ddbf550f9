//! The scene's resources on the device.
//!
//! All of them, and their staging, come from one heap, whose limit is the scene's budget. Offers are uploaded in order,
//! and one that is larger than a frame's share takes several frames.

mod arena;
mod instances;
mod materials;
mod staging;
mod textures;

use rustc_hash::FxHashMap;
use timberline_gpu::{Buffer, DeviceInfo, Encoder, Error, Gpu, Heap, Layout, Result};
use timberline_scene::{Change, Costs, CustomMaterial, MeshId, PackedVertex, Payload, ResourceId, Resources, UvRange};

use crate::Shortage;
use crate::settings::Preset;
use arena::{Allocation, Arena, GRANULE_BYTES};
use instances::InstancePool;
use materials::Materials;
use staging::Staging;
use textures::TextureUpload;

const CONSTANT_BYTES: usize = CustomMaterial::MAX_CONSTANT_BYTES;

/// Spare memory is kept for this many frames, in case it is wanted again.
const SPARE_FRAMES: u32 = 60;

/// Even a device that refuses the first allocation is taken to have this much, so that a passing failure is not final.
const SMALLEST_DEVICE_BYTES: u64 = 64 << 20;

pub(crate) struct StoredMesh {
    pub allocation: Allocation,
    pub first_vertex: u32,
    pub first_index: u32,
    pub index_count: u32,
    pub uv_ranges: [UvRange; 2],
}

enum Destination {
    Mesh(Allocation),
    Texture(TextureUpload),
    Material(Allocation),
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
        Payload::Instances(_, block) => [bytemuck::cast_slice(block.records()), block.table()],
        _ => [&[], &[]],
    }
}

fn size_bytes(payload: &Payload) -> u64 {
    arrays(payload).iter().map(|array| array.len() as u64).sum()
}

fn is_same_offer(a: &Payload, b: &Payload) -> bool {
    a.id() == b.id() && arrays(a).into_iter().zip(arrays(b)).all(|(a, b)| std::ptr::eq(a, b) || a.len() + b.len() == 0)
}

/// How much of a device's memory resources may take. The rest is for render targets and for other programs.
fn usable_bytes(device: &DeviceInfo) -> u64 {
    match device.shares_host_memory {
        true => (device.memory_bytes / 4).max(1 << 30).min(device.memory_bytes / 2),
        false => device.memory_bytes / 4 * 3,
    }
}

pub(crate) struct Store {
    pub resources: Resources,
    pub heap: Heap,
    pub mesh_pool: Arena,
    pub materials: Materials,
    pub instances: InstancePool,
    meshes: FxHashMap<ResourceId, StoredMesh>,
    staging: Staging,
    upload: Option<Upload>,
    has_bc: bool,
    /// Why the offer at the head of the queue cannot be taken.
    upload_shortage: Option<Shortage>,
    /// Why the last frame's lists were cut short.
    list_shortage: Option<Shortage>,
    idle_frames: u32,
    slack_frames: u32,
}

impl Store {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>, material_layout: Layout) -> Result<Self> {
        let mut costs = Costs::default();
        costs.granule_bytes = GRANULE_BYTES;
        costs.decodes_textures = !gpu.info().has_bc;
        let mut resources = Resources::new(costs);
        resources.set_device_bytes(usable_bytes(gpu.info()));
        Ok(Self {
            resources,
            heap: Heap::new(gpu),
            mesh_pool: Arena::new(1 << 20),
            materials: Materials::new(gpu, encoder, material_layout)?,
            instances: InstancePool::new(gpu)?,
            meshes: FxHashMap::default(),
            staging: Staging::default(),
            upload: None,
            has_bc: gpu.info().has_bc,
            upload_shortage: None,
            list_shortage: None,
            idle_frames: 0,
            slack_frames: 0,
        })
    }

    pub fn mesh(&self, id: MeshId) -> Option<&StoredMesh> {
        self.meshes.get(&id.into())
    }

    /// Frees the staging buffers until the next upload.
    pub fn release_staging(&mut self) {
        self.staging.release();
    }

    /// Carries out withdrawals, and as many offers as `cap_bytes` and the limit allow. True if it made progress.
    pub fn update(&mut self, encoder: &mut Encoder<'_>, preset: &Preset, cap_bytes: u64) -> Result<bool> {
        self.heap.set_limit(self.resources.limit_bytes());
        self.materials.set_anisotropy(preset.anisotropy)?;
        self.staging.begin(encoder.slot(), &self.heap, self.resources.usage().pending_bytes, cap_bytes);
        self.idle_frames = if self.resources.is_idle() { self.idle_frames.saturating_add(1) } else { 0 };
        let mut progressed = false;
        let mut shortage = None;
        while let Some(change) = self.resources.next_change() {
            match change {
                Change::Withdraw(id) => self.remove(id),
                Change::Offer(payload) => match self.take(encoder, &payload) {
                    Ok(true) => self.resources.arrived(&payload),
                    unfinished => {
                        shortage = unfinished.as_ref().err().and_then(|error| self.shortage_of(error, &payload));
                        self.resources.defer(payload);
                        if shortage.is_none() {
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
        if over || self.idle_frames == SPARE_FRAMES {
            self.staging.release();
        }
        self.slack_frames = if self.instances.is_slack() { self.slack_frames.saturating_add(1) } else { 0 };
        if (shortage.is_some() || over || self.slack_frames >= SPARE_FRAMES) && !self.heap.is_releasing() {
            self.instances.shrink(encoder, &self.heap)?;
        }
        if progressed {
            self.mesh_pool.publish(encoder);
            self.materials.pool.publish(encoder);
            encoder.mark("upload");
        }
        let shortage = shortage.filter(|_| !self.heap.is_releasing());
        if shortage == Some(Shortage::DeviceMemory) && self.upload_shortage != shortage {
            // The device has less than it said. Shedding a little more leaves some for render targets and lists.
            self.resources.set_device_bytes(self.heap.reserved_bytes().max(SMALLEST_DEVICE_BYTES) / 8 * 7);
        }
        self.upload_shortage = shortage;
        self.recount();
        Ok(progressed)
    }

    fn shortage_of(&self, error: &Error, payload: &Payload) -> Option<Shortage> {
        match error {
            Error::OutOfMemory => Some(Shortage::DeviceMemory),
            Error::OverLimit
                if matches!(payload, Payload::Instances(..)) && !self.instances.can_address(size_bytes(payload)) =>
            {
                Some(Shortage::InstanceRecords)
            }
            Error::OverLimit => Some(Shortage::Budget),
            _ => None,
        }
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.upload_shortage.or(self.list_shortage)
    }

    /// Tells the scene what the draw lists take, and whether they were cut short.
    pub fn report_lists(&mut self, list_bytes: u64, shortage: Option<Shortage>) {
        self.list_shortage = shortage;
        self.resources.report_lists(list_bytes);
        self.recount();
    }

    /// True if no upload can go on until the scene sheds something.
    pub fn is_blocked(&self) -> bool {
        self.upload_shortage.is_some()
    }

    /// Brings the reported size up to date with what the device has let go of.
    pub fn recount(&mut self) {
        self.resources.report(self.heap.reserved_bytes(), self.shortage().is_some());
    }

    fn remove(&mut self, id: ResourceId) {
        if let Some(mesh) = self.meshes.remove(&id) {
            self.mesh_pool.free(mesh.allocation);
        }
        self.materials.remove(id);
        self.instances.remove(Some(id));
    }

    /// Frees the memory of an offer that was withdrawn before all of it had been uploaded.
    fn abandon(&mut self) {
        match self.upload.take().map(|upload| upload.destination) {
            Some(Destination::Mesh(allocation)) => self.mesh_pool.free(allocation),
            Some(Destination::Material(allocation)) => self.materials.pool.free(allocation),
            Some(Destination::Instances) => self.instances.remove(None),
            Some(Destination::Texture(_)) | None => {}
        }
    }

    fn allocate(&mut self, encoder: &mut Encoder<'_>, payload: &Payload) -> Result<Destination> {
        let size_bytes = size_bytes(payload);
        Ok(match payload {
            Payload::Mesh(..) => Destination::Mesh(self.mesh_pool.allocate(&self.heap, size_bytes)?),
            Payload::Texture(_, texture) => Destination::Texture(TextureUpload::new(&self.heap, texture, self.has_bc)?),
            Payload::Instances(..) if !self.instances.can_address(size_bytes) => return Err(Error::OverLimit),
            Payload::Instances(..) => {
                self.instances.open(encoder, &self.heap, size_bytes).map(|()| Destination::Instances)?
            }
            _ => Destination::Material(self.materials.pool.allocate(&self.heap, CONSTANT_BYTES as u64)?),
        })
    }

    /// Uploads as much of an offer as this frame has staging memory for. True once it has arrived.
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
                (Destination::Material(_), _) if self.staging.free_bytes() < CONSTANT_BYTES as u64 => return false,
                (Destination::Material(allocation), _) if done == 0 => {
                    (&constants, self.materials.pool.buffer(allocation.chunk), allocation.bytes.start)
                }
                (Destination::Mesh(allocation), _) if !rest.is_empty() => {
                    (rest, self.mesh_pool.buffer(allocation.chunk), allocation.bytes.start + done)
                }
                (Destination::Instances, _) if !rest.is_empty() => {
                    let (buffer, offset, run_bytes) = self.instances.destination(done);
                    (&rest[..rest.len().min(run_bytes as usize)], buffer, offset)
                }
                _ => return true,
            };
            let bytes = &bytes[..bytes.len().min(self.staging.free_bytes() as usize)];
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
            (Destination::Mesh(allocation), Payload::Mesh(_, mesh)) => {
                self.remove(id);
                let stored = StoredMesh {
                    first_vertex: (allocation.bytes.start / size_of::<PackedVertex>() as u64) as u32,
                    first_index: ((allocation.bytes.start + size_of_val(mesh.vertices()) as u64) / 4) as u32,
                    index_count: mesh.indices().len() as u32,
                    uv_ranges: *mesh.uv_ranges(),
                    allocation,
                };
                self.meshes.insert(id, stored);
            }
            (Destination::Texture(upload), Payload::Texture(id, _)) => {
                self.materials.insert_texture(*id, upload.image)?
            }
            (Destination::Material(allocation), Payload::Material(_, material)) => {
                let maps = material.maps();
                let maps = std::array::from_fn(|i| maps.get(i)?.map(|map| (map.texture, map.sampler)));
                self.materials.insert(id, allocation, maps, Some(material.clone()))?;
            }
            (Destination::Material(allocation), Payload::CustomMaterial(_, material)) => {
                self.materials.insert(
                    id,
                    allocation,
                    std::array::from_fn(|i| material.textures.get(i).copied()),
                    None,
                )?;
            }
            (Destination::Instances, _) => self.instances.close(id),
            _ => unreachable!("every kind of payload has its destination"),
        }
        Ok(())
    }
}
