//! The selected thing, and the edits.

use egui::{ComboBox, DragValue, TextEdit, Ui};
use timberline::glam::DVec3;
use timberline::{Placed, Pose, Presence};

use super::widgets::{heading, table};
use crate::Error;
use crate::keys::Action;
use crate::selection::Selection;
use crate::viewer::Viewer;

const MOST_LISTED: usize = 200;

/// True if it was changed.
fn triple(ui: &mut Ui, name: &str, value: &mut DVec3, speed: f64) -> bool {
    ui.weak(name);
    // This turns -0 into 0.
    *value += 0.0;
    let fields = [0, 1, 2].map(|axis| ui.add(DragValue::new(&mut value[axis]).speed(speed).max_decimals(2)).changed());
    ui.end_row();
    fields.contains(&true)
}

impl Viewer<'_> {
    pub(super) fn thing_page(&mut self, ui: &mut Ui) {
        let field = ui.add(
            TextEdit::singleline(&mut self.panels.search)
                .hint_text("Find a GUID, or SOURCE:ID")
                .desired_width(f32::INFINITY),
        );
        if field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter)) {
            let found = self.search();
            self.check(found);
        }
        match &self.selection {
            None => _ = ui.weak("Click a thing to select it."),
            Some(selection) => {
                let placed = selection.placed.clone();
                let verdict = selection.verdict.clone();
                let facts = selection.facts.iter().map(|(name, value)| (*name, value.clone()));
                table(ui, "facts", [("GUID", format!("{:016x}", selection.guid))].into_iter().chain(facts));
                if !selection.attributes.is_empty() {
                    let rows = selection
                        .attributes
                        .iter()
                        .map(|it| (&*it.name, it.text.chars().take(200).collect::<String>()));
                    egui::CollapsingHeader::new("Attributes")
                        .default_open(true)
                        .show(ui, |ui| table(ui, "attributes", rows));
                }
                let edited = placed.map_or(Ok(()), |placed| self.fields(ui, &placed));
                self.check(edited);
                ui.add_space(6.0);
                self.button(ui, "Why is this not drawn?", true, Action::Explain);
                verdict.into_iter().for_each(|verdict| _ = ui.label(format!("When asked, {verdict}.")));
            }
        }
        heading(ui, "Edits");
        let listed = self.edits(ui);
        self.check(listed);
    }

    fn search(&mut self) -> Result<(), Error> {
        let text = self.panels.search.trim();
        let guid = match text.rsplit_once(':') {
            Some((source, id)) => {
                self.scene.world().query().in_all_layers().with_id(source, id).next().transpose()?.map(|it| it.guid)
            }
            None => u64::from_str_radix(text, 16).ok(),
        };
        self.selection = Some(Selection::new(guid.ok_or_else(|| format!("nothing is found for {text:?}"))?));
        self.actions.push(Action::Explain);
        Ok(())
    }

    /// A menu of the world's models. Gives the one that is chosen.
    fn models(&self, ui: &mut Ui, id: &str, text: &str) -> Option<String> {
        let index = self.scene.world().index();
        let menu = ComboBox::from_id_salt(id).selected_text(text).show_ui(ui, |ui| {
            let names = index.description.models.iter().map(|(name, _)| name);
            names.filter(|name| ui.selectable_label(*name == text, *name).clicked()).last().cloned()
        });
        menu.inner.flatten()
    }

    fn fields(&mut self, ui: &mut Ui, placed: &Placed) -> Result<(), Error> {
        let model = ui.horizontal(|ui| (ui.weak("Model"), self.models(ui, "model", &placed.model)).1).inner;
        model.into_iter().try_for_each(|model| self.edit(|transaction, guid| transaction.set_model(guid, &model)))?;
        let mut pose = Pose::of(&placed.transform);
        let changes = egui::Grid::new("pose").show(ui, |ui| {
            let moved = triple(ui, "Position", &mut pose.position, 0.05);
            [
                moved,
                triple(ui, "Yaw, pitch, roll", &mut pose.rotation_deg, 0.5)
                    | triple(ui, "Scale", &mut pose.scale, 0.01),
            ]
        });
        if let Some(guid) =
            self.selection.as_ref().map(|selection| selection.guid).filter(|_| changes.inner.contains(&true))
        {
            let transaction = self.panels.typed.take().map_or_else(|| Ok::<_, Error>(self.editor()?.begin()?), Ok)?;
            let transaction = self.panels.typed.insert(transaction);
            // Moving alone keeps any shear.
            if changes.inner[1] {
                transaction.set_transform(guid, &pose.transform())
            } else {
                transaction.move_to(guid, pose.position)
            }?;
        }
        let reverts = ui.horizontal(|ui| {
            let stands = placed.presence != Presence::Deleted;
            self.button(
                ui,
                if placed.presence == Presence::Hidden { "Show" } else { "Hide" },
                stands,
                Action::ToggleHidden,
            );
            self.button(ui, "Delete", stands, Action::Delete);
            if ui.button("Go there").clicked() {
                let camera = &mut self.steering.fly.camera;
                camera.eye = placed.bounds.center() - camera.forward * (placed.bounds.size().length() * 2.0).max(1.0);
            }
            ui.add_enabled(placed.is_edited, egui::Button::new("Revert")).clicked()
        });
        if reverts.inner { self.edit(|transaction, guid| transaction.revert(guid)) } else { Ok(()) }
    }

    fn edits(&mut self, ui: &mut Ui) -> Result<(), Error> {
        let Some(editor) = self.editor.clone() else { return Ok(()) };
        let created = ui.horizontal(|ui| {
            let [undoable, redoable] = editor.history();
            self.button(ui, "Undo", undoable > 0, Action::Undo);
            self.button(ui, "Redo", redoable > 0, Action::Redo);
            self.button(ui, "Save", editor.is_unsaved(), Action::Save);
            self.models(ui, "create", "Place a model")
        });
        created.inner.into_iter().try_for_each(|model| self.create(&model))?;
        ui.weak(
            self.host
                .edits_file
                .as_ref()
                .map_or("To save edits, open the world's source.".into(), |file| file.display().to_string()),
        );
        let mut edits = editor.edits()?;
        edits.sort_by_key(|(_, stale)| stale.is_none());
        for (guid, stale) in edits.iter().take(MOST_LISTED) {
            if ui.link(format!("{guid:016x}")).clicked() {
                self.selection = Some(Selection::new(*guid));
            }
            stale
                .iter()
                .for_each(|stale| _ = ui.colored_label(ui.visuals().warn_fg_color, format!("Not applied: {stale}")));
        }
        if edits.len() > MOST_LISTED {
            ui.weak(format!("and {} more", edits.len() - MOST_LISTED));
        }
        Ok(())
    }
}
