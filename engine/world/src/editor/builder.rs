//! Keeps a world's [`Overrides`] up to date, and encodes only the cells that a change touches.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::{
    CellKey, CellSource, EncodedCell, Lamps, ModelRef, Origin, PaletteModel, Placement, Pose, Presence,
};
use timberline_spatial::DAabb;

use crate::edits::Overrides;

/// A square's edited placements are split into cells of this many, which bounds the cost of one change.
const CELL_PLACEMENTS: usize = 256;

#[derive(Clone)]
pub(super) struct NamedModel {
    pub name: String,
    pub palette: PaletteModel,
}

/// A placement with its edit applied.
#[derive(Clone)]
pub(super) struct ResolvedPlacement {
    pub model: NamedModel,
    pub transform: DAffine3,
    pub layer: u32,
    pub origin: Origin,
    pub tag: Option<String>,
    pub presence: Presence,
}

/// How one GUID differs from the compiled world. By default it does not.
#[derive(Default)]
pub(super) struct Difference {
    /// Whatever the compiled world has under the GUID is not drawn or found. This holds for a created
    /// placement too, since a recompile may bring it in before the editor has followed.
    pub hides_compiled: bool,
    /// If that is a procedural plant, its scatter and its foot.
    pub plant: Option<(usize, DVec3)>,
    /// If it is a placement, its bounds.
    pub vacated: Option<DAabb>,
    pub shown: Option<ResolvedPlacement>,
}

/// A square, and one of its cells.
type PartKey = (CellKey, u32);

#[derive(Default)]
struct Part {
    placements: BTreeMap<u64, ResolvedPlacement>,
    encoded: Vec<EncodedCell>,
}

#[derive(Default)]
pub(super) struct OverridesBuilder {
    cell_size_m: f64,
    lamps: Vec<(ModelRef, Lamps)>,
    hidden: FxHashSet<u64>,
    plants: BTreeMap<u64, (usize, DVec3)>,
    vacated: BTreeMap<u64, DAabb>,
    parts: BTreeMap<PartKey, Part>,
    part_of: FxHashMap<u64, PartKey>,
}

impl OverridesBuilder {
    pub fn new(cell_size_m: f64, lamps: Vec<(ModelRef, Lamps)>) -> Self {
        Self { cell_size_m, lamps, ..Self::default() }
    }

    pub fn update(&mut self, differences: Vec<(u64, Difference)>) -> Overrides {
        let most_lights = self.lamps.iter().map(|(_, lamps)| lamps.count()).max().unwrap_or(0);
        let mut changed = BTreeSet::new();
        for (guid, difference) in differences {
            // The first light's id is the GUID itself.
            for id in (0..most_lights.max(1)).map(|light| Lamps::light_id(guid, light)) {
                _ = if difference.hides_compiled { self.hidden.insert(id) } else { self.hidden.remove(&id) };
            }
            self.plants.remove(&guid);
            self.plants.extend(difference.plant.map(|plant| (guid, plant)));
            self.vacated.remove(&guid);
            self.vacated.extend(difference.vacated.map(|bounds| (guid, bounds)));
            if let Some(key) = self.part_of.remove(&guid) {
                self.parts.entry(key).or_default().placements.remove(&guid);
                changed.insert(key);
            }
            if let Some(placement) = difference.shown {
                let key = self.part_for(&placement);
                self.parts.entry(key).or_default().placements.insert(guid, placement);
                self.part_of.insert(guid, key);
                changed.insert(key);
            }
        }
        for key in changed {
            if let Some(mut part) = self.parts.remove(&key).filter(|part| !part.placements.is_empty()) {
                part.encoded = encode(key.0, &part.placements, &self.lamps);
                self.parts.insert(key, part);
            }
        }
        let mut uprooted = Vec::new();
        for &(scatter, foot) in self.plants.values() {
            uprooted.resize_with(uprooted.len().max(scatter + 1), Vec::new);
            uprooted[scatter].push(foot);
        }
        let cells = self.parts.values().flat_map(|part| &part.encoded).cloned().collect();
        Overrides::new(self.hidden.clone(), uprooted, self.vacated.values().copied().collect(), cells)
    }

    /// The first part of its square that is not full.
    fn part_for(&self, placement: &ResolvedPlacement) -> PartKey {
        let square = (placement.transform.translation.truncate() / self.cell_size_m).floor().as_ivec2().into();
        let mut key = (CellKey { layer: placement.layer, level: 0, square }, 0);
        while self.parts.get(&key).is_some_and(|part| part.placements.len() >= CELL_PLACEMENTS) {
            key.1 += 1;
        }
        key
    }
}

fn encode(key: CellKey, all: &BTreeMap<u64, ResolvedPlacement>, lamps: &[(ModelRef, Lamps)]) -> Vec<EncodedCell> {
    fn index_in<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> u32 {
        list.iter().position(|known| known == item).unwrap_or_else(|| {
            list.push(item.clone());
            list.len() - 1
        }) as u32
    }
    let mut models = Vec::new();
    let mut tags = Vec::new();
    let mut lights = Vec::new();
    let mut placements = Vec::new();
    for (&guid, &ResolvedPlacement { ref model, transform, origin, ref tag, .. }) in all {
        let carried = lamps.iter().find(|(lit, _)| *lit == model.palette.model).into_iter();
        lights.extend(carried.flat_map(|(_, lamps)| lamps.placed(guid, transform, Pose::of(&transform).rotation())));
        let tag = tag.as_ref().map(|tag| index_in(&mut tags, tag));
        placements.push(Placement {
            box_colors: None,
            guid,
            model: index_in(&mut models, &model.palette),
            transform,
            origin,
            tag,
            layer: 0,
        });
    }
    CellSource { key, placements: &placements, models: &models, tags: &tags, lights: &lights, ..Default::default() }
        .encode()
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use timberline_format::ModelSet;
    use timberline_spatial::Aabb;

    use super::*;

    fn created(guid: u64, x: f64) -> (u64, Difference) {
        let model = ModelRef { set: ModelSet::default().encode().file, index: 0 };
        let palette = PaletteModel { model, bounds: Aabb::new(Vec3::ZERO, Vec3::ONE), margin_m: 0.0 };
        let placement = ResolvedPlacement {
            model: NamedModel { name: String::new(), palette },
            transform: DAffine3::from_translation(DVec3::X * x),
            layer: 0,
            origin: Origin::NONE,
            tag: None,
            presence: Presence::Shown,
        };
        (guid, Difference { shown: Some(placement), ..Difference::default() })
    }

    #[test]
    fn a_change_encodes_one_small_cell_however_many_edits_there_are() {
        let mut builder = OverridesBuilder::new(512.0, Vec::new());
        let before = builder.update((1..=4000).map(|guid| created(guid, guid as f64 / 4.0)).collect());
        let after = builder.update(vec![created(7, 3.5)]);
        let is_shared =
            |cell: &&EncodedCell| before.cells.iter().any(|it| it.cell.bytes.as_ptr() == cell.cell.bytes.as_ptr());
        let encoded: Vec<_> =
            after.cells.iter().filter(|cell| !is_shared(cell)).map(|it| it.record.placements).collect();
        assert_eq!(encoded, [CELL_PLACEMENTS as u32]);
        assert_eq!(after.cells.iter().map(|cell| cell.record.placements).sum::<u32>(), 4000);
    }
}
