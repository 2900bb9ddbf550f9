//! A rectangle of a large map, in memory.

use std::ops::{Index, IndexMut};

use glam::{DVec2, IVec2, UVec2, Vec2, Vec4};
use timberline_import::raster::Plane;

/// Columns and rows from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub first: UVec2,
    pub last: UVec2,
}

impl Region {
    pub fn whole(size: UVec2) -> Self {
        Self { first: UVec2::ZERO, last: size - 1 }
    }

    /// What interpolation within a box reads, with `margin` more values on each side.
    pub fn around([min, max]: [DVec2; 2], margin: u32) -> Self {
        Self { first: min.as_uvec2(), last: max.as_uvec2().saturating_add(UVec2::ONE) }.grown(margin)
    }

    pub fn size(self) -> UVec2 {
        self.last - self.first + 1
    }

    pub fn grown(self, margin: u32) -> Self {
        Self {
            first: self.first.saturating_sub(UVec2::splat(margin)),
            last: self.last.saturating_add(UVec2::splat(margin)),
        }
    }

    /// The part that lies on a map of this size, or else the nearest of the map's edge.
    pub fn clipped(self, size: UVec2) -> Self {
        Self { first: self.first.min(size - 1), last: self.last.min(size - 1) }
    }

    /// The region in a map with twice as many values each way.
    pub fn doubled(self) -> Self {
        Self { first: self.first * 2, last: self.last * 2 }
    }

    pub fn contains(self, at: UVec2) -> bool {
        at.cmpge(self.first).all() && at.cmple(self.last).all()
    }

    /// Row after row.
    pub fn positions(self) -> impl Iterator<Item = UVec2> {
        (self.first.y..=self.last.y).flat_map(move |y| (self.first.x..=self.last.x).map(move |x| UVec2::new(x, y)))
    }

    /// Squares of at most `edge` that tile it.
    pub fn blocks(self, edge: u32) -> Vec<Self> {
        let firsts =
            Self::whole(self.size().map(|length| length.div_ceil(edge))).positions().map(|at| self.first + at * edge);
        firsts.map(|first| Self { first, last: (first + edge - 1).min(self.last) }).collect()
    }
}

/// The values of a region, addressed as in the whole map. Where it ends with the map, its edge repeats as the map's does.
#[derive(Clone, Debug)]
pub(crate) struct Window<T> {
    pub first: UVec2,
    pub plane: Plane<T>,
}

impl<T: Copy + Send + Sync> Window<T> {
    pub fn from_fn(region: Region, mut value: impl FnMut(UVec2) -> T) -> Self {
        let mut values = Vec::with_capacity(region.size().element_product() as usize);
        for y in region.first.y..=region.last.y {
            values.extend((region.first.x..region.last.x + 1).map(|x| value(UVec2::new(x, y))));
        }
        Self { first: region.first, plane: Plane::new(region.size(), values) }
    }

    pub fn region(&self) -> Region {
        Region { first: self.first, last: self.first + self.plane.size() - 1 }
    }

    pub fn part(&self, region: Region) -> Self {
        Self::from_fn(region, |at| self[at])
    }

    #[inline]
    pub fn clamped(&self, at: IVec2) -> T {
        self.plane.clamped(at - self.first.as_ivec2())
    }

    #[inline]
    pub fn corners(&self, at: UVec2) -> [T; 4] {
        self.plane.corners((at - self.first).as_ivec2())
    }

    #[inline]
    pub fn bilinear<V>(&self, at: Vec2, decode: impl Fn(T) -> V) -> V
    where
        V: std::ops::Add<Output = V> + std::ops::Mul<f32, Output = V>,
    {
        self.plane.bilinear(at - self.first.as_vec2(), decode)
    }

    /// The values from `first` to the column `last_x`.
    #[inline]
    pub fn row(&self, first: UVec2, last_x: u32) -> &[T] {
        let at = first - self.first;
        &self.plane.values()[(at.y * self.plane.size().x + at.x) as usize..][..=(last_x - first.x) as usize]
    }

    /// A square of `edge` values each way, in rows.
    pub fn square(&self, first: UVec2, edge: u32) -> Vec<T> {
        Region { first, last: first + edge - 1 }.positions().map(|at| self.clamped(at.as_ivec2())).collect()
    }

    /// A region of the map that has every second value each way, each averaged with its neighbours by a tent filter.
    pub fn halved(&self, region: Region, decode: impl Fn(T) -> Vec4, encode: impl Fn(Vec4) -> T) -> Self {
        Self::from_fn(region, |at| {
            let taps = (0..9).map(|i| IVec2::new(i % 3 - 1, i / 3 - 1)).map(|step| {
                decode(self.clamped(at.as_ivec2() * 2 + step)) * ((2 - step.abs()).element_product() as f32 / 16.0)
            });
            encode(taps.sum())
        })
    }
}

impl Window<f32> {
    #[inline]
    pub fn bicubic(&self, at: DVec2) -> f32 {
        self.plane.bicubic(at - self.first.as_dvec2())
    }

    #[inline]
    pub fn gradient(&self, at: UVec2) -> Vec2 {
        self.plane.gradient(at - self.first)
    }
}

impl<T> Index<UVec2> for Window<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: UVec2) -> &T {
        &self.plane[at - self.first]
    }
}

impl<T> IndexMut<UVec2> for Window<T> {
    #[inline]
    fn index_mut(&mut self, at: UVec2) -> &mut T {
        &mut self.plane[at - self.first]
    }
}
