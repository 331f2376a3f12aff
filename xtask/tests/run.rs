//! `cargo xtask run`, as a user calls it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use example_runner::EXAMPLES;
use toolchain::Toolchain;

fn xtask() -> Command {
    Command::new(env!("CARGO_BIN_EXE_xtask"))
}

/// On the simulator, so that the outcome is the same on every machine.
fn run(arguments: &[&str]) -> Output {
    xtask().args(["run", "--simulate"]).args(arguments).output().unwrap()
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_refused(output: Output, phrases: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{message}");
    assert_eq!(message.matches("error:").count(), 1, "{message}");
    assert_mentions(&message, phrases);
}

#[track_caller]
fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

/// The rows of the table of counts.
fn counts(report: &str) -> Vec<(u8, usize)> {
    let row = |line: &str| {
        let byte = u8::from_str_radix(line.strip_prefix("0x")?.get(..2)?, 16).ok()?;
        Some((byte, line.rsplit(' ').next()?.parse().ok()?))
    };
    report.lines().filter_map(row).collect()
}

#[test]
fn the_bytes_of_a_real_file_are_counted_on_the_best_device() {
    let path = toolchain::workspace_root().join("LICENSE-APACHE");
    let bytes = fs::read(&path).unwrap();
    let expected = (0..=u8::MAX).map(|value| (value, bytes.iter().filter(|&&byte| byte == value).count()));
    let expected: Vec<_> = expected.filter(|&(_, count)| count > 0).collect();

    let report = printed(xtask().args(["run", "histogram"]).arg(&path).output().unwrap());
    assert_eq!(counts(&report), expected);
    let device = format!("Ran on {}", launch::Device::open(!launch::driver::has_gpu()).unwrap());
    assert_mentions(&report, &[&device, &format!("{} bytes match", bytes.len())]);
}

#[test]
fn an_empty_file_has_no_counts() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let report = printed(run(&["histogram", file.path().to_str().unwrap()]));
    assert_eq!(counts(&report), []);
    assert_mentions(&report, &["the counts of 0 bytes match"]);
}

#[test]
fn a_file_of_several_pieces_gives_one_output_on_any_number_of_cores() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [vec![b'a'; 16 << 20], vec![b'b'; 7]].concat()).unwrap();
    let [one, three] = ["1", "3"].map(|cores| {
        let mut command = xtask();
        command.args(["run", "histogram", "--seeds", "3"]).arg(file.path()).env("RAYON_NUM_THREADS", cores);
        printed(command.output().unwrap())
    });
    assert_eq!(counts(&one), [(b'a', 16 << 20), (b'b', 7)]);
    assert_eq!(one, three);
}

/// The run itself fails unless the exact sum has the same bits in every launch of every seed.
#[test]
fn an_f32_total_varies_where_an_exact_sum_does_not() {
    let report = printed(run(&["loss", "--seeds", "4"]));
    let totals = report.split_once("the f32 cell gave [").and_then(|(_, rest)| rest.split_once(']')).unwrap().0;
    assert!(totals.split(", ").count() > 1, "{report}");
}

#[test]
fn bad_input_gets_one_error() {
    assert_refused(run(&["histogram", "no-such-file"]), &["cannot open no-such-file"]);
    assert_refused(run(&["histogram", "src"]), &["src is a folder"]);
    assert_refused(run(&["histogram", "--sm", "91"]), &["sm_91", "sm_90a"]);
    assert_refused(run(&["histogram", "--sm", "110"]), &["ptxas does not know sm_110"]);
    assert_refused(run(&["histogram", "--seeds", "0"]), &["--seeds", "1.."]);
    assert_refused(run(&["histgram"]), &["histgram", "histogram, scatter-add"]);
    assert_refused(run(&["work-queue", "--sm", "60"]), &["needs sm_70 or newer"]);
    assert_refused(run(&["openmp", "Cargo.toml"]), &["only `histogram` reads a file"]);
}

/// Runs with a cache that has no pinned environment, and with only `path` to find programs in.
fn without_conda(path: &[PathBuf], arguments: &[&str]) -> Output {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache-without-conda");
    let mut command = xtask();
    command.env("PATH", env::join_paths(path).unwrap()).env("XDG_CACHE_HOME", cache);
    command.env_remove("CUDA_PATH").args(arguments).output().unwrap()
}

#[test]
fn with_no_tools_one_message_says_what_to_install() {
    assert_refused(without_conda(&[], &["run", "--simulate", "histogram"]), &["micromamba", "rustup", "CUDA_PATH"]);
}

#[test]
fn without_conda_only_run_takes_installed_tools() {
    let mut path = vec![Toolchain::pinned().unwrap().rust_bin().to_owned()];
    let has_no_conda =
        |folder: &PathBuf| ["micromamba", "mamba", "conda"].iter().all(|name| !folder.join(name).exists());
    path.extend(env::split_paths(&env::var_os("PATH").unwrap()).filter(has_no_conda));

    assert_mentions(&printed(without_conda(&path, &["run", "--simulate", "histogram"])), &["match a plain loop"]);
    assert_refused(without_conda(&path, &["env"]), &["install micromamba, mamba or conda"]);
}

/// What an example is there to show, spelt as in the PTX manual.
fn instructions(example: &str, target: &str) -> &'static [&'static str] {
    match (example, target) {
        ("histogram", _) => &["red.relaxed.cta.shared.add.u32", "red.relaxed.gpu.global.add.u64"],
        ("scatter-add", "sm_90") => &["global.add.f32", "global.add.noftz.bf16x2"],
        ("scatter-add", _) => &["global.add.f32", "global.cas.b32"],
        ("hash-table", _) => &["global.cas.b64"],
        ("hash-table-128", _) => &["atom.relaxed.gpu.global.cas.b128"],
        ("shortest-paths", _) => &["global.min.s32"],
        ("work-queue", _) => &["ld.acquire.gpu", "st.release.gpu", "st.release.sys", "nanosleep"],
        ("reduction", _) => &["atom.acq_rel.gpu.global.inc.u32"],
        ("openmp", "sm_35") => &["atom.inc.u32", "atom.exch.b64", "membar.cta", "membar.gl", "membar.sys"],
        ("openmp", _) => &["atom.acquire.gpu.inc.u32", "fence.sc.cta", "fence.sc.gpu", "fence.sc.sys"],
        ("prefix-sum", _) => &["ld.relaxed.gpu.global.b64", "st.relaxed.gpu.global.b64"],
        ("loss", _) => &["global.add.u64", "global.add.f32"],
        ("cluster-histogram", _) => &["red.async.relaxed.cluster", "mbarrier.arrive.expect_tx", "mbarrier.try_wait"],
        ("breadth-first", _) => &["barrier.sync", "atom.release.gpu.global.add.u64", "ld.acquire.gpu"],
        ("union-find", _) => &["global.cas.b32"],
        ("radix-sort", _) => &["match.any.sync", "shfl.sync.up", "ld.relaxed.gpu.global.b32"],
        ("mailbox" | "all-reduce", _) => &["ld.acquire.sys", "st.release.sys"],
        _ => panic!("list the instructions of {example}"),
    }
}

#[test]
fn every_example_builds_assembles_and_runs_for_its_targets() {
    for example in EXAMPLES {
        for target in example.targets {
            let report = printed(run(&[example.name, "--sm", target, "--seeds", "2"]));
            let built = format!("Built for {target} ");
            assert_mentions(&report, &[&built, "Ran on the simulator: ", "none of 2 seeds had a fault"]);
            assert_mentions(&report, instructions(example.name, target));
        }
    }
}
