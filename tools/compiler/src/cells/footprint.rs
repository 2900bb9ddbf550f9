//! Raises a footprint into a building with walls and a flat roof.

use glam::{DVec2, Vec2, Vec3};
use serde::{Deserialize, Serialize};
use timberline_import::model::Geometry;
use timberline_scene::{Class, Material, Vertex};

use crate::bake::Shape;
use crate::random::{fraction, mix};

/// Linear colours of render, stone, concrete and brick.
const WALLS: [[f32; 3]; 6] = [
    [0.62, 0.58, 0.5],
    [0.5, 0.44, 0.35],
    [0.42, 0.42, 0.41],
    [0.66, 0.65, 0.61],
    [0.36, 0.19, 0.13],
    [0.52, 0.38, 0.26],
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// Relative to the middle. Each polygon is an outer ring, counter-clockwise, and then its holes, clockwise.
    polygons: Vec<Vec<Vec<[f32; 2]>>>,
    pub height_m: f32,
}

fn edges(ring: &[[f32; 2]]) -> impl Iterator<Item = (Vec2, Vec2)> {
    ring.iter().zip(ring.iter().cycle().skip(1)).map(|(&from, &to)| (from.into(), to.into()))
}

impl Footprint {
    /// Takes rings that are open or closed and wind either way. Also gives their middle. `None` if they have no area.
    pub fn new(polygons: Vec<Vec<Vec<DVec2>>>) -> Option<(Self, DVec2)> {
        let corners = || polygons.iter().flatten().flatten().copied();
        let middle = (corners().reduce(DVec2::min)? + corners().reduce(DVec2::max)?) / 2.0;
        let tidy = |ring: &[DVec2], is_hole: bool| {
            let mut ring: Vec<[f32; 2]> = ring.iter().map(|&corner| (corner - middle).as_vec2().into()).collect();
            ring.dedup();
            if ring.first() == ring.last() {
                ring.pop();
            }
            let twice_area: f64 = edges(&ring).map(|(from, to)| from.as_dvec2().perp_dot(to.as_dvec2())).sum();
            if (twice_area < 0.0) != is_hole {
                ring.reverse();
            }
            (twice_area.abs() > 1e-6).then_some(ring)
        };
        let polygons = polygons.iter().filter_map(|rings| {
            let holes = rings.iter().skip(1).filter_map(|hole| tidy(hole, true));
            Some(std::iter::once(tidy(rings.first()?, false)?).chain(holes).collect())
        });
        let footprint = Self { polygons: polygons.collect(), height_m: 0.0 };
        (!footprint.polygons.is_empty()).then_some((footprint, middle))
    }

    pub fn corners(&self) -> impl Iterator<Item = Vec2> {
        self.polygons.iter().flatten().flatten().map(|&corner| corner.into())
    }

    /// The building. Its colours come from `seed`.
    /// They are in its vertices, so that all buildings have one material.
    pub(super) fn raise(&self, name: &str, seed: u64) -> Shape {
        let wall =
            Vec3::from(WALLS[(mix(seed) % WALLS.len() as u64) as usize]) * (0.85 + 0.3 * fraction(seed, 1) as f32);
        let roof = Vec3::new(1.0, 0.98, 0.96) * (0.1 + 0.2 * fraction(seed, 2) as f32);
        let mut geometry = Geometry::default();
        let mut add = |corners: &[Vec3], indices: Vec<u32>, normal: Vec3, color: Vec3| {
            let vertices = corners.iter().map(|&corner| {
                let mut vertex = Vertex::new(corner, normal);
                vertex.color = color.extend(1.0);
                vertex
            });
            geometry.append(&Geometry { vertices: vertices.collect(), indices });
        };
        for rings in &self.polygons {
            for (from, to) in rings.iter().flat_map(|ring| edges(ring)) {
                let corners = [from.extend(0.0), to.extend(0.0), to.extend(self.height_m), from.extend(self.height_m)];
                add(&corners, vec![0, 1, 2, 0, 2, 3], (from - to).perp().extend(0.0).normalize_or(Vec3::X), wall);
            }
            let corners: Vec<_> =
                rings.iter().flatten().map(|&corner| Vec2::from(corner).extend(self.height_m)).collect();
            let flat: Vec<f64> = rings.iter().flatten().flatten().map(|&number| number.into()).collect();
            let ends = rings.iter().scan(0, |end, ring| {
                *end += ring.len();
                Some(*end)
            });
            let holes: Vec<_> = ends.take(rings.len() - 1).collect();
            // A ring that crosses itself gets as much of a roof as can be made.
            let triangles = earcutr::earcut(&flat, &holes, 2).unwrap_or_default();
            let upwards = |&[a, b, c]: &[usize; 3]| {
                if (corners[b] - corners[a]).cross(corners[c] - corners[a]).z < 0.0 { [a, c, b] } else { [a, b, c] }
            };
            add(
                &corners,
                triangles.as_chunks().0.iter().flat_map(upwards).map(|index| index as u32).collect(),
                Vec3::Z,
                roof,
            );
        }
        let mut material = Material::default();
        material.class = Class::BUILDING;
        Shape::plain(name.to_owned(), geometry, material)
    }
}
