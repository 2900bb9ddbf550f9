//! Temporary data that may outgrow memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// An array of bytes that only grows.
pub struct Scratch {
    memory_bytes: usize,
    path: PathBuf,
    state: Mutex<ScratchState>,
}

#[derive(Default)]
struct ScratchState {
    start: Vec<u8>,
    rest: Option<File>,
    length: u64,
}

impl Scratch {
    /// What goes beyond `memory_bytes` is kept in a new file at `path`, until it is dropped.
    pub fn new(path: PathBuf, memory_bytes: usize) -> Self {
        Self { memory_bytes, path, state: Mutex::default() }
    }

    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let failed = |cause| Error::io("write a scratch file", &self.path, cause);
        let state = &mut *self.state.lock().unwrap();
        if state.rest.is_none() && state.start.len() + bytes.len() > self.memory_bytes {
            state.rest =
                Some(File::options().read(true).append(true).create_new(true).open(&self.path).map_err(failed)?);
        }
        match &mut state.rest {
            Some(file) => file.write_all(bytes).map_err(failed)?,
            None => state.start.extend_from_slice(bytes),
        }
        state.length += bytes.len() as u64;
        Ok(state.length - bytes.len() as u64)
    }

    /// Reads within what one call appended.
    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let state = &mut *self.state.lock().unwrap();
        match (offset.checked_sub(state.start.len() as u64), &mut state.rest) {
            (Some(offset), Some(file)) => (file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(into)))
                .map_err(|cause| Error::io("read a scratch file", &self.path, cause)),
            _ => {
                into.copy_from_slice(&state.start[offset as usize..][..into.len()]);
                Ok(())
            }
        }
    }

    /// Appends a value, and returns where it starts.
    pub fn put(&self, value: &impl Serialize) -> Result<u64> {
        let mut bytes = postcard::to_extend(value, vec![0; 4]).expect("plain data can always be serialised");
        let length = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        self.append(&bytes)
    }

    /// The value that was [`put`](Self::put) there.
    pub fn get<T: DeserializeOwned>(&self, offset: u64) -> Result<T> {
        let mut length = [0; 4];
        self.read(offset, &mut length)?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        self.read(offset + 4, &mut bytes)?;
        postcard::from_bytes(&bytes).map_err(|_| Error::new("a scratch file was changed").in_file(&self.path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.state.get_mut().is_ok_and(|state| state.rest.take().is_some()) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
