//! Memory as threads see it: every access goes through the memory model and the race checker.

use crate::memory::{Memory, Place};
use crate::model::{Actor, Histories, Model};
use crate::race::{Races, Touch};
use crate::random::Random;
use crate::schedule::Progress;
use crate::types::{Class, Format, Scope, Semantics, Space, Type};

pub struct Checked<'a> {
    pub memory: &'a mut Memory,
    pub model: Model,
    pub histories: Histories,
    pub races: Races,
    pub progress: Progress,
    pub random: &'a mut Random,
}

impl Checked<'_> {
    #[inline]
    pub fn load(
        &mut self,
        actor: &mut Actor,
        (place, size): (Place, u32),
        semantics: Semantics,
        is_fresh: bool,
    ) -> u128 {
        let random = (!is_fresh).then_some(&mut *self.random);
        let stale =
            semantics.scope.and_then(|_| self.histories.read(&self.model, actor, (place, size), semantics, random));
        if stale.is_some() {
            // The thread has yet to see all that there is, so it is not stuck.
            self.progress.change();
        }
        self.check(actor, place, Touch::new(false, semantics.scope, size), None);
        stale.unwrap_or_else(|| self.memory.read(place, size))
    }

    #[inline]
    pub fn store(&mut self, actor: &Actor, place: Place, size: u32, semantics: Semantics, value: u128) {
        let is_repeat = self.check(actor, place, Touch::new(true, semantics.scope, size), None);
        let (old, value) = (self.memory.read(place, size), value & u128::MAX >> (128 - 8 * size));
        self.memory.write(place, size, value);
        match semantics.scope {
            Some(scope) => {
                self.histories.write(&self.model, actor, (place, size), (semantics, scope), false, [old, value])
            }
            None => self.histories.overwrite(place, size),
        }
        match semantics.scope {
            _ if value == old => {}
            None if !is_repeat => self.progress.advance(),
            _ => self.progress.change(),
        }
    }

    /// An `atom`, which reads, or a `red`, which does not. Returns the old value, and whether `compute` gave a new one.
    #[inline]
    pub fn update(
        &mut self,
        actor: &mut Actor,
        (place, size): (Place, u32),
        semantics: Semantics,
        reads: bool,
        compute: impl FnOnce(u128) -> Option<u128>,
    ) -> (u128, bool) {
        let (old, scope) = (self.memory.read(place, size), semantics.scope.unwrap_or(Scope::Gpu));
        if reads {
            self.histories.read(&self.model, actor, (place, size), semantics, None);
        }
        let new = compute(old);
        self.check(actor, place, Touch::new(new.is_some(), Some(scope), size), Some(scope));
        if let Some(new) = new {
            self.memory.write(place, size, new);
            self.histories.write(&self.model, actor, (place, size), (semantics, scope), true, [old, new]);
            if new != old {
                self.progress.change();
            }
        }
        (old, new.is_some())
    }

    #[inline]
    pub fn check(&mut self, actor: &Actor, place: Place, touch: Touch, updating: Option<Scope>) -> bool {
        let Self { races, histories, model, .. } = self;
        races.check(actor, place, touch, || histories.is_observed(model, actor, (place, touch.size.into()), updating))
    }

    /// An `f32` atomic add flushes subnormals in global memory only.
    #[inline]
    pub fn flushes(&self, ty: Type, place: Place) -> bool {
        ty.class == Class::Float(Format::F32) && self.memory.regions[place.region as usize].space == Space::Global
    }

    /// Ends a shared variable's life.
    pub fn retire(&mut self, region: u32) {
        self.memory.regions[region as usize].is_live = false;
        self.histories.forget(region);
        self.races.forget(region);
    }
}
