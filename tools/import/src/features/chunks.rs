//! Parses a file's chunks on all threads.

use std::sync::Mutex;

use crate::error::{Error, Result};

/// About how much of a file is parsed as one job.
pub(super) const CHUNK_BYTES: usize = if cfg!(test) { 64 } else { 1 << 20 };

/// Parses every chunk that `next` gives. Of several errors, the one earliest in the file is returned.
pub(super) fn in_parallel<C>(
    next: impl FnMut() -> Result<Option<C>> + Send,
    parse: impl Fn(C) -> Result<()> + Sync,
) -> Result<()> {
    let source = Mutex::new((next, 0_u64));
    let failure = Mutex::new(None::<(u64, Error)>);
    rayon::broadcast(|_| {
        while failure.lock().unwrap().is_none() {
            let (chunk, number) = {
                let (next, count) = &mut *source.lock().unwrap();
                *count += 1;
                (next(), *count)
            };
            let Some(chunk) = chunk.transpose() else { break };
            if let Err(error) = chunk.and_then(&parse) {
                let failure = &mut *failure.lock().unwrap();
                *failure = failure.take().into_iter().chain([(number, error)]).min_by_key(|(number, _)| *number);
            }
        }
    });
    failure.into_inner().unwrap().map_or(Ok(()), |(_, error)| Err(error))
}
