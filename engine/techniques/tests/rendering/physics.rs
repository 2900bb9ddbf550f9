//! Light, against what physics says.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use timberline_lighting::{BufferKind, ScreenPass, Shader, Stage as Point};
use timberline_scene::{Camera, Exposure, Light, Sky, SkyImage, Spot, Water};

use crate::stage::*;

#[test]
fn white_things_vanish_in_a_white_furnace() {
    let mut stage = Stage::new([0.0, -22.0, 0.0], [0.0; 3]).in_studio(50.0, 0.0);
    let ball = ellipsoid(Vec3::splat(1.2));
    for (step, metallic) in (0..=10).flat_map(|step| [0.0, 0.5, 1.0].map(|metallic| (step, metallic))) {
        let position = [f64::from(step - 5) * 2.8, 0.0, f64::from(metallic) * 8.0 - 4.0];
        stage.add(&ball, finish(Vec3::ONE, step as f32 / 10.0, metallic), place(position, [1.0; 3]));
    }
    let mut renderer = renderer("");
    let light = luminances(&mut renderer, &mut stage);
    let ids = ids(&mut renderer, &mut stage);
    assert!((1..=33).all(|id| ids.contains(&id)));
    light.iter().for_each(|pixel| assert_near(pixel.y, 50.0, 0.03));
}

/// Analytic lights and the table of the lobe's integral are separate code, which must agree.
#[test]
fn rough_metal_returns_all_the_light_of_a_dome_of_lamps() {
    const LAMPS: u32 = 1500;
    let mut renderer = renderer("shadows=off");
    for roughness in [0.4, 0.7, 1.0] {
        let mut stage = Stage::new([0.0, -1.0, 1.5], [0.0; 3]).in_studio(0.0, 0.0);
        stage.cuboid(finish(Vec3::ONE, roughness, 1.0), [0.0, 0.0, -1.0], [1.0; 3]);
        for index in 0..LAMPS {
            let z = (index as f32 + 0.5) / LAMPS as f32;
            let direction = (glam::Vec2::from_angle(index as f32 * 2.399_963) * (1.0 - z * z).sqrt()).extend(z);
            // Each stands for its share of a dome of 50 cd/m².
            let lumens = 50.0 * 2.0 * PI / LAMPS as f32 * 1e4 * 4.0 * PI;
            stage.lights.push(Light::point(direction.as_dvec3() * 100.0, Vec3::ONE, lumens, 1e4));
        }
        let picture = renderer.still(&mut stage, [9, 9], BufferKind::Luminance).unwrap();
        assert_near(picture.luminances().unwrap()[40][1], 50.0, 0.03);
    }
}

#[test]
fn a_matt_plane_under_a_lamp_has_the_computed_luminance() {
    let mut stage = Stage::new([0.0, 0.0, 6.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground(0.8).lights.push(Light::point(DVec3::new(0.0, 0.0, 3.0), Vec3::ONE, 10_000.0, 100.0));
    let light = luminances(&mut renderer(""), &mut stage);
    let pixel_m = 6.0 / stage.camera.focal_px(SIZE[1]) as f32;
    for (index, pixel) in (0..).zip(&light) {
        let [x, y] = [(index % SIZE[0]) as f32 - 79.5, (index / SIZE[0]) as f32 - 59.5].map(|offset| offset * pixel_m);
        let lux = 10_000.0 / (4.0 * PI) * 3.0 / Vec3::new(x, y, 3.0).length().powi(3);
        assert_near(pixel.y, 0.8 * lux / PI, 0.02);
    }
}

#[test]
fn a_spot_lights_its_cone_alone() {
    let mut stage = Stage::new([0.0, 0.0, 6.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground(0.8).lights.push(Light::point(DVec3::new(0.0, 0.0, 3.0), Vec3::ONE, 10_000.0, 100.0));
    let mut renderer = renderer("");
    let all_around = luminances(&mut renderer, &mut stage);
    stage.lights[0].spot = Some(Spot::new(Vec3::NEG_Z, 20.0, 30.0));
    let spot = luminances(&mut renderer, &mut stage);
    let [inside, outside] = [1.0, 1.8].map(|x| pixel_of(&stage.camera, [x, 0.0, 0.0]));
    assert_near(spot[inside].y, all_around[inside].y, 0.002);
    assert_eq!(spot[outside], Vec3::ZERO);
}

#[test]
fn a_pixels_cluster_lists_every_light_that_reaches_it() {
    let mut stage = Stage::new([3.0, -30.0, 6.0], [0.0; 3]).in_studio(0.1, 0.0);
    stage.ground(0.5).cuboid(finish(Vec3::ONE, 0.4, 0.0), [4.0, -20.0, 0.0], [3.0, 9.0, 5.0]);
    for index in 0..150 {
        let random = |salt: f64| (f64::from(index) * salt).fract();
        let position =
            DVec3::new(random(0.7549) * 80.0 - 40.0, random(0.5698) * 90.0 - 40.0, 0.5 + random(0.618) * 6.0);
        let mut light =
            Light::point(position, Vec3::new(random(0.31) as f32, 0.5, 0.5), 9000.0, 2.0 + random(0.41) as f32 * 14.0);
        light.spot = (index % 3 == 0).then(|| Spot::new(Vec3::new(0.5, 0.2, -1.0), 20.0, 50.0));
        stage.lights.push(light);
    }
    let mut renderer = renderer("shadows=off");
    let source = r#"#include "screen.wgsl"
        #include "lighting.wgsl"
        @group(1) @binding(0) var depths: texture_depth_2d;
        @fragment fn fragment(in: Screen) -> @location(0) vec4f {
            let position = position_at(in.uv, textureLoad(depths, vec2i(in.pixel.xy), 0));
            let entries = lights_around(position);
            var counts = vec2f(0.0);
            for (var i = 0u; i < arrayLength(&lights); i++) {
                counts.x += f32(distance(lights[i].position, position) < lights[i].range_m);
            }
            for (var i = entries.x; i < entries.y; i++) {
                counts.y += f32(distance(lights[clusters[i]].position, position) < lights[clusters[i]].range_m);
            }
            return vec4f(counts, f32(entries.y - entries.x), 0.0);
        }"#;
    let pass = ScreenPass::new("count", Shader::from_wgsl("count", source), 1).lit();
    renderer.add_plugin(Effect::new(Point::AfterBlended, pass, |pass, frame, picture| {
        let depths = frame.depths()?;
        pass.draw(frame, &[], &[&depths], &(), picture)
    }));
    let perspective = stage.camera;
    for camera in [
        perspective,
        perspective.rolled(40.0),
        parallel(perspective, 40.0),
        perspective.reflected(DVec3::Y * -20.0, DVec3::Y),
    ] {
        stage.camera = camera;
        let counts = luminances(&mut renderer, &mut stage);
        assert!(counts.iter().all(|count| count.x == count.y), "{camera:?}");
        assert!(counts.iter().filter(|count| count.x > 0.0).count() > 2000, "{camera:?}");
        let listed: f32 = counts.iter().map(|count| count.z / 120.0).sum();
        assert!(listed < 40.0 * counts.len() as f32, "a cluster lists few of the lights: {listed}");
    }
}

#[test]
fn a_light_too_far_to_shade_shows_as_a_point_unless_it_is_hidden() {
    let mut stage = Stage::new([0.0; 3], [0.0, 1.0, 0.0]).in_studio(0.0, 0.0);
    stage.lights.push(Light::point(DVec3::new(0.0, 5000.0, 0.0), Vec3::ONE, 1e6, 10.0));
    let mut renderer = renderer("");
    let steradians = (stage.camera.focal_px(SIZE[1]) as f32).powi(-2);
    let lux: f32 = luminances(&mut renderer, &mut stage).iter().map(|pixel| pixel.y * steradians).sum();
    assert_near(lux, 1e6 / (4.0 * PI) / 5000f32.powi(2), 0.15);
    stage.cuboid(matt(Vec3::ONE), [0.0, 100.0, -10.0], [20.0; 3]);
    assert!(luminances(&mut renderer, &mut stage).iter().all(|pixel| pixel.y == 0.0));
}

#[test]
fn a_panorama_is_seen_mirrored_and_felt_from_the_right_side() {
    // Red to the east, blue to the west.
    let texels: Vec<[f32; 3]> =
        (0..128 * 64).map(|i| if i % 128 >= 64 { [1.0, 0.0, 0.0] } else { [0.0, 0.0, 1.0] }).collect();
    let mut stage = Stage::new([0.0, -5.0, 0.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.lighting.sky = Sky::Image(Arc::new(SkyImage::new([128, 64], texels.into(), 80.0).unwrap()));
    stage.add(&ellipsoid(Vec3::ONE), matt(Vec3::ONE), place([0.0, 0.0, 1.2], [1.0; 3]));
    stage.add(&ellipsoid(Vec3::ONE), finish(Vec3::ONE, 0.1, 1.0), place([0.0, 0.0, -1.2], [1.0; 3]));
    let light = luminances(&mut renderer(""), &mut stage);
    let at = |point| light[pixel_of(&stage.camera, point)];
    assert_near(at([3.0, 0.0, 0.0]).x, 80.0, 0.01);
    assert_near(at([-0.7, -0.7, -1.2]).z, 80.0, 0.03);
    // Half of all directions, weighed by the cosine to a normal that is 0.6 towards them.
    assert_near(at([0.6, -0.8, 1.2]).x, 80.0 * (0.5 + 0.5 * 0.6), 0.04);
}

#[test]
fn daylight_has_the_brightness_and_colours_of_the_real_sky() {
    let mut renderer = renderer("");
    let mut look = |elevation_deg, target| {
        let mut stage = Stage::new([0.0, 0.0, 2.0], target);
        stage.ground(0.5).lighting.set_sun(0.0, elevation_deg);
        luminances(&mut renderer, &mut stage)[SIZE[0] as usize * 58 + 70]
    };
    let noon_lux = look(70.0, [0.0; 3]).y * PI / 0.5;
    assert!((95_000.0..125_000.0).contains(&noon_lux), "{noon_lux}");
    let blue = look(40.0, [0.0, -1.0, 3.0]);
    assert!((800.0..6000.0).contains(&blue.y) && blue.z > 2.0 * blue.x, "{blue}");
    let sunset = look(1.0, [0.0, 1.0, 2.01]);
    assert!(sunset.x > 2.0 * sunset.z, "{sunset}");
    let [dusk_lux, night_lux] = [-6.0, -30.0].map(|elevation_deg| look(elevation_deg, [0.0; 3]).y * PI / 0.5);
    assert!((0.5..20.0).contains(&dusk_lux) && (0.03..0.4).contains(&night_lux), "{dusk_lux} {night_lux}");
}

#[test]
fn fog_dims_by_beer_and_lambert_and_air_turns_far_things_blue() {
    let mut renderer = renderer("");
    let mut stage = Stage::new([0.0; 3], [0.0, 1.0, 0.0]).in_studio(0.0, 0.0);
    let mut lamp = matt(Vec3::ONE);
    lamp.unlit = true;
    stage.add(&card(), lamp, place([0.0, 100.0, 0.0], [20.0; 3])).lighting.fog.density_per_m = 0.01;
    let middle = pixel_of(&stage.camera, [0.0, 1.0, 0.0]);
    assert_near(luminances(&mut renderer, &mut stage)[middle].y, 120.0 * (-1f32).exp(), 0.015);

    let [near, far] = [100.0, 20_000.0].map(|distance_m| {
        let mut stage = Stage::new([0.0; 3], [0.0, 1.0, 0.0]);
        stage.add(&card(), finish(Vec3::ZERO, 1.0, 1.0), place([0.0, distance_m, 0.0], [distance_m / 9.0; 3]));
        luminances(&mut renderer, &mut stage)[middle]
    });
    assert!(far.z > 20.0 * near.z && far.z > 1.5 * far.x, "{near} {far}");
}

#[test]
fn haze_does_not_glow_in_the_shadow_of_a_mountain() {
    let mut stage = Stage::new([0.0, 0.0, 100.0], [0.0, 1.0, 100.1]);
    stage
        .cuboid(finish(Vec3::ZERO, 1.0, 1.0), [0.0, 5000.0, 0.0], [20_000.0, 100.0, 2000.0])
        .lighting
        .set_sun(0.0, 8.0);
    let mut renderer = renderer("");
    let [unshadowed, shadowed] = [0.0, 20_000.0].map(|reach_m| {
        stage.shadows.terrain_distance_m = reach_m;
        luminances(&mut renderer, &mut stage)[pixel_of(&stage.camera, [0.0, 4950.0, 600.0])]
    });
    assert!(shadowed.x < 0.2 * unshadowed.x && shadowed.z > shadowed.x, "{shadowed} {unshadowed}");
}

#[test]
fn water_mirrors_the_shore_by_fresnel_and_hides_what_lies_deep() {
    let mut stage = Stage::new([0.0, 0.0, 10.0], [0.0, 100.0, 10.0]).in_studio(0.0, 0.0);
    let mut glowing = matt(Vec3::ONE);
    glowing.unlit = true;
    stage.add(&card(), glowing.clone(), place([0.0, 100.0, 0.0], [30.0; 3])).lighting.water = Some(Water::at(0.0));
    let mut renderer = renderer("wind=off");
    let light = luminances(&mut renderer, &mut stage);
    let fresnel = 0.02 + 0.98 * (1.0 - 30.0 / 30f32.hypot(100.0)).powi(5);
    assert_near(light[pixel_of(&stage.camera, [0.0, 100.0, -20.0])].y, 120.0 * fresnel, 0.08);
    assert!(light[pixel_of(&stage.camera, [40.0, 100.0, -20.0])].y < 0.01);

    let mut stage = Stage::new([0.0, 0.0, 10.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.lighting.water = Some(Water::at(0.0));
    stage.cuboid(glowing.clone(), [-3.0, 0.0, -2.0], [2.0, 2.0, 1.0]).cuboid(
        glowing,
        [3.0, 0.0, -31.0],
        [9.0, 9.0, 1.0],
    );
    let light = luminances(&mut renderer, &mut stage);
    let [shallow, deep] = [[-3.0, 0.0, -1.0], [3.0, 0.0, -30.0]].map(|point| light[pixel_of(&stage.camera, point)]);
    // Blue goes a metre down and back up, at 0.12 a metre. The surface turns 45% of it back and reflects 2%.
    assert_near(shallow.z, 120.0 * (-0.12f32 * (1.1 + 1.02)).exp() * 0.55 * 0.98, 0.02);
    assert!(shallow.x < 0.7 * shallow.z && deep.max_element() < 1.0, "{shallow} {deep}");
    assert_near(still(&mut renderer, &mut stage, BufferKind::Depth).depths().unwrap()[0], 10.0, 0.002);
}

#[test]
fn water_mirrors_a_dark_ridge_and_not_the_sky_where_something_near_hides_the_ridge() {
    let mut stage = Stage::new([0.0, 0.0, 10.0], [0.0, 100.0, 10.0]).in_studio(100.0, 0.0);
    let mut black = matt(Vec3::ZERO);
    black.unlit = true;
    stage.cuboid(black.clone(), [0.0, 1000.0, -50.0], [4000.0, 10.0, 350.0]);
    stage.cuboid(black, [0.0, 20.0, 10.5], [6.0, 1.0, 3.5]).lighting.water = Some(Water::at(0.0));
    let light = luminances(&mut renderer("wind=off"), &mut stage);
    let [hidden, open, sky] =
        [[0.0, 100.0, 0.0], [40.0, 100.0, 0.0], [0.0, 25.0, 0.0]].map(|point| light[pixel_of(&stage.camera, point)].y);
    assert!(hidden < 2.0 && open < 2.0 && sky > 8.0, "{hidden} {open} {sky}");
}

#[test]
fn corners_are_occluded_and_a_glossy_floor_mirrors_what_stands_on_it() {
    let mut stage = Stage::new([0.0, -8.0, 3.0], [0.0; 3]).in_studio(50.0, 0.0);
    stage.ground(0.5).cuboid(matt(Vec3::splat(0.5)), [0.0, 1.0, 0.0], [4.0, 2.0, 2.0]);
    let mut renderer = renderer("reflections=on");
    let [plain, occluded] = [false, true].map(|on| {
        renderer.settings.ambient_occlusion = Some(on);
        luminances(&mut renderer, &mut stage)
    });
    let share = |point| occluded[pixel_of(&stage.camera, point)].y / plain[pixel_of(&stage.camera, point)].y;
    assert!(share([0.0, -0.08, 0.0]) < 0.9, "{}", share([0.0, -0.08, 0.0]));
    // Open floor, and the floor seen just past the box's top edge.
    assert!(share([0.0, -3.0, 0.0]) > 0.995 && share([0.0, 2.0, 2.15]) > 0.995);

    renderer.settings.ambient_occlusion = None;
    let mut stage = Stage::new([0.0, -8.0, 2.0], [0.0; 3]).in_studio(0.0, 0.0);
    let mut red = matt(Vec3::X);
    red.unlit = true;
    stage.cuboid(finish(Vec3::ONE, 0.0, 1.0), [0.0, 0.0, -1.0], [30.0, 30.0, 1.0]).cuboid(
        red,
        [0.0, 1.0, 0.0],
        [2.0; 3],
    );
    let light = luminances(&mut renderer, &mut stage);
    assert_near(light[pixel_of(&stage.camera, [0.0, 0.0, -1.0])].x, 120.0, 0.05);
    assert_eq!(light[pixel_of(&stage.camera, [3.0, 0.0, -1.0])].x, 0.0);
}

#[test]
fn ground_at_the_waters_level_is_sea_and_ground_just_above_it_is_dry() {
    let mut renderer = renderer("wind=off");
    let mut red = matt(Vec3::X);
    red.unlit = true;
    let cameras = [[0.0, -30.0, 8.0], [0.0, -1.0, 90.0], [50.0, -150.0, 30.0]]
        .map(|eye| Camera::look_at(eye.into(), DVec3::ZERO));
    for camera in cameras.into_iter().chain([parallel(cameras[2], 60.0)]) {
        for (top_m, is_dry) in [(0.0, false), (0.05 * f64::from(coarseness()), true)] {
            let mut stage = Stage::default().in_studio(0.0, 0.0);
            stage.camera = camera;
            stage.cuboid(red.clone(), [0.0, 0.0, top_m - 1.0], [60.0, 40.0, 1.0]).lighting.water = Some(Water::at(0.0));
            let light = luminances(&mut renderer, &mut stage);
            let ids = ids(&mut renderer, &mut stage);
            for point in [[0.0, 0.0, 0.0], [-12.0, 3.0, 0.0], [9.0, -8.0, 0.0]] {
                let pixel = pixel_of(&camera, point);
                assert_eq!([light[pixel].x > 100.0, light[pixel].x > 1.0, ids[pixel] == 1], [is_dry; 3], "{camera:?}");
            }
        }
    }
}

#[test]
fn the_sun_in_a_panorama_is_the_only_sun_and_casts_shadows() {
    // A grey sky of 10 cd/m², with 600 lux from the east in one texel, 43.6° above the horizon.
    let [column, row] = [96, 16];
    let zenith = (row as f32 + 0.5) / 64.0 * PI;
    let mut texels = vec![[10f32; 3]; 128 * 64];
    texels[row * 128 + column] = [10.0 + 600.0 / (zenith.sin() * 2.0 * PI * PI / (128.0 * 64.0)); 3];
    let mut stage = Stage::new([0.0, 0.0, 20.0], [0.0; 3]).in_studio(0.0, 5000.0);
    stage.lighting.sky = Sky::Image(Arc::new(SkyImage::new([128, 64], texels.into(), 1.0).unwrap()));
    stage.ground(0.8).cuboid(matt(Vec3::ONE), [0.0; 3], [2.0, 4.0, 6.0]).lighting.set_sun(180.0, 45.0);
    let mut renderer = renderer("");
    let light = luminances(&mut renderer, &mut stage);
    let [west, north, east] =
        [[-4.0, 0.0], [0.0, 5.0], [4.0, 0.0]].map(|[x, y]| light[pixel_of(&stage.camera, [x, y, 0.0])].y);
    assert_near(west, 0.8 * 10.0, 0.04);
    assert_near(east, 0.8 * (10.0 + 600.0 * zenith.cos() / PI), 0.04);
    assert_near(north, east, 0.02);

    stage.camera =
        Camera::look_at(DVec3::Z * 20.0, DVec3::new(zenith.sin().into(), -0.018, 20.0 + f64::from(zenith.cos())));
    assert!(luminances(&mut renderer, &mut stage).iter().any(|pixel| pixel.y > 10_000.0), "the sun is still seen");
}

#[test]
fn a_plugin_adds_to_the_light_and_exposure_follows() {
    let mut stage = Stage::new([0.0, 0.0, 6.0], [0.0; 3]).in_studio(10.0, 0.0);
    stage.ground(0.5);
    let mut renderer = renderer("");
    let source =
        "#include \"screen.wgsl\"\n@fragment fn fragment() -> @location(0) vec4f { return vec4f(vec3f(45.0), 0.0); }";
    for _ in 0..2 {
        let pass = ScreenPass::new("glow", Shader::from_wgsl("glow", source), 0).blended();
        renderer.add_plugin(Effect::new(Point::AfterGeometry, pass, |pass, frame, _| {
            let target = frame.added_light()?;
            pass.draw(frame, &[], &[], &(), &target)
        }));
    }
    assert_near(luminances(&mut renderer, &mut stage)[0].y, 0.5 * (10.0 + 90.0), 0.02);

    stage.tone.exposure = Exposure::Auto;
    let added = colors(&mut renderer, &mut stage, BufferKind::Color);
    let mut bright = Stage::new([0.0, 0.0, 6.0], [0.0; 3]).in_studio(100.0, 0.0);
    bright.ground(0.5).tone.exposure = Exposure::Auto;
    assert_eq!(count_unlike(&added, &colors(&mut crate::stage::renderer(""), &mut bright, BufferKind::Color), 6), 0);
}
