//! The keys, and the actions that they and the panels' buttons stand for.

use timberline::app::Key;

use crate::panels::Tab;

pub(crate) const HELP: [(&str, &str); 21] = [
    ("W A S D", "Move"),
    ("E Q", "Rise, sink"),
    ("Drag, arrows", "Turn"),
    ("Shift, wheel", "Faster, set the speed"),
    ("F", "Walk or fly"),
    ("Click", "Select"),
    ("Drag a handle", "Move, turn, scale"),
    ("H, Delete", "Hide, delete"),
    ("X", "Why is it not drawn?"),
    ("Ctrl+Z, Ctrl+Y", "Undo, redo"),
    ("Ctrl+S", "Save the edits"),
    ("C", "Freeze culling"),
    ("B", "Bookmark"),
    ("R", "Record a camera path"),
    ("P", "Print the camera"),
    ("F12", "Screenshot"),
    ("Ctrl+Shift+R", "Restart the graphics device"),
    ("1 to 6", "The panel's pages"),
    ("F1", "This help"),
    ("F2", "Hide the panel"),
    ("Escape", "Cancel, deselect, quit"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Show(Tab),
    TogglePanel,
    ToggleWalking,
    ToggleFrozen,
    ToggleRecording,
    ToggleHidden,
    Delete,
    Explain,
    Undo,
    Redo,
    Save,
    Bookmark,
    PrintCamera,
    Screenshot,
    RestartDevice,
    Escape,
}

impl Action {
    /// `letter` is what the key says in the user's layout.
    pub fn of(key: Key, letter: Option<&str>, is_command: bool, is_shifted: bool) -> Option<Self> {
        let digits = [Key::Digit1, Key::Digit2, Key::Digit3, Key::Digit4, Key::Digit5, Key::Digit6];
        // A layout without Latin letters has its shortcuts where a US keyboard does.
        let physical = [(Key::KeyZ, "z"), (Key::KeyY, "y"), (Key::KeyS, "s")].into_iter().find(|it| it.0 == key);
        let letter = letter.filter(|letter| letter.is_ascii()).or(physical.map(|it| it.1));
        Some(match (is_command, letter.map(str::to_lowercase).as_deref(), key) {
            (true, Some("z"), _) if !is_shifted => Self::Undo,
            (true, Some("z" | "y"), _) => Self::Redo,
            (true, Some("s"), _) => Self::Save,
            (true, _, Key::KeyR) if is_shifted => Self::RestartDevice,
            (true, ..) => return None,
            (.., Key::KeyF) => Self::ToggleWalking,
            (.., Key::KeyH) => Self::ToggleHidden,
            (.., Key::Delete) => Self::Delete,
            (.., Key::KeyX) => Self::Explain,
            (.., Key::KeyC) => Self::ToggleFrozen,
            (.., Key::KeyB) => Self::Bookmark,
            (.., Key::KeyR) => Self::ToggleRecording,
            (.., Key::KeyP) => Self::PrintCamera,
            (.., Key::F12) => Self::Screenshot,
            (.., Key::F1) => Self::Show(Tab::Help),
            (.., Key::F2) => Self::TogglePanel,
            (.., Key::Escape) => Self::Escape,
            _ => Self::Show(Tab::ALL[digits.iter().position(|&digit| digit == key)?].0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_go_by_the_letter_and_else_by_the_physical_key() {
        let with_control = |key, letter| Action::of(key, letter, true, false);
        // Russian, German, Dvorak, and a dead key.
        assert_eq!(with_control(Key::KeyS, Some("ы")), Some(Action::Save));
        assert_eq!(with_control(Key::KeyZ, Some("я")), Some(Action::Undo));
        assert_eq!(with_control(Key::KeyY, Some("z")), Some(Action::Undo));
        assert_eq!(with_control(Key::KeyZ, Some(";")), None);
        assert_eq!(with_control(Key::KeyY, None), Some(Action::Redo));
    }
}
