//! The jobs of one launch, and the three ways of making them.

use fastrand::Rng;
use launch::model::{Scalar, from_elements};
use launch::{Grid, WARP_SIZE};
use nvptx_atomics_spec::{Class, Scope, Type};

use super::values::{Draw, edges};
use crate::layout::{EXIT, Job, Place, REGION, SLOTS};
use crate::plan::{Case, Op, Output, Team};

const NO_JOB: Job = Job { case: EXIT, offset: 0, operands: [0; 2] };

/// The cases of a kernel that take part, each with its number.
pub type Chosen<'a> = [(u32, &'a Case)];

pub struct Batch {
    pub place: Place,
    pub block_jobs: usize,
    pub jobs: Vec<Job>,
    pub memory: Vec<u128>,
}

/// The value of type `ty` at a byte offset.
pub fn read(memory: &[u128], offset: u32, ty: Type) -> u128 {
    (memory[offset as usize / 16] >> (offset % 16 * 8)) & (u128::MAX >> (128 - 8 * ty.bytes()))
}

pub fn write(memory: &mut [u128], offset: u32, ty: Type, value: u128) {
    memory[offset as usize / 16] ^= (read(memory, offset, ty) ^ value) << (offset % 16 * 8);
}

impl Batch {
    /// No jobs yet, and memory in which no byte is like its neighbours.
    fn new(place: Place, blocks: usize, block_jobs: usize) -> Self {
        let memory = vec![0x19e8_27d6_35c4_43b2_51a0_6f9e_7d8c_fb0a; blocks * SLOTS];
        Self { place, block_jobs, jobs: vec![NO_JOB; blocks * block_jobs], memory }
    }

    pub fn blocks(&self) -> usize {
        self.jobs.len() / self.block_jobs
    }

    /// Every pair of edge values, each in a slot of its own. A value under 32 bits takes each position in its word.
    pub fn edges(cases: &Chosen<'_>, place: Place) -> Self {
        let mut trials = Vec::new();
        for &(number, case) in cases {
            let (ty, edges) = (case.ty, edges(Scalar::of(case.ty)));
            let value = |first: usize, step: usize| from_elements(ty, |at| edges[(first + at * step) % edges.len()]);
            for (i, j) in (0..edges.len()).flat_map(|i| (0..edges.len()).map(move |j| (i, j))) {
                let (initial, operands) = (value(i, 1), [value(j, 5), value(j + 1 + i / 2, 1)]);
                if case.op != Op::Wait || initial != operands[0] {
                    let positions = (0..4).step_by(ty.bytes()).map(|byte| (byte + (i + j) * ty.bytes().max(4)) % 16);
                    trials.extend(positions.map(|position| (number, ty, position, initial, operands)));
                }
            }
        }
        let mut batch = Self::new(place, trials.len().div_ceil(2 * SLOTS) * 2, SLOTS);
        for (slot, (case, ty, position, initial, operands)) in trials.into_iter().enumerate() {
            let offset = (16 * slot + position) as u32;
            write(&mut batch.memory, offset, ty, initial);
            batch.jobs[slot] = Job { case, offset, operands };
        }
        batch
    }

    /// A word for each block, with as many threads on it as a block has, from as many blocks as the scope allows.
    ///
    /// A native integer op in global memory is quick enough for all of the threads to share a single cell.
    pub fn contended((number, case): (u32, &Case), place: Place, grid: Grid) -> Self {
        let (blocks, threads) = (grid.blocks as usize, grid.threads as usize);
        let (ty, mut rng) = (case.ty, Rng::with_seed(number.into()));
        let draw = Draw::new(case.op, Scalar::of(ty));
        let is_wide = place == Place::Global && case.scope >= Scope::Gpu;
        let is_clustered = place == Place::Remote && case.scope >= Scope::Cluster;
        let crowds = is_wide && !case.forms.is_empty() && ty.class() != Class::Float && ty.bytes() >= 4;
        let mut batch = Self::new(place, blocks, threads);
        let cell =
            |word: usize, thread: usize| (word * REGION + word % 32 * 128 + thread * ty.bytes().min(4) % 4) as u32;
        for (word, position) in (0..blocks).flat_map(|word| (0..4).map(move |position| (word, position))) {
            write(&mut batch.memory, cell(word, position), ty, from_elements(ty, |_| draw.initial(&mut rng)));
        }
        for (thread, job) in batch.jobs.iter_mut().enumerate() {
            let word = match thread / threads {
                _ if crowds => 0,
                _ if is_wide => thread / 8 % blocks,
                block if is_clustered => block ^ (thread / 8 % 2),
                block => block,
            };
            let operands = [(); 2].map(|()| from_elements(ty, |_| draw.operand(&mut rng)));
            *job = Job { case: number, offset: cell(word, thread), operands };
        }
        batch
    }

    /// Warps whose lanes form groups in many patterns. A group has one case, and one mask or cell.
    ///
    /// Lanes in no group exit, and each block's last warp is partial.
    pub fn lanes(cases: &Chosen<'_>, place: Place, blocks: usize) -> Self {
        let (mut batch, mut rng) = (Self::new(place, blocks, 7 * WARP_SIZE + 13), Rng::with_seed(1));
        let starts = (0..batch.block_jobs).step_by(WARP_SIZE);
        for (turn, (block, start)) in (0..blocks).flat_map(|b| starts.clone().map(move |s| (b, s))).enumerate() {
            let labels = labels(turn, WARP_SIZE.min(batch.block_jobs - start), &mut rng);
            let live =
                (0..labels.len()).filter(|&lane| labels[lane].is_some()).fold(0u32, |mask, lane| mask | 1 << lane);
            let dead = if rng.bool() { !live } else { 0 };
            let first_case = rng.usize(..cases.len());
            let is_one_arm = rng.u8(..3) == 0;
            for label in 0..32 {
                let lanes = Vec::from_iter((0..labels.len()).filter(|&lane| labels[lane] == Some(label)));
                let chosen = cases[(first_case + if is_one_arm { 0 } else { label }) % cases.len()];
                let group = Group { block, start, mask: lanes.iter().fold(dead, |mask, lane| mask | 1 << lane), lanes };
                batch.add_group(&group, chosen, cases, &mut rng);
            }
        }
        batch
    }

    fn add_group(&mut self, group: &Group, (number, case): (u32, &Case), cases: &Chosen<'_>, rng: &mut Rng) {
        let (ty, lanes) = (case.ty, &group.lanes);
        let draw = Draw::new(case.op, Scalar::of(ty));
        let slot = |lane: usize| (group.block * REGION + 16 * (group.start + lane)) as u32;
        let edges_only = matches!(case.op, Op::Min | Op::Max | Op::Minimum | Op::Maximum) && rng.bool();
        for (index, &lane) in lanes.iter().enumerate() {
            let value = from_elements(ty, |_| if edges_only { draw.edge(rng) } else { draw.operand(rng) });
            let mut job = Job { case: number, offset: slot(lane), operands: [value, group.mask.into()] };
            if case.team == Team::Barrier {
                let distance = slot(lanes[(index + 1) % lanes.len()]).wrapping_sub(job.offset);
                job.operands[1] |= u128::from(distance) << 32;
                job.case = rng.choice(cases).filter(|(_, other)| other.team == Team::Barrier).map_or(number, |it| it.0);
            } else if case.team == Team::Aggregate {
                job.offset = if self.place == Place::Stack { job.offset } else { slot(lanes[0]) };
                let is_reloaded = case.output == Output::Reloaded;
                job.operands[0] = if is_reloaded { 1 << lane } else { value };
                let initial = if is_reloaded { 0 } else { from_elements(ty, |_| draw.initial(rng)) };
                write(&mut self.memory, job.offset, ty, initial);
            }
            self.jobs[group.block * self.block_jobs + group.start + lane] = job;
        }
    }
}

/// Some lanes of the warp that begins at thread `start` of `block`.
struct Group {
    block: usize,
    start: usize,
    lanes: Vec<usize>,
    mask: u32,
}

/// The group of each lane of a warp, if it has one.
fn labels(turn: usize, lanes: usize, rng: &mut Rng) -> Vec<Option<usize>> {
    let cut = rng.usize(..lanes);
    let label = |lane: usize| match turn % 11 {
        0 => Some(0),
        1 => (lane <= cut).then_some(0),
        2 => (lane >= cut).then_some(0),
        3 => (lane == cut).then_some(0),
        4 => (lane != cut).then_some(0),
        5 => rng.bool().then_some(0),
        6 => Some(lane % 2),
        7 => Some(usize::from(lane < cut)),
        8 => Some(lane),
        9 => Some(rng.usize(..16)),
        _ => rng.usize(..5).checked_sub(1),
    };
    (0..lanes).map(label).collect()
}
