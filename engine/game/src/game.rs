//! The loop.

use glam::DVec2;
use timberline_app::InputEvent;
use timberline_lighting::LightingParser;
use timberline_scene::{BatchKind, Camera, DrawList, GlobalLighting, ISceneParser, SceneParseSettings, Sky};
use timberline_techniques::MeshTechnique;

use crate::director::Director;
use crate::{Context, GameOptions, Recording, Render, Result, Scene};

/// Black, for scenes that have only an overlay.
struct Nothing;

impl ISceneParser for Nothing {
    fn camera(&self) -> Camera {
        Camera::default()
    }

    fn global_lighting(&self) -> GlobalLighting {
        let mut lighting = GlobalLighting::default();
        lighting.sky = Sky::Uniform(glam::Vec3::ZERO);
        lighting.sun_lux = 0.0;
        lighting
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, _: &mut DrawList) {}
}

/// Scenes, and the clock that they run by.
///
/// [`run`](Self::run) drives it in a window. A loop of your own calls [`input`](Self::input), [`advance`](Self::advance)
/// and, if it draws, [`draw`](Self::draw). Dropping it finalises the scenes that are left.
pub struct Game {
    pub(crate) options: GameOptions,
    context: Context,
    director: Director,
    window_px: [u32; 2],
    /// The time that has passed and not been stepped.
    owed_s: f64,
    recording: Option<Recording>,
}

impl Game {
    /// A game with no scene yet. Provide services through [`context`](Self::context), then [`present`](Self::present) the first.
    pub fn new(options: GameOptions) -> Self {
        let context = Context::new(&options);
        let window_px = options.window.size_px;
        Self { options, context, director: Director::default(), window_px, owed_s: 0.0, recording: None }
    }

    /// What scenes are given.
    pub fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    /// Puts a scene on top, and initialises it.
    pub fn present(&mut self, scene: impl Scene) -> Result {
        self.context.present(scene);
        self.call(|_, _| Ok(()))
    }

    /// The topmost scene of a type.
    pub fn scene<S: Scene>(&self) -> Option<&S> {
        self.director.stack.iter().rev().find_map(|staged| (&*staged.scene as &dyn std::any::Any).downcast_ref())
    }

    /// False once the last scene has ended.
    pub fn is_running(&self) -> bool {
        !self.director.stack.is_empty()
    }

    /// Gives it something that the user did, with the pointer in the window's pixels.
    pub fn input(&mut self, event: InputEvent) -> Result {
        self.deliver(match event {
            InputEvent::Pointer(at) => {
                InputEvent::Pointer(self.context.resolution.layout(self.window_px).to_picture(DVec2::from(at)).into())
            }
            other => other,
        })
    }

    fn deliver(&mut self, event: InputEvent) -> Result {
        // A key that repeats has not been pressed again.
        if matches!(event, InputEvent::KeyDown(key) if self.context.input.is_down(key)) {
            return Ok(());
        }
        self.recording.iter_mut().for_each(|recording| recording.0.push((self.context.steps, event)));
        self.context.input.apply(event);
        let was_paused = self.context.is_paused;
        self.call(|scene, context| match event {
            InputEvent::Focus(is_focused) => {
                scene.focus(context, is_focused);
                Ok(())
            }
            _ => scene.input(context, event),
        })?;
        // What was pressed in a pause must not reach the step after it.
        if was_paused {
            self.context.input.end_frame();
        }
        Ok(())
    }

    /// Says how large the window is.
    pub fn resize(&mut self, window_px: [u32; 2]) -> Result {
        self.window_px = window_px;
        self.call(|_, _| Ok(()))
    }

    /// Asks the top scene whether the game may end, and ends it if so.
    pub fn close(&mut self) -> Result {
        self.call(|scene, context| {
            if scene.close(context) {
                context.exit();
            }
            Ok(())
        })
    }

    /// Lets real time pass, and takes the steps that are then due.
    pub fn advance(&mut self, elapsed_s: f64) -> Result {
        if !self.context.is_paused {
            self.owed_s += (elapsed_s.min(self.options.longest_frame_s) * self.context.time_scale).max(0.0);
        }
        while self.owed_s >= self.context.step_s * (1.0 - 1e-9) && !self.context.is_paused && self.is_running() {
            self.owed_s -= self.context.step_s;
            self.step()?;
        }
        Ok(())
    }

    /// Takes one step now, even in a pause.
    pub fn step(&mut self) -> Result {
        for event in std::mem::take(&mut self.context.events) {
            self.call(|scene, context| scene.event(context, &*event))?;
        }
        self.call(|scene, context| scene.update(context))?;
        self.context.input.end_frame();
        self.context.steps += 1;
        Ok(())
    }

    /// From now on it keeps all input.
    pub fn record(&mut self) {
        self.recording.get_or_insert_default();
    }

    /// The input since [`record`](Self::record).
    pub fn recording(&self) -> Option<&Recording> {
        self.recording.as_ref()
    }

    /// Plays the events from now on, with the steps between them, until `until_step` steps have been taken and their events
    /// given, or the game has ended.
    pub fn play(&mut self, recording: &Recording, until_step: u64) -> Result {
        let events = recording.events();
        let now = self.context.steps;
        // The events of a step that has begun were given by the call that took it there.
        let mut events = events.iter().skip_while(|(step, _)| *step <= now && now > 0).peekable();
        while self.is_running() {
            match events.next_if(|(step, _)| *step <= self.context.steps) {
                Some(&(_, event)) => self.deliver(event)?,
                None if self.context.steps < until_step && !self.context.is_paused => self.step()?,
                None => break,
            }
        }
        Ok(())
    }

    /// Gives a renderer this game's overlay, and has it build the pipelines of moving objects. Call it once.
    pub fn install(&self, lighting: &mut LightingParser) {
        lighting.add_plugin(self.context.overlay.plugin());
        lighting.register(BatchKind::MOVING, MeshTechnique::moving()).expect("a built-in shader compiles");
    }

    /// Renders the scenes, and has `draw` draw the frame by any of the renderer's methods.
    pub fn draw<T>(
        &mut self,
        lighting: &mut LightingParser,
        draw: impl FnOnce(&mut LightingParser, &mut dyn ISceneParser) -> timberline_lighting::Result<T>,
    ) -> Result<T> {
        let context = &mut self.context;
        let stack = &mut self.director.stack;
        context.withdrawals.drain(..).for_each(|id| lighting.resources().withdraw(id));
        context.offers.drain(..).for_each(|payload| lighting.resources().add(payload));
        lighting.settings.framing = context.resolution.framing(self.window_px);

        let lowest = stack.iter().rposition(|staged| !staged.scene.is_transparent()).unwrap_or(0);
        let top = stack.len();
        let mut canvas = context.overlay.canvas();
        canvas.clear();
        for (staged, depth) in stack[lowest..].iter_mut().zip(lowest + 1..) {
            let blend = if depth == top { (self.owed_s / context.step_s).clamp(0.0, 1.0) as f32 } else { 1.0 };
            staged.scene.render(context, &mut Render { canvas: &mut canvas, blend })?;
        }
        drop(canvas);

        let mut draw = Some(draw);
        let mut drawn = None;
        let mut draw_once = |parser: &mut dyn ISceneParser| {
            drawn = drawn.take().or_else(|| draw.take().map(|draw| draw(lighting, parser)))
        };
        stack[lowest..].iter_mut().rev().for_each(|staged| staged.scene.parser(&mut draw_once));
        draw_once(&mut Nothing);
        Ok(drawn.expect("the last call draws if no other has")?)
    }

    /// A failure ends every scene.
    fn call(&mut self, method: impl FnOnce(&mut dyn Scene, &mut Context) -> Result) -> Result {
        let context = &mut self.context;
        let director = &mut self.director;
        let result = director.call(context, method).and_then(|()| {
            let size_px = context.resolution.layout(self.window_px).size_px;
            if std::mem::replace(&mut context.size_px, size_px) != size_px {
                director
                    .stack
                    .iter_mut()
                    .for_each(|staged| staged.call(context, |scene, context| scene.resize(context, size_px)));
            }
            director.call(context, |_, _| Ok(()))
        });
        result.inspect_err(|_| director.truncate(context, 0))
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.director.truncate(&mut self.context, 0);
    }
}
