//! A warp of host threads, whose collectives follow the PTX manual and panic where it leaves them undefined.

use crate::{Value, value::Arithmetic};
use core::{any::type_name, cell::RefCell};
use std::{
    sync::{Arc, Barrier, Mutex},
    vec::Vec,
};

/// What a shuffle reads from a lane that has exited.
const GARBAGE: u32 = 0xdead_beef;

struct Warp {
    live: u32,
    meeting: Barrier,
    /// The instruction that each lane is at, and its first operand.
    posted: Mutex<[(&'static str, u128); 32]>,
}

std::thread_local! {
    static LANE: RefCell<Option<(u32, Arc<Warp>)>> = const { RefCell::new(None) };
}

pub fn lanes(mask: u32) -> impl Iterator<Item = u32> + Clone {
    (0..32).filter(move |lane| mask >> lane & 1 == 1)
}

/// Runs `kernel` on each of the `live` lanes; the others have exited. Returns their results in lane order.
pub fn run<R: Send>(live: u32, kernel: impl Fn(u32) -> R + Sync) -> Vec<R> {
    let warp =
        Arc::new(Warp { live, meeting: Barrier::new(live.count_ones() as usize), posted: Mutex::new([("", 0); 32]) });
    std::thread::scope(|threads| {
        let start = |lane| {
            let (warp, kernel) = (warp.clone(), &kernel);
            threads.spawn(move || {
                LANE.set(Some((lane, warp)));
                kernel(lane)
            })
        };
        Vec::from_iter(lanes(live).map(start)).into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The result of the instruction `F`, if this thread is a lane.
pub fn simulate<F, T: Value>(operands: &[u128]) -> Option<u32> {
    let (lane, warp) = LANE.with_borrow(Clone::clone)?;
    let name = type_name::<F>().trim_end_matches('>').rsplit("::").next().unwrap();
    match name {
        "laneid" => return Some(lane),
        "activemask" => return Some(warp.live),
        _ => {}
    }
    warp.posted.lock().unwrap()[lane as usize] = (name, operands[0]);
    warp.meeting.wait();
    let posted = *warp.posted.lock().unwrap();
    warp.meeting.wait();
    assert!(lanes(warp.live).all(|other| posted[other as usize].0 == name), "the lanes are at different collectives");
    assert_eq!(operands[operands.len() - 1] as u32 & warp.live, warp.live, "a live lane is not in the mask");

    let value = |lane: u32| posted[lane as usize].1;
    let having =
        |test: &dyn Fn(u128) -> bool| lanes(warp.live).filter(|&it| test(value(it))).fold(0, |mask, it| mask | 1 << it);
    let read = |source: u32| if warp.live >> source & 1 == 1 { value(source) as u32 } else { GARBAGE };
    let redux = |operation| {
        let total =
            lanes(warp.live).map(|it| T::from_operand(value(it))).reduce(|a, b| T::after_update(operation, a, b));
        T::to_operand(total.unwrap()) as u32
    };
    Some(match name {
        "sync" => 0,
        "ballot" => having(&|word| word as u32 != 0),
        "match_any" => having(&|key| key == operands[0]),
        "match_all" => u32::from(having(&|key| key == operands[0]) == warp.live) * warp.live,
        "shfl_idx" => read(operands[1] as u32 & 31),
        "shfl_up" => read(lane.checked_sub(operands[1] as u32).unwrap_or(lane)),
        "shfl_bfly" => read(lane ^ operands[1] as u32),
        "add" => redux(Arithmetic::Add),
        "xor" => redux(Arithmetic::Xor),
        // The last of the three functions that a minimum may be.
        "fmin" => redux(Arithmetic::Min),
        _ => panic!("the simulator has no `{name}`"),
    })
}
