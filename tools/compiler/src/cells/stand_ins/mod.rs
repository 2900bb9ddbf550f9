//! What a far cell has in place of objects with a model of their own, whose sets it would otherwise have to load.
//!
//! One that is shaped like a building becomes a few coloured boxes, which are instances of one cube. The others are merged
//! into simplified meshes with their colours and GUIDs in the vertices. The next level takes those apart and tries again.

mod boxes;
mod merged;
mod piece;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use glam::DAffine3;
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::{Cell, Model, ModelRef, PaletteModel, Placement};
use timberline_import::model::Geometry;
use timberline_scene::proxy::MERGED_GUID;
use timberline_scene::{Class, Mesh};

use self::piece::{Finish, Piece, PieceReader};
use crate::Result;
use crate::bake::{Shape, pack};
use crate::output::Store;

/// Fewer unique objects than this cost little as they are.
const LEAST_OBJECTS: usize = 64;

/// About the greatest width of a road, and of a path or a railway.
const WIDEST_M: [f32; 2] = [12.0, 6.0];

/// How far a box's packed shape may lie outside its exact one, as a share of its longest edge.
const BOX_MARGIN: f32 = 0.01;

#[derive(Default)]
pub(super) struct StandIns {
    pub models: Vec<PaletteModel>,
    pub boxes: Vec<Placement>,
    pub merged: Vec<Placement>,
    /// The cell and the index of each placement that they stand for.
    pub replaced: FxHashSet<(usize, u32)>,
}

/// For each cell, the placements that could be replaced, in order of model. Empty if they are too few.
pub(super) fn candidates(cells: &[&Cell], named: &FxHashSet<ModelRef>) -> Vec<Vec<u32>> {
    if cells.iter().flat_map(|cell| cell.palette()).all(|entry| named.contains(&entry.model)) {
        return Vec::new();
    }
    let all = || cells.iter().flat_map(|&cell| (0..cell.len()).map(move |index| (cell, index)));
    let mut uses = FxHashMap::<ModelRef, u32>::default();
    all().for_each(|(cell, index)| *uses.entry(cell.model(index).model).or_default() += 1);
    let of_cell = |cell: &&Cell| {
        let is_unique = |&index: &u32| {
            let model = cell.model(index).model;
            let is_box = cell.instances().records()[index as usize].box_colors().is_some();
            cell.guid(index) == MERGED_GUID || uses[&model] == 1 && !named.contains(&model) && !is_box
        };
        let mut unique: Vec<u32> = (0..cell.len()).filter(is_unique).collect();
        unique.sort_by_key(|&index| cell.kinds()[index as usize]);
        unique
    };
    let unique: Vec<_> = cells.iter().map(of_cell).collect();
    let has_merged = all().any(|(cell, index)| cell.guid(index) == MERGED_GUID);
    if has_merged || unique.iter().map(Vec::len).sum::<usize>() >= LEAST_OBJECTS { unique } else { Vec::new() }
}

impl StandIns {
    /// For the [`candidates`] of some cells. Each is off by about `error_m` at most. `is_painted` says that the ground shows
    /// a map's ways, so that those which are too narrow to see can be left out.
    pub fn new(
        store: &Store,
        cells: &[&Cell],
        candidates: &[Vec<u32>],
        error_m: f32,
        is_painted: bool,
    ) -> Result<Self> {
        let mut all = Self::default();
        let origin = cells[0].origin().round();
        let mut cubes = BTreeMap::new();
        let mut rest = BTreeMap::<(u16, Finish), Geometry>::new();
        for (number, (cell, candidates)) in cells.iter().zip(candidates).enumerate() {
            let mut reader = PieceReader::new(store, cell, origin, error_m);
            let mut pieces = BTreeMap::<_, Piece>::new();
            for &index in candidates {
                let Some(found) = reader.pieces(index)? else { continue };
                all.replaced.insert((number, index));
                // A merged object may lie in several meshes.
                for piece in found {
                    match pieces.entry((piece.guid, piece.layer, piece.finish)) {
                        Entry::Occupied(known) => known.into_mut().geometry.append(&piece.geometry),
                        Entry::Vacant(new) => _ = new.insert(piece),
                    }
                }
            }
            for Piece { guid, layer, finish, geometry } in pieces.into_values() {
                let fitted = match finish.class {
                    Class::ROAD if is_painted && error_m > WIDEST_M[0] => continue,
                    Class::PATH | Class::RAIL if is_painted && error_m > WIDEST_M[1] => continue,
                    class if class.lies_flat() => None,
                    _ => boxes::fit(&geometry, error_m),
                };
                let Some((transforms, colors)) = fitted else {
                    merged::add(rest.entry((layer, finish)).or_default(), guid, geometry);
                    continue;
                };
                let model = match cubes.entry(finish) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(all.add_model(cube(store, finish)?)),
                };
                let placed = |transform| placement(guid, model, layer, DAffine3::from_translation(origin) * transform);
                all.boxes.extend(transforms.into_iter().map(|it| Placement { box_colors: Some(colors), ..placed(it) }));
            }
        }
        for ((layer, finish), geometry) in rest {
            for model in merged::store(store, geometry, finish, error_m)? {
                let model = all.add_model(model);
                all.merged.push(placement(MERGED_GUID, model, layer, DAffine3::from_translation(origin)));
            }
        }
        Ok(all)
    }

    fn add_model(&mut self, model: PaletteModel) -> u32 {
        self.models.push(model);
        self.models.len() as u32 - 1
    }
}

fn placement(guid: u64, model: u32, layer: u16, transform: DAffine3) -> Placement {
    Placement { guid, model, transform, origin: Default::default(), tag: None, layer, box_colors: None }
}

fn cube(store: &Store, finish: Finish) -> Result<PaletteModel> {
    let mesh = Mesh::cube();
    let mut geometry = Geometry { vertices: mesh.vertices().collect(), indices: mesh.indices().collect() };
    geometry.vertices.iter_mut().for_each(|vertex| vertex.uv = Default::default());
    let shape = Shape::plain(Model::STAND_IN.to_owned(), geometry, finish.material());
    Ok(PaletteModel { margin_m: BOX_MARGIN, ..pack(store, &[shape])?[0].into() })
}
