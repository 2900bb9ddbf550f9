//! `view`, in a real window under X11 and Wayland.

use timberline_testkit::{Desktop, root, save_png};

use crate::support::Folder;

fn open(folder: &Folder, words: &str) -> Desktop {
    let mut desktop = Desktop::open(folder.command(words), "Timberline");
    title(&mut desktop, |parts| parts.len() == 5);
    desktop
}

/// Waits for a title. Its parts are the name, the eye, the size, the objects and the time; and then where the selected
/// thing is, whether edits are unsaved, and whether it is loading.
fn title(desktop: &mut Desktop, fits: impl Fn(&[&str]) -> bool) -> String {
    desktop.wait("expected title", |it| {
        Some(it.title()).filter(|title| title.contains(" | ") && fits(&title.split(" | ").collect::<Vec<_>>()))
    })
}

fn numbers(text: &str) -> Vec<f64> {
    text.trim_start_matches("selected at ").split(',').map(|number| number.parse().unwrap()).collect()
}

/// Holds a key until the eye is where it should be.
fn fly(desktop: &mut Desktop, key: &str, arrived: impl Fn(&[f64]) -> bool) {
    desktop.xdotool(&format!("keydown {key}"));
    title(desktop, |parts| arrived(&numbers(parts[1])));
    desktop.xdotool(&format!("keyup {key}"));
}

fn quit(desktop: Desktop) {
    desktop.xdotool("key Escape");
    desktop.wait_for_exit();
}

#[test]
fn the_viewer_flies_survives_resizing_follows_its_source_and_validates() {
    let folder = Folder::new();
    folder.compile("[terrain]", "x,y,scale\n0,3000,100\n");
    let mut desktop = open(&folder, "view world.toml --eye 0,0,50 --target 0,100,50 --size 160x120 --validate");
    title(&mut desktop, |parts| parts[1..4] == ["0.0,0.0,50.0", "160x120", "1 objects"]);
    folder.write("things.csv", "x,y,scale\n0,3000,100\n200,3000,100\n");
    title(&mut desktop, |parts| parts[3] == "2 objects");

    fly(&mut desktop, "w", |eye| eye[0] == 0.0 && eye[1] > 5.0 && eye[2] == 50.0);
    // A drag to the right turns the camera towards the east.
    desktop.xdotool("mousemove --window WINDOW 10 60 mousedown 1 mousemove --window WINDOW 150 60 mouseup 1");
    fly(&mut desktop, "w", |eye| eye[0] > 2.0);
    fly(&mut desktop, "e", |eye| eye[2] > 52.0);

    for size in ["800x600", "1x1", "801x601", "120x1"] {
        desktop.xdotool(&format!("windowsize WINDOW {}", size.replace('x', " ")));
        title(&mut desktop, |parts| parts[2] == size);
    }
    quit(desktop);
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_viewer_flies_over_the_street_trees() {
    let folder = Folder::new();
    folder.run(&format!("compile {} -o W", crate::support::corpus("worlds/street-trees.toml").display()));
    let mut desktop = open(&folder, "view W --size 320x180 --validate");
    title(&mut desktop, |parts| parts[3].trim_end_matches(" objects").parse::<u32>().unwrap() > 1000);
    fly(&mut desktop, "w", |eye| eye[1] > -3750.0);
    quit(desktop);
}

#[test]
fn a_tree_is_edited_under_x11() {
    edit_a_tree(|command| Desktop::open(command, "Timberline"));
}

#[test]
fn a_tree_is_edited_under_wayland() {
    edit_a_tree(|command| Desktop::open_on_wayland(command, [400, 300]));
}

/// It is picked, moved, undone, redone, kept through a lost device and saved, and after a compile it stands there.
fn edit_a_tree(open: fn(std::process::Command) -> Desktop) {
    let folder = Folder::new();
    folder.write_boxes(
        "cube",
        &[([0.0; 3], [0.8, 0.8, 4.0], [0.2, 0.1, 0.05]), ([0.0, 0.0, 4.0], [5.0; 3], [0.1, 0.3, 0.05])],
    );
    let table = "id,x,y\noak,0,0\nelm,-14,9\n";
    folder.compile("[world]\ncell_size = 8\nedits = 'changes.toml'\n[terrain]", table);
    // The oak's foot is in the middle of the window, where a metre is 8.7 pixels.
    let mut desktop =
        open(folder.command("view world.toml --eye 0,-24,18 --target 0,0,0 --size 400x300 --set shadows=off"));
    title(&mut desktop, |parts| parts.len() == 5 && parts[2] == "400x300");
    desktop.xdotool("mousemove --window WINDOW 200 100 click 1");
    title(&mut desktop, |parts| parts[5..] == ["selected at 0.0,0.0,0.0"]);
    desktop.xdotool("mousemove --window WINDOW 280 150 mousedown 1 mousemove --window WINDOW 320 170 mousemove --window WINDOW 367 150 mouseup 1");
    let moved = ["selected at 10.0,0.0,0.0", "unsaved"];
    title(&mut desktop, |parts| parts[1] == "0.0,-24.0,18.0" && parts[5..] == moved);
    desktop.xdotool("key ctrl+z");
    title(&mut desktop, |parts| parts[5..] == ["selected at 0.0,0.0,0.0"]);
    desktop.xdotool("key ctrl+y");
    title(&mut desktop, |parts| parts[5..] == moved);
    // The old device writes its pipelines to the cache as it is freed.
    assert!(!folder.path("cache/pipelines").exists());
    desktop.xdotool("key ctrl+shift+r");
    desktop.wait("another device", |_| folder.path("cache/pipelines").exists().then_some(()));
    title(&mut desktop, |parts| parts[5..] == moved && parts[3] == "2 objects");
    desktop.xdotool("key ctrl+s");
    title(&mut desktop, |parts| parts[5..] == moved[..1] && parts[3] == "2 objects");
    desktop.xdotool("key Escape");
    quit(desktop);

    folder.run("compile world.toml -o W");
    let position = crate::terrain::position(&folder.lines("query W --id things:oak")[0]);
    assert!((position[0] - 10.05).abs() < 0.05 && position[1..] == [0.0; 2], "{position:?}");
    assert!(
        folder.path("changes.toml").exists() && std::fs::read(folder.path("things.csv")).unwrap() == table.as_bytes()
    );
}

/// It leaves a picture of each page in `target/pictures`.
#[test]
fn every_page_shows_and_so_does_a_failed_compile_and_what_is_recorded_renders() {
    let folder = Folder::new();
    let rows: String =
        (0..900).map(|index| format!("{},{},{}\n", index % 30 * 40 - 600, index / 30 * 40, 4 + index % 7)).collect();
    folder.compile("[world]\ncell_size = 128\n[terrain]", &format!("x,y,scale\n{rows}"));
    let mut desktop = open(
        &folder,
        "view world.toml --eye 0,-45,25 --target 0,0,2 --size 800x560 --budget-mb 64 --set shadows=off --validate",
    );
    let panel = |desktop: &Desktop| -> Vec<u8> {
        desktop.screen().1.chunks(1280 * 4).take(28).flat_map(|row| &row[..316 * 4]).map(|it| it / 64).collect()
    };
    let keep = |desktop: &Desktop, name: &str| {
        let (size_px, pixels) = desktop.screen();
        save_png(root().join(format!("target/pictures/viewer-{name}.png")), size_px, &pixels);
    };
    for (action, name) in [
        ("mousemove --window WINDOW 400 280 click 1 key x b", "thing"),
        ("key 1", "frame"),
        ("key 2", "map"),
        ("key 3", "scene"),
        ("key 4", "debug"),
        ("key 6", "camera"),
        ("key F1", "help"),
    ] {
        let before = panel(&desktop);
        desktop.xdotool(action);
        desktop.wait(name, |it| (panel(it) != before).then_some(()));
        keep(&desktop, name);
    }

    let reds = |desktop: &Desktop| {
        desktop
            .screen()
            .1
            .chunks(4)
            .filter(|it| it[0] > 200 && (100..130).contains(&it[1]) && it[2].abs_diff(it[1]) < 12)
            .count()
    };
    let before = reds(&desktop);
    folder.write("things.csv", "x,y\n1,oops\n");
    desktop.wait("an error in the window", |it| (reds(it) > before + 100).then_some(()));
    keep(&desktop, "error");

    desktop.xdotool("windowsize WINDOW 160 120 key Escape r");
    fly(&mut desktop, "w", |eye| eye[1] > -20.0);
    desktop.xdotool("key r F12 f");
    title(&mut desktop, |parts| numbers(parts[1])[2] == 1.7);
    quit(desktop);
    assert!(image::open(folder.path("screenshot-1.png")).is_ok());
    // It has flown 25 m, at 60 m/s.
    let film = folder.json("render W --path path-1.toml --fps 4 --size 32x24 -o film.png");
    assert!(film["frames"].as_u64().unwrap() > 1, "{film}");
    assert_eq!(folder.json("render W --path world.bookmarks.toml --size 32x24 -o mark.png")["last"], "mark00000.png");
}
