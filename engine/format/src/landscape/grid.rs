//! The grid of height samples, and the two quad-trees over it.
//!
//! Level 0 has every sample, and each level above has every second sample of the one below. A *tile* is the unit of
//! streaming and a *patch* the unit of drawing. Samples past the north and east edges repeat the last one. The grid
//! is as fine as the finest part of the terrain; other parts may end at a coarser level.

use glam::{DVec2, UVec2, Vec4};

/// The quads along a tile's edge.
pub const TILE_QUADS: u32 = 128;
/// The samples along a tile's edge. Neighbours share those on their border.
pub const TILE_SAMPLES: u32 = TILE_QUADS + 1;
/// The quads along a patch's edge.
pub const PATCH_QUADS: u32 = 32;

/// A tile or a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// Its quads are `2^level` samples wide.
    pub level: u32,
    /// Counted from the south-west.
    pub at: UVec2,
}

impl Node {
    /// The four below it. Some may lie outside the grid.
    pub fn children(self) -> [Self; 4] {
        [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|step| Self { level: self.level - 1, at: self.at * 2 + step })
    }

    /// The one above it.
    #[must_use]
    pub fn parent(self) -> Self {
        Self { level: self.level + 1, at: self.at / 2 }
    }

    /// The one at a level that is no finer than its own, which covers it.
    #[inline]
    #[must_use]
    pub fn ancestor(self, level: u32) -> Self {
        Self { level, at: self.at >> (level - self.level) }
    }

    /// The patch that covers the same ground as this tile.
    #[must_use]
    pub fn as_patch(self) -> Self {
        Self { level: self.level + (TILE_QUADS / PATCH_QUADS).ilog2(), ..self }
    }

    /// Its south-west sample, if it is `quads` wide.
    pub fn first_sample(self, quads: u32) -> UVec2 {
        self.at * (quads << self.level)
    }
}

/// Where a terrain's samples lie.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Grid {
    /// The south-west sample.
    pub origin: [f64; 2],
    /// From one sample to the next.
    pub spacing_m: f64,
    /// How many there are, eastwards and northwards; at least two.
    pub samples: [u32; 2],
}

impl Grid {
    /// The most samples along an edge.
    pub const MAX_EDGE: u32 = 1 << 17;

    pub(crate) fn is_sound(&self) -> bool {
        self.samples.iter().all(|edge| (2..=Self::MAX_EDGE).contains(edge))
            && (1e-3..1e6).contains(&self.spacing_m)
            && self.origin.iter().all(|x| x.abs() < 1e9)
    }

    /// The north-east sample.
    pub fn last(&self) -> UVec2 {
        UVec2::from(self.samples) - 1
    }

    /// The grid of one level's samples, in which that level's tiles are of level 0.
    #[must_use]
    pub fn of_level(&self, level: u32) -> Self {
        let samples = self.last().map(|last| last.div_ceil(1 << level) + 1).into();
        Self { origin: self.origin, spacing_m: self.spacing_m * f64::from(1 << level), samples }
    }

    /// Where a sample lies.
    pub fn position(&self, sample: UVec2) -> DVec2 {
        DVec2::from(self.origin) + sample.as_dvec2() * self.spacing_m
    }

    /// A position in units of samples.
    pub fn locate(&self, position: DVec2) -> DVec2 {
        (position - DVec2::from(self.origin)) / self.spacing_m
    }

    /// True if the terrain reaches there.
    pub fn covers(&self, position: DVec2) -> bool {
        let at = self.locate(position);
        at.min_element() > -1e-6 && (at - self.last().as_dvec2()).max_element() < 1e-6
    }

    /// The quad at a position, or the nearest one, and how far across it the position is.
    pub fn quad_at(&self, position: DVec2) -> (UVec2, DVec2) {
        let at = self.locate(position).max(DVec2::ZERO).min(self.last().as_dvec2());
        let quad = at.as_uvec2().min(self.last() - 1);
        (quad, at - quad.as_dvec2())
    }

    /// The height within a quad whose corners, in the order south-west, south-east, north-west, north-east, have these
    /// heights; and its rise across the quad. As when it is drawn, a diagonal from the south-west splits it.
    #[inline]
    pub fn interpolate(corners: [f32; 4], across: DVec2) -> (f64, DVec2) {
        let [sw, se, nw, ne] = Vec4::from(corners).as_dvec4().to_array();
        let rise = if across.x >= across.y { DVec2::new(se - sw, ne - se) } else { DVec2::new(ne - nw, nw - sw) };
        (sw + rise.dot(across), rise)
    }

    /// The heights at the corners of a quad of level 0, where the quad of `level` around it is drawn with these.
    pub fn corners_within(&self, quad: UVec2, level: u32, coarse: [f32; 4]) -> [f32; 4] {
        let low = quad >> level << level;
        // The last quad of a row is drawn narrower, to end at the terrain's edge.
        let size = ((low + (1 << level)).min(self.last()) - low).as_dvec2();
        let corners = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];
        corners.map(|step| Self::interpolate(coarse, (quad + step - low).as_dvec2() / size).0 as f32)
    }

    /// How many nodes, each `quads` wide, a level has each way.
    pub fn count(&self, level: u32, quads: u32) -> UVec2 {
        self.last().map(|edge| edge.div_ceil(quads << level))
    }

    /// True if some of a node that is `quads` wide lies on the grid.
    pub fn has(&self, node: Node, quads: u32) -> bool {
        node.first_sample(quads).cmplt(self.last()).all()
    }

    /// The nodes of a level, in the order in which they are stored.
    pub fn nodes(&self, level: u32, quads: u32) -> impl Iterator<Item = Node> + use<> {
        let count = self.count(level, quads);
        (0..count.y).flat_map(move |y| (0..count.x).map(move |x| Node { level, at: UVec2::new(x, y) }))
    }

    /// A node's index in the order of [`nodes`](Self::nodes).
    pub fn index(&self, node: Node, quads: u32) -> usize {
        (node.at.y * self.count(node.level, quads).x + node.at.x) as usize
    }

    /// The south-west and north-east corners of the part of a node that lies on the grid.
    pub fn corners(&self, node: Node, quads: u32) -> [DVec2; 2] {
        let first = node.first_sample(quads);
        [self.position(first), self.position((first + (quads << node.level)).min(self.last()))]
    }

    /// The level that has a single tile.
    pub fn top_tile_level(&self) -> u32 {
        self.count(0, TILE_QUADS).max_element().next_power_of_two().ilog2()
    }

    /// That tile.
    pub fn top_tile(&self) -> Node {
        Node { level: self.top_tile_level(), at: UVec2::ZERO }
    }

    /// The patch that covers that tile.
    pub fn top_patch(&self) -> Node {
        self.top_tile().as_patch()
    }

    /// The nodes of a level, each `quads` wide, that a rectangle touches.
    pub fn nodes_within(&self, [min, max]: [DVec2; 2], level: u32, quads: u32) -> impl Iterator<Item = Node> + use<> {
        let touches = min.cmple(self.position(self.last())).all() && max.cmpge(self.origin.into()).all();
        let [first, last] = [min, max].map(|corner| self.quad_at(corner).0 / (quads << level));
        let rows = (first.y..=last.y).filter(move |_| touches);
        rows.flat_map(move |y| (first.x..=last.x).map(move |x| Node { level, at: UVec2::new(x, y) }))
    }
}
