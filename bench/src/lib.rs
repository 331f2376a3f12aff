//! Races nvptx-atomics against CUDA's built-ins and libcu++ on a GPU.
//!
//! [`Ptx::build`] needs the tool chain. [`run`] needs only a driver, which compiles all three texts.

mod aims;
mod cases;
mod chart;
mod model;
mod ptx;
mod report;
mod timing;
mod verify;
mod workload;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bench_kernels::Kernel;
use launch::{Device, Gpu, Program};

pub use ptx::Ptx;
use timing::Timing;
use workload::{Layout, Workload};

/// The three ways in which each kernel is written, in the order of every array of three here.
const CONTENDERS: [&str; 3] = ["nvptx-atomics", "built-in", "libcu++"];
const OURS: usize = 0;
const BUILTIN: usize = 1;
const LIBCUDACXX: usize = 2;

/// Time this crate, CUDA's built-ins and libcu++ on the GPU
#[derive(clap::Parser)]
pub struct Options {
    /// Run only the kernels whose name contains this, such as `warp` or `max_f32`
    pub filter: Option<String>,
    /// The folder for bench.md, bench.csv and bench.svg
    #[arg(long, default_value = "target/bench")]
    pub out: PathBuf,
}

/// One kernel in one layout.
struct Measurement {
    kernel: &'static str,
    layout: &'static str,
    operations: usize,
    /// `None` where a peer lacks the operation.
    timings: [Option<Timing>; 3],
}

impl Measurement {
    /// A peer's time divided by ours.
    fn speed_up(&self, peer: usize) -> Option<f64> {
        Some(self.timings[peer]?.median / self.timings[OURS]?.median)
    }
}

/// Checks and times the kernels of `ptx`, prints the tables, and writes them with a chart to `options.out`.
///
/// A wrong result is an error. A missed aim is only reported.
///
/// # Safety
/// `ptx` must be what [`Ptx::build`] gave.
pub unsafe fn run(gpu: &Gpu, ptx: &Ptx, options: &Options) -> Result<()> {
    let names = select(ptx, options.filter.as_deref().unwrap_or(""))?;
    let out = &options.out;
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    eprintln!("Timing {} kernels on {gpu}", names.len());

    let device = Device::Gpu(gpu.clone());
    let programs = ptx.texts().map(|text| device.load(text));
    let programs: Vec<_> = programs.into_iter().collect::<Result<_>>()?;
    let mut measurements = Vec::new();
    let wanted = |kernel: &Kernel| names.contains(&kernel.name);
    workload::for_each(&device, &Layout::all(1 << 22, 1 << 20), wanted, |workload, layout| {
        measurements.push(Measurement {
            kernel: workload.kernel.name,
            layout: layout.name,
            operations: workload.operations(),
            // SAFETY: the caller's contract.
            timings: unsafe { measure(gpu, &programs, workload) }?,
        });
        Ok(())
    })?;

    print!("{}", report::write(out, &gpu.to_string(), &measurements)?);
    eprintln!("Wrote bench.md, bench.csv and bench.svg to {}", out.display());
    Ok(())
}

/// Runs and checks every case of ours at a small size on the simulator.
pub fn check_on_simulator(ptx: &Ptx) -> Result<()> {
    let device = Device::simulator(0);
    let program = device.load(&ptx.ours)?;
    let mut layouts = Layout::all(bench_kernels::BLOCK * bench_kernels::TILE, 16);
    layouts.retain(|layout| layout.name == workload::FEW);
    // SAFETY: the simulator runs any PTX safely.
    workload::for_each(&device, &layouts, |_| true, |workload, _| unsafe { workload.verify(&program) })
}

/// The name of every kernel that has a case.
pub fn kernel_names() -> Vec<&'static str> {
    let kernels = cases::all().into_iter().flat_map(|case| case.kernels);
    kernels.map(|kernel| kernel.name).collect()
}

/// The kernels that match `filter`, less those that the PTX's target is too old for.
fn select(ptx: &Ptx, filter: &str) -> Result<Vec<&'static str>> {
    let mut names = kernel_names();
    names.retain(|name| ptx.ours.contains(&format!(".entry {name}(")));
    let matching: Vec<_> = names.iter().copied().filter(|name| name.contains(filter)).collect();
    ensure!(!matching.is_empty(), "no kernel's name contains `{filter}`; the names are {}", names.join(", "));
    Ok(matching)
}

/// # Safety
/// `programs` must be the three contenders, loaded on `gpu`.
unsafe fn measure(gpu: &Gpu, programs: &[Program], workload: &Workload) -> Result<[Option<Timing>; 3]> {
    let (mut entrants, mut kernels) = (Vec::new(), Vec::new());
    for (contender, program) in programs.iter().enumerate() {
        if let Program::Gpu(module) = program
            && let Ok(kernel) = module.kernel(workload.kernel.name)
        {
            // SAFETY: the caller's contract.
            unsafe { workload.verify(program) }.context(CONTENDERS[contender])?;
            entrants.push(contender);
            kernels.push(kernel);
        }
    }
    let mut timings = [None; 3];
    // SAFETY: each kernel has the workload's name.
    for (contender, timing) in entrants.into_iter().zip(unsafe { timing::race(gpu, workload, &kernels) }?) {
        timings[contender] = Some(timing);
    }
    Ok(timings)
}
