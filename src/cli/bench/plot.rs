//! A chart of rate against size.

use std::collections::BTreeMap;

use plotters::prelude::*;

use super::line::Line;

/// The SVG of a curve for each routine, precision, transposition, tuning and peer.
pub fn draw(title: &str, lines: &[Line]) -> Result<String, Box<dyn std::error::Error>> {
    // Copying and filling have no flops.
    let in_bytes = lines.iter().any(|line| line.gflops == 0.0);
    let mut curves: BTreeMap<String, Vec<(f64, f64)>> = BTreeMap::new();
    for line in lines {
        let (size, rate) =
            (line.extent as f64, if in_bytes { line.gbytes_per_second } else { line.gflops });
        let parts = [Some(line.routine), Some(line.precision), line.transpose.as_deref()];
        let case = Vec::from_iter(parts.into_iter().flatten()).join(" ");
        let tuning = line.tuning.as_deref().unwrap_or("Tessal");
        curves.entry(format!("{case}, {tuning}")).or_default().push((size, rate));
        if let (Some(peer), Some(ratio)) = (&line.peer, line.ratio) {
            let library = peer.split(' ').next().unwrap_or(peer);
            curves.entry(format!("{case}, {library}")).or_default().push((size, rate / ratio));
        }
    }
    let points = || curves.values().flatten();
    let smallest = points().map(|point| point.0).fold(f64::INFINITY, f64::min);
    let (largest, fastest) =
        points().fold((0.0, 0.0), |most, p| (p.0.max(most.0), p.1.max(most.1)));

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (900, 560)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(70)
        .build_cartesian_2d(
            (smallest / 2.0..largest * 2.0).log_scale().base(2.0),
            0.0..fastest * 1.1,
        )?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_label_formatter(&|size| format!("{size:.0}"))
        .x_desc("largest size")
        .y_desc(if in_bytes { "GB/s" } else { "Gflop/s" })
        .draw()?;
    for (index, (label, mut points)) in curves.into_iter().enumerate() {
        points.sort_by(|x, y| x.0.total_cmp(&y.0));
        let style = Palette99::pick(index).filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new(points, style).point_size(3))?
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
