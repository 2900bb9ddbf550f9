//! Comparing pictures as an eye would, with NVIDIA's FLIP.

use std::path::{Path, PathBuf};

use nv_flip::{DEFAULT_PIXELS_PER_DEGREE, FlipImageRgb8};

/// Drivers differ by less than these, and a missing shadow or object by more.
const MAX_MEAN: f32 = 0.02;
const MAX_WORST: f32 = 0.2;

/// How two pictures differ, from 0 for not at all to 1.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Over all pixels.
    pub mean: f32,
    /// What all but the worst 0.5% of pixels stay within.
    pub worst: f32,
}

/// Compares two RGBA pictures of one size.
pub fn difference([width, height]: [u32; 2], a: &[u8], b: &[u8]) -> Difference {
    let [a, b] = [a, b].map(|rgba| {
        assert_eq!(rgba.len(), width as usize * height as usize * 4);
        let rgb: Vec<u8> = rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
        FlipImageRgb8::with_data(width, height, &rgb)
    });
    let mut errors = nv_flip::flip(a, b, DEFAULT_PIXELS_PER_DEGREE).to_vec();
    errors.sort_unstable_by(f32::total_cmp);
    Difference { mean: errors.iter().sum::<f32>() / errors.len() as f32, worst: errors[errors.len() * 995 / 1000] }
}

/// The top of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Writes an RGBA picture, and the folders above it.
pub fn save_png(path: impl AsRef<Path>, [width, height]: [u32; 2], rgba: &[u8]) {
    let path = path.as_ref();
    path.parent().into_iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
    image::save_buffer(path, rgba, width, height, image::ColorType::Rgba8).unwrap();
}

/// Fails unless an RGBA picture looks like `data/references/NAME.png`, and then leaves it in `target/pictures`.
/// With `TIMBERLINE_BLESS=1` it rewrites the reference instead.
#[track_caller]
pub fn assert_matches_reference(name: &str, size_px: [u32; 2], rgba: &[u8]) {
    let root = root();
    let path = root.join(format!("data/references/{name}.png"));
    if std::env::var_os("TIMBERLINE_BLESS").is_some_and(|value| value == "1") {
        return save_png(path, size_px, rgba);
    }
    let fault = match image::open(&path).map(image::DynamicImage::into_rgba8) {
        Err(error) => format!("cannot be read: {error}"),
        Ok(reference) if [reference.width(), reference.height()] != size_px => "has another size".into(),
        Ok(reference) => match difference(size_px, &reference, rgba) {
            found if found.mean <= MAX_MEAN && found.worst <= MAX_WORST => return,
            found => format!("differs: {found:?}"),
        },
    };
    save_png(root.join(format!("target/pictures/{name}.png")), size_px, rgba);
    panic!("data/references/{name}.png {fault}. If target/pictures/{name}.png is right, run with TIMBERLINE_BLESS=1");
}
