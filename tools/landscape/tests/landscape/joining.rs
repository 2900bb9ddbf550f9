//! Several tiles as one terrain, and voids.

use glam::dvec2;
use timberline_landscape::Heightfield;

use crate::{Folder, ascii, in_memory, join, read, try_join};

fn slope(x: f64, y: f64) -> f64 {
    1000.0 + x * 0.25 - y * 0.5
}

#[test]
fn tiles_join_without_a_seam_and_a_missing_one_is_filled() {
    let folder = Folder::new();
    let tile = |first| read(&folder.write(&format!("{first:?}.asc"), ascii(first, 20, slope))).unwrap();
    let field = join(vec![tile([200.0, 0.0]), tile([0.0, 0.0]), tile([0.0, 200.0])]);
    assert_eq!((field.grid().samples, field.grid().origin), ([40, 40], [0.0, 0.0]));
    for (x, y) in [(195.0, 33.0), (12.0, 196.0), (390.0, 0.0)] {
        assert!((field.height(dvec2(x, y)).unwrap() - slope(x, y)).abs() < 1e-3);
    }
    assert!((slope(0.0, 390.0)..slope(390.0, 0.0)).contains(&field.height(dvec2(350.0, 350.0)).unwrap()));
}

#[test]
fn where_two_overlap_the_finer_wins() {
    let folder = Folder::new();
    let coarse = ascii([0.0; 2], 11, |_, _| 100.0).replace("cellsize 10", "cellsize 50");
    let fine = ascii([200.0; 2], 11, |_, _| 120.0);
    let field = join(
        [("coarse.asc", coarse), ("fine.asc", fine)]
            .map(|(name, text)| read(&folder.write(name, text)).unwrap())
            .into(),
    );
    assert_eq!([50.0, 250.0, 450.0].map(|at| field.height(dvec2(at, at)).unwrap()), [100.0, 120.0, 100.0]);
}

#[test]
fn an_undeclared_void_is_filled_with_the_slope_around_it() {
    let holed = |x: f64, y: f64| if (x - 500.0).hypot(y - 450.0) < 280.0 { -9999.0 } else { slope(x, y) };
    let folder = Folder::new();
    let field = join(vec![read(&folder.write("dem.asc", ascii([0.0; 2], 101, holed))).unwrap()]);
    for (x, y) in (0..10_000).map(|index| (f64::from(index % 100) * 10.0, f64::from(index / 100) * 10.0)) {
        assert!((field.height(dvec2(x, y)).unwrap() - slope(x, y)).abs() < 1.5, "{x},{y}");
    }
    let empty = read(&folder.write("void.asc", ascii([0.0; 2], 5, |_, _| -9999.0))).unwrap();
    assert!(try_join(vec![empty]).unwrap_err().to_string().contains("void.asc"));
}

#[test]
fn a_void_in_the_finer_map_shows_the_coarser_one() {
    let folder = Folder::new();
    let coarse = ascii([0.0; 2], 11, |_, _| 100.0).replace("cellsize 10", "cellsize 50");
    let fine = ascii([100.0; 2], 31, |x, y| if (x - 250.0).hypot(y - 250.0) < 60.0 { -9999.0 } else { 120.0 });
    let field = join(vec![read(&folder.write("a.asc", coarse)).unwrap(), read(&folder.write("b.asc", fine)).unwrap()]);
    assert_eq!([150.0, 250.0].map(|at| field.height(dvec2(at, at)).unwrap()), [120.0, 100.0]);
}

#[test]
fn no_data_off_a_low_coast_is_sea_and_other_voids_are_filled() {
    let folder = Folder::new();
    let heights = |land_m: f64, sea_level_m| {
        let island =
            |x: f64, y: f64| if (50.0..200.0).contains(&(x - 300.0).hypot(y - 300.0)) { land_m } else { -9999.0 };
        let raster = read(&folder.write("dem.asc", ascii([0.0; 2], 61, island))).unwrap();
        let field = Heightfield::join(vec![raster], None, sea_level_m, &in_memory(), &mut Vec::new()).unwrap();
        [300.0, 400.0, 550.0].map(|x| field.height(dvec2(x, 300.0)).unwrap())
    };
    assert_eq!(heights(25.0, Some(0.0)), [25.0, 25.0, -2.0]);
    assert_eq!(heights(25.0, None), [25.0; 3]);
    assert_eq!(heights(900.0, Some(0.0)), [900.0; 3]);
}

#[test]
fn tiles_join_across_the_antimeridian() {
    let folder = Folder::new();
    let tile = |name, west: f64, height: f64| {
        let text = ascii([west, 0.0], 10, |_, _| height).replace("cellsize 10", "cellsize 0.001");
        read(&folder.write(name, text)).unwrap()
    };
    let world = timberline_import::Projection::new(dvec2(180.0, 0.0));
    let tiles = vec![tile("west.asc", 179.99, 10.0), tile("east.asc", -180.0, 50.0)];
    let field = Heightfield::join(tiles, Some(&world), None, &in_memory(), &mut Vec::new()).unwrap();
    assert_eq!([-600.0, 600.0].map(|x| field.height(dvec2(x, 500.0)).unwrap()), [10.0, 50.0]);
}
