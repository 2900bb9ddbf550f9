//! Sources in which nothing repeats: a scan, and a town.

use std::fmt::Write;
use std::io::Cursor;
use std::path::Path;

use glam::{DVec2, DVec3, IVec3};

/// A closed boulder about 20 m wide around the origin, rough at every scale.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    /// About how many triangles it has.
    pub triangles: u32,
    /// The edge of its texture, if it has one.
    pub texture_px: Option<u32>,
}

impl Scan {
    /// Its surface in a direction, in glTF's axes. Each octave is half as long, and a little under half as high.
    fn point(direction: DVec3) -> DVec3 {
        let unit = direction.normalize();
        let mut at = unit * 2.0;
        let mut radius_m = 10.0;
        for octave in 0..9 {
            radius_m += 1.2 * 0.47_f64.powi(octave) * (at.x + 1.3 * at.y.sin()).sin() * (at.z + at.y).cos();
            at = DVec3::new(1.6 * at.y + 1.2 * at.z, 1.6 * at.z - 1.2 * at.y + 0.7, 2.0 * at.x + 1.9);
        }
        unit * radius_m
    }

    /// Writes it as a GLB file.
    pub fn write(&self, path: &Path) {
        let quads = (f64::from(self.triangles) / 12.0).sqrt().ceil() as i32;
        let [mut positions, mut normals, mut uvs, mut indices]: [Vec<u8>; 4] = Default::default();
        let floats = |bytes: &mut Vec<u8>, numbers: &[f64]| {
            bytes.extend(numbers.iter().flat_map(|&it| (it as f32).to_le_bytes()))
        };
        for face in 0..6 {
            let sign = if face < 3 { 1 } else { -1 };
            let [out, right, up] = [0, 1, 2].map(|after| IVec3::AXES[(face + after) as usize % 3]);
            for (x, y) in (0..=quads).flat_map(|y| (0..=quads).map(move |x| (x, y))) {
                let direction = (out * sign * quads + right * sign * (2 * x - quads) + up * (2 * y - quads)).as_dvec3();
                let point = Self::point(direction);
                let (along, across) = direction.normalize().any_orthonormal_pair();
                let normal = (Self::point(direction + along) - point).cross(Self::point(direction + across) - point);
                floats(&mut positions, &point.to_array());
                floats(&mut normals, &(normal.normalize() * normal.dot(direction).signum()).to_array());
                let in_face = DVec2::new(x.into(), y.into()) / f64::from(quads) * 0.98 + 0.01;
                floats(
                    &mut uvs,
                    &((in_face + DVec2::new((face % 3).into(), (face / 3).into())) / DVec2::new(3.0, 2.0)).to_array(),
                );
                if x < quads && y < quads {
                    let first = (face * (quads + 1) + y) * (quads + 1) + x;
                    indices.extend(
                        [0, 1, quads + 2, 0, quads + 2, quads + 1].iter().flat_map(|it| (first + it).to_le_bytes()),
                    );
                }
            }
        }
        let mut picture = Cursor::new(Vec::new());
        if let Some(edge) = self.texture_px {
            // Squares of 8 texels show how sharp it is, and the gradients where it is.
            let texel = |x: u32, y: u32| {
                [x * 200 / edge, y * 200 / edge, 100].map(|it| (it + (x / 8 + y / 8) % 2 * 55) as u8).into()
            };
            image::RgbImage::from_fn(edge, edge, texel).write_to(&mut picture, image::ImageFormat::Png).unwrap();
        }
        let (vertex_count, index_count) = (positions.len() / 12, indices.len() / 4);
        let views = [positions, normals, indices, uvs, picture.into_inner()];
        let views = &views[..if self.texture_px.is_some() { 5 } else { 3 }];
        let mut offset = 0;
        let described = views.iter().map(|view| {
            offset += view.len();
            format!(r#"{{"buffer":0,"byteOffset":{},"byteLength":{}}}"#, offset - view.len(), view.len())
        });
        let described = described.collect::<Vec<_>>().join(",");
        let [uv, color] = match self.texture_px {
            Some(_) => [r#","TEXCOORD_0":3"#, r#""baseColorTexture":{"index":0}"#],
            None => ["", r#""baseColorFactor":[0.5,0.45,0.4,1]"#],
        };
        let json = format!(
            r#"{{"asset":{{"version":"2.0"}},"scene":0,"scenes":[{{"nodes":[0]}}],"nodes":[{{"mesh":0,"name":"scan"}}],
            "meshes":[{{"primitives":[{{"attributes":{{"POSITION":0,"NORMAL":1{uv}}},"indices":2,"material":0}}]}}],
            "materials":[{{"pbrMetallicRoughness":{{"metallicFactor":0,{color}}}}}],
            "textures":[{{"source":0}}],"images":[{{"bufferView":4}}],
            "accessors":[{{"bufferView":0,"componentType":5126,"count":{vertex_count},"type":"VEC3"}},
            {{"bufferView":1,"componentType":5126,"count":{vertex_count},"type":"VEC3"}},
            {{"bufferView":2,"componentType":5125,"count":{index_count},"type":"SCALAR"}},
            {{"bufferView":3,"componentType":5126,"count":{vertex_count},"type":"VEC2"}}],
            "bufferViews":[{described}],"buffers":[{{"byteLength":{offset}}}]}}"#
        );
        std::fs::write(path, glb(&json, &views.concat())).unwrap();
    }
}

/// A GLB file of these two chunks.
fn glb(json: &str, binary: &[u8]) -> Vec<u8> {
    let mut bytes = b"glTF\x02\0\0\0\0\0\0\0".to_vec();
    for (kind, chunk, padding) in [(b"JSON", json.as_bytes(), b' '), (b"BIN\0", binary, 0)] {
        bytes.extend((chunk.len().next_multiple_of(4) as u32).to_le_bytes().iter().chain(kind));
        bytes.extend_from_slice(chunk);
        bytes.resize(bytes.len().next_multiple_of(4), padding);
    }
    let length = bytes.len() as u32;
    bytes[8..12].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// Writes a `world.toml` and its footprints: a square town around the origin, with a building every 25 m. Each has its own size,
/// height and heading. A quarter are L-shaped, and one in 200 is a tower.
pub fn write_town(folder: &Path, buildings_a_side: u32) {
    let mut state = 1_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let mut features = Vec::new();
    for number in 0..buildings_a_side * buildings_a_side {
        let lot = DVec2::new((number % buildings_a_side).into(), (number / buildings_a_side).into());
        let middle = (lot + 0.5 - f64::from(buildings_a_side) / 2.0) * 25.0;
        let (half, heading) = (DVec2::new(random(), random()) * 4.0 + 4.5, DVec2::from_angle(random() * 3.0));
        let corner: &[[f64; 2]] = if random() < 0.25 { &[[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]] } else { &[[1.0, 1.0]] };
        let mut ring = String::new();
        for &unit in [[-1.0, -1.0], [1.0, -1.0]].iter().chain(corner).chain(&[[-1.0, 1.0], [-1.0, -1.0]]) {
            let DVec2 { x, y } = middle + heading.rotate(DVec2::from(unit) * half);
            write!(ring, "[{x:.2},{y:.2}],").unwrap();
        }
        let height_m = if random() < 0.005 { 40.0 + 60.0 * random() } else { 5.0 + 15.0 * random() * random() };
        features.push(format!(
            r#"{{"type":"Feature","id":{number},"properties":{{"height":{height_m:.1}}},"geometry":{{"type":"Polygon","coordinates":[[{}]]}}}}"#,
            ring.trim_end_matches(',')
        ));
    }
    let collection = format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(",\n"));
    std::fs::write(folder.join("town.geojson"), collection).unwrap();
    std::fs::write(folder.join("world.toml"), "[terrain]\n[[footprints]]\nfile = 'town.geojson'\ncrs = 'local'\n")
        .unwrap();
}
