//! The commands behind `cargo xtask`.

mod build_time;
mod clippy;
mod driver;
mod explain;
mod run;
mod sass;
mod test;
mod workspace;

use std::path::{self, PathBuf};
use std::process::ExitCode;

use clap::{Parser, value_parser};
use launch::campaign::Options;
use toolchain::{Target, Toolchain, workspace_root};

/// Builds, runs, tests and measures nvptx-atomics.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    Run(run::Args),
    Explain(explain::Args),
    /// Run every test with the pinned tool chain. No GPU is needed
    Test,
    /// Run clippy, with warnings denied, on the code that only a device build compiles
    Clippy,
    /// Compare the machine code of this crate with that of CUDA C++
    Sass {
        /// Also list the code of the operations whose name contains this, such as "f32 max"
        operation: Option<String>,
    },
    /// Check every form, method and ordering by running it
    Gpu(Options),
    /// Time this crate, CUDA's built-ins and libcu++ on the GPU, or count their atomics on the simulator
    Bench(Options),
    /// Pack the conformance suite, the examples and the benchmark as one executable, for a machine with only a driver
    Bundle {
        /// The compute capability of the GPU that will run it, from 70 up: 90 for an H100
        #[arg(long, value_name = "NN", default_value_t = 90, value_parser = value_parser!(u32).range(70..))]
        sm: u32,
        /// The executable to write [default: target/nvptx-atomics-gpu]
        #[arg(long)]
        out: Option<PathBuf>,
    },
    /// Build the simulator as `libcuda.so`, and print its folder, for `LD_LIBRARY_PATH`
    Driver {
        /// Skip the optimiser, for a test
        #[arg(long, hide = true)]
        quick: bool,
    },
    /// Measure `cargo check` of nvptx-atomics once its dependencies are built, beside a build of syn
    BuildTime {
        /// How often to repeat each measurement
        #[arg(long, default_value_t = 5, value_parser = value_parser!(u8).range(1..))]
        runs: u8,
    },
    /// Create the pinned tool chain if need be, and print the folder of its programs
    Env,
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(args) => run::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Test => test::run(),
        Command::Clippy => clippy::run(),
        Command::Sass { operation } => sass::run(operation),
        Command::Gpu(args) => workspace::run_campaign("conformance", &args),
        Command::Bench(args) => workspace::run_campaign("bench", &args),
        Command::Bundle { sm, out } => bundle(sm, out),
        Command::Driver { quick } => driver::run(quick),
        Command::BuildTime { runs } => build_time::run(runs),
        Command::Env => Toolchain::pinned().map(|tools| println!("{}", tools.rust_bin().display())),
    };
    result.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn bundle(sm: u32, out: Option<PathBuf>) -> anyhow::Result<()> {
    Target::new(&format!("sm_{sm}"))?;
    let out = path::absolute(out.unwrap_or_else(|| workspace_root().join("target/nvptx-atomics-gpu")))?;
    workspace::run_optimised(["xtask", "bundle"], ["pack".into(), sm.to_string().into(), out.into()])
}
