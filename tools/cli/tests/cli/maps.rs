//! Maps: what their tags become, and what is done about their faults.

use std::fmt::Write;

use serde_json::Value;

use crate::support::Folder;

/// Metres in a degree of longitude and of latitude, at the equator.
const DEGREE_M: [f64; 2] = [111_319.49, 110_574.28];
pub const ORIGIN: &str = "[world]\norigin = { lon = 0, lat = 0 }\n";

/// OpenStreetMap XML, in metres from where the equator meets the prime meridian. Tags are given as `key=value,key=value`.
#[derive(Default)]
pub struct Osm {
    nodes: Vec<([f64; 2], &'static str)>,
    rest: String,
}

fn tags(given: &str) -> String {
    let pairs = given.split(',').filter_map(|pair| pair.split_once('='));
    pairs.fold(String::new(), |text, (key, value)| text + &format!("<tag k=\"{key}\" v=\"{value}\"/>"))
}

pub fn square([x, y]: [f64; 2], half_m: f64) -> Vec<[f64; 2]> {
    [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]]
        .map(|it| [x + it[0] * half_m, y + it[1] * half_m])
        .into()
}

impl Osm {
    pub fn node(&mut self, at: [f64; 2], tags: &'static str) -> &mut Self {
        self.nodes.push((at, tags));
        self
    }

    /// Ways share the nodes that lie in one place. A point that is not a number is a node that the file lacks.
    pub fn way(&mut self, id: u32, line: &[[f64; 2]], given: &str) -> &mut Self {
        write!(self.rest, "<way id=\"{id}\">").unwrap();
        for &point in line {
            if !point[0].is_nan() && self.nodes.iter().all(|(at, _)| *at != point) {
                self.node(point, "");
            }
            let node = self.nodes.iter().position(|(at, _)| *at == point).unwrap_or(99_999) + 1;
            write!(self.rest, "<nd ref=\"{node}\"/>").unwrap();
        }
        writeln!(self.rest, "{}</way>", tags(given)).unwrap();
        self
    }

    fn multipolygon(&mut self, id: u32, members: &[(u32, &str)], given: &str) -> &mut Self {
        write!(self.rest, "<relation id=\"{id}\">").unwrap();
        for (way, role) in members {
            write!(self.rest, "<member type=\"way\" ref=\"{way}\" role=\"{role}\"/>").unwrap();
        }
        writeln!(self.rest, "{}</relation>", tags(&format!("type=multipolygon,{given}"))).unwrap();
        self
    }

    fn text(&self) -> String {
        let mut text = "<?xml version='1.0' encoding='UTF-8'?>\n<osm version=\"0.6\">\n".to_owned();
        for (id, ([x, y], given)) in (1..).zip(&self.nodes) {
            let (lon, lat) = (x / DEGREE_M[0], y / DEGREE_M[1]);
            writeln!(text, "<node id=\"{id}\" lat=\"{lat:.7}\" lon=\"{lon:.7}\">{}</node>", tags(given)).unwrap();
        }
        text + &self.rest + "</osm>\n"
    }

    /// Compiles it into `W`, with more of `world.toml` before and after it, and gives the warnings.
    pub fn compile(&self, folder: &Folder, before: &str, after: &str) -> Vec<String> {
        folder
            .write("map.osm", self.text())
            .write("world.toml", format!("{ORIGIN}{before}\n[[maps]]\nfile = 'map.osm'\n{after}"));
        serde_json::from_value(folder.json("compile world.toml -o W")["warnings"].clone()).unwrap()
    }
}

impl Folder {
    /// What lies on top at a place, and how high.
    pub fn top(&self, [x, y]: [f64; 2]) -> (String, f64) {
        let hit = self.lines(&format!("query W --ray {x},{y},1000,0,0,-1")).remove(0);
        (hit["model"].as_str().unwrap().to_owned(), 1000.0 - hit["distance"].as_f64().unwrap())
    }

    #[track_caller]
    fn assert_top(&self, at: [f64; 2], model: &str, height_m: f64) {
        let top = self.top(at);
        assert!(top.0 == model && (top.1 - height_m).abs() < 0.15, "{top:?} at {at:?}, not {model} at {height_m}");
    }
}

fn village() -> Osm {
    let mut map = Osm::default();
    map.way(1, &[[-90.0, 0.0], [0.0, 0.0], [90.0, 0.0]], "highway=secondary,name=High &amp; Low")
        .way(2, &[[0.0, 0.0], [0.0, 90.0]], "highway=residential")
        .way(3, &[[-90.0, -20.0], [90.0, -20.0]], "railway=rail")
        .way(4, &[[20.0, 0.0], [20.0, 90.0]], "highway=footway")
        .way(5, &[[-20.0, 10.0], [-20.0, 90.0]], "highway=primary,tunnel=yes")
        .way(6, &square([-55.0, 45.0], 20.0), "")
        .way(7, &square([-55.0, 45.0], 8.0), "")
        .way(8, &square([55.0, 45.0], 20.0), "natural=water")
        .way(9, &[[90.0, -70.0], [-90.0, -70.0]], "")
        .way(10, &[[-90.0, -70.0], [90.0, -70.0]], "natural=coastline")
        .way(11, &[[-90.0, -40.0], [-30.0, -40.0]], "barrier=wall,height=2")
        .multipolygon(1, &[(6, "outer"), (7, "inner")], "building=yes,height=12")
        .node([40.0, -45.0], "natural=tree,height=14");
    map
}

#[test]
fn from_above_each_thing_has_its_class() {
    let folder = Folder::new();
    assert_eq!(village().compile(&folder, "", ""), [""; 0]);
    for culling in ["cpu", "gpu"] {
        let class = folder.classes(&format!(
            "W --eye 0,0,500 --target 0,0,0 --ortho 200 --size 400x400 --set culling={culling} --validate"
        ));
        for (x, y, right) in [
            (-50, 0, "road"),
            (0, 2, "road"),
            (0, 4, "road"),
            (0, 60, "road"),
            (-50, 4, "path"),
            (20, 50, "path"),
            (20, 1, "road"),
            (-50, -20, "rail"),
            (-20, 50, "ground"),
            (-70, 45, "building"),
            (-55, 45, "ground"),
            (55, 45, "water"),
            (0, -90, "water"),
            (0, -55, "ground"),
        ] {
            assert_eq!(class(((200 - 2 * y) * 400 + 200 + 2 * x) as usize), right, "at {x}, {y} with {culling}");
        }
        assert!((275..285).any(|x| class(290 * 400 + x) == "tree"));
    }
    folder.assert_top([-60.0, -40.0], "barrier", 2.0);
}

#[test]
fn a_map_alone_is_a_world_with_its_ids_its_tags_and_its_credit() {
    let folder = Folder::new();
    let text = village().text();
    let as_saved = format!("\u{feff}{}", text.replace('\n', "\r\n").replace('"', "'"));
    std::fs::create_dir(folder.path("saved")).unwrap();
    folder.write("map.osm", text).write("saved/map.osm", as_saved);
    let [clean, saved] =
        ["map.osm", "saved/map.osm"].map(|file| folder.lines(&format!("query {file} --all --attributes")));
    assert_eq!(clean, saved);
    let street = folder.lines("query map.osm --id osm:w1 --attributes");
    assert!(!street.is_empty() && street.iter().all(|piece| piece["attributes"]["name"] == "High & Low"));
    assert_eq!(folder.lines("query map.osm --where height=12")[0]["model"], "building");
    assert_eq!(folder.json("info map.osm")["credit"], "© OpenStreetMap contributors");

    let (lon, lat) = (-70.0 / DEGREE_M[0], 45.0 / DEGREE_M[1]);
    let depths =
        folder.depths(&format!("map.osm --eye-geo {lon},{lat},100 --target-geo {lon},{lat},0 --fov 1 --size 1x1"));
    assert!((depths[0] - 88.0).abs() < 0.6, "{depths:?}");
    folder.run("render map.osm --size 8x8 -o a.png");
    assert!(
        String::from_utf8_lossy(&std::fs::read(folder.path("a.png")).unwrap()).contains("OpenStreetMap contributors")
    );
}

#[test]
fn roofs_parts_and_minimum_heights_have_their_shapes() {
    let folder = Folder::new();
    let mut map = Osm::default();
    // Each is 20 m from west to east and 10 m wide. The heights are at its middle, 2.5 m north of that, and 7.5 m east of it.
    let roofs = [
        ("gabled", [14.0, 12.0, 14.0]),
        ("hipped", [14.0, 12.0, 12.0]),
        ("pyramidal", [14.0, 12.0, 11.0]),
        ("skillion", [12.0, 11.0, 12.0]),
        ("dome", [14.0, 13.4, 12.6]),
    ];
    for (id, (shape, _)) in (0..).zip(roofs) {
        let outline = square([0.0; 2], 5.0).into_iter().map(|[x, y]| [x * 2.0, y + f64::from(id) * 30.0]);
        map.way(
            id + 1,
            &Vec::from_iter(outline),
            &format!("building=yes,height=14,roof:height=4,roof:direction=N,roof:shape={shape}"),
        );
    }
    map.way(10, &square([60.0, 0.0], 10.0), "building=yes,height=40");
    map.way(11, &square([60.0, 0.0], 10.0), "building:part=yes,height=10");
    map.way(12, &square([60.0, 0.0], 4.0), "building:part=yes,height=40");
    map.way(13, &square([60.0, 60.0], 10.0), "building=yes,min_height=6,height=15");
    map.compile(&folder, "", "");
    for (row, (_, heights)) in (0..).zip(roofs) {
        for ([x, y], height_m) in [[0.01, 0.01], [0.0, 2.5], [7.5, 0.01]].into_iter().zip(heights) {
            folder.assert_top([x, y + f64::from(row) * 30.0], "building", height_m);
        }
    }
    assert!((folder.top([60.0, 0.0]).1 - 40.0).abs() < 0.6 && (folder.top([67.0, 0.0]).1 - 10.0).abs() < 0.6);
    let above = &folder.lines("query W --ray 60,60,1,0,0,1")[0];
    assert!((above["distance"].as_f64().unwrap() - 5.0).abs() < 0.05, "{above}");
}

#[test]
fn faults_are_mended_or_counted_in_one_warning() {
    let folder = Folder::new();
    let mut map = Osm::default();
    let heights = [("12 m", 12.0), ("40'", 12.19), ("7;9", 9.0), ("10 ft", 3.05)];
    for (id, (height, _)) in (0..).zip(heights) {
        map.way(id + 1, &square([f64::from(id) * 40.0, 0.0], 14.0), &format!("building=yes,height={height}"));
    }
    let mut lacking = square([80.0, 50.0], 10.0);
    lacking[2][0] = f64::NAN;
    map.way(21, &square([0.0, 50.0], 10.0), "building=yes,height=tall")
        .way(22, &square([40.0, 50.0], 10.0)[..4], "")
        .way(23, &lacking, "building=yes")
        .way(24, &[[110.0, 40.0], [130.0, 60.0], [130.0, 40.0], [110.0, 60.0], [110.0, 40.0]], "building=yes")
        .way(25, &[[0.0, 90.0], [50.0, 90.0], [f64::NAN, 0.0]], "highway=service")
        .multipolygon(26, &[(22, "outer")], "building=yes");
    let warnings = map.compile(&folder, "", "");
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    for words in ["map.osm", "ignored (w21)", "closed (r26)", "left out (w23)", "untangled (w24)", "in part (w25)"] {
        assert!(warnings[0].contains(words), "{words} is not in {warnings:?}");
    }
    for (id, (_, height_m)) in (1..).zip(heights) {
        let top = &folder.lines(&format!("query W --id osm:w{id}"))[0]["bounds"]["max"][2];
        assert!((top.as_f64().unwrap() - height_m).abs() < 0.02, "{top} for {height_m}");
    }
    let models = [[0.0, 50.0], [40.0, 50.0], [80.0, 50.0], [128.0, 50.0], [25.0, 90.0]].map(|at| folder.top(at).0);
    assert_eq!(models, ["building", "building", "terrain", "building", "road"]);

    folder.write("cut.osm", &map.text()[..900]).says("compile cut.osm -o X", 1, &["cut.osm"]);
    folder.write("junk.osm.pbf", [0xff; 200]).says("compile junk.osm.pbf -o X", 1, &["junk.osm.pbf"]);
}

#[test]
fn a_copy_of_the_style_can_be_changed_and_its_mistakes_are_named() {
    let folder = Folder::new();
    let own = "[[objects]]\nmatch = { amenity = 'fountain' }\nmodel = 'cube'\n";
    let style = own.to_owned() + &folder.run("style").replace("width = 3.6", "width = 12");
    folder.write("style.toml", &style);
    let mut map = Osm::default();
    map.way(1, &[[-50.0, 0.0], [50.0, 0.0]], "highway=service").node([0.0, 20.0], "amenity=fountain");
    map.compile(&folder, "[models]\ncube = { file = 'cube.gltf', class = 'fountain' }", "style = 'style.toml'");
    assert_eq!([[0.0, 5.5], [0.0, 6.5]].map(|at| folder.top(at).0), ["road", "terrain"]);
    assert_eq!(folder.classes("W --eye 0,20,9 --target 0,20,0 --fov 1 --size 1x1")(0), "fountain");

    folder.write("style.toml", style.replace("'cube'", "'cub'")).says(
        "compile world.toml -o W",
        1,
        &["style.toml", "cub", "cube"],
    );
    folder.write("style.toml", style.replacen("model =", "modle =", 1)).says(
        "compile world.toml -o W",
        1,
        &["style.toml: line 3", "modle"],
    );
}

#[test]
fn nothing_grows_on_a_road_in_a_house_or_in_water() {
    let folder = Folder::new();
    let mut map = Osm::default();
    map.way(1, &square([0.0, 0.0], 150.0), "natural=wood")
        .way(2, &[[-150.0, 0.0], [150.0, 0.0]], "highway=primary,width=14")
        .way(3, &square([-70.0, 70.0], 30.0), "building=yes")
        .way(4, &square([70.0, 70.0], 30.0), "natural=water");
    map.compile(&folder, "", "");
    let found = folder.lines("query W --box -400,-400,-9,400,400,99 --procedural --model broadleaf");
    let count = |[x, y]: [f64; 2], half: [f64; 2]| {
        let is_inside = |tree: &&Value| {
            let at = crate::terrain::position(tree);
            (at[0] - x).abs() < half[0] && (at[1] - y).abs() < half[1]
        };
        found.iter().filter(is_inside).count()
    };
    let on_a_hectare = count([0.0, -80.0], [100.0, 50.0]) / 2;
    assert!((115..145).contains(&on_a_hectare), "{on_a_hectare} where the style says 130");
    assert_eq!(
        [count([0.0, 0.0], [150.0, 7.0]), count([-70.0, 70.0], [30.0; 2]), count([70.0, 70.0], [30.0; 2])],
        [0; 3]
    );
    assert_eq!(count([0.0; 2], [153.0; 2]), found.len());
}

#[test]
fn windows_are_lit_only_at_night() {
    let folder = Folder::new();
    Osm::default().way(1, &square([0.0, 0.0], 20.0), "building=apartments,building:levels=9").compile(&folder, "", "");
    let lit = |sun: &str| {
        let picture = folder.picture(&format!("W --eye 0,60,14 --target 0,0,14 --fov 35 --size 96x96 --sun {sun}"));
        let mut reds: Vec<_> = picture.pixels().map(|pixel| u32::from(pixel[0])).collect();
        reds.sort_unstable();
        reds.iter().filter(|&&red| red > reds[reds.len() / 2] + 70).count()
    };
    assert_eq!(lit("180,40"), 0);
    assert!(lit("180,-20") > 150, "{}", lit("180,-20"));
}
