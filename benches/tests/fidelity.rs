//! The quick part of the fidelity check, on the standard workload and on the real trees that are hardest to match.

use timberline_benches::fidelity::{Judge, MIDDLE_PX, Sample, Sampled, Shot, corpus};
use timberline_compiler::{CompileOptions, generate};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::Settings;
use timberline_world::World;

#[test]
fn cubes_keep_their_cover_outline_depth_and_colour() {
    let folder = tempfile::tempdir().unwrap();
    generate(400, 7, folder.path(), &CompileOptions::default(), &|_| {}).unwrap();
    let world = World::open(folder.path()).unwrap();
    let gpu = Gpu::new(&GpuOptions::default()).unwrap();
    for culling in ["cpu", "gpu"] {
        let mut settings = Settings::default();
        settings.set("culling", culling).unwrap();
        let mut judge = Judge::new(&gpu, &world, settings, MIDDLE_PX).unwrap();
        for (distance_m, elevation_deg, fov_deg) in [(300.0, 0.0, 60.0), (700.0, 30.0, 60.0), (4000.0, 10.0, 10.0)] {
            let target = world.index().bounds().center();
            let shot = Shot { target, distance_m, azimuth_deg: 200.0, elevation_deg, fov_deg };
            let errors = judge.picture(&shot).unwrap().errors(&judge.reference(&shot).unwrap());
            let about = format!("{culling}, {shot:?}: {errors:?}");
            assert!(errors.reference_px >= 100.0 && errors.cover.abs() < 0.15 && errors.holes_px < 1.0, "{about}");
            assert!(errors.outline_px < 1.0 && errors.depth < 0.02 && errors.color < 0.05, "{about}");
        }
    }
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn woods_keep_their_branches_trunks_and_tiers() {
    let folder = tempfile::tempdir().unwrap();
    let subjects = corpus(folder.path()).unwrap();
    let gpu = Gpu::new(&GpuOptions::default()).unwrap();
    // Thin branches against the sun, trunks under the canopy, and a crown of a few large cards.
    let shots = [
        ("aspen_medium", [256, 144], 100.0, 10.0, 0.0),
        ("aspen_medium", MIDDLE_PX, 1500.0, 110.0, 0.0),
        ("Pine_1", MIDDLE_PX, 100.0, 190.0, 30.0),
    ];
    for (name, size_px, distance_m, azimuth_deg, elevation_deg) in shots {
        let subject = subjects.iter().find(|subject| subject.name == name).expect("TIMBERLINE_CORPUS has it");
        let (world, target) = subject.open(&folder.path().join(name), None).unwrap();
        let mut judge = Judge::new(&gpu, &world, Settings::default(), size_px).unwrap();
        let shot = Shot { target, distance_m, azimuth_deg, elevation_deg, fov_deg: 60.0 };
        let errors = judge.picture(&shot).unwrap().errors(&judge.reference(&shot).unwrap());
        let about = format!("{name}, {shot:?}: {errors:?}");
        assert!(errors.cover.abs() < 0.1 && errors.skyline.abs() < 0.1, "{about}");
        assert!(errors.depth < 0.05 && errors.finished_color < 0.05, "{about}");
    }
}

/// A picture of 20 by 20 pixels in which a wall rises so high.
fn wall(height_px: usize, depth_m: f32, luminance: f32) -> Sampled {
    let sample = |pixel: usize| {
        let is_object = pixel / 20 >= 20 - height_px;
        Sample { depth_m: if is_object { depth_m } else { f32::INFINITY }, is_object, is_against_sky: pixel < 300 }
    };
    Sampled { width: 20, samples: (0..400).map(sample).collect(), colors: vec![glam::Vec3::splat(luminance); 400] }
}

#[test]
fn each_kind_of_fault_is_measured() {
    let reference = wall(10, 100.0, 1.0);
    let lower = wall(6, 100.0, 1.0).errors(&reference);
    assert_eq!((lower.reference_px, lower.cover, lower.outline_px, lower.holes_px), (200.0, -0.4, 4.0, 60.0));
    assert_eq!((lower.skyline_px, lower.skyline), (100.0, -0.8));
    let further = wall(10, 103.0, 1.25).errors(&reference);
    assert!(further.cover == 0.0 && further.depth >= 0.9 && (further.color - 0.25).abs() < 1e-5, "{further:?}");
    assert!((further.finished_color - 0.1068).abs() < 1e-3, "{further:?}");
    let darker = wall(10, 100.0, 0.5).errors(&reference);
    assert!((darker.brightness + 0.2703).abs() < 1e-3, "{darker:?}");
}
