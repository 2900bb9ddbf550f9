//! Timberline's ways of culling, as contenders.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use glam::DVec3;
use timberline_format::{Below, Cell, CellKey, FileRef, Index, Page};
use timberline_scene::*;
use timberline_spatial::{Containment, Culler, DAabb, Frustum, Run};
use timberline_world::{Clock, Options, PlacementsManager, World};

use crate::contest::Work;
use crate::course::SIZE_PX;
use crate::workload::read;

struct Node {
    reach: DAabb,
    /// Each with the number of its first placement.
    cells: Vec<(u32, Cell)>,
    children: Vec<Self>,
}

/// The peers' job: with the whole world in memory, list the numbers of the placements in view.
pub struct Indices {
    roots: Vec<Node>,
}

struct Loader<'a> {
    folder: &'a Path,
    placements: u32,
}

impl Loader<'_> {
    fn page(&mut self, file: &FileRef, parent: Option<CellKey>) -> Vec<Node> {
        let page = read(self.folder, file, |file| Page::read(file, parent));
        (0..page.roots).map(|root| self.node(&page, root)).collect()
    }

    fn node(&mut self, page: &Page, index: u32) -> Node {
        let node = &page.nodes[index as usize];
        let mut cells = Vec::new();
        for record in node.cells.clone().map(|cell| &page.cells[cell as usize]).filter(|record| record.key.level == 0) {
            cells.push((self.placements, read(self.folder, &record.file, Cell::read)));
            self.placements += record.placements;
        }
        let children = match &node.below {
            Below::Nodes(nodes) => nodes.clone().map(|child| self.node(page, child)).collect(),
            Below::Page(file) => self.page(file, Some(node.key)),
        };
        Node { reach: node.reach.get(), cells, children }
    }
}

fn visit(nodes: &[Node], frustum: &Frustum, cell: &mut impl FnMut(u32, &Cell)) {
    for node in nodes.iter().filter(|node| frustum.classify(&node.reach) != Containment::Outside) {
        node.cells.iter().for_each(|(first, it)| cell(*first, it));
        visit(&node.children, frustum, cell);
    }
}

impl Indices {
    /// For the world in a folder.
    pub fn new(folder: &Path) -> Self {
        Self { roots: Loader { folder, placements: 0 }.page(&Index::open(folder).expect("just written").top, None) }
    }

    /// On one thread.
    pub fn work(self) -> Work {
        let (culler, mut runs, mut indices) = (Culler::default(), Vec::<Run>::new(), Vec::new());
        Box::new(move |camera| {
            let (frustum, mut count) = (View::camera(camera, SIZE_PX).frustum, 0);
            visit(&self.roots, &frustum, &mut |first, cell| {
                runs.clear();
                culler.cull(&cell.tree(), cell.origin(), &frustum, &mut runs);
                count = culler.write_indices(&runs, first, &mut indices, count);
            });
            std::hint::black_box(&indices[..count]).len()
        })
    }
}

/// Sixty frames make a second, so that the streamer sees the camera's speed as a game would have it.
#[derive(Default)]
struct FrameClock(AtomicU32);

impl Clock for FrameClock {
    fn now(&self) -> Duration {
        Duration::from_secs(1) / 60 * self.0.load(Relaxed)
    }
}

/// Where each cascade of the sun's shadow ends.
const CASCADE_ENDS_M: [f64; 4] = [30.0, 100.0, 320.0, 1000.0];
const CASCADE_TEXELS: f64 = 2048.0;

/// The view of a cascade: a box along the sun's rays, around a slice of the camera's frustum.
fn cascade(camera: &Camera, view: &View, index: usize) -> View {
    let to_sun = DVec3::new(-0.58, -0.58, 0.57).normalize();
    let end_m = CASCADE_ENDS_M[index];
    let start_m = index.checked_sub(1).map_or(0.0, |before| CASCADE_ENDS_M[before]);
    let half_width = camera.tan_half_fov() * f64::from(SIZE_PX[0]) / f64::from(SIZE_PX[1]);
    let corner = |[depth_m, right, up]: [f64; 3]| {
        let sideways = camera.right() * right * half_width + camera.up * up * camera.tan_half_fov();
        camera.eye + (camera.forward + sideways) * depth_m
    };
    let corners: [_; 8] =
        std::array::from_fn(|it| corner([[start_m, end_m][it & 1], [-1.0, 1.0][it >> 1 & 1], [-1.0, 1.0][it >> 2]]));
    let with_plane = |frustum: Frustum, inward: DVec3| {
        let outermost = corners.into_iter().min_by(|a, b| a.dot(inward).total_cmp(&b.dot(inward)));
        frustum.with_plane(inward, outermost.unwrap_or_default())
    };
    let (right, up) = to_sun.any_orthonormal_pair();
    let frustum = [right, -right, up, -up, to_sun].into_iter().fold(Frustum::EVERYTHING, with_plane);
    let mut cascade = view.derive(ViewKind::SunShadow(index as u32), frustum);
    cascade.texel_m = (2.0 * half_width * end_m / CASCADE_TEXELS) as f32;
    cascade
}

/// All that a renderer asks of the placements: streaming, the cull, LODs, and a sorted draw list for each view.
pub struct DrawLists {
    manager: PlacementsManager,
    clock: Arc<FrameClock>,
    resources: Resources,
    detail: Detail,
    cascades: usize,
    views: Vec<View>,
    list: DrawList,
}

impl DrawLists {
    /// For the world in a folder.
    pub fn new(folder: &Path) -> Self {
        let clock = Arc::<FrameClock>::default();
        let mut options = Options::default();
        options.clock = clock.clone();
        let mut manager = PlacementsManager::new(&World::open_with(folder, options).expect("just written"));
        manager.set_max_threads(1);
        Self {
            manager,
            clock,
            resources: Resources::default(),
            detail: Detail::default(),
            cascades: 0,
            views: Vec::new(),
            list: DrawList::default(),
        }
    }

    /// With cross-fades between LODs.
    pub fn fading(mut self) -> Self {
        self.detail.fade = true;
        self
    }

    /// Hands over ranges, as for `culling=gpu`.
    pub fn ranges(mut self) -> Self {
        self.detail.ranges = true;
        self
    }

    /// With four cascades of the sun's shadow, to 1,000 m. Their objects count as visible too.
    pub fn with_cascades(mut self) -> Self {
        self.cascades = CASCADE_ENDS_M.len();
        self
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.manager.world()
    }

    /// Loads what the start of a course shows. After that each frame waits for the loads that it has begun, as the rest of
    /// its sixtieth of a second would let it.
    pub fn work(mut self, course: &[Camera]) -> Work {
        self.frame(&course[0]);
        while !self.manager.is_settled() || self.world().stats().prefetching > 0 {
            self.frame(&course[0]);
        }
        Box::new(move |camera| self.frame(camera))
    }

    fn frame(&mut self, camera: &Camera) -> usize {
        self.clock.0.fetch_add(1, Relaxed);
        let view = View::camera(camera, SIZE_PX);
        self.views.clear();
        self.views.push(view);
        self.views.extend((0..self.cascades).map(|index| cascade(camera, &view, index)));
        let mut frame = Frame::new(*camera, &self.views, &mut self.resources);
        frame.detail = self.detail;
        self.manager.prepare_scene(&mut frame);
        self.resources.accept_all();
        let mut visible = 0;
        for index in 0..self.views.len() {
            self.list.clear();
            self.manager.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, index), &mut self.list);
            let list = std::hint::black_box(&self.list);
            visible += list.visible() as usize + list.ranges().iter().map(|range| range.count as usize).sum::<usize>();
        }
        let stats = self.world().stats();
        if stats.pending + stats.prefetching > 0 {
            self.world().wait(Duration::from_secs(1) / 60);
        }
        visible
    }
}
