//! Runs a query over a region, along a ray, or by identity.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3};
use timberline_format::{CellRecord, Error, GuidFilters, Guids, ModelRef};
use timberline_spatial::{Containment, Culler, DAabb, Frustum};

use super::conditions::{Found, Query};
use super::ray::Cast;
use super::reader::{CellWalk, Reader};

#[derive(Clone, Copy)]
enum Region<'a> {
    Box(DAabb),
    Sphere(DVec3, f64),
    Frustum(&'a Frustum),
}

impl Region<'_> {
    fn touches(&self, aabb: &DAabb) -> bool {
        match *self {
            Self::Box(region) => region.intersects(aabb),
            Self::Sphere(center, radius_m) => aabb.distance(center) <= radius_m,
            Self::Frustum(frustum) => frustum.classify(aabb) != Containment::Outside,
        }
    }
}

impl<'a> Query<'a> {
    /// All of them.
    pub fn all(self) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        self.in_frustum(Frustum::EVERYTHING)
    }

    /// Those whose bounds touch a box.
    pub fn in_box(self, aabb: DAabb) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        let mut reader = Reader::new(self);
        std::iter::from_fn(move || reader.next_in(Region::Box(aabb)))
    }

    /// A height that none of them exceeds within a box. It reads no cells.
    pub(super) fn top_m(self, aabb: DAabb) -> Result<f64, Error> {
        let mut reader = Reader::new(self);
        while reader.open_next_page(Region::Box(aabb)).is_some() {}
        let reaches = reader.walk.cells.iter().map(|cell| cell.reach.get()).filter(|reach| aabb.intersects(reach));
        reader.errors.pop().map_or(Ok(reaches.fold(f64::MIN, |top_m, reach| top_m.max(reach.max.z))), Err)
    }

    /// Those whose bounds touch a sphere.
    pub fn in_sphere(self, center: DVec3, radius_m: f64) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        let mut reader = Reader::new(self);
        std::iter::from_fn(move || reader.next_in(Region::Sphere(center, radius_m)))
    }

    /// Those whose bounds are not wholly behind one of a frustum's planes, found by the renderer's cull.
    pub fn in_frustum(self, frustum: Frustum) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        let mut reader = Reader::new(self);
        std::iter::from_fn(move || reader.next_in(Region::Frustum(&frustum)))
    }

    /// Those whose full mesh a ray meets, from either side, the nearest first. It passes through the holes of cut-outs.
    pub fn along_ray(self, origin: DVec3, direction: DVec3) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        Cast::new(Reader::new(self), origin, direction)
    }

    /// How far along a ray it first meets a model that is not among the placements, such as a procedural tree.
    pub fn ray_to_model(
        self,
        model: ModelRef,
        transform: &DAffine3,
        origin: DVec3,
        direction: DVec3,
    ) -> Result<Option<f64>, Error> {
        Cast::new(Reader::new(self), origin, direction).only(model, transform)
    }

    /// The one with this GUID.
    pub fn with_guid(self, guid: u64) -> impl Iterator<Item = Result<Found, Error>> + 'a {
        let mut reader = Reader::new(self);
        std::iter::once_with(move || reader.find_guids(&BTreeSet::from([guid])).0).flatten()
    }

    /// All the rows of a source that have this id. For a source without ids it is the row's number.
    pub fn with_id(self, source: &str, id: &str) -> impl Iterator<Item = Result<Found, Error>> + use<'a> {
        let (mut reader, guids, id) = (Reader::new(self), Guids::new(source), id.to_owned());
        let batches = std::iter::successors(Some(0..2_u32), |last| Some(last.end..last.end.checked_mul(8)?));
        let search = move |more: &mut bool, repeats: std::ops::Range<u32>| {
            let guids: BTreeSet<_> = more.then(|| repeats.map(|it| guids.of_id(id.as_bytes(), it)).collect())?;
            let (found, exist) = reader.find_guids(&guids);
            *more = exist >= guids.len();
            Some(found)
        };
        batches.scan(true, search).flatten()
    }
}

impl Reader<'_> {
    /// Adds to the walk what its next page lists in a region. `None` if it has no page left.
    fn open_next_page(&mut self, region: Region<'_>) -> Option<()> {
        let (file, parent) = self.walk.pages.pop()?;
        let page = self.page(&file, parent);
        let wanted = |key, reach: &DAabb| self.query.is_searched(key) && region.touches(reach);
        page.iter().for_each(|page| self.walk.add(page, wanted));
        Some(())
    }

    fn next_in(&mut self, region: Region<'_>) -> Option<Result<Found, Error>> {
        loop {
            if let Some(error) = self.errors.pop() {
                return Some(Err(error));
            }
            if let Some(placement) = self.candidates.pop() {
                let open = self.open.clone()?;
                let found = self.accept(&open, placement, |bounds| region.touches(bounds));
                if found.is_some() {
                    return found.map(Ok);
                }
            } else if let Some(record) = self.walk.cells.pop() {
                self.open_in(&record, region);
            } else {
                self.open_next_page(region)?;
            }
        }
    }

    fn open_in(&mut self, record: &CellRecord, region: Region<'_>) {
        self.open = self.cell(record);
        let Some(cell) = self.open.as_ref().map(|open| &open.cell) else { return };
        let tree = cell.tree();
        if let Region::Frustum(frustum) = region {
            let mut runs = Vec::new();
            Culler::default().cull(&tree, cell.origin(), frustum, &mut runs);
            self.candidates.extend(runs.iter().flat_map(|run| run.items()));
        } else {
            let mut search = tree.search();
            let next = || search.next(&tree, |&aabb| region.touches(&DAabb::from(aabb).translated(cell.origin())));
            self.candidates.extend(std::iter::from_fn(next));
        }
    }

    /// Also says how many exist, whatever the query's conditions.
    fn find_guids(&mut self, guids: &BTreeSet<u64>) -> (Vec<Result<Found, Error>>, usize) {
        let (mut found, mut exist) = (Vec::new(), 0);
        let mut walk = CellWalk::new(&self.query);
        while let Some((file, parent)) = walk.pages.pop() {
            let Some(page) = self.page(&file, parent) else { continue };
            walk.pages.extend(page.pages().map(|(file, node)| (file, Some(node.key))));
            let filters = self.read(&page.guids, GuidFilters::read);
            let may_hold = |index| guids.iter().any(|&guid| filters.as_ref().is_none_or(|it| it.may_hold(index, guid)));
            let cells =
                page.cells.iter().enumerate().filter(|&(index, record)| record.key.level == 0 && may_hold(index));
            walk.cells.extend(cells.map(|(_, record)| record));
        }
        for record in &walk.cells {
            let Some(open) = self.cell(record) else { continue };
            for placement in (0..open.cell.len()).filter(|&placement| guids.contains(&open.cell.guid(placement))) {
                exist += 1;
                found.extend(self.accept(&open, placement, |_| true).map(Ok));
            }
        }
        found.extend(self.errors.drain(..).map(Err));
        (found, exist)
    }
}
