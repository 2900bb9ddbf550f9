//! How a world differs from its files while it is being edited.

use std::collections::BTreeMap;

use glam::DVec3;
use rustc_hash::FxHashSet;
use timberline_format::{CellKey, CellSource, CheckedFile, EncodedCell, FileRef, Lamps, ModelRef, Placement, Pose};

use super::targets::Standing;
use crate::version_of;

/// What is taken out of the compiled world, and what is put in. The latter is in cells like any other, which exist only
/// in memory, so the code that culls and searches them is the same.
#[derive(Default)]
pub(crate) struct Overrides {
    /// The GUIDs of placements and plants, and the ids of their lights.
    hidden: FxHashSet<u64>,
    /// Differs whenever those do.
    pub hidden_version: u64,
    /// For each scatter, the feet of its plants among them.
    pub uprooted: Vec<Vec<DVec3>>,
    pub cells: Vec<EncodedCell>,
}

impl Overrides {
    pub(super) fn new(
        hidden: &[u64],
        uprooted: Vec<Vec<DVec3>>,
        shown: &[Standing],
        cell_size_m: f64,
        lamps: &[(ModelRef, Lamps)],
    ) -> Self {
        let ids = 0..lamps.iter().map(|(_, lamps)| lamps.count()).max().unwrap_or(0).max(1);
        let hidden: FxHashSet<_> =
            hidden.iter().flat_map(|&guid| ids.clone().map(move |it| Lamps::light_id(guid, it))).collect();
        let mut squares = BTreeMap::<_, Vec<_>>::new();
        for standing in shown {
            let square = (standing.transform.translation.truncate() / cell_size_m).floor().as_ivec2().into();
            squares.entry(CellKey { layer: standing.layer, level: 0, square }).or_default().push(standing);
        }
        let cells = squares.into_iter().flat_map(|(key, all)| encode(key, &all, lamps)).collect();
        Self { hidden_version: version_of(hidden.iter()), hidden, uprooted, cells }
    }

    #[inline]
    pub fn hides(&self, guid: u64) -> bool {
        self.hidden.contains(&guid)
    }

    pub fn has_cell(&self, file: &FileRef) -> bool {
        self.cells.iter().any(|cell| cell.record.file == *file)
    }

    pub fn file(&self, file: &FileRef) -> Option<CheckedFile> {
        self.cells.iter().flat_map(|it| [&it.cell, &it.side]).find(|it| it.file == *file).map(|it| it.checked())
    }
}

fn encode(key: CellKey, all: &[&Standing], lamps: &[(ModelRef, Lamps)]) -> Vec<EncodedCell> {
    fn place<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> u32 {
        list.iter().position(|known| known == item).unwrap_or_else(|| {
            list.push(item.clone());
            list.len() - 1
        }) as u32
    }
    let (mut models, mut tags, mut lights) = (Vec::new(), Vec::new(), Vec::new());
    let placement = |&&Standing { guid, ref model, transform, origin, ref tag, .. }: &&Standing| {
        let carried = lamps.iter().find(|(lit, _)| *lit == model.palette.model).into_iter();
        lights.extend(carried.flat_map(|(_, lamps)| lamps.placed(guid, transform, Pose::of(&transform).rotation())));
        let tag = tag.as_ref().map(|tag| place(&mut tags, tag));
        Placement { guid, model: place(&mut models, &model.palette), transform, origin, tag }
    };
    let placements: Vec<_> = all.iter().map(placement).collect();
    CellSource { key, error_m: 0.0, placements: &placements, models: &models, tags: &tags, lights: &lights }.encode()
}
