//! Warp collectives. From sm_70, lanes may meet at different instructions of one kind, if their masks agree.

use super::{Halt, Stage, Step, Wait, Warp, World};
use crate::FaultKind;
use crate::arithmetic::Update;
use crate::geometry::{Mask, first_lane, lanes, lanes_where};
use crate::program::{Collective, Instruction, Op, Row, Shuffle, Vote};
use crate::types::{Format, Type};

impl World<'_> {
    pub(super) fn instruction(&self, wait: &Wait) -> &Instruction {
        &self.program.code[wait.site.pc as usize]
    }

    /// An input of the instruction at which lanes wait.
    pub(super) fn held_input<'a>(&'a self, warp: &'a Warp, wait: &Wait, index: usize) -> &'a Row {
        warp.row(&self.constants, self.calls.context(wait.site).registers, self.instruction(wait).inputs[index])
    }

    fn masks<'a>(&'a self, warp: &'a Warp, wait: &Wait) -> &'a Row {
        self.held_input(warp, wait, self.instruction(wait).inputs.len() - 1)
    }

    fn collective_at(&self, wait: &Wait) -> Option<Collective> {
        if let Op::Collective(collective) = self.instruction(wait).op { Some(collective) } else { None }
    }

    /// The lanes that wait at this kind of collective with this mask.
    fn partners(&self, warp: &Warp, collective: Collective, mask: Mask) -> Mask {
        let alike = warp.waits.iter().filter(|wait| self.collective_at(wait) == Some(collective));
        alike.fold(0, |partners, wait| {
            let masks = self.masks(warp, wait);
            partners | lanes_where(wait.lanes, |lane| masks[lane] as Mask == mask)
        })
    }

    /// Carries out each collective whose lanes have all come, or exited.
    pub fn complete_collectives(&mut self, warp: &mut Warp) -> Step {
        let mut unexamined = Mask::MAX;
        while let Some(&wait) =
            warp.waits.iter().find(|wait| wait.stage == Stage::Collective && wait.lanes & unexamined != 0)
        {
            let Some(collective) = self.collective_at(&wait) else { break };
            let mask = self.masks(warp, &wait)[first_lane(wait.lanes & unexamined)] as Mask;
            let partners = self.partners(warp, collective, mask);
            if let Some(outsider) = warp.waits.iter().find(|wait| wait.lanes & partners & !mask != 0) {
                let headline = format!("a lane is not in its own collective's mask, {mask:#010x}");
                let fault = Halt::fault(
                    FaultKind::Warp,
                    headline,
                    warp.thread(outsider.lanes & partners & !mask),
                    outsider.site,
                );
                return Err(fault.with_help("the mask must name exactly the lanes that take part"));
            }
            unexamined &= !partners;
            if partners == mask & warp.live {
                let waits = warp.take_waits(Stage::Collective, partners);
                if let [first, second, ..] = waits[..]
                    && !self.program.has_independent_lanes()
                {
                    let headline = "lanes of one mask reach a collective at different instructions, which needs sm_70";
                    let fault = Halt::fault(FaultKind::Warp, headline, warp.thread(first.lanes), first.site);
                    return Err(fault.with_culprit(warp.thread(second.lanes), second.site));
                }
                self.exchange(warp, collective, &waits, partners);
            }
        }
        Ok(())
    }

    /// Once nothing can run: a collective that waits for a lane which is held somewhere else.
    pub fn broken_collective(&self, warp: &Warp) -> Option<Box<Halt>> {
        warp.waits.iter().find_map(|wait| {
            let mask = self.collective_at(wait).map(|_| self.masks(warp, wait)[first_lane(wait.lanes)] as Mask)?;
            let absent = mask & !self.partners(warp, self.collective_at(wait)?, mask);
            let other = warp.waits.iter().find(|other| other.lanes & absent != 0)?;
            let headline =
                format!("a collective's mask, {mask:#010x}, names a lane that waits elsewhere or with another mask");
            let fault = Halt::fault(FaultKind::Warp, headline, warp.thread(wait.lanes), wait.site);
            let help = "every live lane in the mask must reach the same kind of collective, with the same mask";
            Some(fault.with_culprit(warp.thread(other.lanes & absent), other.site).with_help(help))
        })
    }

    fn exchange(&mut self, warp: &mut Warp, collective: Collective, waits: &[Wait], members: Mask) {
        let mut operands = [[0; 32]; 3];
        for wait in waits {
            for (index, row) in operands.iter_mut().enumerate().take(self.instruction(wait).inputs.len() - 1) {
                let input = self.held_input(warp, wait, index);
                lanes(wait.lanes).for_each(|lane| row[lane] = input[lane]);
            }
        }
        if collective == Collective::Sync {
            let clock = self.checked.model.snapshot(&warp.views, warp.stamp(members));
            warp.set_clocks(members, &clock);
            warp.time = self.checked.model.tick();
        }
        let results = self.results(collective, &operands, members);
        for wait in waits {
            for (&register, row) in self.instruction(wait).outputs.iter().zip(&results) {
                warp.fill(self.calls.context(wait.site).registers, register, wait.lanes, |lane| row[lane]);
            }
            warp.resume(wait.site.next(), wait.lanes);
        }
    }

    /// Each lane's result, and its predicate.
    fn results(&mut self, collective: Collective, [values, b, c]: &[Row; 3], members: Mask) -> [Row; 2] {
        let uniform = |result: u64, predicate: bool| [[result; 32], [predicate.into(); 32]];
        let equal_to = |lane: usize| lanes_where(members, |other| values[other] == values[lane]);
        let lead = first_lane(members);
        match collective {
            Collective::Sync => uniform(0, false),
            Collective::Elect => [[lead as u64; 32], std::array::from_fn(|lane| (lane == lead).into())],
            Collective::Vote(Vote::Ballot) => uniform(lanes_where(members, |lane| values[lane] & 1 == 1).into(), false),
            Collective::Vote(vote) => {
                let ayes = lanes_where(members, |lane| values[lane] & 1 == 1);
                uniform(vote.outcome(ayes.count_ones(), members.count_ones()), false)
            }
            Collective::Match { all: true, .. } if equal_to(lead) == members => uniform(members.into(), true),
            Collective::Match { all: true, .. } => uniform(0, false),
            Collective::Match { all: false, .. } => {
                let (mut results, mut left) = (uniform(0, false), members);
                while left != 0 {
                    let alike = equal_to(first_lane(left));
                    lanes(alike).for_each(|lane| results[0][lane] = alike.into());
                    left &= !alike;
                }
                results
            }
            Collective::Reduce { update, ty, magnitudes, keeps_nan } => {
                uniform(reduce(update, ty, magnitudes, keeps_nan, lanes(members).map(|lane| values[lane])), false)
            }
            Collective::Shuffle(shuffle) => {
                let mut results = uniform(0, false);
                for lane in lanes(members) {
                    let in_range = shuffle.source(lane, b[lane], c[lane]);
                    let source = in_range.unwrap_or(lane);
                    // A lane that takes no part has no value to give.
                    results[0][lane] =
                        if members >> source & 1 == 1 { values[source] } else { self.checked.random.word().into() };
                    results[1][lane] = in_range.is_some().into();
                }
                results
            }
        }
    }
}

fn reduce(update: Update, ty: Type, magnitudes: bool, keeps_nan: bool, values: impl Iterator<Item = u64>) -> u64 {
    let values = values.map(|value| if magnitudes { value & !Format::F32.sign() } else { value });
    match ty.format() {
        Some(format) => {
            let extreme = |a, b| format.extreme(update == Update::Max, keeps_nan, a, b);
            values.reduce(extreme).map_or(0, |result| extreme(result, result))
        }
        None => values.reduce(|a, b| update.apply(ty, a.into(), b.into(), false) as u64).unwrap_or(0),
    }
}

impl Vote {
    pub fn outcome(self, ayes: u32, voters: u32) -> u64 {
        match self {
            Self::All => (ayes == voters).into(),
            Self::Any => (ayes > 0).into(),
            Self::Uniform => (ayes == 0 || ayes == voters).into(),
            Self::Ballot | Self::Count => ayes.into(),
        }
    }
}

impl Shuffle {
    /// `control` holds the last lane of a segment, and from bit 8 the bits that tell segments apart.
    fn source(self, lane: usize, operand: u64, control: u64) -> Option<usize> {
        let (lane, operand, segment) = (lane as i32, operand as i32 & 31, control as i32 >> 8 & 31);
        let bound = lane & segment | control as i32 & 31 & !segment;
        let source = match self {
            Self::Up => lane - operand,
            Self::Down => lane + operand,
            Self::Butterfly => lane ^ operand,
            Self::Index => lane & segment | operand & !segment,
        };
        (if self == Self::Up { source >= bound } else { source <= bound }).then_some(source as usize)
    }
}
