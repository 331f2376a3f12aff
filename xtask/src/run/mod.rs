//! `cargo xtask run`

mod trials;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use example_runner::{EXAMPLES, Example, KERNELS, histogram};
use launch::Device;
use nvptx_atomics_spec::Table;
use toolchain::{Target, Toolchain};

use trials::Trials;

/// Build an example, run it on the GPU or else on the simulator, and check its result
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(EXAMPLES.iter().map(|example| example.name)))]
    example: String,
    /// For `histogram`, the file whose bytes to count [default: seeded bytes]
    file: Option<PathBuf>,
    /// The target, such as 80 or 90a [default: the GPU's own, or 90]
    #[arg(long, value_name = "NN", value_parser = Target::from_flag)]
    sm: Option<Target>,
    /// Run on the simulator even if there is a GPU
    #[arg(long)]
    simulate: bool,
    /// Run on the simulator under this many schedules, on every core [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    seeds: Option<u64>,
}

pub fn run(args: Args) -> Result<()> {
    let example = Example::named(&args.example).expect("clap has checked the name");
    let name = example.name;
    ensure!(args.file.is_none() || name == "histogram", "only `histogram` reads a file; `{name}` makes its own input");
    let file = args.file.as_deref().map(open).transpose()?;
    let is_asked = args.simulate || args.seeds.is_some();
    let device = Device::open(is_asked || !launch::driver::has_gpu())?;
    let target = choose_target(example, args.sm, &device)?;

    let tools = Toolchain::pinned_or_installed()?;
    eprintln!("Building `{name}` for {}", target.name());
    let ptx = tools.build_with_lines(KERNELS, &[example.feature], &target)?;
    let cubin = tools.assemble(&ptx, target.name())?;
    let (major, minor) = (target.ptx() / 10, target.ptx() % 10);
    println!("Built for {} and PTX {major}.{minor}; ptxas made a cubin of {} bytes.", target.name(), cubin.len());
    print_instructions(&ptx);

    let trials = Trials { device: &device, seeds: args.seeds.unwrap_or(1) };
    let verdict = match file {
        Some(file) => count_bytes(&trials, &ptx, file)?,
        // SAFETY: the PTX is this example's.
        None => trials.run(&trials.bar(Some(1))?, 1, |device| unsafe { example.run(device, &ptx) })?,
    };
    let (reason, faults) = match trials.seeds {
        _ if !device.card.is_simulated => ("", String::new()),
        1 => (if is_asked { "" } else { ", as no GPU was found" }, ", and there was no fault".to_owned()),
        seeds => ("", format!(", and none of {seeds} seeds had a fault")),
    };
    println!("\nRan on {device}{reason}: {verdict}{faults}.");
    Ok(())
}

fn open(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    File::open(path).with_context(|| format!("cannot open {}", path.display()))
}

fn choose_target(example: &Example, asked: Option<Target>, device: &Device) -> Result<Target> {
    let capability = device.card.capability;
    let is_plain = |target: &Target| target.name().ends_with(char::is_numeric);
    let fits = |target: &Target| is_plain(target) && target.assembles() && target.runs_on_gpu(capability);
    let target = asked.or_else(|| Target::all().rfind(fits));
    let target = target.with_context(|| format!("no target runs on {device}"))?;
    let (name, oldest) = (target.name(), example.targets[0]);
    let runs = device.card.is_simulated || target.runs_on_gpu(capability);
    ensure!(runs, "{device} cannot run code for {name}; build for sm_{capability} or older");
    let is_new_enough = Table::builtin().target(oldest).is_ok_and(|oldest| oldest.runs_on(name));
    ensure!(is_new_enough, "`{}` needs {oldest} or newer, and the target is {name}", example.name);
    ensure!(target.assembles(), "the pinned ptxas does not know {name}; choose an older target, which that GPU runs");
    Ok(target.with_ptx(example.ptx))
}

/// Prints, for each kernel, the table's public instructions that its inline assembly uses.
fn print_instructions(ptx: &str) {
    let stem = |text: &str| text.split(['.', '$', ' ', ';']).next().map(str::to_owned);
    let public = Table::builtin().instructions().iter().filter(|instruction| !instruction.is_internal());
    // A read of a special register is a `mov`, as much else is.
    let public = public.filter(|instruction| !instruction.template.starts_with("mov."));
    let stems: Vec<_> = public.flat_map(|instruction| [stem(&instruction.template), stem(&instruction.path)]).collect();

    for kernel in ptx.split(".entry ").skip(1) {
        let blocks = kernel.split("// begin inline asm").skip(1);
        let assembly = blocks.filter_map(|block| block.split("// end inline asm").next());
        let mut uses = BTreeMap::<_, u32>::new();
        for word in assembly.flat_map(|text| text.split([' ', '\t', '\n', ';', '{'])) {
            if word.find('.') > Some(0) && stems.contains(&stem(word)) {
                *uses.entry(word).or_default() += 1;
            }
        }
        println!("\nKernel `{}`:", kernel.split('(').next().unwrap_or_default());
        for (opcode, count) in uses {
            println!("{count:>4} × {opcode}");
        }
    }
}

/// A piece at a time, so that the file may be larger than memory.
fn count_bytes(trials: &Trials<'_>, ptx: &str, file: File) -> Result<String> {
    let piece_len: u64 = trials.device.scale(64 << 20, 16 << 20);
    let bar = trials.bar(Some(file.metadata()?.len()).filter(|&len| len > 0))?;
    let (mut counts, mut piece) = ([0; 256], Vec::new());
    loop {
        piece.clear();
        let len = (&file).take(piece_len).read_to_end(&mut piece).context("cannot read the input")? as u64;
        // SAFETY: only the histogram takes a file, so the PTX is its own.
        let more = trials.run(&bar, len, |device| unsafe { histogram::count(device, &device.load(ptx)?, &piece) })?;
        counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
        if len < piece_len {
            break;
        }
    }
    drop(bar);
    println!("\n{:<9} {:>12}", "byte", "count");
    for (byte, count) in (0..=u8::MAX).zip(&counts).filter(|(_, count)| **count > 0) {
        let shown = if byte.is_ascii() { byte.escape_ascii().to_string() } else { String::new() };
        println!("{byte:#04x} {shown:<4} {count:>12}");
    }
    Ok(format!("the counts of {} bytes match a plain loop", counts.iter().sum::<u64>()))
}
