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
use crate::workload::{SIZE_PX, YAWS, cameras, read};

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

/// All that a renderer asks of the scene for one view: streaming, the cull, LODs, and the sorted draw list.
pub struct DrawLists {
    manager: PlacementsManager,
    clock: Arc<FrameClock>,
    resources: Resources,
    detail: Detail,
    list: DrawList,
}

impl DrawLists {
    /// For the world in a folder.
    pub fn new(folder: &Path) -> Self {
        let (clock, mut options) = (Arc::<FrameClock>::default(), Options::default());
        options.clock = clock.clone();
        let mut manager = PlacementsManager::new(&World::open_with(folder, options).expect("just written"));
        manager.set_max_threads(1);
        Self { manager, clock, resources: Resources::default(), detail: Detail::default(), list: DrawList::default() }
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

    /// As it turns once around, the camera goes east and comes back, `step_m` a frame.
    pub fn work(mut self, step_m: f64) -> Work {
        for camera in cameras().chain(cameras()) {
            self.frame(&camera, step_m);
            while !self.manager.is_settled() {
                self.manager.world().wait(Duration::from_secs(1));
                self.frame(&camera, step_m);
            }
        }
        Box::new(move |camera| self.frame(camera, step_m))
    }

    fn frame(&mut self, camera: &Camera, step_m: f64) -> usize {
        let mut camera = *camera;
        camera.eye.x += camera.forward.angle_between(DVec3::Y) / std::f64::consts::TAU * YAWS as f64 * step_m;
        self.clock.0.fetch_add(1, Relaxed);
        let views = [View::camera(&camera, SIZE_PX)];
        let mut frame = Frame::new(camera, &views, &mut self.resources);
        frame.detail = self.detail;
        self.manager.prepare_scene(&mut frame);
        self.resources.accept_all();
        self.list.clear();
        self.manager.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut self.list);
        let list = std::hint::black_box(&self.list);
        list.visible() as usize + list.ranges().iter().map(|range| range.count as usize).sum::<usize>()
    }
}
