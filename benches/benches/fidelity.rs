//! Sweeps distance, angle and field of view, and reports each picture against a supersampled one with `lod=off`.
//!
//! `cargo bench --bench fidelity -- [SCENE...] [DISTANCE_M...] [fov=DEGREES...] [pictures=FOLDER] [KEY=VALUE...]`. The last
//! are settings, as for `--set`. A software driver draws only the middle of each picture, and even so a far shot of a large
//! forest takes it minutes, so name the scenes and distances there.

use std::path::PathBuf;

use timberline_benches::fidelity::{Judge, MIDDLE_PX, Result, Shot, WHOLE_PX, corpus, demo, generated};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::Settings;
use timberline_world::Ground;

const DISTANCES_M: [f64; 5] = [100.0, 300.0, 1000.0, 3000.0, 10_000.0];
/// From eye height, and from the air.
const ELEVATIONS_DEG: [f64; 2] = [0.0, 30.0];
const FOVS_DEG: [f64; 2] = [60.0, 10.0];

fn main() -> Result {
    let mut settings = Settings::default();
    let mut distances_m = Vec::new();
    let mut fovs_deg = Vec::new();
    let mut names = Vec::new();
    let mut pictures = None;
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        match (word.split_once('='), word.parse::<f64>()) {
            (Some(("fov", value)), _) => fovs_deg.push(value.parse()?),
            (Some(("pictures", value)), _) => pictures = Some(PathBuf::from(value)),
            (Some((key, value)), _) => settings.set(key, value)?,
            (None, Ok(distance_m)) => distances_m.push(distance_m),
            (None, Err(_)) => names.push(word),
        }
    }
    if distances_m.is_empty() {
        distances_m.extend(DISTANCES_M);
    }
    if fovs_deg.is_empty() {
        fovs_deg.extend(FOVS_DEG);
    }
    let folder = tempfile::tempdir()?;
    let mut subjects = [vec![demo(folder.path())?], generated(folder.path())?, corpus(folder.path())?].concat();
    let known: Vec<_> = subjects.iter().map(|subject| subject.name.clone()).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
        return Err(format!("there is no scene {unknown}; there are {}", known.join(", ")).into());
    }
    subjects.retain(|subject| names.is_empty() || names.contains(&subject.name));

    let gpu = Gpu::new(&GpuOptions::default())?;
    let size_px = if gpu.info().is_cpu { MIDDLE_PX } else { WHOLE_PX };
    println!("On {}, {}×{}\n", gpu.info().name, size_px[0], size_px[1]);
    pictures.iter().try_for_each(std::fs::create_dir_all)?;
    let columns = [
        "Scene",
        "Distance",
        "Down",
        "FOV",
        "Objects, px",
        "Cover",
        "Against sky, px",
        "Skyline",
        "Outline, px",
        "Holes, px",
        "Depth",
        "Luminance",
        "Colour",
        "Brightness",
        "Jump, px",
    ];
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
    for subject in subjects {
        let (world, target) = subject.open(&folder.path().join("compiled"))?;
        let mut ground = Ground::open(&world)?;
        let mut judge = Judge::new(&gpu, &world, settings.clone(), size_px)?;
        for &distance_m in &distances_m {
            for (elevation_deg, fov_deg) in
                ELEVATIONS_DEG.into_iter().flat_map(|it| fovs_deg.iter().map(move |&fov_deg| (it, fov_deg)))
            {
                let mut shot = Shot { target, distance_m, azimuth_deg: 190.0, elevation_deg, fov_deg };
                // In the hills, the eye rises until it is above the ground.
                while shot.elevation_deg < 89.0
                    && ground.height(shot.eye().truncate())?.is_some_and(|z| shot.eye().z < z + 1.7)
                {
                    shot.elevation_deg += 0.25;
                }
                let (picture, reference) = (judge.picture(&shot)?, judge.reference(&shot)?);
                if let Some(folder) = &pictures {
                    let name = format!("{}-{distance_m}-{elevation_deg}-{fov_deg}.jpg", subject.name);
                    picture.beside(&reference).save(folder.join(name))?;
                }
                let errors = picture.errors(&reference);
                println!(
                    "| {} | {distance_m} m | {:.0}° | {fov_deg}° | {:.0} | {:+.0}% | {:.0} | {:+.0}% | {:.2} | {:.0} \
                     | {:.1}% | {:.1}% | {:.1}% | {:+.1}% | {} |",
                    subject.name,
                    shot.elevation_deg,
                    errors.reference_px,
                    errors.cover * 100.0,
                    errors.skyline_px,
                    errors.skyline * 100.0,
                    errors.outline_px,
                    errors.holes_px,
                    errors.depth * 100.0,
                    errors.color * 100.0,
                    errors.finished_color * 100.0,
                    errors.brightness * 100.0,
                    judge.largest_jump_px(&shot)?,
                );
            }
        }
    }
    Ok(())
}
