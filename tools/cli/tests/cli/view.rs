//! `view`, in a real window under Xvfb.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Folder;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(180);

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The viewer on a display of its own.
struct Desktop {
    viewer: Running,
    display: String,
    window: String,
    _server: Running,
}

impl Desktop {
    fn open(folder: &Folder, words: &str) -> Self {
        let flags = ["-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"];
        let mut server =
            Running(Command::new("Xvfb").args(flags).stdout(Stdio::piped()).spawn().expect("Xvfb is installed"));
        let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let viewer = Running(folder.command(words).env("DISPLAY", &display).spawn().unwrap());
        let mut desktop = Self { viewer, display, window: String::new(), _server: server };
        desktop.window =
            desktop.wait("a window", |it| Some(it.xdotool("search --name Timberline")).filter(|id| !id.is_empty()));
        desktop.title(|parts| parts.len() == 5);
        desktop.xdotool("windowfocus --sync WINDOW");
        desktop
    }

    fn xdotool(&self, words: &str) -> String {
        let words = words.replace("WINDOW", &self.window);
        let output = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).output();
        String::from_utf8(output.expect("xdotool is installed").stdout).unwrap().trim().to_owned()
    }

    fn wait<T>(&mut self, what: &str, check: impl Fn(&Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = check(self) {
                return found;
            }
            assert_eq!(self.viewer.0.try_wait().unwrap(), None, "the viewer ended before {what}");
            assert!(start.elapsed() < PATIENCE, "no {what}: {}", self.xdotool("getwindowname WINDOW"));
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits for a title, whose parts are the name, the eye, the size, the objects, the time, and whether it is loading.
    fn title(&mut self, fits: impl Fn(&[&str]) -> bool) {
        self.wait("the expected title", |it| {
            fits(&it.xdotool("getwindowname WINDOW").split(" | ").collect::<Vec<_>>()).then_some(())
        });
    }

    /// Holds a key until the eye is where it should be.
    fn fly(&mut self, key: &str, arrived: impl Fn(&[f64]) -> bool) {
        self.xdotool(&format!("keydown {key}"));
        self.title(|parts| arrived(&parts[1].split(',').map(|number| number.parse().unwrap()).collect::<Vec<_>>()));
        self.xdotool(&format!("keyup {key}"));
    }

    fn quit(mut self) {
        self.xdotool("key Escape");
        let start = Instant::now();
        while self.viewer.0.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "Escape did not close the window");
            std::thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(self.viewer.0.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn the_viewer_flies_survives_resizing_follows_its_source_and_validates() {
    let folder = Folder::new();
    folder.compile("[terrain]", "x,y,scale\n0,3000,100\n");
    let mut desktop =
        Desktop::open(&folder, "view world.toml --eye 0,0,50 --target 0,100,50 --size 160x120 --validate");
    desktop.title(|parts| parts[1..4] == ["0.0,0.0,50.0", "160x120", "1 objects"]);
    folder.write("things.csv", "x,y,scale\n0,3000,100\n200,3000,100\n");
    desktop.title(|parts| parts[3] == "2 objects");

    desktop.fly("w", |eye| eye[0] == 0.0 && eye[1] > 5.0 && eye[2] == 50.0);
    // A drag to the right turns the camera towards the east.
    desktop.xdotool("mousemove --window WINDOW 10 60 mousedown 1 mousemove --window WINDOW 150 60 mouseup 1");
    desktop.fly("w", |eye| eye[0] > 2.0);
    desktop.fly("e", |eye| eye[2] > 52.0);

    for size in ["800x600", "1x1", "801x601", "120x1"] {
        desktop.xdotool(&format!("windowsize WINDOW {}", size.replace('x', " ")));
        desktop.title(|parts| parts[2] == size);
    }
    desktop.quit();
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_viewer_flies_over_the_street_trees() {
    let folder = Folder::new();
    folder.run(&format!("compile {} -o W", crate::support::corpus("worlds/street-trees.toml").display()));
    let mut desktop = Desktop::open(&folder, "view W --size 320x180 --validate");
    desktop.title(|parts| parts[3].trim_end_matches(" objects").parse::<u32>().unwrap() > 1000);
    desktop.fly("w", |eye| eye[1] > -3750.0);
    desktop.quit();
}
