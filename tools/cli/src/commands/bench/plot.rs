//! Frame time and memory along the flight, as SVG.

use std::io::{self, Write};

use super::report::{Report, Sample, ms};

const LEFT: f64 = 60.0;
const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 200.0;

/// A name, a colour, and a frame's value.
type Series<'a> = (&'a str, &'a str, &'a dyn Fn(&Sample) -> f64);

pub fn write(mut out: impl Write, report: &Report) -> io::Result<()> {
    let samples = &report.samples;
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 990 560" font-family="sans-serif" font-size="13">"#
    )?;
    writeln!(out, r#"<rect width="990" height="560" fill="white"/>"#)?;
    let times: [Series<'_>; 2] = [("wall", "#0072b2", &|it| ms(it.wall)), ("CPU", "#e69f00", &|it| ms(it.cpu))];
    panel(&mut out, samples, 40.0, "Frame time, ms", &times)?;

    let budget = |_: &Sample| report.budget_bytes.unwrap_or(0) as f64 / 1e6;
    let memory: [Series<'_>; 3] = [
        ("mapped and GPU", "#0072b2", &|it| (it.streaming.mapped_bytes + it.streaming.gpu_bytes) as f64 / 1e6),
        ("mapped", "#009e73", &|it| it.streaming.mapped_bytes as f64 / 1e6),
        ("budget", "#d55e00", &budget),
    ];
    panel(&mut out, samples, 310.0, "Memory, MB", &memory[..2 + usize::from(report.budget_bytes.is_some())])?;
    writeln!(out, r#"<text x="{}" y="550" text-anchor="middle">Frame</text></svg>"#, LEFT + WIDTH / 2.0)?;
    out.flush()
}

/// Round numbers from 0 to at least `most`, about five of them.
fn ticks(most: f64) -> Vec<f64> {
    let exponent = (most.max(1e-6) / 5.0).log10().floor() as i32;
    let tick = |units: u32| format!("{units}e{exponent}").parse::<f64>().unwrap_or(0.0);
    let step = [1, 2, 5].into_iter().find(|&step| tick(step * 5) >= most).unwrap_or(10);
    (0..=((most / tick(step)).ceil() as u32).max(1)).map(|count| tick(count * step)).collect()
}

fn panel(out: &mut impl Write, samples: &[Sample], top: f64, title: &str, series: &[Series<'_>]) -> io::Result<()> {
    let heights = ticks(series.iter().flat_map(|(.., value)| samples.iter().map(value)).fold(0.0, f64::max));
    let x = |frame: f64| LEFT + frame / samples.len() as f64 * WIDTH;
    let y = |value: f64| top + HEIGHT * (1.0 - value / heights[heights.len() - 1]);
    writeln!(out, r#"<text x="{LEFT}" y="{}" font-weight="bold">{title}</text>"#, top - 14.0)?;
    for &tick in &heights {
        writeln!(out, r##"<path d="M{LEFT} {:.1}h{WIDTH}" stroke="#ddd"/>"##, y(tick))?;
        writeln!(out, r#"<text x="{}" y="{:.1}" text-anchor="end">{tick}</text>"#, LEFT - 6.0, y(tick) + 4.0)?;
    }
    for tick in ticks(samples.len() as f64).into_iter().filter(|&tick| tick <= samples.len() as f64) {
        writeln!(out, r#"<text x="{:.1}" y="{}" text-anchor="middle">{tick}</text>"#, x(tick), top + HEIGHT + 18.0)?;
    }
    // Where frames outnumber pixels, each point is the greatest of its frames, so that no spike is lost.
    let frames_per_point = samples.len().div_ceil(2 * WIDTH as usize);
    for (index, (name, color, value)) in (0..).zip(series) {
        writeln!(out, r#"<text x="{}" y="{}" fill="{color}">{name}</text>"#, 260 + 150 * index, top - 14.0)?;
        write!(out, r#"<polyline fill="none" stroke="{color}" points=""#)?;
        for (point, frames) in samples.chunks(frames_per_point).enumerate() {
            let most = frames.iter().map(value).fold(0.0, f64::max);
            write!(out, "{:.1},{:.1} ", x((point * frames_per_point) as f64), y(most))?;
        }
        writeln!(out, r#""/>"#)?;
    }
    Ok(())
}
