//! Well-known binary geometry, in ISO's flavour and in that of PostGIS.

use glam::DVec2;

use super::record::{Cursor, Geometry, point};
use crate::error::{Result, bail};
use crate::features::feature::Point;

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const ARCS: u32 = 8;
const COMPOUND_CURVE: u32 = 9;
const CURVE_POLYGON: u32 = 10;
const TRIANGLE: u32 = 17;

/// How deeply collections nest.
const MAX_DEPTH: u32 = 32;
/// The straight pieces that stand for one arc.
const ARC_PIECES: u32 = 12;

/// The start of a geometry.
#[derive(Clone, Copy)]
struct Header {
    is_big_endian: bool,
    kind: u32,
    has_z: bool,
    has_m: bool,
}

impl Header {
    #[inline]
    fn read(bytes: &mut Cursor) -> Result<Self> {
        let [order] = bytes.array()?;
        let mut header = Self { is_big_endian: order == 0, kind: 0, has_z: false, has_m: false };
        let code = header.count(bytes)? as u32;
        let [flags, iso] = [code >> 28, code & 0x0fff_ffff];
        header.kind = iso % 1000;
        header.has_z = flags & 8 != 0 || matches!(iso / 1000, 1 | 3);
        header.has_m = flags & 4 != 0 || matches!(iso / 1000, 2 | 3);
        if order > 1 || iso > 3999 || !(POINT..=TRIANGLE).contains(&header.kind) {
            bail!("the geometry is not well-known binary");
        } else if flags & 2 != 0 {
            // The code of its coordinate system.
            bytes.bytes(4)?;
        }
        Ok(header)
    }

    #[inline]
    fn count(self, bytes: &mut Cursor) -> Result<usize> {
        bytes
            .array()
            .map(|it| if self.is_big_endian { u32::from_be_bytes(it) } else { u32::from_le_bytes(it) } as usize)
    }

    #[inline]
    fn point(self, bytes: &mut Cursor) -> Result<Point> {
        let mut number =
            || bytes.array().map(|it| if self.is_big_endian { f64::from_be_bytes(it) } else { f64::from_le_bytes(it) });
        let read = point(number()?, number()?, self.has_z.then(&mut number).transpose()?);
        self.has_m.then(number).transpose()?;
        Ok(read)
    }

    /// A count and as many points. They are passed over unless they are wanted.
    fn points(self, bytes: &mut Cursor, geometry: &mut Geometry, is_wanted: bool) -> Result<Vec<Point>> {
        let count = self.count(bytes)?;
        let mut own =
            Cursor(bytes.bytes(count.saturating_mul(8 * (2 + usize::from(self.has_z) + usize::from(self.has_m))))?);
        let count = if is_wanted { count } else { 0 };
        geometry.reserve_corners(count)?;
        (0..count).map(|_| self.point(&mut own)).collect()
    }

    /// A line, or one with arcs.
    fn curve(self, bytes: &mut Cursor, geometry: &mut Geometry, is_wanted: bool) -> Result<Vec<Point>> {
        match self.kind {
            LINE => self.points(bytes, geometry, is_wanted),
            ARCS => {
                let points = self.points(bytes, geometry, is_wanted)?;
                geometry.reserve_corners(points.len() / 2 * ARC_PIECES as usize)?;
                Ok(points.windows(3).step_by(2).flat_map(|three| arc([three[0], three[1], three[2]])).collect())
            }
            _ => bail!("the geometry has a ring that is not a curve"),
        }
    }

    fn ring(self, bytes: &mut Cursor, geometry: &mut Geometry, is_wanted: bool) -> Result<Vec<Point>> {
        if self.kind != COMPOUND_CURVE {
            return self.curve(bytes, geometry, is_wanted);
        }
        let mut ring = Vec::new();
        for _ in 0..self.count(bytes)? {
            ring.extend(Self::read(bytes)?.curve(bytes, geometry, is_wanted)?);
        }
        Ok(ring)
    }
}

/// Points along the circle from the first through the second to the third.
fn arc([start, middle, end]: [Point; 3]) -> Vec<Point> {
    let [to_middle, to_end] = [middle, end].map(|it| it.xy - start.xy);
    let twice_area = to_middle.perp_dot(to_end);
    let is_circle = to_end == DVec2::ZERO;
    if !is_circle && twice_area.abs() <= 1e-9 * to_middle.length() * to_end.length() {
        return vec![start, end];
    }
    let to_center = match is_circle {
        true => to_middle / 2.0,
        false => {
            (to_middle * to_end.length_squared() - to_end * to_middle.length_squared()).perp() / (2.0 * twice_area)
        }
    };
    let turn = std::f64::consts::TAU;
    let anticlockwise =
        (-to_center).perp_dot(to_end - to_center).atan2((-to_center).dot(to_end - to_center)).rem_euclid(turn);
    let sweep = if twice_area > 0.0 { anticlockwise } else { anticlockwise - turn };
    let along = |piece| {
        start.xy + to_center - DVec2::from_angle(sweep * f64::from(piece) / f64::from(ARC_PIECES)).rotate(to_center)
    };
    (0..ARC_PIECES).map(|piece| Point { xy: along(piece), ..start }).chain([end]).collect()
}

/// No bytes are no geometry.
#[inline]
pub(super) fn decode(bytes: &[u8], geometry: &mut Geometry) -> Result<()> {
    if bytes.is_empty() { Ok(()) } else { decode_part(&mut Cursor(bytes), geometry, 0) }
}

fn decode_part(bytes: &mut Cursor, geometry: &mut Geometry, depth: u32) -> Result<()> {
    let header = Header::read(bytes)?;
    match header.kind {
        POINT => geometry.add_point(header.point(bytes)?)?,
        LINE | ARCS | COMPOUND_CURVE => {
            let line = header.ring(bytes, geometry, geometry.wants_all)?;
            geometry.lines.extend((!line.is_empty()).then_some(line));
            geometry.has_others |= !geometry.wants_all;
        }
        POLYGON | TRIANGLE | CURVE_POLYGON => {
            let is_wanted = geometry.wants_polygons;
            let mut rings = Vec::new();
            for _ in 0..header.count(bytes)? {
                let own =
                    if header.kind == CURVE_POLYGON { Header::read(bytes)? } else { Header { kind: LINE, ..header } };
                rings.extend(Some(own.ring(bytes, geometry, is_wanted)?).filter(|ring| !ring.is_empty()));
            }
            geometry.has_others |= !is_wanted;
            geometry.polygons.extend((!rings.is_empty()).then_some(rings));
        }
        _ if depth == MAX_DEPTH => bail!("the geometry's collections nest deeper than the limit of {MAX_DEPTH}"),
        _ => (0..header.count(bytes)?).try_for_each(|_| decode_part(bytes, geometry, depth + 1))?,
    }
    Ok(())
}
