//! A foliage chunk: the plants of one band of ranks on one square, grown on a worker and never stored.

use std::ops::Range;

use glam::{Affine3A, DVec3, IVec2, Vec3};
use timberline_scene::lod::SizeClass;
use timberline_scene::{Bytes, Instance, InstancesBuilder, InstancesId, Payload};
use timberline_spatial::{Aabb, DAabb, QuadTreeBuf};

use crate::ground::{CellRect, Scatterer, Seedling};
use crate::managers::culling::{Instances, bounds_table, table_records};
use crate::stream::{Cost, Loaded};

/// Of `kinds`, `sizes` and `cells`.
const ARRAY_BYTES_PER_PLANT: u64 = 5;

/// Its arrays are in order of rank, and the ranks are taken to be spread evenly over `ranks`.
pub(super) struct Chunk {
    pub id: InstancesId,
    pub origin: DVec3,
    /// Around the plants, however they sway.
    pub reach: DAabb,
    pub ranks: Range<f32>,
    /// The greatest size class among the plants.
    pub greatest_size: u8,
    tree: QuadTreeBuf,
    /// Each plant's species.
    kinds: Box<[u16]>,
    sizes: Box<[u8]>,
    /// The cell of the scatter's lattice that each plant grew in, counted from `first_cell`.
    cells: Box<[[u8; 2]]>,
    first_cell: IVec2,
}

impl Chunk {
    /// More plants than so many cells will hold in a band. About a quarter of all seeds die, which leaves enough for
    /// chance in any but the smallest chunks.
    fn capacity(cells: CellRect, ranks: &Range<f32>) -> u32 {
        let count = (cells.end - cells.first).element_product() as u32;
        ((count as f32 * (ranks.end - ranks.start) * 0.85) as u32 + 48).min(count)
    }

    fn kept_bytes(plants: u32) -> u64 {
        QuadTreeBuf::bytes(plants) + u64::from(plants) * ARRAY_BYTES_PER_PLANT + size_of::<Self>() as u64
    }

    /// The addresses of so many plants' records, and of their table if the renderer culls.
    pub fn addresses(plants: u32, has_table: bool) -> u32 {
        plants + if has_table { table_records(plants) } else { 0 }
    }

    /// Of growing it from files that take `file_bytes`.
    pub fn cost(cells: CellRect, ranks: &Range<f32>, file_bytes: u64, has_table: bool) -> Cost {
        let capacity = Self::capacity(cells, ranks);
        let cell_count = (cells.end - cells.first).element_product() as u64;
        let working_bytes =
            u64::from(capacity) * (4 * size_of::<Seedling>() + size_of::<Instance>()) as u64 + cell_count * 8;
        Cost { kept_bytes: Self::kept_bytes(capacity), passing_bytes: file_bytes + working_bytes, gpu_bytes: 0 }
            .with_instances(Self::addresses(capacity, has_table))
    }

    pub fn new(
        scatterer: &Scatterer<'_>,
        mut seedlings: Vec<Seedling>,
        (cells, ranks): (CellRect, Range<f32>),
        has_table: bool,
    ) -> Loaded<Self> {
        seedlings.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        seedlings.truncate(Self::capacity(cells, &ranks) as usize);
        let origin = DAabb::around(seedlings.iter().map(|seedling| seedling.position)).min;
        let mut records = InstancesBuilder::default();
        let mut boxes = Vec::with_capacity(seedlings.len());
        let mut sizes = Vec::with_capacity(seedlings.len());
        for &Seedling { guid, species, position, rotation, scale, .. } in &seedlings {
            let (species, foot) = (&scatterer.scatter.species[species], (position - origin).as_vec3());
            let model = Aabb::new(species.bounds[0].into(), species.bounds[1].into());
            let transform = Affine3A::from_scale_rotation_translation(Vec3::splat(scale), rotation.as_quat(), foot);
            records.push_compact(Instance::new(guid, foot, rotation, scale));
            boxes.push(model.transformed(&transform).grown(species.margin_m * scale));
            sizes.push(SizeClass::of(model.size().length() * scale).clamp(0, 255) as u8);
        }
        let tree = QuadTreeBuf::in_order(boxes);
        let cell_of =
            |it: &Seedling| (scatterer.cell_at(it.position) - cells.first).to_array().map(|along| along as u8);
        let chunk = Self {
            id: InstancesId::unique(),
            origin,
            reach: DAabb::from(tree.as_tree().bounds()).translated(origin),
            ranks,
            greatest_size: sizes.iter().copied().max().unwrap_or(0),
            tree,
            kinds: seedlings.iter().map(|seedling| seedling.species as u16).collect(),
            sizes: sizes.into(),
            cells: seedlings.iter().map(cell_of).collect(),
            first_cell: cells.first,
        };
        let table = if has_table { bounds_table(chunk.instances()) } else { Bytes::default() };
        let payload = (chunk.len() > 0).then(|| Payload::Instances(chunk.id, records.finish().with_table(table)));
        let kept_bytes = Self::kept_bytes(chunk.len());
        let mut loaded = Loaded::new(chunk, payload);
        loaded.kept_bytes = Some(kept_bytes);
        loaded
    }

    /// How many plants it has.
    #[inline]
    pub fn len(&self) -> u32 {
        self.kinds.len() as u32
    }

    #[inline]
    pub fn instances(&self) -> Instances<'_> {
        Instances { tree: self.tree.as_tree(), kinds: &self.kinds, sizes: &self.sizes }
    }

    /// The index of the plant that grew in a cell of the lattice.
    pub fn find(&self, cell: IVec2) -> Option<u32> {
        let offset = cell - self.first_cell;
        let wanted = [u8::try_from(offset.x).ok()?, u8::try_from(offset.y).ok()?];
        self.cells.iter().position(|&own| own == wanted).map(|index| index as u32)
    }
}
