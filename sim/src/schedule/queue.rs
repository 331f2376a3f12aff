//! The warps that can run. Those that only spin get fewer turns, so that the ones they wait for get on.

use std::collections::VecDeque;

use crate::execute::Warp;
use crate::random::Random;

pub struct Queue {
    working: Vec<usize>,
    spinning: VecDeque<usize>,
    is_queued: Vec<bool>,
}

impl Queue {
    pub fn new(warps: usize) -> Self {
        Self { working: Vec::new(), spinning: VecDeque::new(), is_queued: vec![false; warps] }
    }

    pub fn push(&mut self, index: usize, warp: &Warp) {
        if warp.paths.is_empty() || std::mem::replace(&mut self.is_queued[index], true) {
            return;
        }
        if warp.paths.iter().all(|path| path.is_resting) {
            self.spinning.push_back(index)
        } else {
            self.working.push(index)
        }
    }

    pub fn pop(&mut self, random: &mut Random) -> Option<usize> {
        let index = if self.working.is_empty() || !self.spinning.is_empty() && random.one_in(8) {
            self.spinning.pop_front()?
        } else {
            self.working.swap_remove(random.below(self.working.len()))
        };
        self.is_queued[index] = false;
        Some(index)
    }
}
