//! What stands in for unique objects from afar.

use std::collections::BTreeSet;
use std::fmt::Write;

use timberline_testkit::write_town;

use crate::pictures::{color_error, guid, mean_color};
use crate::support::Folder;

/// Compares the pixels that objects cover, their colour and their GUIDs with those of the full models. Gives the triangles of both.
fn assert_like_the_full_models(folder: &Folder, words: &str, flags: &str) -> [u64; 2] {
    let [own, truth] = [flags, "--set lod=off"].map(|flags| format!("{words} {flags}"));
    let ((ids, triangles), (true_ids, true_triangles)) = (folder.ids(&own), folder.ids(&truth));
    let covered = |ids: &[u64]| ids.iter().filter(|&&id| id != 0).count() as f64;
    let same = ids.iter().zip(&true_ids).filter(|(own, truth)| own == truth && **own != 0).count() as f64;
    assert!(
        (covered(&ids) / covered(&true_ids) - 1.0).abs() < 0.05,
        "{words}: {} of {}",
        covered(&ids),
        covered(&true_ids)
    );
    assert!(same > 0.85 * covered(&true_ids), "{words}: {same} of {} pixels have their object", covered(&true_ids));
    let known: BTreeSet<_> = folder.lines("query W --all").iter().map(guid).chain([0]).collect();
    assert!(ids.iter().all(|id| known.contains(id)));
    let mask: Vec<_> = true_ids.iter().map(|&id| id != 0).collect();
    let [own, truth] =
        [own, truth].map(|words| mean_color(&folder.picture(&format!("{words} --buffer albedo")), &mask));
    assert!(color_error(own, truth) < 0.04, "{words}: {own:?} against {truth:?}");
    [triangles, true_triangles]
}

#[test]
fn a_town_seen_from_afar_keeps_its_buildings_in_a_budget_too_small_for_their_models() {
    let folder = Folder::new();
    write_town(&folder.path(""), 120);
    folder.run("compile world.toml -o W");
    assert_eq!(folder.json("info W")["models"], 14_400);
    for camera in
        ["--eye 0,-2600,900 --target 0,-500,0 --set culling=cpu", "--eye 2400,100,60 --target 0,0,0 --set culling=gpu"]
    {
        assert_like_the_full_models(&folder, &format!("W {camera} --size 640x360"), "--budget-mb 12");
    }
    assert_eq!(folder.json("compile world.toml -o W")["assets_baked"], 0);
}

/// An OBJ scene of canopies, each a finely divided roof of its own size, which no box fits. They are 150 m apart.
fn write_canopies(folder: &Folder) {
    let mut text = String::from("mtllib roofs.mtl\n");
    for number in 0..256 {
        writeln!(text, "o roof{number}\nusemtl {}", ["red", "green"][number % 2]).unwrap();
        let step_m = 6.0 + (number % 7) as f64 * 0.5;
        for (x, y) in (0..9).flat_map(|y| (0..9).map(move |x| (f64::from(x), f64::from(y)))) {
            let [east, north] = [(number % 16, x), (number / 16, y)].map(|(lot, at)| lot as f64 * 150.0 + at * step_m);
            writeln!(text, "v {east} {} {}", 20.0 + 4.0 * x + (x * y).sin() * 0.01, -north).unwrap();
        }
        for first in (0..72).filter(|at| at % 9 < 8).map(|at| number * 81 + at + 1) {
            writeln!(text, "f {first} {} {} {}", first + 1, first + 10, first + 9).unwrap();
        }
    }
    folder.write("roofs.obj", text).write("roofs.mtl", "newmtl red\nKd 0.8 0.1 0.1\nnewmtl green\nKd 0.1 0.6 0.1\n");
}

#[test]
fn merged_objects_keep_their_guids_and_colours_level_above_level() {
    let folder = Folder::new();
    write_canopies(&folder);
    folder.run("compile roofs.obj -o W");
    for height_m in [2000, 9000] {
        let words = format!("W --eye 1100,1000,{height_m} --target 1100,1100,0 --size 480x480");
        let [triangles, true_triangles] = assert_like_the_full_models(&folder, &words, "");
        assert!(triangles * 3 < true_triangles, "{triangles} of {true_triangles} triangles");
    }
}
