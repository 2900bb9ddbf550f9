//! Cell files.

use std::collections::HashSet;

use timberline_scene::lod::SizeClass;
use timberline_spatial::DAabb;

use super::*;

fn any_set() -> FileRef {
    ModelSet::default().encode().file
}

#[test]
fn no_corner_moves_by_2_mm_whatever_the_transform_or_the_size_of_the_cell() {
    for (edge_m, reach_m) in [(1.0, 256.0), (250.0, 256.0), (0.001, 256.0), (1.0, 7900.0), (10.0, 500_000.0)] {
        let models = models(any_set(), 3, edge_m);
        let mut placements: Vec<_> =
            (0..2000).map(|row| placement(row, 3, DVec3::new(1e6, -4e6, 0.0), reach_m)).collect();
        for (row, placement) in (0..).zip(&mut placements) {
            let stretch =
                DAffine3::from_scale([DVec3::ONE, DVec3::new(-1.0, 1.0, 1.0), vector(row, 2)][row as usize % 3]);
            placement.transform = placement.transform * stretch * DAffine3::from_rotation_x(1.0);
            placement.tag = (row % 4 < 2).then_some(row % 4);
        }
        let tags = ["west".to_owned(), "east".to_owned(), "unused".to_owned()];
        let mut seen = HashSet::new();
        for part in
            (CellSource { placements: &placements, models: &models, tags: &tags, ..Default::default() }).encode()
        {
            let (cell, side) =
                (Cell::read(&part.cell.checked()).unwrap(), SideFile::read(&part.side.checked()).unwrap());
            for index in 0..cell.len() {
                let source = &placements[side.origin(index).unwrap().row as usize];
                assert!(seen.insert(source.guid) && cell.guid(index) == source.guid);
                assert_eq!(cell.model(index), models[source.model as usize]);
                assert_eq!(side.tag(index), source.tag.map(|tag| &*tags[tag as usize]));
                assert_eq!(cell.kinds()[index as usize] % 2 == 1, source.transform.matrix3.determinant() < 0.0);
                let culled = DAabb::from(cell.tree().item_bounds(index)).translated(cell.origin());
                for corner in DAabb::from(models[0].bounds).corners() {
                    let stored = cell.transform(index).transform_point3(corner);
                    assert!(
                        stored.distance(source.transform.transform_point3(corner)) < 0.002,
                        "{edge_m} in {reach_m}"
                    );
                    assert_eq!((culled.distance(stored), part.record.reach.get().distance(stored)), (0.0, 0.0));
                }
            }
        }
        assert_eq!(seen.len(), placements.len());
    }
}

#[test]
fn a_standard_cell_takes_under_26_bytes_a_placement_in_any_order() {
    let models = models(any_set(), 64, 1.0);
    let mut placements: Vec<_> = (0..2621).map(|row| placement(row, 64, DVec3::ZERO, 256.0)).collect();
    for (row, placement) in (0..).zip(&mut placements) {
        let (scale, _, position) = placement.transform.to_scale_rotation_translation();
        let yaw = DQuat::from_rotation_z(noise(row, 101) * 4.0);
        placement.transform = DAffine3::from_scale_rotation_translation(scale, yaw, position);
    }
    let encode = |placements: &[_]| CellSource { placements, models: &models, ..Default::default() }.encode()[0].record;
    let record = encode(&placements);
    assert!(record.file.bytes <= 26 * record.placements);
    placements.reverse();
    assert_eq!(encode(&placements), record);
}

#[test]
fn rounding_keeps_upright_things_within_a_millimetre_and_tiny_ones_within_their_own_thousandth() {
    for (edge_m, reach_m) in [(1.0, 256.0), (3.0, 4000.0), (0.001, 0.5)] {
        let models = models(any_set(), 1, edge_m);
        let mut placements: Vec<_> = (0..1000).map(|row| placement(row, 1, DVec3::ZERO, reach_m)).collect();
        for placement in &mut placements {
            let scale = placement.transform.matrix3.x_axis.length();
            placement.transform.matrix3 = glam::DMat3::from_rotation_z(scale) * scale;
        }
        let part = CellSource { placements: &placements, models: &models, ..Default::default() }.encode().remove(0);
        let (cell, side) = (Cell::read(&part.cell.checked()).unwrap(), SideFile::read(&part.side.checked()).unwrap());
        for (index, corner) in (0..1000).zip(DAabb::from(models[0].bounds).corners().into_iter().cycle()) {
            let exact = placements[side.origin(index).unwrap().row as usize].transform.transform_point3(corner);
            let error_m = cell.transform(index).transform_point3(corner).distance(exact);
            assert!(error_m < 0.001_f64.min(0.003 * f64::from(edge_m)), "{error_m} with {edge_m}");
        }
    }
}

#[test]
fn a_full_square_is_written_in_parts() {
    let models = models(any_set(), 40_000, 1.0);
    let placements: Vec<_> = (0..70_000).map(|row| placement(row, 40_000, DVec3::ZERO, 0.0)).collect();
    let parts = CellSource { placements: &placements, models: &models, ..Default::default() }.encode();
    assert_eq!(
        parts.iter().map(|part| Cell::read(&part.cell.checked()).unwrap().len()).collect::<Vec<_>>(),
        [17_500; 4]
    );
}

#[test]
fn size_classes_follow_the_logarithm() {
    for step in -900..1500 {
        let length_m = (step as f32 * 0.013).exp2();
        let exact = length_m.log2() * SizeClass::PER_OCTAVE as f32 + SizeClass::ONE_METRE as f32;
        assert!((SizeClass::in_256ths(length_m) as f32 / 256.0 - exact).abs() < 0.08);
        assert!((SizeClass::length_m(SizeClass::of(length_m)) / length_m - 1.0).abs() < 0.055);
    }
}

#[test]
fn guids_tell_sources_ids_and_repeats_apart_and_never_change() {
    let guids = Guids::new("trees");
    assert_eq!(guids.of_row(1204), guids.of_id(b"1204", 0));
    let all = (0..1000).flat_map(|n| [guids.of_row(n), guids.of_id(b"7", n as u32 + 1), Guids::new("lamps").of_row(n)]);
    assert_eq!(all.collect::<HashSet<_>>().len(), 3000);
    // Users keep GUIDs in their own files.
    assert_eq!([guids.of_row(1), guids.of_id(b"oak", 2)], [6_312_168_640_216_155_394, 5_156_821_171_461_098_278]);
}
