//! Collects the placements of every source.

use std::collections::BTreeMap;
use std::sync::Mutex;

use glam::{DAffine3, DMat3, DVec3, Vec3};
use timberline_format::{Guids, PaletteModel};
use timberline_import::Scratch;
use timberline_scene::Light;

use super::footprint::Footprint;
use super::row::Row;
use super::sieve::Sieve;
use crate::config::Config;
use crate::error::bail;
use crate::output::{Record, Spill, Store};
use crate::random::mix;
use crate::shard::Shard;
use crate::{Result, limits};

/// Interns names. The numbers depend on the order in which threads meet the names, so none may reach a file.
pub(crate) struct Names {
    noun: &'static str,
    numbers: Mutex<BTreeMap<String, u16>>,
}

impl Names {
    fn new(noun: &'static str) -> Self {
        Self { noun, numbers: Mutex::default() }
    }

    pub fn number(&self, name: &str) -> Result<u16> {
        let name = timberline_import::text::composed(name);
        let mut numbers = self.numbers.lock().unwrap();
        let next = numbers.len();
        if next >= limits::NAMES && !numbers.contains_key(&name) {
            bail!("the world has more than the limit of {} different {}", limits::NAMES, self.noun);
        }
        Ok(*numbers.entry(name).or_insert(next as u16))
    }

    pub(super) fn by_number(&self) -> Vec<String> {
        let (names, ranks) = self.sorted();
        ranks.into_iter().map(|rank| names[rank as usize].clone()).collect()
    }

    /// The names in order, and for each number the index of its name.
    pub fn sorted(&self) -> (Vec<String>, Vec<u32>) {
        let numbers = self.numbers.lock().unwrap();
        let mut ranks = vec![0; numbers.len()];
        numbers.values().zip(0..).for_each(|(&number, rank)| ranks[usize::from(number)] = rank);
        (numbers.keys().cloned().collect(), ranks)
    }
}

/// The rows and parts of a source that repeat an id, each with how many earlier ones have that id.
#[derive(Clone, Default)]
pub(crate) struct Repeats(Vec<(u32, u16, u32)>);

impl Repeats {
    pub fn new(mut repeats: Vec<(u32, u16, u32)>) -> Self {
        repeats.sort_unstable();
        Self(repeats)
    }
}

pub(crate) struct Intake {
    /// The named models in their order, then those of scenes.
    pub models: Vec<PaletteModel>,
    pub layers: Names,
    pub tags: Names,
    /// The repeated ids of each source.
    pub repeats: Vec<Repeats>,
    pub sieve: Sieve,
    pub(super) rows: Spill<Row>,
    pub(super) lights: Vec<Light>,
    cell_size_m: f64,
    shard: Option<Shard>,
    matrices: Vec<DMat3>,
    outlines: Scratch,
}

/// Outlines start at multiples of this, so that 32 bits can address 128 GiB of them.
const OUTLINE_ALIGNMENT: usize = 32;

impl Intake {
    pub fn new(store: &Store, config: &Config, models: Vec<PaletteModel>, shard: Option<Shard>) -> Self {
        Self {
            models,
            layers: Names::new("layers"),
            tags: Names::new("tags"),
            repeats: vec![Repeats::default(); config.sources.len()],
            sieve: Sieve::default(),
            rows: Spill::new(store),
            lights: Vec::new(),
            cell_size_m: config.cell_size_m,
            shard,
            matrices: Vec::new(),
            outlines: store.scratch(),
        }
    }

    #[inline]
    pub(super) fn square(&self, row: &Row) -> [i32; 2] {
        [0, 1].map(|axis| {
            let squares = row.position[axis] / self.cell_size_m;
            // `floor` is a call into the C library on most x86 builds.
            squares as i32 - i32::from(squares < f64::from(squares as i32))
        })
    }

    /// A hash of the row's square.
    #[inline]
    pub(super) fn square_hash(&self, row: &Row) -> u64 {
        mix(bytemuck::cast(self.square(row)))
    }

    #[inline]
    fn is_ours(&self, row: &Row) -> bool {
        self.shard.is_none_or(|shard| shard.owns(self.square_hash(row) >> 8))
    }

    /// Moves `rows` into the spill.
    pub fn add(&self, rows: &mut Vec<Row>) -> Result<()> {
        self.sieve.sift(rows);
        if self.shard.is_some() {
            rows.retain(|row| self.is_ours(row));
        }
        self.rows.add(rows, |row| self.square_hash(row) as u8)?;
        rows.clear();
        Ok(())
    }

    /// The row with any transform, shear included.
    pub fn with_transform(&mut self, row: Row, transform: &DAffine3) -> Row {
        self.matrices.push(transform.matrix3);
        Row { position: transform.translation.into(), extra: self.matrices.len() as u32, ..row }
    }

    /// The row as a light of its own.
    pub fn light(&mut self, row: Row, light: Light) -> Row {
        self.lights.push(light);
        Row { position: light.position.into(), model: Row::LIGHT, extra: self.lights.len() as u32 - 1, ..row }
    }

    /// The row as a building.
    pub fn footprint(&self, mut row: Row, footprint: &Footprint) -> Result<Row> {
        row.model = Row::FOOTPRINT;
        if self.is_ours(&row) || self.sieve.catches(&row) {
            let record = footprint.to_record();
            let mut bytes = [&(record.len() as u32).to_le_bytes()[..], &record].concat();
            bytes.resize(bytes.len().next_multiple_of(OUTLINE_ALIGNMENT), 0);
            let Ok(extra) = u32::try_from(self.outlines.append(&bytes)? / OUTLINE_ALIGNMENT as u64) else {
                bail!("the footprints' outlines are over the limit of 128 GiB");
            };
            row.extra = extra;
        }
        Ok(row)
    }

    pub(super) fn outline(&self, row: &Row) -> Result<Footprint> {
        let offset = u64::from(row.extra) * OUTLINE_ALIGNMENT as u64;
        let mut length = [0; 4];
        self.outlines.read(offset, &mut length)?;
        let mut record = vec![0; u32::from_le_bytes(length) as usize];
        self.outlines.read(offset + 4, &mut record)?;
        Footprint::from_record(&record).map_or_else(|| bail!("a scratch file was changed during the compile"), Ok)
    }

    #[inline]
    pub(super) fn guid(&self, row: &Row) -> u64 {
        let Some(Repeats(repeats)) = self.repeats.get(usize::from(row.source)) else { return row.guid };
        let found = repeats.binary_search_by_key(&(row.row, row.part), |&(row, part, _)| (row, part));
        found.map_or(row.guid, |at| Guids::repeated(row.guid, repeats[at].2))
    }

    #[inline]
    pub(super) fn transform(&self, row: &Row) -> DAffine3 {
        let position = DVec3::from(row.position);
        match row.extra.checked_sub(1).filter(|_| row.model != Row::FOOTPRINT) {
            Some(matrix) => DAffine3::from_mat3_translation(self.matrices[matrix as usize], position),
            None => {
                DAffine3::from_scale_rotation_translation(Vec3::from(row.scale).as_dvec3(), row.rotation(), position)
            }
        }
    }
}
