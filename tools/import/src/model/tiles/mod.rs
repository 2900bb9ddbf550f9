//! The reader of 3D Tiles 1.0 and 1.1.
//!
//! Only the finest content is read, since the compiler makes its own levels of detail. Each feature and each instance is
//! a node. A tileset on the globe is laid out on a map around its middle.

mod content;
mod files;
mod globe;
mod implicit;
mod legacy;
mod metadata;
mod objects;
mod tree;

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use self::files::TileFiles;
use self::globe::Layout;
use self::objects::Objects;
use self::tree::Leaf;
use super::scene::{MeshNode, Scene};
use super::surface::Surface;
use crate::crs::Crs;
use crate::error::{Error, Result, bail};
use crate::inputs::Inputs;
use crate::limits;

/// Content is decoded this many files at a time.
const BATCH_FILES: usize = 256;

type Decoded = Arc<OnceLock<Result<Objects>>>;

pub(super) struct Tileset {
    files: TileFiles,
    layout: Layout,
    leaves: Vec<Leaf>,
    /// For each mesh, its leaf and its index among that one's objects.
    meshes: Vec<(usize, usize)>,
    /// The leaves that were decoded last. A tileset may be far larger than memory.
    decoded: Mutex<VecDeque<(usize, Decoded)>>,
    pub hash: u128,
}

impl Tileset {
    pub fn open(path: &Path, inputs: &Inputs, warnings: &mut BTreeSet<String>) -> Result<(Self, Scene)> {
        let files = TileFiles::new(path, inputs);
        let (leaves, layout) = tree::read(&files)?;
        let mut hash = Xxh3::new();
        hash.update(format!("{:?}", layout.origin()).as_bytes());
        let mut scene = Scene::default();
        let mut meshes = Vec::new();
        for (first, batch) in (0..).step_by(BATCH_FILES).zip(leaves.chunks(BATCH_FILES)) {
            let read = |leaf| Objects::read(&files, leaf, &layout).map(Objects::without_surfaces);
            for (leaf, objects) in (first..).zip(batch.par_iter().map(read).collect::<Vec<_>>()) {
                let mut objects = objects?;
                hash.update(&objects.hash.to_le_bytes());
                warnings.append(&mut objects.warnings);
                for (number, object) in objects.all.into_iter().enumerate() {
                    for placed in object.placed {
                        let index = scene.nodes.len();
                        let name = object.name.clone();
                        let mut node = MeshNode::plain(index, Some(placed.id), name, meshes.len(), placed.transform);
                        node.attributes = placed.attributes;
                        scene.nodes.push(node);
                    }
                    meshes.push((leaf, number));
                }
                if scene.nodes.len() > limits::SCENE_PLACEMENTS {
                    bail!("the tileset is over the limit of {} placements", limits::SCENE_PLACEMENTS);
                }
            }
        }
        Ok((Self { files, layout, leaves, meshes, decoded: Mutex::default(), hash: hash.digest128() }, scene))
    }

    /// The map that its scene lies on; `None` if it is not on the globe.
    pub fn crs(&self) -> Option<Crs> {
        self.layout.crs()
    }

    pub fn surfaces(&self, mesh: usize) -> Result<Vec<Surface>> {
        let (leaf, number) = self.meshes[mesh];
        let decoded = {
            let mut held = self.decoded.lock().unwrap();
            let known = held.iter().position(|(known, _)| *known == leaf).and_then(|at| held.remove(at));
            held.truncate(2 * rayon::current_num_threads());
            held.push_front(known.unwrap_or((leaf, Decoded::default())));
            held[0].1.clone()
        };
        let leaf = &self.leaves[leaf];
        let objects =
            decoded.get_or_init(|| Objects::read(&self.files, leaf, &self.layout)).as_ref().map_err(Error::clone)?;
        let changed = || Error::new("the file was changed during the compile").in_file(&leaf.path);
        Ok(objects.all.get(number).ok_or_else(changed)?.surfaces.clone())
    }
}
