//! The shape of the code: no module of a crate imports itself through others, and the layers of the world hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{Item, UseTree};

/// A module's or an item's path from the crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// For each name that it imports, the path as written, and whether it exports that again.
    imports: Vec<(String, Name, bool)>,
    /// Paths in its code that start with `crate` or `super`.
    mentions: Vec<Name>,
}

fn flatten(tree: &UseTree, prefix: &Name, found: &mut Vec<(String, Name)>) {
    let extended = |segment: &syn::Ident| [prefix.clone(), vec![segment.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &extended(&path.ident), found),
        UseTree::Name(name) => found.push((name.ident.to_string(), extended(&name.ident))),
        UseTree::Rename(rename) => found.push((rename.rename.to_string(), extended(&rename.ident))),
        UseTree::Glob(_) => found.push(("*".into(), prefix.clone())),
        UseTree::Group(group) => group.items.iter().for_each(|tree| flatten(tree, prefix, found)),
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let mut found = Vec::new();
        flatten(&item.tree, &Name::new(), &mut found);
        let is_exported = !matches!(item.vis, syn::Visibility::Inherited);
        self.imports.extend(found.into_iter().map(|(name, path)| (name, path, is_exported)));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.first().is_some_and(|first| first.ident == "crate" || first.ident == "super") {
            self.mentions.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    /// Modules in the same file are its tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

impl Crate {
    fn read(root_file: &Path) -> Self {
        let mut all = Self::default();
        all.add(root_file, root_file.parent().unwrap(), Name::new());
        all
    }

    fn add(&mut self, file: &Path, folder: &Path, name: Name) {
        let parsed = syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap();
        for item in &parsed.items {
            let Item::Mod(child @ syn::ItemMod { content: None, .. }) = item else { continue };
            let own = folder.join(child.ident.to_string());
            let file = if own.join("mod.rs").exists() { own.join("mod.rs") } else { own.with_extension("rs") };
            self.add(&file, &own, [name.clone(), vec![child.ident.to_string()]].concat());
        }
        let mut module = Module::default();
        module.visit_file(&parsed);
        self.0.insert(name, module);
    }

    /// The module that defines what a path names, following exports; `None` if that is in another crate.
    fn resolve(&self, from: &Name, path: &[String]) -> Option<Name> {
        let mut at = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [at.clone(), vec![segment.clone()]].concat();
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ if index == 0 => return None,
                _ => {
                    let import = self.0[&at].imports.iter().find(|(name, ..)| name == segment);
                    return import
                        .map_or(Some(at.clone()), |it| self.resolve(&at, &[&it.1, &path[index + 1..]].concat()));
                }
            }
        }
        Some(at)
    }

    /// For each module, the others that it uses. Passing a name on is no use of it.
    fn uses(&self) -> BTreeMap<&Name, BTreeSet<Name>> {
        let used_by = |name: &Name, module: &Module| {
            let imports = module.imports.iter().filter(|(_, _, is_exported)| !is_exported).map(|(_, path, _)| path);
            imports
                .chain(&module.mentions)
                .filter_map(|path| self.resolve(name, path))
                .filter(|it| it != name)
                .collect()
        };
        self.0.iter().map(|(name, module)| (name, used_by(name, module))).collect()
    }

    /// The imports that lie on a cycle.
    fn cycles(&self) -> Vec<String> {
        let uses = self.uses();
        let reaches = |from: &Name, goal: &Name| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
            while let Some(next) = open.pop() {
                open.extend(uses[next].iter().filter(|&used| seen.insert(used)));
            }
            seen.contains(goal)
        };
        let edges = uses.iter().flat_map(|(&user, used)| used.iter().map(move |used| (user, used)));
        edges
            .filter(|(user, used)| reaches(used, user))
            .map(|(a, b)| format!("{} -> {}", a.join("::"), b.join("::")))
            .collect()
    }
}

fn crate_roots() -> Vec<PathBuf> {
    let root = timberline_testkit::root();
    let groups = ["engine", "tools"].into_iter().flat_map(|group| std::fs::read_dir(root.join(group)).unwrap());
    let crates = groups.map(|entry| entry.unwrap().path()).chain([root.join("shaders"), root.join("benches")]);
    crates.flat_map(|it| [it.join("src/lib.rs"), it.join("src/main.rs")]).filter(|file| file.exists()).collect()
}

#[test]
fn no_module_imports_itself_through_others() {
    let roots = crate_roots();
    assert!(roots.len() > 15);
    let cycles = roots.iter().map(|root| (root, Crate::read(root).cycles())).filter(|(_, cycles)| !cycles.is_empty());
    let report: Vec<_> = cycles.map(|(root, cycles)| format!("{}: {}", root.display(), cycles.join(", "))).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn a_cycle_through_an_export_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("lib", "mod a; mod b; mod c; pub use b::B;"),
        ("a", "use crate::B;"),
        ("b", "fn f(_: super::a::A) {}"),
        ("c", "use crate::B;"),
    ];
    files.iter().for_each(|(name, code)| std::fs::write(folder.path().join(format!("{name}.rs")), code).unwrap());
    assert_eq!(Crate::read(&folder.path().join("lib.rs")).cycles(), ["a -> b", "b -> a"]);
}

#[test]
fn each_layer_of_the_world_uses_only_those_below_it() {
    const LAYERS: [&str; 9] =
        ["files", "edits", "streamer", "ground", "world", "stream", "managers", "query", "editor"];
    let layer = |name: &Name| name.first().map(|top| LAYERS.iter().position(|layer| layer == top).expect(top));
    let world = Crate::read(&timberline_testkit::root().join("engine/world/src/lib.rs"));
    for (user, used) in world.uses() {
        assert!(used.iter().all(|used| layer(used) <= layer(user)), "{user:?} uses {used:?}");
    }
}
