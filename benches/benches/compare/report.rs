//! The comparison as a table, a chart and a picture.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};
use timberline_benches::contest::Contender;

use crate::Result;
use crate::draw::SIZE_PX;
use crate::runs::Run;

/// A frame counts only if this share of its pixels shows what `lod=off` does.
const LEAST_EQUAL_IDS: f64 = 0.99;

pub struct Results {
    pub osg: Run,
    /// Ours at 1M and at 100M, and the floor.
    pub culls: [Contender; 3],
    pub bevy_culls: Vec<Run>,
    pub bevy_moves: Vec<Run>,
    /// How many are in view, and µs.
    pub we_move: (usize, f64),
    /// At 1M without and with shadows, and at 100k with.
    pub bevy: [Vec<Run>; 3],
    /// The same, and then at 100M without and with shadows.
    pub ours: [Vec<Run>; 5],
    /// At 1M and at 100M.
    pub compile_s: [f64; 2],
    /// Ours, Bevy's and OpenSceneGraph's.
    pub pictures: [RgbImage; 3],
}

/// A figure, and the mode that gave it.
type Figure<'a> = (f64, &'a str);

struct Row<'a> {
    what: &'static str,
    unit: &'static str,
    peer_name: &'static str,
    peer: Figure<'a>,
    ours: Figure<'a>,
    ours_at_100m: Option<f64>,
}

impl Row<'_> {
    fn gain(&self) -> f64 {
        self.peer.0 / self.ours.0
    }
}

/// Three digits, with commas in larger numbers.
fn rounded(value: f64) -> String {
    match value {
        999.5.. => format!("{},{:03}", value.round() as u64 / 1000, value.round() as u64 % 1000),
        _ => format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize),
    }
}

/// The run with the least of a figure.
fn best<'a>(runs: &'a [Run], key: &str) -> Result<&'a Run> {
    let fair = runs.iter().filter(|run| run.figures["equal_ids"].as_f64().is_none_or(|it| it >= LEAST_EQUAL_IDS));
    Ok(fair.min_by(|a, b| a.figure(key).total_cmp(&b.figure(key))).ok_or("no mode ran")?)
}

fn least<'a>(runs: &'a [Run], key: &str, unit: f64) -> Result<Figure<'a>> {
    best(runs, key).map(|run| (run.figure(key) / unit, run.mode.as_str()))
}

fn cell(unit: &str, (value, mode): Figure<'_>) -> String {
    let words: Vec<_> = mode.split_whitespace().filter(|it| !it.starts_with("shadows") && *it != "moving").collect();
    format!(
        "{} {unit}{}",
        rounded(value),
        if words.is_empty() { String::new() } else { format!(" (`{}`)", words.join(" ")) }
    )
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
fn fill(path: &Path, name: &str, text: &str) -> Result {
    let (page, start, end) = (fs::read_to_string(path)?, format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
    let parts = page.split_once(&start).zip(page.split_once(&end));
    let ((before, _), (_, after)) = parts.ok_or_else(|| format!("{} has no {start}", path.display()))?;
    Ok(fs::write(path, [before, &start, text, &end, after].concat())?)
}

impl Results {
    fn rows(&self) -> Result<Vec<Row<'_>>> {
        let cull = |peer_name, peer| Row {
            what: "Cull and draw list",
            unit: "µs",
            peer_name,
            peer,
            ours: (self.culls[0].warm_us(), "culling=cpu"),
            ours_at_100m: Some(self.culls[1].warm_us()),
        };
        let whole = |what, key, (unit, size), set: usize| -> Result<Row<'_>> {
            let large = self.ours.get(set + 3).map(|runs| least(runs, key, size)).transpose()?;
            let (peer, ours) = (least(&self.bevy[set], key, size)?, least(&self.ours[set], key, size)?);
            Ok(Row { what, unit, peer_name: "Bevy", peer, ours, ours_at_100m: large.map(|it| it.0) })
        };
        let ms = ("ms", 1.0);
        Ok(vec![
            cull("OpenSceneGraph", (self.osg.figure("cull_us"), "")),
            Row {
                what: "The same; Bevy ignores the far plane, and lists more",
                ..cull("Bevy", least(&self.bevy_culls, "cull_us", 1.0)?)
            },
            whole("Own CPU time a frame, with shadows", "own_cpu_ms", ms, 1)?,
            whole("The same, with 100k objects", "own_cpu_ms", ms, 2)?,
            whole("Whole frame, no shadows", "frame_ms", ms, 0)?,
            whole("Whole frame, with shadows", "frame_ms", ms, 1)?,
            whole("Start to first full frame", "first_frame_ms", ms, 0)?,
            whole("Peak process memory", "peak_bytes", ("MB", 1e6), 0)?,
            Row {
                what: "Move and cull 100k objects",
                ours: (self.we_move.1, ""),
                ours_at_100m: None,
                ..cull("Bevy", least(&self.bevy_moves, "cull_us", 1.0)?)
            },
        ])
    }

    fn table(&self, rows: &[Row<'_>]) -> Result<String> {
        let mut text = String::from(
            "| At 1M | Peer | The peer's best | Timberline | Times better | Ours at 100M, over 1M |\n\
             |---|---|---|---|---|---|\n",
        );
        for row in rows {
            let cells = [
                cell(row.unit, row.peer),
                cell(row.unit, row.ours),
                rounded(row.gain()),
                row.ours_at_100m.map(|it| format!("{:.2}", it / row.ours.0)).unwrap_or_default(),
            ];
            writeln!(text, "| {} | {} | {} |", row.what, row.peer_name, cells.join(" | "))?;
        }
        let ([ours, _, floor], frame) = (&self.culls, best(&self.ours[0], "frame_ms")?);
        let bevy_visible = best(&self.bevy_culls, "cull_us")?.figure("visible");
        let [visible, bevy_visible, osg_visible] =
            [ours.visible as f64, bevy_visible, self.osg.figure("visible")].map(rounded);
        let [warm, cold] = [ours.warm_us() / floor.warm_us(), ours.cold_us() / floor.cold_us()].map(rounded);
        let [compile_s, large_compile_s] = self.compile_s.map(rounded);
        writeln!(
            text,
            "\n- In view on average: {visible} for Timberline, {bevy_visible} for Bevy and {osg_visible} for OpenSceneGraph.\n\
             - Our cull and draw list take {warm} times the floor when warm. Cold they take {} µs, {cold} times the cold floor.\n\
             - In our fastest frame, {:.2}% of the id buffer equals that of `lod=off` with no occlusion.\n\
             - Our worlds are compiled beforehand, in {compile_s} s at 1M and {large_compile_s} s at 100M.\n\
             - The device is {}.",
            rounded(ours.cold_us()),
            frame.figure("equal_ids") * 100.0,
            frame.figures["device"].as_str().unwrap_or_default(),
        )?;
        Ok(text)
    }

    pub fn publish(&self, root: &Path) -> Result {
        let rows = self.rows()?;
        let table = self.table(&rows)?;
        println!("{table}");
        fill(&root.join("docs/performance.md"), "comparison", &table)?;
        fill(&root.join("README.md"), "headline", &headline(&rows)?)?;
        fs::write(root.join("docs/images/comparison.svg"), chart(&rows)?)?;

        let mut sheet = RgbImage::new(3 * SIZE_PX[0], SIZE_PX[1]);
        for (column, picture) in (0..).zip(&self.pictures) {
            imageops::replace(&mut sheet, picture, column * i64::from(SIZE_PX[0]), 0);
        }
        let file = fs::File::create(root.join("docs/images/comparison.jpg"))?;
        Ok(sheet.write_with_encoder(JpegEncoder::new_with_quality(file, 85))?)
    }
}

fn headline(rows: &[Row<'_>]) -> Result<String> {
    let mut text = String::from("| 1M objects | Timberline | Peer | Times better |\n|---|---|---|---|\n");
    for row in rows {
        let [ours, peer] = [row.ours.0, row.peer.0].map(|value| cell(row.unit, (value, "")));
        writeln!(text, "| {} | {ours} | {}: {peer} | {} |", row.what, row.peer_name, rounded(row.gain()))?;
    }
    Ok(text)
}

/// A bar for each row, on a logarithmic scale.
fn chart(rows: &[Row<'_>]) -> Result<String> {
    let (x, bottom) = (|gain: f64| 340.0 + gain.max(1.0).log10() * 150.0, 40 + 28 * rows.len());
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {0}" font-family="sans-serif" font-size="13">
<rect width="860" height="{0}" fill="white"/>
<text x="340" y="20" font-weight="bold">Times better than the peer</text>
"#,
        bottom + 30
    );
    for tick in [1.0, 10.0, 100.0, 1000.0] {
        writeln!(svg, r##"<path d="M{} 34V{bottom}" stroke="#ddd"/>"##, x(tick))?;
        writeln!(svg, r#"<text x="{}" y="{}" text-anchor="middle">{tick}</text>"#, x(tick), bottom + 18)?;
    }
    for (top, row) in (40..).step_by(28).zip(rows) {
        let (end, line) = (x(row.gain()), top + 14);
        writeln!(
            svg,
            r#"<text x="330" y="{line}" text-anchor="end">{}: {}</text>"#,
            row.what.split(';').next().unwrap_or_default(),
            row.peer_name
        )?;
        writeln!(svg, r##"<path d="M340 {top}H{end:.1}v20H340z" fill="#0072b2"/>"##)?;
        let label_x = end + 8.0;
        writeln!(svg, r#"<text x="{label_x:.1}" y="{line}">{}</text>"#, rounded(row.gain()))?;
    }
    Ok(svg + "</svg>\n")
}
