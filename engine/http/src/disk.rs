//! A server as a world's [`Disk`].

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use timberline_format::{CheckedFile, Error, FileKind, FileRef, Index};
use timberline_scene::Bytes;
use timberline_world::{Disk, Options, World};

use crate::cache::Cache;
use crate::client::{CONNECTIONS, Client};
use crate::{HttpOptions, lock};

/// The pauses before one read tries again.
const RETRY_PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(200), Duration::from_millis(800)];

/// After those, a file is left alone for this long, and for twice as long after each further failure.
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// How often a hot reload looks at the index.
const INDEX_INTERVAL: Duration = Duration::from_secs(5);
const MOST_INDEX_BYTES: u64 = 16 << 20;

/// A file that could not be fetched.
struct Failure {
    kind: ErrorKind,
    cause: String,
    count: u32,
    retry_at: Instant,
}

/// What the server last had as the index.
#[derive(Default)]
struct IndexState {
    bytes: Option<Bytes>,
    /// `None` before the first request, and during one.
    fetched_at: Option<Instant>,
}

struct Shared {
    client: Client,
    cache: Option<Cache>,
    failures: Mutex<HashMap<PathBuf, Failure>>,
    index: Mutex<IndexState>,
}

/// The files of the world at an address. Nothing outside that address is ever asked for, whatever the world or the
/// server says.
#[derive(Clone)]
pub struct HttpDisk(Arc<Shared>);

impl HttpDisk {
    /// `address` is that of the world's folder. A query in it, such as a token, goes with every request.
    pub fn new(address: &str, options: HttpOptions) -> Result<Self, Error> {
        let client = Client::new(address, options.timeout).map_err(|error| Error::new(address, error))?;
        let cache = options.cache_folder.map(|folder| Cache::new(folder, options.cache_bytes));
        Ok(Self(Arc::new(Shared { client, cache, failures: Mutex::default(), index: Mutex::default() })))
    }

    /// What stands for the world's folder in paths, and so in errors.
    pub fn folder(&self) -> PathBuf {
        self.0.client.shown().into()
    }

    /// Makes it the disk of some options, with enough workers to hide a network's delay.
    pub fn apply(&self, options: &mut Options) {
        options.disk = Arc::new(self.clone());
        if options.workers > 0 {
            options.workers = options.workers.max(CONNECTIONS);
        }
    }

    /// Opens the world. That waits for its index.
    pub fn open(&self, mut options: Options) -> Result<World, Error> {
        self.apply(&mut options);
        World::open_with(self.folder(), options)
    }

    /// Fetches a file until `check` passes it, or it is plain that it will not come.
    fn fetch(
        &self,
        name: &str,
        most_bytes: u64,
        check: impl Fn(Bytes) -> Result<CheckedFile, Error>,
    ) -> io::Result<Bytes> {
        let mut pauses = RETRY_PAUSES.into_iter();
        // A cache on the way may hold an old index, or the very copy that was damaged.
        let mut is_fresh = name == "world.index";
        loop {
            let fetched = self.0.client.get(name, most_bytes, is_fresh).and_then(|bytes| match check(bytes.clone()) {
                Ok(_) => Ok(bytes),
                Err(error) => Err(io::Error::new(ErrorKind::InvalidData, format!("the server's copy {}", error.cause))),
            });
            let may_pass =
                |error: &io::Error| ![ErrorKind::NotFound, ErrorKind::PermissionDenied].contains(&error.kind());
            match pauses.next() {
                Some(pause) if fetched.as_ref().is_err_and(may_pass) => std::thread::sleep(pause),
                _ => return fetched,
            }
            is_fresh = true;
        }
    }

    fn fetch_index(&self) -> io::Result<Bytes> {
        let check = |bytes| CheckedFile::of_kind(PathBuf::new(), bytes, FileKind::Index);
        let fetched = self.fetch("world.index", MOST_INDEX_BYTES, check);
        let mut index = lock(&self.0.index);
        index.fetched_at = Some(Instant::now());
        index.bytes = fetched.as_ref().ok().or(index.bytes.as_ref()).cloned();
        fetched
    }
}

impl Disk for HttpDisk {
    /// The index, which is the only file that is not read by its name.
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        if path != Index::path(&self.folder()) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not the world's index"));
        }
        let known = lock(&self.0.index).bytes.clone();
        known.map_or_else(|| self.fetch_index(), Ok)
    }

    fn read_named(&self, path: &Path, file: &FileRef) -> io::Result<Bytes> {
        if let Some(bytes) = self.0.cache.as_ref().and_then(|cache| cache.get(file)) {
            return Ok(bytes);
        }
        if let Some(failure) = lock(&self.0.failures).get(path).filter(|it| Instant::now() < it.retry_at) {
            return Err(io::Error::new(failure.kind, failure.cause.clone()));
        }
        let name = file.path(Path::new("")).to_string_lossy().replace('\\', "/");
        let fetched = self.fetch(&name, file.bytes.into(), |bytes| CheckedFile::named(PathBuf::new(), bytes, file));
        if let Some((cache, bytes)) = self.0.cache.as_ref().zip(fetched.as_ref().ok()) {
            cache.put(file, bytes);
        }
        let mut failures = lock(&self.0.failures);
        let count = failures.remove(path).map_or(0, |failure| failure.count);
        if let Err(error) = &fetched {
            let retry_at = Instant::now() + (FIRST_BACKOFF * (1 << count.min(8))).min(LONGEST_BACKOFF);
            failures.insert(
                path.to_owned(),
                Failure { kind: error.kind(), cause: error.to_string(), count: count + 1, retry_at },
            );
        }
        fetched
    }

    /// It never waits. The index is fetched on another thread, and a bad file counts as changed when its backoff ends.
    fn version(&self, path: &Path) -> Option<u128> {
        if path != Index::path(&self.folder()) {
            return lock(&self.0.failures)
                .get(path)
                .map(|it| u128::from(it.count) * 2 + u128::from(Instant::now() >= it.retry_at));
        }
        let mut index = lock(&self.0.index);
        if index.fetched_at.take_if(|at| at.elapsed() >= INDEX_INTERVAL).is_some() {
            let disk = self.clone();
            if std::thread::Builder::new().name("timberline-index".into()).spawn(move || disk.fetch_index()).is_err() {
                index.fetched_at = Some(Instant::now());
            }
        }
        index.bytes.as_ref().map(|bytes| xxhash_rust::xxh3::xxh3_128(bytes))
    }
}
