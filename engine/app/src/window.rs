//! A window, and the loop that draws to it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use timberline_gpu::Swapchain;
use timberline_lighting::LightingParser;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{DeviceEvent, DeviceId, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

use crate::{Input, InputEvent};

/// A longer pause, as when the window was being dragged, does not pass in the world.
const LONGEST_STEP: Duration = Duration::from_millis(500);
/// How long to rest when the window cannot be drawn to.
const HIDDEN_REST: Duration = Duration::from_millis(30);

/// A lost device is given up when this many attempts to recover fall within this time.
const MOST_RECOVERIES: (usize, Duration) = (10, Duration::from_secs(60));
/// How long to let a driver restart before the next attempt.
const RECOVERY_REST: Duration = Duration::from_secs(1);

/// Why a window could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no display, or it refuses a window.
    #[error("cannot open a window: {0}")]
    NoWindow(String),
    /// Drawing failed.
    #[error(transparent)]
    Drawing(#[from] timberline_lighting::Error),
}

/// How a window opens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WindowOptions {
    /// Its title.
    pub title: String,
    /// Its inner width and height.
    /// It is multiplied by the display's scale factor.
    pub size_px: [u32; 2],
}

impl Default for WindowOptions {
    fn default() -> Self {
        Self { title: "Timberline".into(), size_px: [1280, 720] }
    }
}

/// What an [`App`] is given before each frame.
#[non_exhaustive]
pub struct Tick<'a> {
    /// Keyboard and mouse.
    pub input: &'a Input,
    /// The time since the last frame.
    pub elapsed_s: f64,
    /// The renderer, for its settings and the last frame's statistics.
    pub lighting: &'a mut LightingParser,
    /// The size at which the last frame was drawn, if one was.
    pub drawn_px: Option<[u32; 2]>,
    window: &'a Window,
}

impl<'a> Tick<'a> {
    /// The window, for a user interface that sets its cursor or asks its scale.
    pub fn window(&self) -> &'a Window {
        self.window
    }

    /// Changes the window's title.
    pub fn set_title(&self, title: &str) {
        self.window.set_title(title);
    }
}

/// What runs in a window.
pub trait App {
    /// Advances by one frame, or breaks to close the window.
    fn update(&mut self, tick: &mut Tick<'_>) -> ControlFlow<()>;

    /// Draws one frame after that, as [`LightingParser::draw_window`] does, and says whether the window could be drawn to.
    fn draw(&mut self, lighting: &mut LightingParser, swapchain: &mut Swapchain) -> timberline_lighting::Result<bool>;

    /// Sees each event before [`Input`] does. Returning true keeps a press or a turn of the wheel from `Input`, which
    /// still learns of releases, so that nothing stays held.
    fn event(&mut self, _window: &Window, _event: &WindowEvent) -> bool {
        false
    }

    /// Sees the input that belongs to no window, which is the raw motion of the mouse, before [`Input`] does.
    fn device_input(&mut self, _event: InputEvent) {}

    /// Called once the device has been lost and the renderer has [recovered](LightingParser::recover).
    fn recovered(&mut self, _lighting: &mut LightingParser) {}

    /// Asked when the user closes the window. False keeps it open.
    fn may_close(&mut self) -> bool {
        true
    }
}

struct Host<'a> {
    options: &'a WindowOptions,
    lighting: &'a mut LightingParser,
    app: &'a mut dyn App,
    open: Option<(Swapchain, Arc<Window>)>,
    input: Input,
    last_frame: Instant,
    drawn_px: Option<[u32; 2]>,
    /// When it last tried to recover from a lost device.
    recoveries: Vec<Instant>,
    failure: Option<Error>,
}

/// Opens a window and draws `app` in it until either closes it. Call it once, and on the main thread unless
/// the system is Linux. It recovers from a lost device or surface.
pub fn run(options: &WindowOptions, lighting: &mut LightingParser, app: &mut dyn App) -> Result<(), Error> {
    // winit's own message is about its source files.
    let no_display = |_| Error::NoWindow("no display can be reached; check DISPLAY or WAYLAND_DISPLAY".into());
    let mut events = EventLoop::builder();
    #[cfg(target_os = "linux")]
    winit::platform::x11::EventLoopBuilderExtX11::with_any_thread(&mut events, true);
    let events = events.build().map_err(no_display)?;
    let input = Input::default();
    let last_frame = Instant::now();
    let mut host = Host {
        options,
        lighting,
        app,
        open: None,
        input,
        last_frame,
        drawn_px: None,
        recoveries: Vec::new(),
        failure: None,
    };
    events.run_app(&mut host).map_err(|error| Error::NoWindow(error.to_string()))?;
    host.failure.map_or(Ok(()), Err)
}

fn recover(
    lighting: &mut LightingParser,
    attempts: &mut Vec<Instant>,
    mut error: timberline_lighting::Error,
) -> timberline_lighting::Result<()> {
    attempts.retain(|attempt| attempt.elapsed() < MOST_RECOVERIES.1);
    while attempts.len() < MOST_RECOVERIES.0 && !matches!(error, timberline_lighting::Error::CannotMove(_)) {
        attempts.push(Instant::now());
        let Err(failure) = lighting.recover() else { return Ok(()) };
        error = failure;
        std::thread::sleep(RECOVERY_REST);
    }
    Err(error)
}

impl Host<'_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<(), Error> {
        let size = LogicalSize::<u32>::from(self.options.size_px);
        let attributes = Window::default_attributes().with_title(&self.options.title).with_inner_size(size);
        let window = Arc::new(events.create_window(attributes).map_err(|error| Error::NoWindow(error.to_string()))?);
        let swapchain = Swapchain::new(self.lighting.gpu(), window.clone(), window.inner_size().into());
        let mut swapchain = swapchain.map_err(timberline_lighting::Error::from)?;
        let presenting = window.clone();
        swapchain.before_present(move || presenting.pre_present_notify());
        window.request_redraw();
        self.open = Some((swapchain, window));
        Ok(())
    }

    fn frame(&mut self, events: &ActiveEventLoop) -> Result<(), Error> {
        let Some((swapchain, window)) = &mut self.open else { return Ok(()) };
        let elapsed_s =
            std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().min(LONGEST_STEP).as_secs_f64();
        let mut tick = Tick { input: &self.input, elapsed_s, lighting: self.lighting, drawn_px: self.drawn_px, window };
        if self.app.update(&mut tick).is_break() {
            events.exit();
            return Ok(());
        }
        self.input.end_frame();
        let drawn = match self.app.draw(self.lighting, swapchain) {
            Err(error) if error.is_device_lost() => {
                recover(self.lighting, &mut self.recoveries, error)?;
                self.app.recovered(self.lighting);
                false
            }
            drawn => drawn?,
        };
        self.drawn_px = drawn.then(|| window.inner_size().into());
        if !drawn {
            std::thread::sleep(HIDDEN_REST);
        }
        window.request_redraw();
        Ok(())
    }

    fn check(&mut self, events: &ActiveEventLoop, result: Result<(), Error>) {
        if let Err(error) = result {
            self.failure.get_or_insert(error);
            events.exit();
        }
    }
}

impl ApplicationHandler for Host<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.open.is_none() {
            let opened = self.open(events);
            self.check(events, opened);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let consumed = self.open.as_ref().is_some_and(|(_, window)| self.app.event(window, &event));
        if let Some(event) = InputEvent::from_window(&event).filter(|event| !(consumed && event.can_be_consumed())) {
            self.input.apply(event);
        }
        match (event, &mut self.open) {
            (WindowEvent::CloseRequested, _) if self.app.may_close() => events.exit(),
            (WindowEvent::Destroyed, _) => events.exit(),
            // Not every driver says that a swapchain is out of date.
            (WindowEvent::Resized(size), Some((swapchain, _))) => swapchain.resize(size.into()),
            (WindowEvent::RedrawRequested, _) if !events.exiting() => {
                let drawn = self.frame(events);
                self.check(events, drawn);
            }
            _ => {}
        }
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let Some(event) = InputEvent::from_device(&event) {
            self.app.device_input(event);
            self.input.apply(event);
        }
    }

    /// The swapchain must go while the display is still connected.
    fn exiting(&mut self, events: &ActiveEventLoop) {
        let finished = self.lighting.finish();
        self.open = None;
        self.check(events, finished.map_err(Error::from));
    }
}
