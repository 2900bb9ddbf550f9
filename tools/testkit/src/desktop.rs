//! A program in a real window, on a display of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(240);
const SCREEN_PX: [usize; 2] = [1280, 800];

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Xvfb, and one program on it or on a Wayland compositor within it.
pub struct Desktop {
    program: Running,
    display: String,
    window: String,
    compositor: Option<Running>,
    _server: Running,
    /// Where the server keeps its screen, and the compositor its socket.
    folder: TempDir,
}

fn start_server() -> (TempDir, Running, String) {
    let (folder, screen) = (TempDir::new().unwrap(), format!("{}x{}x24", SCREEN_PX[0], SCREEN_PX[1]));
    let mut server = Command::new("Xvfb");
    server
        .args(["-displayfd", "1", "-screen", "0", &screen, "-nolisten", "tcp", "-noreset", "-fbdir"])
        .arg(folder.path());
    let mut server = Running(server.stdout(Stdio::piped()).spawn().expect("Xvfb is installed"));
    let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    (folder, server, display)
}

impl Desktop {
    /// Starts a program.
    pub fn start(mut command: Command) -> Self {
        let (folder, server, display) = start_server();
        let program = Running(command.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").spawn().unwrap());
        Self { program, display, window: String::new(), compositor: None, _server: server, folder }
    }

    /// As [`open`](Self::open), for a program that can reach only Weston. Its window fills Weston's, which has this size.
    pub fn open_on_wayland(mut command: Command, [width, height]: [u32; 2]) -> Self {
        let (folder, server, display) = start_server();
        let mut weston = Command::new("weston");
        weston.args([
            "--backend=x11-backend.so",
            "--shell=kiosk-shell.so",
            "--use-pixman",
            "--no-config",
            "--socket=socket",
        ]);
        weston.args([format!("--width={width}"), format!("--height={height}")]).stderr(Stdio::null());
        let weston = weston.env("DISPLAY", &display).env("XDG_RUNTIME_DIR", folder.path()).spawn();
        let (weston, socket, start) =
            (Running(weston.expect("Weston is installed")), folder.path().join("socket"), Instant::now());
        while !socket.exists() {
            assert!(start.elapsed() < PATIENCE, "Weston does not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        // Only the log of the protocol tells a Wayland window's title.
        command.env("WAYLAND_DISPLAY", socket).env("XDG_RUNTIME_DIR", folder.path()).env("WAYLAND_DEBUG", "client");
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        let program = Running(command.env_remove("DISPLAY").stderr(log).spawn().unwrap());
        Self { program, display, window: String::new(), compositor: Some(weston), _server: server, folder }
            .focused("--class weston")
    }

    /// Starts a program, and gives the keyboard to its window with `name` in its title once that shows something.
    pub fn open(command: Command, name: &str) -> Self {
        Self::start(command).focused(&format!("--name {name}"))
    }

    fn focused(mut self, criteria: &str) -> Self {
        self.window =
            self.wait("a window", |it| Some(it.xdotool(&format!("search {criteria}"))).filter(|id| !id.is_empty()));
        self.wait("a picture", |it| it.screen().1.chunks(4).any(|pixel| pixel[..3] != [0; 3]).then_some(()));
        self.xdotool("windowfocus --sync WINDOW");
        self
    }

    /// Runs xdotool with words that are split at spaces, and in which `WINDOW` stands for the window.
    pub fn xdotool(&self, words: &str) -> String {
        let words = words.replace("WINDOW", &self.window);
        let output = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).output();
        String::from_utf8(output.expect("xdotool is installed").stdout).unwrap().trim().to_owned()
    }

    /// The window's title.
    pub fn title(&self) -> String {
        if self.compositor.is_none() {
            return self.xdotool("getwindowname WINDOW");
        }
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines()
            .rev()
            .find_map(|line| line.split_once(".set_title(\"")?.1.strip_suffix("\")"))
            .unwrap_or_default()
            .into()
    }

    /// The screen's size, and its pixels as RGBA.
    pub fn screen(&self) -> ([u32; 2], Vec<u8>) {
        let file = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let pixels = file[file.len() - SCREEN_PX[0] * SCREEN_PX[1] * 4..].as_chunks().0.iter();
        (SCREEN_PX.map(|edge| edge as u32), pixels.flat_map(|&[blue, green, red, _]| [red, green, blue, 255]).collect())
    }

    /// Waits until `check` gives something. The program must not end meanwhile.
    pub fn wait<T>(&mut self, what: &str, check: impl Fn(&Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = check(self) {
                return found;
            }
            assert_eq!(self.program.0.try_wait().unwrap(), None, "the program ended before {what}");
            assert!(start.elapsed() < PATIENCE, "no {what}: {}", self.title());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until the screen shows something else.
    pub fn wait_for_change(&mut self) {
        let before = self.screen();
        self.wait("another picture", |it| (it.screen() != before).then_some(()));
    }

    /// Waits for the program to end, which it must do with success.
    pub fn wait_for_exit(mut self) {
        let start = Instant::now();
        while self.program.0.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "the program does not end: {}", self.title());
            std::thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(self.program.0.wait().unwrap().code(), Some(0));
    }
}
