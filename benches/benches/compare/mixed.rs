//! The mixed workload beside the peers. It is the README's headline.

use timberline_benches::contest::{Contender, measure};
use timberline_benches::culling::DrawLists;
use timberline_benches::{course, libraries};
use timberline_compiler::WorkloadKind;

use crate::Result;
use crate::draw::Frames;
use crate::report::{Pages, Row, best, rounded};
use crate::runs::{Plan, Stage};

/// Four cascades and cross-fades, with none of the effects that Bevy is spared. Cross-fades need `taa`.
const SETTINGS: &str = "flight quality=medium taa=on indirect=off ao=off reflections=off bloom=off clouds=off";

pub fn run(plan: &Plan, pages: &Pages) -> Result {
    let stage = Stage::new(plan, WorkloadKind::Mixed, plan.placements)?;
    let flight = course::flight();
    let osg = stage.osg_culls()?;
    let lists = DrawLists::new(stage.world.folder()).fading().work(&flight);
    let mut culls = [lists, libraries::rstar(&stage.world.boxes())].map(Contender::new);
    measure(culls.iter_mut().collect(), &flight);
    let [lists, rstar] = culls;

    let bevy_modes = plan.modes(&["range direct"], &["range", "range occlusion", "range gpu", "range gpu occlusion"]);
    let our_modes = plan.modes(
        &["culling=cpu occlusion=on", "culling=gpu occlusion=on"],
        &["culling=cpu occlusion=off", "culling=gpu occlusion=off"],
    );
    let tiny = Stage::like(plan, &stage, 1000)?;
    tiny.fill_shader_cache((&bevy_modes, "far-shadows"), (&our_modes, SETTINGS));
    let ours = stage.we_draw(&our_modes, SETTINGS);
    let bevy = stage.bevy_draws(&bevy_modes, "far-shadows");

    let cull = |what, peer_name, peer_us| Row::new(what, "µs", (peer_name, (peer_us, "")), (lists.warm_us(), ""));
    let rows = [
        cull("Cull, LODs and draw list", "OpenSceneGraph", osg.figure("cull_us")),
        cull("The same, against a bare cull", "rstar", rstar.warm_us()),
        Row::of_runs("Own CPU time a frame", "own_cpu_ms", &bevy, &ours)?,
        Row::of_runs("Whole frame, with shadows", "frame_ms", &bevy, &ours)?,
        Row::of_runs("Start to first full frame", "first_frame_ms", &bevy, &ours)?,
        Row::of_runs("Peak process memory", "peak_bytes", &bevy, &ours)?,
    ];
    let frame = best(&ours, "frame_ms")?;
    let [ours_culled, osg_culled, rstar_culled] =
        [lists.visible as f64, osg.figure("visible"), rstar.visible as f64].map(rounded);
    let [ours_drawn, bevy_drawn] = [frame, best(&bevy, "frame_ms")?].map(|run| rounded(run.figure("visible")));
    let [cold, rstar_cold] = [lists.cold_us(), rstar.cold_us()].map(rounded);
    let [width, height] = plan.frames.size_px;
    let notes = [
        format!(
            "The culls list {ours_culled} objects for Timberline, {rstar_culled} for rstar, and {osg_culled} parts for OpenSceneGraph."
        ),
        format!(
            "Frames draw {ours_drawn} objects for Timberline, after occlusion culling, and {bevy_drawn} parts for Bevy."
        ),
        format!("With cold caches our cull and draw list take {cold} µs, and rstar's cull {rstar_cold} µs."),
        format!("Our world is compiled beforehand, in {} s.", rounded(stage.compile_s)),
        format!("The device is {}, at {width}×{height}.", frame.figures["device"].as_str().unwrap_or_default()),
    ];
    pages.table("mixed", plan.placements, &rows, &notes)?;
    pages.headline(plan.placements, &rows)
}

/// The first camera's picture in each engine. A fifth of the objects reach as far as it sees.
pub fn pictures(plan: &Plan, pages: &Pages) -> Result {
    let plan = Plan { frames: Frames::SMALL, ..plan.clone() };
    let stage = Stage::new(&plan, WorkloadKind::Mixed, plan.placements / 5)?;
    stage.we_draw(&["small"], SETTINGS);
    let ours = stage.picture()?;
    stage.bevy_draws(&["range direct"], "far-shadows");
    pages.pictures(&[ours, stage.picture()?, stage.osg_draws()?])
}
