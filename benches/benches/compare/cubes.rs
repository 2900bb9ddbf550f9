//! The cube workload beside the peers.

use timberline_benches::contest::{Contender, measure};
use timberline_benches::course;
use timberline_benches::crowd::Crowd;
use timberline_benches::culling::DrawLists;
use timberline_compiler::WorkloadKind;

use crate::Result;
use crate::report::{Pages, Row, best, least, rounded};
use crate::runs::{Plan, Stage};

const SETTINGS: &str = "quality=low indirect=off";

pub fn run(plan: &Plan, pages: &Pages) -> Result {
    let stage = Stage::new(plan, WorkloadKind::Cubes, plan.placements)?;
    let small = Stage::like(plan, &stage, plan.placements / 10)?;
    let turn = course::turn();
    let osg = stage.osg_culls()?;
    let mut lists = Contender::new(DrawLists::new(stage.world.folder()).work(&turn));
    measure(vec![&mut lists], &turn);
    let bevy_moves = small.bevy_culls(&["", "range"], "moving");
    let we_move = Crowd::new(plan.placements / 10).time()[1].1;

    let others = ["", "range", "range occlusion", "gpu range", "gpu occlusion"];
    let bevy_modes = plan.modes(&["range direct"], &others);
    let small_bevy_modes = plan.modes(&["gpu"], &others);
    let our_modes = plan.modes(
        &["culling=cpu occlusion=on", "culling=gpu occlusion=on"],
        &["culling=cpu occlusion=off", "culling=gpu occlusion=off"],
    );
    let tiny = Stage::like(plan, &stage, 1000)?;
    tiny.fill_shader_cache((&bevy_modes, "shadows"), (&our_modes, SETTINGS));
    let ours = stage.we_draw(&our_modes, SETTINGS);
    let bevy = stage.bevy_draws(&bevy_modes, "shadows");
    let ours_small = small.we_draw(&our_modes, SETTINGS);
    let bevy_small = small.bevy_draws(&small_bevy_modes, "shadows");

    let rows = [
        Row::new("Cull and draw list", "µs", ("OpenSceneGraph", (osg.figure("cull_us"), "")), (lists.warm_us(), "")),
        Row::of_runs("Own CPU time a frame", "own_cpu_ms", &bevy, &ours)?,
        Row::of_runs("The same, with a tenth of the objects", "own_cpu_ms", &bevy_small, &ours_small)?,
        Row::of_runs("Whole frame, with shadows", "frame_ms", &bevy, &ours)?,
        Row::of_runs("Start to first full frame", "first_frame_ms", &bevy, &ours)?,
        Row::of_runs("Peak process memory", "peak_bytes", &bevy, &ours)?,
        Row::new("Move and cull a tenth of the objects", "µs", ("Bevy", least(&bevy_moves, "cull_us")?), (we_move, "")),
    ];
    let [ours_culled, osg_culled] = [lists.visible as f64, osg.figure("visible")].map(rounded);
    let equal_percent = best(&ours, "frame_ms")?.figure("equal_ids") * 100.0;
    let notes = [
        format!("The culls list {ours_culled} cubes for Timberline and {osg_culled} for OpenSceneGraph."),
        format!(
            "In our fastest frame, {equal_percent:.2}% of the id buffer equals that of `lod=off` with no occlusion."
        ),
    ];
    pages.table("cubes", plan.placements, &rows, &notes)
}
