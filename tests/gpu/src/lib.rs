//! Checks every form, method and ordering of nvptx-atomics on a GPU.
//!
//! `gpu-cases` lists the cases and writes their kernels, and [`ptx::build`] compiles those with the tool chain. [`run`]
//! needs only a driver: it makes jobs (`batch`), launches them (`calls`), and judges the results (`verify`) by plain
//! arithmetic (`model`).

mod batch;
mod calls;
mod litmus;
mod model;
mod multicast;
pub mod ptx;
mod report;
mod values;
mod verify;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gpu_cases::Module;
use launch::{Device, Gpu, Program};
use rayon::prelude::*;

pub use report::Report;

/// Check every form, method and ordering on the GPU
#[derive(clap::Parser, Default)]
pub struct Options {
    /// Run only the modules whose name contains this, such as `sm_60`, `warp` or `sm_90/litmus`
    pub filter: Option<String>,
}

impl Options {
    /// The chosen modules, for a GPU of this compute capability: 90 for 9.0.
    pub fn plan(&self, capability: u32) -> Result<Vec<Module>> {
        let (mut plan, filter) = (gpu_cases::for_gpu(capability), self.filter.as_deref().unwrap_or(""));
        let names = Vec::from_iter(plan.iter().map(|module| module.name.clone())).join(", ");
        plan.retain(|module| module.name.contains(filter));
        ensure!(!plan.is_empty(), "no module's name contains `{filter}`; the names are {names}");
        Ok(plan)
    }
}

/// A plan's kernels, compiled for the host, by name. A GPU needs none.
#[derive(Clone, Copy, Default)]
pub struct HostKernels {
    pub calls: &'static [(&'static str, gpu_kernels::harness::Kernel)],
    pub litmus: &'static [(&'static str, gpu_kernels::litmus::Kernel)],
}

/// Runs `plan`, which was made for `capability`, and prints what ran and what did not. A failure is an error.
///
/// # Safety
/// `ptx` is what [`ptx::build`] gave for `plan`.
pub unsafe fn run(gpu: &Gpu, capability: u32, plan: &[Module], ptx: &[String]) -> Result<()> {
    let (device, start) = (Device::Gpu(gpu.clone()), Instant::now());
    let reports = plan.par_iter().zip(ptx).with_max_len(1).map(|(module, ptx)| {
        // SAFETY: the caller's contract.
        let report = unsafe { check(&device, module, ptx, HostKernels::default()) };
        eprintln!("{:>4} s  {}: {} failed", start.elapsed().as_secs(), module.name, report.failures.len());
        report
    });
    let report = reports.reduce(Report::default, Report::merge);
    println!("Conformance on {gpu}\n\n{report}");

    let target = gpu_cases::newest_target(capability);
    let is_run = |module: &&Module| module.target == target;
    let cases = plan.iter().filter(is_run).flat_map(|module| &module.kernels).flat_map(|kernel| &kernel.cases);
    println!("Forms with a case on {}: {}. Not run:", target.0, cases.filter(|case| case.native).count());
    for ((instruction, reason), forms) in gpu_cases::left_out(target) {
        println!("{forms:>6} of {instruction}: {reason}");
    }
    match multicast::probe(gpu) {
        Ok(()) => println!("This GPU can create a multicast object, but the suite does not map one."),
        Err(error) => println!("There is no multicast object: {error:#}."),
    }
    let failures = report.failures.len();
    ensure!(failures == 0, "{failures} conformance checks failed");
    println!("\nAll {} runs passed.", report.runs());
    Ok(())
}

/// Runs one module. What stops it early is one more failure.
///
/// # Safety
/// `ptx` on a GPU, and `host` on the host, was built from `module`.
pub unsafe fn check(device: &Device, module: &Module, ptx: &str, host: HostKernels) -> Report {
    let mut report = Report::default();
    let finished = device.load(ptx).and_then(|program| {
        let loaded = Loaded { device, module, program, host };
        // SAFETY: the caller's contract.
        unsafe {
            module.kernels.iter().try_for_each(|kernel| calls::check(&loaded, kernel, &mut report))?;
            module.litmus.iter().try_for_each(|test| litmus::check(&loaded, test, &mut report))
        }
    });
    report.failures.extend(finished.err().map(|error| format!("{} stopped: {error:#}", module.name)));
    report
}

/// A module that is ready to run.
struct Loaded<'a> {
    device: &'a Device,
    module: &'a Module,
    program: Program,
    host: HostKernels,
}

impl Loaded<'_> {
    /// The host's twin of the kernel `name`. A GPU never calls it, and gets `unused`.
    fn twin<K: Copy>(&self, kernels: &[(&str, K)], name: &str, unused: K) -> Result<K> {
        let found = kernels.iter().find(|kernel| kernel.0 == name).map(|kernel| kernel.1);
        let is_gpu = matches!(self.device, Device::Gpu(_));
        found.or(is_gpu.then_some(unused)).with_context(|| format!("the host has no kernel `{name}`"))
    }
}
