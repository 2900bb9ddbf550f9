//! The loop, the director, tasks, entities and resolution policies.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use timberline::app::{InputEvent, Key};
use timberline::game::*;
use timberline::glam::{DVec2, DVec3};
use timberline::moving::{MovingManager, Transform};
use timberline::overlay::{Color, Rect};
use timberline::{Mesh, MeshId, Payload};

use crate::support::{Site, renderer};

type Log = Rc<RefCell<Vec<String>>>;

/// It notes all that happens to it. `N` only makes another type.
struct Probe<const N: usize>(Log);

impl<const N: usize> Probe<N> {
    fn note(&self, what: impl std::fmt::Display) -> Result {
        self.0.borrow_mut().push(format!("{N} {what}"));
        Ok(())
    }
}

impl<const N: usize> Scene for Probe<N> {
    fn initialise(&mut self, context: &mut Context) -> Result {
        context.offer(Payload::Mesh(MeshId::unique(), Mesh::cube()));
        self.note("initialise")
    }
    fn resume(&mut self, _: &mut Context, parameters: Option<Box<dyn Any>>) -> Result {
        self.note(format_args!("resume {:?}", parameters.map(|it| *it.downcast::<u32>().unwrap())))
    }
    fn input(&mut self, context: &mut Context, event: InputEvent) -> Result {
        match event {
            InputEvent::KeyDown(Key::Digit1) => context.present(Probe::<1>(self.0.clone())),
            InputEvent::KeyDown(Key::Digit2) => context.replace(Probe::<2>(self.0.clone())),
            InputEvent::KeyDown(Key::Backspace) => context.dismiss(),
            InputEvent::KeyDown(Key::Home) => context.dismiss_to::<Probe<0>>(7_u32),
            InputEvent::KeyDown(Key::End) => context.dismiss_to::<Probe<9>>(()),
            InputEvent::Pointer(at) => context.send(at),
            _ => {}
        }
        Ok(())
    }
    fn event(&mut self, _: &mut Context, event: &dyn Any) -> Result {
        self.note(format_args!("event {:?}", event.downcast_ref::<[f64; 2]>().unwrap()))
    }
    fn update(&mut self, context: &mut Context) -> Result {
        let states = [
            context.input.was_pressed(Key::KeyW),
            context.input.is_held(Key::KeyW),
            context.input.was_released(Key::KeyW),
        ];
        self.note(format_args!("update {:?}", states.map(u8::from)))
    }
    fn render(&mut self, _: &Context, render: &mut Render<'_>) -> Result {
        render.canvas.rect(Rect::new([0.0; 2], [2.0, 1.0]), Color::WHITE);
        self.note(format_args!("render {:.2}", render.blend))
    }
    fn is_transparent(&self) -> bool {
        N == 1
    }
    fn focus(&mut self, _: &mut Context, is_focused: bool) {
        self.note(format_args!("focus {is_focused}")).unwrap();
    }
    fn resize(&mut self, _: &mut Context, size_px: [u32; 2]) {
        self.note(format_args!("resize {size_px:?}")).unwrap();
    }
    fn close(&mut self, _: &mut Context) -> bool {
        N == 0
    }
    fn finalise(&mut self, _: &mut Context) {
        self.note("finalise").unwrap();
    }
}

/// With steps of a tenth of a second, and a way to take what has been noted.
fn start() -> (Game, impl Fn() -> String) {
    let (mut options, log) = (GameOptions::default(), Log::default());
    options.step_s = 0.1;
    options.longest_frame_s = 0.35;
    let mut game = Game::new(options);
    game.present(Probe::<0>(log.clone())).unwrap();
    assert_eq!(log.take(), ["0 initialise"]);
    (game, move || log.take().join(", "))
}

fn tap(game: &mut Game, key: Key) -> Result {
    game.input(InputEvent::KeyDown(key)).and(game.input(InputEvent::KeyUp(key)))
}

#[test]
fn steps_are_fixed_and_follow_pause_and_time_scale() {
    let (mut game, noted) = start();
    let mut steps = |change: &dyn Fn(&mut Context), elapsed_s| {
        change(game.context());
        game.advance(elapsed_s).unwrap();
        game.context().steps()
    };
    assert_eq!([steps(&|_| {}, 0.05), steps(&|_| {}, 0.2), steps(&|_| {}, 60.0)], [0, 2, 6]);
    assert_eq!(
        [steps(&|it| it.is_paused = true, 0.3), steps(&|it| (it.is_paused, it.time_scale) = (false, 3.0), 0.1)],
        [6, 9]
    );
    noted();
    game.input(InputEvent::KeyDown(Key::KeyW)).unwrap();
    game.advance(0.07).and(game.input(InputEvent::KeyUp(Key::KeyW))).and(game.step()).and(game.step()).unwrap();
    assert_eq!(noted(), "0 update [1, 1, 0], 0 update [0, 1, 0], 0 update [0, 0, 1], 0 update [0, 0, 0]");
}

#[test]
fn the_director_keeps_a_history_and_every_scene_is_finalised() {
    let (mut game, noted) = start();
    [Key::Digit1, Key::Digit1, Key::Backspace, Key::Digit2, Key::Digit1]
        .into_iter()
        .for_each(|key| tap(&mut game, key).unwrap());
    assert_eq!(
        noted(),
        "1 initialise, 1 initialise, 1 finalise, 1 resume None, 1 finalise, 2 initialise, 1 initialise"
    );
    game.close().and(game.input(InputEvent::Focus(false))).and(game.resize([30, 20])).unwrap();
    assert_eq!(noted(), "1 focus false, 0 resize [30, 20], 2 resize [30, 20], 1 resize [30, 20]");
    tap(&mut game, Key::Home).and(game.close()).unwrap();
    assert_eq!((noted(), game.is_running()), ("1 finalise, 2 finalise, 0 resume Some(7), 0 finalise".into(), false));

    let (mut game, noted) = start();
    assert!(tap(&mut game, Key::End).unwrap_err().to_string().contains("Probe<9> to go back to"));
    assert_eq!(noted(), "0 finalise");
}

#[test]
fn a_frame_is_blended_and_letterboxed_and_a_scenes_content_goes_with_it() {
    let ((mut game, noted), mut lighting) = (start(), renderer(""));
    game.install(&mut lighting);
    game.context().resolution = Resolution::new(Policy::ShowAllPixelPerfect, [8, 4]);
    game.context().resolution.letterbox = [200, 0, 50];
    game.resize([30, 20]).and(tap(&mut game, Key::Digit1)).and(game.input(InputEvent::Pointer([9.0, 7.0]))).unwrap();
    noted();
    game.advance(0.125).unwrap();
    let mut draw = |game: &mut Game| {
        game.draw(&mut lighting, |lighting, scene| lighting.draw(scene, [30, 20])).unwrap();
        (lighting.read_frame().unwrap(), lighting.stats().usage.resident_bytes)
    };
    let (picture, both_bytes) = draw(&mut game);
    assert_eq!(noted(), "1 event [2.0, 1.0], 1 update [0, 0, 0], 0 render 1.00, 1 render 0.25");
    // Three times as large, from 3, 4.
    let red = |x: usize, y: usize| picture.rgba8().unwrap()[(y * 30 + x) * 4];
    assert_eq!([red(2, 4), red(3, 3), red(3, 4), red(8, 6), red(27, 10), red(10, 16)], [200, 200, 255, 255, 200, 200]);
    assert!(red(9, 6) < 3 && red(8, 7) < 3 && red(26, 15) < 3);
    tap(&mut game, Key::Backspace).unwrap();
    assert_eq!(draw(&mut game).1 * 2, both_bytes);
}

#[test]
fn the_eleven_policies_fit_a_design_as_their_definitions_say() {
    // 320 by 180 in 1000 by 700 fits 3.125 times across and 3 8/9 times down.
    let (across, down) = (3.125, 35.0 / 9.0);
    let expected = [
        (Policy::None, [1000, 700], [0.0, 0.0], [1.0; 2]),
        (Policy::ExactFit, [320, 180], [0.0, 0.0], [across, down]),
        (Policy::NoBorder, [320, 180], [-123.0, 0.0], [down; 2]),
        (Policy::NoBorderPixelPerfect, [320, 180], [-140.0, -10.0], [4.0; 2]),
        (Policy::ShowAll, [320, 180], [0.0, 68.0], [across; 2]),
        (Policy::ShowAllPixelPerfect, [320, 180], [20.0, 80.0], [3.0; 2]),
        (Policy::FixedHeight, [258, 180], [-2.0, 0.0], [down; 2]),
        (Policy::FixedHeightPixelPerfect, [334, 180], [-1.0, 80.0], [3.0; 2]),
        (Policy::FixedWidth, [320, 224], [0.0, 0.0], [across; 2]),
        (Policy::FixedWidthPixelPerfect, [320, 234], [20.0, -1.0], [3.0; 2]),
        // The safe 280 by 160 fits 3 4/7 times across.
        (Policy::BestFit, [320, 180], [-72.0, 28.0], [25.0 / 7.0; 2]),
    ];
    for (policy, size_px, origin_px, scale) in expected {
        let mut resolution = Resolution::new(policy, [320, 180]);
        resolution.bleed_px = [40, 20];
        let layout = resolution.layout([1000, 700]);
        assert_eq!(
            (layout.size_px, layout.origin_px.into(), layout.scale.into()),
            (size_px, origin_px, scale),
            "{policy:?}"
        );
        let middle = layout.to_picture(DVec2::new(500.0, 350.0));
        assert!(middle.abs_diff_eq(DVec2::from(size_px.map(f64::from)) * 0.5, 0.34), "{policy:?}");
        assert!([[0, 0], [1, 9000], [9000, 1]].iter().all(|&window| !resolution.layout(window).size_px.contains(&0)));
    }
    // The essay's own example: where the window is the safe area, all the bleed is cut off.
    let mut best = Resolution::new(Policy::BestFit, [1348, 900]);
    best.bleed_px = [148, 140];
    assert_eq!(best.layout([1200, 900]).origin_px, DVec2::new(-74.0, 0.0));
}

#[test]
fn tasks_chain_repeat_reset_and_stop() {
    let (mut tasks, mut state) = (Tasks::<(f64, u32)>::default(), (0.0, 0));
    let slide = Task::tween(2.0, Ease::QuadIn, |state: &mut (f64, u32), progress| state.0 = progress * 8.0);
    let chain = tasks.run(Task::wait(0.5).then(slide).then(Task::call(|state: &mut (f64, u32)| state.1 += 100)));
    let ticker = tasks.run(Task::wait(1.0).then(Task::call(|state: &mut (f64, u32)| state.1 += 1)).repeating());
    let mut after = |tasks: &mut Tasks<_>, step_s| (tasks.update(&mut state, step_s), state).1;
    assert_eq!(after(&mut tasks, 1.5), (2.0, 1));
    assert!(tasks.reset(chain));
    assert_eq!(
        [after(&mut tasks, 1.0), after(&mut tasks, 1.0), after(&mut tasks, 0.5)],
        [(0.5, 2), (4.5, 3), (8.0, 104)]
    );
    assert!(!tasks.is_alive(chain) && !tasks.reset(chain) && tasks.stop(ticker) && !tasks.stop(ticker));
    let endless =
        tasks.run(Task::until(|state: &mut (f64, u32), step_s| (state.0 += step_s, ControlFlow::Continue(())).1));
    assert_eq!((after(&mut tasks, 3.0), tasks.is_alive(endless)), ((11.0, 104), true));
    tasks.stop_all();
    assert_eq!((after(&mut tasks, 3.0), tasks.is_alive(endless)), ((11.0, 104), false));

    use Ease::*;
    for ease in
        [Linear, QuadIn, QuadOut, QuadInOut, CubicIn, CubicOut, CubicInOut, SineInOut, BackOut, ElasticOut, BounceOut]
    {
        let curve: Vec<_> = (0..=1000).map(|step| ease.at(f64::from(step) / 1000.0)).collect();
        assert!(
            curve[0] == 0.0 && curve[1000] == 1.0 && curve.windows(2).all(|it| (it[1] - it[0]).abs() < 0.02),
            "{ease:?}"
        );
    }
}

#[test]
fn entities_are_found_ordered_and_own_their_objects() {
    let (mut entities, mut objects) = (Entities::default(), MovingManager::new(&Site::empty().open()));
    let object = objects.add_empty(Transform::IDENTITY);
    let [a, b, c] = [("a", 1, 1), ("b", 0, 2), ("a", 0, 1)].map(|(name, order, interval)| {
        let mut meta = Meta::named(name);
        meta.order = order;
        meta.interval = interval;
        meta.tag = interval;
        entities.spawn(meta, (Transform::at(DVec3::X),))
    });
    assert_eq!((entities.find("a"), entities.find(""), entities.tagged(1).collect()), (Some(c), None, vec![c, a]));
    let step = |entities: &mut Entities| {
        let mut updated = Vec::new();
        entities.update(|_, entity| updated.push(entity));
        updated
    };
    assert_eq!([step(&mut entities), step(&mut entities)], [vec![b, c, a], vec![c, a]]);
    entities.change(c, |meta| meta.is_enabled = false);
    assert_eq!(step(&mut entities), [b, a]);

    entities.insert(a, object);
    entities.sync(&mut objects);
    assert_eq!(objects.transform(object), Some(Transform::at(DVec3::X)));
    assert!(entities.despawn(a) && !entities.despawn(a));
    entities.sync(&mut objects);
    assert!(objects.is_empty());
    let later = [
        Notice::Disabled(c),
        Notice::ComponentAdded(a, TypeId::of::<timberline::moving::ObjectId>()),
        Notice::Removed(a),
    ];
    assert_eq!(entities.take_notices(), [[a, b, c].map(Notice::Added), later].concat());
    *entities.scene.get_or_insert_with(|| 4_u8) += 1;
    assert_eq!(entities.scene.remove::<u8>(), Some(5));
}

#[test]
fn a_bad_recording_names_its_line() {
    let lines = [
        ("x", "line 3: expected the number"),
        ("4 {\"KeyDown\":\"Nope\"}", "line 3: unknown variant"),
        ("1 {}", "line 3: its step"),
    ];
    for (line, expected) in lines {
        let error = format!("# Input\r\n2 {{\"Scroll\":1.5}}\r\n{line}").parse::<Recording>().unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
