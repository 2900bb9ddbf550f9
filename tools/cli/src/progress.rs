//! Shows that long work is moving: a bar on a terminal, and a line now and then in a log.

use std::sync::Mutex;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::output::note;

const LOG_INTERVAL: Duration = Duration::from_secs(3);

pub struct Progress {
    bar: ProgressBar,
    /// The stage on show, and when the log last got a line.
    shown: Mutex<(String, Instant)>,
}

impl Progress {
    pub fn new() -> Self {
        let bar = ProgressBar::new_spinner();
        Self { bar, shown: Mutex::new((String::new(), Instant::now())) }
    }

    /// `total` is 0 if it is not known.
    pub fn show(&self, stage: &str, done: u64, total: u64) {
        let Ok(mut shown) = self.shown.lock() else { return };
        if self.bar.is_hidden() {
            if shown.1.elapsed() > LOG_INTERVAL {
                shown.1 = Instant::now();
                note(
                    (done * 100)
                        .checked_div(total)
                        .map_or(format!("{stage}..."), |percent| format!("{stage}: {percent}%")),
                );
            }
            return;
        }
        if shown.0 != stage {
            stage.clone_into(&mut shown.0);
            let template = if total > 0 { "{spinner} {msg} [{bar:30}] {percent}%" } else { "{spinner} {msg}" };
            self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> "));
            self.bar.set_message(shown.0.clone());
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
        self.bar.set_length(total);
        self.bar.set_position(done);
    }

    /// Shows a stage of unknown length while `work` runs.
    pub fn during<T>(stage: &str, work: impl FnOnce() -> T) -> T {
        let progress = Self::new();
        let (running, ended) = std::sync::mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(LOG_INTERVAL / 10) == Err(RecvTimeoutError::Timeout) {
                    progress.show(stage, 0, 0);
                }
            });
            let _running = running;
            work()
        })
    }

    /// What the compiler reports to.
    pub fn of_compiler(&self) -> impl Fn(timberline_compiler::Progress<'_>) + Sync + '_ {
        |progress| self.show(progress.stage, progress.done, progress.total)
    }

    /// Takes the bar off the screen until there is more to show.
    pub fn clear(&self) {
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
        self.bar.reset();
        if let Ok(mut shown) = self.shown.lock() {
            *shown = (String::new(), Instant::now());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
