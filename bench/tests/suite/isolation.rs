//! A kernel that is wrong, faults or hangs loses only its own cases.

use anyhow::Result;
use bench::Ptx;

use crate::simulate;

/// Right where every operand is 1,000, as for `inc_u32` and `dec_u32`.
fn right(op: &str) -> String {
    format!(
        "mov.u32 i, %ctaid.x; mov.u32 n, %tid.x; mad.lo.u32 i, i, 256, n; ld.param.u32 n, [last]; and.b32 i, i, n;
         ld.param.u64 key, [keys]; mad.wide.u32 key, i, 4, key; ld.u32 n, [key]; mad.wide.u32 cell, n, 4, cell;
         red.{op}.u32 [cell], 1000;"
    )
}

const WILD_STORE: &str = "mov.u64 cell, 8; st.u32 [cell], 1;";
const DEADLOCK: &str = "again: ld.relaxed.gpu.u32 n, [cell]; setp.eq.u32 p, n, 0; @p bra again;";
/// It keeps changing memory, so only the clock can tell that it will not end.
const ENDLESS: &str = "again: red.add.u32 [cell], 1; bra again;";

/// A module with a kernel for each name and body.
fn module(kernels: &[(&str, &str)]) -> String {
    let kernel = |(name, body): &(&str, &str)| {
        format!(
            ".entry {name}(.param .u64 cells, .param .u64 keys, .param .u64 values, .param .u64 out,
                           .param .u32 len, .param .u32 last) {{
                .reg .u64 cell, key; .reg .u32 i, n; .reg .pred p; ld.param.u64 cell, [cells]; {body} ret;
            }}\n"
        )
    };
    ".version 7.0 .target sm_70 .address_size 64\n".to_owned() + &kernels.iter().map(kernel).collect::<String>()
}

#[test]
fn each_failure_is_pinned_on_its_case_and_the_rest_run() -> Result<()> {
    let (inc, dec) = (right("inc"), right("dec"));
    let ours = module(&[
        ("add_u32_unused", WILD_STORE),
        ("sub_u32_unused", DEADLOCK),
        ("inc_u32_unused", &inc),
        ("dec_u32_unused", &dec),
        ("sync_grid", ENDLESS),
    ]);
    let builtin = module(&[("inc_u32_unused", &inc), ("dec_u32_unused", &inc)]);
    let run = simulate(&Ptx([ours, builtin, module(&[])]), 1, 4)?;
    assert!(run.verdict.is_err_and(|error| error.to_string().starts_with("16 checks")), "{}", run.report);

    let (tables, failures) = run.report.split_once("FAILED").unwrap_or_default();
    for (kernel, count, cause) in [
        ("add_u32_unused", 5, "nvptx-atomics: address: "),
        ("sub_u32_unused", 5, "hang: "),
        ("dec_u32_unused", 5, "built-in: cell 0: "),
        ("sync_grid", 1, "not ended after 4s"),
    ] {
        let named = |failure: &&str| failure.trim_start().starts_with(kernel) && failure.contains(cause);
        assert_eq!(failures.split("FAILED").filter(named).count(), count, "{kernel} in {}", run.report);
    }
    assert_eq!(tables.matches("1.00 / 1.00 / -").count(), 5, "{tables}");
    assert_eq!(run.csv.matches("\ninc_u32_unused,").count(), 10, "{}", run.csv);
    assert_eq!(run.log.matches("FAILED").count(), 16);
    Ok(())
}
