//! Writes the host's copy of the kernels, for the tests.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = env::var_os("OUT_DIR").expect("cargo sets this");
    fs::write(Path::new(&folder).join("host.rs"), gpu_cases::host_source(&gpu_cases::for_host()))
}
