//! `render` along a camera path.

use crate::support::Folder;

const PATH: &str = "[[cameras]]\ntime = 2\neye = [0, -9, 3]\ntarget = [0, 0, 0]\n\
                    [[cameras]]\ntime = 3\neye = [4, -9, 3]\ntarget = [4, 0, 0]\n";

#[test]
fn frames_are_numbered_and_are_the_stills_along_the_path() {
    let folder = Folder::new();
    folder.compile("", "x,y\n2,0\n");
    folder.write("path.toml", PATH);
    let report = folder.json("render W --path path.toml --fps 2 --size 64x48 -o film/at-##.png");
    assert_eq!((&report["frames"], &report["last"]), (&3.into(), &"film/at-02.png".into()));
    for frame in 0..3 {
        let still = folder.picture(&format!("W --eye {0},-9,3 --target {0},0,0 --size 64x48", frame * 2));
        assert!(
            image::open(folder.path(&format!("film/at-0{frame}.png"))).unwrap().into_rgba8() == still,
            "frame {frame}"
        );
    }
}

#[test]
fn a_bad_path_names_its_file_its_place_and_the_cause() {
    let folder = Folder::new();
    let faults = [
        (String::new(), "path.toml: it has no [[cameras]]"),
        (PATH.replace("time = 3", "time = 2"), "path.toml: [[cameras]] number 2: its `time` is not after"),
        (PATH.replace("[4, 0, 0]", "[4, -9, 3]"), "number 2: `eye` and `target` are the same point"),
        (PATH.replace("[0, 0, 0]", "[0,5, 0, 0]"), "number 1: `eye` and `target` are lists of 3"),
        (PATH.replace("time = 2", "time = nan"), "number 1: every number"),
        (PATH.replace("eye = [4", "eyes = [4"), "path.toml: line 7: unknown field `eyes`"),
    ];
    for (text, expected) in faults {
        folder.write("path.toml", text).says("render cube.gltf --path path.toml -o film.png", 1, &[expected]);
    }
    folder.write("path.toml", PATH).says(
        "render cube.gltf --path path.toml --fps 1e9 -o film.png",
        2,
        &["over 1000000 frames"],
    );
}
