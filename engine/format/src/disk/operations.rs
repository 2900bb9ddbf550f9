//! Single file operations. Only the `sync_` ones make anything durable.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A sync waits for the disk, so several at once share its flushes.
const SYNC_THREADS: usize = 8;

pub(super) fn report(operation: &str, path: &Path, to: Option<&Path>) {
    let to = to.map(|to| tracing::field::display(to.display()));
    tracing::trace!(target: "timberline::disk", operation, path = %path.display(), to);
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// Makes a folder and its missing parents, durably.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| *folder != "" && !folder.is_dir()).collect();
    fs::create_dir_all(path)?;
    missing.iter().rev().try_for_each(|folder| {
        report("create_folder", folder, None);
        sync_folder(parent(folder))
    })
}

/// Writes a new file. The system starts to write a large one out at once, so that a later sync has little to wait for.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(bytes)?;
    // On dirty pages this advice starts their writeback and leaves them cached. Small files are cheaper in one batch.
    #[cfg(target_os = "linux")]
    if bytes.len() >= 64 << 10 {
        let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
    }
    report("write", path, None);
    Ok(())
}

/// Windows refuses to replace or reopen a file for as long as a reader, a virus scanner or an indexer has it open, which
/// is seldom long. There, this tries again for about two seconds.
pub(super) fn with_patience<T>(mut operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let is_in_use = |error: &io::Error| {
        cfg!(windows)
            && (error.kind() == ErrorKind::PermissionDenied || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
    };
    for attempt in 0..11 {
        match operation() {
            Err(error) if is_in_use(&error) => std::thread::sleep(Duration::from_millis(1 << attempt)),
            result => return result,
        }
    }
    operation()
}

/// Renames a file, over any other of that name.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    with_patience(|| fs::rename(from, to)).inspect(|()| report("rename", from, Some(to)))
}

/// Removes a file.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).inspect(|()| report("remove", path, None))
}

/// Some file systems, such as shared folders of virtual machines, cannot sync. Nothing more can be done there.
pub(super) fn where_supported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        other => other,
    }
}

/// Makes a folder's entries durable. On macOS it also flushes the drive's cache.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file, and journals its entries in order.
    if cfg!(unix) {
        match File::open(path) {
            // A folder may let us write and not list.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
            folder => where_supported(folder?.sync_all())?,
        }
    }
    report("sync_folder", path, None);
    Ok(())
}

fn sync_file(path: &Path) -> io::Result<()> {
    // `sync_all` would flush the drive's cache for each file on macOS. The folder's sync does that once.
    #[cfg(unix)]
    let synced = rustix::fs::fsync(File::open(path)?).map_err(io::Error::from);
    #[cfg(not(unix))]
    let synced = with_patience(|| File::options().write(true).open(path))?.sync_all();
    where_supported(synced).inspect(|()| report("sync_file", path, None))
}

/// Makes the content and the names of many files durable. Each lies in `root` or in a folder directly within it.
pub fn sync_files(root: &Path, files: &[PathBuf]) -> io::Result<()> {
    let folders: BTreeSet<_> = files.iter().map(|file| parent(file)).chain([root]).collect();
    // One call for the whole file system beats hundreds for single files, but also waits for other programs' writes.
    #[cfg(target_os = "linux")]
    if files.len() > 256 {
        let mut devices = BTreeSet::new();
        for path in &folders {
            let folder = File::open(path)?;
            if devices.insert(std::os::unix::fs::MetadataExt::dev(&folder.metadata()?)) {
                rustix::fs::syncfs(folder)?;
                report("sync_file_system", path, None);
            }
        }
        return Ok(());
    }
    std::thread::scope(|scope| {
        let batches = files.chunks(files.len().div_ceil(SYNC_THREADS).max(1));
        let start = |batch| std::thread::Builder::new().spawn_scoped(scope, move || sync_each(batch));
        let threads = batches.map(start).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("a sync does not panic"))
    })?;
    folders.into_iter().try_for_each(sync_folder)
}

fn sync_each(files: &[PathBuf]) -> io::Result<()> {
    files.iter().try_for_each(|file| sync_file(file))
}
