//! Joins the ways of a multipolygon into rings. Their roles are often wrong, and are not used.

use glam::IVec2;
use rustc_hash::FxHashMap;

/// An open ring is closed if its gap is under this share of its length.
const WIDEST_GAP: f64 = 0.34;

/// The rings, and whether all the lines closed by themselves.
pub(super) fn join(mut lines: Vec<Vec<IVec2>>) -> (Vec<Vec<IVec2>>, bool) {
    lines.retain(|line| line.len() > 1);
    let mut ending_at = FxHashMap::<IVec2, Vec<usize>>::default();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.first() != line.last()) {
        [line[0], line[line.len() - 1]].into_iter().for_each(|end| ending_at.entry(end).or_default().push(index));
    }
    let mut rings = Vec::new();
    let mut is_whole = true;
    for index in 0..lines.len() {
        let mut ring = std::mem::take(&mut lines[index]);
        // From its last point, and then from its first.
        for _ in 0..2 {
            while let Some(&end) = ring.last().filter(|&end| *end != ring[0]) {
                let Some(next) = ending_at.get_mut(&end).and_then(Vec::pop) else { break };
                let mut next = std::mem::take(&mut lines[next]);
                if next.first() != Some(&end) {
                    next.reverse();
                }
                ring.extend(next.into_iter().skip(1));
            }
            ring.reverse();
        }
        let distance = |a: &IVec2, b: &IVec2| a.as_dvec2().distance(b.as_dvec2());
        let Some(gap) = ring.first().zip(ring.last()).map(|(first, last)| distance(first, last)) else { continue };
        is_whole &= gap == 0.0;
        if gap < WIDEST_GAP * ring.windows(2).map(|pair| distance(&pair[0], &pair[1])).sum::<f64>() {
            rings.push(ring);
        }
    }
    (rings, is_whole)
}
