//! Memory, compilation and launches on one HIP device.

use std::ffi::{CString, c_int, c_uint, c_void};
use std::ptr;

use tessal_core::device::{Info, Memory, Priority};
use tessal_core::gpu::{Arg, Demands, Dispatch, Limits, Runtime, Variant};
use tessal_core::{Error, Result};

use crate::api::{self, Api};
use crate::devices::{self, Found};
use crate::driver::{Card, Owned};
use crate::hiprtc::Hiprtc;
use crate::stream::HipStream;
use crate::target;

/// An open HIP device.
pub(crate) struct Hip {
    card: Card,
    found: &'static Found,
    hiprtc: &'static Hiprtc,
    compiler: String,
}

/// A loaded kernel, with what keeps it alive.
pub(crate) struct Kernel {
    function: usize,
    /// The most threads in a block, if HIP says.
    most_threads: Option<usize>,
    /// The local memory that the kernel declares.
    local_bytes: usize,
    _module: Owned,
    /// The code object, which some releases of HIP go on reading after they have loaded it. It is
    /// dropped last.
    _image: Vec<u8>,
}

impl Hip {
    pub fn open(index: usize) -> Result<Self> {
        let rocm = devices::rocm()?;
        let found = rocm.devices.iter().find(|found| found.info.index() == index);
        let found = found.ok_or_else(|| Error::device("no such HIP device"))?;
        let compiler = format!("{} {:?}", rocm.hiprtc.identity, found.target.options());
        let card = Card { driver: &rocm.driver, ordinal: index as c_int };
        Ok(Self { card, found, hiprtc: &rocm.hiprtc, compiler })
    }
}

// SAFETY: HIP's allocations are distinct and aligned, its streams are in order, and conformance
// checks each variant against its op.
unsafe impl Runtime for Hip {
    type Stream = HipStream;
    type Kernel = Kernel;

    fn info(&self) -> &Info {
        &self.found.info
    }

    fn limits(&self) -> &Limits {
        &self.found.limits
    }

    fn dialect(&self) -> &'static str {
        target::DIALECT
    }

    fn variants(&self) -> &'static [Variant] {
        self.found.target.variants()
    }

    fn tuning_tables(&self) -> &[&'static str] {
        self.found.target.tuning_tables()
    }

    fn compiler(&self) -> Option<&str> {
        Some(&self.compiler)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.hiprtc.compile(source, &self.found.target.options())
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Kernel> {
        let name = CString::new(name).map_err(|error| Error::device(error.to_string()))?;
        let (card, image, mut function) = (self.card, binary.to_vec(), ptr::null_mut());
        // SAFETY: the image is hipRTC's and outlives the module, whose handle the call writes.
        let module = unsafe {
            let load = |api: &Api, module| (api.hipModuleLoadData)(module, image.as_ptr().cast());
            card.create(load, card.driver.api.hipModuleUnload)
        };
        let module =
            module.map_err(|status| card.driver.failed_for_kernel("load a kernel", status))?;
        // SAFETY: the module is alive, and stays so while the function is used.
        card.call("find a kernel", |api| unsafe {
            (api.hipModuleGetFunction)(&mut function, module.handle(), name.as_ptr())
        })?;
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the function is alive, and the call writes one integer.
            card.call("describe a kernel", |api| unsafe {
                (api.hipFuncGetAttribute)(&mut value, attribute, function)
            })
            .map(|()| value.max(0) as usize)
        };
        Ok(Kernel {
            function: function as usize,
            most_threads: Some(attribute(api::MAX_THREADS_PER_BLOCK)?).filter(|&most| most > 0),
            local_bytes: attribute(api::SHARED_SIZE_BYTES)?,
            _module: module,
            _image: image,
        })
    }

    fn check_launch(&self, kernel: &Kernel, demands: &Demands) -> Result<()> {
        let (threads, local_bytes) =
            (demands.threads, kernel.local_bytes + demands.dynamic_local_bytes);
        let most_bytes = self.found.limits.local_bytes;
        let cause = match kernel.most_threads {
            Some(most) if threads > most => format!("HIP allows it {most} threads, not {threads}"),
            _ if local_bytes > most_bytes => {
                format!("it needs {local_bytes} bytes of local memory, and there are {most_bytes}")
            }
            _ => return Ok(()),
        };
        Err(Error::kernel_refused(cause))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let api = &self.card.driver.api;
        // SAFETY: the call writes one address, which is only handed to kernels and transfers.
        let block =
            unsafe { self.card.create(|_, address| (api.hipMalloc)(address, bytes), api.hipFree) };
        self.card.allocated(block, bytes)
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        let api = &self.card.driver.api;
        // SAFETY: the call writes one address.
        let block = unsafe {
            self.card.create(|_, address| (api.hipHostMalloc)(address, bytes, 0), api.hipHostFree)
        };
        self.card.allocated(block, bytes)
    }

    fn stream(&self, priority: Priority) -> Result<HipStream> {
        HipStream::new(self.card, priority)
    }

    unsafe fn adopt(&self, native: usize) -> Result<HipStream> {
        Ok(HipStream::adopt(self.card, native))
    }

    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.card.call("make a device current", |_| {
            call();
            api::SUCCESS
        })
    }

    unsafe fn launch(
        &self,
        stream: &mut HipStream,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let place = |arg: &Arg| match arg {
            Arg::Memory(address) => Ok(ptr::from_ref(address) as *mut c_void),
            Arg::Value(bytes) => Ok(bytes.as_slice().as_ptr() as *mut c_void),
            _ => Err(Error::device("a kernel has an argument of another backend")),
        };
        let mut args = dispatch.args.iter().map(place).collect::<Result<Vec<_>>>()?;
        // SAFETY: HIP copies the arguments, for which the caller vouches. The limits allow no
        // grouping, and keep the sizes within 32 bits.
        let launched = self.card.try_call(|api| unsafe {
            (api.hipModuleLaunchKernel)(
                kernel.function as _,
                dispatch.blocks as c_uint,
                1,
                1,
                dispatch.threads as c_uint,
                1,
                1,
                dispatch.dynamic_local_bytes as c_uint,
                stream.handle(),
                args.as_mut_ptr(),
                ptr::null_mut(),
            )
        });
        launched.map_err(|status| self.card.driver.failed_for_kernel("launch a kernel", status))
    }
}
