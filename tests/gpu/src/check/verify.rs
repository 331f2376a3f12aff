//! Judges what a launch left in memory and what its calls returned.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use launch::model::{Model, Scalar, element};
use launch::{WARP_SIZE, judge};

use super::batch::{Batch, read, write};
use crate::layout::{EXIT, Place};
use crate::plan::{Case, Op, Output, Team};

/// A batch, after its launch.
pub struct Finished<'a> {
    pub cases: &'a [Case],
    pub batch: &'a Batch,
    pub memory: Vec<u128>,
    pub results: Vec<u128>,
}

/// One call on one element.
struct Step {
    operands: [u128; 2],
    result: u128,
}

impl Finished<'_> {
    /// The first mistake of each case that made one, by the case's number.
    pub fn mistakes(&self) -> BTreeMap<u32, String> {
        let jobs = &self.batch.jobs;
        let mut by_cell = Vec::from_iter((0..jobs.len()).map(|job| (jobs[job].offset, job as u32)));
        by_cell.retain(|&(_, job)| jobs[job as usize].case != EXIT);
        by_cell.sort_unstable();

        let (mut mistakes, mut expected) = (BTreeMap::new(), self.batch.memory.clone());
        for sharers in by_cell.chunk_by(|a, b| a.0 == b.0) {
            let job = jobs[sharers[0].1 as usize];
            let ty = self.cases[job.case as usize].ty;
            write(&mut expected, job.offset, ty, read(&self.memory, job.offset, ty));
            if let Err(error) = self.check_cell(sharers) {
                let context = format!("at byte {} of a slot, {} on the cell", job.offset % 16, sharers.len());
                mistakes.entry(job.case).or_insert(format!("{error} ({context})"));
            }
        }
        for slot in (0..expected.len()).filter(|&slot| expected[slot] != self.memory[slot]) {
            let nearest = by_cell.partition_point(|&(offset, _)| (offset as usize) < 16 * slot).min(by_cell.len() - 1);
            let (found, expected) = (self.memory[slot], expected[slot]);
            let case = jobs[by_cell[nearest].1 as usize].case;
            mistakes.entry(case).or_insert_with(|| format!("a neighbour changed: {found:#x}, not {expected:#x}"));
        }
        mistakes
    }

    fn check_cell(&self, sharers: &[(u32, u32)]) -> Result<()> {
        let (jobs, (offset, first)) = (&self.batch.jobs, sharers[0]);
        let case = &self.cases[jobs[first as usize].case as usize];
        let flushes = self.batch.place == Place::Global && case.team != Team::Reduction;
        let (ty, model) = (case.ty, Model { op: case.op, scalar: Scalar::of(case.ty), flushes });
        let [before, after] = [&self.batch.memory, &self.memory].map(|memory| read(memory, offset, ty));
        if matches!(case.team, Team::Reduction | Team::Barrier) {
            let stored = if case.team == Team::Barrier { jobs[first as usize].operands[0] } else { before };
            ensure!(after == stored, "the cell holds {after:#x}, not {stored:#x}");
            return self.check_collective(first as usize, case, model);
        }
        (0..ty.elements()).try_for_each(|index| {
            let part = |value| model.canonical(element(ty, value, index));
            let step = |&(_, job): &(u32, u32)| {
                let result = self.results[job as usize];
                let result = if case.output == Output::Matched { result & 0xff } else { part(result) };
                Step { operands: jobs[job as usize].operands.map(part), result }
            };
            check_steps(model, case.output, [part(before), part(after)], &Vec::from_iter(sharers.iter().map(step)))
        })
    }

    fn check_collective(&self, job: usize, case: &Case, model: Model) -> Result<()> {
        let Batch { jobs, block_jobs, .. } = self.batch;
        let block = &jobs[job - job % block_jobs..][..*block_jobs];
        let warp = block.chunks(WARP_SIZE).nth(job % block_jobs / WARP_SIZE).unwrap_or_default();
        let (mask, distance) = (jobs[job].operands[1] as u32, (jobs[job].operands[1] >> 32) as u32);
        let team = warp.iter().enumerate().filter(|(lane, peer)| mask >> lane & 1 == 1 && peer.case != EXIT);
        let is_read = |offset| case.team == Team::Reduction || offset == jobs[job].offset.wrapping_add(distance);
        let ignored = if case.magnitudes { model.scalar.sign() } else { 0 };
        let values = team.filter(|(_, peer)| is_read(peer.offset)).map(|(_, peer)| peer.operands[0] & !ignored);
        let values = Vec::from_iter(values);
        let expected = values[1..].iter().fold(model.canonical(values[0]), |total, &it| model.next(total, [it, 0]));
        let found = model.canonical(element(case.ty, self.results[job], 0));
        ensure!(found == expected, "{values:#x?} under the mask {mask:#x} gave {found:#x}, not {expected:#x}");
        Ok(())
    }
}

fn check_steps(model: Model, output: Output, [before, after]: [u128; 2], steps: &[Step]) -> Result<()> {
    if let [Step { operands: [a, b], result }] = *steps {
        let next = model.next(before, [a, b]);
        let returned = match output {
            Output::Nothing => result,
            Output::Old => before,
            Output::Matched => (before == a).into(),
            Output::Reloaded => next,
        };
        ensure!(after == next, "{before:#x} with {a:#x} and {b:#x} became {after:#x}, not {next:#x}");
        ensure!(result == returned, "{before:#x} with {a:#x} and {b:#x} returned {result:#x}, not {returned:#x}");
    } else {
        let calls = steps.iter().map(|step| (step.operands, (output == Output::Old).then_some(step.result)));
        judge::check_cell([before, after], calls, model.op == Op::Swap, |old, operands| model.next(old, operands))?;
        // Each thread has added a bit of its own.
        let sees_own = |step: &Step| step.result & step.operands[0] != 0;
        ensure!(output != Output::Reloaded || steps.iter().all(sees_own), "a lane's load missed its own add");
    }
    Ok(())
}

#[test]
fn a_changed_neighbour_is_a_mistake() {
    use nvptx_atomics_spec::{Scope, Space};

    let call = ::calls::Call { expression: String::new(), result: None };
    let idle = [Case::new(String::new(), &call, "u8".parse().unwrap(), Op::Load, Space::Global, Scope::Gpu)];
    let batch = Batch::edges(&[(0, &idle[0])], Place::Global);
    let (memory, results) = (batch.memory.clone(), vec![0; batch.jobs.len()]);
    let mut finished = Finished { cases: &idle, batch: &batch, memory, results };
    assert!(finished.mistakes().is_empty());
    finished.memory[0] ^= 1 << (8 * (batch.jobs[0].offset + 1));
    assert!(finished.mistakes()[&0].starts_with("a neighbour changed"));
}
