//! A static file server on this machine, which can be told to misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How a request is answered.
#[derive(Clone, Debug)]
pub enum Reply {
    /// With the file.
    Right,
    /// With the file, after a while.
    Slow(Duration),
    /// With half of the bytes that its header promises.
    CutOff,
    /// With one byte changed.
    Damaged,
    /// With this status, and a page of text.
    Status(u16),
    /// With a redirect to this location.
    Redirect(String),
}

type Rule = dyn Fn(&str, usize) -> Reply + Send + Sync;

/// Serves a folder until the program ends.
pub struct Server {
    /// With no slash at the end.
    pub address: String,
    /// The path of each request, and the length of the reply's body.
    requests: Arc<Mutex<Vec<(String, usize)>>>,
}

impl Server {
    /// `rule` is given a request's path, and how often that has been asked for before.
    pub fn new(folder: &Path, rule: impl Fn(&str, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let shared: (PathBuf, Arc<Rule>, _) = (folder.to_owned(), Arc::new(rule), server.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (folder, rule, requests) = shared.clone();
                std::thread::spawn(move || answer(stream, &folder, &*rule, &requests));
            }
        });
        server
    }

    /// The path of each request since the last call, and the length of the reply's body.
    pub fn take_requests(&self) -> Vec<(String, usize)> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn answer(mut stream: TcpStream, folder: &Path, rule: &Rule, requests: &Mutex<Vec<(String, usize)>>) -> Option<()> {
    let lines: Vec<_> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = lines.first()?.split(' ').nth(1)?;
    let file = std::fs::read(folder.join(path.split('?').next()?.trim_start_matches('/'))).ok();
    let reply = {
        let mut requests = requests.lock().unwrap();
        let before = requests.iter().filter(|(asked, _)| asked == path).count();
        requests.push((path.to_owned(), file.as_ref().map_or(0, Vec::len)));
        rule(path, before)
    };
    let (status, mut body) = match (&reply, file) {
        (Reply::Redirect(_), _) => (302, Vec::new()),
        (&Reply::Status(status), _) => (status, b"<html>Sorry</html>".to_vec()),
        (_, Some(file)) => (200, file),
        (_, None) => (404, Vec::new()),
    };
    let mut head = format!("HTTP/1.1 {status} Reply\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    let middle = body.len() / 2;
    match reply {
        Reply::Slow(delay) => std::thread::sleep(delay),
        Reply::CutOff => body.truncate(middle),
        Reply::Damaged => *body.get_mut(middle)? ^= 1,
        Reply::Redirect(location) => head += &format!("Location: {location}\r\n"),
        _ => {}
    }
    stream.write_all(&[head.as_bytes(), b"\r\n", &body].concat()).ok()
}
