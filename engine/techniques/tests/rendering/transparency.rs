//! Blended surfaces that no order of drawing could get right.

use glam::{DAffine3, Vec3};
use timberline_scene::{AlphaMode, Material};

use crate::stage::*;

const COLORS: [Vec3; 3] = [Vec3::X, Vec3::Y, Vec3::Z];

fn glass(color: Vec3, alpha: f32) -> Material {
    let mut material = matt(color);
    material.base_color.w = alpha;
    material.alpha = AlphaMode::Blend;
    material.unlit = true;
    material.double_sided = true;
    material
}

#[test]
fn three_crossing_panes_give_the_sorted_result_in_any_order() {
    let mut renderer = renderer("");
    let yaws_deg = [-40.0, 5.0, 40.0];
    let alphas = [0.6, 0.4, 0.8];
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]] {
        let mut stage = Stage::new([0.0, -5.0, 0.0], [0.0; 3]).in_studio(60.0, 0.0);
        for pane in order {
            let turned = DAffine3::from_rotation_z(f64::to_radians(yaws_deg[pane]));
            stage.add(&card(), glass(COLORS[pane], alphas[pane]), turned * place([0.0; 3], [2.0; 3]));
        }
        let light = luminances(&mut renderer, &mut stage);
        for (x, far_to_near) in [(-0.7, [0, 1, 2]), (0.7, [2, 1, 0])] {
            let over = |behind: Vec3, pane: usize| behind.lerp(COLORS[pane] * 120.0, alphas[pane]);
            let expected = far_to_near.into_iter().fold(Vec3::splat(60.0), over);
            let found = light[pixel_of(&stage.camera, [x, 0.0, 0.0])];
            assert!(found.distance(expected) < 0.7, "in the order {order:?}: {found}, not {expected}");
        }
    }
}

#[test]
fn panes_beyond_the_nearest_few_still_show_and_coinciding_ones_are_no_brighter() {
    let mut stage = Stage::new([0.0, -5.0, 0.0], [0.0; 3]).in_studio(0.0, 0.0);
    for pane in 0..12 {
        stage.add(&card(), glass(COLORS[pane % 3], 0.2), place([-1.0, pane as f64 * 0.1, 0.0], [1.0; 3]));
    }
    for _ in 0..2 {
        stage.add(&card(), glass(Vec3::ONE, 0.6), place([1.5, 0.0, 0.0], [1.0; 3]));
    }
    let light = luminances(&mut renderer(""), &mut stage);
    let expected = (0..12).rev().fold(Vec3::ZERO, |behind, pane| behind.lerp(COLORS[pane % 3] * 120.0, 0.2));
    assert!(light[pixel_of(&stage.camera, [-1.0, 0.0, 0.0])].distance(expected) < 0.7);
    assert_near(light[pixel_of(&stage.camera, [1.5, 0.0, 0.0])].y, 120.0 * (1.0 - 0.4 * 0.4), 0.01);
}
