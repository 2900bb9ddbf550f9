//! The index, and the walk over a world.

use std::collections::BTreeSet;

use glam::Affine2;
use tempfile::TempDir;
use timberline_scene::{Light, Map, Material, Mesh, SkyImage, Texture, TextureFormat};

use super::*;

/// One placement in each of `edge` by `edge` squares, and a file of every kind but the landscape's.
pub fn world(edge: i32, moved_m: f64) -> (TempDir, Index) {
    let folder = TempDir::new().unwrap();
    let keep = |file: EncodedFile| store(folder.path(), &file).map(|()| file.file).unwrap();
    let texture = Texture::new(TextureFormat::Bc1, [4, 4], 3, vec![7_u64; 3].into()).unwrap();
    let mut material = Material::default();
    let mut map = Map::new(0);
    map.uv_transform = Affine2::from_angle(1.0);
    material.normal_map = Some(map);
    let parts = vec![Part { material: 0, first_index: 0, index_count: 36, uv_per_m: 1.0 }];
    let lods = vec![Lod { error_m: 0.0, mesh: 0, parts }];
    let set = ModelSet {
        hierarchy: None,
        models: vec![Model { name: "cube".into(), bounds: [[0.0; 3], [1.0; 3]], margin_m: 0.0, lods }],
        materials: vec![MaterialRecord::new(&material)],
        meshes: vec![keep(encode_mesh(&Mesh::cube()))],
        textures: vec![TextureChain {
            levels: vec![TextureLevel { file: keep(encode_texture(&texture)), size_px: [4; 2] }],
        }],
    };
    let models = models(keep(set.encode()), 1, 1.0);
    let mut records = Vec::new();
    for row in 0..edge * edge {
        let square = [row % edge - edge / 2, row / edge - edge / 2];
        let center = DVec3::new(square[0].into(), square[1].into(), 0.0) * 512.0 + 256.0;
        let mut placement = Placement { tag: Some(0), ..placement(row as u32, 1, center, 100.0) };
        placement.transform *= DAffine3::from_scale(DVec3::new(1.0, 2.0, 1.0));
        placement.transform.translation.x += if row == 0 { moved_m } else { 0.0 };
        let source = CellSource {
            key: CellKey { square, ..CellKey::default() },
            error_m: 0.0,
            placements: &[placement],
            models: &models,
            tags: &["tagged".into()],
            lights: &[Light::point(center, Vec3::ONE, 100.0, 10.0)],
            light_layers: &[],
        };
        for part in source.encode() {
            records.push(part.record);
            keep(part.cell);
            keep(part.side);
        }
    }
    let sky = Some(keep(encode_sky(&SkyImage::new([1, 1], vec![1_f32; 3].into(), 1.0).unwrap())));
    let description = Description {
        cell_size_m: 512.0,
        settings: Settings { sky, ..Settings::default() },
        layers: vec![Layer { name: "main".into(), enabled: true }],
        ..Description::default()
    };
    let index = Index::build(folder.path(), description, records, |file| store(folder.path(), file)).unwrap();
    std::fs::write(Index::path(folder.path()), &*index.encode().bytes).unwrap();
    (folder, index)
}

#[test]
fn the_survey_finds_every_file_and_the_index_does_not_grow() {
    let (folder, index) = world(34, 0.0);
    let (_, small) = world(2, 0.0);
    assert_eq!(Index::open(folder.path()).unwrap(), index);
    assert_eq!(index.encode().file.bytes, small.encode().file.bytes);
    assert_eq!([index.totals.placements, index.totals.cells, index.totals.lights], [34 * 34; 3]);

    let survey = Survey::new(folder.path(), &index);
    let list = |path: &Path| std::fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    let on_disk: BTreeSet<_> = list(folder.path()).flat_map(|subfolder| list(&subfolder)).collect();
    assert_eq!(survey.files.iter().map(|file| file.path(folder.path())).collect::<BTreeSet<_>>(), on_disk);
    assert!(survey.files.iter().all(|file| file.kind != FileKind::Page || file.bytes < 32_000));
    assert_eq!((survey.cells.len(), survey.models[0].placements, survey.models[0].triangles), (34 * 34, 34 * 34, 12));
    assert!(verify(folder.path()).is_empty());
}

#[test]
fn a_row_that_moves_in_its_cell_changes_that_cell_and_the_pages_above() {
    let [before, after] =
        [0.0, 5.0].map(|moved_m| world(20, moved_m)).map(|(folder, index)| Survey::new(folder.path(), &index));
    let mut changed: Vec<_> = after.files.difference(&before.files).map(|file| file.kind).collect();
    changed.sort();
    assert_eq!(changed, [FileKind::Cell, FileKind::Page, FileKind::Page]);
}
