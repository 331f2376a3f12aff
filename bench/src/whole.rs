//! The five whole kernels: their inputs, their launches and their right answers.

use anyhow::Result;
use bytemuck::{Pod, pod_collect_to_vec};
use example_kernels::radix_sort::{DIGITS, TILE};
use example_runner::{ensure_same, histogram, radix_sort, union_find};
use fastrand::Rng;
use launch::Device;
use launch::cuda::LaunchConfig;
use nvptx_kernel::host::Config;

use crate::job::{Buffers, Job};
use crate::kernels::whole::{BLOCK_ROWS, SIDE};

/// Each kernel's name, in Rust and in `peers/whole.cu`, what it is, and what prepares it.
pub const KERNELS: [(&str, &str, Prepare); 5] = [
    ("count_bytes", "histogram", count_bytes),
    ("transpose", "tiled transpose", transpose),
    ("scatter", "scatter through dynamic shared memory", scatter),
    ("unite", "union-find", unite),
    ("sort_pass", "radix sort pass", sort_pass),
];

type Prepare = for<'a> fn(&'a Device, &'a str) -> Result<Job<'a>>;

/// `operations` are the elements of the input, and `check` judges the first buffer that is written.
fn job<'a, T: Pod>(
    kernel: &'a str,
    buffers: Buffers<'a>,
    grid: Config,
    operations: usize,
    check: impl Fn(&[T]) -> Result<()> + 'a,
) -> Result<Job<'a>> {
    let check = Box::new(move |_, left: &[Vec<u8>]| check(&pod_collect_to_vec(&left[0])));
    Ok(Job { buffers, kernel, grid: Box::new(move |_| grid), operations, passes: [1, 1], check })
}

/// On a GPU, enough for some hundreds of microseconds. Neither size is a multiple of a warp.
fn size(device: &Device, on_gpu: usize) -> usize {
    3 + device.scale(on_gpu, 1 << 12)
}

/// As many threads as an H100 can hold at once.
fn resident_grid(device: &Device) -> Config {
    Config::new(2 * device.full_grid().blocks, device.full_grid().threads)
}

fn random<T>(len: usize, draw: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(3);
    (0..len).map(|_| draw(&mut rng)).collect()
}

fn count_bytes<'a>(device: &'a Device, name: &'a str) -> Result<Job<'a>> {
    let len = size(device, 1 << 28);
    let bytes = random(len, |rng| rng.u8(..));
    let buffers = Buffers::new(device).reads(&bytes)?.values([len]).writes(&[0u64; 256])?;
    job(name, buffers, resident_grid(device), len, move |counts| histogram::check(&bytes, counts))
}

fn transpose<'a>(device: &'a Device, name: &'a str) -> Result<Job<'a>> {
    // Rows stay aligned to the GPU's sectors, and the squares at both edges are partly empty.
    let (rows, columns) = device.scale((8200u32, 8208u32), (40, 72));
    let grid_dim = (columns.div_ceil(SIDE), rows.div_ceil(SIDE), 1);
    let grid = LaunchConfig { grid_dim, block_dim: (SIDE, BLOCK_ROWS, 1), shared_mem_bytes: 0 };
    let (rows, columns, len) = (rows as usize, columns as usize, (rows * columns) as usize);
    let input = random(len, Rng::f32);
    let buffers =
        Buffers::new(device).reads(&input)?.values([len]).writes(&vec![-1f32; len])?.values([len, rows, columns]);
    let expected = Vec::from_iter((0..len).map(|i| input[i % rows * columns + i / rows]));
    job(name, buffers, grid.into(), len, move |output| ensure_same("output", output, &expected))
}

fn scatter<'a>(device: &'a Device, name: &'a str) -> Result<Job<'a>> {
    const CELLS: usize = 1024;
    let len = size(device, 1 << 26);
    // Small whole numbers, so that a total is exact in any order.
    let (keys, values): (Vec<_>, Vec<_>) =
        random(len, |rng| (rng.u32(..CELLS as u32), f32::from(rng.u8(1..=3)))).into_iter().unzip();
    let mut expected = [0f32; CELLS];
    keys.iter().zip(&values).for_each(|(&key, value)| expected[key as usize] += value);
    let buffers = Buffers::new(device).reads(&keys)?.values([len]).reads(&values)?.values([len]);
    let grid = resident_grid(device).shared_bytes(size_of_val(&expected) as u32);
    let buffers = buffers.writes(&[0f32; CELLS])?.values([CELLS]);
    job(name, buffers, grid, len, move |totals| ensure_same("total", totals, &expected))
}

fn unite<'a>(device: &'a Device, name: &'a str) -> Result<Job<'a>> {
    let nodes = size(device, 1 << 22);
    let (edges, roots) = (union_find::graph(nodes), Vec::from_iter(0..nodes as u32));
    let buffers = Buffers::new(device).reads(&edges)?.values([nodes]).writes(&roots)?.values([nodes]);
    job(name, buffers, resident_grid(device), nodes, move |parents| union_find::check(&edges, parents).map(drop))
}

fn sort_pass<'a>(device: &'a Device, name: &'a str) -> Result<Job<'a>> {
    const SHIFT: u32 = 8;
    let len = size(device, 1 << 25);
    let (keys, tiles) = (random(len, |rng| rng.u32(..)), len.div_ceil(TILE));
    let buffers = Buffers::new(device).reads(&keys)?.values([len]).writes(&vec![0u32; len])?.values([len, SHIFT as _]);
    let buffers = buffers.reads(&radix_sort::starts(&keys, SHIFT))?.writes(&vec![0u32; tiles * DIGITS])?;
    let (buffers, grid) = (buffers.values([tiles]).writes(&[0u32])?, Config::new(tiles as u32, DIGITS as u32));
    job(name, buffers, grid, len, move |sorted| radix_sort::check(&keys, SHIFT, sorted))
}
