//! Axis-aligned boxes, in both precisions.

use glam::{Affine3A, DAffine3, DVec3, Vec3};

macro_rules! aabb {
    ($(#[$doc:meta])* $name:ident, $vec:ident, $scalar:ident, $affine:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name {
            /// The least corner.
            pub min: $vec,
            /// The greatest corner.
            pub max: $vec,
        }

        impl $name {
            /// Holds nothing; the identity of [`union`](Self::union).
            pub const EMPTY: Self = Self { min: $vec::INFINITY, max: $vec::NEG_INFINITY };

            /// The box between two corners.
            #[inline]
            pub const fn new(min: $vec, max: $vec) -> Self {
                Self { min, max }
            }

            /// The least box around `points`.
            pub fn around(points: impl IntoIterator<Item = $vec>) -> Self {
                points.into_iter().fold(Self::EMPTY, |all, point| all.union(Self::new(point, point)))
            }

            /// True if no point lies in the box.
            #[inline]
            pub fn is_empty(&self) -> bool {
                !self.min.cmple(self.max).all()
            }

            /// The middle.
            #[inline]
            pub fn center(&self) -> $vec {
                (self.min + self.max) * 0.5
            }

            /// The lengths of the edges.
            #[inline]
            pub fn size(&self) -> $vec {
                self.max - self.min
            }

            /// The least box around both.
            #[inline]
            #[must_use]
            pub fn union(&self, other: Self) -> Self {
                Self::new(self.min.min(other.min), self.max.max(other.max))
            }

            /// The box with each face moved out by `margin`.
            #[inline]
            #[must_use]
            pub fn grown(&self, margin: $scalar) -> Self {
                Self::new(self.min - margin, self.max + margin)
            }

            /// The box moved by `offset`.
            #[inline]
            #[must_use]
            pub fn translated(&self, offset: $vec) -> Self {
                Self::new(self.min + offset, self.max + offset)
            }

            /// The least axis-aligned box around the transformed one.
            #[inline]
            #[must_use]
            pub fn transformed(&self, transform: &$affine) -> Self {
                if self.is_empty() {
                    return Self::EMPTY;
                }
                let center = transform.transform_point3(self.center());
                let half = self.size() * 0.5;
                let m = &transform.matrix3;
                let reach = $vec::from(m.x_axis.abs() * half.x + m.y_axis.abs() * half.y + m.z_axis.abs() * half.z);
                Self::new(center - reach, center + reach)
            }

            /// True if the boxes share a point.
            #[inline]
            pub fn intersects(&self, other: &Self) -> bool {
                self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
            }

            /// How far `point` is from the box; 0 inside it.
            #[inline]
            pub fn distance(&self, point: $vec) -> $scalar {
                (self.min - point).max(point - self.max).max($vec::ZERO).length()
            }

            /// The eight corners.
            pub fn corners(&self) -> [$vec; 8] {
                std::array::from_fn(|i| {
                    $vec::select(glam::BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min)
                })
            }

            /// The interval of `origin + t * direction`, for `t >= 0`, that lies in the box.
            #[inline]
            pub fn clip_ray(&self, origin: $vec, direction: $vec) -> Option<($scalar, $scalar)> {
                let (mut enter, mut leave) = (0.0 as $scalar, $scalar::INFINITY);
                for axis in 0..3 {
                    let (low, high) = (self.min[axis] - origin[axis], self.max[axis] - origin[axis]);
                    if direction[axis] == 0.0 {
                        if low > 0.0 || high < 0.0 {
                            return None;
                        }
                    } else {
                        let (a, b) = (low / direction[axis], high / direction[axis]);
                        enter = enter.max(a.min(b));
                        leave = leave.min(a.max(b));
                    }
                }
                (enter <= leave && !self.is_empty()).then_some((enter, leave))
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::EMPTY
            }
        }
    };
}

aabb!(
    /// A box in a model's or a cell's own space.
    Aabb, Vec3, f32, Affine3A
);
aabb!(
    /// A box in world space.
    DAabb, DVec3, f64, DAffine3
);

impl From<Aabb> for DAabb {
    fn from(aabb: Aabb) -> Self {
        Self::new(aabb.min.as_dvec3(), aabb.max.as_dvec3())
    }
}
