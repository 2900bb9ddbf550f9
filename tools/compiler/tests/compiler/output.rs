//! Deterministic, incremental and atomic output; shards; watching.

use std::fs;
use std::ops::ControlFlow;
use std::sync::Mutex;

use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::json;
use timberline_compiler::{CompileOptions, Shard, compile, merge, watch};

use crate::gltf_writer::{Gltf, encoded};
use crate::support::{Project, World, contents, scattered};

/// A world with something of every kind.
fn project(rows: usize) -> Project {
    let project = Project::new();
    let mut textured = Gltf::triangle();
    let texture = textured.texture(&RgbaImage::from_fn(80, 80, |x, y| Rgba([x as u8, y as u8, 0, 255])));
    textured.paint(json!({"emissiveTexture": texture}));
    let labelled = |(at, line): (usize, &str)| match at {
        0 => format!("{line},layer,tag\n"),
        _ => format!("{line},{},tag{}\n", ["", "b", "a"][at * 3 / (rows + 1)], at % 50),
    };
    let table: String = scattered(rows, 3000.0).replace("\n20,", "\n10,").lines().enumerate().map(labelled).collect();
    let ring = |x: i32| json!({"geometry": {"type": "Polygon", "coordinates": [[[x, 0], [x + 9, 0], [x, 9]]]}});
    project.write("block.gltf", Gltf::block().text()).write("sign.glb", textured.glb()).write("rows.csv", table);
    project.write("houses.geojson", (0..20).map(|at| ring(at * 70)).collect::<serde_json::Value>().to_string());
    project.write(
        "world.toml",
        "models = { oak = 'block.gltf', pine = { file = 'sign.glb', light.lumens = 10 } }
         placements = [{ file = 'rows.csv', defaults.yaw = 'random' }, { file = 'sign.glb' }]
         footprints = [{ file = 'houses.geojson', crs = 'local' }]",
    );
    project
}

fn edit(project: &Project, name: &str, change: impl Fn(&str) -> String) {
    project.write(name, change(&fs::read_to_string(project.path(name)).unwrap()));
}

#[test]
fn the_same_sources_give_the_same_bytes_in_any_folder_on_any_threads() {
    let worlds = [1, 4].map(|jobs| {
        let project = project(130_000);
        let mut options = CompileOptions::default();
        options.jobs = Some(jobs);
        project.compile_with("world.toml", &options).unwrap();
        contents(&project.path("out"))
    });
    assert!(worlds[0] == worlds[1]);
}

#[test]
fn only_what_changed_is_written() {
    let project = project(3000);
    edit(&project, "rows.csv", |table| format!("{table}moved,oak,100,100,1,,\n"));
    let first = project.compile("world.toml");
    assert_eq!(
        (first.report.cells_written, first.report.assets_baked),
        (first.report.cells + first.report.far_cells, 4)
    );
    let again = project.compile("world.toml").report;
    assert_eq!((again.cells_written, again.assets_baked), (0, 0));

    edit(&project, "rows.csv", |table| table.replace("moved,oak,100", "moved,oak,101"));
    let moved = project.compile("world.toml");
    let levels: Vec<_> =
        moved.cells.iter().filter(|cell| !first.cells.contains(cell)).map(|cell| cell.key.level).collect();
    assert_eq!((levels, moved.report.cells_written, moved.report.assets_baked), (vec![0, 1, 2], 3, 0));

    edit(&project, "world.toml", |text| text.replace("light.lumens", "scale = 2, light.lumens"));
    assert_eq!(project.compile("world.toml").report.assets_baked, 1, "the model, and not its texture");
    compile(&project.path("world.toml"), &project.path("fresh"), &CompileOptions::default(), &|_| {}).unwrap();
    assert!(contents(&project.path("out")) == contents(&project.path("fresh")), "nothing stale is left");
}

#[test]
fn a_compile_mends_damaged_files() {
    let project = project(50);
    project.compile("world.toml");
    let whole = contents(&project.path("out"));
    for (name, mut bytes) in whole.clone().into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(project.path("out").join(name), bytes).unwrap();
    }
    project.compile("world.toml");
    assert!(contents(&project.path("out")) == whole);
}

#[test]
fn files_of_others_are_never_removed() {
    let project = project(50);
    let cell = project.compile("world.toml").cells[0].file.path(&project.path("out"));
    let named_like_ours = format!("out/cells/{}.cell", "0".repeat(32));
    let theirs = [
        "out/notes.txt",
        "out/cells/backup.cell",
        &named_like_ours,
        "out/shards/1.shard",
        "out/.timberline-tmp-x/mine",
    ];
    for name in theirs {
        project.write(name, fs::read(&cell).unwrap());
    }
    project.write("world.toml", "").compile("world.toml");
    assert!(!cell.exists() && theirs.iter().all(|name| project.path(name).exists()));

    let other = Project::new();
    other.write("world.toml", "").write("out/world.index", "mine").refuses("world.toml", &["not a Timberline index"]);
}

#[test]
fn a_compile_that_cannot_write_leaves_the_last_world_as_it_was() {
    let project = project(500);
    project.compile("world.toml");
    let before = contents(&project.path("out"));
    edit(&project, "rows.csv", |table| table.replace("oak", "pine"));
    // Once the new cells are in the folder, it can take no more.
    let sabotage = |progress: timberline_compiler::Progress| {
        let scratch = fs::read_dir(project.path("out"))
            .unwrap()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().contains("-tmp-"));
        scratch
            .filter(|_| progress.stage == "writing the index")
            .for_each(|entry| fs::remove_dir_all(entry.path()).unwrap());
    };
    let error =
        compile(&project.path("world.toml"), &project.path("out"), &CompileOptions::default(), &sabotage).unwrap_err();
    assert!(error.to_string().contains("cannot write"), "{error}");
    assert!(contents(&project.path("out")) == before);
}

#[test]
fn two_compiles_into_one_folder_take_turns() {
    let projects = [project(5000), project(6000)];
    let turns = Mutex::new(Vec::new());
    let output = projects[0].path("out");
    std::thread::scope(|scope| {
        for (number, project) in projects.iter().enumerate() {
            let turns = &turns;
            let output = &output;
            let note = move |progress: timberline_compiler::Progress| {
                turns.lock().unwrap().extend((!progress.stage.starts_with("waiting")).then_some(number));
            };
            scope.spawn(move || {
                compile(&project.path("world.toml"), output, &CompileOptions::default(), &note).unwrap()
            });
        }
    });
    assert_eq!(turns.into_inner().unwrap().chunk_by(|a, b| a == b).count(), 2);
    assert!(timberline_format::verify(&output).is_empty());
}

#[test]
fn shards_merge_to_the_bytes_of_one_compile() {
    let project = project(20_000);
    let whole = project.compile("world.toml").report;
    let shard = |number, folder: &str| {
        let mut options = CompileOptions::default();
        options.shard = Shard::new(number, 3);
        compile(&project.path("world.toml"), &project.path(folder), &options, &|_| {}).unwrap().placements
    };
    let join = |folders: &[&str], output| {
        let folders: Vec<_> = folders.iter().map(|folder| project.path(folder)).collect();
        merge(&folders, &project.path(output), &CompileOptions::default(), &|_| {})
    };
    let shares = [shard(1, "a"), shard(2, "a"), shard(3, "b")];
    assert!(shares.iter().sum::<u64>() == whole.placements && shares.iter().all(|&share| share > 2000), "{shares:?}");
    assert!(join(&["a"], "merged").unwrap_err().to_string().contains("shard 3/3 is missing"));
    let relative = |warning: &String| warning.replace(project.path("").to_str().unwrap(), "");
    assert_eq!(join(&["a", "b"], "merged").unwrap().warnings, whole.warnings.iter().map(relative).collect::<Vec<_>>());
    assert!(contents(&project.path("merged")) == contents(&project.path("out")));

    edit(&project, "rows.csv", |table| table.replacen("oak", "pine", 1));
    shard(3, "a");
    assert!(join(&[], "a").unwrap_err().to_string().contains("different sources"));
    assert!("0/3".parse::<Shard>().is_err() && "4/3".parse::<Shard>().is_err());
}

#[test]
fn watching_follows_saves_through_errors() {
    let project = project(10);
    let mut seen = Vec::new();
    watch(&project.path("world.toml"), &project.path("out"), &CompileOptions::default(), &|_| {}, |result| {
        seen.push(result.ok().map(|report| report.placements));
        match seen.len() {
            1 => edit(&project, "rows.csv", |table| format!("{table}99,oak,0,0,1,,\n")),
            2 => fs::rename(project.path("block.gltf"), project.path("away")).unwrap(),
            3 => fs::rename(project.path("away"), project.path("block.gltf")).unwrap(),
            _ => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    })
    .unwrap();
    assert_eq!(seen, [Some(31), Some(32), None, Some(32)]);
}

#[test]
fn watching_follows_sidecars_and_a_file_of_the_same_size_and_time() {
    let project = Project::new();
    project.write("block.gltf", Gltf::block().text()).write("rows.csv", "x,y\n1,1\n");
    project.write("dem.png", encoded(&RgbaImage::from_pixel(4, 4, Rgba([9, 9, 9, 255])), ImageFormat::Png));
    project.write("dem.pgw", "10 0 0 -10 0 30");
    let toml =
        "models.a = 'block.gltf'\nterrain = { heightmap = 'dem.png', heights = [0, 9] }\nplacements.file = 'rows.csv'";
    project.write("world.toml", toml);
    let mut seen = Vec::new();
    let on_result = |result: timberline_compiler::Result<_>| {
        let world = World::open(&project.path("out"), result.unwrap());
        let east_m = world.index.description.settings.terrain_bounds.unwrap()[1][0];
        seen.push([world.placements()[0].transform.translation.x.round(), east_m]);
        match seen.len() {
            1 => _ = project.write("dem.pgw", "20 0 0 -20 0 60"),
            2 => {
                let modified = project.path("rows.csv").metadata().unwrap().modified().unwrap();
                project.write("new.csv", "x,y\n2,1\n");
                fs::File::options().write(true).open(project.path("new.csv")).unwrap().set_modified(modified).unwrap();
                fs::rename(project.path("new.csv"), project.path("rows.csv")).unwrap();
            }
            _ => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    };
    watch(&project.path("world.toml"), &project.path("out"), &CompileOptions::default(), &|_| {}, on_result).unwrap();
    assert_eq!(seen, [[1.0, 30.0], [1.0, 60.0], [2.0, 60.0]]);
}
