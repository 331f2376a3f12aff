//! Every contender's kernels run on the simulator, with their results checked and their atomics counted.

use std::sync::LazyLock;

use crate::{Run, SM_90, simulate};

static ALL: LazyLock<Run> = LazyLock::new(|| simulate(&SM_90, 2, 120).unwrap());

const OURS: &str = "nvptx-atomics";

/// The atomics and the failed CAS for each operation.
fn work(kernel: &str, cells: &str, contender: &str) -> (f64, f64) {
    let mut reader = csv::Reader::from_reader(ALL.csv.as_bytes());
    let mut rows = reader.deserialize::<(String, String, f64, String, f64, f64, u64)>().map(Result::unwrap);
    let row = rows.find(|row| row.0 == kernel && row.1 == cells && row.3 == contender);
    let (_, _, operations, _, atomics, failed, _) = row.expect(kernel);
    (atomics / operations, failed / operations)
}

#[test]
fn every_kernel_gives_right_results_in_every_layout() {
    assert!(ALL.verdict.is_ok() && !ALL.report.contains("Time ran out"), "{}", ALL.report);
    for name in bench::kernel_names() {
        let rows = [format!("\n{name},"), format!("\nwhole_{name},")];
        assert!(rows.iter().any(|row| ALL.csv.contains(row)), "{name} did not run");
    }
}

#[test]
fn a_native_operation_is_one_atomic_for_all_three() {
    for contender in [OURS, "built-in", "libcu++"] {
        assert_eq!(work("add_u32_used", "32", contender), (1.0, 0.0));
        assert_eq!(work("max_u64_shared_unused", "1024", contender), (1.0, 0.0));
    }
    assert!(ALL.log.contains("add_u32_used, cells: 32: 1.00 / 1.00 / 1.00\n"), "{}", ALL.log);
}

#[test]
fn a_warp_on_one_cell_issues_one_atomic() {
    for kernel in
        ["warp_add_f32_unused", "warp_add_f16x2_unused", "warp_max_u32_unused_rising", "warp_increment_u32_used"]
    {
        assert_eq!(work(kernel, "1", OURS), (1.0 / 32.0, 0.0), "{kernel}");
        assert_eq!(work(kernel, "2^12 scattered", OURS), (1.0, 0.0), "{kernel}");
    }
}

#[test]
fn operands_that_keep_changing_a_cell_cost_a_loop_more_retries_and_us_none() {
    for (random, changing) in
        [("atomic_max_f32_used", "atomic_max_f32_used_rising"), ("atomic_or_u8_used", "atomic_or_and_u8_used")]
    {
        let retries = |kernel| work(kernel, "32", "libcu++").1;
        assert!(retries(changing) > 2.0 * retries(random), "{changing}: {} and {}", retries(changing), retries(random));
        assert_eq!([random, changing].map(|kernel| work(kernel, "32", OURS)), [(1.0, 0.0); 2]);
    }
}

#[test]
fn an_exact_sum_is_measured_at_its_worst() {
    assert_eq!(work("exact_sum_f32_unused", "1024", OURS), (2.0, 0.0));
}
