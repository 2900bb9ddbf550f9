//! Files of other versions.

use super::*;

/// The frozen world. This crate's tests do without the test kit, which links the renderer.
fn version_1() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/worlds/version-1/world")
}

#[test]
fn an_index_of_version_1_is_read_whole_and_written_as_version_2() {
    let file = Index::open_file(&version_1()).unwrap();
    let mut index = Index::read(&file).unwrap();
    assert_eq!((file.version(), index.totals.placements), (1, 49));
    assert_eq!(index.description.settings.sun_lux, None);

    index.description.settings.sun_lux = Some(0.0);
    let file = index.encode().checked();
    assert_eq!((file.version(), Index::read(&file).unwrap()), (2, index.clone()));
    assert_eq!(index.description.settings.lighting().sun_lux, 0.0);
}

#[test]
fn meshes_of_version_1_are_read_whole_and_written_smaller() {
    let folder = version_1();
    let mut sizes = [0, 0];
    let files = Survey::new(&folder, &Index::open(&folder).unwrap()).files;
    for name in files.into_iter().filter(|file| file.kind == FileKind::Mesh) {
        let old = read_mesh(&CheckedFile::open(&folder, &name).unwrap()).unwrap();
        let written = encode_mesh(&old);
        let new = read_mesh(&written.checked()).unwrap();
        assert!(old.indices().len() > 0 && old.indices().eq(new.indices()) && old.vertices().eq(new.vertices()));
        assert_eq!(written.checked().version(), 2);
        sizes[0] += name.bytes;
        sizes[1] += written.file.bytes;
    }
    assert!(sizes[1] < sizes[0], "{sizes:?}");
}

/// A layout that changes while its version stays would make every stored world unreadable.
#[test]
fn a_kind_that_is_still_in_version_1_is_written_byte_for_byte_as_it_was() {
    let folder = version_1();
    let index = Index::open(&folder).unwrap();
    let mut compared = std::collections::BTreeSet::new();
    for name in Survey::new(&folder, &index).files.into_iter().filter(|file| file.kind.version() == 1) {
        let file = CheckedFile::open(&folder, &name).unwrap();
        let written = match name.kind {
            FileKind::Page if name == index.top => Page::read(&file, None).unwrap().encode(),
            FileKind::Models => ModelSet::read(&file).unwrap().encode(),
            FileKind::Rig => Rig::read(&file).unwrap().encode(),
            FileKind::Texture => encode_texture(&read_texture(&file).unwrap()),
            FileKind::Sky => encode_sky(&read_sky(&file).unwrap()),
            FileKind::Landscape => landscape::Landscape::read(&file).unwrap().encode(),
            FileKind::Tile => landscape::Tile::read(&file).unwrap().encode(),
            FileKind::Edits => EditLog::read(&file).unwrap().encode(),
            _ => continue,
        };
        assert_eq!(written.file, name);
        compared.insert(name.kind);
    }
    assert!(compared.contains(&FileKind::Page) && compared.contains(&FileKind::Rig), "{compared:?}");
}

#[test]
fn a_newer_version_says_so_and_the_checksum_covers_the_version() {
    let (_folder, index) = super::index::world(2, 0.0);
    let with_version = |version: u32| {
        let mut bytes = index.encode().bytes.to_vec();
        bytes[8..12].copy_from_slice(&version.to_le_bytes());
        CheckedFile::of_kind("world.index".into(), bytes.into(), FileKind::Index).unwrap_err().to_string()
    };
    assert!(with_version(3).contains("has format version 3, and this program reads up to version 2"));
    assert!(with_version(1).contains("checksum"));
    assert!(FileKind::ALL.iter().all(|kind| kind.version() <= FORMAT_VERSION));
}
