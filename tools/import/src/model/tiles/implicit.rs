//! Implicit tiling: a quadtree or an octree whose tiles are bits in subtree files, and whose URIs follow a template.

use std::path::Path;

use serde_json::Value;

use super::files::{Sections, TileFiles, count, json};
use crate::error::{Error, Result, bail};
use crate::inputs::Blob;

/// So that a subtree's bits can be counted in 64.
const MOST_SUBTREE_LEVELS: usize = 20;
const MOST_LEVELS: usize = 48;

pub(super) struct Implicit<'a> {
    files: &'a TileFiles,
    /// The tileset's file.
    path: &'a Path,
    /// 2 or 3.
    axes: usize,
    subtree_levels: usize,
    levels: usize,
    subtree_template: &'a str,
    is_replaced: bool,
}

#[derive(Clone, Copy, Default)]
struct Tile {
    level: usize,
    at: [u64; 3],
    /// Within its subtree: its level, and its place in that level's Morton order.
    depth: usize,
    morton: u64,
}

impl Tile {
    fn uri(&self, template: &str) -> String {
        let [x, y, z] = self.at.map(|along| along.to_string());
        template.replace("{level}", &self.level.to_string()).replace("{x}", &x).replace("{y}", &y).replace("{z}", &z)
    }
}

enum Availability {
    Constant(bool),
    Bits(Blob),
}

impl Availability {
    fn has(&self, index: u64) -> bool {
        match self {
            Self::Constant(all) => *all,
            Self::Bits(bytes) => bytes.get((index / 8) as usize).is_some_and(|byte| byte >> (index % 8) & 1 != 0),
        }
    }
}

struct Subtree {
    tiles: Availability,
    /// One for each of a tile's contents.
    contents: Vec<Availability>,
    children: Availability,
}

/// What a walk is for.
struct Search<'a> {
    templates: &'a [&'a str],
    count_tile: &'a mut dyn FnMut() -> Result<()>,
    found: Vec<(usize, String)>,
}

impl<'a> Implicit<'a> {
    pub fn new(files: &'a TileFiles, path: &'a Path, tiling: &'a Value, is_replaced: bool) -> Result<Self> {
        let axes = match tiling["subdivisionScheme"].as_str() {
            Some("QUADTREE") => 2,
            Some("OCTREE") => 3,
            _ => bail!("`subdivisionScheme` is neither QUADTREE nor OCTREE"),
        };
        let Some(subtree_levels) = count(&tiling["subtreeLevels"]).filter(|it| (1..=MOST_SUBTREE_LEVELS).contains(it))
        else {
            bail!("`subtreeLevels` is not from 1 to {MOST_SUBTREE_LEVELS}");
        };
        let levels = count(&tiling["availableLevels"]).or(count(&tiling["maximumLevel"]).map(|last| last + 1));
        let Some(levels) = levels.filter(|levels| (1..=MOST_LEVELS).contains(levels)) else {
            bail!("`availableLevels` is not from 1 to {MOST_LEVELS}");
        };
        let Some(subtree_template) = tiling["subtrees"]["uri"].as_str() else { bail!("`subtrees` has no `uri`") };
        Ok(Self { files, path, axes, subtree_levels, levels, subtree_template, is_replaced })
    }

    /// The URIs of the finest content, each with the index of its template.
    pub fn contents(
        &self,
        templates: &[&str],
        count_tile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<(usize, String)>> {
        let mut search = Search { templates, count_tile: &mut *count_tile, found: Vec::new() };
        self.enter(Tile::default(), &mut search)?;
        Ok(search.found)
    }

    fn enter(&self, root: Tile, search: &mut Search) -> Result<()> {
        let path = self.files.find(self.path, &root.uri(self.subtree_template))?;
        let subtree = self.subtree(&path).map_err(|error| error.in_file(&path))?;
        self.visit(&subtree, Tile { depth: 0, morton: 0, ..root }, search)
    }

    /// How many tiles a subtree has above a depth.
    fn tiles_above(&self, depth: usize) -> u64 {
        ((1 << (self.axes * depth)) - 1) / ((1 << self.axes) - 1)
    }

    fn visit(&self, subtree: &Subtree, tile: Tile, search: &mut Search) -> Result<()> {
        let index = self.tiles_above(tile.depth) + tile.morton;
        if !subtree.tiles.has(index) {
            return Ok(());
        }
        (search.count_tile)()?;
        let before = search.found.len();
        for corner in (0..1 << self.axes).filter(|_| tile.level + 1 < self.levels) {
            let child = Tile {
                level: tile.level + 1,
                at: [0, 1, 2].map(|axis| tile.at[axis] * 2 + (corner >> axis & 1)),
                depth: tile.depth + 1,
                morton: tile.morton << self.axes | corner,
            };
            if child.depth < self.subtree_levels {
                self.visit(subtree, child, search)?;
            } else if subtree.children.has(child.morton) {
                self.enter(child, search)?;
            }
        }
        if !self.is_replaced || search.found.len() == before {
            let own = search.templates.iter().zip(&subtree.contents).enumerate().filter(|(_, it)| it.1.has(index));
            search.found.extend(own.map(|(slot, (template, _))| (slot, tile.uri(template))));
        }
        Ok(())
    }

    fn subtree(&self, path: &Path) -> Result<Subtree> {
        let bytes = self.files.read(path)?;
        let (text, binary) = if bytes.starts_with(b"subt") {
            let mut sections = Sections::new(bytes);
            let [_, _, text_length, _, binary_length, _] = sections.words()?;
            (sections.take(text_length, "JSON")?, Some(sections.take(binary_length, "binary part")?))
        } else {
            (bytes, None)
        };
        let json = json(&text, "the subtree")?;
        let availability = |given: &Value, bits: u64| {
            let Some(view) = count(&given["bitstream"]).or(count(&given["bufferView"])) else {
                return Ok(Availability::Constant(count(&given["constant"]) == Some(1)));
            };
            let place = format!("bufferViews[{view}]");
            let view = &json["bufferViews"][view];
            let buffer = match json["buffers"][count(&view["buffer"]).unwrap_or(0)]["uri"].as_str() {
                Some(uri) => Some(self.files.read(&self.files.find(path, uri)?)?),
                None => binary.clone(),
            };
            let start = count(&view["byteOffset"]).unwrap_or(0);
            let bytes = buffer.and_then(|buffer| buffer.slice(start..start + bits.div_ceil(8) as usize));
            bytes
                .map(Availability::Bits)
                .ok_or_else(|| Error::new(format!("it lacks some of its {bits} bits")).at(place))
        };
        if !json["tileAvailability"].is_object() {
            bail!("this is not a subtree: it has no `tileAvailability`");
        }
        let tiles = self.tiles_above(self.subtree_levels);
        let contents = &json["contentAvailability"];
        let contents = contents.as_array().map_or(std::slice::from_ref(contents), Vec::as_slice);
        Ok(Subtree {
            tiles: availability(&json["tileAvailability"], tiles)?,
            contents: contents.iter().map(|given| availability(given, tiles)).collect::<Result<_>>()?,
            children: availability(&json["childSubtreeAvailability"], 1 << (self.axes * self.subtree_levels))?,
        })
    }
}
