//! A world of shapes so plain that arithmetic can tell what a picture of it must show.

use std::f32::consts::{FRAC_PI_2, PI};
use std::io;
use std::path::{Path, PathBuf};

use glam::{DVec3, Quat, Vec3};

use crate::files::write;
use crate::glb;
use crate::model::{Bone, Clip, Material, Part, Rig};

/// The sources of the world that `timberline doctor` draws, and where its shapes are. Its ground is level, at z = 0.
pub struct Probe;

impl Probe {
    /// Where the sun stands: its azimuth and its elevation.
    pub const SUN_DEG: [f64; 2] = [250.0, 35.0];
    /// The middle and the radius of a ball that is marked as a tree, and so has an imposter.
    pub const BALL: (DVec3, f64) = (DVec3::new(5000.0, 0.0, 6.0), 4.0);
    /// The skinned model, which nothing places, and its clip.
    pub const ARM: [&str; 2] = ["arm", "bent"];
    /// The corners of the two boxes that it is in that clip. At rest the second stands upright on the first.
    pub const BENT_ARM: [[DVec3; 2]; 2] = [
        [DVec3::new(-0.2, -0.2, 0.0), DVec3::new(0.2, 0.2, 0.9)],
        [DVec3::new(0.1, -0.2, 0.8), DVec3::new(1.1, 0.2, 1.2)],
    ];

    /// The corners of the placed blocks, which stand around the origin.
    pub fn blocks() -> impl Iterator<Item = [DVec3; 2]> {
        (0..144).map(|index| {
            let foot = DVec3::new(f64::from(index % 12) - 5.5, f64::from(index / 12) - 5.5, 0.0) * 7.0;
            let edge_m = 1.5 + f64::from(index % 5) * 0.5;
            [foot - DVec3::new(0.5, 0.5, 0.0) * edge_m, foot + DVec3::new(0.5, 0.5, 1.0) * edge_m]
        })
    }

    /// Writes the sources into a folder, and gives the path of their `world.toml`.
    pub fn write(folder: &Path) -> io::Result<PathBuf> {
        let grey = Vec3::splat(0.5);
        let mut block = Part::new(Material::PLAIN);
        block.block(Vec3::ZERO, Vec3::ONE, grey);
        write(&folder.join("block.glb"), glb::encode("block", &[vec![block]], None))?;

        let (middle, radius_m) = (Vec3::Z * Self::BALL.0.z as f32, Self::BALL.1 as f32);
        let ring = |step: u8| (f32::from(step) / 24.0 * PI).sin_cos();
        let rings = (0..=24).map(ring).map(|(sine, cosine)| (middle - Vec3::Z * cosine * radius_m, sine * radius_m));
        let mut ball = Part::new(Material::PLAIN);
        ball.tube(&Vec::from_iter(rings), 48, grey);
        write(&folder.join("ball.glb"), glb::encode("ball", &[vec![ball]], None))?;

        let mut arm = Part::new(Material::PLAIN);
        arm.block(Vec3::ZERO, Vec3::new(0.4, 0.4, 0.9), grey);
        arm.block(Vec3::Z * 1.1, Vec3::new(0.4, 0.4, 1.0), grey);
        let rig = Rig {
            bones: vec![
                Bone { name: "root", parent: None, at: Vec3::ZERO },
                Bone { name: "elbow", parent: Some(0), at: Vec3::Z },
            ],
            pulls: |position| (0, 1, f32::from(position.z > 1.0)),
            clips: vec![Clip {
                name: Self::ARM[1],
                duration_s: 1.0,
                rotation: |bone, _| Quat::from_rotation_y(bone as f32 * FRAC_PI_2),
            }],
        };
        write(&folder.join("arm.glb"), glb::encode(Self::ARM[0], &[vec![arm]], Some(&rig)))?;

        let row =
            |[min, max]: [DVec3; 2]| format!("block,{},{},{}\n", (min.x + max.x) / 2.0, (min.y + max.y) / 2.0, max.z);
        let rows: String = Self::blocks().map(row).collect();
        write(
            &folder.join("shapes.csv"),
            format!("model,x,y,scale\n{rows}ball,{},{},1\n", Self::BALL.0.x, Self::BALL.0.y),
        )?;
        let [azimuth, elevation] = Self::SUN_DEG;
        let manifest = folder.join("world.toml");
        write(
            &manifest,
            format!(
                "[terrain]\n[environment]\nsun = {{ azimuth = {azimuth}, elevation = {elevation} }}\nwind = 0\n\
                 [models]\nblock = 'block.glb'\narm = 'arm.glb'\nball = {{ file = 'ball.glb', tree = true }}\n\
                 [[placements]]\nfile = 'shapes.csv'\n"
            ),
        )?;
        Ok(manifest)
    }
}
