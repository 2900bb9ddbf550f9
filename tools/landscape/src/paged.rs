//! Maps of any size, which are read and written a window at a time: in memory while that lasts, and then on disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use glam::UVec2;
use rayon::prelude::*;
use timberline_import::raster::Plane;
use timberline_import::{Error, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::window::{Region, Window};

/// A file holds a map as strips of this many columns, so that a window is one read for each strip that it touches.
const STRIP_COLUMNS: u32 = 256;
/// The edge of the squares in which a whole map is worked through.
pub(crate) const BLOCK: u32 = 512;

/// Where a bake keeps its maps.
#[derive(Clone, Debug)]
pub struct Scratch {
    folder: PathBuf,
    free_bytes: Arc<AtomicU64>,
}

impl Scratch {
    /// Maps beyond `memory_bytes` in all go into nameless files in `folder`.
    pub fn new(folder: &Path, memory_bytes: u64) -> Self {
        Self { folder: folder.to_owned(), free_bytes: Arc::new(AtomicU64::new(memory_bytes)) }
    }

    fn failed(&self, cause: std::io::Error) -> Error {
        Error::io("use a temporary file", &self.folder, cause)
    }
}

#[derive(Debug)]
enum Storage<T> {
    Memory(Plane<T>),
    /// Each value is XORed with the blank one, so that what was never written takes no disk and reads as blank.
    Disk(Mutex<File>),
}

/// A map whose values have four bytes each.
#[derive(Debug)]
pub(crate) struct Paged<T> {
    size: UVec2,
    blank: u32,
    storage: Storage<T>,
    scratch: Scratch,
}

impl<T> Drop for Paged<T> {
    fn drop(&mut self) {
        if let Storage::Memory(_) = self.storage {
            self.scratch.free_bytes.fetch_add(bytes_of(self.size), Ordering::Relaxed);
        }
    }
}

fn bytes_of(size: UVec2) -> u64 {
    u64::from(size.x) * u64::from(size.y) * 4
}

/// The part of a region that lies in each strip.
fn strips(region: Region) -> impl Iterator<Item = Region> {
    (region.first.x / STRIP_COLUMNS..=region.last.x / STRIP_COLUMNS).map(move |strip| Region {
        first: region.first.with_x(region.first.x.max(strip * STRIP_COLUMNS)),
        last: region.last.with_x(region.last.x.min((strip + 1) * STRIP_COLUMNS - 1)),
    })
}

impl<T: Pod + Send + Sync> Paged<T> {
    pub fn new(size: UVec2, blank: T, scratch: &Scratch) -> Result<Self> {
        let reserve = |free: u64| free.checked_sub(bytes_of(size));
        let storage = if scratch.free_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve).is_ok() {
            Storage::Memory(Plane::filled(size, blank))
        } else {
            let file = tempfile::tempfile_in(&scratch.folder).map_err(|cause| scratch.failed(cause))?;
            file.set_len(bytes_of(size.with_x(size.x.next_multiple_of(STRIP_COLUMNS))))
                .map_err(|cause| scratch.failed(cause))?;
            Storage::Disk(Mutex::new(file))
        };
        Ok(Self { size, blank: bytemuck::cast(blank), storage, scratch: scratch.clone() })
    }

    /// Computes squares of `edge`, on all threads.
    pub fn from_blocks(
        size: UVec2,
        edge: u32,
        scratch: &Scratch,
        block: impl Fn(Region) -> Result<Window<T>> + Sync,
    ) -> Result<Self> {
        let map = Mutex::new(Self::new(size, T::zeroed(), scratch)?);
        Region::whole(size).blocks(edge).into_par_iter().try_for_each(|region| {
            let values = block(region)?;
            map.lock().unwrap().write(&values)
        })?;
        Ok(map.into_inner().unwrap())
    }

    pub fn size(&self) -> UVec2 {
        self.size
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// A function of each block, in order.
    pub fn map_blocks<R: Send>(&self, each: impl Fn(Window<T>) -> R + Sync) -> Result<Vec<R>> {
        Region::whole(self.size).blocks(BLOCK).into_par_iter().map(|region| Ok(each(self.window(region)?))).collect()
    }

    /// A hash of its values.
    pub fn hash(&self) -> Result<u128> {
        let hashes = self.map_blocks(|block| xxh3_128(bytemuck::cast_slice(block.plane.values())).to_le_bytes())?;
        Ok(xxh3_128(hashes.as_flattened()))
    }

    fn offset(&self, at: UVec2) -> u64 {
        let row = u64::from(at.x / STRIP_COLUMNS) * u64::from(self.size.y) + u64::from(at.y);
        (row * u64::from(STRIP_COLUMNS) + u64::from(at.x % STRIP_COLUMNS)) * 4
    }

    /// The file's words from a strip's first value to its last.
    fn read_words(&self, file: &Mutex<File>, strip: Region) -> Result<Vec<u32>> {
        let mut words = vec![0_u32; (self.offset(strip.last) - self.offset(strip.first)) as usize / 4 + 1];
        let mut file = file.lock().unwrap();
        let read = file
            .seek(SeekFrom::Start(self.offset(strip.first)))
            .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut words)));
        read.map(|()| words).map_err(|cause| self.scratch.failed(cause))
    }

    /// As much of a region as lies on the map.
    pub fn window(&self, region: Region) -> Result<Window<T>> {
        let region = region.clipped(self.size);
        let file = match &self.storage {
            Storage::Memory(plane) => return Ok(Window::from_fn(region, |at| plane[at])),
            Storage::Disk(file) => file,
        };
        let mut plane = Plane::filled(region.size(), T::zeroed());
        for strip in strips(region) {
            let words = self.read_words(file, strip)?;
            let rows = plane.values_mut().chunks_mut(region.size().x as usize);
            for (row, words) in rows.zip(words.chunks(STRIP_COLUMNS as usize)) {
                let row = &mut row[(strip.first.x - region.first.x) as usize..][..strip.size().x as usize];
                row.iter_mut().zip(words).for_each(|(value, word)| *value = bytemuck::cast(word ^ self.blank));
            }
        }
        Ok(Window { first: region.first, plane })
    }

    /// The values at a position and at its neighbours in the next column, the next row, and both.
    #[inline]
    pub fn corners(&self, at: UVec2) -> Result<[T; 4]> {
        match &self.storage {
            Storage::Memory(plane) => Ok(plane.corners(at.as_ivec2())),
            Storage::Disk(_) => Ok(self.window(Region { first: at, last: at + 1 })?.corners(at)),
        }
    }

    /// The window lies wholly on the map.
    pub fn write(&mut self, window: &Window<T>) -> Result<()> {
        let region = window.region();
        let rows = || window.plane.values().chunks(region.size().x as usize);
        if let Storage::Memory(plane) = &mut self.storage {
            let own_rows = plane.values_mut().chunks_mut(self.size.x as usize).skip(region.first.y as usize);
            own_rows
                .zip(rows())
                .for_each(|(own, row)| own[region.first.x as usize..][..row.len()].copy_from_slice(row));
        } else if let Storage::Disk(file) = &self.storage {
            for strip in strips(region) {
                let is_whole = strip.size().x == STRIP_COLUMNS;
                let mut words = if is_whole {
                    vec![0; strip.size().element_product() as usize]
                } else {
                    self.read_words(file, strip)?
                };
                for (words, row) in words.chunks_mut(STRIP_COLUMNS as usize).zip(rows()) {
                    let row = &row[(strip.first.x - region.first.x) as usize..][..strip.size().x as usize];
                    words
                        .iter_mut()
                        .zip(row)
                        .for_each(|(word, &value)| *word = bytemuck::cast::<T, u32>(value) ^ self.blank);
                }
                let mut file = file.lock().unwrap();
                let written = file
                    .seek(SeekFrom::Start(self.offset(strip.first)))
                    .and_then(|_| file.write_all(bytemuck::cast_slice(&words)));
                written.map_err(|cause| self.scratch.failed(cause))?;
            }
        }
        Ok(())
    }
}
