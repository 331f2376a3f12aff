//! Bounds every launch. Only the end of the process stops a kernel that spins.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{process, thread};

const PATIENCE: Duration = Duration::from_secs(120);

/// Ends the process unless the result is dropped in time.
pub(crate) fn start(kernel: &str) -> Sender<()> {
    let (alive, dropped) = mpsc::channel();
    let kernel = kernel.to_owned();
    thread::spawn(move || {
        if dropped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            eprintln!("error: `{kernel}` has not ended after {PATIENCE:?}");
            process::exit(1);
        }
    });
    alive
}
