//! All of the suite but the launch: its kernels build and assemble, and its cases pass, or fail, on the host.

use conformance::{HostKernels, Options, Report, check, ptx};
use gpu_cases::{Case, Module, Op, Output, Team};
use launch::Device;
use nvptx_atomics_spec::{Order, Table};
use rayon::prelude::*;
use toolchain::Toolchain;

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc, reason = "generated")]
mod host {
    include!(concat!(env!("OUT_DIR"), "/host.rs"));
}

const HOST: HostKernels = HostKernels { calls: host::CALLS, litmus: host::LITMUS };

fn on_host(module: &Module) -> Report {
    // SAFETY: the module's kernels are those of the host's plan, with cases of the same types.
    unsafe { check(&Device::Host, module, "", HOST) }
}

#[test]
fn the_kernels_build_and_assemble() -> anyhow::Result<()> {
    let (tools, plan) = (Toolchain::pinned()?, gpu_cases::for_assembly());
    let texts = ptx::build(&plan)?;
    plan.par_iter().zip(&texts).try_for_each(|(module, ptx)| tools.assemble(ptx, module.target.0).map(drop))
}

#[test]
fn every_case_passes_on_the_host() {
    gpu_cases::for_host().par_iter().for_each(|module| {
        let report = on_host(module);
        let cases = module.kernels.iter().map(|kernel| kernel.cases.len()).sum::<usize>() + module.litmus.len();
        assert!(report.failures.is_empty() && report.runs() >= cases, "{report}");
    });
}

#[test]
fn every_form_of_an_h100_has_a_case_or_a_reason() {
    let (plan, target) = (gpu_cases::for_gpu(90), gpu_cases::newest_target(90));
    let kernels = plan.iter().filter(|module| module.target == target).flat_map(|module| &module.kernels);
    let cases = Vec::from_iter(kernels.flat_map(|kernel| &kernel.cases).filter(|case| case.native));
    let left_out = gpu_cases::left_out(target);
    assert!(left_out.keys().all(|(_, reason)| reason.starts_with("needs ")), "{left_out:?}");

    let every_case = || plan.iter().flat_map(|module| &module.kernels).flat_map(|kernel| &kernel.cases);
    let is_used = |path: &str| every_case().any(|case| case.statement.contains(&format!("{path}(")));
    let paths = Table::builtin().forms().map(|form| form.function.path()).filter(|path| !path.starts_with("internal"));
    let (helpers, others): (Vec<_>, Vec<_>) =
        paths.partition(|path| path.starts_with("createpolicy") || path == "mapa" || path == "warp::sync");
    assert!(helpers.iter().all(|path| path == "mapa" || is_used(path)));
    assert_eq!(cases.len() + left_out.values().sum::<usize>(), others.len());
}

/// The failures of the first case whose name starts so, when it is judged as `edit` describes it.
fn misjudged(name: &str, edit: impl Fn(&mut Case)) -> String {
    let is_named = |case: &Case| case.name.starts_with(name);
    let has_it = |cases: &[Case]| cases.iter().any(is_named);
    let mut plan = gpu_cases::for_host().into_iter();
    let mut module = plan.find(|module| module.kernels.iter().any(|kernel| has_it(&kernel.cases))).unwrap();
    module.kernels.retain(|kernel| has_it(&kernel.cases));
    for case in module.kernels.iter_mut().flat_map(|kernel| &mut kernel.cases) {
        if is_named(case) { edit(case) } else { case.places.clear() }
    }
    on_host(&module).failures.join("\n")
}

#[test]
fn a_call_that_does_something_else_is_caught() {
    let assert_has = |failures: String, part: &str| assert!(failures.contains(part), "no `{part}` in: {failures}");
    assert_eq!(misjudged("atom::umin u32", |_| ()), "");
    assert_has(misjudged("atom::umin u32", |case| case.ty = "i32".parse().unwrap()), "edge values: atom::umin u32");
    assert_has(misjudged("atom::add u64", |case| case.op = Op::Sub), "no order of the calls explains");
    assert_has(misjudged("red::add f32", |case| case.op = Op::Sub), "contention: red::add f32");
    assert_has(misjudged("atom::or u32", |case| case.output = Output::Reloaded), "returned");
    assert_has(misjudged("warp::sync", |case| case.team = Team::Reduction), "the cell holds");
}

#[test]
fn a_forbidden_litmus_outcome_is_a_failure_and_a_control_is_not() {
    /// # Safety
    /// There is room for an outcome.
    unsafe fn stale(
        _: *mut u32,
        _: *mut u32,
        _: *mut u32,
        outcomes: *mut [u32; 2],
        _: *const gpu_kernels::litmus::Layout,
    ) {
        if kernel_support::global_index() == 0 {
            // SAFETY: the caller's contract.
            unsafe { *outcomes = [1, 0] };
        }
    }
    let mut module = gpu_cases::for_host().pop().unwrap();
    module.litmus.truncate(1);
    let host = HostKernels { calls: &[], litmus: &[("litmus_0", stale)] };
    // SAFETY: the kernel meets a litmus test's contract.
    let failures = |module: &Module| unsafe { check(&Device::Host, module, "", host) }.failures;
    assert!(failures(&module)[0].contains("the forbidden outcome"));
    module.litmus[0].orders[1] = Order::Relaxed;
    assert!(failures(&module).is_empty());
}

#[test]
fn an_unknown_filter_lists_the_modules() {
    let error = Options { filter: Some("sm_99".to_owned()) }.plan(90).err().unwrap().to_string();
    assert!(error.contains("`sm_99`") && error.contains("sm_60/litmus"), "{error}");
}
