//! Reads what `render` writes.

use image::RgbaImage;
use serde_json::Value;

use crate::support::Folder;

impl Folder {
    /// `words` are the world and the flags.
    pub fn picture(&self, words: &str) -> RgbaImage {
        self.run(&format!("render {words} -o picture.png"));
        image::open(self.path("picture.png")).unwrap().into_rgba8()
    }

    /// The numbers of a `.npy` file, and what `render` reported.
    fn array<T: npyz::Deserialize>(&self, words: &str, buffer: &str) -> (Vec<T>, Value) {
        let report = self.json(&format!("render {words} --buffer {buffer} -o array.npy"));
        let bytes = std::fs::read(self.path("array.npy")).unwrap();
        let array = npyz::NpyFile::new(&bytes[..]).unwrap();
        let size = words.split("--size ").nth(1).unwrap().split(' ').next().unwrap();
        let shape: Vec<u64> = size.rsplit('x').map(|edge| edge.parse().unwrap()).collect();
        assert_eq!((array.shape(), array.order()), (&shape[..], npyz::Order::C));
        (array.into_vec().unwrap(), report)
    }

    pub fn depths(&self, words: &str) -> Vec<f32> {
        self.array(words, "depth").0
    }

    /// The green of each pixel, in cd/m².
    pub fn luminances(&self, words: &str) -> Vec<f32> {
        self.run(&format!("render {words} --buffer luminance -o array.npy"));
        let bytes = std::fs::read(self.path("array.npy")).unwrap();
        npyz::NpyFile::new(&bytes[..]).unwrap().into_vec().unwrap().into_iter().skip(1).step_by(3).collect()
    }

    /// The name of each pixel's class.
    pub fn classes(&self, words: &str) -> impl Fn(usize) -> String + use<> {
        let (numbers, report) = self.array::<u16>(words, "class");
        move |pixel| report["classes"][usize::from(numbers[pixel])].as_str().unwrap().to_owned()
    }

    /// The GUIDs, and the number of triangles drawn.
    pub fn ids(&self, words: &str) -> (Vec<u64>, u64) {
        let (guids, report) = self.array(words, "id");
        (guids, report["triangles"].as_u64().unwrap())
    }
}

pub fn guid(found: &Value) -> u64 {
    u64::from_str_radix(found["guid"].as_str().unwrap(), 16).unwrap()
}

/// What two masks share, over what either has.
pub fn overlap(a: &[bool], b: &[bool]) -> f64 {
    let count = |join: fn(bool, bool) -> bool| a.iter().zip(b).filter(|&(&a, &b)| join(a, b)).count() as f64;
    count(|a, b| a && b) / count(|a, b| a || b)
}

/// The mean red, green and blue under a mask.
pub fn mean_color(picture: &RgbaImage, mask: &[bool]) -> [f64; 3] {
    let pixels = || picture.pixels().zip(mask).filter(|(_, masked)| **masked).map(|(pixel, _)| pixel);
    [0, 1, 2].map(|channel| pixels().map(|pixel| f64::from(pixel[channel])).sum::<f64>() / pixels().count() as f64)
}

/// The distance between two colours, over the length of the second.
pub fn color_error(color: [f64; 3], truth: [f64; 3]) -> f64 {
    let [color, truth] = [color, truth].map(timberline::glam::DVec3::from);
    color.distance(truth) / truth.length()
}
