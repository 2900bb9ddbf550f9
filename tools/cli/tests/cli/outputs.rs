//! What the commands write: the format that a name asks for, and never over the user's files.

use std::fs;

use crate::support::Folder;

const CAMERA: &str = "W --eye 0,-6,0.5 --target 0,0,0.5 --size 24x16 --samples 1";

/// A world with a cube and a heightmap, which is a picture that `render` could write.
fn site() -> Folder {
    let folder = Folder::new();
    image::GrayImage::new(4, 4).save(folder.path("heights.png")).unwrap();
    folder.compile("[terrain]\nheightmap = 'heights.png'\nspacing = 10\nheights = [0, 1]", "x,y\n0,0\n");
    folder
}

fn read_exr(folder: &Folder, name: &str) -> Vec<(String, Vec<f32>)> {
    let image = exr::prelude::read_first_flat_layer_from_file(folder.path(name)).unwrap();
    let channels = image.layer_data.channel_data.list.iter();
    channels.map(|channel| (channel.name.to_string(), channel.sample_data.values_as_f32().collect())).collect()
}

fn read_tiff(folder: &Folder, name: &str) -> tiff::decoder::DecodingResult {
    tiff::decoder::Decoder::new(fs::File::open(folder.path(name)).unwrap()).unwrap().read_image().unwrap()
}

#[test]
fn the_extension_decides_the_format() {
    use tiff::decoder::DecodingResult::{F32, U8};

    let folder = site();
    let write = |buffer: &str, name: &str| folder.run(&format!("render {CAMERA} --buffer {buffer} -o {name}"));
    let albedo = image::DynamicImage::from(folder.picture(&format!("{CAMERA} --buffer albedo"))).into_rgb8();
    for name in ["a.JPG", "a.tif", "a.exr"] {
        write("albedo", name);
    }
    let jpeg = image::load_from_memory_with_format(&fs::read(folder.path("a.JPG")).unwrap(), image::ImageFormat::Jpeg);
    assert!(jpeg.unwrap().into_rgb8()[(12, 8)][0].abs_diff(albedo[(12, 8)][0]) < 30);
    assert!(matches!(read_tiff(&folder, "a.tif"), U8(bytes) if bytes == *albedo));
    let (name, red) = &read_exr(&folder, "a.exr")[2];
    assert!(name == "R" && (red[8 * 24 + 12] - 0.8).abs() < 0.01, "the cube's linear red");

    let depths = folder.depths(CAMERA);
    write("depth", "d.exr");
    write("depth", "d.tiff");
    assert_eq!(read_exr(&folder, "d.exr"), [("Z".to_owned(), depths.clone())]);
    assert!(matches!(read_tiff(&folder, "d.tiff"), F32(numbers) if numbers == depths));

    write("luminance", "l.npy");
    let array = npyz::NpyFile::new(fs::File::open(folder.path("l.npy")).unwrap()).unwrap();
    assert_eq!(array.shape(), [16, 24, 3]);
    let sky = array.into_vec::<f32>().unwrap();
    assert!(sky[2] > sky[0] && sky[2] > 500.0, "a blue sky in cd/m²: {:?}", &sky[..3]);

    for (buffer, name) in
        [("color", "x.mp4"), ("color", "x"), ("depth", "x.png"), ("id", "x.exr"), ("luminance", "x.jpg")]
    {
        folder.says(&format!("render W --buffer {buffer} -o {name}"), 2, &[name, "must end in"]);
        assert!(!folder.path(name).exists());
    }
}

#[test]
fn no_output_replaces_an_input_a_source_or_a_file_of_the_world() {
    let folder = site();
    folder.write("path.png", "[[cameras]]\ntime = 0\neye = [0, -9, 3]\ntarget = [0, 0, 0]\n");
    let mut commands = vec![
        "render cube.gltf -o cube.gltf",
        "render W -o W/world.index",
        "render world.toml -o heights.png",
        "render W -o W/../heights.png",
        "bench W --no-gpu --trace things.csv",
        "bench W --no-gpu --trace W/world.index",
        "bench world.toml --no-gpu --trace cube.bin",
        "bench W --no-gpu --trace both.svg --plot both.svg",
    ];
    fs::hard_link(folder.path("path.png"), folder.path("frame-0.png")).unwrap();
    commands.push("render W --path path.png -o frame-#.png");
    #[cfg(unix)]
    {
        for (link, target) in [("index.png", "W/world.index"), ("table.svg", "things.csv"), ("here", ".")] {
            std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
        }
        commands.extend(["render W -o index.png", "bench W --no-gpu --plot table.svg", "render W -o here/heights.png"]);
    }
    let names = ["cube.gltf", "cube.bin", "W/world.index", "heights.png", "things.csv", "path.png"];
    let contents = || names.map(|name| fs::read(folder.path(name)).unwrap());
    let before = contents();
    for command in commands {
        folder.says(command, 2, &["error"]);
        assert!(contents() == before, "{command}");
    }
}

#[test]
fn a_command_that_fails_leaves_the_old_output() {
    let folder = site();
    folder.write("old.svg", "old").write("old.json", "old");
    let mut command = folder.command("bench W --frames 1 --plot old.svg --trace old.json");
    assert_eq!(command.env("TIMBERLINE_DEVICE", "no such device").output().unwrap().status.code(), Some(1));
    // The shell limits the size of files, so the write itself fails.
    #[cfg(unix)]
    {
        folder.write("old.tif", "old");
        let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" render W --size 64x64 --buffer depth -o old.tif";
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .args(["-c", script, env!("CARGO_BIN_EXE_timberline")])
            .current_dir(folder.path(""))
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .output();
        assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains("old.tif: cannot be written"));
        assert_eq!(fs::read(folder.path("old.tif")).unwrap(), b"old");
    }
    assert!(["old.svg", "old.json"].iter().all(|name| fs::read(folder.path(name)).unwrap() == b"old"));
    assert!(
        !fs::read_dir(folder.path("")).unwrap().any(|it| it.unwrap().file_name().to_string_lossy().starts_with('.'))
    );
}

#[test]
fn every_command_that_takes_a_world_takes_a_source() {
    let folder = site();
    assert_eq!(folder.json("info world.toml")["placements"], 1);
    assert_eq!(folder.json("info W")["format_version"], 2);
    assert_eq!(folder.lines("query world.toml --all"), folder.lines("query W --all"));
    assert_eq!(folder.json("verify cube.gltf")["damaged"], serde_json::json!([]));
    assert_eq!(folder.json("bench . --no-gpu --frames 2")["frames"], 2);
    assert_eq!(folder.json(&format!("info {}", timberline_testkit::frozen_world().display()))["format_version"], 1);
}

#[test]
fn a_film_and_a_flight_say_when_they_shed() {
    let folder = Folder::new();
    folder.run("generate --placements 20000 -o W");
    folder.write("path.toml", "[[cameras]]\ntime = 0\neye = [0, -9, 30]\ntarget = [0, 100, 0]\n");
    folder.says("render W --path path.toml --size 16x16 --buffer id -o f.npy --budget-mb 0.2", 0, &["shed"]);
    folder.says("bench W --no-gpu --frames 2 --budget-mb 0.2", 0, &["warning", "shed"]);
}
