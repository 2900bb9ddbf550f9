//! The tiles of a terrain, whether its maps lie in memory or on disk.

use std::collections::BTreeMap;
use std::sync::Mutex;

use glam::{DVec2, UVec2};
use timberline_format::landscape::{Grid, Node, PATCH_QUADS, TILE_QUADS, TILE_SAMPLES, Terrain, Tile};
use timberline_format::{CheckedFile, FileRef};
use timberline_import::Inputs;
use timberline_import::raster::{PlainLayout, read_heightmap, read_pictures};
use timberline_landscape::{Heightfield, Imagery, Scratch, TerrainSource, bake_terrain};

use crate::Folder;

const SIZE: UVec2 = UVec2::new(601, 267);

/// Hills, with a void that spans several blocks.
fn field(folder: &Folder, scratch: &Scratch) -> Heightfield {
    let height = |index: u32| {
        let [x, y] = [index % SIZE.x, index / SIZE.x].map(|it| it as f32);
        if (x - 510.0).hypot(y - 130.0) < 70.0 { f32::NAN } else { (x * 0.05).sin() * 40.0 + (y * 0.11).cos() * 9.0 }
    };
    let path = folder.write(
        "dem.r32",
        (0..SIZE.element_product()).flat_map(|index| height(index).to_le_bytes()).collect::<Vec<_>>(),
    );
    let layout = PlainLayout { spacing_m: Some(2.0), size: Some(SIZE.into()), ..PlainLayout::default() };
    let raster = read_heightmap(&path, &layout, None, &Inputs::default(), &mut Vec::new()).unwrap();
    Heightfield::join(vec![raster], None, None, scratch, &mut Vec::new()).unwrap()
}

fn bake(field: &Heightfield, imagery: Option<&Imagery>) -> (Terrain, BTreeMap<FileRef, Tile>) {
    let tiles = Mutex::new(BTreeMap::new());
    let (terrain, _) = bake_terrain(&TerrainSource { field, forests: &[], imagery }, &|file| {
        let tile = Tile::read(&CheckedFile::named("tile".into(), file.bytes, &file.file)?)?;
        tiles.lock().unwrap().insert(file.file, tile);
        Ok(file.file)
    })
    .unwrap();
    (terrain, tiles.into_inner().unwrap())
}

#[test]
fn a_bake_on_disk_gives_the_same_tiles_and_they_hold_the_heights() {
    let folder = Folder::new();
    let [small, large] = [0, 1 << 30].map(|memory_bytes| field(&folder, &Scratch::new(folder.0.path(), memory_bytes)));
    let (terrain, tiles) = bake(&small, None);
    assert_eq!(terrain, bake(&large, None).0);

    let grid = terrain.grid;
    let height = |sample: UVec2| large.height(grid.position(sample.min(grid.last()))).unwrap() as f32;
    for node in (0..=grid.top_tile_level()).flat_map(|level| grid.nodes(level, TILE_QUADS)) {
        for (index, &found) in (0..).zip(tiles[&terrain.root.get(node).unwrap().file].heights()) {
            let at = UVec2::new(index % TILE_SAMPLES, index / TILE_SAMPLES);
            assert_eq!(found, height(node.first_sample(TILE_QUADS) + (at << node.level)), "{node:?} at {at}");
        }
        let east = Node { at: node.at + UVec2::X, ..node };
        if grid.has(east, TILE_QUADS) {
            let column = |node, x| {
                tiles[&terrain.root.get(node).unwrap().file].surface.as_chunks::<4>().0[x..]
                    .iter()
                    .step_by(129)
                    .collect::<Vec<_>>()
            };
            assert_eq!(column(node, 128), column(east, 0), "{node:?} and its neighbour share an edge");
        }
    }

    // No sample strays further from a patch's triangles, or lies outside its range, than the patch says.
    for level in 0..=grid.top_patch().level {
        for sample in (0..SIZE.element_product()).step_by(7).map(|index| UVec2::new(index % SIZE.x, index / SIZE.x)) {
            let low = sample.min(grid.last() - 1) >> level << level;
            let high = (low + (1 << level)).min(grid.last());
            let corners = [low, low.with_x(high.x), low.with_y(high.y), high].map(height);
            let drawn = Grid::interpolate(corners, (sample - low).as_dvec2() / (high - low).as_dvec2()).0 as f32;
            let patch = terrain.root_pyramid().patch(Node { level, at: low / (PATCH_QUADS << level) });
            assert!((drawn - height(sample)).abs() <= patch.error_m + 1e-4, "level {level} at {sample}");
            assert!((patch.heights_m[0]..=patch.heights_m[1]).contains(&height(sample)));
        }
    }
}

#[test]
fn tiles_of_imagery_give_the_same_terrain_as_one_picture() {
    let folder = Folder::new();
    let scratch = Scratch::new(folder.0.path(), 0);
    let field = field(&folder, &scratch);
    let picture = |name: &str, first_column: u32, columns: u32| {
        let path = folder.0.path().join(format!("{name}.png"));
        image::RgbImage::from_fn(columns, 30, |x, y| [(x + first_column) as u8 * 4, y as u8 * 8, 90].into())
            .save(&path)
            .unwrap();
        let corner = DVec2::new(-590.0 + f64::from(first_column) * 20.0, 290.0);
        folder.write(&format!("{name}.pgw"), format!("20\n0\n0\n-20\n{}\n{}\n", corner.x, corner.y));
        path
    };
    let draped = |paths: &[_]| {
        let pictures = read_pictures(paths, field.bounds(), &Inputs::default(), &mut Vec::new()).unwrap();
        bake(&field, Some(&Imagery::new(pictures, &field.grid(), None, None, &scratch).unwrap())).0
    };
    let whole = draped(&[picture("all", 0, 60)]);
    assert_eq!(whole, draped(&[picture("east", 25, 35), picture("west", 0, 25)]));
    assert_ne!(whole, draped(&[picture("west", 0, 25)]));
}
