//! A chart of rate against size, or for batches of the time of a member.

use std::collections::BTreeMap;

use plotters::prelude::*;

use crate::line::Line;

/// Draws a curve for each routine, precision, transposition, tuning and peer, and returns the SVG.
pub fn draw(title: &str, lines: &[Line]) -> Result<String, Box<dyn std::error::Error>> {
    // Copying and filling have no flops.
    let in_bytes = lines.iter().any(|line| line.gflops == 0.0);
    let in_time = lines.iter().all(|line| line.batch > 1);
    let mut curves: BTreeMap<String, Vec<(f64, f64)>> = BTreeMap::new();
    for line in lines {
        let size = line.extent as f64;
        let rate = if in_bytes { line.gbytes_per_second } else { line.gflops };
        // Times span many powers of ten, so the axis has their exponents.
        let height = |slower: f64| match in_time {
            true => (line.seconds * slower * 1e9 / line.batch as f64).log10(),
            false => rate / slower,
        };
        let parts = [Some(line.routine), Some(line.precision), line.transpose.as_deref()];
        let case = Vec::from_iter(parts.into_iter().flatten()).join(" ");
        let tuning = line.tuning.as_deref().unwrap_or("Tessal");
        curves.entry(format!("{case}, {tuning}")).or_default().push((size, height(1.0)));
        if let (Some(peer), Some(ratio)) = (&line.peer, line.ratio) {
            let library = peer.split(' ').next().unwrap_or(peer);
            curves.entry(format!("{case}, {library}")).or_default().push((size, height(ratio)));
        }
    }
    let points = || curves.values().flatten();
    let extremes = |pick: fn(f64, f64) -> f64| {
        points().copied().reduce(|x, y| (pick(x.0, y.0), pick(x.1, y.1))).unwrap_or((1.0, 1.0))
    };
    let (smallest, lowest) = extremes(f64::min);
    let (largest, highest) = extremes(f64::max);
    let (heights, labels, unit) = match (in_time, in_bytes) {
        (true, _) => (
            lowest.floor()..highest.floor() + 1.0,
            (highest.floor() - lowest.floor()) as usize + 2,
            "ns a member",
        ),
        (_, true) => (0.0..highest * 1.1, 11, "GB/s"),
        _ => (0.0..highest * 1.1, 11, "Gflop/s"),
    };

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (900, 560)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(70)
        .build_cartesian_2d((smallest / 1.5..largest * 1.5).log_scale().base(2.0), heights)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_label_formatter(&|size| format!("{size:.0}"))
        .x_desc("largest size")
        .y_labels(labels)
        .y_label_formatter(&|&height| {
            (if in_time { 10f64.powf(height) } else { height } as f32).to_string()
        })
        .y_desc(unit)
        .draw()?;
    for (index, (label, mut points)) in curves.into_iter().enumerate() {
        points.sort_by(|x, y| x.0.total_cmp(&y.0));
        let size = if points.len() > 40 { 0 } else { 3 };
        let style = Palette99::pick(index).filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new(points, style).point_size(size))?
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).background_style(WHITE.mix(0.8)).draw()?;
    area.present()?;
    drop(chart);
    drop(area);
    Ok(svg)
}
