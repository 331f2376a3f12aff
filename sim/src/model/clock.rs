//! Vector clocks that stay cheap for a million threads.
//!
//! There is one time for the launch. A warp stamps its accesses with its current time, and takes a later one each
//! time that it releases. A clock is a trie over warps, shared between its copies, in which one node's *floor* can
//! stand for a whole block.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::geometry::{Mask, Thread, WarpId, first_lane, lanes, lanes_where};

pub type Time = u64;

/// What some lanes of a warp did at one time.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub warp: WarpId,
    pub lanes: Mask,
    pub time: Time,
}

impl Stamp {
    pub fn thread(self) -> Thread {
        Thread { warp: self.warp, lane: first_lane(self.lanes) }
    }
}

const LEVEL_BITS: u32 = 3;
const FAN_OUT: usize = 1 << LEVEL_BITS;

struct Node {
    /// Every thread under this node is known up to here.
    floor: Time,
    /// No thread under it is known past here.
    latest: Time,
    below: Below,
    version: Version,
    /// Whether another node has the next version.
    has_successor: Cell<bool>,
    /// The last node that was found to add nothing to this one.
    includes: Cell<Version>,
}

/// Nodes that grow one from another form a line, in which each includes the earlier ones. Joining two of a line,
/// such as two states of one counter's releases, is then free.
#[derive(Clone, Copy)]
struct Version {
    line: u64,
    number: u64,
}

impl Version {
    fn first() -> Self {
        static LINES: AtomicU64 = AtomicU64::new(0);
        Self { line: LINES.fetch_add(1, Ordering::Relaxed), number: 0 }
    }

    fn next(self) -> Self {
        Self { number: self.number + 1, ..self }
    }

    fn includes(self, other: Self) -> bool {
        self.line == other.line && self.number >= other.number
    }
}

enum Below {
    /// Chosen by the bits of a warp's number from `shift` up.
    Children {
        shift: u32,
        children: [Option<Rc<Node>>; FAN_OUT],
    },
    Lanes(Box<[Time; 32]>),
}

/// For each thread, the time up to which its accesses are known.
#[derive(Clone, Default)]
pub struct Known(Option<Rc<Node>>);

/// How many bits of a warp's number a launch's tries use.
#[derive(Clone, Copy)]
pub struct Depth(u32);

impl Depth {
    pub fn new(blocks: u32) -> Self {
        Self((WarpId::new(blocks - 1, 0).agent().0.ilog2() + 1).next_multiple_of(LEVEL_BITS))
    }

    /// Makes `known` cover `stamp`.
    pub fn add(self, known: &mut Known, stamp: Stamp) {
        let leaf = |old: Option<&Node>| {
            let mut times = if let Some(Node { below: Below::Lanes(times), .. }) = old { **times } else { [0; 32] };
            lanes(stamp.lanes).for_each(|lane| times[lane] = times[lane].max(stamp.time));
            Node::after(old, 0, stamp.time, Below::Lanes(Box::new(times)))
        };
        known.0 = Some(replace(known.0.as_deref(), stamp.warp, 0..self.0, leaf));
    }

    /// Makes `known` cover a whole block up to `now`, which is later than all that it knows.
    pub fn add_block(self, known: &mut Known, block: u32, now: Time) {
        let below = Below::Children { shift: WarpId::INDEX_BITS - LEVEL_BITS, children: Default::default() };
        let (warp, bits) = (WarpId::new(block, 0), WarpId::INDEX_BITS..self.0);
        known.0 = Some(replace(known.0.as_deref(), warp, bits, |old| Node::after(old, now, now, below)));
    }
}

/// A copy of `node` in which the node that these bits of `warp` lead to has grown.
fn replace(
    node: Option<&Node>,
    warp: WarpId,
    bits: Range<u32>,
    grow: impl FnOnce(Option<&Node>) -> Rc<Node>,
) -> Rc<Node> {
    if bits.is_empty() {
        return grow(node);
    }
    let shift = bits.end - LEVEL_BITS;
    let mut children = match node {
        Some(Node { below: Below::Children { children, .. }, .. }) => children.clone(),
        _ => Default::default(),
    };
    let slot = &mut children[(warp.0 >> shift) as usize % FAN_OUT];
    let latest = slot.insert(replace(slot.as_deref(), warp, bits.start..shift, grow)).latest;
    Node::after(node, 0, latest, Below::Children { shift, children })
}

impl Known {
    /// The lanes of `stamp` that this does not cover.
    #[inline]
    pub fn missing(&self, stamp: Stamp) -> Mask {
        let mut next = &self.0;
        while let Some(node) = next {
            if stamp.time <= node.floor {
                return 0;
            }
            match &node.below {
                Below::Children { shift, children } => next = &children[(stamp.warp.0 >> shift) as usize % FAN_OUT],
                Below::Lanes(times) => return lanes_where(stamp.lanes, |lane| times[lane] < stamp.time),
            }
        }
        stamp.lanes
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if other.0.is_some() && !self.is(other) {
            self.0 = join(&self.0, &other.0);
        }
    }

    /// Whether the two are copies of one.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }
}

#[inline]
fn same(a: &Option<Rc<Node>>, b: &Option<Rc<Node>>) -> bool {
    a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
}

fn join(a: &Option<Rc<Node>>, b: &Option<Rc<Node>>) -> Option<Rc<Node>> {
    match (a, b) {
        (Some(a), Some(b)) => Some(Node::join(a, b)),
        (only, None) | (None, only) => only.clone(),
    }
}

impl Node {
    /// A node that includes `earlier`, and continues its line if no other has.
    fn after(earlier: Option<&Self>, floor: Time, latest: Time, below: Below) -> Rc<Self> {
        let (version, includes) = match earlier {
            Some(node) if !node.has_successor.replace(true) => (node.version.next(), Some(node.includes.get())),
            _ => (Version::first(), earlier.map(|node| node.version)),
        };
        let (floor, latest) = earlier.map_or((floor, latest), |node| (floor.max(node.floor), latest.max(node.latest)));
        let (has_successor, includes) = (Cell::new(false), Cell::new(includes.unwrap_or(version)));
        Rc::new(Self { floor, latest, below, version, has_successor, includes })
    }

    fn surely_includes(&self, other: &Self) -> bool {
        self.floor >= other.latest
            || self.version.includes(other.version)
            || self.includes.get().includes(other.version)
    }

    fn is_made_of(&self, floor: Time, below: &Below) -> bool {
        self.floor == floor
            && match (&self.below, below) {
                (Below::Children { children: own, .. }, Below::Children { children, .. }) => {
                    own.iter().zip(children).all(|(a, b)| same(a, b))
                }
                (Below::Lanes(own), Below::Lanes(times)) => own == times,
                _ => false,
            }
    }

    /// Returns one of the two wherever it can, so that copies go on sharing.
    fn join(a: &Rc<Self>, b: &Rc<Self>) -> Rc<Self> {
        if a.surely_includes(b) {
            return a.clone();
        }
        if b.surely_includes(a) {
            return b.clone();
        }
        let below = match (&a.below, &b.below) {
            (Below::Children { shift, children: left }, Below::Children { children: right, .. }) => Below::Children {
                shift: *shift,
                children: std::array::from_fn(|index| join(&left[index], &right[index])),
            },
            (Below::Lanes(left), Below::Lanes(right)) => {
                Below::Lanes(Box::new(std::array::from_fn(|lane| left[lane].max(right[lane]))))
            }
            _ => unreachable!("a launch's tries all have one depth"),
        };
        let floor = a.floor.max(b.floor);
        let (joined, included) = if b.is_made_of(floor, &below) {
            (b.clone(), a)
        } else if a.is_made_of(floor, &below) {
            (a.clone(), b)
        } else {
            let (earlier, other) = if a.has_successor.get() { (b, a) } else { (a, b) };
            (Self::after(Some(earlier), floor, other.latest, below), other)
        };
        joined.includes.set(included.version);
        joined
    }
}

/// What a thread knows of the others' accesses, or what a release passes on.
#[derive(Clone, Default)]
pub struct Clock {
    /// Those that happen before.
    pub before: Known,
    /// Those whose values it must see because of the order of `fence.sc`. That order hides no race.
    pub sequenced: Known,
    /// Those that a proxy fence has shown to bulk operations.
    pub proxied: Known,
}

impl Clock {
    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.before.join(&other.before);
        self.sequenced.join(&other.sequenced);
        self.proxied.join(&other.proxied);
    }

    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.before.is(&other.before) && self.sequenced.is(&other.sequenced) && self.proxied.is(&other.proxied)
    }
}
