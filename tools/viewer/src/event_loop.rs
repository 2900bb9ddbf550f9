//! The viewer's events and frames.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use timberline::app::winit::event::WindowEvent;
use timberline::app::winit::window::Window;
use timberline::app::{self, App, InputEvent, Tick, WindowOptions};
use timberline::render::LightingParser;
use timberline::render::gpu::Swapchain;
use timberline::{Editor, Ground, ISceneParser, WorldScene};

use crate::gui::Gui;
use crate::keys::Action;
use crate::panels::Message;
use crate::viewer::Viewer;
use crate::{CameraPath, Host};

const TITLE_INTERVAL: Duration = Duration::from_millis(500);
/// From one camera of a recorded path to the next.
const KEY_INTERVAL_S: f64 = 0.25;

/// Shows a scene until the window is closed.
pub fn run(scene: &mut WorldScene, lighting: &mut LightingParser, host: Host) -> Result<(), app::Error> {
    let mut options = WindowOptions::default();
    options.size_px = host.size_px;
    let overlay = timberline::overlay::Overlay::default();
    let plugin = lighting.add_plugin(overlay.plugin());
    let mut viewer = Viewer::new(scene, overlay, host);
    let result = app::run(&options, lighting, &mut viewer);
    // With no window left, the user cannot be asked.
    if result.is_err() && viewer.editor.as_ref().is_some_and(Editor::is_unsaved) {
        let saved = viewer.act(Action::Save, lighting);
        viewer.check(saved);
    }
    lighting.remove(plugin);
    result
}

impl Viewer<'_> {
    fn follow_world(&mut self) {
        let world = self.scene.world().clone();
        while let Ok(compiled) = self.host.compiles.try_recv() {
            self.panels.messages.retain(|message| !message.lasts());
            match compiled {
                Ok(warnings) => {
                    warnings.into_iter().for_each(|warning| _ = self.panels.post(Message::warning(warning)))
                }
                Err(error) => _ = self.check(Err::<(), _>(error)),
            }
        }
        world.take_faults().into_iter().for_each(|fault| _ = self.check(Err::<(), _>(fault)));
        let reloads = Some(world.stats().reloads);
        if std::mem::replace(&mut self.reloads, reloads) != reloads {
            self.ground = self.check(Ground::open(&world));
            match self.editor.clone() {
                Some(editor) => _ = self.check(editor.refresh()),
                None => self.editor = self.check(Editor::open(&world, self.host.edits_file.as_deref())),
            }
            self.bookmarks =
                self.check(CameraPath::read_if_there(&self.host.bookmarks_file)).flatten().unwrap_or_default();
        }
    }

    /// Warns each time the streamer or the renderer starts to shed detail.
    fn report_shedding(&mut self, lighting: &LightingParser) {
        let is_over_budget = self.scene.world().stats().shed > 0;
        let cause =
            lighting.stats().shortage.map(|cause| format!("{cause}, so detail is being left out")).or_else(|| {
                is_over_budget.then(|| "the memory budget is full, so detail is being shed; --budget-mb sets it".into())
            });
        let was_shedding = std::mem::replace(&mut self.is_shedding, cause.is_some());
        if let Some(cause) = cause.filter(|_| !was_shedding)
            && self.panels.post(Message::warning(cause.clone()))
        {
            (self.host.note)(&format!("warning: {cause}"));
        }
    }

    fn follow_selection(&mut self) {
        if let Some((selection, editor)) = self.selection.as_mut().zip(self.editor.as_ref()) {
            let refreshed = selection.refresh(self.scene.world(), editor, self.drag.is_some());
            self.check(refreshed);
        }
    }

    fn retitle(&mut self, tick: &Tick<'_>) {
        let Some([width, height]) = tick.drawn_px else { return };
        let elapsed = self.titled.0.elapsed();
        self.titled.1 += 1;
        if elapsed > TITLE_INTERVAL {
            let format_point = |point: timberline::glam::DVec3| format!("{:.1},{:.1},{:.1}", point.x, point.y, point.z);
            let eye = format_point(self.steering.fly.camera.eye);
            let visible = tick.lighting.stats().visible;
            let frame_ms = elapsed.as_secs_f64() * 1e3 / f64::from(self.titled.1);
            let placed = self.selection.as_ref().and_then(|selection| selection.placed.as_ref());
            let parts = [
                Some(format!("Timberline | {eye} | {width}x{height} | {visible} objects | {frame_ms:.1} ms")),
                placed.map(|placed| format!("selected at {}", format_point(placed.transform.translation))),
                self.editor.as_ref().is_some_and(Editor::is_unsaved).then(|| "unsaved".into()),
                self.is_shedding.then(|| "shedding".into()),
                (!self.scene.is_settled()).then(|| "loading".into()),
            ];
            tick.set_title(&parts.into_iter().flatten().collect::<Vec<_>>().join(" | "));
            self.titled = (Instant::now(), 0);
        }
    }
}

impl App for Viewer<'_> {
    fn event(&mut self, window: &Window, event: &WindowEvent) -> bool {
        let gui = self.gui.get_or_insert_with(|| Gui::new(window));
        gui.event(window, event);
        let is_typing = gui.has_keyboard();
        let has_popup = gui.has_popup();
        if let WindowEvent::ModifiersChanged(modifiers) = event {
            self.modifiers = modifiers.state();
        }
        let Some(input) = InputEvent::from_window(event) else { return false };
        let is_over_panel = has_popup || self.panels.covers(self.pointer_px / window.scale_factor());
        match (input, event) {
            (InputEvent::KeyDown(_), _) if is_typing => return true,
            (InputEvent::KeyDown(key), WindowEvent::KeyboardInput { event, is_synthetic: false, .. })
                if !event.repeat =>
            {
                let is_command = self.modifiers.control_key() || self.modifiers.super_key();
                self.actions.extend(Action::of(
                    key,
                    event.logical_key.to_text(),
                    is_command,
                    self.modifiers.shift_key(),
                ));
            }
            (InputEvent::MouseDown(_) | InputEvent::Scroll(_), _) if is_over_panel => return true,
            (InputEvent::Pointer(at), _) => self.pointer_px = at.into(),
            _ => {}
        }
        let is_held = self.point(input);
        self.check(is_held).unwrap_or(false)
    }

    fn update(&mut self, tick: &mut Tick<'_>) -> ControlFlow<()> {
        self.size_px = <[u32; 2]>::from(tick.window().inner_size()).map(|edge| edge.max(1));
        self.follow_world();
        self.report_shedding(tick.lighting);
        self.pick(tick.lighting);
        // A key that follows a click is meant for what was clicked.
        let actions = if self.is_picking { Vec::new() } else { std::mem::take(&mut self.actions) };
        for action in actions {
            self.follow_selection();
            let done = self.act(action, tick.lighting);
            self.check(done);
        }
        self.follow_selection();
        self.steering.steer(tick.input, tick.elapsed_s, self.ground.as_mut());
        if let Some((path, since_s)) = &mut self.recording {
            *since_s += tick.elapsed_s;
            if *since_s >= KEY_INTERVAL_S {
                path.push(None, std::mem::take(since_s), &self.steering.fly.camera);
            }
        }

        let overlay = self.overlay.clone();
        let mut canvas = overlay.canvas();
        canvas.clear();
        self.draw_lines(&mut canvas, tick.lighting.settings.cull_camera.as_ref());
        let mut gui = self.gui.take().unwrap_or_else(|| Gui::new(tick.window()));
        self.panels.note_frame(tick.elapsed_s);
        gui.run(tick.window(), &mut canvas, |ui| self.show_panels(ui, tick.lighting));
        self.gui = Some(gui);

        self.scene.set_camera(self.steering.fly.camera);
        self.scene.set_time_s(self.scene.time_s() + tick.elapsed_s);
        self.retitle(tick);
        if self.is_closed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn draw(&mut self, lighting: &mut LightingParser, swapchain: &mut Swapchain) -> timberline::render::Result<bool> {
        lighting.draw_window(self.scene, swapchain)
    }

    fn recovered(&mut self, lighting: &mut LightingParser) {
        self.say(format!("The graphics device was lost; going on with {}", lighting.gpu().info().name));
    }

    fn may_close(&mut self) -> bool {
        self.ask_to_close()
    }
}

impl Drop for Viewer<'_> {
    fn drop(&mut self) {
        let written = self.end_recording();
        self.check(written);
    }
}
