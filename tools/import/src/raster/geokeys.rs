//! The keys by which a GeoTIFF names or spells out its coordinate system.

use super::tiff_file::Tiff;
use crate::crs::{Conversion, Crs, Definition, Geodetic, height_unit_of, linear_unit_of, read_declared};
use crate::error::Result;

const KEY_DIRECTORY: u16 = 34735;
const DOUBLES: u16 = 34736;
const TEXTS: u16 = 34737;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const CITATION: u16 = 1026;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const GEOGRAPHIC_CITATION: u16 = 2049;
const DATUM: u16 = 2050;
const ANGULAR_UNIT: u16 = 2054;
const SEMI_MAJOR: u16 = 2057;
const SEMI_MINOR: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN: u16 = 2061;
const SHIFT_TO_WGS84: u16 = 2062;
const PROJECTED_SYSTEM: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNIT: u16 = 4099;

const MODEL_PROJECTED: u32 = 1;
const MODEL_GEOGRAPHIC: u32 = 2;
const PIXEL_IS_POINT: u32 = 2;
const GRAD: u32 = 9105;
const USER_DEFINED: u16 = 32767;

/// GeoTIFF's codes for projections, with their names in well-known text.
const METHODS: [(u32, &str); 21] = [
    (1, "Transverse Mercator"),
    (3, "Hotine Oblique Mercator"),
    (7, "Mercator"),
    (8, "Lambert Conformal Conic"),
    (9, "Lambert Conformal Conic"),
    (10, "Lambert Azimuthal Equal Area"),
    (11, "Albers"),
    (12, "Azimuthal Equidistant"),
    (13, "Equidistant Conic"),
    (14, "Stereographic"),
    (15, "Polar Stereographic"),
    (16, "Oblique Stereographic"),
    (17, "Equirectangular"),
    (18, "Cassini"),
    (20, "Miller Cylindrical"),
    (22, "Polyconic"),
    (24, "Sinusoidal"),
    (26, "New Zealand Map Grid"),
    (27, "Transverse Mercator South Orientated"),
    (28, "Cylindrical Equal Area"),
    (9815, "Hotine Oblique Mercator Azimuth Center"),
];

/// PROJ's parameters, with the keys that may give each.
const PARAMETERS: [(&str, &[u16]); 9] = [
    ("lat_1", &[3078]),
    ("lat_2", &[3079]),
    ("lon_0", &[3080, 3084, 3088, 3095]),
    ("lat_0", &[3081, 3085, 3089]),
    ("x_0", &[3082, 3086, 3090]),
    ("y_0", &[3083, 3087, 3091]),
    ("k_0", &[3092, 3093]),
    ("alpha", &[3094]),
    ("gamma", &[3096]),
];

pub(super) struct GeoKeys<'a> {
    /// A key's id, the tag that holds its value (0 for none), a count, and the value or its index.
    keys: &'a [[u16; 4]],
    doubles: Vec<f64>,
    texts: &'a str,
}

impl<'a> GeoKeys<'a> {
    pub fn new(tiff: &'a Tiff) -> Self {
        let directory = tiff.tag(KEY_DIRECTORY).and_then(|tag| tag.as_u16_slice()).unwrap_or_default();
        Self {
            keys: directory.as_chunks().0.get(1..).unwrap_or_default(),
            doubles: tiff.doubles(DOUBLES),
            texts: tiff.text(TEXTS),
        }
    }

    fn range(&self, id: u16, tag: u16) -> std::ops::Range<usize> {
        let key = self.keys.iter().find(|key| key[0] == id && key[1] == tag);
        key.map_or(0..0, |&[.., count, first]| usize::from(first)..usize::from(first) + usize::from(count))
    }

    /// A key's code, unless it is undefined or defined by other keys.
    fn code(&self, id: u16) -> Option<u32> {
        let key = self.keys.iter().find(|key| key[0] == id && key[1] == 0)?;
        (key[3] != 0 && key[3] != USER_DEFINED).then_some(key[3].into())
    }

    fn numbers(&self, id: u16) -> &[f64] {
        self.doubles.get(self.range(id, DOUBLES)).unwrap_or_default()
    }

    fn number(&self, id: u16) -> Option<f64> {
        self.numbers(id).first().copied()
    }

    fn text(&self, id: u16) -> &str {
        self.texts.get(self.range(id, TEXTS)).unwrap_or_default().trim_end_matches('|')
    }

    /// Whether the tie point is a sample's middle, and not its corner.
    pub fn is_point(&self) -> bool {
        self.code(RASTER_TYPE) == Some(PIXEL_IS_POINT)
    }

    pub fn height_unit_m(&self) -> Option<f64> {
        self.code(VERTICAL_UNIT).and_then(linear_unit_of).or_else(|| height_unit_of(self.code(VERTICAL_SYSTEM)?))
    }

    /// The unit of the map's coordinates, which may differ from that of the system whose code the file gives.
    pub fn unit_m(&self) -> Option<f64> {
        self.code(LINEAR_UNIT).and_then(linear_unit_of).or(self.number(LINEAR_UNIT_SIZE))
    }

    /// `None` if the keys do not put the file on the globe.
    pub fn crs(&self) -> Result<Option<Crs>> {
        let model = self.code(MODEL_TYPE);
        let is_geographic = model == Some(MODEL_GEOGRAPHIC);
        let esri = self.texts.split_once("ESRI PE String = ").and_then(|(_, rest)| rest.split('|').next());
        let geodetic = self.geodetic();
        if let Some(code) = self.code(if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM }) {
            return Crs::from_epsg(code).map(Some);
        } else if let Some(text) = esri {
            return read_declared(text);
        } else if is_geographic && geodetic.ellipsoid.is_none() && geodetic.codes == [None; 2] {
            return Ok(Some(Crs::lon_lat()));
        } else if !is_geographic && model != Some(MODEL_PROJECTED) {
            return Ok(None);
        }
        let unit_deg = if self.code(ANGULAR_UNIT) == Some(GRAD) { 0.9 } else { 1.0 };
        let unit = if is_geographic { unit_deg } else { self.unit_m().unwrap_or(1.0) };
        let names = [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].map(|id| self.text(id));
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("unnamed").to_owned();
        Definition { name, geodetic, conversion: (!is_geographic).then(|| self.conversion(unit)), unit }
            .to_crs()
            .map(Some)
    }

    fn geodetic(&self) -> Geodetic {
        // GDAL lists names as "GCS Name = NAD27|Datum = ...|".
        let named = |key: &str| self.text(GEOGRAPHIC_CITATION).split('|').find_map(|part| part.strip_prefix(key));
        let ellipsoid = self.number(SEMI_MAJOR).map(|semi_major| {
            let from_axes = self.number(SEMI_MINOR).map(|semi_minor| semi_major / (semi_major - semi_minor));
            [semi_major, self.number(INVERSE_FLATTENING).or(from_axes).unwrap_or(0.0)]
        });
        Geodetic {
            codes: [self.code(GEOGRAPHIC_SYSTEM), self.code(DATUM)],
            datum_name: named("Datum = ").unwrap_or_default().to_owned(),
            ellipsoid,
            prime_name: named("Primem = ").unwrap_or_default().to_owned(),
            prime_deg: self.number(PRIME_MERIDIAN).unwrap_or(0.0),
            shift: self.numbers(SHIFT_TO_WGS84).to_vec(),
        }
    }

    fn conversion(&self, unit_m: f64) -> Conversion {
        if let (Some(code @ (16_001..=16_060 | 16_101..=16_160)), None) = (self.code(PROJECTION), self.code(METHOD)) {
            return Conversion::utm(code % 100, code > 16_100);
        }
        let code = self.code(METHOD).or(self.code(PROJECTION)).unwrap_or(0);
        let method =
            METHODS.iter().find(|method| method.0 == code).map_or(format!("code {code}"), |it| it.1.to_owned());
        let parameters = PARAMETERS.into_iter().filter_map(|(name, ids)| {
            let value = ids.iter().find_map(|&id| self.number(id))?;
            Some((name, if matches!(name, "x_0" | "y_0") { value * unit_m } else { value }))
        });
        Conversion { method, parameters: parameters.collect() }
    }
}
