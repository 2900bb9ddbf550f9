//! Coordinate systems. The right answers are those of PROJ 9.5 with no grid files.

use glam::{DVec2, dvec2};
use serde_json::json;
use timberline_import::Crs;

/// How far from `lon_lat` a point lands.
fn error_m(crs: &Crs, point: DVec2, lon_lat: DVec2) -> f64 {
    let found = crs.convert(point, &Crs::lon_lat()).unwrap_or(DVec2::INFINITY);
    ((found - lon_lat) * dvec2(lon_lat.y.to_radians().cos(), 1.0)).length() * 111_200.0
}

#[test]
fn each_code_gets_the_datum_shift_for_its_place() {
    for (code, point, lon_lat) in [
        (5174, [191088.0, 444204.0], [126.9000039, 37.5000027]),
        (5684, [4535204.0, 5651763.0], [12.5000047, 51.0000001]),
        (3844, [579642.0, 333851.0], [25.9999947, 44.4999974]),
        (5514, [-745645.0, -1052442.0], [14.4000029, 49.9999999]),
        (2039, [190688.0, 656359.0], [34.8999964, 32.0000009]),
        (23030, [440707.0, 4472597.0], [-3.7000021, 40.3999961]),
        (23031, [448688.0, 5405667.0], [2.3000037, 48.8000001]),
        (27200, [2660951.0, 5999193.0], [174.8000033, -41.2000019]),
        (9377, [4889120.0, 2066373.0], [-73.9999988, 4.6000014]),
        (27572, [574408.0, 2222292.0], [2.0000042, 47.0000004]),
        (2263, [1011978.0, 194321.0], [-73.9000003, 40.6999995]),
        (26711, [481610.0, 3761978.0], [-117.1999974, 34.0000037]),
        (2053, [100036.0, 2888298.0], [27.9999993, -26.1000042]),
        (4301, [139.7, 35.6], [139.6967750, 35.6032462]),
    ] {
        let crs = Crs::from_epsg(code).unwrap();
        let error_m = error_m(&crs, point.into(), lon_lat.into());
        assert!(error_m < 0.5, "EPSG:{code} is {error_m} m off");
        let back = Crs::lon_lat().convert(lon_lat.into(), &crs).unwrap();
        assert!(back.distance(point.into()) < if crs.is_geographic() { 5e-6 } else { 1.0 }, "EPSG:{code}: {back}");
    }
}

#[test]
fn a_system_is_the_same_in_every_spelling() {
    let esri = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",SPHEROID["Airy_1830",6377563.396,299.3249646]],
        PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],
        PARAMETER["False_Northing",-100000.0],PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],
        PARAMETER["Latitude_Of_Origin",49.0],UNIT["Meter",1.0]]"#;
    let shifted = esri
        .replace("D_OSGB_1936", "Ours")
        .replace("646]]", "646],TOWGS84[446.448,-125.157,542.06,0.15,0.247,0.842,-20.489]]");
    let version_2 = r#"PROJCRS["x",BASEGEOGCRS["y",DATUM["Ordnance Survey of Great Britain 1936",ELLIPSOID["Airy",6377563.396,299.3249646]]],
        CONVERSION["z",METHOD["Transverse Mercator"],PARAMETER["Latitude of natural origin",49,ANGLEUNIT["degree",0.0174532925199433]],
        PARAMETER["Longitude of natural origin",-2],PARAMETER["Scale factor at natural origin",0.9996012717,SCALEUNIT["unity",1]],
        PARAMETER["False easting",400,LENGTHUNIT["km",1000]],PARAMETER["False northing",-100000,LENGTHUNIT["metre",1]]],
        CS[Cartesian,2],AXIS["(E)",east,LENGTHUNIT["metre",1]],AXIS["(N)",north,LENGTHUNIT["metre",1]]]"#;
    let parameters = [
        ("Latitude of natural origin", 49.0),
        ("Longitude of natural origin", -2.0),
        ("Scale factor at natural origin", 0.9996012717),
        ("False easting", 4e5),
        ("False northing", -1e5),
    ];
    let projjson = json!({"type": "ProjectedCRS", "base_crs": {"id": {"authority": "EPSG", "code": 4277}}, "conversion": {
        "method": {"name": "Transverse Mercator"}, "parameters": parameters.map(|(name, value)| json!({"name": name, "value": value})),
    }});
    let with_heights = format!(r#"{esri},VERTCS["h",VDATUM["v"],UNIT["Foot",0.3048]]"#);
    let point = dvec2(434_039.0, 289_239.0);
    let right = Crs::from_epsg(27700).unwrap().convert(point, &Crs::lon_lat()).unwrap();
    for (text, height_unit_m) in [
        ("27700", None),
        ("urn:ogc:def:crs:EPSG:6.12:27700", None),
        ("http://www.opengis.net/def/crs/EPSG/0/27700", None),
        ("EPSG:7405", Some(1.0)),
        ("EPSG:27700+8228", Some(0.3048)),
        ("urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701", Some(1.0)),
        (esri, None),
        (&shifted, None),
        (&with_heights, Some(0.3048)),
        (version_2, None),
        (&projjson.to_string(), None),
    ] {
        let crs = Crs::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert!(error_m(&crs, point, right) < 0.02 && crs.height_unit_m() == height_unit_m, "{text}");
    }
    for (text, cause) in [
        (&esri.replace("D_OSGB_1936", "D_Atlantis")[..], "its datum is \"D_Atlantis\""),
        (&esri.replace("Transverse_Mercator", "Fuller"), "\"Fuller\", is not supported"),
        (&esri[..100], "cut off"),
        ("EPSG:5783", "heights alone"),
        ("EPSG:4978", "not a map projection"),
        ("EPSG:27700+3857", "not a system of heights"),
        ("EPSG:123456", "no such code"),
    ] {
        assert!(Crs::parse(text).is_err_and(|error| error.cause().contains(cause)), "{text}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn widely_used_systems_are_within_their_tolerance() {
    let rows = std::fs::read_to_string(std::env::var("TIMBERLINE_CORPUS").unwrap() + "/cases/crs.csv").unwrap();
    assert_eq!(rows.lines().count(), 101);
    for row in rows.lines().skip(1) {
        // Counted from the end, since a name may hold a comma.
        let numbers: Vec<f64> = row.rsplit(',').take(5).map(|cell| cell.parse().unwrap()).collect();
        let [tolerance_m, lat, lon, y, x] = numbers[..] else { panic!("{row}") };
        let crs = Crs::parse(row.split(',').next().unwrap()).unwrap();
        assert!(error_m(&crs, dvec2(x, y), dvec2(lon, lat)) <= tolerance_m, "{row}");
    }
}
