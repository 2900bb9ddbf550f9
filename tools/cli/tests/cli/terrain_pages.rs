//! A terrain that is listed in pages, and is not equally deep everywhere, acts as one that lists every tile at once.

use std::path::Path;

use timberline::glam::{DVec2, DVec3};
use timberline::{DAabb, Ground, World};
use timberline_format::landscape::{Landscape, TilePage, TileRecord};
use timberline_format::{CheckedFile, FileKind, FileRef, Index, Survey};

use crate::support::Folder;
use crate::terrain::hills;

const COLUMNS: u32 = 6500;
const SPACING_M: f64 = 4.0;
/// Two pages meet here, and east of the other the ground is a level sea.
const BORDER_X: f64 = (2048.0 - (COLUMNS - 1) as f64 / 2.0) * SPACING_M;
const COAST_X: f64 = 1000.0;

/// A strip of four pages, as `W`.
fn strip() -> Folder {
    let folder = Folder::new();
    let sample = |x: u32, y: u32| {
        let [x, y] = [(f64::from(x) - f64::from(COLUMNS - 1) / 2.0) * SPACING_M, (100.0 - f64::from(y)) * SPACING_M];
        image::Luma([(hills(x, y) * ((COAST_X - x) / 500.0).clamp(0.0, 1.0) * 10.0).round() as u16])
    };
    image::ImageBuffer::from_fn(COLUMNS, 201, sample).save(folder.path("dem.png")).unwrap();
    let terrain = format!("[terrain]\nheightmap = 'dem.png'\nspacing = {SPACING_M}\nheights = [0, 6553.5]\n");
    let forest = "[[forests]]\nspecies = { cube = 1 }\ndensity = 200\naltitude = [20, 900]\n";
    folder.compile(&format!("{terrain}{forest}"), &format!("x,y,scale\n{BORDER_X},5,9\n"));
    folder
}

fn landscape(world: &Path) -> Landscape {
    let file = Index::open(world).unwrap().description.settings.landscape.unwrap();
    Landscape::read(&CheckedFile::open(world, &file).unwrap()).unwrap()
}

/// Moves every tile into the root, and gives how many there are.
fn unpage(world: &Path) -> usize {
    let mut landscape = landscape(world);
    let terrain = landscape.terrain.as_mut().unwrap();
    let mut records = terrain.root.records().to_vec();
    let pages: Vec<FileRef> = records.iter_mut().filter_map(|record| record.page.take()).collect();
    let read = |file| Vec::<TileRecord>::from(TilePage::read(&CheckedFile::open(world, file).unwrap()).unwrap());
    records.extend(pages.iter().flat_map(read));
    let count = records.len();
    terrain.root = records.into();
    let (encoded, mut index) = (landscape.encode(), Index::open(world).unwrap());
    std::fs::write(encoded.file.path(world), &*encoded.bytes).unwrap();
    index.description.settings.landscape = Some(encoded.file);
    std::fs::write(Index::path(world), &*index.encode().bytes).unwrap();
    count
}

#[test]
fn pages_give_the_same_heights_rays_plants_and_picture() {
    let folder = strip();
    let world = folder.path("W");
    let answers = || {
        let mut ground = Ground::open(&World::open(&world).unwrap()).unwrap();
        let places = (-12..=12).map(|step| DVec2::new(f64::from(step) * 1043.7, f64::from(step) * 21.3));
        let heights: Vec<_> = places.map(|place| ground.height(place).unwrap().unwrap()).collect();
        let rays = [-12_000.0, BORDER_X - 900.0, 6000.0]
            .map(|x| ground.raycast(DVec3::new(x, 7.0, 500.0), DVec3::new(1.0, 0.01, -0.2)).unwrap().unwrap());
        let region = DAabb::new(DVec3::new(BORDER_X - 150.0, -60.0, 0.0), DVec3::new(BORDER_X + 150.0, 60.0, 900.0));
        let mut plants: Vec<_> = ground.plants(|it| it.intersects(&region)).map(|it| it.unwrap().guid).collect();
        plants.sort_unstable();
        assert!(plants.len() > 100 && ground.plant(plants[0]).unwrap().is_some(), "{}", plants.len());
        let flags = format!("W --eye {},-20,{} --target {},0,150 --size 96x54", BORDER_X - 60.0, 400, BORDER_X + 90.0);
        (heights, rays, plants, folder.depths(&flags))
    };
    let terrain = landscape(&world).terrain.unwrap();
    assert!(terrain.root.records().iter().all(|record| record.level >= TilePage::LEVELS));
    let paged = answers();
    assert!((paged.0[3] - hills(-9.0 * 1043.7, -9.0 * 21.3)).abs() < 0.3 && paged.0[24] == 0.0, "{:?}", paged.0);
    assert!(paged.1[2].position.z.abs() < 1e-6);

    // The sea, which is nearly half of it, needs no fine tiles.
    let all: u32 = (0..=6).map(|level| terrain.grid.count(level, 128).element_product()).sum();
    let listed = unpage(&world);
    assert!(listed < all as usize * 7 / 10, "{listed} of {all}");
    assert!(paged == answers());
}

#[test]
fn only_the_pages_in_use_are_read_and_a_missing_one_is_named() {
    let folder = strip();
    let world = folder.path("W");
    let survey = Survey::new(&world, &Index::open(&world).unwrap());
    assert!(survey.files.iter().filter(|file| file.kind == FileKind::TilePage).count() >= 2);
    let terrain = landscape(&world).terrain.unwrap();
    let west = terrain.root.records().iter().find(|record| record.level == 4 && record.at == [0, 0]).unwrap();
    let path = west.page.unwrap().path(&world);
    std::fs::remove_file(&path).unwrap();

    assert!((folder.height(0.0, 0.0).unwrap() - hills(0.0, 0.0)).abs() < 0.3);
    folder.run("render W --eye 0,0,400 --target 100,0,200 --far 1000 --size 32x18 -o near.png");
    let name = path.file_name().unwrap().to_str().unwrap();
    folder.says("query W --height -12000,0", 1, &[name]);
    folder.says("verify W", 1, &[name]);
}
