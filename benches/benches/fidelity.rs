//! Sweeps distance, angle and field of view, and reports each picture against a supersampled one with `lod=off`.
//!
//! `cargo bench --bench fidelity -- [SCENE...] [DISTANCE_M...] [KEY=VALUE...]`. docs/performance.md lists the keys.

use std::path::PathBuf;

use timberline_benches::fidelity::{Errors, Judge, MIDDLE_PX, Result, Shot, WHOLE_PX, corpus, demo, generated};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::Settings;
use timberline_world::Ground;

const COLUMNS: &str = "| Scene | Distance | From | Down | FOV | Objects, px | Cover | Against sky, px | Skyline | Outline, px \
                       | Holes, px | Depth | Luminance | Colour | Brightness | Jump, px |";

#[derive(Default)]
struct Sweep {
    names: Vec<String>,
    distances_m: Vec<f64>,
    azimuths_deg: Vec<f64>,
    elevations_deg: Vec<f64>,
    fovs_deg: Vec<f64>,
    at: Option<glam::DVec2>,
    rows: Option<u32>,
    pictures: Option<PathBuf>,
    skips_jumps: bool,
    settings: Settings,
}

impl Sweep {
    fn from_arguments() -> Result<Self> {
        let mut sweep = Self::default();
        for word in std::env::args().skip(1).filter(|word| word != "--bench") {
            match (word.split_once('='), word.parse::<f64>()) {
                (Some(("fov", value)), _) => sweep.fovs_deg.push(value.parse()?),
                (Some(("down", value)), _) => sweep.elevations_deg.push(value.parse()?),
                (Some(("from", value)), _) => sweep.azimuths_deg.push(value.parse()?),
                (Some(("at", value)), _) => {
                    let (x, y) = value.split_once(',').ok_or("at is X,Y")?;
                    sweep.at = Some([x.parse()?, y.parse()?].into());
                }
                (Some(("rows", value)), _) => sweep.rows = Some(value.parse()?),
                (Some(("pictures", value)), _) => sweep.pictures = Some(value.into()),
                (Some(("jumps", "off")), _) => sweep.skips_jumps = true,
                (Some((key, value)), _) => sweep.settings.set(key, value)?,
                (None, Ok(distance_m)) => sweep.distances_m.push(distance_m),
                (None, Err(_)) => sweep.names.push(word),
            }
        }
        let defaults: [(_, &[f64]); 4] = [
            (&mut sweep.distances_m, &[100.0, 300.0, 1000.0, 3000.0, 10_000.0]),
            // With the default sun behind the camera, and ahead of it.
            (&mut sweep.azimuths_deg, &[190.0, 10.0]),
            // From eye height, and from the air.
            (&mut sweep.elevations_deg, &[0.0, 30.0]),
            (&mut sweep.fovs_deg, &[60.0, 10.0]),
        ];
        defaults.into_iter().filter(|(given, _)| given.is_empty()).for_each(|(given, usual)| given.extend(usual));
        Ok(sweep)
    }

    fn shots(&self, target: glam::DVec3) -> Vec<Shot> {
        let mut shots = Vec::new();
        for &distance_m in &self.distances_m {
            for &azimuth_deg in &self.azimuths_deg {
                for &elevation_deg in &self.elevations_deg {
                    let shot = |&fov_deg| Shot { target, distance_m, azimuth_deg, elevation_deg, fov_deg };
                    shots.extend(self.fovs_deg.iter().map(shot));
                }
            }
        }
        shots
    }
}

/// In the hills, the eye rises until it is above the ground.
fn above_ground(mut shot: Shot, ground: &mut Ground) -> Result<Shot> {
    while shot.elevation_deg < 89.0 && ground.height(shot.eye().truncate())?.is_some_and(|z| shot.eye().z < z + 1.7) {
        shot.elevation_deg += 0.25;
    }
    Ok(shot)
}

fn print_row(name: &str, shot: &Shot, errors: &Errors, jump_px: Option<usize>) {
    println!(
        "| {name} | {} m | {}° | {:.0}° | {}° | {:.0} | {:+.1}% | {:.0} | {:+.1}% | {:.2} | {:.0} | {:.1}% | {:.1}% | {:.1}% \
         | {:+.1}% | {} |",
        shot.distance_m,
        shot.azimuth_deg,
        shot.elevation_deg,
        shot.fov_deg,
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
        jump_px.map_or(String::new(), |px| px.to_string()),
    );
}

fn main() -> Result {
    let sweep = Sweep::from_arguments()?;
    let folder = tempfile::tempdir()?;
    let mut subjects = [vec![demo(folder.path())?], generated(folder.path())?, corpus(folder.path())?].concat();
    let known: Vec<_> = subjects.iter().map(|subject| subject.name.clone()).collect();
    if let Some(unknown) = sweep.names.iter().find(|name| !known.contains(name)) {
        return Err(format!("there is no scene {unknown}; there are {}", known.join(", ")).into());
    }
    subjects.retain(|subject| sweep.names.is_empty() || sweep.names.contains(&subject.name));

    let gpu = Gpu::new(&GpuOptions::default())?;
    let usual_px = if gpu.info().is_cpu { MIDDLE_PX } else { WHOLE_PX };
    let size_px = sweep.rows.map_or(usual_px, |rows| [rows * WHOLE_PX[0] / WHOLE_PX[1], rows]);
    println!("On {}, {}×{}\n", gpu.info().name, size_px[0], size_px[1]);
    sweep.pictures.iter().try_for_each(std::fs::create_dir_all)?;
    println!("{COLUMNS}\n|{}", "---|".repeat(COLUMNS.matches('|').count() - 1));
    for subject in subjects {
        let (world, target) = subject.open(&folder.path().join("compiled"), sweep.at)?;
        let mut ground = Ground::open(&world)?;
        let mut judge = Judge::new(&gpu, &world, sweep.settings.clone(), size_px)?;
        for shot in sweep.shots(target) {
            let shot = above_ground(shot, &mut ground)?;
            let (picture, reference) = (judge.picture(&shot)?, judge.reference(&shot)?);
            if let Some(folder) = &sweep.pictures {
                let Shot { distance_m, azimuth_deg, elevation_deg, fov_deg, .. } = shot;
                let name = format!("{}-{distance_m}-{azimuth_deg}-{elevation_deg}-{fov_deg}.png", subject.name);
                picture.beside(&reference).save(folder.join(name))?;
            }
            let jump_px = (!sweep.skips_jumps).then(|| judge.largest_jump_px(&shot)).transpose()?;
            print_row(&subject.name, &shot, &picture.errors(&reference), jump_px);
        }
    }
    Ok(())
}
