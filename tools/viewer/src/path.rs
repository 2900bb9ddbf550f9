//! Cameras in a file: a path through time, or bookmarks.

use std::path::Path;

use serde::Deserialize;
use timberline::Camera;
use timberline::glam::DVec3;
use timberline_format::{TextError, TomlFile};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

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

    fn to_table(&self) -> Table {
        let millimetres = |point: &[f64]| Array::from_iter(point.iter().map(|metres| (metres * 1e3).round() / 1e3));
        let mut table = Table::new();
        table.decor_mut().set_prefix("\n");
        table.extend(self.name.as_ref().map(|name| ("name", value(name))));
        table.insert("time", value(self.time));
        table.insert("eye", value(millimetres(&self.eye)));
        table.insert("target", value(millimetres(&self.target)));
        table.extend(self.fov.map(|fov| ("fov", value(fov))));
        table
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

/// `camera` with another eye, direction and field of view. It keeps its projection and its roll.
fn aimed(camera: &Camera, eye: DVec3, forward: DVec3, fov_deg: f64) -> Camera {
    let level = Camera::look_at(DVec3::ZERO, camera.forward);
    let roll_deg = camera.up.dot(level.right()).atan2(camera.up.dot(level.up)).to_degrees();
    let mut turned = Camera::look_at(eye, eye + forward);
    if roll_deg.abs() > 1e-6 {
        turned = turned.rolled(roll_deg);
    }
    let mut aimed = *camera;
    aimed.eye = eye;
    aimed.forward = turned.forward;
    aimed.up = turned.up;
    aimed.fov_deg = fov_deg;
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

    /// The cameras that the file has already stay as they were typed, with their comments.
    pub(crate) fn write(&self, path: &Path) -> Result<(), TextError> {
        let file = TomlFile::read(path)?;
        let old = file.as_ref().map(TomlFile::parse::<Self>).transpose()?.unwrap_or_default();
        let (header, body) = file.as_ref().map_or((HEADER, ""), TomlFile::header_and_body);
        let mut document: DocumentMut = body.parse().map_err(|error| TextError::new(path, error))?;
        let typed = document.remove("cameras").and_then(|item| item.into_array_of_tables().ok()).unwrap_or_default();
        let mut typed = old.cameras.iter().zip(typed).collect::<Vec<_>>();
        let mut tables = ArrayOfTables::new();
        for key in &self.cameras {
            let kept = typed.iter().position(|(old, _)| *old == key);
            tables.push(kept.map_or_else(|| key.to_table(), |index| typed.remove(index).1));
        }
        document.insert("cameras", Item::ArrayOfTables(tables));
        TomlFile::replace(path, &format!("{header}{document}"))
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
        let keys = &self.cameras;
        let Some(first) = keys.first() else { return *camera };
        let time = first.time + time_s.clamp(0.0, self.duration_s());
        let next = keys.partition_point(|key| key.time <= time);
        let Some(to) = keys.get(next) else { return keys[next - 1].apply(camera) };
        let from = &keys[next - 1];
        let span_s = to.time - keys[next - 1].time;
        let before = &keys[next.saturating_sub(2)];
        let after = keys.get(next + 1).unwrap_or(to);
        let t = (time - from.time) / span_s;
        let spline = |point: fn(&Key) -> DVec3| {
            // The slope is limited by this segment's length, so that a camera at rest stays at rest.
            let most = 3.0 * point(from).distance(point(to));
            let slope =
                |a: &Key, b: &Key| ((point(b) - point(a)) * (span_s / (b.time - a.time))).clamp_length_max(most);
            point(from).lerp(point(to), t * t * (3.0 - 2.0 * t))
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

#[cfg(test)]
mod tests {
    use super::*;

    /// As version 0.1.0 wrote it, with a comment added.
    const RELEASED: &str = r#"# Cameras. `timberline render --path` flies smoothly through them, at their times in seconds.

[[cameras]]
name = 'The "old" mill'
time = 0.000
eye = [12.000, -62.000, 9.000]
target = [-0.000, 38.000, 9.000]
fov = 60

# From the ridge
[[cameras]]
time = 4.250
eye = [60.125, -20.000, 30.000]
target = [60.125, 80.000, 30.000]
fov = 37.5
"#;

    #[test]
    fn a_released_file_opens_whole_and_keeps_its_text_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("world.bookmarks.toml");
        std::fs::write(&file, RELEASED).unwrap();
        let mut path = CameraPath::read(&file).unwrap();
        let last = path.at(9.0, &Camera::look_at(DVec3::ZERO, DVec3::X));
        assert_eq!((path.duration_s(), last.eye, last.fov_deg), (4.25, DVec3::new(60.125, -20.0, 30.0), 37.5));
        assert_eq!((path.cameras[0].name.as_deref(), last.forward), (Some("The \"old\" mill"), DVec3::Y));

        path.push(Some("a\n[[cameras]]".into()), 1.0, &last);
        path.write(&file).unwrap();
        assert!(std::fs::read_to_string(&file).unwrap().starts_with(RELEASED));
        path.cameras.remove(0);
        path.write(&file).unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(text.starts_with(HEADER) && text.contains("# From the ridge"), "{text}");
        assert_eq!(CameraPath::read(&file).unwrap(), path);
    }
}
