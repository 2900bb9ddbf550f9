//! Bad input names its file and place and exits with 1; wrong usage exits with 2.

use crate::support::Folder;

#[test]
fn bad_sources_are_named_with_their_place() {
    let folder = Folder::new();
    folder.says("compile nowhere.toml -o W", 1, &["nowhere.toml"]);
    folder.compile("", "x,y\n1,2\n");
    for (table, parts) in [("x,y\n1,2\n3,4o\n", ["line 3", "4o"]), ("x,y,model\n1,2,cubo\n", ["line 2", "cubo"])] {
        folder.write("things.csv", table).says("compile world.toml -o W", 1, &["things.csv", parts[0], parts[1]]);
    }
    folder.write("world.toml", "[world]\ncell_sise = 100\n");
    folder.says("compile world.toml -o W", 1, &["world.toml", "line 2", "cell_sise", "cell_size"]);
    folder.write("world.toml", "[models]\nrock = 'rock.glb'\n").says("compile world.toml -o W", 1, &["rock.glb"]);
    assert_eq!(folder.json("info W")["placements"], 1, "the last good world is still there");
}

#[test]
fn a_damaged_cell_is_named_and_the_rest_is_drawn() {
    let folder = Folder::new();
    folder.compile("", "x,y,scale\n-30,100,20\n30,100,20\n");
    let camera = "W --eye 0,0,10 --target 0,100,10 --size 64x32";
    let covered = |picture: &image::RgbaImage| picture.pixels().filter(|pixel| pixel[0] > 0).count();
    let whole = covered(&folder.picture(&format!("{camera} --buffer albedo")));

    let cell = folder.path("W/cells").read_dir().unwrap().next().unwrap().unwrap();
    let mut bytes = std::fs::read(cell.path()).unwrap();
    bytes[100] ^= 1;
    std::fs::write(cell.path(), bytes).unwrap();
    let name = cell.file_name().into_string().unwrap();
    for command in [&format!("render {camera} --buffer albedo -o part.png"), "verify W", "query W --all"] {
        folder.says(command, 1, &[&name, "checksum"]);
    }
    assert_eq!(covered(&image::open(folder.path("part.png")).unwrap().into_rgba8()) * 2, whole);

    folder.run("compile world.toml -o W");
    folder.run("verify W");
}

#[test]
fn wrong_usage_exits_with_two() {
    let folder = Folder::new();
    folder.compile("", "x,y\n1,2\n");
    for (flags, part) in [
        ("--eye 1,2", "3 numbers"),
        ("--eye nan,0,0", "not a number"),
        ("--size 0x10", "1280x720"),
        ("--fov 180", "179"),
        ("--eye 1,1,1 --target 1,1,1", "same point"),
        ("--near 10 --far 5", "--far"),
        ("--set shadow=on", "shadows"),
        ("--set quality", "KEY=VALUE"),
        ("--buffer stencil", "albedo"),
    ] {
        folder.says(&format!("render W -o x.png {flags}"), 2, &[part]);
    }
}

#[test]
fn what_cannot_be_opened_says_why() {
    let folder = Folder::new();
    folder.compile("", "x,y,layer\n1,2,roads\n");
    folder.says("render missing -o x.png", 1, &["missing"]);
    folder.says("info cube.bin", 1, &["cube.bin"]);
    folder.says("render W -o x.png --enable rods", 1, &["rods", "roads"]);
    folder.says("view W", 1, &["display"]);
    folder.says("new .", 1, &["not empty"]);
}
