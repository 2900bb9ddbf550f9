//! Polygons with holes.

use glam::DVec2;
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::float::simplify::SimplifyShape;
use i_overlay::float::single::SingleFloatOverlay;
use i_overlay::mesh::float::outline::offset::OutlineOffset;
use i_overlay::mesh::float::stroke::offset::StrokeOffset;
use i_overlay::mesh::float::style::{LineCap, LineJoin, OutlineStyle, StrokeStyle};
use serde::{Deserialize, Serialize};

use super::{Rectangle, bounds};

/// The angle of one side of a round corner, in radians.
const ROUND: f64 = 0.45;

type Ring = Vec<[f64; 2]>;

/// Polygons that do not cross. Each is an outer ring, counter-clockwise, and then its holes, clockwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Area(Vec<Vec<Ring>>);

fn points(ring: &Ring) -> &[DVec2] {
    bytemuck::cast_slice(ring)
}

/// Of a ring that does not repeat its first point.
pub(crate) fn edges(ring: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> + '_ {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

/// Above 0 for a ring that runs counter-clockwise.
fn signed_m2(ring: &[DVec2]) -> f64 {
    edges(ring).map(|(from, to)| (from - ring[0]).perp_dot(to - ring[0])).sum::<f64>() / 2.0
}

/// Where an edge crosses a line of constant y. An end on the line counts as below it.
pub(crate) fn crossing_x((from, to): (DVec2, DVec2), y: f64) -> Option<f64> {
    ((from.y > y) != (to.y > y)).then(|| from.x + (y - from.y) / (to.y - from.y) * (to.x - from.x))
}

pub(crate) fn encloses(ring: &[DVec2], point: DVec2) -> bool {
    edges(ring).filter(|&edge| crossing_x(edge, point.y).is_some_and(|x| x > point.x)).count() % 2 == 1
}

impl Area {
    /// What lies within an odd number of some rings, which may wind either way and cross.
    pub fn new(rings: &[Vec<DVec2>]) -> Self {
        let rings: Vec<Ring> = rings.iter().map(|ring| bytemuck::cast_slice(ring).to_vec()).collect();
        Self(rings.simplify_shape(FillRule::EvenOdd))
    }

    pub fn rectangle([min, max]: Rectangle) -> Self {
        Self(vec![vec![vec![min.into(), [max.x, min.y], max.into(), [min.x, max.y]]]])
    }

    /// What a round brush covers along a line.
    pub fn stroke(line: &[DVec2], width_m: f64) -> Self {
        let style = StrokeStyle::new(width_m).line_join(LineJoin::Round(ROUND));
        let style = style.start_cap(LineCap::Round(ROUND)).end_cap(LineCap::Round(ROUND));
        Self(bytemuck::cast_slice::<_, [f64; 2]>(line).stroke(style, false))
    }

    /// It shrinks if the margin is negative.
    pub fn grown(&self, margin_m: f64) -> Self {
        Self(self.0.outline(&OutlineStyle::new(margin_m).line_join(LineJoin::Miter(0.8))))
    }

    /// Without all that any of the others covers.
    pub fn without<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let others: Vec<_> = others.into_iter().flat_map(|other| other.0.iter().cloned()).collect();
        if others.is_empty() {
            self.clone()
        } else {
            Self(self.0.overlay(&others, OverlayRule::Difference, FillRule::NonZero))
        }
    }

    pub fn within(&self, rectangle: Rectangle) -> Self {
        let [min, max] = self.bounds();
        if min.cmpge(rectangle[0]).all() && max.cmple(rectangle[1]).all() {
            return self.clone();
        }
        Self(self.0.overlay(&Self::rectangle(rectangle).0, OverlayRule::Intersect, FillRule::NonZero))
    }

    /// Its parts in the squares of a grid with this edge. One that is no wider than a square stays whole.
    pub fn cut(self, edge_m: f64) -> Vec<Self> {
        let [min, max] = self.bounds();
        if self.is_empty() || (max - min).max_element() <= edge_m + 0.01 {
            return Vec::from_iter((!self.is_empty()).then_some(self));
        }
        let axis = (max - min).max_position();
        let [mut low_end, mut high_start] = [max + 1.0, min - 1.0];
        low_end[axis] = ((min + max)[axis] / 2.0 / edge_m).round() * edge_m;
        high_start[axis] = low_end[axis];
        [[min - 1.0, low_end], [high_start, max + 1.0]]
            .into_iter()
            .flat_map(|half| self.within(half).cut(edge_m))
            .collect()
    }

    /// Without the polygons that are smaller than this.
    pub fn larger_than(mut self, least_m2: f64) -> Self {
        self.0.retain(|rings| rings.iter().map(|ring| signed_m2(points(ring))).sum::<f64>() > least_m2);
        self
    }

    /// Each point moved by a function that keeps rings apart.
    pub fn moved(&self, to: impl Fn(DVec2) -> DVec2) -> Self {
        let ring = |ring: &Ring| points(ring).iter().map(|&point| to(point).into()).collect();
        Self(self.0.iter().map(|rings| rings.iter().map(ring).collect()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rings(&self) -> impl Iterator<Item = &[DVec2]> {
        self.0.iter().flatten().map(points)
    }

    pub fn corners(&self) -> impl Iterator<Item = DVec2> {
        self.rings().flatten().copied()
    }

    /// The area is on their left.
    pub fn edges(&self) -> impl Iterator<Item = (DVec2, DVec2)> {
        self.rings().flat_map(edges)
    }

    pub fn bounds(&self) -> Rectangle {
        bounds(self.corners())
    }

    pub fn size_m2(&self) -> f64 {
        self.rings().map(signed_m2).sum()
    }

    pub fn contains(&self, point: DVec2) -> bool {
        self.rings().filter(|ring| encloses(ring, point)).count() % 2 == 1
    }

    /// Counter-clockwise.
    pub fn triangles(&self) -> Vec<[DVec2; 3]> {
        let mut triangles = Vec::new();
        for rings in &self.0 {
            let corners: Vec<DVec2> = rings.iter().flat_map(points).copied().collect();
            let ends = rings.iter().scan(0, |end, ring| {
                *end += ring.len();
                Some(*end)
            });
            let holes: Vec<_> = ends.take(rings.len() - 1).collect();
            let indices = earcutr::earcut(bytemuck::cast_slice::<_, f64>(&corners), &holes, 2).unwrap_or_default();
            let upwards = |[a, b, c]: [DVec2; 3]| if (b - a).perp_dot(c - a) < 0.0 { [a, c, b] } else { [a, b, c] };
            triangles
                .extend(indices.as_chunks().0.iter().map(|triangle| upwards(triangle.map(|index| corners[index]))));
        }
        triangles
    }

    /// The middle of its largest triangle.
    pub fn inner_point(&self) -> Option<DVec2> {
        let largest = self.triangles().into_iter().max_by(|a, b| signed_m2(a).total_cmp(&signed_m2(b)))?;
        Some(largest.into_iter().sum::<DVec2>() / 3.0)
    }
}

/// The smallest turned rectangle around an area.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub middle: DVec2,
    /// A unit vector along its longer side.
    pub axis: DVec2,
    /// Half its length and half its width.
    pub half_m: DVec2,
}

impl Frame {
    /// So many of the longest edges are tried as its axis.
    const TRIED: usize = 12;

    /// The area is not empty.
    pub fn around(area: &Area) -> Self {
        let mut sides: Vec<_> = area.edges().map(|(from, to)| to - from).collect();
        sides.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let frames = sides.iter().take(Self::TRIED).map(|side| Self::along(area, side.normalize_or(DVec2::X)));
        let least = frames.min_by(|a, b| a.half_m.element_product().total_cmp(&b.half_m.element_product()));
        let least = least.expect("an area has edges");
        if least.half_m.x < least.half_m.y { Self::along(area, least.axis.perp()) } else { least }
    }

    pub fn along(area: &Area, axis: DVec2) -> Self {
        let [min, max] = bounds(area.corners().map(|point| DVec2::new(point.dot(axis), point.dot(axis.perp()))));
        Self { middle: axis.rotate((min + max) / 2.0), axis, half_m: (max - min) / 2.0 }
    }

    /// A point along and across it, from its middle.
    pub fn local(&self, point: DVec2) -> DVec2 {
        DVec2::new((point - self.middle).dot(self.axis), (point - self.middle).dot(self.axis.perp()))
    }

    /// The share of it that an area fills.
    pub fn filled_by(&self, area: &Area) -> f64 {
        area.size_m2() / (4.0 * self.half_m.element_product())
    }
}
