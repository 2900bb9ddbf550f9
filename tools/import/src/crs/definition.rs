//! A system that is spelled out, as WKT, PROJJSON and GeoTIFF's keys do, and the PROJ string that it comes to.

use std::collections::BTreeMap;

use proj_core::Ellipsoid;

use super::datum::{Datum, geographic_code, is_earth_centred};
use super::map_grid::MapGrid;
use super::system::{Crs, NO_SHIFT, refusal};
use crate::error::{Result, quoted};

/// A datum, and the angles on it.
#[derive(Default)]
pub(crate) struct Geodetic {
    /// The EPSG code of the geographic system, or of its datum.
    pub codes: [Option<u32>; 2],
    pub datum_name: String,
    /// The semi-major axis in metres, and the inverse flattening, which is 0 for a sphere.
    pub ellipsoid: Option<[f64; 2]>,
    pub prime_name: String,
    pub prime_deg: f64,
    /// The three or seven parameters of a shift to WGS84.
    pub shift: Vec<f64>,
}

/// A map projection with its parameters.
#[derive(Default)]
pub(crate) struct Conversion {
    pub method: String,
    /// By PROJ's names, in degrees and metres.
    pub parameters: BTreeMap<&'static str, f64>,
}

/// A horizontal system.
pub(crate) struct Definition {
    pub name: String,
    pub geodetic: Geodetic,
    /// `None` for a geographic system.
    pub conversion: Option<Conversion>,
    /// In metres, or in degrees if the system is geographic.
    pub unit: f64,
}

/// A name without its case and punctuation, in which the dialects differ.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

impl Conversion {
    /// A zone of the Universal Transverse Mercator.
    pub fn utm(zone: u32, is_south: bool) -> Self {
        let false_northing = if is_south { 1e7 } else { 0.0 };
        let parameters =
            [("lon_0", f64::from(zone) * 6.0 - 183.0), ("k_0", 0.9996), ("x_0", 5e5), ("y_0", false_northing)];
        Self { method: "Transverse Mercator".into(), parameters: parameters.into() }
    }

    /// Takes a parameter by its name in any dialect. The units are for a length and for an angle.
    pub(super) fn set(&mut self, name: &str, value: f64, unit_m: f64, unit_deg: f64) {
        let name = plain(name);
        let (key, unit) = match name.as_str() {
            "standardparallel1" | "latitudeof1ststandardparallel" | "latitudeofstandardparallel" => ("lat_1", unit_deg),
            "standardparallel2" | "latitudeof2ndstandardparallel" => ("lat_2", unit_deg),
            "rectifiedgridangle" | "anglefromrectifiedtoskewgrid" | "xyplanerotation" => ("gamma", unit_deg),
            _ if name.contains("pseudostandardparallel") && !name.starts_with("scale") => return,
            _ if name.starts_with("latitudeof") => ("lat_0", unit_deg),
            _ if name.starts_with("longitudeof") || name == "centralmeridian" => ("lon_0", unit_deg),
            _ if name.starts_with("azimuth") => ("alpha", unit_deg),
            _ if name.starts_with("scalefactor") => ("k_0", 1.0),
            _ if name.contains("easting") => ("x_0", unit_m),
            _ if name.contains("northing") => ("y_0", unit_m),
            _ => return,
        };
        self.parameters.insert(key, value * unit);
    }

    /// Without the ellipsoid and the unit. `None` if the method is not supported.
    fn proj_string(&self) -> Option<String> {
        let mut values = self.parameters.clone();
        let get = |key| self.parameters.get(key).copied();
        let mut rename = |from, to| values.remove(from).map(|value| values.insert(to, value));
        let method = plain(&self.method);
        let projection = match method.as_str() {
            "transversemercatorsouthorientated" => "tmerc +axis=wsu",
            // ESRI turns the axes by a scale below zero.
            "transversemercator" if get("k_0").is_some_and(|scale| scale < 0.0) => {
                values.insert("k_0", -get("k_0")?);
                "tmerc +axis=wsu"
            }
            "transversemercator" | "gausskruger" => "tmerc",
            "lambertconformalconic"
            | "lambertconformalconic1sp"
            | "lambertconformalconic2sp"
            | "lambertconicconformal1sp"
            | "lambertconicconformal2sp" => {
                values.insert("lat_1", get("lat_1").or(get("lat_0"))?);
                "lcc"
            }
            "albers" | "albersconicequalarea" | "albersequalarea" => "aea",
            "lambertazimuthalequalarea" => "laea",
            "obliquestereographic" | "doublestereographic" => "sterea",
            "stereographic" => "stere",
            "polarstereographic"
            | "polarstereographicvarianta"
            | "polarstereographicvariantb"
            | "stereographicnorthpole"
            | "stereographicsouthpole" => {
                let true_scale = values.remove("lat_1").or(get("lat_0"))?;
                values.insert("lat_ts", true_scale);
                values.insert("lat_0", 90.0_f64.copysign(true_scale));
                "stere"
            }
            "mercator" | "mercator1sp" | "mercator2sp" | "mercatorvarianta" | "mercatorvariantb" => {
                rename("lat_1", "lat_ts");
                "merc"
            }
            _ if self.is_web_mercator() => "merc",
            "hotineobliquemercatorazimuthcenter"
            | "hotineobliquemercatorvariantb"
            | "rectifiedskeworthomorphiccenter" => {
                let is_swiss = (get("alpha")? - 90.0).abs() < 1e-9;
                if is_swiss {
                    "somerc"
                } else {
                    rename("lon_0", "lonc");
                    "omerc"
                }
            }
            "hotineobliquemercator"
            | "hotineobliquemercatorvarianta"
            | "hotineobliquemercatorazimuthnaturalorigin"
            | "rectifiedskeworthomorphicnaturalorigin" => {
                rename("lon_0", "lonc");
                "omerc +no_uoff"
            }
            // ESRI turns Krovak's axes, which point south and west, by parameters.
            "krovak" if get("gamma").is_none_or(|turn| turn == 0.0) => "krovak +axis=swu",
            "krovak" | "krovaknorthorientated" => "krovak",
            "cassini" | "cassinisoldner" => "cass",
            "polyconic" | "americanpolyconic" => "poly",
            "equirectangular" | "equidistantcylindrical" | "platecarree" => {
                rename("lat_1", "lat_ts");
                "eqc"
            }
            "cylindricalequalarea" | "lambertcylindricalequalarea" => {
                rename("lat_1", "lat_ts");
                "cea"
            }
            "newzealandmapgrid" => "nzmg",
            "azimuthalequidistant" => "aeqd",
            "equidistantconic" => "eqdc",
            "equalearth" => "eqearth",
            "millercylindrical" => "mill",
            "mollweide" => "moll",
            "orthographic" => "ortho",
            "robinson" => "robin",
            "sinusoidal" => "sinu",
            _ => return None,
        };
        Some(values.iter().fold(format!("+proj={projection}"), |text, (key, value)| format!("{text} +{key}={value}")))
    }

    /// It projects WGS84's degrees as if they were on a sphere.
    fn is_web_mercator(&self) -> bool {
        matches!(plain(&self.method).as_str(), "mercatorauxiliarysphere" | "popularvisualisationpseudomercator")
    }
}

impl Geodetic {
    /// The EPSG code of degrees from Greenwich on this datum.
    fn geographic_code(&self) -> Option<u32> {
        let [system, datum] = self.codes;
        let name = plain(&self.datum_name);
        let bare = name.trim_end_matches("ensemble");
        // A datum with another prime meridian is named after that: "NTF (Paris)".
        let names = [&name, bare, bare.strip_suffix(&plain(&self.prime_name)).unwrap_or(bare)];
        let named = names.into_iter().filter_map(proj_core::lookup_datum_code_for_name);
        let system = system.filter(|&code| proj_core::lookup_epsg(code).is_some_and(|it| it.is_geographic()));
        system.or_else(|| datum.into_iter().chain(named).find_map(geographic_code))
    }
}

impl Definition {
    pub fn to_crs(&self) -> Result<Crs> {
        let Geodetic { datum_name, prime_deg, shift, .. } = &self.geodetic;
        let refused = |cause: &str| refusal(&self.name, cause);
        let code = self.geodetic.geographic_code();
        let given = self.geodetic.ellipsoid.and_then(|[semi_major, inverse_flattening]| {
            let flattening = if inverse_flattening == 0.0 { 0.0 } else { inverse_flattening.recip() };
            Ellipsoid::from_a_f(semi_major, flattening).ok()
        });
        let ellipsoid = given.or_else(|| Some(proj_core::lookup_epsg(code?)?.datum().ellipsoid()));
        let ellipsoid = ellipsoid.ok_or_else(|| refused("it has no ellipsoid"))?;
        if (ellipsoid.semi_major_axis() - 6.378e6).abs() > 2e4 || !(self.unit > 0.0 && self.unit.is_finite()) {
            return Err(refused("it is not a system of the Earth, or has no unit"));
        }
        let known = code.and_then(Datum::of_geographic);
        let has_own_shift = matches!(shift.len(), 3 | 7) && (known.is_none() || shift.iter().any(|&it| it != 0.0));
        let datum = match known {
            _ if has_own_shift => Datum::default(),
            Some(datum) => datum,
            None if is_earth_centred(ellipsoid) => Datum::default(),
            None => return Err(refused(&format!("{NO_SHIFT}; its datum is {}", quoted(datum_name)))),
        };

        let mut text = match &self.conversion {
            Some(conversion) => {
                let unsupported =
                    || refused(&format!("its projection, {}, is not supported", quoted(&conversion.method)));
                format!("{} +to_meter={}", conversion.proj_string().ok_or_else(unsupported)?, self.unit)
            }
            None => "+proj=longlat".to_owned(),
        };
        let is_sphere = self.conversion.as_ref().is_some_and(Conversion::is_web_mercator);
        let semi_minor = if is_sphere { ellipsoid.semi_major_axis() } else { ellipsoid.b() };
        text += &format!(" +a={} +b={semi_minor} +pm={prime_deg}", ellipsoid.semi_major_axis());
        if has_own_shift && !is_sphere {
            text += &format!(" +towgs84={}", shift.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
            return Crs::from_proj_string(&text, &text);
        }
        let grid = match self.conversion {
            Some(_) => MapGrid::from_proj_string(&text, false).map_err(|cause| refused(&cause))?,
            None if self.unit == 1.0 && *prime_deg == 0.0 => {
                return Ok(Crs::new(&format!("EPSG:{}", code.unwrap_or(4326)), MapGrid::DEGREES, datum));
            }
            None => MapGrid::Angles { unit_deg: self.unit, prime_deg: *prime_deg },
        };
        Ok(Crs::new(&format!("{text} on EPSG:{}", code.unwrap_or(4326)), grid, datum))
    }
}

/// An angular unit in degrees, from its size in radians as files round it.
pub(super) fn unit_in_degrees(radians: f64) -> f64 {
    let degrees = radians.to_degrees();
    [1.0, 0.9].into_iter().find(|exact| (degrees - exact).abs() < 1e-6).unwrap_or(degrees)
}
