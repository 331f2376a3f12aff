//! Runs one path of a warp, an instruction at a time.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::calls::Context;
use super::{Halt, Path, Stage, Step, Wait, Warp, World};
use crate::FaultKind;
use crate::geometry::{Mask, first_lane, lanes, mask_of};
use crate::program::{Barrier, BarrierKind, Fence, Instruction, Latch, Op, Pc, Row, Site};
use crate::schedule::{Laps, decisive};

const ZEROS: Row = [0; 32];

/// How far a path may run.
pub struct Reach {
    pub instructions: u32,
    /// Where other lanes are, for it to join.
    pub pc: Pc,
    pub laps: Laps,
}

/// Why a path stopped. Its lanes are back in the warp.
#[derive(PartialEq, Eq)]
pub enum Pause {
    Parked,
    /// Lanes have reached a barrier or a collective.
    Held,
    Exited,
}

pub struct Executor<'e, 'w> {
    pub(super) world: &'e mut World<'w>,
    pub(super) warp: &'e mut Warp,
    pub(super) site: Site,
    pub(super) context: Context,
}

impl<'e, 'w> Executor<'e, 'w> {
    pub fn new(world: &'e mut World<'w>, warp: &'e mut Warp, site: Site) -> Self {
        Self { context: *world.calls.context(site), world, warp, site }
    }

    /// Runs `path`'s lanes, and takes what it ran from `reach`.
    pub fn run(&mut self, path: Mask, reach: &mut Reach) -> Step<Pause> {
        let (code, width) = (&self.world.program.code[..], u64::from(path.count_ones()));
        let mut result = ZEROS;
        loop {
            let instruction = &code[self.site.pc as usize];
            self.world.counts.instructions += width * u64::from(instruction.is_counted);
            reach.instructions = reach.instructions.saturating_sub(1);
            let mask = self.guarded(instruction, path);
            let mut next = self.site.pc + 1;
            match &instruction.op {
                _ if mask == 0 => {}
                Op::Compute(compute) => {
                    compute(std::array::from_fn(|index| self.input(instruction, index)), mask, &mut result);
                    self.set_output(instruction, 0, mask, &result);
                }
                Op::Branch(target) if mask == path => next = *target,
                Op::Latch(latch) => {
                    let lapping = self.warp.pace.lapping(self.site, path, reach.laps);
                    let is_resting = lapping != 0 && self.is_spinning(latch, lapping);
                    if is_resting || lapping != path {
                        self.warp.park(Path { site: Site { pc: latch.head, ..self.site }, lanes: lapping, is_resting });
                        self.warp.resume(self.site, path & !lapping);
                        return Ok(Pause::Parked);
                    }
                    next = latch.head;
                }
                Op::Access(access) => {
                    self.access(instruction, access, mask)?;
                    if self.world.checked.races.has_unreported() {
                        // Its cure is read from the threads as they are now.
                        reach.instructions = 0;
                    }
                }
                Op::Special(special, offset) => self.special(instruction, *special, *offset, mask),
                Op::Fence(fence) => self.fence(*fence, mask),
                Op::Sleep => self.sleep(instruction, mask),
                Op::Mbarrier(mbarrier) => self.mbarrier(instruction, mbarrier, mask)?,
                Op::Transfer(transfer) => self.start_transfer(instruction, transfer, mask)?,
                Op::Commit(kind) => self.commit(*kind, mask),
                Op::WaitGroup { kind, only_reads } => self.wait_group(instruction, *kind, *only_reads, mask)?,
                Op::Nothing => {}
                _ => {
                    self.warp.resume(self.site.next(), path & !mask);
                    return self.leave_path(instruction, mask);
                }
            }
            self.site.pc = next;
            if next >= reach.pc || reach.instructions == 0 {
                break;
            }
        }
        self.warp.resume(self.site, path);
        Ok(Pause::Parked)
    }

    /// The instructions after which the lanes of `mask` may no longer go on as one path.
    fn leave_path(&mut self, instruction: &Instruction, mask: Mask) -> Step<Pause> {
        let site = self.site;
        let stage = match (&instruction.op, self.context.caller) {
            (Op::Collective(_), _) => Stage::Collective,
            (Op::Barrier(Barrier { kind: BarrierKind::Block { .. }, .. } | Barrier { is_aligned: true, .. }), _) => {
                Stage::Gathering
            }
            (Op::Barrier(_), _) => Stage::Cluster,
            (Op::Branch(target), _) => {
                self.warp.resume(Site { pc: *target, ..site }, mask);
                return Ok(Pause::Parked);
            }
            (Op::Switch(targets), _) => {
                for lane in lanes(mask) {
                    let index = self.input(instruction, 0)[lane];
                    let outside =
                        || self.fault(FaultKind::Address, 1 << lane, format!("a jump table has no entry {index}"));
                    let pc = *targets.get(index as usize).ok_or_else(outside)?;
                    self.warp.resume(Site { pc, ..site }, 1 << lane);
                }
                return Ok(Pause::Parked);
            }
            (Op::Call(call), _) => return self.call(instruction, call, mask).map(|()| Pause::Parked),
            (Op::Return, Some(caller)) => {
                self.return_to(caller, mask);
                return Ok(Pause::Parked);
            }
            (Op::Return | Op::Exit, _) => {
                self.warp.live &= !mask;
                self.world.checked.progress.advance();
                return Ok(Pause::Exited);
            }
            _ => return Err(self.trap(mask)),
        };
        self.warp.hold(Wait { site, lanes: mask, stage });
        Ok(Pause::Held)
    }

    fn trap(&self, mask: Mask) -> Box<Halt> {
        let (calls, functions) = (&self.world.calls, &self.world.program.source.functions);
        let names = calls.chain(self.site).map(|site| &functions[calls.context(site).function as usize].name);
        let names = names.map(|name| format!("{:#}", rustc_demangle::demangle(name)));
        match names.filter(|name| name.starts_with("core::")).last() {
            Some(name) => self.fault(FaultKind::Trap, mask, format!("the kernel panicked, in `{name}`")),
            None => self.fault(FaultKind::Trap, mask, "the kernel trapped, as a panic or a failed assertion does"),
        }
    }

    #[inline]
    fn guarded(&self, instruction: &Instruction, path: Mask) -> Mask {
        let Some(guard) = instruction.guard else { return path };
        let row = &self.warp.registers[self.context.registers + guard.register as usize];
        let is_true = mask_of(|lane| row[lane] as u32 & 1 == 1);
        path & if guard.negated { !is_true } else { is_true }
    }

    /// An input that the instruction lacks is zero.
    #[inline]
    pub(super) fn input(&self, instruction: &Instruction, index: usize) -> &Row {
        let row = |&input| self.warp.row(&self.world.constants, self.context.registers, input);
        instruction.inputs.get(index).map_or(&ZEROS, row)
    }

    #[inline]
    pub(super) fn set_output(&mut self, instruction: &Instruction, index: usize, mask: Mask, values: &Row) {
        self.warp.set_row(self.context.registers, instruction.outputs[index], mask, values);
    }

    #[inline]
    pub(super) fn set_lane(&mut self, instruction: &Instruction, index: usize, lane: usize, value: u64) {
        self.warp.registers[self.context.registers + instruction.outputs[index] as usize][lane] = value;
    }

    #[cold]
    pub(super) fn fault(&self, kind: FaultKind, lanes: Mask, headline: impl Into<String>) -> Box<Halt> {
        Halt::fault(kind, headline, self.warp.thread(lanes), self.site)
    }

    fn fence(&mut self, fence: Fence, mask: Mask) {
        let (model, stamp, views) = (&mut self.world.checked.model, self.warp.stamp(mask), &mut self.warp.views);
        match fence {
            Fence::Memory { scope, acquires, releases, is_sequential } => {
                if acquires {
                    model.acquiring_fence(views, stamp, scope);
                }
                if is_sequential {
                    model.sequential_fence(views, stamp, scope);
                }
                if releases {
                    model.releasing_fence(views, stamp, scope, self.site);
                }
            }
            Fence::AsyncProxy => model.proxy_fence(views, stamp),
            Fence::MbarrierInit => self.world.mbarriers.values_mut().for_each(|mbarrier| mbarrier.publish(stamp)),
        }
        self.warp.time = model.tick();
    }

    fn sleep(&mut self, instruction: &Instruction, mask: Mask) {
        const LONGEST_SLEEP: u64 = 1_000_000;
        let duration = self.input(instruction, 0)[first_lane(mask)].min(LONGEST_SLEEP);
        self.world.nanoseconds = self.world.nanoseconds.wrapping_add(duration);
    }

    #[inline]
    fn is_spinning(&mut self, latch: &Latch, path: Mask) -> bool {
        let (World { program, calls, checked, .. }, Warp { spin, registers, stacks, .. }) =
            (&mut *self.world, &mut *self.warp);
        let (context, site, timer_reads) = (&self.context, self.site, checked.progress.idle_timer_reads());
        let fingerprint = |lane: usize| {
            let decisive = latch.decisive.get_or_init(|| decisive(program, context.function, latch.head, site.pc));
            let mut hasher = FxHasher::default();
            decisive.time.then_some(timer_reads).hash(&mut hasher);
            for &register in &decisive.registers {
                registers[context.registers + register as usize][lane].hash(&mut hasher);
            }
            stacks[lane][..context.frame_end].hash(&mut hasher);
            hasher.finish()
        };
        spin.lap(site, path, calls, &mut checked.progress, fingerprint)
    }
}
