//! Transforms, the buffers of a still, and draw lists.

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use timberline_lighting::{BufferKind, Error, LightingParser, Settings};
use timberline_scene::{Fade, Payload, Sway};

use crate::stage::*;

#[test]
fn mirrored_meshes_are_solid_and_lit_alike() {
    let mut renderer = renderer("");
    let mut pictures = Vec::new();
    for (scale, double_sided) in
        [[1.0; 3], [-1.0, 1.0, 1.0], [-1.0, -1.0, 1.0]].into_iter().flat_map(|s| [(s, false), (s, true)])
    {
        let mut stage = Stage::new([1.5, -2.0, 2.0], [0.0, 0.0, 0.5]);
        let mut material = matt(Vec3::splat(0.5));
        material.double_sided = double_sided;
        pictures.push(colors(&mut renderer, stage.cuboid(material, [0.0; 3], scale), BufferKind::Color));
        assert_eq!(
            colors(&mut renderer, &mut stage, BufferKind::Normal)[pixel_of(&stage.camera, [0.0, -0.5, 0.5])][1],
            0
        );
    }
    assert!(pictures.iter().all(|picture| count_unlike(picture, &pictures[0], 2) < 3));
}

#[test]
fn a_back_face_is_culled_or_lit_from_its_own_side() {
    let mut renderer = renderer("");
    for (double_sided, x) in [(false, 1.0), (true, 1.0), (false, -1.0), (true, -1.0)] {
        let mut stage = Stage::new([0.0, 4.0, 0.0], [0.0; 3]);
        let mut material = matt(Vec3::ONE);
        material.double_sided = double_sided;
        let normals =
            colors(&mut renderer, stage.add(&card(), material, place([0.0; 3], [x, 1.0, 1.0])), BufferKind::Normal);
        assert_eq!(normals[pixel_of(&stage.camera, [0.0; 3])][1], if double_sided { 255 } else { 0 });
    }
}

#[test]
fn a_stretched_sphere_has_the_normals_of_one_modelled_so() {
    let mut renderer = renderer("");
    let [scaled, modelled] = [(Vec3::ONE, 3.0), (Vec3::new(1.0, 3.0, 1.0), 1.0)].map(|(radii, y)| {
        let mut stage = Stage::new([6.0, -2.0, 2.0], [0.0; 3]);
        colors(
            &mut renderer,
            stage.add(&ellipsoid(radii), matt(Vec3::ONE), place([0.0; 3], [1.0, y, 1.0])),
            BufferKind::Normal,
        )
    });
    assert_eq!(count_unlike(&scaled, &modelled, 1), 0);
    assert!(scaled.iter().filter(|pixel| pixel[0] > 0).count() > 1500);
}

#[test]
fn turned_and_sheared_meshes_lie_within_two_millimetres() {
    let mut renderer = renderer("");
    // Each of the quaternion's four parts is the largest once.
    let turns = [[0.9, 0.3, -0.2, 0.1], [0.2, -0.9, 0.1, 0.3], [-0.3, 0.1, 0.9, 0.2], [0.1, 0.2, 0.3, 0.9]];
    let turns = turns.map(|q| DMat3::from_quat(DQuat::from_array(q).normalize()) * 20.0);
    for matrix in turns.into_iter().chain([DMat3::from_diagonal(DVec3::new(3.0, 1.0, 0.5)) * turns[3]]) {
        let normal = matrix.x_axis.cross(matrix.z_axis).normalize();
        let mut stage = Stage::new((normal * 30.0 + 5.0).into(), [0.0; 3]);
        let depths =
            still(&mut renderer, stage.add(&card(), matt(Vec3::ONE), DAffine3::from_mat3(matrix)), BufferKind::Depth);
        let camera = stage.camera;
        let mut hits = 0;
        for (index, &depth_m) in (0..).zip(depths.depths().unwrap()).filter(|(_, depth_m)| **depth_m != f32::INFINITY) {
            let [x, y] = [f64::from(index % SIZE[0]) - 79.5, 59.5 - f64::from(index / SIZE[0])];
            let ray = camera.forward + (camera.right() * x + camera.up * y) / camera.focal_px(SIZE[1]);
            let point = camera.eye + ray * f64::from(depth_m);
            let [off_plane_m, past_edge] =
                [point.dot(normal).abs(), (matrix.inverse() * point).abs().max_element() - 1.0];
            assert!(off_plane_m.max(2.0 * past_edge) < 0.002 * f64::from(coarseness()));
            hits += 1;
        }
        assert!(hits > 3000, "{hits}");
    }
}

#[test]
fn buffers_hold_ids_albedo_and_depth_and_the_statistics_count() {
    let mut stage = Stage::new([0.0, -5.0, 0.0], [0.0; 3]);
    stage.add(&card(), matt(Vec3::new(1.0, 0.2158, 0.0)), place([-1.0, 0.0, 0.0], [1.0; 3]));
    stage.add(&card(), matt(Vec3::ONE), place([2.0, 3.0, 0.0], [1.0; 3]));
    let pixels = [[-1.0, 0.0, 0.0], [2.0, 3.0, 0.0], [0.0, 0.0, 2.0]].map(|point| pixel_of(&stage.camera, point));
    let mut renderer = renderer("samples=8");
    let ids = ids(&mut renderer, &mut stage);
    let albedo = colors(&mut renderer, &mut stage, BufferKind::Albedo);
    let depth = still(&mut renderer, &mut stage, BufferKind::Depth);
    assert_eq!(pixels.map(|pixel| ids[pixel]), [1, 2, 0]);
    assert_eq!(count_unlike(&pixels.map(|pixel| albedo[pixel]), &[[255, 128, 0, 255], [255; 4], [0, 0, 0, 255]], 1), 0);
    assert_eq!(pixels.map(|pixel| (depth.depths().unwrap()[pixel] * 1e3).round()), [5e3, 8e3, f32::INFINITY]);
    let stats = renderer.stats();
    assert_eq!((stats.visible, stats.triangles, stats.draw_calls, stats.shadow_draw_calls), (2, 4, 1, 0));
}

#[test]
fn the_two_halves_of_a_cross_fade_cover_each_pixel_once() {
    let mut renderer = renderer("");
    let [appearing, vanishing] = [Fade::appearing(0.25), Fade::vanishing(0.25)].map(|fade| {
        let mut stage = Stage::new([0.0, -1.0, 0.0], [0.0; 3]);
        stage.add(&card(), matt(Vec3::ONE), DAffine3::IDENTITY).fade(fade);
        ids(&mut renderer, &mut stage)
    });
    assert!(appearing.iter().zip(&vanishing).all(|(a, b)| a + b == 1));
    assert_near(appearing.iter().sum::<u64>() as f32 / appearing.len() as f32, 0.25, 0.02);
}

#[test]
fn wind_moves_a_plant_but_never_past_its_margin() {
    let mut stage = Stage::new([0.0, -8.0, 1.0], [0.0, 0.0, 1.0]);
    let mut plant = matt(Vec3::ONE);
    plant.sway = Some(Sway::new(1.0, 1.0, 0.1));
    stage.add(&card(), plant, place([0.0; 3], [2.0; 3]));
    stage.lighting.wind.direction = glam::Vec2::X;
    stage.lighting.wind.strength = 1.0;
    let mut renderer = renderer("");
    let mut rightmost = |time_s, wind| {
        stage.time_s = time_s;
        renderer.settings.wind = wind;
        let ids = ids(&mut renderer, &mut stage);
        let column = (0..).zip(ids).filter(|(_, id)| *id == 1).map(|(index, _)| index % SIZE[0]).max().unwrap();
        (f64::from(column) - 79.0) * 8.0 / stage.camera.focal_px(SIZE[1])
    };
    assert!((rightmost(1.0, false) - 2.0).abs() < 0.1);
    let reaches: Vec<_> = (0..12).map(|step| rightmost(f64::from(step) * 0.9, true)).collect();
    assert!(
        reaches.iter().all(|&m| m < 4.3) && reaches.iter().any(|&m| m > 3.3) && reaches.iter().any(|&m| m < 2.9),
        "{reaches:?}"
    );
}

#[test]
fn a_missing_resource_skips_its_batch_and_a_missing_technique_is_an_error() {
    let gpu = gpu();
    let mut renderer = renderer_on(&gpu, "");
    let mut stage = Stage::new([0.0, -9.0, 0.0], [0.0; 3]);
    for index in 0..4 {
        stage.add(&card(), matt(Vec3::ONE), place([f64::from(index) * 2.5 - 4.0, 0.0, 0.0], [1.0; 3]));
    }
    // Each of the first three objects loses another of its three payloads.
    let late: Vec<Payload> = [8, 4, 0].map(|index| stage.offers.remove(index)).into();
    let seen = ids(&mut renderer, &mut stage);
    assert!(seen.contains(&4) && seen.iter().all(|&id| id == 0 || id == 4));
    stage.offers = late;
    let seen = ids(&mut renderer, &mut stage);
    assert!((1..=4).all(|id| seen.contains(&id)));

    let error =
        LightingParser::new(&gpu, Settings::default()).unwrap().still(&mut stage, SIZE, BufferKind::Id).unwrap_err();
    assert!(matches!(error, Error::NoTechnique(_)) && error.to_string().contains("\"mesh\""));
}
