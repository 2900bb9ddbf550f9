//! `explain`, and the debug views.

use crate::support::Folder;

#[test]
fn every_reason_is_told_apart() {
    let folder = Folder::new();
    let crowd: String = (0..20_000)
        .map(|index| format!("{index},{},{},0,9,default\n", 700 + index % 100 * 3, 900 + index / 100 * 3))
        .collect();
    let rows = "id,x,y,z,scale,layer\nwall,0,20,0,10,default\nbehind,0,40,0,2,default\nback,0,-30,0,2,default\n\
                speck,-150,400,9,0.01,default\nflag,-9,20,0,2,festival\nburied,-12,30,-5,2,default\n";
    folder.compile("[terrain]\n[layers]\nfestival = { enabled = false }", &format!("{rows}{crowd}"));
    let ask = |id: &str, flags: &str| {
        format!("explain W --id things:{id} --eye 0,0,3 --target 0,10,3 --size 320x180 {flags}")
    };
    let reasons = [
        ("wall", "", "drawn"),
        ("behind", "", "occluded"),
        ("behind", "--set culling=gpu --set occlusion=on", "occluded"),
        ("buried", "", "occluded"),
        ("back", "", "outside_view"),
        ("speck", "", "too_small"),
        ("flag", "", "layer_off"),
        ("flag", "--enable festival", "drawn"),
        ("5000", "--budget-mb 0.4", "shed"),
    ];
    for (id, flags, reason) in reasons {
        assert_eq!(folder.json(&ask(id, flags))["reason"], reason, "{id} {flags}");
    }
    let wall = folder.lines("query W --id things:wall")[0]["guid"].as_str().unwrap().to_owned();
    assert!(folder.run(&ask("behind", "")).ends_with(&format!("it is occluded, most of all by {wall}\n")));
    folder.says(&ask("nobody", ""), 1, &["W: it has nothing that is called things:nobody"]);

    std::fs::read_dir(folder.path("W/meshes"))
        .unwrap()
        .for_each(|entry| std::fs::write(entry.unwrap().path(), "").unwrap());
    assert_eq!(folder.json(&ask("wall", ""))["reason"], "not_loaded");
}

#[test]
fn debug_views_colour_what_they_say_and_it_validates() {
    let folder = Folder::new();
    folder.compile(
        "[environment]\nexposure = 14",
        "x,y,z,scale\n-3,10,-2,4\n6,30,-2,4\n12,60,-4,8\n24,120,-8,16\n0,600,-20,40\n",
    );
    let colors = |view: &str| {
        let picture = folder
            .picture(&format!("W --eye 0,0,0 --target 0,1,0 --size 200x100 --samples 1 --validate --set debug={view}"));
        [(70, 50), (117, 50), (100, 50), (100, 5)].map(|(x, y)| picture.get_pixel(x, y).0.map(i32::from))
    };
    let [near, ..] = colors("lods");
    let [mesh, ..] = colors("imposters");
    let [one, three, _, sky] = colors("overdraw");
    let [first, _, last, _] = colors("cascades");
    assert!(near[0] > near[1] + 50 && mesh[1] > mesh[0] + 20, "{near:?} {mesh:?}");
    assert!(sky[0] < 5 && one[0] > 30 && three[0] > one[0] + 30, "{sky:?} {one:?} {three:?}");
    assert!(last[1] > first[1] + 20, "{first:?} {last:?}");
}
