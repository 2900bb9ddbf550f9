// Choosing a level of detail, by the rules of `timberline_scene::lod`: an instance's size class plus a shift for its
// distance is a screen-size bin, and its model's table gives the LOD for each bin. The table lies in the list's `words`.

#include "instance.wgsl"

const LOD_BINS = 128u;
const LOD_BIN_OF_ERROR = 8u;
const LOD_FADE_BINS = 2u;
const LOD_STRIDE = 4u;
const LOD_IN_FADE = 0x80u;
const SIZE_OF_ONE_METRE = 96u;

// A LOD, and in a cross-fade the finer one too. Otherwise both are the same.
struct LodChoice {
    coarse: u32,
    fine: u32,
    // The coarser one's share of the pixels.
    progress: f32,
}

// What turns a size class into a screen-size bin where this error is allowed, in 256ths.
fn bin_shift(error_m: f32) -> i32 {
    let linear = (bitcast<i32>(error_m) - 0x3f800000) >> 12u;
    let fraction = linear & 0x7ff;
    return (i32(LOD_BIN_OF_ERROR) - i32(SIZE_OF_ONE_METRE)) * 256 - linear - ((fraction * (0x800 - fraction) * 355) >> 21u);
}

fn lod_at(table: u32, bin: i32) -> u32 {
    let at = u32(clamp(bin, 0, i32(LOD_BINS) - 1));
    return (extractBits(words[table + (at >> 2u)], (at & 3u) * 8u, 8u) & ~LOD_IN_FADE) / LOD_STRIDE;
}

fn choose_lod(table: u32, bin_256ths: i32, fades: bool) -> LodChoice {
    let bin = bin_256ths >> 8u;
    let coarse = lod_at(table, bin);
    if !fades {
        return LodChoice(coarse, coarse, 1.0);
    }
    let end = bin + select(i32(LOD_FADE_BINS), 1, lod_at(table, bin + 1) != coarse);
    return LodChoice(coarse, lod_at(table, bin + i32(LOD_FADE_BINS)), f32(end * 256 - bin_256ths) / f32(LOD_FADE_BINS * 256u));
}
