//! Tables as people save them, and what their columns mean.

use glam::{DMat3, DVec3};
use timberline_compiler::CompileOptions;
use timberline_format::Guids;

use crate::support::{assert_near, contents, scattered, with_table};

const PLAIN: &str = "id,model,x,y,yaw,tag\n1,oak,10.5,-20.25,90,café\n2,pine,1234.5,7.125,0,\n3,oak,-3,4,45.5,old\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_to_save_a_table_gives_the_same_bytes() {
    let european = PLAIN.replace(',', ";").replace('.', ",");
    let variants: Vec<(&str, Vec<u8>)> = vec![
        ("semicolons", PLAIN.replace(',', ";").into()),
        ("tabs", PLAIN.replace(',', "\t").into()),
        ("decimal commas", european.clone().into()),
        ("grouped thousands", european.replace("1234,5", "1.234,5").into()),
        (
            "quoted decimal commas",
            european.replace(';', "\",\"").lines().map(|line| format!("\"{line}\"\n")).collect::<String>().into(),
        ),
        ("a byte-order mark", format!("\u{feff}{PLAIN}").into()),
        ("UTF-16", utf16(&format!("\u{feff}{PLAIN}"), u16::to_le_bytes)),
        ("big-endian UTF-16 with no mark", utf16(PLAIN, u16::to_be_bytes)),
        ("Windows-1252", PLAIN.chars().map(|c| c as u8).collect()),
        ("ids with a point", PLAIN.replace("\n1,", "\n1.0,").into()),
        ("CRLF", PLAIN.replace('\n', "\r\n").into()),
        ("CR", PLAIN.replace('\n', "\r").into()),
        ("no last line end", PLAIN.trim_end().into()),
        ("a title", format!("Trees; 2020, spring\n\n\"Made by, us\",,,\n{PLAIN}").into()),
        ("Excel's hint", format!("sep=;\n{european}").into()),
        ("blank rows", PLAIN.replace('\n', "\n\n,,,,,\n \n").into()),
        ("padding", PLAIN.replace(',', " , ").replace("oak", "\"oak\"").into()),
        ("other names", PLAIN.replace("id,model,x,y", "# ID,Model,X (m),Y [m]").replace("oak", "OAK").into()),
        ("a row of units", PLAIN.replacen('\n', "\n,,m,[m],deg,\n", 1).into()),
        ("a row of totals", format!("{PLAIN}Total:,,,,135.5,\n").into()),
        ("a row that sums all columns", format!("{PLAIN}TOTAL,,1242,-9.125,135.5,\n").into()),
        ("units in cells", PLAIN.replace("10.5", "10.5 m").replace("-3,", "-300cm,").into()),
        ("trailing delimiters", PLAIN.replace('\n', ",,\n").into()),
        ("another column", PLAIN.replace('\n', ",\"a \"\"b\"\",\nc\",12\" pot\n").into()),
    ];
    let plain = with_table("", PLAIN);
    assert_eq!(plain.compile("world.toml").find("rows", "1").tag.as_deref(), Some("café"));
    for (name, bytes) in variants {
        let project = with_table("", bytes);
        let world =
            project.compile_with("world.toml", &Default::default()).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(world.report.warnings.is_empty(), "{name}: {:?}", world.report.warnings);
        assert!(contents(&project.path("out")) == contents(&plain.path("out")), "{name} gives another world");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_named() {
    let long = format!("x,y,model\n1,2,{}\n", "a".repeat(3 << 20));
    let cases: [(&str, &[&str]); 16] = [
        ("x,y,model\n1,2,oak\n\n1,abc,oak\n", &["rows.csv", "line 4", "column \"y\"", "\"abc\" is not a number"]),
        ("x,y,model\n1,2,oka\n", &["line 2", "column \"model\"", "unknown model \"oka\"", "did you mean \"oak\""]),
        ("x,y,model\n1,inf,oak\n", &["\"inf\" is not a number"]),
        ("x,y,model\n1,5e8,oak\n", &["line 2", "limit"]),
        ("x;y;model\n1,500;2;oak\n", &["\"1,500\" is ambiguous", "decimal ="]),
        ("model,x,y\noak,1,5,2,5\n", &["line 2", "5 cells", "in quotes"]),
        ("x,y,model\n1,2,\"oak\n3,4,oak\n", &["line 2", "never closes"]),
        ("x,y,X,model\n1,2,3,oak\n", &["`x` is ambiguous"]),
        ("x,y,lon,lat,model\n1,2,3,4,oak\n", &["position is ambiguous"]),
        ("east,north\n1,2\n", &["line 1", "no columns give a position", "\"east\""]),
        ("x,y\n1,2\n", &["no model is given"]),
        ("x,y,model,yaw,qx,qy,qz,qw\n1,2,oak,10,0,0,0,1\n", &["both a quaternion and angles"]),
        ("x,y,model,height\n1,2,oak,3 rods\n", &["\"3 rods\" is not a number"]),
        ("lon,lat,model\n49.2,-123.1,oak\n", &["line 2", "look swapped"]),
        ("", &["the file is empty"]),
        (&long, &["line 2", "longer than the limit"]),
    ];
    for (table, words) in cases {
        with_table("", table).refuses("world.toml", words);
    }
    with_table("columns.id = 'tree'", "trees,x,y\n")
        .refuses("world.toml", &["no column \"tree\"", "did you mean \"trees\""]);
    let stated = with_table("decimal = ','", "x;y;model\n1,500;2.000;oak\n");
    assert_near(stated.compile("world.toml").find("rows", "1").transform.translation, [1.5, 2000.0, 0.0], 1e-4);
}

#[test]
fn rows_without_a_position_are_counted_and_bad_ones_only_on_request() {
    let project = with_table("", "x,y,model\n1,2,oak\n,,oak\n3,,oak\n4,five,oak\n6,7,elm\n8,9,pine\n");
    let mut options = CompileOptions::default();
    options.skip_bad_rows = true;
    let world = project.compile_with("world.toml", &options).unwrap();
    assert_eq!((world.report.placements, world.report.skipped_rows, world.report.warnings.len()), (2, 4, 2));
    world.warns("skipped 2 rows with an empty position (the first: line 3)");
    world.warns("skipped 2 bad rows (the first: line 5, column \"y\"");
    assert_near(world.find("rows", "6").transform.translation, [8.0, 9.0, 0.0], 1e-4);
}

#[test]
fn the_first_error_of_a_long_table_is_reported_whatever_the_threads_do() {
    let table =
        scattered(150_000, 1000.0).replace("\n90000,oak", "\n90000,elm").replace("\n149000,oak", "\n149000,ash");
    with_table("", table).refuses("world.toml", &["line 90001", "\"elm\""]);
}

#[test]
fn angles_scales_and_heights_follow_the_convention() {
    let table = "x,y,z,yaw,pitch,roll,scale,scale_x,class\n1,2,3,30,20,10,2,-1.5,\n0,0,,,,,2,,5\n0,0,,,,,,,0\n";
    let keys = "defaults.model = 'oak'\nz_offset = 0.5\ncolumns.height = 'Class'\nfactors.height = 3";
    let project = with_table(keys, table);
    let world = project.compile("world.toml");
    let [yaw, pitch, roll] = [30.0_f64, 20.0, 10.0].map(f64::to_radians);
    let turn = DMat3::from_rotation_z(yaw) * DMat3::from_rotation_x(pitch) * DMat3::from_rotation_y(roll);
    let first = world.find("rows", "1").transform;
    assert!(first.matrix3.abs_diff_eq(turn * DMat3::from_diagonal(DVec3::new(-3.0, 2.0, 2.0)), 1e-5));
    assert_near(first.translation, [1.0, 2.0, 3.5], 1e-4);
    assert_near(world.find("rows", "2").bounds.size(), [15.0, 45.0, 30.0], 1e-3);
    assert_near(world.find("rows", "3").bounds.size(), [1.0, 3.0, 2.0], 1e-3);
}

#[test]
fn a_y_up_table_is_turned() {
    let project = with_table("up = 'y'", "x,y,z,qx,qy,qz,qw,scale_y,model\n1,2,3,0,0.7071,0,0.7071,4,oak\n");
    let placed = project.compile("world.toml").find("rows", "1");
    assert_near(placed.transform.translation, [1.0, -3.0, 2.0], 1e-4);
    assert_near(placed.transform.matrix3.x_axis, [0.0, 1.0, 0.0], 1e-4);
    assert_near(placed.bounds.size(), [3.0, 1.0, 8.0], 1e-3);
}

#[test]
fn the_longest_pattern_wins_in_any_case() {
    let keys = "models = { '*' = 'oak', 'pinus*' = 'pine', 'Pinus Nigra*' = 'oak' }\nlayer = 'trees'";
    let project = with_table(keys, "x,y,model,layer\n0,0,PINUS MUGO,\n0,0,pinus nigra,park\n0,0,,\n");
    let world = project.compile("world.toml");
    let found = ["1", "2", "3"]
        .map(|id| world.find("rows", id))
        .map(|it| format!("{} {}", world.model(it.model).name, it.layer));
    assert_eq!(found, ["pine trees", "oak park", "oak trees"]);
}

#[test]
fn repeated_ids_keep_their_rows_in_order() {
    let project = with_table("defaults.model = 'oak'", "id,x,y\na,0,0\nb,1,0\na,,\na,900,0\na,3,0\n");
    let world = project.compile("world.toml");
    world.warns("1 repeated id (the first: rows 1 and 4)");
    let placements = world.placements();
    let x = |repeat| {
        placements
            .iter()
            .find(|it| it.guid == Guids::new("rows").of_id(b"a", repeat))
            .map(|it| it.transform.translation.x)
    };
    assert_eq!([0, 1, 2, 3].map(x), [Some(0.0), Some(900.0), Some(3.0), None]);
}

#[test]
fn geographic_columns_land_in_the_projection() {
    // On the equator a hundredth of a degree is 1,113.195 m eastwards and 1,105.743 m northwards.
    let origin = "defaults.model = 'oak'\n[world]\norigin = { lon = 9, lat = 0 }";
    for (keys, table) in [
        ("", "Latitude,LNG\n0.01,9.01\n"),
        ("columns.latlon = 'where'\n", "where\n\"0.01, 9.01\"\n"),
        ("crs = 'EPSG:32632'\n", "x,y\n501112.750,1105.300\n"),
    ] {
        let project = with_table(&format!("{keys}{origin}"), table);
        assert_near(
            project.compile("world.toml").find("rows", "1").transform.translation,
            [1113.195, 1105.743, 0.0],
            0.002,
        );
    }
}

#[test]
fn a_national_grid_is_shifted_to_wgs84() {
    // The Airy transit circle at Greenwich lies 102 m west of the meridian that WGS84 calls 0.
    let keys = "crs = 27700\n[world]\norigin = { lon = 0, lat = 51.4778 }";
    let project = with_table(keys, "x,y,model\n538882.9,177321.2,oak\n");
    assert_near(project.compile("world.toml").find("rows", "1").transform.translation, [-102.0, 0.0, 0.0], 12.0);
}

#[test]
fn doubtful_coordinates_give_warnings() {
    let town: String = (0..20).map(|at| format!("{},{},oak\n", 8.61 + f64::from(at) * 0.001, 44.91)).collect();
    let project = with_table("", format!("lon,lat,model\n{town}0,0,oak\n"));
    let world = project.compile("world.toml");
    world.warns("line 22: the position 0, 0 is an outlier");
    world.warns("origin = { lon = 8.6, lat = 44.9 }");
    let origin = "[world]\norigin = { lon = 8.6, lat = 44.9 }";
    with_table(origin, format!("lat,lon,model\n{town}")).compile("world.toml").warns("look swapped");
    with_table("", format!("x,y,model\n{town}")).compile("world.toml").warns("look like degrees");
    with_table("", "x,y,model,height (ft)\n1,2,oak,3\n").compile("world.toml").warns("its unit is not metres");
    with_table("", "x,y,model,yaw\n1,2,oak\n").compile("world.toml").warns("fewer cells than the header");
}

#[test]
fn heights_may_be_unknown_or_have_units() {
    let heights = |keys: &str, cells: &[&str]| {
        let rows: String = cells.iter().map(|cell| format!("{cell}\n")).collect();
        let project =
            with_table(&format!("defaults = {{ model = 'oak', height = 8 }}\n{keys}"), format!("x;y;height\n{rows}"));
        let world = project.compile("world.toml");
        let height = |row: u64| (world.find("rows", &row.to_string()).bounds.size().z * 100.0).round() / 100.0;
        (1..=world.report.placements).map(height).collect::<Vec<_>>()
    };
    assert_eq!(heights("", &["0;0;-1", "0;0;-9999", "0;0;NA", "0;0;NULL", "0;0;#N/A", "0;0;nan", "0;0;-"]), [8.0; 7]);
    assert_eq!(
        heights("", &["0;0;22 m", "0;0;2,5m", "0;0;100 ft", "0;0;50'", "0;0;6'4\""]),
        [22.0, 2.5, 30.48, 15.24, 1.93]
    );
    assert_eq!(heights("", &["m;m;ft", "0;0;100", "0;0;3 m", "Sum;;103"]), [30.48, 3.0]);
    assert_eq!(heights("factors.height = 0.3048", &["0;0;100", "0;0;100 ft"]), [30.48; 2]);
    with_table("factors.height = 3", "x,y,model,height\n0,0,oak,5 m").refuses("world.toml", &["a unit of its own"]);
    // A place that is called "Total" is still a place.
    with_table("", "id,x,y,model\nTotal,1,2,elm").refuses("world.toml", &["unknown model"]);
}

#[test]
fn a_number_with_two_separators_shows_what_the_others_are() {
    for table in ["x;y;model\n500.000;5.205.000;oak\n", "x;y;model\n500,000;5,205,000;oak\n"] {
        let placed = with_table("", table).compile("world.toml").find("rows", "1");
        assert_near(placed.transform.translation, [500_000.0, 5_205_000.0, 0.0], 1e-3);
    }
}

#[test]
fn a_point_in_well_known_text_keeps_its_height() {
    let keys = "columns.latlon = 'geom'\ndefaults = { model = 'oak', z = 7 }\n[world]\norigin = { lon = 9, lat = 0 }";
    let cells =
        ["POINT Z (9 0 12)", "SRID=4326;POINT(9 0 12)", "Point ZM (9 0 12 5)", "POINT M (9 0 5)", "POINTZ(9 0 0)"];
    let project = with_table(keys, format!("geom\n{}\nPOINT EMPTY\nNULL", cells.join("\n")));
    let world = project.compile("world.toml");
    assert_eq!(
        ["1", "2", "3", "4", "5"].map(|id| world.find("rows", id).transform.translation.z),
        [12.0, 12.0, 12.0, 7.0, 7.0]
    );
    assert_eq!(world.report.skipped_rows, 2);
}

#[test]
fn yaws_turn_with_their_grid_and_heights_take_its_unit() {
    // 2.9° east of its central meridian at 54.1° north, UTM's north lies 2.9° × sin 54.1° = 2.35° east of true north.
    let keys = "crs = 'EPSG:25832+8228'\ndefaults.model = 'oak'\n[world]\norigin = { lon = 11.9, lat = 54.1 }";
    let world =
        with_table(keys, "x,y,z,yaw\n689613,5998536,100,30\n689613,5998536,0,").compile("world.toml").placements();
    let mut found: Vec<_> = world
        .iter()
        .map(|it| (it.transform.x_axis.truncate().to_angle().to_degrees(), it.transform.translation.z))
        .collect();
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert!(
        found[0] == (0.0, 0.0) && (found[1].0 - 27.65).abs() < 0.01 && (found[1].1 - 30.48).abs() < 2e-3,
        "{found:?}"
    );
}
