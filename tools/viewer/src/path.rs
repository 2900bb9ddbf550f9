//! Cameras in a file: a path through time, or bookmarks.

use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;
use timberline::Camera;
use timberline::glam::DVec3;
use timberline_format::{TextError, TomlFile};

const HEADER: &str = "# Cameras. `timberline render --path` flies smoothly through them, at their times in seconds.\n";
/// A target that is written is this far ahead.
const TARGET_M: f64 = 100.0;

/// One camera.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Key {
    pub name: Option<String>,
    pub time: f64,
    eye: Vec<f64>,
    target: Vec<f64>,
    fov: Option<f64>,
}

impl Key {
    /// `camera`, but from here.
    pub fn apply(&self, camera: &Camera) -> Camera {
        aimed(camera, self.eye(), self.forward(), self.fov.unwrap_or(camera.fov_deg))
    }

    fn eye(&self) -> DVec3 {
        DVec3::from_slice(&self.eye)
    }

    fn forward(&self) -> DVec3 {
        (DVec3::from_slice(&self.target) - self.eye()).normalize_or_zero()
    }

    fn fault(&self, before: Option<&Self>) -> Option<&'static str> {
        if self.eye.len() != 3 || self.target.len() != 3 {
            Some("`eye` and `target` are lists of 3 numbers")
        } else if !self.eye.iter().chain(&self.target).chain([&self.time]).all(|number| number.abs() <= 1e9) {
            Some("every number must be from -1e9 to 1e9")
        } else if self.forward() == DVec3::ZERO {
            Some("`eye` and `target` are the same point")
        } else if self.fov.is_some_and(|fov| !(0.001..=179.0).contains(&fov)) {
            Some("`fov` must be from 0.001 to 179")
        } else {
            before
                .filter(|before| before.time >= self.time)
                .map(|_| "its `time` is not after that of the camera before it")
        }
    }
}

fn aimed(camera: &Camera, eye: DVec3, forward: DVec3, fov_deg: f64) -> Camera {
    let mut aimed = Camera::look_at(eye, eye + forward);
    (aimed.fov_deg, aimed.near_m, aimed.far_m) = (fov_deg, camera.near_m, camera.far_m);
    aimed
}

/// Cameras in order of time.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CameraPath {
    #[serde(default)]
    pub(crate) cameras: Vec<Key>,
}

impl CameraPath {
    /// A path of at least one camera.
    pub fn read(path: &Path) -> Result<Self, TextError> {
        let read = Self::read_if_there(path)?.ok_or_else(|| TextError::new(path, "there is no such file"))?;
        if read.cameras.is_empty() { Err(TextError::new(path, "it has no [[cameras]]")) } else { Ok(read) }
    }

    pub(crate) fn read_if_there(path: &Path) -> Result<Option<Self>, TextError> {
        let Some(read) = TomlFile::read(path)?.map(|file| file.parse::<Self>()).transpose()? else { return Ok(None) };
        for (index, key) in read.cameras.iter().enumerate() {
            if let Some(fault) = key.fault(read.cameras[..index].last()) {
                return Err(TextError::new(path, format_args!("[[cameras]] number {}: {fault}", index + 1)));
            }
        }
        Ok(Some(read))
    }

    pub(crate) fn write(&self, path: &Path) -> Result<(), TextError> {
        let mut text = HEADER.to_owned();
        for Key { name, time, eye, target, fov } in &self.cameras {
            let name = name.as_ref().map_or(String::new(), |name| format!("name = {}\n", TomlFile::quote(name)));
            let fov = fov.map_or(String::new(), |fov| format!("fov = {fov}\n"));
            let _ =
                write!(text, "\n[[cameras]]\n{name}time = {time:.3}\neye = {eye:.3?}\ntarget = {target:.3?}\n{fov}");
        }
        TomlFile::replace(path, &text)
    }

    /// Adds a camera so long after the last.
    pub(crate) fn push(&mut self, name: Option<String>, after_s: f64, camera: &Camera) {
        let time = self.cameras.last().map_or(0.0, |last| ((last.time + after_s.max(0.01)) * 1e3).round() / 1e3);
        let [eye, target] = [camera.eye, camera.eye + camera.forward * TARGET_M].map(|point| point.to_array().into());
        self.cameras.push(Key { name, time, eye, target, fov: Some(camera.fov_deg) });
    }

    /// From its first camera to its last.
    pub fn duration_s(&self) -> f64 {
        self.cameras.first().zip(self.cameras.last()).map_or(0.0, |(first, last)| last.time - first.time)
    }

    /// `camera`, but where the path is so long after its start. Between cameras it follows a spline.
    pub fn at(&self, time_s: f64, camera: &Camera) -> Camera {
        let (keys, Some(first)) = (&self.cameras, self.cameras.first()) else { return *camera };
        let time = first.time + time_s.clamp(0.0, self.duration_s());
        let next = keys.partition_point(|key| key.time <= time);
        let Some(to) = keys.get(next) else { return keys[next - 1].apply(camera) };
        let (from, span_s) = (&keys[next - 1], to.time - keys[next - 1].time);
        let (before, after, t) =
            (&keys[next.saturating_sub(2)], keys.get(next + 1).unwrap_or(to), (time - from.time) / span_s);
        let spline = |value: fn(&Key) -> DVec3| {
            // No faster than this stretch allows, so that a camera at rest stays at rest.
            let most = 3.0 * value(from).distance(value(to));
            let slope =
                |a: &Key, b: &Key| ((value(b) - value(a)) * (span_s / (b.time - a.time))).clamp_length_max(most);
            value(from).lerp(value(to), t * t * (3.0 - 2.0 * t))
                + (slope(before, to) * (1.0 - t) - slope(from, after) * t) * (t * (1.0 - t))
        };
        let [from_deg, to_deg] = [from, to].map(|key| key.fov.unwrap_or(camera.fov_deg));
        aimed(
            camera,
            spline(Key::eye),
            spline(Key::forward).normalize_or(from.forward()),
            from_deg + (to_deg - from_deg) * t,
        )
    }
}
