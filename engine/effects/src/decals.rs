//! Marks on surfaces: stains, posters, footprints and the tracks of tyres.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec2, Vec3, Vec4};
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Camera, DrawList, Frame, ISceneParser, Material, SceneParseSettings,
};
use timberline_spatial::DAabb;

use crate::look::Look;

pub(crate) const KIND: BatchKind = BatchKind::new("decals");

/// A decal fades over this share of its life.
const FADING: f64 = 0.3;
/// Surfaces that are turned further from a decal than this cosine would smear it.
const LEAST_FACING: f64 = 0.2;

/// A triangle, as `decals.wgsl` reads it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    /// Each a position and a UV.
    corners: [[f32; 5]; 3],
    normal: [f32; 3],
    color: [f32; 4],
    softness: f32,
}

/// A box, in which a picture is projected along the normal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decal {
    /// Its middle.
    pub position: DVec3,
    /// Away from the surface.
    pub normal: DVec3,
    /// Towards the top of the picture. At first it is up or, on level ground, north.
    pub up: DVec3,
    /// Its width, its height, and its depth along the normal.
    pub size_m: DVec3,
    /// Multiplies the material's.
    pub color: Vec4,
    /// After which it is gone. At first it stays.
    pub life_s: f64,
}

impl Decal {
    /// A white one, half as deep as it is wide.
    pub fn new(position: DVec3, normal: DVec3, [width_m, height_m]: [f64; 2]) -> Self {
        let up = if normal.truncate().length() > 0.1 * normal.z.abs() { DVec3::Z } else { DVec3::Y };
        Self {
            position,
            normal,
            up,
            size_m: DVec3::new(width_m, height_m, 0.5 * width_m),
            color: Vec4::ONE,
            life_s: f64::INFINITY,
        }
    }

    /// The box in which to look for triangles to lay it on.
    pub fn bounds(&self) -> DAabb {
        DAabb::new(self.position, self.position).grown(0.5 * self.size_m.length())
    }
}

/// A strip that follows a point over the ground, as a tyre's track does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trail {
    /// How wide it is.
    pub width_m: f64,
    /// After which each part of it is gone.
    pub life_s: f64,
    /// Its end so far: the middle, and the two edges once it has a direction.
    end: Option<(DVec3, Option<[DVec3; 2]>)>,
}

impl Trail {
    /// One that has not started.
    pub fn new(width_m: f64, life_s: f64) -> Self {
        Self { width_m, life_s, end: None }
    }

    /// Leads it on to a point of a surface with this normal. It grows in pieces that are at least twice as long as it is wide.
    pub fn extend(&mut self, decals: &mut Decals, point: DVec3, normal: DVec3, color: Vec4) {
        let (start, edges) = *self.end.get_or_insert((point, None));
        if start.distance(point) < 2.0 * self.width_m {
            return;
        }
        let aside = (point - start).cross(normal).normalize_or_zero() * (0.5 * self.width_m);
        let [left, right] = edges.unwrap_or([start - aside, start + aside]);
        let end = [point - aside, point + aside];
        let outline = [
            (left, Vec2::new(0.0, 0.5)),
            (right, Vec2::new(1.0, 0.5)),
            (end[1], Vec2::new(1.0, 0.5)),
            (end[0], Vec2::new(0.0, 0.5)),
        ];
        decals.add_polygon(&outline, normal, color, self.life_s);
        self.end = Some((point, Some(end)));
    }

    /// Ends it. The next [`extend`](Self::extend) starts another.
    pub fn lift(&mut self) {
        self.end = None;
    }
}

struct Triangle {
    corners: [(DVec3, Vec2); 3],
    normal: Vec3,
    color: Vec4,
    life_s: f64,
    end_s: f64,
}

/// Decals of one material, as triangles that lie on the surfaces beneath. Later ones cover earlier ones.
///
/// With no base colour map each is a patch with soft edges.
pub struct Decals {
    capacity: usize,
    look: Look,
    triangles: VecDeque<Triangle>,
    time_s: f64,
}

/// The part of a convex outline on which `distance` is not negative.
fn clipped(outline: &[DVec3], distance: impl Fn(DVec3) -> f64) -> Vec<DVec3> {
    let edges = outline.iter().zip(outline.iter().cycle().skip(1));
    let kept = edges.flat_map(|(&start, &end)| {
        let [from, to] = [start, end].map(&distance);
        [(from >= 0.0).then_some(start), (from * to < 0.0).then(|| start.lerp(end, from / (from - to)))]
    });
    kept.flatten().collect()
}

impl Decals {
    /// Beyond `capacity` triangles the oldest give way. Offer the material's textures to the renderer yourself.
    pub fn new(material: Material, capacity: usize) -> Self {
        Self { capacity, look: Look::new(material), triangles: VecDeque::new(), time_s: 0.0 }
    }

    /// Lays a decal on those of some triangles that face it, such as a world's solids within its [bounds](Decal::bounds).
    pub fn project(&mut self, decal: &Decal, triangles: impl IntoIterator<Item = [DVec3; 3]>) {
        let out = decal.normal.normalize_or(DVec3::Z);
        let right = decal.up.cross(out).try_normalize().unwrap_or_else(|| out.any_orthonormal_vector());
        let axes = [right / decal.size_m.x, out.cross(right) / decal.size_m.y, out / decal.size_m.z];
        for [a, b, c] in triangles {
            let normal = (b - a).cross(c - a).normalize_or_zero();
            if normal.dot(out) < LEAST_FACING {
                continue;
            }
            let sides = axes.into_iter().flat_map(|axis| [axis, -axis]);
            let offsets = [a, b, c].map(|corner| corner - decal.position).to_vec();
            let outline = sides.fold(offsets, |outline, side| clipped(&outline, |offset| 0.5 - offset.dot(side)));
            let uv = |offset: DVec3| Vec2::new(offset.dot(axes[0]) as f32, -offset.dot(axes[1]) as f32) + 0.5;
            let corners: Vec<_> = outline.into_iter().map(|offset| (decal.position + offset, uv(offset))).collect();
            self.add_polygon(&corners, normal, decal.color, decal.life_s);
        }
    }

    fn add_polygon(&mut self, corners: &[(DVec3, Vec2)], normal: DVec3, color: Vec4, life_s: f64) {
        for index in 2..corners.len() {
            let corners = [corners[0], corners[index - 1], corners[index]];
            self.triangles.push_back(Triangle {
                corners,
                normal: normal.as_vec3(),
                color,
                life_s,
                end_s: self.time_s + life_s,
            });
        }
        self.triangles.drain(..self.triangles.len().saturating_sub(self.capacity));
    }

    /// Ages them, and removes those whose time has come.
    pub fn advance(&mut self, step_s: f64) {
        self.time_s += step_s;
        self.triangles.retain(|triangle| triangle.end_s > self.time_s);
    }

    /// How many triangles they have.
    pub fn len(&self) -> usize {
        self.triangles.len()
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.triangles.is_empty()
    }
}

impl ISceneParser for Decals {
    fn camera(&self) -> Camera {
        self.look.camera
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.look.prepare(frame);
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        settings.filter == BatchFilter::Blended && settings.content.non_terrain && !self.is_empty()
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let Some(view) = self.look.views.get(settings.view).filter(|_| self.has_content(settings)) else { return };
        let start = list.words().len() as u32;
        for triangle in &self.triangles {
            let [a, b, c] = triangle.corners.map(|(position, _)| position);
            if !view.frustum.touches_sphere(a, a.distance(b).max(a.distance(c))) {
                continue;
            }
            // For one that stays this is infinity over infinity, which `min` turns into 1.
            let left = ((triangle.end_s - self.time_s) / (FADING * triangle.life_s)).min(1.0);
            list.push_records(&[Record {
                corners: triangle.corners.map(|(position, uv)| {
                    let offset = (position - view.origin).as_vec3();
                    [offset.x, offset.y, offset.z, uv.x, uv.y]
                }),
                normal: triangle.normal.into(),
                color: (triangle.color * Vec4::new(1.0, 1.0, 1.0, left as f32)).into(),
                softness: self.look.softness(),
            }]);
        }
        // They lie on opaque surfaces, and so behind all else that blends.
        let mut batch = Batch::new(KIND, self.look.id, start..list.words().len() as u32);
        batch.distance_m = f32::MAX;
        list.push(batch);
    }
}
