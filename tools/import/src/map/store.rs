//! A map in scratch space.

use glam::{DVec2, IVec2};
use serde::{Deserialize, Serialize};

use super::element::{Element, Flaw, Outline};
use super::rings;
use super::table::{Blocks, Table};
use super::tags::Tags;
use crate::error::bail;
use crate::{Result, Scratch, limits};

const BATCH_ELEMENTS: usize = 2048;
/// OpenStreetMap's coordinates are whole numbers of this.
const STEP_DEG: f64 = 1e-7;
/// The extent is judged by at most this many points.
const MOST_SAMPLES: usize = 8192;

/// What an element's outline is made from.
#[derive(Serialize, Deserialize)]
pub(super) enum Parts {
    Points(Vec<[f64; 2]>),
    Lines(Vec<Vec<[f64; 2]>>),
    Rings(Vec<Vec<[f64; 2]>>),
    /// Its id, and where its list of nodes lies.
    Way(i64, u64),
    /// The ids of its ways.
    Multipolygon(Vec<i64>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub row: u32,
    pub id: String,
    pub tags: Tags,
    pub parts: Parts,
}

pub(super) struct Store {
    scratch: Scratch,
    /// Their packed positions.
    nodes: Table,
    /// Where their lists of nodes lie.
    ways: Table,
    /// The first row of each batch, and where it lies.
    batches: Vec<(u32, u64)>,
}

/// An even sample of a stream of points.
#[derive(Default)]
struct Sample {
    points: Vec<DVec2>,
    seen: u64,
    /// One in 2 to the power of this is kept.
    halvings: u32,
}

impl Sample {
    fn add(&mut self, point: DVec2) {
        self.points.extend((self.seen.trailing_zeros() >= self.halvings).then_some(point));
        self.seen += 1;
        if self.points.len() == MOST_SAMPLES {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// Without the outermost hundredth on each side.
    fn extent(mut self) -> Option<[DVec2; 2]> {
        let last = self.points.len().checked_sub(1)?;
        let [[west, east], [south, north]] = [0, 1].map(|axis| {
            self.points.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
            [last / 100, last - last / 100].map(|rank| self.points[rank][axis])
        });
        Some([DVec2::new(west, south), DVec2::new(east, north)])
    }
}

pub(super) struct Writer {
    store: Store,
    waiting: Vec<Record>,
    rows: u64,
    sample: Sample,
    /// The box that the file says it covers.
    pub declared: Option<[DVec2; 2]>,
}

impl Writer {
    pub fn new(scratch: Scratch) -> Self {
        let store = Store { scratch, nodes: Table::default(), ways: Table::default(), batches: Vec::new() };
        Self { store, waiting: Vec::new(), rows: 0, sample: Sample::default(), declared: None }
    }

    /// A node that is not on the globe counts as missing.
    pub fn node(&mut self, id: i64, lon_lat: DVec2, tags: Tags) -> Result<()> {
        if !lon_lat.abs().cmple(DVec2::new(180.0, 90.0)).all() {
            return Ok(());
        }
        let steps = (lon_lat / STEP_DEG).round().as_ivec2();
        self.store.nodes.insert(&self.store.scratch, id, bytemuck::cast(steps))?;
        self.sample.add(lon_lat);
        self.element('n', id, tags, || Parts::Points(vec![(steps.as_dvec2() * STEP_DEG).into()]))
    }

    pub fn way(&mut self, id: i64, nodes: &[i64], tags: Tags) -> Result<()> {
        let offset = self.store.scratch.put(&nodes)?;
        self.store.ways.insert(&self.store.scratch, id, offset as i64)?;
        self.element('w', id, tags, || Parts::Way(id, offset))
    }

    /// Only multipolygons have a shape.
    pub fn relation(&mut self, id: i64, mut ways: Vec<i64>, tags: Tags) -> Result<()> {
        if tags.get("type") != Some("multipolygon") {
            return Ok(());
        }
        ways.sort_unstable();
        ways.dedup();
        self.element('r', id, tags, || Parts::Multipolygon(ways))
    }

    fn element(&mut self, letter: char, id: i64, tags: Tags, parts: impl FnOnce() -> Parts) -> Result<()> {
        if tags.0.is_empty() {
            return Ok(());
        }
        self.rows += 1;
        if self.rows > limits::ROWS {
            bail!("there are more than the limit of {} elements with tags", limits::ROWS);
        }
        self.waiting.push(Record { row: self.rows as u32, id: format!("{letter}{id}"), tags, parts: parts() });
        if self.waiting.len() < BATCH_ELEMENTS {
            return Ok(());
        }
        let records = std::mem::take(&mut self.waiting);
        self.batch(&records)
    }

    /// Adds consecutive rows.
    pub fn batch(&mut self, records: &[Record]) -> Result<()> {
        for records in records.chunks(BATCH_ELEMENTS) {
            self.store.batches.push((records[0].row, self.store.scratch.put(&records)?));
        }
        Ok(())
    }

    /// Also gives the map's extent.
    pub fn finish(mut self) -> Result<(Store, Option<[DVec2; 2]>)> {
        let records = std::mem::take(&mut self.waiting);
        self.batch(&records)?;
        let Self { mut store, sample, declared, .. } = self;
        store.nodes.flush(&store.scratch)?;
        store.ways.flush(&store.scratch)?;
        store.batches.sort_unstable();
        // A file that was cut from a larger one may still declare that one's box.
        let agreed = |[min, max]: [DVec2; 2]| {
            let within = declared.map(|[low, high]| [low.max(min - (max - min)), high.min(max + (max - min))]);
            within.filter(|[low, high]| low.cmplt(*high).all()).unwrap_or([min, max])
        };
        Ok((store, sample.extent().map(agreed).or(declared)))
    }
}

impl Store {
    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    pub fn batch(&self, index: usize, wanted: impl Fn(&Tags) -> bool) -> Result<Vec<Element>> {
        let records: Vec<Record> = self.scratch.get(self.batches[index].1)?;
        let blocks = &mut Blocks::default();
        let points = |points: Vec<[f64; 2]>| points.into_iter().map(DVec2::from).collect::<Vec<_>>();
        let mut elements = Vec::new();
        for Record { row, id, tags, parts } in records.into_iter().filter(|record| wanted(&record.tags)) {
            let (outline, flaw) = match parts {
                Parts::Points(own) => (Outline::Points(points(own)), None),
                Parts::Lines(lines) => (Outline::Lines(lines.into_iter().map(points).collect()), None),
                Parts::Rings(rings) => (Outline::Rings(rings.into_iter().map(points).collect()), None),
                // Files that were joined may have a way twice.
                Parts::Way(id, offset) if self.ways.get(&self.scratch, blocks, id)? != Some(offset as i64) => continue,
                Parts::Way(_, offset) => self.way(blocks, offset)?,
                Parts::Multipolygon(ways) => self.multipolygon(blocks, &ways)?,
            };
            elements.push(Element { row, id, tags, outline, flaw });
        }
        Ok(elements)
    }

    /// The position of each of a way's nodes.
    fn positions(&self, blocks: &mut Blocks, offset: u64) -> Result<Vec<Option<IVec2>>> {
        let nodes: Vec<i64> = self.scratch.get(offset)?;
        nodes.into_iter().map(|id| Ok(self.nodes.get(&self.scratch, blocks, id)?.map(bytemuck::cast))).collect()
    }

    /// A way that lacks some nodes is the runs of those that are there.
    fn way(&self, blocks: &mut Blocks, offset: u64) -> Result<(Outline, Option<Flaw>)> {
        let positions = self.positions(blocks, offset)?;
        let runs = positions.split(Option::is_none).filter(|run| run.len() > 1);
        let mut lines: Vec<_> = runs.map(|run| in_degrees(run.iter().flatten().copied())).collect();
        let flaw = positions.contains(&None).then_some(Flaw::Incomplete);
        let is_closed = flaw.is_none() && positions.len() > 3 && positions.first() == positions.last();
        Ok((if is_closed { Outline::Loop(lines.remove(0)) } else { Outline::Lines(lines) }, flaw))
    }

    fn multipolygon(&self, blocks: &mut Blocks, ways: &[i64]) -> Result<(Outline, Option<Flaw>)> {
        let mut lines = Vec::new();
        let mut is_incomplete = false;
        for &way in ways {
            let offset = self.ways.get(&self.scratch, blocks, way)?;
            let positions = offset.map_or(Ok(vec![None]), |offset| self.positions(blocks, offset as u64))?;
            is_incomplete |= positions.contains(&None);
            lines.push(positions.into_iter().flatten().collect());
        }
        let (rings, is_whole) = rings::join(lines);
        let flaw = if is_incomplete { Some(Flaw::Incomplete) } else { (!is_whole).then_some(Flaw::BrokenRing) };
        Ok((Outline::Rings(rings.into_iter().map(in_degrees).collect()), flaw))
    }
}

fn in_degrees(steps: impl IntoIterator<Item = IVec2>) -> Vec<DVec2> {
    steps.into_iter().map(|steps| steps.as_dvec2() * STEP_DEG).collect()
}
