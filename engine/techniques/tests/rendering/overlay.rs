//! Shapes, text and lines over the picture.

use glam::{DVec3, Vec3};
use timberline_lighting::BufferKind;
use timberline_overlay::{Color, Filter, Overlay, Rect};

use crate::stage::*;

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];

fn at(x: usize, y: usize) -> usize {
    y * SIZE[0] as usize + x
}

#[test]
fn shapes_are_drawn_back_to_front_blended_and_clipped() {
    let mut renderer = renderer("");
    let mut stage = Stage::new([0.0, -9.0, 2.0], [0.0; 3]);
    let overlay = Overlay::install(&mut renderer);
    let bare = colors(&mut renderer, &mut stage, BufferKind::Color);
    let mut canvas = overlay.canvas();
    canvas.set_layer(1);
    canvas.rect(Rect::new([10.0, 10.0], [10.0, 10.0]), Color::rgb(255, 0, 0));
    canvas.set_layer(0);
    canvas.rect(Rect::new([0.0, 0.0], [160.0, 60.0]), Color::BLACK);
    canvas.rect(Rect::new([30.0, 10.0], [10.0, 10.0]), Color::rgba(255, 255, 255, 128));
    let extent = canvas.text("Hill", [60.0, 10.0], 24.0, Color::WHITE);
    let sprite = canvas.add_texture([2, 1], vec![Color::premultiplied(RED); 2], Filter::Nearest);
    canvas.update_texture(sprite, [1, 0], [1, 1], &[Color::premultiplied(GREEN)]);
    canvas.set_space([0.0, 40.0], [2.0, 2.0]);
    canvas.set_clip(Some(Rect::new([-5.0, 0.0], [20.0, 500.0])));
    canvas.sprite(sprite, Rect::new([0.0, 0.0], [20.0, 5.0]), Color::WHITE);
    drop(canvas);

    let pixels = colors(&mut renderer, &mut stage, BufferKind::Color);
    let black = [0, 0, 0, 255];
    assert_eq!([9, 10, 19, 20, 35].map(|x| pixels[at(x, 15)]), [black, RED, RED, black, [128, 128, 128, 255]]);
    assert_eq!([19, 20, 29, 30].map(|x| pixels[at(x, 45)]), [RED, GREEN, GREEN, black]);
    let ink: Vec<_> =
        (0..60).flat_map(|y| (45..160).map(move |x| [x, y])).filter(|&[x, y]| pixels[at(x, y)][0] > 128).collect();
    let place = Rect::new([60.0, 10.0], extent);
    assert!(ink.len() > 60 && ink.iter().all(|point| place.contains(point.map(|px| px as f32))), "{ink:?}");
    assert_eq!(pixels[at(0, 60)..], bare[at(0, 60)..]);

    overlay.canvas().clear();
    assert_eq!(colors(&mut renderer, &mut stage, BufferKind::Color), bare);
}

#[test]
fn a_line_is_hidden_by_nearer_surfaces_and_cut_at_the_near_plane() {
    let mut renderer = renderer("");
    let mut stage = Stage::new([0.0, -9.0, 1.0], [0.0, 0.0, 1.0]);
    stage.cuboid(matt(Vec3::splat(0.5)), [0.0; 3], [2.0; 3]).offset = DVec3::new(1e6, -1e6, 0.0);
    let overlay = Overlay::install(&mut renderer);
    for hidden_opacity in [0.0, 1.0] {
        let mut canvas = overlay.canvas();
        canvas.clear();
        canvas.set_line_style(3.0, hidden_opacity);
        let mut line = |from: [f64; 3], to: [f64; 3], color| {
            canvas.line(stage.offset + DVec3::from(from), stage.offset + DVec3::from(to), Color::premultiplied(color));
        };
        line([-1e5, 3.0, 1.0], [1e5, 3.0, 1.0], RED);
        line([2.0, -500.0, -1.0], [2.0, 0.0, -1.0], GREEN);
        drop(canvas);
        let pixels = colors(&mut renderer, &mut stage, BufferKind::Color);
        let color_at = |point| pixels[pixel_of(&stage.camera, point)];
        assert_eq!([color_at([-5.0, 3.0, 1.0]), color_at([2.0, -4.0, -1.0])], [RED, GREEN]);
        assert_eq!(color_at([0.0, 3.0, 1.0]) == RED, hidden_opacity == 1.0);
    }
}
