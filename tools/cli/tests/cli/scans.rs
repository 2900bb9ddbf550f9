//! Dense meshes, as cluster hierarchies.

use glam::DVec3;
use timberline_testkit::Scan;

use crate::pictures::{color_error, mean_color};
use crate::support::{Folder, corpus};

const SIZE: [usize; 2] = [320, 240];

fn compiled(scan: Scan) -> Folder {
    let folder = Folder::new();
    scan.write(&folder.path("scan.glb"));
    folder.run("compile scan.glb -o W");
    folder
}

/// The pixels of `own` whose depth is off, by over a pixel's width, from all within a pixel of them in `truth`. That is three
/// times as wide and high, so that it shows the gaps that are narrower than a pixel.
fn strays(own: &[f32], truth: &[f32], pixel_per_m: f32) -> usize {
    let [width, height] = SIZE;
    let is_stray = |at: usize| {
        let [x, y] = [at % width * 3 + 1, at / width * 3 + 1];
        let around = (y - 3..=y + 3).flat_map(|row| &truth[row * width * 3 + x - 3..][..7]);
        let (least, most) = around.fold((f32::INFINITY, 0.0_f32), |(least, most), &it| (least.min(it), most.max(it)));
        own[at] < least * (1.0 - pixel_per_m) || own[at] > most * (1.0 + pixel_per_m)
    };
    (width..width * (height - 1)).filter(|at| (1..width - 1).contains(&(at % width)) && is_stray(*at)).count()
}

/// Checks a view against the full mesh, and gives its triangles.
fn assert_true_to_the_full_mesh(folder: &Folder, camera: &str) -> u64 {
    let words = format!("W {camera} --size {}x{}", SIZE[0], SIZE[1]);
    let own = folder.depths(&words);
    let truth = folder.depths(&format!("W {camera} --size {}x{} --set lod=off", SIZE[0] * 3, SIZE[1] * 3));
    let covered = truth.iter().filter(|depth| depth.is_finite()).count() / 9;
    let pixel_per_m = 2.0 * 30_f32.to_radians().tan() / SIZE[1] as f32;
    // A ray that grazes a ridge may meet it in one picture and pass it in the other.
    let strays = strays(&own, &truth, pixel_per_m);
    assert!(covered > 0 && strays <= covered / 2000, "{camera}: {strays} of {covered} pixels are off");
    let triangles = folder.ids(&words).1;
    assert!(triangles <= (2 * covered as u64).max(3000), "{camera}: {triangles} triangles for {covered} pixels");
    triangles
}

#[test]
fn a_scan_is_small_on_disk_and_within_a_pixel_from_every_distance() {
    let folder = compiled(Scan { triangles: 300_000, texture_px: None });
    let info = folder.json("info W");
    assert!(info["bytes"]["total"].as_u64().unwrap() < 20 * 300_000, "{info}");
    folder.run("verify W");
    for (distance_m, culling) in [(12.5, "cpu"), (18.0, "gpu"), (40.0, "cpu"), (150.0, "gpu")] {
        let camera = format!("--eye 0,-{distance_m},1 --target 0,0,0 --set culling={culling} --set occlusion=on");
        assert!(assert_true_to_the_full_mesh(&folder, &camera) < 100_000);
    }
    assert!(folder.ids("W --eye 0,-3000,0 --target 0,0,0 --size 1280x720").1 <= 3000);
}

#[test]
fn no_crack_opens_in_a_scan_whatever_a_small_budget_sheds() {
    let folder = compiled(Scan { triangles: 300_000, texture_px: None });
    let camera = "W --eye 0,-12.5,1 --target 0,0,0 --fov 30 --size 640x480";
    let (ids, triangles) = folder.ids(camera);
    let (within_budget, fewer) = folder.ids(&format!("{camera} --budget-mb 2"));
    assert!(!ids.contains(&0) && within_budget == ids && fewer < triangles, "{fewer} of {triangles} triangles");
}

#[test]
fn a_turned_and_mirrored_scan_is_met_by_rays_where_the_full_mesh_is_drawn() {
    let folder = Folder::new();
    Scan { triangles: 120_000, texture_px: None }.write(&folder.path("scan.glb"));
    folder.write("rocks.csv", "x,y,z,yaw,scale_x,scale_y,scale_z\n500,0,0,40,-2,2,1\n500,60,0,0,1,1,1\n");
    let toml = "[models]\nrock = 'scan.glb'\n[[placements]]\nfile = 'rocks.csv'\ndefaults = { model = 'rock' }";
    folder.write("world.toml", toml).run("compile world.toml -o W");
    assert_true_to_the_full_mesh(&folder, "--eye 520,-30,8 --target 500,10,0");
    for eye in [DVec3::new(500.0, -40.0, 3.0), DVec3::new(470.0, 5.0, 20.0)] {
        let DVec3 { x, y, z } = eye;
        let drawn = folder.depths(&format!("W --eye {x},{y},{z} --target 500,0,0 --size 1x1 --set lod=off"))[0];
        let hit = &folder.lines(&format!("query W --ray {x},{y},{z},{},{},{}", 500.0 - x, -y, -z))[0];
        assert!((hit["distance"].as_f64().unwrap() - f64::from(drawn)).abs() < 0.01, "{hit} against {drawn}");
    }
}

#[test]
fn a_texture_larger_than_the_budget_is_sharp_close_by_and_keeps_its_colour_from_afar() {
    // The texture takes 11 MB.
    let folder = compiled(Scan { triangles: 120_000, texture_px: Some(4096) });
    let depth_m = folder.depths("W --eye 0,-20,0 --target 0,0,0 --size 1x1 --set lod=off")[0];
    let near = format!("W --eye 0,{},0 --target 0,0,0 --size 160x120 --buffer albedo", depth_m - 21.0);
    let (own, truth) =
        (folder.picture(&format!("{near} --budget-mb 9")), folder.picture(&format!("{near} --set lod=off")));
    let greens = || truth.pixels().map(|pixel| pixel[1]);
    assert!(greens().max().unwrap() - greens().min().unwrap() > 50);
    let differing = own.pixels().zip(truth.pixels()).filter(|(a, b)| a[1].abs_diff(b[1]) > 12).count();
    assert!(differing < 160 * 120 / 50, "{differing} pixels differ");

    for distance_m in [40, 400] {
        let far = format!("W --eye 0,-{distance_m},0 --target 0,0,0 --size 320x240");
        let mask: Vec<_> = folder.ids(&far).0.iter().map(|&id| id != 0).collect();
        let mean = |flags: &str| mean_color(&folder.picture(&format!("{far} --buffer albedo {flags}")), &mask);
        assert!(color_error(mean(""), mean("--set lod=off")) < 0.05, "from {distance_m} m");
    }
}

#[test]
fn a_damaged_page_is_named_and_coarser_clusters_take_its_place() {
    let folder = compiled(Scan { triangles: 120_000, texture_px: None });
    let pages = std::fs::read_dir(folder.path("W/meshes")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().unwrap() == "clusters");
    let largest = pages.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    std::fs::write(&largest, "TIMBERLN").unwrap();
    let name = largest.file_name().unwrap().to_str().unwrap();
    folder.says("verify W", 1, &[name, "cut off"]);
    folder.says(
        "render W --eye 0,-13,0 --target 0,0,0 --fov 20 --size 64x64 --set lod=off --buffer id -o ids.npy",
        1,
        &[name],
    );
    let bytes = std::fs::read(folder.path("ids.npy")).unwrap();
    assert!(!npyz::NpyFile::new(&bytes[..]).unwrap().into_vec::<u64>().unwrap().contains(&0));
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_statue_is_within_a_pixel_from_10_cm_to_100_m() {
    let folder = Folder::new();
    folder.run(&format!("compile {} -o W", corpus("data/mesh/three_graces_draco.glb").display()));
    assert!(folder.json("info W")["bytes"]["total"].as_u64().unwrap() < 20 * 424_622);
    let bounds = &folder.lines("query W --all")[0]["bounds"];
    let [x, y, z] =
        [0, 1, 2].map(|axis| ["min", "max"].map(|end| bounds[end][axis].as_f64().unwrap()).iter().sum::<f64>() / 2.0);
    let front_y =
        y - 20.0 + folder.lines(&format!("query W --ray {x},{},{z},0,1,0", y - 20.0))[0]["distance"].as_f64().unwrap();
    for distance_m in [0.1, 1.0, 10.0, 100.0] {
        assert_true_to_the_full_mesh(
            &folder,
            &format!("--eye {x},{},{z} --target {x},{},{z} --near 0.01", front_y - distance_m, y + 9.0),
        );
    }
}
