//! Rays against triangles, best first: nothing beyond a hit is opened until the next one is asked for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use glam::{DAffine3, DVec3, Vec3};
use timberline_format::{
    CellKey, CellRecord, ClusterPage, Error, FileRef, Hierarchy, ModelRef, ModelSet, Part, read_mesh, read_texture,
};
use timberline_scene::{Material, Mesh, Texture};
use timberline_spatial::{Aabb, Curve, DAabb};

use super::conditions::Found;
use super::cutout;
use super::reader::{Cache, OpenCell, Reader};

enum Step {
    Page(FileRef, Option<CellKey>),
    Cell(Box<CellRecord>),
    Placement(Rc<OpenCell>, u32),
    Hit(Box<Found>),
}

pub(super) struct Cast<'a> {
    reader: Reader<'a>,
    origin: DVec3,
    direction: DVec3,
    /// About the origin.
    pub curve: Curve,
    /// The bits of each step's least distance, which order as it does, and its index in `steps`.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    steps: Vec<Option<Step>>,
    meshes: Cache<Mesh>,
    hierarchies: Cache<Hierarchy>,
    textures: Cache<Texture>,
}

impl<'a> Cast<'a> {
    pub fn new(reader: Reader<'a>, origin: DVec3, direction: DVec3) -> Self {
        let top = reader.query.index.top;
        let mut cast = Self {
            curve: Curve::new(reader.query.index.description.settings.planet_radius_m(), origin),
            reader,
            origin,
            direction: direction.normalize_or_zero(),
            queue: BinaryHeap::new(),
            steps: Vec::new(),
            meshes: Cache::default(),
            hierarchies: Cache::default(),
            textures: Cache::default(),
        };
        if cast.direction != DVec3::ZERO && origin.is_finite() {
            cast.push(0.0, Step::Page(top, None));
            for record in std::mem::take(&mut cast.reader.walk.cells) {
                cast.push_if_met(&record.reach.get(), || Step::Cell(Box::new(record)));
            }
        }
        cast
    }

    fn push(&mut self, distance_m: f64, step: Step) {
        self.queue.push(Reverse((distance_m.abs().to_bits(), self.steps.len())));
        self.steps.push(Some(step));
    }

    fn push_if_met(&mut self, aabb: &DAabb, step: impl FnOnce() -> Step) {
        if let Some((enter, _)) = self.curve.bend_box(aabb).clip_ray(self.origin, self.direction) {
            self.push(enter, step());
        }
    }

    fn page(&mut self, file: &FileRef, parent: Option<CellKey>) -> Option<()> {
        let page = self.reader.page(file, parent)?;
        for (file, node) in page.pages() {
            if self.reader.query.is_searched(node.key) {
                self.push_if_met(&node.reach.get(), || Step::Page(file, Some(node.key)));
            }
        }
        for record in &page.cells {
            if record.key.level == 0 && self.reader.query.is_searched(record.key) {
                self.push_if_met(&record.reach.get(), || Step::Cell(Box::new(*record)));
            }
        }
        Some(())
    }

    fn cell(&mut self, record: &CellRecord) -> Option<()> {
        let open = self.reader.cell(record)?;
        let (tree, origin, direction) = (open.cell.tree(), self.origin, self.direction);
        let curve = self.curve;
        let in_world = |aabb| DAabb::from(aabb).translated(open.cell.origin());
        let mut search = tree.search();
        while let Some(item) =
            search.next(&tree, |&aabb| curve.bend_box(&in_world(aabb)).clip_ray(origin, direction).is_some())
        {
            self.push_if_met(&in_world(tree.item_bounds(item)), || Step::Placement(open.clone(), item));
        }
        Some(())
    }

    fn placement(&mut self, open: &OpenCell, placement: u32) -> Option<()> {
        let mut found = self.reader.accept(open, placement, |_| true)?;
        let distance_m = self.model(found.model, &found.transform)?;
        found.distance_m = Some(distance_m);
        self.push(distance_m, Step::Hit(Box::new(found)));
        Some(())
    }

    /// The distance to one placed model, apart from the search.
    pub fn only(&mut self, model: ModelRef, transform: &DAffine3) -> Result<Option<f64>, Error> {
        let distance_m = self.model(model, transform);
        self.reader.errors.pop().map_or(Ok(distance_m), Err)
    }

    fn model(&mut self, model: ModelRef, transform: &DAffine3) -> Option<f64> {
        let named = self.reader.set(&model.set)?;
        let lod = &named.set.models.get(model.index as usize)?.lods[0];
        let file = named.set.meshes[lod.mesh as usize];
        let mesh =
            self.meshes.get(&file).or_else(|| Some(self.meshes.keep(&file, self.reader.read(&file, read_mesh)?)))?;
        let Some(hierarchy) = &named.set.hierarchy else {
            return self.parts((&model.set, &named.set), &mesh, &lod.parts, transform);
        };
        let is_blended = |part: &&Part| named.set.materials[part.material as usize].to_material().alpha.is_blended();
        let blended: Vec<_> = lod.parts.iter().filter(is_blended).copied().collect();
        let hits =
            [self.parts((&model.set, &named.set), &mesh, &blended, transform), self.clusters(hierarchy, transform)];
        hits.into_iter().flatten().reduce(f64::min)
    }

    /// The distance to the full mesh of a dense model. Only the pages along the ray are read, up to the first hit.
    fn clusters(&mut self, file: &FileRef, transform: &DAffine3) -> Option<f64> {
        let known = self.hierarchies.get(file);
        let hierarchy =
            known.or_else(|| Some(self.hierarchies.keep(file, self.reader.read(file, Hierarchy::read)?)))?;
        let materials = self.reader.set(&hierarchy.materials)?;
        let (curve, origin, direction) = (self.curve, self.origin, self.direction);
        let enter_m = |aabb: Aabb| {
            let reach = curve.bend_box(&DAabb::from(aabb).transformed(transform)).grown(1e-6);
            Some(reach.clip_ray(origin, direction)?.0)
        };
        let groups = hierarchy.groups.iter().filter(|group| group.has_leaves);
        let mut met: Vec<_> = groups.filter_map(|group| Some((enter_m(group.aabb())?, group))).collect();
        met.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut nearest_m = f64::INFINITY;
        for (start_m, group) in met {
            if start_m > nearest_m {
                break;
            }
            let ClusterPage { mesh, clusters } = self.reader.read(&group.page, |it| Hierarchy::read_page(group, it))?;
            let leaves = clusters.iter().filter(|it| it.source.is_none() && enter_m(it.bounds).is_some());
            let parts: Vec<_> = leaves.map(|cluster| cluster.part).collect();
            let found_m = self.parts((&hierarchy.materials, &materials.set), &mesh, &parts, transform);
            nearest_m = found_m.map_or(nearest_m, |found_m| found_m.min(nearest_m));
        }
        nearest_m.is_finite().then_some(nearest_m)
    }

    /// The distance to some parts of a mesh, whose materials are in `set`.
    fn parts(
        &mut self,
        (file, set): (&FileRef, &ModelSet),
        mesh: &Mesh,
        parts: &[Part],
        transform: &DAffine3,
    ) -> Option<f64> {
        // Vertices go to the ray and not the other way, since a flattened placement has no inverse.
        let positions = mesh.positions();
        let start = transform.translation - self.origin;
        let curve = self.curve.translated(-self.origin);
        let corner =
            |index: u32| curve.bend(transform.matrix3 * Vec3::from(positions[index as usize]).as_dvec3() + start);
        let mut nearest_m = f64::INFINITY;
        for part in parts {
            let Some((triangles, material)) =
                mesh.triangles(part.triangles()).zip(set.materials.get(part.material as usize))
            else {
                self.reader.blame(file, "a part reaches past the end of its mesh or its materials");
                return None;
            };
            let material = material.to_material();
            for triangle in triangles {
                let hit = meet(self.direction, triangle.map(corner)).filter(|&(distance_m, _)| distance_m < nearest_m);
                let Some((distance_m, weights)) = hit else { continue };
                if self.is_there(set, &material, mesh, triangle, weights.as_vec3()) {
                    nearest_m = distance_m;
                }
            }
        }
        nearest_m.is_finite().then_some(nearest_m)
    }

    /// False where a material's alpha cuts a triangle away.
    fn is_there(
        &mut self,
        set: &ModelSet,
        material: &Material<u32>,
        mesh: &Mesh,
        triangle: [u32; 3],
        weights: Vec3,
    ) -> bool {
        let cutoff = cutout::cutoff(material);
        if cutoff <= 0.0 {
            return true;
        }
        let sharpest = material.base_color_map.and_then(|map| set.textures[map.texture as usize].levels.last());
        let texture = sharpest.and_then(|level| {
            let file = &level.file;
            self.textures.get(file).or_else(|| Some(self.textures.keep(file, self.reader.read(file, read_texture)?)))
        });
        let corners = triangle.map(|index| mesh.vertex(index));
        cutout::alpha(material, texture.as_deref(), corners, weights) >= cutoff
    }
}

/// How far along a ray from the origin a triangle lies, and the barycentric weights of that point. Neighbours compute
/// the same volume for the edge that they share, so no ray slips between them.
fn meet(direction: DVec3, [a, b, c]: [DVec3; 3]) -> Option<(f64, DVec3)> {
    let volumes = DVec3::new(direction.dot(b.cross(c)), direction.dot(c.cross(a)), direction.dot(a.cross(b)));
    let inside = volumes.min_element() >= 0.0 || volumes.max_element() <= 0.0;
    let distance = (a * volumes.x + b * volumes.y + c * volumes.z).dot(direction) / volumes.element_sum();
    (inside && distance >= 0.0).then(|| (distance, volumes / volumes.element_sum()))
}

impl Iterator for Cast<'_> {
    type Item = Result<Found, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(error) = self.reader.errors.pop() {
                return Some(Err(error));
            }
            let Reverse((_, index)) = self.queue.pop()?;
            match self.steps[index].take()? {
                Step::Page(file, parent) => self.page(&file, parent),
                Step::Cell(record) => self.cell(&record),
                Step::Placement(open, placement) => self.placement(&open, placement),
                Step::Hit(found) => return Some(Ok(*found)),
            };
        }
    }
}
