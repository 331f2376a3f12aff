fn main() {
    nvptx_atomics_build::Kernels::new("kernels").source_lines().build();
}
