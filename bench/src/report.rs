//! The results as tables and files.

use std::fs;
use std::path::Path;

use anyhow::Result;
use comfy_table::{Row, Table, presets};

use crate::workload::LAYOUTS;
use crate::{BUILTIN, CONTENDERS, LIBCUDACXX, Measurement, aims, chart};

/// Writes the three files, and returns the text of `bench.md`.
pub fn write(folder: &Path, card: &str, measurements: &[Measurement]) -> Result<String> {
    let text = format!(
        "{card}\n\n\
         Speed-up by number of cells: the built-in's time / libcu++'s time, each divided by ours. Above 1, ours is faster.\n\
         The spread is the row's widest interquartile range.\n\n{}\n\n{}\n",
        ratios(measurements),
        aims::summary(measurements)
    );
    fs::write(folder.join("bench.md"), &text)?;
    write_times(&folder.join("bench.csv"), measurements)?;
    chart::draw(&folder.join("bench.svg"), card, measurements)?;
    Ok(text)
}

pub fn table(header: impl Into<Row>) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(header);
    table
}

/// Each kernel's measurements.
pub fn by_kernel(measurements: &[Measurement]) -> impl Iterator<Item = &[Measurement]> {
    measurements.chunk_by(|a, b| a.kernel == b.kernel)
}

fn ratios(measurements: &[Measurement]) -> Table {
    let mut ratios = table([&["kernel"][..], &LAYOUTS, &["spread"]].concat());
    for row in by_kernel(measurements) {
        let cells = LAYOUTS.map(|layout| {
            let Some(measurement) = row.iter().find(|m| m.layout == layout) else {
                return String::new();
            };
            let speed_up = |peer| measurement.speed_up(peer).map_or("-".to_owned(), |ratio| format!("{ratio:.2}"));
            format!("{} / {}", speed_up(BUILTIN), speed_up(LIBCUDACXX))
        });
        let timings = row.iter().flat_map(|m| m.timings).flatten();
        let spread = timings.map(|timing| timing.spread).fold(0.0, f64::max);
        ratios.add_row([&[row[0].kernel.to_owned()][..], &cells, &[format!("{:.1}%", spread * 100.0)]].concat());
    }
    ratios
}

fn write_times(file: &Path, measurements: &[Measurement]) -> Result<()> {
    let mut csv = csv::Writer::from_path(file)?;
    csv.write_record(["kernel", "cells", "operations", "written with", "median us", "spread", "repeats"])?;
    for m in measurements {
        for (contender, timing) in CONTENDERS.into_iter().zip(m.timings) {
            if let Some(timing) = timing {
                let (median, spread) = (format!("{:.2}", timing.median), format!("{:.4}", timing.spread));
                csv.serialize((m.kernel, m.layout, m.operations, contender, median, spread, timing.repeats))?;
            }
        }
    }
    Ok(csv.flush()?)
}

#[test]
fn ratios_are_the_peers_times_over_ours() -> Result<()> {
    use crate::timing::Timing;
    use crate::workload::{FEW, ONE};

    let measurement = |kernel, layout, times: [Option<f64>; 3]| Measurement {
        kernel,
        layout,
        operations: 1 << 20,
        timings: times.map(|time| time.map(|time| Timing::of(vec![time]))),
    };
    let measurements = [
        measurement("inc_u32_used", ONE, [Some(100.0), Some(99.0), None]),
        measurement("inc_u32_used", FEW, [Some(100.0), Some(90.0), None]),
        measurement("atomic_max_f32_used", FEW, [Some(10.0), Some(20.0), Some(60.0)]),
        measurement("atomic_or_u8_used", FEW, [Some(10.0), Some(60.0), Some(20.0)]),
    ];
    let folder = tempfile::tempdir()?;
    let text = write(folder.path(), "a card", &measurements)?.replace(' ', "");
    for row in [
        "|inc_u32_used|0.99/-|0.90/-||||0.0%|",
        "|atomic_max_f32_used||2.00/6.00||||0.0%|",
        "|everynativeop|built-in|0.98|0.90to0.99,median0.99|1of2|",
        "|f32`fetch_max`,32cells|libcu++|5.00|6.00|yes|",
        "|u8`fetch_or`,32cells|libcu++|5.00|2.00|no|",
    ] {
        assert!(text.contains(row), "no {row} in\n{text}");
    }
    let read = |name| fs::read_to_string(folder.path().join(name));
    assert!(read("bench.csv")?.contains("\natomic_or_u8_used,32,1048576,libcu++,20.00,0.0000,1\n"));
    assert!(read("bench.svg")?.contains("fetch_max"));
    Ok(())
}
