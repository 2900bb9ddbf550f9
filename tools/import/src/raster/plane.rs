//! Two-dimensional arrays.

use std::ops::{Index, IndexMut};

use glam::{DVec2, IVec2, UVec2, Vec2};
use rayon::prelude::*;

/// Values in rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Plane<T> {
    size: UVec2,
    values: Vec<T>,
}

impl<T: Copy + Send + Sync> Plane<T> {
    /// # Panics
    /// Unless there is at least one value, and as many as `size` says.
    pub fn new(size: UVec2, values: Vec<T>) -> Self {
        assert!(!values.is_empty() && values.len() == size.x as usize * size.y as usize);
        Self { size, values }
    }

    /// The same value everywhere.
    pub fn filled(size: UVec2, value: T) -> Self {
        Self::new(size, vec![value; size.x as usize * size.y as usize])
    }

    /// Computes every value, in parallel.
    pub fn from_fn(size: UVec2, value: impl Fn(UVec2) -> T + Sync) -> Self {
        let mut plane = Self::filled(size, value(UVec2::ZERO));
        plane.values.par_chunks_mut(size.x as usize).enumerate().for_each(|(y, row)| {
            (0..).zip(row).for_each(|(x, slot)| *slot = value(UVec2::new(x, y as u32)));
        });
        plane
    }

    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// Row after row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Row after row.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The value at a position, or the nearest one.
    #[inline]
    pub fn clamped(&self, at: IVec2) -> T {
        self[at.max(IVec2::ZERO).as_uvec2().min(self.size - 1)]
    }

    /// The values at a position and at its neighbours in the next column, the next row, and both.
    #[inline]
    pub fn corners(&self, at: IVec2) -> [T; 4] {
        [self.clamped(at), self.clamped(at + IVec2::X), self.clamped(at + IVec2::Y), self.clamped(at + IVec2::ONE)]
    }

    /// Interpolates linearly between the numbers that values stand for. Values lie at whole coordinates.
    #[inline]
    pub fn bilinear<V>(&self, at: Vec2, decode: impl Fn(T) -> V) -> V
    where
        V: std::ops::Add<Output = V> + std::ops::Mul<f32, Output = V>,
    {
        let at = at.max(Vec2::ZERO).min(self.size.as_vec2());
        let [a, b, c, d] = self.corners(at.as_ivec2()).map(decode);
        let Vec2 { x, y } = at - at.as_ivec2().as_vec2();
        (a * (1.0 - x) + b * x) * (1.0 - y) + (c * (1.0 - x) + d * x) * y
    }
}

impl Plane<f32> {
    /// Interpolates with Catmull-Rom splines, which pass through the values and keep summits.
    #[inline]
    pub fn bicubic(&self, at: DVec2) -> f32 {
        let at = at.max(DVec2::ZERO).min((self.size - 1).as_dvec2());
        let cell = at.as_ivec2();
        let within = (at - cell.as_dvec2()).as_vec2();
        if within == Vec2::ZERO {
            return self.clamped(cell);
        }
        let spline = |t: f32, [a, b, c, d]: [f32; 4]| {
            b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)))
        };
        let value = |dx, dy| self.clamped(cell + IVec2::new(dx, dy));
        let row = |dy| spline(within.x, [value(-1, dy), value(0, dy), value(1, dy), value(2, dy)]);
        spline(within.y, [row(-1), row(0), row(1), row(2)])
    }

    /// The rise from one value to the next, each way.
    #[inline]
    pub fn gradient(&self, at: UVec2) -> Vec2 {
        let low = at.saturating_sub(UVec2::ONE);
        let high = (at + 1).min(self.size - 1);
        let rise_x = self[at.with_x(high.x)] - self[at.with_x(low.x)];
        let rise_y = self[at.with_y(high.y)] - self[at.with_y(low.y)];
        Vec2::new(rise_x, rise_y) / (high - low).max(UVec2::ONE).as_vec2()
    }
}

impl<T> Index<UVec2> for Plane<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: UVec2) -> &T {
        &self.values[at.y as usize * self.size.x as usize + at.x as usize]
    }
}

impl<T> IndexMut<UVec2> for Plane<T> {
    #[inline]
    fn index_mut(&mut self, at: UVec2) -> &mut T {
        &mut self.values[at.y as usize * self.size.x as usize + at.x as usize]
    }
}
