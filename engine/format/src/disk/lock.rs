//! Locks between processes: the system's file locks, or leases where a file system has none.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use same_file::Handle;
use tempfile::NamedTempFile;

use super::operations::{parent, with_patience};

const LEASE_RENEWAL: Duration = Duration::from_secs(1);
/// A lease that has not been renewed for so long is that of a process that died.
const LEASE_EXPIRY: Duration = Duration::from_secs(20);

/// Whether a lock admits others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// It admits no other.
    Exclusive,
    /// It admits other shared ones.
    Shared,
}

/// Held until it is dropped or its process ends.
#[derive(Debug)]
pub struct Lock {
    /// Removed while the lock is still held.
    transient_file: Option<PathBuf>,
    _file: Option<File>,
    _lease: Option<Lease>,
}

impl Lock {
    /// Locks the file at `path`, which it makes if need be. `on_wait` is called if another lock is in the way.
    pub fn acquire(path: &Path, sharing: Sharing, on_wait: &dyn Fn()) -> io::Result<Self> {
        let is_shared = sharing == Sharing::Shared;
        loop {
            let file = with_patience(|| File::options().read(true).append(true).create(true).open(path))?;
            match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    if is_shared { file.lock_shared() } else { file.lock() }?;
                }
                Err(TryLockError::Error(_)) => {
                    let lease = Lease::acquire(path, sharing, on_wait)?;
                    return Ok(Self { transient_file: None, _file: None, _lease: Some(lease) });
                }
            }
            // The last holder may have removed the file meanwhile.
            if Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
                return Ok(Self { transient_file: None, _file: Some(file), _lease: None });
            }
        }
    }

    /// An exclusive lock that leaves no file behind.
    pub(crate) fn transient(path: &Path) -> io::Result<Self> {
        let mut lock = Self::acquire(path, Sharing::Exclusive, &|| {})?;
        lock.transient_file = Some(path.to_owned());
        Ok(lock)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(path) = &self.transient_file {
            let _ = fs::remove_file(path);
        }
    }
}

/// A file beside the lock file, which a thread keeps fresh. A process makes its own and then looks for those of others,
/// so of two that start together at least one sees the other, and steps back.
#[derive(Debug)]
struct Lease {
    _file: NamedTempFile,
    _stop_renewing: Sender<()>,
}

impl Lease {
    fn acquire(path: &Path, sharing: Sharing, on_wait: &dyn Fn()) -> io::Result<Self> {
        let any = format!("{}.lease-", path.file_name().unwrap_or_default().to_string_lossy());
        let exclusive = format!("{any}exclusive-");
        let [own, rivals] = if sharing == Sharing::Shared { [&any, &exclusive] } else { [&exclusive, &any] };
        loop {
            let file = tempfile::Builder::new().prefix(own).tempfile_in(parent(path))?;
            if !has_live_rival(file.path(), rivals)? {
                let mut renewed = file.as_file().try_clone()?;
                let (stop_renewing, stopped) = channel();
                std::thread::Builder::new().name("lease".into()).spawn(move || {
                    while stopped.recv_timeout(LEASE_RENEWAL) == Err(RecvTimeoutError::Timeout) {
                        let _ = renewed.write_all(b".").and_then(|()| renewed.sync_data());
                    }
                })?;
                return Ok(Self { _file: file, _stop_renewing: stop_renewing });
            }
            drop(file);
            on_wait();
            std::thread::sleep(Duration::from_millis(10 + RandomState::new().hash_one(0) % 100));
        }
    }
}

/// Removes expired leases too. Ages are measured against the new lease `own`, since a file server has its own clock.
fn has_live_rival(own: &Path, prefix: &str) -> io::Result<bool> {
    let now = fs::metadata(own)?.modified()?;
    for entry in fs::read_dir(parent(own))? {
        let entry = entry?;
        let name = entry.file_name();
        if Some(&*name) == own.file_name() || !name.to_string_lossy().starts_with(prefix) {
            continue;
        }
        let Ok(renewed) = entry.metadata().and_then(|lease| lease.modified()) else { continue };
        if now.duration_since(renewed).unwrap_or_default() < LEASE_EXPIRY {
            return Ok(true);
        }
        let _ = fs::remove_file(entry.path());
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    #[test]
    fn leases_take_turns_share_and_expire() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let dead = File::create(folder.path().join("lock.lease-exclusive-dead")).unwrap();
        dead.set_modified(std::time::SystemTime::now() - LEASE_EXPIRY * 2).unwrap();

        let shared = [(); 2].map(|()| Lease::acquire(&path, Sharing::Shared, &|| panic!("it waits")).unwrap());
        let shared = std::sync::Mutex::new(Some(shared));
        let holders = AtomicU32::new(0);
        let take_turn = || {
            let _lease = Lease::acquire(&path, Sharing::Exclusive, &|| drop(shared.lock().unwrap().take())).unwrap();
            assert!(holders.fetch_add(1, SeqCst) == 0 && shared.lock().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
            holders.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(take_turn)));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
