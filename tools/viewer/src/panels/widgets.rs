//! Widgets that several pages use.

use egui::Ui;

/// Names on the left, and values on the right.
pub(super) fn table<N: AsRef<str>, V: AsRef<str>>(ui: &mut Ui, id: &str, rows: impl IntoIterator<Item = (N, V)>) {
    egui::Grid::new(id).num_columns(2).min_col_width(96.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.weak(name.as_ref());
            ui.add(egui::Label::new(value.as_ref()).wrap());
            ui.end_row();
        }
    });
}

pub(super) fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(8.0);
    ui.strong(text);
}
