//! The manual's commands and files, and the command's own help.

use timberline_testkit::root;

use crate::support::Folder;

/// The code blocks of one language in a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(root().join(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// The words after `timberline`, without any comment or redirection.
fn commands(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.trim().strip_prefix("timberline "));
    lines.map(|words| ["  ", " # ", " > ", " | "].iter().fold(words, |words, end| words.split(end).next().unwrap()))
}

fn pages() -> impl Iterator<Item = String> {
    let names =
        std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")).chain(["README.md".into()])
}

#[test]
fn every_command_in_the_manual_and_the_help_is_understood() {
    let folder = Folder::new();
    let mut text: String = pages().flat_map(|page| blocks(&page, "sh")).collect();
    let help = folder.run("--help");
    let names =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    for name in names.filter(|&name| name != "help") {
        let help = folder.run(&format!("{name} --help"));
        assert!(help.contains(&format!("Examples:\n  timberline {name}")), "{name} has no example");
        text += help.split_once("Examples:").unwrap().1;
    }
    assert!(commands(&text).count() > 40);
    // A flag that is unknown, or a value that is wrong, is refused before the help is reached.
    for words in commands(&text).filter(|words| !words.contains("{}")) {
        folder.run(&format!("{words} --help"));
    }
    assert!(
        folder.run("completions zsh").contains("--budget-mb") && folder.run("--version").starts_with("timberline 0.")
    );
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for page in pages() {
        let (path, text) = (root().join(&page), std::fs::read_to_string(root().join(&page)).unwrap());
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
