//! egui, fed by the window and drawn through the overlay.

use std::collections::HashMap;

use egui::epaint::{ImageData, Primitive};
use egui::{Context, TextureId, Ui};
use timberline::app::winit::event::WindowEvent;
use timberline::app::winit::window::Window;
use timberline::overlay::{Canvas, Color, Filter, Rect, SpriteId, Vertex};

/// Every Vulkan device takes textures this large.
const TEXTURE_PX: usize = 4096;

pub(crate) struct Gui {
    state: egui_winit::State,
    sprites: HashMap<TextureId, SpriteId>,
}

impl Gui {
    pub fn new(window: &Window) -> Self {
        let context = Context::default();
        context.set_theme(egui::Theme::Dark);
        context.all_styles_mut(|style| {
            style.animation_time = 0.0;
            style.visuals.panel_fill = egui::Color32::from_rgba_unmultiplied(18, 20, 23, 236);
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(200);
        });
        let scale = Some(window.scale_factor() as f32);
        let state = egui_winit::State::new(context, egui::ViewportId::ROOT, window, scale, None, Some(TEXTURE_PX));
        Self { state, sprites: HashMap::new() }
    }

    pub fn event(&mut self, window: &Window, event: &WindowEvent) {
        let _ = self.state.on_window_event(window, event);
    }

    /// True while the user types into a field.
    pub fn has_keyboard(&self) -> bool {
        self.state.egui_ctx().text_edit_focused()
    }

    /// True while a menu is open, which may reach outside the panel.
    pub fn has_popup(&self) -> bool {
        self.state.egui_ctx().any_popup_open()
    }

    pub fn run(&mut self, window: &Window, canvas: &mut Canvas, build: impl FnMut(&mut Ui)) {
        let input = self.state.take_egui_input(window);
        let context = self.state.egui_ctx().clone();
        let mut output = context.run_ui(input, build);
        self.state.handle_platform_output(window, output.platform_output);
        for (id, delta) in
            output.textures_delta.set.drain().flat_map(|(id, deltas)| deltas.into_iter().map(move |it| (id, it)))
        {
            let ImageData::Color(image) = &delta.image;
            let size_px = image.size.map(|edge| edge as u32);
            let texels: Vec<_> = image.pixels.iter().map(|texel| Color::premultiplied(texel.to_array())).collect();
            if let Some((corner, &sprite)) = delta.pos.zip(self.sprites.get(&id)) {
                canvas.update_texture(sprite, corner.map(|edge| edge as u32), size_px, &texels);
            } else if let Some(old) = self.sprites.insert(id, canvas.add_texture(size_px, texels, Filter::Smooth)) {
                canvas.remove_texture(old);
            }
        }
        canvas.set_space([0.0; 2], [output.pixels_per_point; 2]);
        for shape in context.tessellate(output.shapes, output.pixels_per_point) {
            let Primitive::Mesh(mesh) = shape.primitive else { continue };
            let Some(&sprite) = self.sprites.get(&mesh.texture_id) else { continue };
            let pair = |point: egui::Pos2| [point.x, point.y];
            canvas
                .set_clip(Some(Rect { min: pair(shape.clip_rect.min).into(), max: pair(shape.clip_rect.max).into() }));
            let vertices = mesh
                .vertices
                .iter()
                .map(|it| Vertex::new(pair(it.pos), pair(it.uv), Color::premultiplied(it.color.to_array())));
            canvas.triangles(sprite, vertices, &mesh.indices);
        }
        output
            .textures_delta
            .free
            .drain()
            .filter_map(|id| self.sprites.remove(&id))
            .for_each(|it| canvas.remove_texture(it));
    }
}
