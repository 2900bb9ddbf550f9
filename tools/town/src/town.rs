//! All the features of a world's maps: in scratch space, with an index in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use glam::{DVec2, DVec3};
use rstar::{AABB, RTree, RTreeObject};
use timberline_import::{Result, Scratch};

use crate::feature::{Feature, Group, Key, Kind};
use crate::plane::{Rectangle, bounds};

/// What the index knows of a feature.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its name.
    pub key: Key,
    /// Its south-west and north-east corners.
    pub bounds: Rectangle,
    pub(crate) group: Group,
    offset: u64,
}

impl RTreeObject for Entry {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        AABB::from_corners(self.bounds[0].into(), self.bounds[1].into())
    }
}

#[derive(Default)]
struct Gathered {
    entries: Vec<Entry>,
    coastlines: Vec<(Key, Vec<DVec2>)>,
    models: BTreeSet<String>,
    plantings: BTreeSet<String>,
}

/// Takes features from any number of threads.
pub struct TownBuilder {
    scratch: Scratch,
    gathered: Mutex<Gathered>,
}

impl TownBuilder {
    /// An empty one.
    pub fn new(scratch: Scratch) -> Self {
        Self { scratch, gathered: Mutex::default() }
    }

    /// Adds some features.
    pub fn add(&self, features: Vec<Feature>) -> Result<()> {
        let gathered = &mut *self.gathered.lock().unwrap();
        for feature in features {
            let (key, bounds, group) = (feature.key, feature.bounds(), feature.kind.group());
            match &feature.kind {
                Kind::Coast => {
                    gathered.coastlines.push((key, feature.line().to_vec()));
                    continue;
                }
                Kind::Object(object) => _ = gathered.models.insert(object.model.clone()),
                Kind::Land(land) => gathered.plantings.extend(land.grows.iter().cloned()),
                _ => {}
            }
            gathered.entries.push(Entry { key, bounds, group, offset: self.scratch.put(&feature)? });
        }
        Ok(())
    }

    /// The town of all that was added.
    pub fn finish(self) -> Town {
        let Gathered { entries, mut coastlines, models, plantings } = self.gathered.into_inner().unwrap();
        coastlines.sort_unstable_by_key(|(key, _)| *key);
        let coastlines = coastlines.into_iter().map(|(_, line)| line).collect();
        Town { scratch: self.scratch, index: RTree::bulk_load(entries), coastlines, models, plantings }
    }
}

/// The features of a world's maps.
pub struct Town {
    scratch: Scratch,
    index: RTree<Entry>,
    pub(crate) coastlines: Vec<Vec<DVec2>>,
    /// The models that its objects are.
    pub models: BTreeSet<String>,
    /// The plantings that grow on its land.
    pub plantings: BTreeSet<String>,
}

impl Town {
    /// Of all its features, in no order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.index.iter()
    }

    /// The rectangle around all of it, unless it is empty.
    pub fn bounds(&self) -> Option<Rectangle> {
        let corners = self.entries().flat_map(|entry| entry.bounds).chain(self.coastlines.iter().flatten().copied());
        Some(bounds(corners)).filter(|[min, max]| min.x <= max.x)
    }

    /// True if it has a coastline.
    pub fn has_coast(&self) -> bool {
        !self.coastlines.is_empty()
    }

    /// The middle of a built-up square of this edge, the fuller and the more central the better. With no buildings, all else counts.
    pub fn centre(&self, edge_m: f64) -> Option<DVec2> {
        let mut squares = BTreeMap::<[i32; 2], (u64, Rectangle)>::new();
        for Entry { bounds: [min, max], group, .. } in self.entries() {
            let middle = (min + max) / 2.0;
            let (weight, around) =
                squares.entry((middle / edge_m).floor().as_ivec2().into()).or_insert((0, [middle; 2]));
            *weight +=
                if *group == Group::Building { 1000 * ((max - min).min_element().min(60.0) as u64 + 1) } else { 1 };
            *around = [around[0].min(middle), around[1].max(middle)];
        }
        let squares =
            Vec::from_iter(squares.into_values().map(|(weight, [min, max])| (weight as f64, (min + max) / 2.0)));
        let sums: DVec3 = squares.iter().map(|&(weight, middle)| middle.extend(1.0) * weight).sum();
        let score = |&(weight, middle): &(f64, DVec2)| weight / (edge_m + middle.distance(sums.truncate() / sums.z));
        squares.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))).map(|(_, middle)| middle)
    }

    pub(crate) fn read(&self, entry: &Entry) -> Result<Feature> {
        self.scratch.get(entry.offset)
    }

    fn read_in_order<'a>(&self, entries: impl Iterator<Item = &'a Entry>, groups: &[Group]) -> Result<Vec<Feature>> {
        let mut entries: Vec<_> = entries.filter(|entry| groups.contains(&entry.group)).collect();
        entries.sort_unstable_by_key(|entry| entry.key);
        entries.into_iter().map(|entry| self.read(entry)).collect()
    }

    /// The features of some groups whose bounds touch a rectangle, in order.
    pub(crate) fn near(&self, [min, max]: Rectangle, groups: &[Group]) -> Result<Vec<Feature>> {
        self.read_in_order(
            self.index.locate_in_envelope_intersecting(AABB::from_corners(min.into(), max.into())),
            groups,
        )
    }

    /// All the features of a group, in order.
    pub(crate) fn all(&self, group: Group) -> Result<Vec<Feature>> {
        self.read_in_order(self.entries(), &[group])
    }
}
