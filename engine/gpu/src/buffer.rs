//! Buffers.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::AllocationScheme;

use crate::allocator::Allocation;
use crate::barrier::State;
use crate::retire::Garbage;
use crate::sync::lock;
use crate::{Gpu, Heap, Result};

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// On the device. Copies and shaders fill it.
    Device,
    /// Where the host can [`write`](Buffer::write) and the device read.
    Upload,
    /// As `Upload`, for data that the device copies once. It takes none of a card's own memory.
    Staging,
    /// Where the device can write and the host [`read`](Buffer::read).
    Readback,
}

pub(crate) struct Inner {
    gpu: Gpu,
    pub raw: vk::Buffer,
    size_bytes: u64,
    memory: Memory,
    allocation: Mutex<Option<Allocation>>,
    pub state: Mutex<State>,
}

/// A buffer that can be put to any use. Clones share it.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Inner>);

/// Some bytes of a buffer.
#[derive(Clone, Copy)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

/// Those of the `allowed` memory types that are the host's own or, if there are none, all of them.
fn staging_types(types: &[vk::MemoryType], allowed: u32) -> u32 {
    use vk::MemoryPropertyFlags as Flags;
    let is_hosts = |flags: Flags| {
        flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT) && !flags.contains(Flags::DEVICE_LOCAL)
    };
    let hosts: u32 = types.iter().zip(0..).map(|(kind, index)| u32::from(is_hosts(kind.property_flags)) << index).sum();
    if hosts & allowed == 0 { allowed } else { hosts & allowed }
}

impl Heap {
    /// A buffer with undefined contents.
    pub fn buffer(&self, size_bytes: u64, memory: Memory) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        assert!(size_bytes > 0, "a buffer cannot be empty");
        let device = &self.gpu.0;
        let reads = Usage::UNIFORM_BUFFER | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        let usage = reads | Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let location = match memory {
            Memory::Device => MemoryLocation::GpuOnly,
            Memory::Upload | Memory::Staging => MemoryLocation::CpuToGpu,
            Memory::Readback => MemoryLocation::GpuToCpu,
        };
        // SAFETY: the memory is allocated for this buffer's requirements, and `Inner` retires the two together.
        unsafe {
            let raw = device.raw.create_buffer(&vk::BufferCreateInfo::default().size(size_bytes).usage(usage), None)?;
            let inner = Inner {
                gpu: self.gpu.clone(),
                raw,
                size_bytes,
                memory,
                allocation: Mutex::default(),
                state: Mutex::default(),
            };
            let mut requirements = device.raw.get_buffer_memory_requirements(raw);
            if memory == Memory::Staging {
                let types = device.instance.raw.get_physical_device_memory_properties(device.physical);
                requirements.memory_type_bits =
                    staging_types(types.memory_types_as_slice(), requirements.memory_type_bits);
            }
            let allocation = self.allocate(requirements, location, AllocationScheme::DedicatedBuffer(raw))?;
            let bound = device.raw.bind_buffer_memory(raw, allocation.raw.memory(), allocation.raw.offset());
            *lock(&inner.allocation) = Some(allocation);
            bound?;
            Ok(Buffer(Arc::new(inner)))
        }
    }
}

impl Buffer {
    /// The largest storage binding that every device takes.
    pub(crate) const MAX_BINDING_BYTES: u64 = crate::device::MAX_BINDING_BYTES;

    /// Offsets of uniform and storage bindings are multiples of this.
    pub const BINDING_ALIGNMENT: u64 = 256;

    /// The buffer's size.
    pub fn size_bytes(&self) -> u64 {
        self.0.size_bytes
    }

    /// # Panics
    /// If `bytes` is empty or reaches past the end.
    pub fn slice(&self, bytes: Range<u64>) -> BufferSlice<'_> {
        assert!(bytes.start < bytes.end && bytes.end <= self.size_bytes(), "{bytes:?} is outside the buffer");
        BufferSlice { buffer: self, offset: bytes.start, size: bytes.end - bytes.start }
    }

    /// The whole buffer.
    pub fn whole(&self) -> BufferSlice<'_> {
        self.slice(0..self.size_bytes())
    }

    /// Writes to an [`Upload`](Memory::Upload) or a staging buffer. Submissions still in flight may see either contents.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.with_mapping(&[Memory::Upload, Memory::Staging], |all| {
            all[offset as usize..][..bytes.len()].copy_from_slice(bytes)
        });
    }

    /// Reads a [`Readback`](Memory::Readback) buffer, once the submission that filled it is done.
    pub fn read<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        self.with_mapping(&[Memory::Readback], |all| read(all))
    }

    fn with_mapping<R>(&self, allowed: &[Memory], visit: impl FnOnce(&mut [u8]) -> R) -> R {
        // Checked even where all memory is mapped, so that code tested there also runs on a card.
        assert!(allowed.contains(&self.0.memory), "the host cannot reach this buffer that way");
        let mut allocation = lock(&self.0.allocation);
        let mapping = allocation.as_mut().and_then(|allocation| allocation.raw.mapped_slice_mut());
        visit(&mut mapping.expect("host memory stays mapped")[..self.0.size_bytes as usize])
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::Buffer(self.raw));
        if let Some(allocation) = lock(&self.allocation).take() {
            self.gpu.0.retire(Garbage::Memory(allocation));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn staging_avoids_a_cards_mapped_memory_unless_there_is_no_other() {
        use vk::MemoryPropertyFlags as Flags;
        let host = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let types = [Flags::DEVICE_LOCAL, Flags::DEVICE_LOCAL | host, host]
            .map(|property_flags| vk::MemoryType { property_flags, heap_index: 0 });
        assert_eq!([staging_types(&types, 0b111), staging_types(&types[..2], 0b11)], [0b100, 0b11]);
    }
}
