//! Lays an area on the ground, with as few triangles as keep it within a tolerance.
//!
//! Both the ground and the mesh are flat within their triangles. So they are farthest apart at a sample of the ground, or where
//! an edge of the one crosses an edge of the other. Those points are all checked, and the worst is added until none is too far.

use glam::{DVec2, DVec3};
use meshopt::{SimplifyOptions, VertexDataAdapter};
use rustc_hash::FxHashMap;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};
use timberline_format::landscape::Grid;
use timberline_import::model::Geometry;

use super::mesh::{Builder, ERRORS_M, Finish};
use crate::plane::area::{Area, crossing_x, edges, encloses};
use crate::plane::line::thinned;

/// How far a mesh may dip towards the ground, and how far it may rise from it.
const TOLERANCES_M: [f64; 2] = [0.05, 0.09];
/// The same along its rim, where it meets other meshes.
const RIM_TOLERANCE_M: f64 = 0.02;
/// Each round at least halves the worst triangles, so none is left long before this.
const MOST_ROUNDS: usize = 48;

/// Heights to lay something on.
#[derive(Clone, Copy)]
pub(super) struct Support<'a> {
    pub height: &'a dyn Fn(DVec2) -> f64,
    /// The grid whose triangles it has; `None` if it is level.
    pub grid: Option<Grid>,
}

impl Support<'_> {
    pub fn lifted(&self, point: DVec2) -> DVec3 {
        point.extend((self.height)(point))
    }

    /// It is smoother than the triangles.
    fn normal(&self, point: DVec2) -> DVec3 {
        let rise = |step: DVec2| ((self.height)(point + step) - (self.height)(point - step)) / 3.0;
        self.grid.map_or(DVec3::Z, |_| DVec3::new(-rise(DVec2::X * 1.5), -rise(DVec2::Y * 1.5), 1.0).normalize())
    }

    /// How far along a segment it crosses the edges of the grid's triangles, in no order.
    fn crossings(&self, (from, to): (DVec2, DVec2)) -> impl Iterator<Item = f64> + use<> {
        let ends = self.grid.map(|grid| [from, to].map(|end| grid.locate(end)).map(|at| [at.x, at.y, at.x - at.y]));
        ends.into_iter().flat_map(|[from, to]| from.into_iter().zip(to)).flat_map(|(from, to)| {
            let lines = (from.min(to) + 1e-3).ceil() as i64..=(from.max(to) - 1e-3).floor() as i64;
            lines.map(move |line| (line as f64 - from) / (to - from))
        })
    }

    /// A ring with the points that it needs to follow the ground.
    fn rim(&self, ring: &[DVec2]) -> Vec<DVec3> {
        let along = |(from, to): (DVec2, DVec2)| {
            let mut shares: Vec<_> = self.crossings((from, to)).chain([0.0, 1.0]).collect();
            shares.sort_by(f64::total_cmp);
            let mut points =
                thinned(&Vec::from_iter(shares.into_iter().map(|it| self.lifted(from.lerp(to, it)))), RIM_TOLERANCE_M);
            points.pop();
            points
        };
        edges(ring).flat_map(along).collect()
    }

    /// The point of a triangle that is too far from the ground, if there is any. Edges that are `fixed` are not checked.
    fn worst(&self, corners: [DVec2; 3], fixed: [bool; 3]) -> Option<DVec2> {
        let grid = self.grid?;
        let [a, b, c] = corners.map(|corner| self.lifted(corner));
        let normal = (b - a).cross(c - a);
        let excess = |point: DVec2| {
            let above_m = a.z - (point - a.truncate()).dot(normal.truncate()) / normal.z - (self.height)(point);
            ((-above_m / TOLERANCES_M[0]).max(above_m / TOLERANCES_M[1]), point)
        };
        let free = edges(&corners).zip(fixed).filter(|(_, is_fixed)| !is_fixed);
        let on_edges =
            free.flat_map(|((from, to), _)| self.crossings((from, to)).map(move |share| from.lerp(to, share)));
        let in_grid = corners.map(|corner| grid.locate(corner));
        let [south, north] = [f64::min, f64::max].map(|pick| pick(pick(in_grid[0].y, in_grid[1].y), in_grid[2].y));
        let samples = (south.ceil() as i64..=north.floor() as i64).flat_map(|row| {
            let ends = edges(&in_grid).filter_map(|edge| crossing_x(edge, row as f64));
            let (west, east) = ends.fold((f64::MAX, f64::MIN), |(west, east), x| (west.min(x), east.max(x)));
            let columns = (west + 0.01).ceil() as i64..=(east - 0.01).floor() as i64;
            columns.map(move |column| DVec2::from(grid.origin) + DVec2::new(column as f64, row as f64) * grid.spacing_m)
        });
        let worst = on_edges.chain(samples).map(excess).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (worst.0 > 1.0 && normal.z > 1e-9).then_some(worst.1)
    }
}

/// An area on its support.
pub(super) struct Draped {
    points: Vec<DVec3>,
    /// Each with whether it lies in a marking.
    triangles: Vec<([u32; 3], bool)>,
    /// The area is on their left.
    pub rims: Vec<Vec<DVec3>>,
}

/// `markings` are rings within the area.
pub(super) fn drape(area: &Area, markings: &[Vec<DVec2>], support: Support<'_>) -> Draped {
    let mut mesh = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    // The library refuses numbers that are nearly 0.
    let insert = |mesh: &mut ConstrainedDelaunayTriangulation<_>, point: DVec2| {
        mesh.insert(spade::mitigate_underflow(Point2::new(point.x, point.y))).ok()
    };
    let rims: Vec<_> = area.rings().map(|ring| support.rim(ring)).collect();
    let marked: Vec<_> = markings.iter().map(|ring| support.rim(ring)).collect();
    let rings: Vec<Vec<_>> = rims
        .iter()
        .chain(&marked)
        .map(|ring| ring.iter().filter_map(|it| insert(&mut mesh, it.truncate())).collect())
        .collect();
    for ring in &rings {
        ring.iter().zip(ring.iter().cycle().skip(1)).for_each(|(&from, &to)| _ = mesh.try_add_constraint(from, to));
    }
    let plain = |point: Point2<f64>| DVec2::new(point.x, point.y);
    // For each triangle that has been checked, whether it is in the area.
    let mut checked = FxHashMap::<[u32; 3], bool>::default();
    let mut triangles = Vec::new();
    for round in 0..=MOST_ROUNDS {
        let mut added = Vec::new();
        triangles.clear();
        for face in mesh.inner_faces() {
            let sides = face.adjacent_edges();
            let (indices, corners) =
                (sides.map(|it| it.from().index() as u32), sides.map(|it| plain(it.from().position())));
            let is_inside = *checked.entry(indices).or_insert_with(|| {
                let is_inside = area.contains(corners.into_iter().sum::<DVec2>() / 3.0);
                added.extend(
                    is_inside.then(|| support.worst(corners, sides.map(|it| it.is_constraint_edge()))).flatten(),
                );
                is_inside
            });
            triangles.extend(is_inside.then_some((indices, corners)));
        }
        if added.is_empty() || round == MOST_ROUNDS {
            break;
        }
        added.into_iter().for_each(|point| _ = insert(&mut mesh, point));
    }
    let is_marked =
        |corners: [DVec2; 3]| markings.iter().any(|ring| encloses(ring, corners.into_iter().sum::<DVec2>() / 3.0));
    Draped {
        points: mesh.vertices().map(|vertex| support.lifted(plain(vertex.position()))).collect(),
        triangles: triangles.into_iter().map(|(indices, corners)| (indices, is_marked(corners))).collect(),
        rims,
    }
}

impl Draped {
    fn geometry(&self, builder: &Builder, finish: Finish, support: Support<'_>, lift_m: f64) -> Geometry {
        let vertex = |point: &DVec3| {
            let uv = builder.ground_uv(finish.look, point.truncate());
            builder.vertex(finish, point + DVec3::Z * lift_m, support.normal(point.truncate()), uv)
        };
        Geometry { vertices: self.points.iter().map(vertex).collect(), indices: Vec::new() }
    }

    fn indices(&self, wanted: impl Fn(bool) -> bool) -> Vec<u32> {
        self.triangles.iter().filter(|(_, is_marked)| wanted(*is_marked)).flat_map(|&(indices, _)| indices).collect()
    }

    /// Adds it to every level, this far above its support. Markings have their own `paint`.
    pub fn add_top(&self, builder: &mut Builder, finish: Finish, paint: glam::Vec3, support: Support<'_>, lift_m: f64) {
        let mut all = self.geometry(builder, finish, support, lift_m);
        let (mut painted, plain) = (all.subset(self.indices(|it| it)), all.subset(self.indices(|it| !it)));
        painted.vertices.iter_mut().for_each(|vertex| vertex.color = paint.extend(1.0));
        builder.only(0..1, |builder| [plain, painted].iter().for_each(|geometry| builder.add(finish, geometry)));
        all.indices = self.indices(|_| true);
        let positions: Vec<_> = all.vertices.iter().map(|vertex| vertex.position).collect();
        let Ok(adapter) = VertexDataAdapter::new(bytemuck::cast_slice(&positions), 12, 0) else { return };
        for (level, error_m) in ERRORS_M.into_iter().enumerate().take(builder.into.end).skip(1) {
            let indices =
                meshopt::simplify(&all.indices, &adapter, 0, error_m * 0.6, SimplifyOptions::ErrorAbsolute, None);
            let coarse = all.subset(if indices.is_empty() { all.indices.clone() } else { indices });
            builder.only(level..level + 1, |builder| builder.add(finish, &coarse));
        }
    }

    /// Adds it upside down.
    pub fn add_underside(&self, builder: &mut Builder, finish: Finish, support: Support<'_>, lift_m: f64) {
        let mut all = self.geometry(builder, finish, support, lift_m);
        all.vertices.iter_mut().for_each(|vertex| vertex.normal = -vertex.normal);
        builder.add(finish, &all.subset(self.indices(|_| true).into_iter().rev().collect()));
    }

    /// Adds upright sides along its rim, between two heights above its support.
    pub fn add_sides(&self, builder: &mut Builder, finish: Finish, [low_m, high_m]: [f64; 2]) {
        let mut sides = Geometry::default();
        for rim in &self.rims {
            let flat: Vec<_> = rim.iter().map(|point| point.truncate()).collect();
            let outward: Vec<_> = edges(&flat).map(|(from, to)| (from - to).perp().normalize_or(DVec2::X)).collect();
            for (index, &normal) in outward.iter().enumerate() {
                let next = (index + 1) % rim.len();
                let mut add = |point: DVec3| {
                    for lift_m in [low_m, high_m] {
                        let uv = builder.ground_uv(finish.look, point.truncate() + normal * lift_m);
                        sides.vertices.push(builder.vertex(finish, point + DVec3::Z * lift_m, normal.extend(0.0), uv));
                    }
                };
                // Around a gentle bend two sides share their vertices.
                if index == 0 || normal.dot(outward[index - 1]) < 0.85 {
                    add(rim[index]);
                }
                add(rim[next]);
                let first = sides.vertices.len() as u32 - 4;
                sides.indices.extend([0, 2, 3, 0, 3, 1].map(|corner| first + corner));
            }
        }
        builder.add(finish, &sides);
    }
}
