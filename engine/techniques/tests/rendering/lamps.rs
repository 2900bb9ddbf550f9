//! Area lights, against many points spread over them.

use glam::{DVec3, Vec3};
use timberline_scene::{Light, LightShape};

use crate::stage::*;

const LUMENS: f32 = 5000.0;

#[test]
fn panels_and_tubes_light_a_floor_as_their_parts_together_do() {
    let mut renderer = renderer("shadows=off");
    let center = DVec3::new(0.0, 0.0, 0.8);
    // The last panel stands in the floor, so that its lower part is under every horizon.
    let shapes = [
        LightShape::panel(Vec3::NEG_Z, [3.0, 1.0]),
        LightShape::Tube { half_length: Vec3::new(1.5, 1.0, 0.3), radius_m: 0.02 },
        LightShape::panel(Vec3::new(0.3, -1.0, 0.0), [2.0, 2.4]),
    ];
    for shape in shapes {
        let mut stage = Stage::new([0.0, -1.0, 7.0], [0.0, -1.0, 0.0]).in_studio(0.0, 0.0);
        stage.ground(0.8).lights.push(Light::area(center, shape, Vec3::ONE, LUMENS, 1000.0));
        let light = luminances(&mut renderer, &mut stage);
        for point in [[0.0, -1.0, 0.0], [2.0, -0.7, 0.0], [-3.0, -3.0, 0.0], [1.0, 2.0, 0.0]] {
            let lux_from = |index: u32| {
                let [u, v] = [index % 100, index / 100].map(|step| (step as f32 + 0.5) / 50.0 - 1.0);
                let (offset, normal) = match shape {
                    LightShape::Rectangle { half_width, half_height } => {
                        (half_width * u + half_height * v, Some(half_width.cross(half_height).normalize()))
                    }
                    LightShape::Tube { half_length, .. } => (half_length * u, None),
                    _ => unreachable!(),
                };
                let (to_light, distance_m) = ((center - DVec3::from(point)).as_vec3() + offset).normalize_and_length();
                let share = normal.map_or(0.25, |normal| normal.dot(-to_light).max(0.0)) / std::f32::consts::PI;
                LUMENS * 1e-4 * share * to_light.z.max(0.0) / (distance_m * distance_m)
            };
            let expected = (0..10_000).map(lux_from).sum::<f32>() * 0.8 / std::f32::consts::PI;
            let found = light[pixel_of(&stage.camera, point)].y;
            assert!((found - expected).abs() <= 0.08 * expected, "{shape:?} at {point:?}: {found}, not {expected}");
        }
    }
}

#[test]
fn a_mirror_shows_a_panel_and_a_globe_at_their_own_luminance() {
    let mut renderer = renderer("shadows=off");
    let shapes = [
        (LightShape::panel(Vec3::NEG_Z, [2.0, 2.0]), 4.0),
        (LightShape::Tube { half_length: Vec3::ZERO, radius_m: 1.0 }, 12.566),
    ];
    for (shape, area_m2) in shapes {
        let mut stage = Stage::new([0.0, -1.0, 3.0], [0.0; 3]).in_studio(0.0, 0.0);
        stage.cuboid(finish(Vec3::ONE, 0.06, 1.0), [0.0, 0.0, -1.0], [40.0, 40.0, 1.0]);
        stage.lights.push(Light::area(DVec3::new(0.0, 2.0, 6.0), shape, Vec3::ONE, LUMENS, 1000.0));
        let light = luminances(&mut renderer, &mut stage);
        assert_near(
            light[pixel_of(&stage.camera, [0.15, 0.0, 0.0])].y,
            LUMENS / (area_m2 * std::f32::consts::PI),
            0.15,
        );
        assert!(light[pixel_of(&stage.camera, [1.0, 0.0, 0.0])].y < 2.0);
    }
}
