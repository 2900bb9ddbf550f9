//! The manual's links. Its commands are parsed by a test in `src/manual.rs`, which can reach the parser.

use timberline_testkit::root;

use crate::support::Folder;

fn pages() -> impl Iterator<Item = String> {
    let names =
        std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")).chain(["README.md".into()])
}

#[test]
fn the_command_gives_its_version_and_completions() {
    let folder = Folder::new();
    assert!(folder.run("completions zsh").contains("--budget-mb"));
    assert!(folder.run("--version").starts_with("timberline 0."));
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for page in pages() {
        let path = root().join(&page);
        let text = std::fs::read_to_string(root().join(&page)).unwrap();
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let slug = |title: &str| {
                title.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines()
                    .filter(|line| line.starts_with('#'))
                    .any(|line| slug(line.trim_start_matches('#').trim()) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{page} links to {link}");
        }
    }
}
