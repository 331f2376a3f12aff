//! Finds the registers that decide what a loop does. A count of tries, or a time to sleep, may change for ever in a
//! loop that is stuck, so those must not count.

use crate::program::{Decisive, Instruction, Op, Pc, Program, Special};

pub fn decisive(program: &Program, function: u32, head: Pc, latch: Pc) -> Decisive {
    let (routine, code) = (&program.routines[&function], &program.code[head as usize..=latch as usize]);
    let mut is_wanted = vec![false; routine.registers as usize];
    let mut is_decisive = vec![false; code.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (index, instruction) in code.iter().enumerate().rev() {
            let decides = is_decisive[index]
                || match instruction.op {
                    Op::Compute(_) | Op::Special(..) => {
                        instruction.outputs.iter().any(|&output| is_wanted[output as usize])
                    }
                    Op::Sleep | Op::Nothing => false,
                    Op::Branch(_) => instruction.guard.is_some() && skips_decisive(code, &is_decisive, head, index),
                    _ => true,
                };
            has_grown |= decides && !std::mem::replace(&mut is_decisive[index], true);
            // A scratch register holds an unrelated value before it is written.
            for &output in instruction.outputs.iter().filter(|&&output| output >= routine.first_scratch) {
                is_wanted[output as usize] = false;
            }
            instruction.reads().filter(|_| decides).for_each(|input| is_wanted[input as usize] = true);
        }
    }
    let mut written: Vec<_> = code.iter().flat_map(|instruction| instruction.outputs.iter().copied()).collect();
    written.retain(|&register| register < routine.first_scratch && is_wanted[register as usize]);
    written.sort_unstable();
    written.dedup();
    let may_read_time =
        |instruction: &Instruction| matches!(instruction.op, Op::Special(Special::Time, _) | Op::Call(_));
    let time = code.iter().zip(is_decisive).any(|(instruction, decides)| decides && may_read_time(instruction));
    Decisive { registers: written, time }
}

/// Whether a branch leaves the loop, or has anything decisive before its two ways meet again.
fn skips_decisive(code: &[Instruction], is_decisive: &[bool], head: Pc, branch: usize) -> bool {
    let mut meeting = branch + 1;
    for (index, instruction) in code.iter().enumerate().skip(branch) {
        if index == meeting {
            return false;
        }
        if index > branch && is_decisive[index] {
            return true;
        }
        if let Op::Branch(target) = instruction.op {
            meeting = meeting.max(target.saturating_sub(head) as usize);
        }
    }
    true
}
