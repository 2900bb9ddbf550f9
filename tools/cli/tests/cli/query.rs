//! `query`.

use serde_json::{Value, json};

use crate::support::Folder;

const TABLE: &str = "id,x,y,z,scale,layer,tag
a,0,0,0,2,,old
b,10,0,0,2,,
b,-600,0,0,4,,old
c:1,0,50,0,2,fair,
";

fn world() -> Folder {
    let folder = Folder::new();
    folder.compile("[layers]\nfair = { enabled = false }", TABLE);
    folder
}

fn xs(folder: &Folder, flags: &str) -> Vec<f64> {
    let mut xs: Vec<_> =
        folder.lines(&format!("query W {flags}")).iter().map(|it| it["position"][0].as_f64().unwrap()).collect();
    xs.sort_by(f64::total_cmp);
    xs
}

#[test]
fn each_search_finds_what_it_should() {
    let folder = world();
    for (flags, expected) in [
        ("--all", &[-600.0, 0.0, 10.0][..]),
        ("--all --enable fair", &[-600.0, 0.0, 0.0, 10.0]),
        ("--box -598.1,-1,0,-0.9,1,1", &[-600.0, 0.0]),
        ("--box -1.1,1,1,-597.9,-1,0", &[]),
        ("--sphere 5,0,1,4.01", &[0.0, 10.0]),
        ("--sphere 5,0,1,3.99", &[]),
        ("--frustum --eye 5,0,1 --target -1,0,1", &[-600.0, 0.0]),
        ("--frustum --eye 5,0,1 --target -1,0,1 --far 500", &[0.0]),
        ("--id things:b", &[-600.0, 10.0]),
        ("--id things:c:1", &[]),
        ("--id things:c:1 --enable fair", &[0.0]),
        ("--tag old", &[-600.0, 0.0]),
        ("--layer fair --model cube", &[0.0]),
        ("--all --model sphere", &[]),
        ("--ray 50,0,1,-3,0,0", &[10.0]),
        ("--ray 50,0,1,-3,0,0 --tag old", &[0.0]),
        ("--ray 50,0,1,3,0,0", &[]),
    ] {
        assert_eq!(xs(&folder, flags), expected, "{flags}");
    }
}

#[test]
fn a_line_says_what_where_and_whence() {
    let folder = world();
    let line = &folder.lines("query W --ray -10,0,1,2,0,0")[0];
    let guid = line["guid"].as_str().unwrap();
    assert_eq!((guid.len(), &line["distance"], &line["model"]), (16, &json!(9.0), &json!("cube")));
    assert_eq!(line["bounds"], json!({ "min": [-1.0, -1.0, 0.0], "max": [1.0, 1.0, 2.0] }));
    assert_eq!((&line["source"], &line["tag"]), (&json!("things"), &json!("old")));
    assert_eq!(folder.lines(&format!("query W --guid {guid}")), folder.lines("query W --id things:a"));
}

#[test]
fn the_ground_has_a_height_and_stops_rays() {
    let folder = world();
    assert_eq!(folder.lines("query W --height -3,4"), [json!({ "height": Value::Null })]);
    folder.compile("[terrain]", TABLE);
    assert_eq!(folder.lines("query W --height -3,4"), [json!({ "height": 0.0 })]);
    let hit = |from: &str| folder.lines(&format!("query W --ray {from},0,0,-1")).remove(0);
    assert_eq!((&hit("5,0,7")["model"], &hit("5,0,7")["distance"]), (&json!("terrain"), &json!(7.0)));
    assert_eq!((&hit("0,0,7")["model"], &hit("0,0,7")["distance"]), (&json!("cube"), &json!(5.0)));
}

#[test]
fn procedural_plants_are_found_only_when_asked_for() {
    let folder = Folder::new();
    folder.compile("[terrain]\n[[forests]]\nspecies = { cube = 1 }\ndensity = 100", "x,y\n-300,-300\n300,300\n");
    assert_eq!(folder.lines("query W --sphere 0,0,0,60").len(), 0);
    let plant = folder.lines("query W --sphere 0,0,0,60 --procedural").remove(0);
    assert_eq!(
        folder.lines(&format!("query W --procedural --guid {}", plant["guid"].as_str().unwrap())),
        std::slice::from_ref(&plant)
    );
    let ray = format!("query W --procedural --ray {},{},50,0,0,-1", plant["position"][0], plant["position"][1]);
    assert_eq!(folder.lines(&ray)[0]["guid"], plant["guid"]);
}

#[test]
fn a_damaged_cell_is_named_and_the_rest_is_printed() {
    let folder = world();
    let cells = std::fs::read_dir(folder.path("W/cells")).unwrap();
    let mut printed = Vec::new();
    let mut failed = 0;
    for cell in cells.map(|entry| entry.unwrap().path()) {
        let good = std::fs::read(&cell).unwrap();
        std::fs::write(&cell, &good[..good.len() - 1]).unwrap();
        let output = folder.command("query W --all --enable fair").output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        failed +=
            usize::from(output.status.code() == Some(1) && said.contains(cell.file_name().unwrap().to_str().unwrap()));
        printed.push(output.stdout.iter().filter(|&&byte| byte == b'\n').count());
        std::fs::write(&cell, good).unwrap();
    }
    printed.sort_unstable();
    assert_eq!((failed, printed), (3, vec![2, 3, 3]));
}

#[test]
fn wrong_usage_and_unknown_names_are_refused() {
    let folder = world();
    for flags in
        ["", "--all --frustum", "--box 1,2,3", "--sphere 0,0,0,-1", "--ray 0,0,0,0,0,0", "--guid xyz", "--id 7"]
    {
        folder.says(&format!("query W {flags}"), 2, &["error"]);
    }
    folder.says("query W --id trees:7", 1, &["trees:7", "things"]);
    folder.says("query W --layer far", 1, &["far", "fair"]);
    folder.says("query nowhere --all", 1, &["nowhere", "no such file or folder"]);
}

#[test]
fn attributes_are_shown_and_searched() {
    let folder = Folder::new();
    folder.write_cube("cube.gltf", [1.0; 3]);
    folder.write("a.csv", "x,y,Genus,girth\n1,0,Acer,12.0\n2,0,<b>Pinus</b>,7\n3,0,Acer,\n");
    folder.write(
        "b.json",
        json!({"geometry": {"type": "Point", "coordinates": [4, 0]}, "properties": {"girth": 12, "tags": [1]}})
            .to_string(),
    );
    let sources =
        "{ file = 'a.csv', attributes = ['genus', 'girth'] }, { file = 'b.json', crs = 'local', attributes = 'all' }";
    folder.write("world.toml", format!("models.cube = 'cube.gltf'\nplacements = [{sources}]"));
    folder.run("compile world.toml -o W");
    for (flags, expected) in [
        ("--where genus=Acer", &[1.0, 3.0][..]),
        ("--where girth=12", &[1.0, 4.0]),
        ("--where genus=Acer --where girth=", &[3.0]),
        ("--ray 50,0,0.5,-1,0,0 --where girth=7", &[2.0]),
    ] {
        assert_eq!(xs(&folder, flags), expected, "{flags}");
    }
    let shown = |id: &str| folder.lines(&format!("query W --attributes --id {id}")).remove(0)["attributes"].take();
    assert_eq!(
        [shown("a:2"), shown("b:1")],
        [json!({"Genus": "<b>Pinus</b>", "girth": "7"}), json!({"girth": 12, "tags": [1]})]
    );
    assert!(folder.lines("query W --id a:2")[0].get("attributes").is_none());
    folder.says("query W --where genius=Acer", 1, &["no placement has the attribute \"genius\"", "Genus"]);
    folder.says("query W --where genus", 2, &["KEY=VALUE"]);
}
