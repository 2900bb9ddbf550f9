//! A game in a window.

use std::ops::ControlFlow;

use timberline_app::winit::event::WindowEvent;
use timberline_app::winit::window::Window;
use timberline_app::{App, InputEvent, Tick};
use timberline_gpu::Swapchain;
use timberline_lighting::LightingParser;

use crate::{Error, Game, Result};

struct Windowed<'a> {
    game: &'a mut Game,
    failure: Option<Error>,
}

impl Windowed<'_> {
    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.failure.get_or_insert(error)).ok()
    }
}

impl App for Windowed<'_> {
    fn update(&mut self, tick: &mut Tick<'_>) -> ControlFlow<()> {
        let result =
            self.game.resize(tick.window().inner_size().into()).and_then(|()| self.game.advance(tick.elapsed_s));
        self.check(result);
        if self.game.is_running() && self.failure.is_none() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }

    fn draw(&mut self, lighting: &mut LightingParser, swapchain: &mut Swapchain) -> timberline_lighting::Result<bool> {
        let drawn = self.game.draw(lighting, |lighting, parser| lighting.draw_window(parser, swapchain));
        // The window's loop recovers from a lost device, so the renderer's errors go to it.
        match drawn.map_err(|error| error.downcast::<timberline_lighting::Error>()) {
            Ok(is_drawn) => Ok(is_drawn),
            Err(Ok(error)) => Err(*error),
            Err(Err(error)) => Ok(self.check(Err(error)).unwrap_or(false)),
        }
    }

    fn event(&mut self, _: &Window, event: &WindowEvent) -> bool {
        // Keys that are down as a window gains the keyboard were pressed for another.
        let is_real = !matches!(event, WindowEvent::KeyboardInput { is_synthetic: true, .. });
        let result = match event {
            // At once, since a click may follow before the next frame.
            WindowEvent::Resized(size) => self.game.resize((*size).into()),
            _ => InputEvent::from_window(event).filter(|_| is_real).map_or(Ok(()), |event| self.game.input(event)),
        };
        self.check(result);
        false
    }

    fn device_input(&mut self, event: InputEvent) {
        let result = self.game.input(event);
        self.check(result);
    }

    fn may_close(&mut self) -> bool {
        let result = self.game.close();
        self.check(result);
        !self.game.is_running()
    }
}

impl Game {
    /// Opens a window, and runs in it until the last scene has ended. Call it once, on the main thread.
    pub fn run(&mut self, lighting: &mut LightingParser) -> Result {
        self.install(lighting);
        let options = self.options.window.clone();
        let mut windowed = Windowed { game: self, failure: None };
        timberline_app::run(&options, lighting, &mut windowed)?;
        windowed.failure.map_or(Ok(()), Err)
    }
}
