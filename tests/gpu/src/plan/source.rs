//! Writes the Rust of a module's kernels.

use std::fs;

use anyhow::Result;

use super::{Calls, Litmus, Module, Shape, Test, kernel_name};
use crate::layout::Place;

/// The written part of the kernels.
const KERNELS_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/src");

impl Module {
    /// The root of a crate for the device, with each file of the written part that it or another such file names.
    pub fn source(&self) -> Result<String> {
        let kernel = |(index, test): (_, &Test)| {
            format!("#[nvptx_kernel::kernel] pub unsafe fn {}{}\n", kernel_name(index), test.source())
        };
        let mut source =
            "#![feature(asm_experimental_arch)]\nuse {nvptx_atomics::*, nvptx_kernel::thread};\n".to_owned();
        source.extend(self.tests.iter().enumerate().map(kernel));
        let mut files = Vec::new();
        for entry in fs::read_dir(KERNELS_FOLDER)? {
            let path = entry?.path();
            files.push((path.file_stem().unwrap_or_default().display().to_string(), fs::read_to_string(path)?));
        }
        files.sort();
        let is_named = |name: &str, source: &str| source.contains(&format!("{name}::"));
        while let Some(index) = files.iter().position(|(name, _)| is_named(name, &source)) {
            let (name, text) = files.remove(index);
            source += &format!("mod {name} {{\n{text}}}\n");
        }
        Ok(source)
    }
}

impl Test {
    /// The kernel's parameters and body.
    fn source(&self) -> String {
        match self {
            Self::Calls(calls) => calls.source(),
            Self::Litmus(litmus) => litmus.source(),
            Self::Script(script) => format!(
                "(memory: *mut u32, out: *mut u32) {{ unsafe {{ *out.add(thread::index()) = {{ {} }}; }} }}",
                script.rust
            ),
        }
    }
}

impl Calls {
    fn source(&self) -> String {
        let arms = self.cases.iter().enumerate().map(|(index, case)| {
            format!("{index}{} => {{ {} }}\n", if index + 1 == self.cases.len() { " | _" } else { "" }, case.statement)
        });
        let run = match self.fixed {
            Some(Place::Remote) => "remote::run(work,".to_owned(),
            Some(place) => format!("work.run::<false>(layout::Place::{place:?},"),
            None => "work.run::<true>(place,".to_owned(),
        };
        format!(
            "(place: layout::Place, memory: *mut u128, jobs: *const layout::Job, results: *mut u128) {{ unsafe {{\n\
             let work = jobs::Work {{ memory, jobs, results }};\n\
             {run} #[inline(always)] |case: u32, cell: *mut u8, input: *const u8, out: *mut u8| match case {{\n{}}}) }} }}",
            String::from_iter(arms),
        )
    }
}

impl Litmus {
    fn source(&self) -> String {
        let Self { write, read, .. } = self;
        let shape = if self.shape == Shape::MessagePassing { "message_passing" } else { "store_buffering" };
        format!(
            "(x: *mut u32, y: *mut u32, gates: *mut u32, outcomes: *mut [u32; 2], spread: *const layout::Spread) \
             {{ unsafe {{ litmus::Trials {{ x, y, gates, outcomes, spread }}.{shape}(|at| {{ {write} }}, |at| {{ {read} }}) }} }}"
        )
    }
}
