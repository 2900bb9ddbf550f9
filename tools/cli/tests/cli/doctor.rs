//! `doctor`, and the same picture from every driver.

use serde_json::Value;

use crate::support::Folder;

fn failed(report: &Value) -> Vec<&Value> {
    report["checks"].as_array().unwrap().iter().filter(|check| check["ok"] != true).collect()
}

#[test]
fn doctor_passes_and_validates() {
    let report = Folder::new().json("doctor --validate");
    assert!(report["ok"] == true && failed(&report).is_empty() && report["checks"].as_array().unwrap().len() == 7);
    let used = report["devices"].as_array().unwrap().iter().find(|it| it["name"] == report["device"]).unwrap();
    assert!(used["limits"]["maxPerStageDescriptorSamplers"].as_u64().unwrap() >= 16, "{used}");
}

#[test]
fn with_no_driver_doctor_says_what_to_install() {
    let folder = Folder::new();
    let run = |words| {
        folder
            .command(words)
            .env_remove("VK_DRIVER_FILES")
            .env("VK_ICD_FILENAMES", folder.path("absent.json"))
            .output()
            .unwrap()
    };
    let report: Value = serde_json::from_slice(&run("doctor --json").stdout).unwrap();
    assert!(report["ok"] == false && report["device"].is_null() && failed(&report)[0]["name"] == "device", "{report}");
    let plain = run("doctor");
    assert!(plain.status.code() == Some(1) && String::from_utf8(plain.stdout).unwrap().contains("mesa-vulkan-drivers"));
}

#[test]
#[ignore = "needs TIMBERLINE_DRIVERS"]
fn every_driver_draws_the_same_demo_in_strict_mode_and_passes_doctor() {
    let drivers =
        std::env::var_os("TIMBERLINE_DRIVERS").expect("TIMBERLINE_DRIVERS lists drivers' manifests, as PATH does");
    let (drivers, folder) = (Vec::from_iter(std::env::split_paths(&drivers)), Folder::new());
    folder.run("new valley");
    folder.run("compile valley -o W");
    let pictures = drivers.iter().map(|driver| {
        for words in ["render W --size 640x360 -o demo.png", "doctor"] {
            let mut command = folder.command(words);
            command.env("VK_ICD_FILENAMES", driver).env("TIMBERLINE_STRICT", "1").env_remove("TIMBERLINE_DEVICE");
            let output = command.output().unwrap();
            assert!(
                output.status.success(),
                "{driver:?}: {}",
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            );
        }
        image::open(folder.path("demo.png")).unwrap().into_rgb8().into_raw()
    });
    let pictures = Vec::from_iter(pictures);
    assert!(pictures.len() > 1);
    for (first, second) in (0..pictures.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
        let squares = pictures[first].iter().zip(&pictures[second]).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
        let psnr_db = 10.0 * (255.0 * 255.0 * pictures[first].len() as f64 / squares.sum::<f64>()).log10();
        println!("{:?} and {:?}: {psnr_db:.1} dB", drivers[first], drivers[second]);
        assert!(psnr_db >= 35.0);
    }
}
