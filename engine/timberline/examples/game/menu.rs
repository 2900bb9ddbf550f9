//! The title screen and the pause screen.

use std::any::Any;

use timberline::app::{InputEvent, Key, MouseButton};
use timberline::game::{Context, Ease, Render, Result, Scene, Task, Tasks};
use timberline::glam::{Vec2, vec2};
use timberline::overlay::{Color, Rect};

use crate::walk::{Outing, Walk};

/// Some choices under a heading, for the arrow keys or the mouse. All is laid out in hundredths of the picture's height.
struct Choices {
    heading: &'static str,
    items: [&'static str; 2],
    current: usize,
}

fn unit(context: &Context) -> f32 {
    context.size_px()[1] as f32 / 100.0
}

impl Choices {
    fn item_rect(context: &Context, index: usize) -> Rect {
        let middle = context.size_px()[0] as f32 / unit(context) * 0.5;
        Rect::new([middle - 30.0, 46.0 + 14.0 * index as f32], [60.0, 11.0])
    }

    /// The item that an event chooses.
    fn input(&mut self, context: &Context, event: InputEvent) -> Option<usize> {
        let pointer = context.input.pointer_px().map(|at| at.as_vec2() / unit(context));
        let pointed =
            (0..self.items.len()).find(|&index| pointer.is_some_and(|at| Self::item_rect(context, index).contains(at)));
        match event {
            InputEvent::KeyDown(Key::ArrowUp | Key::ArrowDown) => self.current = 1 - self.current,
            InputEvent::Pointer(_) => self.current = pointed.unwrap_or(self.current),
            InputEvent::KeyDown(Key::Enter) => return Some(self.current),
            InputEvent::MouseDown(MouseButton::Left) => return pointed,
            _ => {}
        }
        None
    }

    fn render(&self, context: &Context, render: &mut Render<'_>, backdrop: Color, note: &str, drop: f32) {
        let (canvas, middle) = (&mut *render.canvas, Self::item_rect(context, 0).min.x + 30.0);
        canvas.set_space(Vec2::ZERO, Vec2::splat(unit(context)));
        canvas.rect(Rect::new(Vec2::ZERO, [middle * 2.0 + 1.0, 100.0]), backdrop);
        for index in 0..self.items.len() {
            let color = if index == self.current { Color::rgb(205, 120, 40) } else { Color::rgba(255, 255, 255, 36) };
            canvas.rect(Self::item_rect(context, index), color);
        }
        let items = (0..).zip(self.items).map(|(index, item)| (item, Self::item_rect(context, index).min.y + 1.5, 7.0));
        for (text, top, size) in [(self.heading, 18.0 - drop, 13.0), (note, 82.0, 5.0)].into_iter().chain(items) {
            let width = canvas.measure(text, size).x;
            canvas.text(text, vec2(middle - width * 0.5, top), size, Color::WHITE);
        }
    }
}

pub struct Menu {
    choices: Choices,
    /// How far the heading has yet to drop.
    drop: f32,
    tasks: Tasks<f32>,
    /// How the last walk went.
    pub outing: Option<Outing>,
}

impl Menu {
    pub fn title() -> Self {
        let choices = Choices { heading: "A walk in the valley", items: ["Set out", "Quit"], current: 0 };
        Self { choices, drop: 32.0, tasks: Tasks::default(), outing: None }
    }
}

impl Scene for Menu {
    fn initialise(&mut self, _: &mut Context) -> Result {
        self.tasks.run(Task::tween(0.8, Ease::BounceOut, |drop, progress| *drop = 32.0 * (1.0 - progress as f32)));
        Ok(())
    }

    fn resume(&mut self, _: &mut Context, parameters: Option<Box<dyn Any>>) -> Result {
        self.outing = parameters.and_then(|outing| outing.downcast().ok()).map(|outing| *outing);
        Ok(())
    }

    fn input(&mut self, context: &mut Context, event: InputEvent) -> Result {
        match self.choices.input(context, event) {
            Some(0) => {
                let walk = Walk::new(context.services.require()?)?;
                context.present(walk);
            }
            Some(_) => context.exit(),
            None => {}
        }
        Ok(())
    }

    fn update(&mut self, context: &mut Context) -> Result {
        self.tasks.update(&mut self.drop, context.step_s());
        Ok(())
    }

    fn render(&mut self, context: &Context, render: &mut Render<'_>) -> Result {
        let note = match self.outing {
            Some(Outing { walked_m, visits }) => format!("Walked: {walked_m:.0} m. Visits to the cabin: {visits}."),
            None => "W and S walk, A and D turn, Escape pauses".into(),
        };
        self.choices.render(context, render, Color::rgb(18, 42, 38), &note, self.drop);
        Ok(())
    }
}

/// Over the walk, which stands still since only the top scene is updated.
pub struct Pause(Choices, Outing);

impl Pause {
    pub fn new(outing: Outing) -> Self {
        Self(Choices { heading: "Paused", items: ["Walk on", "Go home"], current: 0 }, outing)
    }
}

impl Scene for Pause {
    fn input(&mut self, context: &mut Context, event: InputEvent) -> Result {
        match self.0.input(context, event).or((event == InputEvent::KeyDown(Key::Escape)).then_some(0)) {
            Some(0) => context.dismiss(),
            Some(_) => context.dismiss_to::<Menu>(self.1),
            None => {}
        }
        Ok(())
    }

    fn render(&mut self, context: &Context, render: &mut Render<'_>) -> Result {
        self.0.render(context, render, Color::rgba(0, 0, 0, 150), "", 0.0);
        Ok(())
    }

    fn is_transparent(&self) -> bool {
        true
    }
}
