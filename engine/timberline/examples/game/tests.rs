//! The game, played from a recording and in a window.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use timberline::World;
use timberline::app::InputEvent::KeyDown;
use timberline::app::Key;
use timberline::game::{Game, Recording};
use timberline::render::{BufferKind, Gpu, GpuOptions, Settings, lighting_parser};
use timberline_testkit::{Desktop, assert_matches_reference};

use crate::menu::{Menu, Pause};
use crate::walk::Walk;

static VALLEY: LazyLock<PathBuf> = LazyLock::new(|| crate::valley().unwrap());

/// It sets out by mouse, walks at the cabin, pauses on the porch, goes in, turns, and goes home.
const RECORDING: &str = r#"
    10 {"Pointer":[160.0,92.0]}
    12 {"MouseDown":"Left"}
    14 {"MouseUp":"Left"}
    20 {"KeyDown":"KeyW"}
    280 {"KeyDown":"Escape"}
    281 {"KeyUp":"Escape"}
    340 {"KeyDown":"Enter"}
    341 {"KeyUp":"Enter"}
    450 {"KeyUp":"KeyW"}
    450 {"KeyDown":"KeyA"}
    460 {"KeyUp":"KeyA"}
    500 {"KeyDown":"Escape"}
    502 {"KeyDown":"ArrowDown"}
    504 {"KeyDown":"Enter"}
"#;

fn game(height_px: u32) -> Game {
    crate::game(World::open(&*VALLEY).unwrap(), height_px).unwrap()
}

fn is_indoors_on(game: &mut Game) -> bool {
    game.context().services.get::<World>().unwrap().is_layer_enabled("indoors").unwrap()
}

#[test]
fn a_recording_plays_to_the_same_end_whether_or_not_it_is_drawn() {
    let recording: Recording = RECORDING.parse().unwrap();
    let (mut blind, mut seen) = (game(180), game(180));
    let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::validating(true)).unwrap(), Settings::default()).unwrap();
    seen.install(&mut lighting);
    lighting.settings.samples = Some(2);
    let stops =
        [(130, "game-path", false), (300, "game-paused", true), (490, "game-indoors", true), (560, "game-menu", false)];
    for (step, reference, is_on) in stops {
        for game in [&mut blind, &mut seen] {
            game.play(&recording, step).unwrap();
            assert_eq!((is_indoors_on(game), game.scene::<Pause>().is_some()), (is_on, step == 300), "at step {step}");
        }
        let picture =
            seen.draw(&mut lighting, |lighting, scene| lighting.still(scene, [320, 180], BufferKind::Color)).unwrap();
        assert_matches_reference(reference, [320, 180], picture.rgba8().unwrap());
        let [blind, seen] = [&blind, &seen].map(|game| game.scene::<Walk>().map(Walk::transforms));
        assert_eq!(blind, seen);
    }
    // W was held for 430 steps, of which 60 were in the pause.
    let outing = blind.scene::<Menu>().unwrap().outing.unwrap();
    assert!((outing.walked_m - 370.0 / 30.0).abs() < 1e-4 && outing.visits == 1, "{outing:?}");
    assert_eq!(Some(outing), seen.scene::<Menu>().unwrap().outing);
}

/// The test runs itself again, on a display of its own.
#[test]
fn it_is_played_in_a_window_and_its_recording_gives_the_same_walk() {
    const NAME: &str = "tests::it_is_played_in_a_window_and_its_recording_gives_the_same_walk";
    if let Some(folder) = std::env::var_os("GAME_VALLEY") {
        let mut game = crate::game(World::open(&folder).unwrap(), 72).unwrap();
        game.record();
        let gpu = Gpu::new(&GpuOptions::validating(true)).unwrap();
        game.run(&mut lighting_parser(&gpu, Settings::default()).unwrap()).unwrap();
        return std::fs::write(
            PathBuf::from(folder).with_file_name("played.txt"),
            game.recording().unwrap().to_string(),
        )
        .unwrap();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", NAME]).env("GAME_VALLEY", &*VALLEY).stdout(Stdio::null());
    let mut desktop = Desktop::open(command, "valley");
    desktop.xdotool("windowsize --sync WINDOW 400 200 mousemove --window WINDOW 200 102 click 1");
    desktop.xdotool("keydown w");
    (0..3).for_each(|_| desktop.wait_for_change());
    desktop.xdotool("keyup w key Escape Down Return Down Return");
    desktop.wait_for_exit();

    let recording: Recording = std::fs::read_to_string(VALLEY.with_file_name("played.txt")).unwrap().parse().unwrap();
    let outings = [0, 1].map(|_| {
        let (mut game, events) = (game(72), recording.events());
        game.resize([400, 200]).unwrap();
        let home = events.iter().rposition(|(_, event)| *event == KeyDown(Key::ArrowDown)).unwrap();
        let text: String = recording.to_string().lines().take(home).map(|line| format!("{line}\n")).collect();
        game.play(&text.parse().unwrap(), events[home].0).unwrap();
        game.scene::<Menu>().unwrap().outing.unwrap()
    });
    assert!(outings[0].walked_m > 0.0 && outings[0] == outings[1], "{outings:?}");
}
