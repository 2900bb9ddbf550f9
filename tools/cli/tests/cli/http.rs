//! Worlds from a web server.

use std::time::{Duration, Instant};

use timberline::http::{HttpDisk, HttpOptions};
use timberline::{Frame, ISceneParser, Options, Resources, View, WorldScene};
use timberline_testkit::{Reply, Server};

use crate::support::Folder;

const CAMERA: &str = "--eye 100,-80,20 --target 100,100,0 --far 500 --size 160x90 --samples 1";

fn generated(placements: u32) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("generate --placements {placements} -o W"));
    folder
}

#[test]
fn a_served_world_gives_the_same_picture_from_a_small_part_of_its_bytes() {
    let folder = generated(1_000_000);
    let server = Server::new(&folder.path(""), |_, _| Reply::Right);
    let picture = folder.picture(&format!("W {CAMERA}"));
    assert!(folder.picture(&format!("{}/W {CAMERA}", server.address)) == picture);
    let requests = server.take_requests();
    let info = folder.json("info W");
    let fetched: usize = requests.iter().map(|(_, bytes)| bytes).sum();
    assert!((fetched as f64) < 0.15 * info["bytes"]["total"].as_f64().unwrap(), "{fetched} bytes of {info}");
    assert!(requests.iter().all(|(path, _)| path.starts_with("/W/")));

    assert!(folder.picture(&format!("{}/W/ {CAMERA}", server.address)) == picture);
    let again = server.take_requests();
    assert!(again.len() * 4 < requests.len(), "{again:?} were not taken from the cache");

    let address = format!("{}/W/world.index?token=abc", server.address);
    assert_eq!(folder.json(&format!("info {address}")), info);
    assert_eq!(folder.run(&format!("query {address} --sphere 0,0,0,40")), folder.run("query W --sphere 0,0,0,40"));
    assert!(server.take_requests().iter().all(|(path, _)| path.ends_with("?token=abc")));
}

#[test]
fn replies_that_are_bad_at_first_are_asked_for_again() {
    let folder = generated(5000);
    let bad = [Reply::CutOff, Reply::Damaged, Reply::Status(503), Reply::Status(200)];
    let server = Server::new(&folder.path(""), move |path, before| match before {
        0 | 1 => bad[(path.len() + before) % bad.len()].clone(),
        _ => Reply::Right,
    });
    assert!(folder.picture(&format!("{}/W {CAMERA}", server.address)) == folder.picture(&format!("W {CAMERA}")));
}

#[test]
fn a_file_that_stays_bad_is_named_and_is_neither_drawn_nor_cached() {
    let folder = generated(5000);
    for (reply, cause) in [(Reply::Damaged, "checksum"), (Reply::Status(404), "404"), (Reply::CutOff, "cannot be read")]
    {
        let server = Server::new(
            &folder.path(""),
            move |path, _| if path.contains(".mesh") { reply.clone() } else { Reply::Right },
        );
        let address = format!("{}/W", server.address);
        folder.says(
            &format!("render {address}?secret {CAMERA} --buffer id -o ids.npy"),
            1,
            &[&format!("{address}/meshes/"), cause],
        );
        let bytes = std::fs::read(folder.path("ids.npy")).unwrap();
        assert!(npyz::NpyFile::new(&bytes[..]).unwrap().into_vec::<u64>().unwrap().iter().all(|&id| id == 0));
        folder.says(&format!("verify {address}"), 1, &[".mesh", cause]);
    }
    let server = Server::new(&folder.path(""), |_, _| Reply::Right);
    folder.says(&format!("info {}/nothing", server.address), 1, &["/nothing/world.index", "404"]);
}

#[test]
fn a_redirect_is_followed_only_under_the_address() {
    let folder = generated(100);
    let elsewhere = Server::new(&folder.path(""), |_, _| Reply::Right);
    let outside = [
        format!("{}/W/world.index", elsewhere.address),
        "/W2/world.index".into(),
        "/W/../x".into(),
        "/W/%2e%2e/x".into(),
    ];
    for location in outside {
        let server = Server::new(&folder.path(""), move |_, _| Reply::Redirect(location.clone()));
        folder.says(&format!("info {}/W", server.address), 1, &["not under the world's address"]);
        assert_eq!(server.take_requests().len(), 1);
    }
    assert_eq!(elsewhere.take_requests(), []);
    let server = Server::new(&folder.path(""), |path, _| match path.contains('?') {
        true => Reply::Right,
        false => Reply::Redirect(format!("{path}?signed")),
    });
    folder.run(&format!("verify {}/W", server.address));
}

#[test]
fn frames_go_on_while_a_server_keeps_them_waiting_and_the_cache_stays_within_its_limit() {
    let folder = generated(100_000);
    let slow = |path: &str, before| match before {
        0 if path.ends_with(".mesh") => Reply::Slow(Duration::from_secs(3600)),
        _ => Reply::Right,
    };
    let server = Server::new(&folder.path(""), slow);
    let mut options = HttpOptions::default();
    options.cache_folder = Some(folder.path("kept"));
    options.cache_bytes = 300_000;
    options.timeout = Duration::from_secs(2);
    let world = HttpDisk::new(&format!("{}/W", server.address), options).unwrap().open(Options::default()).unwrap();
    let (mut scene, mut resources) = (WorldScene::new(&world), Resources::default());
    let views = [View::camera(&scene.camera(), [640, 360])];
    let start = Instant::now();
    let mut frames = 0;
    while frames == 0 || !scene.is_settled() {
        scene.prepare_scene(&mut Frame::new(scene.camera(), &views, &mut resources));
        resources.accept_all();
        frames += 1;
        std::thread::sleep(Duration::from_millis(5));
        assert!(start.elapsed() < Duration::from_secs(120), "it never settles");
    }
    assert!(frames > 50 && world.take_faults().is_empty(), "{frames} frames");
    let fetched: usize = server.take_requests().iter().map(|(_, bytes)| bytes).sum();
    let kept: u64 =
        std::fs::read_dir(folder.path("kept")).unwrap().flat_map(|entry| entry?.metadata()).map(|it| it.len()).sum();
    assert!(fetched > 600_000 && (1..=300_000).contains(&kept), "{kept} bytes of {fetched} are kept");
}
