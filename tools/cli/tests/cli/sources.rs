//! Commands that are given a source, and compile it into the cache.

use crate::support::Folder;

const PICTURE: &str = "-o a.npy --buffer id --size 16x16";

#[test]
fn a_folder_with_a_world_toml_is_a_source_even_after_a_compile_into_it() {
    let folder = Folder::new();
    folder.compile("", "x,y\n0,0");
    folder.run("compile world.toml -o .");
    folder.write("things.csv", "x,y\n0,0\n2,0");
    assert_eq!(folder.json(&format!("render . {PICTURE}"))["visible"], 2);
}

#[test]
fn allow_admits_a_folder_for_one_command_only() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("site")).unwrap();
    let model = std::fs::read_to_string(folder.path("cube.gltf")).unwrap();
    folder.write("site/cube.gltf", model.replace("cube.bin", "../cube.bin"));
    for command in ["compile site/cube.gltf -o W", &format!("render site/cube.gltf {PICTURE}")] {
        folder.run(&format!("{command} --allow site --allow ."));
        folder.says(command, 1, &["cube.bin", "--allow"]);
    }
}

#[test]
fn the_cache_and_every_output_keep_the_origin_that_was_chosen_first() {
    let folder = Folder::new();
    folder.compile("", "lon,lat\n8.61,44.91");
    folder.write("things.csv", "lon,lat\n8.61,44.91\n9.41,45.5");
    for command in ["compile . -o other", &format!("render world.toml {PICTURE}")] {
        folder.says(command, 0, &["lon = 8.6, lat = 44.9"]);
    }
}
