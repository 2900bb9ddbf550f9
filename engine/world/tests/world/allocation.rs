//! A steady frame allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use timberline_scene::{BatchFilter, Frame, ISceneParser, SceneParseSettings, View, ViewKind};

use crate::fixture::{Fixture, GLASS};
use crate::rig::{Rig, SIZE_PX, looking};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[allow(unsafe_code)]
// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn moving_and_turning_among_loaded_cells_allocates_nothing() {
    let mut fixture = Fixture::scattered(1, 20_000, 1000.0);
    fixture.add_at(GLASS, [50.0, 0.0, 0.0], 5.0);
    fixture.far_levels = 2;
    fixture.compile();
    let mut rig = Rig::new(&fixture, looking([0.0; 3], [1.0; 3], None));
    rig.detail.fade = true;
    let mut lap = |loading: bool| {
        let before = ALLOCATIONS.get();
        for step in 0..64 {
            let (y, x) = (f64::from(step) * std::f64::consts::TAU / 64.0).sin_cos();
            rig.camera = looking([x * 60.0, y * 60.0, 5.0], [-y, x, 0.0], None);
            if loading {
                rig.settle();
            }
            let view = View::camera(&rig.camera, SIZE_PX);
            let views = [view, view.derive(ViewKind::SunShadow(0), rig.camera.frustum(3.0))];
            let mut frame = Frame::new(rig.camera, &views, &mut rig.gpu.resources);
            frame.detail = rig.detail;
            rig.scene.prepare_scene(&mut frame);
            for (filter, view) in [(BatchFilter::Shadow, 1), (BatchFilter::Blended, 0), (BatchFilter::Opaque, 0)] {
                rig.list.clear();
                rig.scene.execute_scene(&SceneParseSettings::new(filter, view), &mut rig.list);
            }
            assert!(rig.list.visible() > 1000);
        }
        ALLOCATIONS.get() - before
    };
    assert!(lap(true) > 0);
    lap(true);
    lap(false);
    assert_eq!(lap(false), 0);
}
