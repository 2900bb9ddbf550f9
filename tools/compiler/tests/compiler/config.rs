//! `world.toml`.

use glam::Vec3;
use timberline_format::read_sky;

use crate::gltf_writer::Gltf;
use crate::support::{Project, assert_near, contents, with_models, with_table};

#[test]
fn faults_are_named_with_their_line_and_a_hint() {
    let cases: [(&str, &[&str]); 24] = [
        (
            "[world]\ncell_sise = 5",
            &["world.toml: line 5, column 1", "unknown key \"cell_sise\"", "did you mean \"cell_size\""],
        ),
        ("rock = { file = 'block.gltf', hieght = 1 }", &["line 4, column 31", "in `rock`", "did you mean \"height\""]),
        ("rock = { file = 'block.gltf', tree = 'yes' }", &["line 4, column 38", "`tree` must be a boolean"]),
        ("rock = 5", &["line 4", "`rock` must be a file's name"]),
        ("[terrain]\nheightmap = [\n'block.gltf',\n'lost.tif']", &["line 7", "lost.tif"]),
        (
            "[[placements]]\nfile = 'a.csv'\nfactors.z = 'x'",
            &["line 6", "each value in `factors` must be a number", "the text \"x\""],
        ),
        ("[[placements]]\nfile = 'a.glb'\ndecimal = ','", &["line 6", "`decimal` does not apply to a scene"]),
        ("[[placements]]\nfile = 'a.glb'\nat = { lon = 3, y = 4 }", &["line 6", "`at` needs `lon` and `lat`"]),
        ("[[placements]]\nfile = 'a.csv'\ntable = 'b'", &["line 6", "`table` applies only to"]),
        ("[forests]\nspecies.oak = 1", &["`forests` needs the key `density`"]),
        ("[enviroment]", &["did you mean \"environment\""]),
        ("[world]\ncell_size = 0", &["line 5, column 13", "from 1 to 16384"]),
        ("[world]\ncell_size = nan", &["`cell_size` must be a number"]),
        ("[world]\norigin = { lon = 1 }", &["needs the key `lat`"]),
        ("[camera]\neye = [1, 2]", &["a list of 3 numbers"]),
        ("rock = \"C:\\models\\rock.glb\"", &["line 4", "forward slashes"]),
        ("rock = 'Blok.gltf'", &["world.toml: line 4, column 8", "Blok.gltf", "did you mean \"block.gltf\""]),
        ("rock = 'rock.dae'", &["rock.dae", "assimp"]),
        ("[[placements]]\nfile = 'city.STL'", &["STL files are not read"]),
        (
            "[[placements]]\nfile = 'a.csv'\ncolumns = { hieght = 'h' }",
            &["line 6, column 13", "did you mean \"height\""],
        ),
        ("[[placements]]\nfile = 'a.csv'\ncrs = 'EPSG:99'", &["line 6", "EPSG:99"]),
        ("[[placements]]\nfile = 'a.csv'\n[[placements]]\nfile = 'b/a.csv'", &["two sources are named \"a\""]),
        ("[[forests]]\nspecies = { pien = 1 }\ndensity = 5", &["line 5", "did you mean \"pine\""]),
        ("[terrain]\nmaterials = { rok = {} }", &["did you mean \"rock\""]),
    ];
    for (text, words) in cases {
        let project = with_models(text);
        project.refuses("world.toml", words);
        assert!(!project.path("out/world.index").exists());
    }
}

#[test]
fn the_way_it_is_saved_does_not_matter() {
    let text = "# café\n[models]\noak = 'sub/block.gltf'\n[camera]\neye = [1, 2, 3]\n";
    let variants: [Vec<u8>; 5] = [
        text.into(),
        format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.chars().map(|c| c as u8).collect(),
        text.replace('/', "\\").replace("1,", "1.0,").into(),
    ];
    let worlds = variants.map(|bytes| {
        let project = Project::new();
        project.write("sub/block.gltf", Gltf::block().text()).write("world.toml", bytes).compile("world.toml");
        contents(&project.path("out"))
    });
    assert!(worlds.iter().all(|world| *world == worlds[0]));
}

#[test]
fn a_models_size_axis_and_pivot_are_corrected() {
    let project = with_models(
        "small = { file = 'block.gltf', scale = 0.5, up = 'z', pivot = 'base' }\ntall = { file = 'block.gltf', height = 8, pivot = 'center' }",
    );
    let world = project.compile("world.toml");
    assert_eq!(world.model(world.named("small")).bounds, [[-0.25, -0.5, 0.0], [0.25, 0.5, 1.5]]);
    assert_eq!(world.model(world.named("tall")).bounds, [[-2.0, -6.0, -4.0], [2.0, 6.0, 4.0]]);
}

#[test]
fn a_lamp_turns_with_its_placement_and_is_not_scaled() {
    let lamp = "lamp = { file = 'block.gltf', light = { offset = [2, 0, 7], lumens = 1256.637, range = 30 } }";
    let project = with_models(&format!("{lamp}\n[[placements]]\nfile = 'rows.csv'"));
    let lights =
        project.write("rows.csv", "x,y,yaw,scale,model\n10,0,90,3,lamp\n0,0,,,oak").compile("world.toml").lights();
    assert_eq!((lights.len(), lights[0].range_m), (1, 30.0));
    assert_near(lights[0].position, [10.0, 2.0, 7.0], 1e-4);
    assert!(lights[0].intensity_cd.abs_diff_eq(Vec3::splat(100.0), 1e-3));
}

#[test]
fn environment_and_layers_reach_the_index() {
    let rest =
        "layer = 'fair'\n[layers]\nfair.enabled = false\nfiar = {}\n[environment]\nsky = 'sky.hdr'\nsky_luminance = 100
        sun = { azimuth = 90, elevation = 10, lux = 0 }\nfog.density = 0.5\nwind = 1\nexposure = 12\ntone_mapping = 'neutral'";
    let project = with_table(rest, "x,y,model\n0,0,oak");
    image::Rgb32FImage::from_pixel(8, 4, image::Rgb([2.0; 3])).save(project.path("sky.hdr")).unwrap();
    let world = project.compile("world.toml");
    world.warns("nothing is in the layer \"fiar\"; did you mean \"fair\"");
    let layers = &world.index.description.layers;
    let settings = &world.index.description.settings;
    assert_eq!(
        layers.iter().map(|layer| (&layer.name[..], layer.enabled)).collect::<Vec<_>>(),
        [("fair", false), ("fiar", true)]
    );
    assert_eq!((settings.sun_deg, settings.fog), (Some([90.0, 10.0]), Some([0.5, 0.0, 150.0])));
    assert_eq!(settings.sun_lux, Some(0.0));
    assert_eq!((settings.wind, settings.ev100, settings.neutral_tone_mapping), (Some(1.0), Some(12.0), true));
    assert!((read_sky(&world.file(&settings.sky.unwrap())).unwrap().luminance_scale - 50.0).abs() < 0.01);
}

#[test]
fn a_sky_is_read_as_radiance_under_either_signature_and_either_way_up_and_as_exr() {
    let [bright, dark] = [[128, 128, 128, 131], [128, 128, 128, 129]].map(|texel: [u8; 4]| texel.repeat(4));
    let skies =
        [("RADIANCE", "-Y", [&bright, &dark]), ("RGBE", "-Y", [&bright, &dark]), ("RADIANCE", "+Y", [&dark, &bright])];
    let files = skies.map(|(signature, order, [first, second])| {
        let header = format!("#?{signature}\nFORMAT=32-bit_rle_rgbe\n\n{order} 2 +X 4\n");
        let project = with_models("[environment]\nsky = 'sky.hdr'");
        project.write("sky.hdr", [header.as_bytes(), first, second].concat());
        project.compile("world.toml").index.description.settings.sky.unwrap()
    });
    assert_eq!(files, [files[0]; 3]);

    let project = with_models("[environment]\nsky = 'sky.exr'");
    let texel = |_, y| if y == 0 { (4.0_f32, 4.0_f32, 4.0_f32) } else { (1.0, 1.0, 1.0) };
    exr::prelude::write_rgb_file(project.path("sky.exr"), 4, 2, texel).unwrap();
    assert_eq!(project.compile("world.toml").index.description.settings.sky, Some(files[0]));
}
