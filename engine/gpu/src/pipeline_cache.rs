//! Compiled pipelines, kept in a file from run to run.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ash::vk;

use crate::Result;

pub(crate) struct PipelineCache {
    pub raw: vk::PipelineCache,
    path: Option<PathBuf>,
}

/// Drivers check that a cache is theirs, but not that it is whole.
fn checksum(data: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(data);
    hasher.finish().to_le_bytes()
}

fn save(path: &Path, data: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_extension(format!("{}.tmp", std::process::id()));
    fs::write(&draft, [&checksum(data), data].concat())?;
    fs::rename(draft, path)
}

impl PipelineCache {
    /// A file that is missing or damaged gives an empty cache.
    pub fn new(device: &ash::Device, path: Option<PathBuf>) -> Result<Self> {
        let file = path.as_ref().and_then(|path| fs::read(path).ok()).unwrap_or_default();
        let data = file.split_first_chunk().filter(|(sum, data)| **sum == checksum(data)).map_or(&[][..], |x| x.1);
        // SAFETY: the data is empty, or what a driver wrote.
        let raw =
            unsafe { device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None) }?;
        Ok(Self { raw, path })
    }

    /// # Safety
    /// `device` made it, and it is not used again.
    pub unsafe fn save_and_destroy(&self, device: &ash::Device) {
        // SAFETY: as the caller promises.
        unsafe {
            if let Some(path) = &self.path
                && let Ok(data) = device.get_pipeline_cache_data(self.raw)
                && let Err(error) = save(path, &data)
            {
                tracing::warn!("cannot write the pipeline cache {}: {error}", path.display());
            }
            device.destroy_pipeline_cache(self.raw, None);
        }
    }
}
