//! Which files a world was compiled from, so that no output replaces one.
//!
//! A world may be published or moved, so it keeps only hashes of the paths as its sources spell them, relative to the folder
//! of `world.toml`. A file is recognised by the end of its own path.

use std::path::{Component, Path};

use timberline_format::Index;
use timberline_import::Inputs;
use timberline_import::features::Format;
use timberline_import::model::ModelFormat;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::output::{Record, Store};

const FILE: &str = "baked/timberline-sources";

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct SourceList {
    /// The name of `world.toml`, or of the model that was compiled alone.
    manifest: u64,
    /// Paths under the manifest's folder.
    inside: Vec<u64>,
    /// The other paths, from after their last `..`, and the names of files that links lead to.
    outside: Vec<u64>,
}

/// The same on every system, and in any letter case.
fn hash(parts: &[Component]) -> u64 {
    let parts: Vec<_> = parts.iter().map(|part| part.as_os_str().to_string_lossy()).collect();
    xxh3_64(timberline_import::text::folded(&parts.join("/")).as_bytes())
}

fn name_hash(path: &Path) -> u64 {
    hash(path.components().next_back().as_slice())
}

impl SourceList {
    pub fn new(manifest: &Path, inputs: &Inputs) -> Self {
        let mut list = Self { manifest: name_hash(manifest), ..Self::default() };
        for file in inputs.files() {
            let relative = file.strip_prefix(manifest.parent().unwrap_or(manifest)).unwrap_or(&file);
            let parts: Vec<_> = relative.components().filter(|part| *part != Component::CurDir).collect();
            match parts.iter().rposition(|part| !matches!(part, Component::Normal(_))) {
                None => list.inside.push(hash(&parts)),
                Some(last) => list.outside.push(hash(&parts[last + 1..])),
            }
            let is_linked = file.ancestors().take(parts.len()).any(Path::is_symlink);
            list.outside.extend(file.canonicalize().ok().filter(|_| is_linked).map(|real| name_hash(&real)));
        }
        list.inside.sort_unstable();
        list.outside.sort_unstable();
        list
    }

    pub fn write(&self, store: &Store) -> Result<()> {
        store.write(&store.path().join(FILE), &self.to_record())
    }

    fn holds(&self, file: &Path) -> bool {
        let parts: Vec<_> = file.components().collect();
        let has_manifest = |folder: &Path| {
            folder.read_dir().into_iter().flatten().flatten().any(|entry| name_hash(&entry.path()) == self.manifest)
        };
        file.ancestors().skip(1).zip((0..parts.len()).rev()).any(|(folder, start)| {
            let tail = hash(&parts[start..]);
            self.outside.contains(&tail) || self.inside.contains(&tail) && has_manifest(folder)
        })
    }
}

/// Whether `file` exists and is one of the files that the world in the folder `world` was compiled from, even if it has
/// been edited or the project moved since. A copy under the same relative path counts too.
pub fn is_source_of(world: &Path, file: &Path) -> bool {
    let Ok(real) = file.canonicalize() else { return false };
    if let Some(list) = SourceList::read_record(&world.join(FILE)) {
        return list.holds(&real) || std::path::absolute(file).is_ok_and(|named| list.holds(&named));
    }
    // Without its `baked` folder a world knows only its sources' names, which by default are the stems of their files.
    let is_named = |index: Index| index.description.sources.iter().any(|name| real.file_stem() == Some(name.as_ref()));
    (Format::of(&real).is_some() || ModelFormat::of(&real).is_some()) && Index::open(world).is_ok_and(is_named)
}
