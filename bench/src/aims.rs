//! The speeds that the project aims for on an H100, and how a run compares.

use comfy_table::Table;

use crate::report::table;
use crate::workload::{FEW, IN_ORDER, LAYOUTS, ONE, SCATTERED};
use crate::{BUILTIN, CONTENDERS, LIBCUDACXX, Measurement};

struct Aim {
    work: &'static str,
    covers: fn(&str) -> bool,
    layouts: &'static [&'static str],
    peer: usize,
    speed_up: f64,
}

fn is_native(kernel: &str) -> bool {
    !kernel.starts_with("atomic_") && !kernel.starts_with("warp_")
}

#[rustfmt::skip]
const AIMS: &[Aim] = &[
    Aim { work: "every native op",                    covers: is_native,                           layouts: &LAYOUTS,               peer: BUILTIN,    speed_up: 1.0 / 1.02 },
    Aim { work: "f32 `fetch_max`, 32 cells",          covers: |k| k == "atomic_max_f32_used",      layouts: &[FEW],                 peer: LIBCUDACXX, speed_up: 5.0 },
    Aim { work: "u8 `fetch_or`, 32 cells",            covers: |k| k == "atomic_or_u8_used",        layouts: &[FEW],                 peer: LIBCUDACXX, speed_up: 5.0 },
    Aim { work: "f32 `warp::store_add`, one cell",    covers: |k| k == "warp_add_f32_unused",      layouts: &[ONE],                 peer: BUILTIN,    speed_up: 10.0 },
    Aim { work: "`warp::store_add`, no cell shared",  covers: |k| k.starts_with("warp_add") && k.ends_with("_unused"),
                                                                                                   layouts: &[IN_ORDER, SCATTERED], peer: BUILTIN,    speed_up: 1.0 / 1.3 },
    Aim { work: "the same, 16 adds for each thread",  covers: |k| k == "warp_burst_f32_unused",    layouts: &[IN_ORDER, SCATTERED], peer: BUILTIN,    speed_up: 1.0 / 1.3 },
];

/// A row for each aim that has measurements.
pub fn summary(measurements: &[Measurement]) -> Table {
    let mut summary = table(["work", "against", "aim", "measured", "reached"]);
    for aim in AIMS {
        let covered = measurements.iter().filter(|m| (aim.covers)(m.kernel) && aim.layouts.contains(&m.layout));
        let mut ratios: Vec<f64> = covered.filter_map(|m| m.speed_up(aim.peer)).collect();
        ratios.sort_by(f64::total_cmp);
        let reached = ratios.iter().filter(|&&ratio| ratio >= aim.speed_up).count();
        let (measured, reached) = match ratios[..] {
            [] => continue,
            [only] => (format!("{only:.2}"), if reached == 1 { "yes" } else { "no" }.to_owned()),
            [least, .., most] => (
                format!("{least:.2} to {most:.2}, median {:.2}", ratios[ratios.len() / 2]),
                format!("{reached} of {}", ratios.len()),
            ),
        };
        summary.add_row([aim.work, CONTENDERS[aim.peer], &format!("{:.2}", aim.speed_up), &measured, &reached]);
    }
    summary
}
