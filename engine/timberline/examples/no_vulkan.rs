//! Streaming and culling for a renderer of your own. No Vulkan is linked:
//!
//!     cargo run --release -p timberline --no-default-features --example no_vulkan -- WORLD

use std::time::Duration;

use timberline::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name a compiled world")?;
    let mut options = Options::default();
    options.budget = Budget::total(256 << 20);
    let world = World::open_with(folder, options)?;
    let mut scene = WorldScene::new(&world);
    let (mut resources, mut list) = (Resources::default(), DrawList::default());
    let mut camera = scene.camera();

    for frame in 0..120 {
        camera.eye += camera.forward.with_z(0.0) * 5.0;
        scene.set_camera(camera);
        scene.prepare_scene(&mut Frame::new(camera, &[View::camera(&camera, [1280, 720])], &mut resources));

        // Your renderer would copy each offer to its device here, and free what is withdrawn.
        while let Some(change) = resources.next_change() {
            if let Change::Offer(payload) = change {
                resources.arrived(&payload);
            }
        }

        // And here it would draw each batch.
        list.clear();
        scene.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut list);
        if frame % 20 == 19 {
            let megabytes = world.stats().peak_bytes / 1_000_000;
            println!(
                "frame {frame}: {} objects in {} batches, {megabytes} MB at most",
                list.visible(),
                list.batches().len()
            );
        }
        std::thread::sleep(Duration::from_millis(16));
    }
    world.take_faults().into_iter().next().map_or(Ok(()), |fault| Err(fault.into()))
}
