//! What a lane is about to do, for a scheduler that chooses by it. Asking changes nothing.

use super::address::Target;
use super::checked::Attempt;
use super::{Executor, Poll, Stage};
use crate::arithmetic::Update;
use crate::checker::Effect;
use crate::choice::NextCas;
use crate::geometry::WarpId;
use crate::memory::{self, Place};
use crate::program::{Access, Action, Barrier, BarrierKind, MbarrierAction, Op, Site, Special};
use crate::types::{Fence, Scope};

/// Something whose order among other threads' steps can change what happens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    /// One that `is_rigid` reads only the newest value, and overtakes nothing.
    Memory {
        place: Place,
        size: u32,
        mode: Mode,
        is_rigid: bool,
    },
    /// An acquiring fence, which takes what has been released to a blind `atom` on this cell.
    Acquisition((Place, u32)),
    /// A write that can change what is released through this cell: it may release, or it is a store.
    Offer((Place, u32)),
    SequentialFence {
        block: u32,
        leaves_block: bool,
    },
    /// An arrival at a barrier that takes whichever warps come first.
    Arrival(WarpId),
    /// A use of the shared memory in this seat, by something that does not keep its block alive.
    Visit {
        seat: u32,
    },
    EndOfBlock {
        seat: u32,
    },
    /// `activemask`, which tells a lane who runs with it.
    Convergence(WarpId, Site),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Load,
    Store,
    /// A `cas` is one, even if it is going to fail.
    Update,
    BlindUpdate,
}

#[derive(Default)]
pub struct Footprint {
    pub touches: Vec<Touch>,
    /// For a strong access: the age that each answer from 1 to its choice stands for.
    pub ages: Vec<usize>,
    /// The bytes of any access, plain or strong.
    pub bytes: Option<(Place, u32)>,
}

impl Executor<'_> {
    /// Whether the next instruction's guard lets the lane run it.
    pub fn runs_next(&self, lane: usize) -> bool {
        self.guarded(&self.program.code[self.site.pc as usize], 1 << lane) != 0
    }

    pub fn footprint(&mut self, lane: usize) -> Footprint {
        let mut footprint = Footprint::default();
        let (touches, warp) = (&mut footprint.touches, &*self.warp);
        match self.runs_next(lane).then_some(&self.program.code[self.site.pc as usize].op) {
            Some(Op::Access(access)) => return self.footprint_of(access, lane).unwrap_or_default(),
            Some(&Op::Fence(Fence::Memory { scope, is_sequential: true, .. })) => {
                touches.push(Touch::SequentialFence { block: warp.id.block(), leaves_block: scope > Scope::Cta })
            }
            Some(Op::Mbarrier(op)) => {
                if let Ok(place) = self.locate_mbarrier(self.input(op.address)[lane], op.space, lane) {
                    let mode = if matches!(op.action, MbarrierAction::Test { .. }) { Mode::Load } else { Mode::Update };
                    touches.push(Touch::Memory { place, size: 8, mode, is_rigid: true });
                    touches.extend(self.visit(place));
                }
            }
            Some(Op::Barrier(Barrier { kind: BarrierKind::Block { threads: Some(_), .. }, .. })) => {
                let gathering = warp.waits.iter().filter(|wait| wait.stage == Stage::Gathering);
                let is_last = gathering.fold(1 << lane, |all, wait| all | wait.lanes) == warp.live;
                touches.extend(is_last.then_some(Touch::Arrival(warp.id)));
            }
            Some(Op::Special { special: Special::ActiveMask, .. }) => {
                touches.push(Touch::Convergence(warp.id, self.site))
            }
            _ => {}
        }
        footprint
    }

    fn footprint_of(&mut self, access: &Access, lane: usize) -> Option<Footprint> {
        let (place, size, semantics) = (self.place_of(access, lane)?, access.ty.bytes(), access.semantics);
        let (mut touches, mut ages) = (Vec::new(), Vec::new());
        if semantics.scope.is_some() {
            let (thread, proxy) = (self.warp.thread(1 << lane), access.proxy());
            let attempt = Attempt { thread, site: self.site, place, size, semantics, proxy };
            let mode = match access.action {
                Action::Load => Mode::Load,
                Action::Store => Mode::Store,
                _ if access.is_blind() => Mode::BlindUpdate,
                Action::Atom(_) | Action::Red(_) => Mode::Update,
            };
            let (is_free, effect) = match mode {
                Mode::Load => (self.may_be_stale(access, place), Effect::Load { may_be_stale: true }),
                _ => (self.is_free_write(access, &attempt), Effect::ANY_WRITE),
            };
            if is_free {
                let question = self.hardware.access(&attempt, effect);
                ages.extend(self.hardware.checker.alternatives(&question).into_iter().map(|(age, _)| age));
            }
            touches.push(Touch::Memory { place, size: size * access.count, mode, is_rigid: !is_free });
        }
        touches.extend(self.visit(place));
        Some(Footprint { touches, ages, bytes: Some((place, size * access.count)) })
    }

    fn visit(&self, place: Place) -> Option<Touch> {
        let seat = (self.grid.geometry.cluster_size() > 1).then(|| self.grid.shared.seat_of(place.region))??;
        (seat != self.warp.seat).then_some(Touch::Visit { seat })
    }

    /// `None` on the stack, or at a bad address.
    pub(super) fn place_of(&self, access: &Access, lane: usize) -> Option<Place> {
        match self.locate(self.input(access.base)[lane].wrapping_add(access.offset), access.request(), lane) {
            Ok(Target::Region(place)) => Some(place),
            Ok(Target::Stack(_)) | Err(_) => None,
        }
    }

    /// Where the next instruction reaches, if it is an access.
    pub fn next_place(&self, lane: usize) -> Option<Place> {
        let Op::Access(access) = &self.program.code[self.site.pc as usize].op else { return None };
        self.place_of(access, lane)
    }

    pub fn next_cas(&self, lane: usize, last_read: Option<&Poll>) -> Option<NextCas> {
        let Op::Access(access) = &self.program.code[self.site.pc as usize].op else { return None };
        let place = (access.action == Action::Atom(Update::CompareExchange)).then(|| self.place_of(access, lane))??;
        let memory = &self.hardware.memory;
        let found = memory::read(&memory.region(place).bytes.values[place.offset as usize..], access.ty.bytes());
        Some(if found != self.element(&access.values, access.ty, lane, 0).bits {
            NextCas::Fails
        } else if last_read.is_some_and(|poll| !poll.is_current(memory)) {
            NextCas::SucceedsAfterChange
        } else {
            NextCas::Succeeds
        })
    }
}
