//! The comparison as tables, a chart and a picture.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};

use crate::Result;
use crate::runs::Run;

/// A frame counts only if this share of its pixels shows what it would with nothing left out.
const LEAST_EQUAL_IDS: f64 = 0.99;

const PAGE: &str = "docs/performance.md";

/// A figure, and the mode that gave it.
type Figure<'a> = (f64, &'a str);

pub struct Row<'a> {
    what: &'static str,
    unit: &'static str,
    peer_name: &'static str,
    peer: Figure<'a>,
    ours: Figure<'a>,
}

impl<'a> Row<'a> {
    pub fn new(what: &'static str, unit: &'static str, peer: (&'static str, Figure<'a>), ours: Figure<'a>) -> Self {
        Self { what, unit, peer_name: peer.0, peer: peer.1, ours }
    }

    /// Bevy's best and ours, for a figure in milliseconds or bytes.
    pub fn of_runs(what: &'static str, key: &str, bevy: &'a [Run], ours: &'a [Run]) -> Result<Self> {
        let (unit, size) = if key.ends_with("bytes") { ("MB", 1e6) } else { ("ms", 1.0) };
        let figure = |runs| least(runs, key).map(|(value, mode)| (value / size, mode));
        Ok(Self::new(what, unit, ("Bevy", figure(bevy)?), figure(ours)?))
    }

    fn gain(&self) -> f64 {
        self.peer.0 / self.ours.0
    }
}

/// Three digits, with commas in larger numbers.
pub fn rounded(value: f64) -> String {
    match value {
        999.5.. => format!("{},{:03}", value.round() as u64 / 1000, value.round() as u64 % 1000),
        _ => format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize),
    }
}

/// As in 250k or 100M.
pub fn count(objects: u64) -> String {
    match objects {
        1_000_000.. => format!("{}M", objects as f64 / 1e6),
        _ => format!("{}k", objects as f64 / 1e3),
    }
}

/// The run with the least of a figure.
pub fn best<'a>(runs: &'a [Run], key: &str) -> Result<&'a Run> {
    let fair = runs.iter().filter(|run| run.figures["equal_ids"].as_f64().is_none_or(|it| it >= LEAST_EQUAL_IDS));
    Ok(fair.min_by(|a, b| a.figure(key).total_cmp(&b.figure(key))).ok_or("no mode ran")?)
}

pub fn least<'a>(runs: &'a [Run], key: &str) -> Result<Figure<'a>> {
    best(runs, key).map(|run| (run.figure(key), run.mode.as_str()))
}

fn cell(unit: &str, (value, mode): Figure<'_>) -> String {
    format!("{} {unit}{}", rounded(value), if mode.is_empty() { String::new() } else { format!(" (`{mode}`)") })
}

/// The project's pages, or in a trial copies of them.
pub struct Pages {
    root: PathBuf,
}

impl Pages {
    pub fn new(is_trial: bool) -> Result<Self> {
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        if !is_trial {
            return Ok(Self { root: project });
        }
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("trial");
        fs::create_dir_all(root.join("docs/images"))?;
        for page in [PAGE, "README.md"] {
            fs::copy(project.join(page), root.join(page))?;
        }
        eprintln!("This trial writes its pages into {}", root.display());
        Ok(Self { root })
    }

    /// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
    fn fill(&self, page: &str, name: &str, text: &str) -> Result {
        let path = self.root.join(page);
        let old = fs::read_to_string(&path)?;
        let (start, end) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
        let parts = old.split_once(&start).zip(old.split_once(&end));
        let ((before, _), (_, after)) = parts.ok_or_else(|| format!("{} has no {start}", path.display()))?;
        Ok(fs::write(&path, [before, &start, text, &end, after].concat())?)
    }

    /// Prints a block of the performance page, and puts it there.
    pub fn block(&self, name: &str, text: &str) -> Result {
        println!("\n{text}");
        self.fill(PAGE, name, text)
    }

    pub fn table(&self, name: &str, placements: u64, rows: &[Row<'_>], notes: &[String]) -> Result {
        let mut text = format!("| At {} | Peer | The peer's best | Timberline | Times better |\n", count(placements));
        text += "|---|---|---|---|---|\n";
        for row in rows {
            let cells = [cell(row.unit, row.peer), cell(row.unit, row.ours), rounded(row.gain())];
            writeln!(text, "| {} | {} | {} |", row.what, row.peer_name, cells.join(" | "))?;
        }
        writeln!(text, "\n- {}", notes.join("\n- "))?;
        self.block(name, &text)
    }

    /// Writes the README's table and the chart.
    pub fn headline(&self, placements: u64, rows: &[Row<'_>]) -> Result {
        let mut text =
            format!("| {} objects | Timberline | Peer | Times better |\n|---|---|---|---|\n", count(placements));
        for row in rows {
            let [ours, peer] = [row.ours.0, row.peer.0].map(|value| cell(row.unit, (value, "")));
            writeln!(text, "| {} | {ours} | {}: {peer} | {} |", row.what, row.peer_name, rounded(row.gain()))?;
        }
        self.fill("README.md", "headline", &text)?;
        Ok(fs::write(self.root.join("docs/images/comparison.svg"), chart(rows)?)?)
    }

    /// Writes the engines' pictures side by side.
    pub fn pictures(&self, pictures: &[RgbImage; 3]) -> Result {
        let (width, height) = pictures[0].dimensions();
        let mut sheet = RgbImage::new(3 * width, height);
        for (column, picture) in (0..).zip(pictures) {
            imageops::replace(&mut sheet, picture, column * i64::from(width), 0);
        }
        let file = fs::File::create(self.root.join("docs/images/comparison.jpg"))?;
        Ok(sheet.write_with_encoder(JpegEncoder::new_with_quality(file, 85))?)
    }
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
        writeln!(svg, r#"<text x="330" y="{line}" text-anchor="end">{}: {}</text>"#, row.what, row.peer_name)?;
        writeln!(svg, r##"<path d="M340 {top}H{end:.1}v20H340z" fill="#0072b2"/>"##)?;
        let label_x = end + 8.0;
        writeln!(svg, r#"<text x="{label_x:.1}" y="{line}">{}</text>"#, rounded(row.gain()))?;
    }
    Ok(svg + "</svg>\n")
}
