//! Several tiles as one terrain, and voids.

use glam::dvec2;
use timberline_landscape::Heightfield;

use crate::{Folder, ascii, join, read};

fn slope(x: f64, y: f64) -> f64 {
    1000.0 + x * 0.25 - y * 0.5
}

#[test]
fn tiles_join_without_a_seam_and_a_missing_one_is_filled() {
    let folder = Folder::new();
    let tile = |first| read(&folder.write("tile.asc", ascii(first, 20, slope))).unwrap();
    let field = join(vec![tile([200.0, 0.0]), tile([0.0, 0.0]), tile([0.0, 200.0])]);
    assert_eq!((field.grid().samples, field.grid().origin), ([40, 40], [0.0, 0.0]));
    for (x, y) in [(195.0, 33.0), (12.0, 196.0), (390.0, 0.0)] {
        assert!((field.height(dvec2(x, y)) - slope(x, y)).abs() < 1e-3);
    }
    assert!((slope(0.0, 390.0)..slope(390.0, 0.0)).contains(&field.height(dvec2(350.0, 350.0))));
}

#[test]
fn where_two_overlap_the_finer_wins() {
    let folder = Folder::new();
    let coarse = ascii([0.0; 2], 11, |_, _| 100.0).replace("cellsize 10", "cellsize 50");
    let fine = ascii([200.0; 2], 11, |_, _| 120.0);
    let field = join([coarse, fine].map(|text| read(&folder.write("tile.asc", text)).unwrap()).into());
    assert_eq!([50.0, 250.0, 450.0].map(|at| field.height(dvec2(at, at))), [100.0, 120.0, 100.0]);
}

#[test]
fn an_undeclared_void_is_filled_with_the_slope_around_it() {
    let holed = |x: f64, y: f64| if (x - 500.0).hypot(y - 450.0) < 280.0 { -9999.0 } else { slope(x, y) };
    let folder = Folder::new();
    let field = join(vec![read(&folder.write("dem.asc", ascii([0.0; 2], 101, holed))).unwrap()]);
    for (x, y) in (0..10_000).map(|index| (f64::from(index % 100) * 10.0, f64::from(index / 100) * 10.0)) {
        assert!((field.height(dvec2(x, y)) - slope(x, y)).abs() < 1.5, "{x},{y}");
    }
    let empty = read(&folder.write("void.asc", ascii([0.0; 2], 5, |_, _| -9999.0))).unwrap();
    assert!(Heightfield::join(vec![empty], None, &mut Vec::new()).unwrap_err().to_string().contains("void.asc"));
}
