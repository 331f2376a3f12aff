//! Writes the Rust of a plan's kernels.

use gpu_kernels::harness::Place;

use crate::{Kernel, Litmus, Module, Shape};

/// The written part of the kernels.
pub const KERNELS_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/src");

const IMPORTS: &str = "use harness::{Job, Place, Work, with_operand};\nuse nvptx_atomics::*;\n";

impl Module {
    /// The root of a crate for the device.
    pub fn device_source(&self) -> String {
        let has_cluster = self.kernels.iter().any(Kernel::is_clustered);
        let files = [("harness", true), ("cluster", has_cluster), ("litmus", !self.litmus.is_empty())];
        let files = files.into_iter().filter(|(_, needed)| *needed);
        let modules =
            files.map(|(name, _)| format!("#[path = {:?}] mod {name};\n", format!("{KERNELS_FOLDER}/{name}.rs")));
        String::from_iter(modules) + IMPORTS + &self.kernels_source()
    }

    /// `ptx`, with its cluster kernels marked as CUDA's `__cluster_dims__(2)` would. Rust has no such attribute.
    pub fn with_clusters(&self, mut ptx: String) -> String {
        for kernel in self.kernels.iter().filter(|kernel| kernel.is_clustered()) {
            let entry = ptx.find(&format!(".entry {}(", kernel.name)).expect("the PTX is this module's");
            let body = entry + ptx[entry..].find('{').expect("a kernel has a body");
            ptx.insert_str(body, ".explicitcluster\n.reqnctapercluster 2, 1, 1\n");
        }
        ptx
    }

    fn kernels_source(&self) -> String {
        let kernels = self.kernels.iter().map(Kernel::source).chain(self.litmus.iter().map(Litmus::source));
        kernels.map(|kernel| format!("kernel_support::kernel!(pub unsafe fn {kernel});\n")).collect()
    }
}

/// Items for the host: the kernels of one target's `plan`, and the tables `CALLS` and `LITMUS` of them by name.
pub fn host_source(plan: &[Module]) -> String {
    let entry = |name: &String| format!("({name:?}, {name}),");
    let calls = String::from_iter(plan.iter().flat_map(|module| &module.kernels).map(|kernel| entry(&kernel.name)));
    let litmus = String::from_iter(plan.iter().flat_map(|module| &module.litmus).map(|test| entry(&test.name)));
    let kernels = String::from_iter(plan.iter().map(Module::kernels_source));
    format!(
        "use gpu_kernels::{{cluster, harness, litmus}};\n{IMPORTS}{kernels}\
         pub const CALLS: &[(&str, harness::Kernel)] = &[{calls}];\n\
         pub const LITMUS: &[(&str, litmus::Kernel)] = &[{litmus}];\n"
    )
}

impl Kernel {
    fn is_clustered(&self) -> bool {
        self.fixed == Some(Place::Remote)
    }

    fn source(&self) -> String {
        let arms = self.cases.iter().enumerate().map(|(index, case)| match index + 1 < self.cases.len() {
            true => format!("{index} => {{ {} }}\n", case.statement),
            false => format!("_ => {{ {} }}\n", case.statement),
        });
        let run = match self.fixed {
            Some(Place::Remote) => "cluster::run(work,".to_owned(),
            Some(place) => format!("work.run::<false>(Place::{place:?},"),
            None => "work.run::<true>(place,".to_owned(),
        };
        format!(
            "{}(place: Place, memory: *mut u128, jobs: *const Job, results: *mut u128, block_jobs: usize) {{ unsafe {{\n\
             let work = Work {{ memory, jobs, results, block_jobs }};\n\
             {run} #[inline(always)] |case: u32, cell: *mut u8, input: *const u8, out: *mut u8| match case {{\n{}}}) }} }}",
            self.name,
            String::from_iter(arms),
        )
    }
}

impl Litmus {
    fn source(&self) -> String {
        let Self { name, write, read, .. } = self;
        let shape = match self.shape {
            Shape::MessagePassing => "message_passing",
            Shape::StoreBuffering => "store_buffering",
        };
        format!(
            "{name}(x: *mut u32, y: *mut u32, gates: *mut u32, outcomes: *mut [u32; 2], layout: *const litmus::Layout) \
             {{ unsafe {{ litmus::Trials {{ x, y, gates, outcomes, layout }}.{shape}(|at| {{ {write} }}, |at| {{ {read} }}) }} }}"
        )
    }
}
