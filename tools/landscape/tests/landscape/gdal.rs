//! GeoTIFF as GDAL writes it: units, scales, masks, sparse tiles, and systems that are spelled out.

use glam::{UVec2, dvec2};
use timberline_import::raster::{read_mask, read_pictures};
use timberline_import::{Crs, Inputs};

use crate::{Folder, read, values};

enum Value {
    Shorts(Vec<u16>),
    Longs(Vec<u32>),
    Doubles(Vec<f64>),
    Text(String),
}

/// One image of 32 by 32 samples, in four tiles. An empty tile is left out of the file.
struct Image {
    tags: Vec<(u16, Value)>,
    tiles: [Vec<u8>; 4],
}

impl Image {
    fn new(bits: u16, format: u16, bands: u16, tiles: [Vec<u8>; 4]) -> Self {
        let photometric = if bands >= 3 { 2 } else { 1 };
        let shorts = [(256, 32), (257, 32), (259, 1), (262, photometric), (277, bands), (322, 16), (323, 16)];
        let image = Self { tags: shorts.map(|(tag, value)| (tag, Value::Shorts(vec![value]))).into(), tiles };
        let each_band = |value| Value::Shorts(vec![value; bands.into()]);
        let placed = image
            .with(33550, Value::Doubles(vec![10.0, 10.0, 0.0]))
            .with(33922, Value::Doubles(vec![0.0, 0.0, 0.0, 5e5, 5e6, 0.0]));
        placed.with(258, each_band(bits)).with(339, each_band(format))
    }

    /// Every sample is `value`.
    fn level(value: i16) -> Self {
        Self::new(16, 2, 1, [(); 4].map(|()| value.to_le_bytes().repeat(256)))
    }

    fn with(mut self, tag: u16, value: Value) -> Self {
        self.tags.retain(|(other, _)| *other != tag);
        self.tags.push((tag, value));
        self
    }

    fn with_keys(self, keys: &[[u16; 4]]) -> Self {
        self.with(34735, Value::Shorts([&[[1, 1, 0, keys.len() as u16]], keys].concat().concat()))
    }
}

fn tiff(images: Vec<Image>) -> Vec<u8> {
    let mut file = b"II*\0\0\0\0\0".to_vec();
    let mut link = 4;
    let append = |file: &mut Vec<u8>, bytes: &[u8]| {
        let start = file.len() as u32;
        file.extend(bytes);
        file.resize(file.len().next_multiple_of(2), 0);
        start
    };
    for image in images {
        let offsets =
            image.tiles.iter().map(|tile| if tile.is_empty() { 0 } else { append(&mut file, tile) }).collect();
        let lengths = image.tiles.iter().map(|tile| tile.len() as u32).collect();
        let mut tags = image.with(324, Value::Longs(offsets)).with(325, Value::Longs(lengths)).tags;
        tags.sort_by_key(|(tag, _)| *tag);
        let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
        for (tag, value) in tags {
            let (kind, count, mut bytes): (u16, _, Vec<u8>) = match value {
                Value::Shorts(all) => (3, all.len(), all.iter().flat_map(|it| it.to_le_bytes()).collect()),
                Value::Longs(all) => (4, all.len(), all.iter().flat_map(|it| it.to_le_bytes()).collect()),
                Value::Doubles(all) => (12, all.len(), all.iter().flat_map(|it| it.to_le_bytes()).collect()),
                Value::Text(text) => (2, text.len() + 1, (text + "\0").into()),
            };
            if bytes.len() > 4 {
                bytes = append(&mut file, &bytes).to_le_bytes().into();
            }
            bytes.resize(4, 0);
            directory
                .extend([&tag.to_le_bytes()[..], &kind.to_le_bytes(), &(count as u32).to_le_bytes(), &bytes].concat());
        }
        let start = append(&mut file, &directory);
        file[link..link + 4].copy_from_slice(&start.to_le_bytes());
        link = append(&mut file, &[0; 4]) as usize;
    }
    file
}

/// It leaves out the north-east tile.
fn mask() -> Image {
    let image = Image::new(1, 1, 1, [0xff, 0, 0xff, 0xff].map(|bits| vec![bits; 32]));
    image.with(254, Value::Longs(vec![4])).with(262, Value::Shorts(vec![4]))
}

/// Level at 500, with its south-west tile left out of the file, an overview, and a mask.
pub fn tiled_with_mask() -> Vec<u8> {
    let mut image = Image::level(500);
    image.tiles[2].clear();
    tiff(vec![image, Image::level(7).with(254, Value::Longs(vec![1])), mask()])
}

/// A sample of each tile.
const PROBES: [UVec2; 4] = [UVec2::new(3, 3), UVec2::new(20, 3), UVec2::new(3, 20), UVec2::new(31, 31)];

#[test]
fn heights_come_in_metres_whatever_the_unit_scale_and_type() {
    let folder = Folder::new();
    let item = |role: &str, text: &str| {
        format!("<Item name=\"{}\" sample=\"0\" role=\"{role}\">{text}</Item>", role.to_uppercase())
    };
    let described =
        |items: String| Image::level(7000).with(42112, Value::Text(format!("<GDALMetadata>\n{items}</GDALMetadata>")));
    let keyed = |key, code| Image::level(7000).with_keys(&[[1024, 0, 1, 1], [3072, 0, 1, 32632], [key, 0, 1, code]]);
    let typed = |bits, format, bytes: &[u8]| Image::new(bits, format, 1, [(); 4].map(|()| bytes.repeat(256)));
    let images = [
        (described(item("unittype", "ft")), 2133.6),
        (described(item("unittype", "US survey foot")), 2133.6042),
        (described(item("scale", "0.1") + &item("offset", "100")), 800.0),
        (described(item("scale", "0.5") + &item("unittype", "cm")), 35.0),
        (keyed(4096, 8228), 2133.6),
        (keyed(4096, 5783), 7000.0),
        (keyed(4099, 9002), 2133.6),
        (typed(16, 3, &0x5bd0_u16.to_le_bytes()), 250.0),
        (typed(64, 3, &12.5_f64.to_le_bytes()), 12.5),
        (typed(32, 2, &(-40_i32).to_le_bytes()), -40.0),
    ];
    for (number, (image, right)) in images.into_iter().enumerate() {
        let heights = values(&read(&folder.write("dem.tif", tiff(vec![image]))).unwrap()).unwrap();
        assert!((heights[PROBES[3]] - right).abs() < 1e-3, "image {number}: {}", heights[PROBES[3]]);
    }
}

#[test]
fn masks_and_sparse_tiles_are_voids() {
    let folder = Folder::new();
    let known = |path: &std::path::Path| {
        let heights = values(&read(path).unwrap()).unwrap();
        PROBES.map(|at| heights[at] == 500.0)
    };
    assert_eq!(known(&folder.write("dem.tif", tiled_with_mask())), [true, false, false, true]);
    folder.write("other.tif.msk", tiff(vec![mask()]));
    assert_eq!(known(&folder.write("other.tif", tiff(vec![Image::level(500)]))), [true, false, true, true]);
}

#[test]
fn keys_may_spell_out_a_system() {
    let folder = Folder::new();
    let crs = |image| read(&folder.write("dem.tif", tiff(vec![image]))).map(|it| it.georeference.crs.unwrap());
    let double = |key, index| [key, 34736, 1, index];
    let spelled = |method| {
        let keys = [[1024, 0, 1, 1], [2048, 0, 1, 4277], [3072, 0, 1, 32767], [3075, 0, 1, method]];
        let parameters = [double(3080, 0), double(3081, 1), double(3082, 2), double(3083, 3), double(3092, 4)];
        Image::level(0)
            .with_keys(&[&keys[..], &parameters].concat())
            .with(34736, Value::Doubles(vec![-2.0, 49.0, 4e5, -1e5, 0.9996012717]))
    };
    let point = dvec2(434_039.0, 289_239.0);
    assert!(crs(spelled(1)).unwrap().convert(point, &Crs::from_epsg(27700).unwrap()).unwrap().distance(point) < 0.02);
    assert!(crs(spelled(25)).unwrap_err().cause().contains("\"code 25\", is not supported"));
    assert_eq!(
        crs(Image::level(0).with_keys(&[[1024, 0, 1, 2], [2048, 0, 1, 4301]])).unwrap(),
        Crs::from_epsg(4301).unwrap()
    );
}

#[test]
fn pictures_are_stretched_alike_and_clear_where_they_have_no_data() {
    let folder = Folder::new();
    let span = [[0.0; 3], [1.0; 3]];
    let colored =
        |rgb: [u16; 3]| Image::new(16, 1, 3, [(); 4].map(|()| rgb.map(u16::to_le_bytes).concat().repeat(256)));
    let paths = [
        folder.write("a.tif", tiff(vec![colored([3200, 640, 640]), mask()])),
        folder.write("b.tif", tiff(vec![colored([640, 160, 0])])),
    ];
    let pictures = read_pictures(&paths, span, &Inputs::default(), &mut Vec::new()).unwrap();
    let [bright, dark] = [0, 1].map(|index| values(&pictures[index]).unwrap());
    assert_eq!((bright[PROBES[0]], bright[PROBES[1]][3], dark[PROBES[0]]), ([200, 40, 40, 255], 0, [40, 10, 0, 255]));

    let grey =
        Image::new(8, 1, 1, [128, 255, 0, 1].map(|level| vec![level; 256])).with(42113, Value::Text("255".into()));
    let mask =
        read_mask(&folder.write("mask.tif", tiff(vec![grey])), span, &Inputs::default(), &mut Vec::new()).unwrap();
    assert_eq!(PROBES.map(|at| values(&mask).unwrap()[at][3]), [255, 0, 255, 255]);

    let mut webp = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(16, 16, [200, 40, 30].into()).write_to(&mut webp, image::ImageFormat::WebP).unwrap();
    let packed = Image::new(8, 1, 3, [(); 4].map(|()| webp.get_ref().clone())).with(259, Value::Shorts(vec![50001]));
    let picture =
        read_pictures(&[folder.write("c.tif", tiff(vec![packed]))], span, &Inputs::default(), &mut Vec::new()).unwrap();
    assert_eq!(values(&picture[0]).unwrap()[PROBES[3]], [200, 40, 30, 255]);
}

#[test]
fn zstandard_is_decoded_and_other_compressions_are_refused_by_name() {
    let folder = Folder::new();
    // A frame of 512 bytes in one block, which repeats the byte 1.
    let frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0x60, 0x00, 0x01, 0x03, 0x10, 0x00, 0x01];
    let packed =
        |code| tiff(vec![Image::new(16, 2, 1, [(); 4].map(|()| frame.clone())).with(259, Value::Shorts(vec![code]))]);
    assert_eq!(values(&read(&folder.write("dem.tif", packed(50000))).unwrap()).unwrap()[PROBES[3]], 257.0);
    assert!(read(&folder.write("dem.tif", packed(50002))).unwrap_err().cause().contains("JPEG XL"));
}
