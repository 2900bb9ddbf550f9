//! The built-in world.

use timberline_testkit::assert_matches_reference;

use crate::support::Folder;

#[test]
fn with_no_display_the_demo_writes_its_picture_from_the_sources_that_new_writes() {
    let folder = Folder::new();
    folder.write("demo.png", "the user's own");
    folder.says("demo --size 320x180 --set samples=2 --validate", 0, &["no display"]);
    assert_matches_reference("demo", [320, 180], &image::open(folder.path("demo-1.png")).unwrap().into_rgba8());
    assert_eq!(std::fs::read(folder.path("demo.png")).unwrap(), b"the user's own");

    folder.run("new valley");
    for file in ["world.toml", "heights.png", "village.csv", "models/spruce.glb", "models/textures/needles.png"] {
        let [new, demo] =
            ["valley", "cache/worlds/demo-sources"].map(|place| std::fs::read(folder.path(place).join(file)).unwrap());
        assert!(new == demo, "{file}");
    }
}
