//! The game, played from a recording.

use timberline::game::Recording;
use timberline::render::{BufferKind, Gpu, GpuOptions};
use timberline_testkit::assert_matches_reference;

use crate::outing::Outing;

/// It walks to the car, drives off, brakes hard, gets out, and walks over the kerb up to a house.
const RECORDING: &str = r#"
    10 {"KeyDown":"KeyW"}
    100 {"KeyDown":"KeyE"}
    101 {"KeyUp":"KeyE"}
    270 {"KeyUp":"KeyW"}
    270 {"KeyDown":"Space"}
    420 {"KeyUp":"Space"}
    430 {"KeyDown":"KeyE"}
    431 {"KeyUp":"KeyE"}
    440 {"KeyDown":"KeyA"}
    485 {"KeyUp":"KeyA"}
    485 {"KeyDown":"KeyW"}
"#;

#[test]
fn a_drive_leaves_dust_and_marks_and_a_walk_ends_at_a_wall() {
    let folder = tempfile::tempdir().unwrap();
    let mut game = crate::game(&crate::town(None, folder.path()).unwrap(), 180).unwrap();
    let mut lighting = crate::renderer(&Gpu::new(&GpuOptions::validating(true)).unwrap()).unwrap();
    game.install(&mut lighting);
    let recording: Recording = RECORDING.parse().unwrap();

    game.play(&recording, 315).unwrap();
    let outing = game.scene::<Outing>().unwrap();
    assert!(outing.walker.is_none() && outing.dust.len() > 30 && outing.marks.len() > 50);
    let picture =
        game.draw(&mut lighting, |lighting, scene| lighting.still(scene, [320, 180], BufferKind::Color)).unwrap();
    assert_matches_reference("town-skid", [320, 180], picture.rgba8().unwrap());

    game.play(&recording, 900).unwrap();
    let outing = game.scene::<Outing>().unwrap();
    let feet = outing.walker.as_ref().unwrap().feet(&outing.simulation);
    assert!((feet.x + 8.68).abs() < 0.1 && (-30.0..-9.0).contains(&feet.y), "{feet}");
}
