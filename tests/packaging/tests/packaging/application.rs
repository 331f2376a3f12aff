//! `examples/application` works as a copy outside the checkout, wherever the crates come from.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::Message;
use tempfile::TempDir;
use toolchain::duct::{Expression, cmd};
use toolchain::{Toolchain, capture, workspace_root};

use crate::{PUBLISHED, for_published, user};

/// A copy, in a folder with a space, a comma and accents in its name.
///
/// Its dependencies have `origin` in place of their paths, and its manifest ends with `patches`.
fn copy(origin: &str, patches: &str) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("my application, déjà vu").tempdir()?;
    // The checkout's lock file has versions that are known to work.
    let copy = cmd!("cp", "-R", "Cargo.toml", "build.rs", "src", "kernels", "../../Cargo.lock", folder.path());
    capture(&copy.dir(workspace_root().join("examples/application")))?;

    let manifest = folder.path().join("Cargo.toml");
    let paths = ["intrinsics", "builder", "driver", "kernel"].map(|folder| format!("path = \"../../{folder}\""));
    let text = paths.iter().fold(fs::read_to_string(&manifest)?, |text, path| text.replace(path, origin));
    fs::write(manifest, text + patches)?;
    Ok(folder)
}

/// With settings for the host that would break the device's build if they reached it.
fn cargo(rust: &Toolchain, folder: &Path, command: &str) -> Result<Expression> {
    // Optimising the simulator takes longer than these few runs of it.
    let arguments = command.split(' ').chain(["--config=profile.dev.package.nvptx-atomics-sim.opt-level=0"]);
    let output = user::output_folder().join(toolchain::cache::fingerprint(rust.rust_bin()));
    Ok(rust
        .rust_in(folder, "cargo", arguments)
        .env("CARGO_TARGET_DIR", &output)
        .env("CARGO_BUILD_BUILD_DIR", &output)
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .env("RUSTFLAGS", "-Ctarget-cpu=x86-64")
        .env("CUDA_VISIBLE_DEVICES", ""))
}

fn assert_runs_and_passes(rust: &Toolchain, folder: &Path) -> Result<()> {
    let printed = capture(&cargo(rust, folder, "run")?)?;
    assert_eq!(printed, "The sum of 1 to 10000 is 50005000. Ran on: nvptx-atomics simulator.\n");
    let tested = capture(&cargo(rust, folder, "test")?)?;
    assert!(tested.contains("test result: ok. 1 passed"), "{tested}");

    // The simulator does not check that the module is valid.
    let messages = capture(&cargo(rust, folder, "build --message-format=json")?)?;
    let mut scripts = Message::parse_stream(messages.as_bytes()).filter_map(|message| match message {
        Ok(Message::BuildScriptExecuted(script)) => Some(script.out_dir.join("kernels.lines.ptx")),
        _ => None,
    });
    let module = scripts.find(|file| file.exists()).context("no build script wrote the module")?;
    Toolchain::pinned()?.assemble(&fs::read_to_string(module)?, "sm_70")?;
    Ok(())
}

#[test]
fn it_runs_from_a_git_url_with_the_newest_rust() -> Result<()> {
    // One address and one date, so that cargo's cache of repositories grows only when the tree changes.
    let repository = user::output_folder().join("nvptx-atomics.git");
    if repository.exists() {
        fs::remove_dir_all(&repository)?;
    }
    fs::create_dir_all(&repository)?;
    let commit = "-c user.name=test -c user.email= commit --no-gpg-sign --no-verify --message=snapshot";
    for command in ["init", "add --all", commit] {
        let git = toolchain::duct::cmd("git", command.split(' '))
            .dir(workspace_root())
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", workspace_root())
            .env("GIT_INDEX_FILE", repository.join("index"))
            .env("GIT_AUTHOR_DATE", "2000-01-01T00:00:00Z")
            .env("GIT_COMMITTER_DATE", "2000-01-01T00:00:00Z");
        capture(&git)?;
    }
    let newest = Toolchain::other_rust("rust, rust-src")?;
    assert_runs_and_passes(&newest, copy(&format!("git = 'file://{}'", repository.display()), "")?.path())
}

#[test]
fn it_runs_from_the_packages_and_fails_its_test_with_a_weaker_release() -> Result<()> {
    let packages = tempfile::tempdir()?;
    let package = Toolchain::pinned()?.rust("cargo", for_published("package --allow-dirty --no-verify"));
    capture(&package.env("CARGO_TARGET_DIR", packages.path()))?;
    let version = env!("CARGO_PKG_VERSION");
    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in PUBLISHED {
        capture(&cmd!("tar", "xzf", format!("package/{name}-{version}.crate")).dir(packages.path()))?;
        let folder = packages.path().join(format!("{name}-{version}"));
        let readme = fs::read_to_string(folder.join("README.md"))?;
        assert_eq!(readme.lines().next(), Some(&*format!("# {name}")));
        assert!(folder.join("LICENSE-MIT").is_file() && folder.join("LICENSE-APACHE").is_file(), "{name}");
        patches += &format!("{name}.path = '{}'\n", folder.display());
    }
    let folder = copy(&format!("version = '={version}'"), &patches)?;
    let rust = Toolchain::pinned()?;
    assert_runs_and_passes(rust, folder.path())?;
    assert_a_weaker_release_is_reported(rust, folder.path())?;
    let pages = ["README.md", "docs/writing-kernels.md"];
    pages.iter().try_for_each(|page| assert_the_first_kernel_passes_its_test(rust, folder.path(), page))
}

fn assert_the_first_kernel_passes_its_test(rust: &Toolchain, folder: &Path, page: &str) -> Result<()> {
    let page = fs::read_to_string(workspace_root().join(page))?;
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("rust\n"));
    let (kernel, test) = blocks.next().zip(blocks.next()).context("the page has no kernel and test")?;
    fs::write(folder.join("kernels/src/lib.rs"), kernel.to_owned() + &import_each_function(&page))?;
    fs::write(folder.join("src/main.rs"), "fn main() {}")?;
    fs::create_dir_all(folder.join("tests"))?;
    fs::write(folder.join("tests/manual.rs"), test)?;
    let tested = capture(&cargo(rust, folder, "test --test=manual")?)?;
    assert!(tested.contains("test result: ok. 1 passed"), "{tested}");
    Ok(())
}

/// A module that compiles only if the functions that the page names exist.
fn import_each_function(page: &str) -> String {
    let paths = page.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    let imports = paths.filter_map(|path| match path.split_once("::")?.0 {
        "thread" | "math" => Some(format!("use nvptx_kernel::{path} as _;")),
        "warp" | "block" => Some(format!("use nvptx_atomics::{path} as _;")),
        _ => None,
    });
    format!("#[allow(unused_imports)] mod named {{ {} }}", String::from_iter(imports))
}

fn assert_a_weaker_release_is_reported(rust: &Toolchain, folder: &Path) -> Result<()> {
    let kernel = folder.join("kernels/src/lib.rs");
    let source = fs::read_to_string(&kernel)?;
    fs::write(kernel, source.replace("fetch_add(1, Release)", "fetch_add(1, Relaxed)"))?;
    let test = cargo(rust, folder, "test")?.stderr_to_stdout().stdout_capture().unchecked().run()?;
    let log = String::from_utf8(test.stdout)?;
    assert!(!test.status.success() && log.contains("race"), "{log}");
    for access in ["*sums.add(this_block) =", "*sums.add(other)"] {
        let line = 1 + source.lines().position(|line| line.contains(access)).context("the kernel has changed")?;
        assert!(log.contains(&format!("kernels/src/lib.rs:{line}")), "no line {line} in:\n{log}");
    }

    // Which threads meet is the scheduler's business.
    let readme = fs::read_to_string(workspace_root().join("README.md"))?;
    let (_, report) = readme.split_once("```text\n").context("the README shows no report")?;
    for line in report.lines().take_while(|line| *line != "```").filter(|line| line.contains("lib.rs:")) {
        assert!(log.contains(line), "the README's `{line}` is not in:\n{log}");
    }
    Ok(())
}
