//! The flags that several commands share.

mod camera;
mod drawing;
mod sources;
mod world;

pub use camera::CameraArgs;
pub use drawing::DrawingArgs;
pub use sources::SourceArgs;
pub use world::{LayerArgs, StreamingArgs};

/// `N` finite numbers with commas between them.
pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let all = text.split(',').map(number).collect::<Result<Vec<_>, _>>()?;
    all.try_into()
        .map_err(|all: Vec<_>| format!("expected {N} numbers with commas between them, and found {}", all.len()))
}

/// A finite number from -1e15 to 1e15.
pub fn number(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse::<f64>().ok().filter(|number| number.abs() <= 1e15);
    parsed.ok_or_else(|| format!("{text:?} is not a number from -1e15 to 1e15"))
}

pub fn positive(text: &str) -> Result<f64, String> {
    number(text).and_then(|number| if number > 0.0 { Ok(number) } else { Err("it must be above 0".into()) })
}

pub fn source_and_id(text: &str) -> Result<String, String> {
    if text.contains(':') {
        Ok(text.into())
    } else {
        Err("expected a source, a colon and an id, such as trees:17".into())
    }
}

pub fn guid(text: &str) -> Result<u64, String> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).map_err(|_| "expected up to 16 hex digits".into())
}
