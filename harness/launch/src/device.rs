//! An open device of either driver.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, ptr};

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::sys::{self, CUdevice_P2PAttribute, CUdevice_attribute::*, CUjit_option};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DeviceRepr, DriverError};
use nvptx_atomics_driver::{Counts, Session, Simulator, has_gpu};
use nvptx_kernel::host::{Config, Launch};

use crate::{Grid, Program};

/// What is known of a device. Keeping this does not keep the device open.
#[derive(Clone)]
pub struct Card {
    pub name: String,
    /// 90 for a compute capability of 9.0.
    pub capability: u32,
    pub multiprocessors: u32,
    /// Whether only one process can have it open.
    pub is_exclusive: bool,
    pub is_simulated: bool,
}

/// All its work goes to one stream.
pub struct Device {
    pub stream: Arc<CudaStream>,
    pub card: Card,
    /// Whether to give it the work of a GPU, and not the little that suits the simulator.
    pub is_large: bool,
    session: Option<Arc<Session>>,
}

impl Device {
    /// The simulator if `simulate`, else the first GPU or an error that says there is none.
    pub fn open(simulate: bool) -> Result<Self> {
        if simulate {
            return Self::simulated(0, |simulator| simulator);
        }
        ensure!(has_gpu(), "no GPU found: this needs an NVIDIA GPU and its driver, or `--simulate`");
        Self::new(0, None).context("the CUDA driver cannot open the GPU; try `nvidia-smi`")
    }

    /// The first device of a fresh system of two, whose every schedule follows from `seed`.
    pub fn simulated(seed: u64, settings: impl FnOnce(Simulator) -> Simulator) -> Result<Self> {
        // No thread here frees a kernel that another waits for.
        let simulator = settings(Simulator::new().devices(2).patience(Duration::ZERO));
        Self::new(0, Some(simulator.open(seed)?.into()))
    }

    fn new(ordinal: usize, session: Option<Arc<Session>>) -> Result<Self> {
        let open = || CudaContext::new(ordinal);
        let (context, is_simulated) = (session.as_ref().map_or_else(open, |it| it.enter(open))?, session.is_some());
        context.bind_to_thread()?;
        let ((major, minor), mut version) = (context.compute_capability()?, 0);
        // SAFETY: the driver writes one integer. Nothing here relies on cudarc to order two streams.
        unsafe { (sys::cuDriverGetVersion(&mut version).result()?, context.disable_event_tracking()) };
        let (capability, version) = ((10 * major + minor) as u32, (version / 1000, version % 1000 / 10));
        let name = format!("{} (sm_{capability}, CUDA {}.{} driver)", context.name()?, version.0, version.1);
        if !is_simulated && context.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 1 {
            let (mut pool, mut kept_bytes) = (ptr::null_mut(), u64::MAX);
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            // SAFETY: both pointers are to locals. Without this, each wait gives the freed buffers back to the system.
            unsafe {
                sys::cuDeviceGetDefaultMemPool(&mut pool, ordinal as i32).result()?;
                sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept_bytes).cast()).result()?;
            }
        }
        let card = Card {
            name: if is_simulated { "the simulator".to_owned() } else { name },
            capability,
            multiprocessors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            is_exclusive: context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? != 0,
            is_simulated,
        };
        Ok(Self { stream: context.default_stream(), card, is_large: !is_simulated, session })
    }

    /// A second device of the same kind, if there is one with which this one has atomics. Each reaches the other's buffers.
    pub fn peer(&self) -> Result<Option<Self>> {
        const ATOMICS: CUdevice_P2PAttribute = CUdevice_P2PAttribute::CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED;
        self.stream.context().bind_to_thread()?;
        for (owner, user) in [(0, 1), (1, 0)] {
            let (mut has_atomics, mut pool) = (0, ptr::null_mut());
            let location = sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: user };
            let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
            // SAFETY: each pointer is to a local. The first call fails if there is no second device.
            unsafe {
                if sys::cuDeviceGetP2PAttribute(&mut has_atomics, ATOMICS, user, owner).result().is_err()
                    || has_atomics == 0
                {
                    return Ok(None);
                }
                // cudarc's buffers come from this pool.
                sys::cuDeviceGetDefaultMemPool(&mut pool, owner).result()?;
                sys::cuMemPoolSetAccess(pool, &sys::CUmemAccessDesc { location, flags }, 1).result()?;
            }
        }
        Ok(Some(Self::new(1, self.session.clone())?).filter(|peer| peer.card.capability == self.card.capability))
    }

    /// The size of some work on a GPU, or on the simulator.
    pub fn scale<T>(&self, large: T, small: T) -> T {
        if self.is_large { large } else { small }
    }

    /// A grid that keeps this device busy, for kernels that stride over their work.
    pub fn full_grid(&self) -> Grid {
        self.scale(Grid::new(4 * self.card.multiprocessors, 256), Grid::new(4, 128))
    }

    pub fn load(&self, ptx: &str) -> Result<Program> {
        self.stream.context().load_module(ptx.into()).or_else(|error| self.explain_refusal(ptx, error))
    }

    /// cudarc does not ask for the compiler's log, so this loads the PTX again.
    fn explain_refusal(&self, ptx: &str, error: DriverError) -> Result<Program> {
        let (ptx, mut log, mut module) = (CString::new(ptx)?, [0u8; 8192], ptr::null_mut());
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
        // SAFETY: the text ends in a NUL, each option has a value, and the log is as long as stated.
        _ = unsafe {
            sys::cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        bail!("{self} refused the PTX, with {:?}: {}", error.0, CStr::from_bytes_until_nul(&log)?.to_string_lossy())
    }

    /// Where a kernel finds element `index` of `buffer`.
    pub fn address<T: DeviceRepr>(&self, buffer: &CudaSlice<T>, index: usize) -> u64 {
        buffer.device_ptr(&self.stream).0 + (index * size_of::<T>()) as u64
    }

    /// Queues a kernel that has no typed launch here. A parameter of under 64 bits gets the low bits of its word.
    ///
    /// # Safety
    /// On a GPU, there is a word for each parameter and, with `grid`, they meet the kernel's contract until it ends.
    pub unsafe fn launch(&self, program: &Program, name: &str, grid: impl Into<Config>, words: &[u64]) -> Result<()> {
        if self.card.is_simulated {
            let function = program.load_function(name).with_context(|| format!("cannot load `{name}`"))?;
            let (mut offset, mut size) = (0, 0);
            for index in 0..=words.len() {
                // SAFETY: the function is loaded, and both pointers are to locals.
                let exists = unsafe { sys::cuFuncGetParamInfo(function.cu_function(), index, &mut offset, &mut size) };
                let fits = |word: &u64| size == 8 || size < 8 && word >> (8 * size) == 0;
                let is_right = exists.result().ok().map(|()| true) == words.get(index).map(fits);
                ensure!(is_right, "argument {index} of `{name}` is missing, extra or too wide");
            }
        }
        let mut launch = Launch::new(&self.stream);
        words.iter().for_each(|word| launch.value(word));
        // SAFETY: the caller's contract.
        unsafe { launch.run(program, name, grid.into()) }.with_context(|| format!("cannot launch `{name}`"))
    }

    /// Waits for its work. The simulator counts that, and the error has its report of any fault.
    pub fn finish(&self) -> Result<Counts> {
        let counts = self.session.as_ref().map(|session| session.finish()).transpose()?;
        self.stream.synchronize().with_context(|| format!("a kernel failed on {self}"))?;
        Ok(counts.unwrap_or_default())
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.card.name)
    }
}

#[test]
fn the_simulator_checks_the_words_of_a_launch() -> Result<()> {
    let device = Device::open(true)?;
    let program = device.load(".version 7.0 .target sm_70 .address_size 64 .entry k(.param .u32 n) { ret; }")?;
    // SAFETY: the kernel does nothing.
    let is_taken = |words: &[u64]| unsafe { device.launch(&program, "k", Grid::new(1, 1), words) }.is_ok();
    assert_eq!([&[7][..], &[], &[7, 7], &[1 << 32]].map(is_taken), [true, false, false, false]);
    assert!(device.load(".version 7.0 nonsense").is_err_and(|error| error.to_string().contains("nonsense")));
    Ok(())
}
