//! The scene's resources on the device.
//!
//! All of them, and their staging, come from one heap, whose limit is the scene's budget. Offers are uploaded in order,
//! and one that is larger than a frame's share takes several frames.

mod arena;
mod instances;
mod material_groups;
mod material_table;
mod materials;
mod meshes;
mod staging;
mod texture_arrays;
mod textures;

use timberline_gpu::{DeviceInfo, Encoder, Error, Gpu, Heap, Result};
use timberline_scene::{Change, Costs, Payload, ResourceId, Resources, VertexStream};

use crate::Shortage;
use crate::settings::Preset;
use instances::InstancePool;
pub(crate) use material_groups::MapBindings;
pub(crate) use materials::{Materials, StoredMaterial};
use meshes::StoredMesh;
pub(crate) use meshes::{MeshBuffers, MeshFormat, MeshPool};
use staging::Staging;
use textures::TextureUpload;

/// What the cost of a mesh or a texture is rounded up to, and the least staging memory that an upload can use.
const GRANULE_BYTES: u64 = 256;

/// Spare memory is kept for this many frames, in case it is wanted again.
const SPARE_FRAMES: u32 = 60;

/// Even a device that refuses the first allocation is taken to have this much, so that a passing failure is not final.
const SMALLEST_DEVICE_BYTES: u64 = 64 << 20;

enum Destination {
    Mesh(StoredMesh),
    Texture(TextureUpload),
    Instances,
}

/// The offer at the head of the queue, once it has its memory.
struct Upload {
    payload: Payload,
    destination: Destination,
    done_bytes: u64,
}

/// The arrays that a payload is staged from, and then empty ones. A material has none.
fn arrays(payload: &Payload) -> [&[u8]; VertexStream::ALL.len() + 1] {
    std::array::from_fn(|index| match (payload, index) {
        (Payload::Mesh(_, mesh), _) => {
            VertexStream::ALL.get(index).map_or(mesh.packed_indices(), |&it| mesh.stream(it))
        }
        (Payload::Texture(_, texture), 0) => &texture.data,
        (Payload::Instances(_, block), 0) => bytemuck::cast_slice(block.records()),
        (Payload::Instances(_, block), 1) => block.table(),
        _ => &[],
    })
}

/// Where an upload goes on after `done_bytes`: the index of an array, and the offset in it. `None` at the end.
fn position_after(arrays: &[&[u8]], done_bytes: u64) -> Option<(usize, usize)> {
    let mut offset = done_bytes as usize;
    for (index, array) in arrays.iter().enumerate() {
        if offset < array.len() {
            return Some((index, offset));
        }
        offset -= array.len();
    }
    None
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
    pub meshes: MeshPool,
    pub materials: Materials,
    pub instances: InstancePool,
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
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        let mut costs = Costs::default();
        costs.granule_bytes = GRANULE_BYTES;
        costs.decodes_textures = !gpu.info().has_bc;
        let mut resources = Resources::new(costs);
        resources.set_device_bytes(usable_bytes(gpu.info()));
        Ok(Self {
            resources,
            heap: Heap::new(gpu),
            meshes: MeshPool::new(encoder)?,
            materials: Materials::new(gpu, encoder)?,
            instances: InstancePool::new(gpu)?,
            staging: Staging::default(),
            upload: None,
            has_bc: gpu.info().has_bc,
            upload_shortage: None,
            list_shortage: None,
            idle_frames: 0,
            slack_frames: 0,
        })
    }

    /// Frees the staging buffers until the next upload.
    pub fn release_staging(&mut self) {
        self.staging.release();
    }

    /// Carries out withdrawals, and as many offers as `cap_bytes` and the limit allow. True if it made progress.
    pub fn update(&mut self, encoder: &mut Encoder<'_>, preset: &Preset, cap_bytes: u64) -> Result<bool> {
        self.heap.set_limit(self.resources.limit_bytes());
        self.materials.set_anisotropy(preset.anisotropy);
        self.staging.begin(encoder.slot(), &self.heap, self.resources.usage().pending_bytes, cap_bytes);
        self.idle_frames = if self.resources.is_idle() { self.idle_frames.saturating_add(1) } else { 0 };
        let mut progressed = false;
        let mut shortage = None;
        while let Some(change) = self.resources.next_change() {
            match change {
                Change::Withdraw(id) => self.remove(id),
                Change::Offer(payload) => match self.take(encoder, &payload, cap_bytes) {
                    Ok(true) => self.resources.arrived(&payload),
                    unfinished => {
                        shortage = unfinished.as_ref().err().and_then(|error| self.shortage_of(error, &payload));
                        self.resources.defer(payload);
                        if shortage.is_none() {
                            // What has arrived so far is drawn by the next frame, even if this one fails.
                            unfinished.inspect_err(|_| self.publish(encoder))?;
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
            progressed |= self.upload.is_some();
            self.abandon();
            self.meshes.abandon();
        }

        let over = self.heap.limit_bytes().is_some_and(|limit| self.heap.reserved_bytes() > limit);
        if over || self.idle_frames == SPARE_FRAMES {
            self.staging.release();
        }
        let is_slack = self.instances.is_slack() || self.materials.is_slack();
        self.slack_frames = if is_slack { self.slack_frames.saturating_add(1) } else { 0 };
        if progressed || shortage.is_some() {
            self.publish(encoder);
        }
        let is_short = shortage.is_some() || over;
        if (is_short || self.slack_frames >= SPARE_FRAMES) && !self.heap.is_releasing() {
            if is_short || self.instances.is_slack() {
                self.instances.shrink(encoder, &self.heap)?;
            }
            if is_short || self.materials.is_slack() {
                self.materials.shrink(encoder, &self.heap)?;
                self.publish(encoder);
            }
        }
        if progressed {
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

    fn publish(&mut self, encoder: &mut Encoder<'_>) {
        self.meshes.publish(encoder);
        self.materials.publish(encoder);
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
        self.meshes.remove(id);
        self.materials.remove(id);
        self.instances.remove(Some(id));
    }

    /// Frees the memory of an offer that was withdrawn before all of it had been uploaded.
    fn abandon(&mut self) {
        match self.upload.take().map(|upload| upload.destination) {
            Some(Destination::Mesh(mesh)) => self.meshes.free(mesh),
            Some(Destination::Texture(upload)) => self.materials.arrays.free(upload.handle),
            Some(Destination::Instances) => self.instances.remove(None),
            None => {}
        }
    }

    fn allocate(&mut self, encoder: &mut Encoder<'_>, payload: &Payload) -> Result<Destination> {
        let size_bytes = size_bytes(payload);
        Ok(match payload {
            Payload::Mesh(_, mesh) => Destination::Mesh(self.meshes.allocate(encoder, &self.heap, mesh)?),
            Payload::Texture(_, texture) => {
                let class = textures::class_of(texture, self.has_bc, self.resources.costs().of(payload));
                let handle = self.materials.arrays.allocate(encoder, &self.heap, class)?;
                Destination::Texture(TextureUpload::new(handle, self.has_bc))
            }
            _ if !self.instances.can_address(size_bytes) => return Err(Error::OverLimit),
            _ => self.instances.open(encoder, &self.heap, size_bytes).map(|()| Destination::Instances)?,
        })
    }

    /// Uploads as much of an offer as this frame has room for. True once it has arrived.
    fn take(&mut self, encoder: &mut Encoder<'_>, payload: &Payload, cap_bytes: u64) -> Result<bool> {
        if !self.upload.as_ref().is_some_and(|upload| is_same_offer(&upload.payload, payload)) {
            self.abandon();
        }
        if !matches!(payload, Payload::Mesh(..)) {
            self.meshes.abandon();
        }
        let heap = &self.heap;
        match payload {
            // Rows are not staged: they travel in the command buffer.
            Payload::Material(..) | Payload::CustomMaterial(..) if self.materials.pending_bytes() > cap_bytes => {
                Ok(false)
            }
            Payload::Material(id, it) => self.materials.insert_standard(encoder, heap, *id, it).map(|()| true),
            Payload::CustomMaterial(id, it) => self.materials.insert_custom(encoder, heap, *id, it).map(|()| true),
            _ => self.stage(encoder, payload),
        }
    }

    fn stage(&mut self, encoder: &mut Encoder<'_>, payload: &Payload) -> Result<bool> {
        let piece_bytes = match payload {
            Payload::Texture(_, texture) => textures::band_bytes(texture, 0, self.has_bc),
            _ => GRANULE_BYTES,
        };
        self.staging.reserve(&self.heap, piece_bytes)?;
        let mut upload = match self.upload.take() {
            Some(upload) => upload,
            None => Upload { destination: self.allocate(encoder, payload)?, payload: payload.clone(), done_bytes: 0 },
        };
        if !self.advance(encoder, &mut upload, payload) {
            self.upload = Some(upload);
            return Ok(false);
        }
        match (upload.destination, payload) {
            (Destination::Mesh(mesh), _) => self.meshes.insert(payload.id(), mesh),
            (Destination::Texture(upload), Payload::Texture(id, _)) => {
                self.materials.insert_texture(*id, upload.handle)
            }
            _ => self.instances.close(payload.id()),
        }
        Ok(true)
    }

    /// True once all of the payload has been copied.
    fn advance(&mut self, encoder: &mut Encoder<'_>, upload: &mut Upload, payload: &Payload) -> bool {
        if let (Destination::Texture(upload), Payload::Texture(_, texture)) = (&mut upload.destination, payload) {
            return upload.advance(encoder, &mut self.staging, &self.materials.arrays, texture);
        }
        let arrays = arrays(payload);
        while let Some((array, within)) = position_after(&arrays, upload.done_bytes) {
            let (buffer, offset, room_bytes) = match &upload.destination {
                Destination::Mesh(mesh) => {
                    let (buffer, start) = self.meshes.destination(mesh, array);
                    (buffer, start + within as u64, u64::MAX)
                }
                _ => self.instances.destination(upload.done_bytes),
            };
            let rest = &arrays[array][within..];
            let bytes = &rest[..rest.len().min(room_bytes.min(self.staging.free_bytes()) as usize)];
            if bytes.is_empty() {
                return false;
            }
            encoder.copy_buffer(self.staging.push(bytes), buffer, offset);
            upload.done_bytes += bytes.len() as u64;
        }
        true
    }
}
