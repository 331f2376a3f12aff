//! One launch that can be repeated, with a check of its result.

use std::ffi::c_void;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;
use bytemuck::{Pod, cast_slice};
use launch::cuda::{CudaSlice, result, sys::CUevent_flags};
use launch::{Device, Program};
use nvptx_kernel::host::Config;

/// A launch's arguments, and the buffers behind them.
pub struct Buffers<'a> {
    device: &'a Device,
    words: Vec<u64>,
    read: Vec<CudaSlice<u8>>,
    /// Each with its number among the words, and what it starts as.
    written: Vec<(usize, CudaSlice<u8>, Use)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// Every pass updates the same cells.
    Cells,
    CellsOfEachPass,
    /// They are never read, so only a checked launch needs them restored.
    ResultsOfEachPass,
}

/// Takes a contender's number, and what it left in each buffer that is written.
type Check<'a> = Box<dyn Fn(usize, &[Vec<u8>]) -> Result<()> + 'a>;

pub struct Job<'a> {
    pub buffers: Buffers<'a>,
    pub kernel: &'a str,
    /// For a number of passes over the input.
    pub grid: Box<dyn Fn(usize) -> Config + 'a>,
    /// In one pass.
    pub operations: usize,
    /// The passes of a checked launch, and the most that a launch can make.
    pub passes: [usize; 2],
    pub check: Check<'a>,
}

impl<'a> Buffers<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, words: Vec::new(), read: Vec::new(), written: Vec::new() }
    }

    pub fn values<const N: usize>(mut self, values: [usize; N]) -> Self {
        self.words.extend(values.map(|value| value as u64));
        self
    }

    pub fn reads<T: Pod>(mut self, values: &[T]) -> Result<Self> {
        let buffer = self.device.stream.clone_htod(cast_slice::<_, u8>(values))?;
        self.words.push(self.device.address(&buffer, 0));
        self.read.push(buffer);
        Ok(self)
    }

    pub fn writes<T: Pod>(self, initial: &[T]) -> Result<Self> {
        self.writes_as(Use::Cells, initial)
    }

    pub fn writes_as<T: Pod>(mut self, usage: Use, initial: &[T]) -> Result<Self> {
        self.written.push((self.words.len(), self.device.stream.clone_htod(cast_slice::<_, u8>(initial))?, usage));
        Ok(self.values([0]))
    }
}

impl Job<'_> {
    /// Launches the kernel of each of `turns` on fresh buffers. Returns the microseconds of each, and the last one's buffers.
    ///
    /// # Safety
    /// Each program is a contender's, and the job can make that many passes.
    pub unsafe fn time(&self, turns: &[&Program], passes: usize) -> Result<(Vec<f64>, Vec<CudaSlice<u8>>)> {
        let Buffers { device, words, written, .. } = &self.buffers;
        let (stream, mut words, mut buffers) = (&device.stream, words.clone(), Vec::new());
        for (number, (word, initial, usage)) in written.iter().enumerate() {
            buffers.push(stream.alloc_zeros(initial.len() * if *usage == Use::Cells { 1 } else { passes })?);
            words[*word] = device.address(&buffers[number], 0);
        }
        let (mut laps, is_checked) = (Vec::new(), turns.len() == 1 && passes == self.passes[0]);
        for program in turns {
            let is_stale = |usage: Use| is_checked || usage != Use::ResultsOfEachPass;
            for (buffer, (_, initial, _)) in buffers.iter_mut().zip(written).filter(|(_, it)| is_stale(it.2)) {
                for start in (0..buffer.len()).step_by(initial.len()) {
                    stream.memcpy_dtod(initial, &mut buffer.slice_mut(start..))?;
                }
            }
            // A driver may load a kernel only now, and wait for the stream to do so.
            program.load_function(self.kernel)?;
            // The stream is held until the whole lap is queued, so that no gap between the host's calls is timed.
            let ((release, held), timed) = (mpsc::channel::<()>(), Some(CUevent_flags::CU_EVENT_DEFAULT));
            let held = Box::into_raw(Box::new(held)).cast();
            // SAFETY: `hold` gets what it expects.
            unsafe { result::stream::launch_host_function(stream.cu_stream(), hold, held) }?;
            let start = stream.record_event(timed)?;
            // SAFETY: the caller's contract. The buffers are freed only after the stream's work.
            unsafe { device.launch(program, self.kernel, (self.grid)(passes), &words) }?;
            laps.push((start, stream.record_event(timed)?));
            drop(release);
        }
        // A fault is the caller's to report, by `Device::finish`.
        let times = laps.iter().map(|(start, end)| start.elapsed_ms(end).map_or(f64::NAN, |ms| 1e3 * f64::from(ms)));
        Ok((times.collect(), buffers))
    }
}

/// Waits for its channel to close, but not for ever: a kernel's first launch may itself wait for the stream.
///
/// # Safety
/// `held` is a box of a `Receiver<()>`.
unsafe extern "C" fn hold(held: *mut c_void) {
    // SAFETY: the caller's contract.
    _ = unsafe { Box::<Receiver<()>>::from_raw(held.cast()) }.recv_timeout(Duration::from_millis(50));
}
