//! Loading and launching.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs, slice};

use libloading::Library;

use crate::block::{self, Kernel};
use crate::compiler::MAGIC;
use crate::devices::{self, LOCAL_BYTES, THREADS};
use crate::handles::Handles;
use crate::streams::STREAMS;
use crate::{SUCCESS, Status, memory};

/// The loaded modules. `None` stands for one of AMD's code objects, which is not run. A module has
/// one copy of its local memory, and so runs one launch at a time.
static MODULES: Handles<Option<Arc<Mutex<Library>>>> = Handles::new("module");

const LAUNCH_OUT_OF_RESOURCES: Status = 701;

static KERNEL_THREADS: LazyLock<c_uint> = LazyLock::new(|| threads_in("STAND_IN_KERNEL_THREADS"));
static LAUNCH_THREADS: LazyLock<c_uint> = LazyLock::new(|| threads_in("STAND_IN_LAUNCH_THREADS"));

fn threads_in(variable: &str) -> c_uint {
    env::var(variable).map_or(THREADS as c_uint, |threads| threads.parse().unwrap())
}

/// The kernel of a module.
fn kernel_of(library: &Library) -> &Kernel {
    // SAFETY: `EXPORT` of `host.h` defines this.
    unsafe { &**library.get::<*const Kernel>("stand_in_kernel").unwrap() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLoadData(module: &mut usize, image: *const u8) -> Status {
    // SAFETY: either kind of image is longer than this.
    let [magic, processor, size] = unsafe { *image.cast::<[[u8; 8]; 3]>() };
    if magic.starts_with(b"\x7fELF") {
        return MODULES.create(module, None);
    }
    assert_eq!(&magic, MAGIC, "the image is not code");
    assert_eq!(processor.trim_ascii(), devices::processor().as_bytes(), "code for another device");
    // The loader knows a library by its path, so each gets a separate file.
    let file = tempfile::Builder::new().rand_bytes(16).tempfile().unwrap();
    // SAFETY: the library follows the preamble, and has no initialisers.
    let library = unsafe {
        fs::write(&file, slice::from_raw_parts(image.add(24), usize::from_ne_bytes(size))).unwrap();
        Library::new(file.path()).unwrap()
    };
    MODULES.create(module, Some(Arc::new(Mutex::new(library))))
}

/// A module has one function, which shares its handle.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleGetFunction(
    function: &mut usize,
    module: usize,
    name: *const c_char,
) -> Status {
    if let Some(library) = MODULES.get(module) {
        // SAFETY: the caller passes a string, and the symbol is not used.
        let found =
            unsafe { library.lock().unwrap().get::<*const ()>(CStr::from_ptr(name)).is_ok() };
        assert!(found, "the module has no such kernel");
    }
    *function = module;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipFuncGetAttribute(value: &mut c_int, attribute: c_uint, function: usize) -> Status {
    const MAX_THREADS_PER_BLOCK: c_uint = 0;
    const SHARED_SIZE_BYTES: c_uint = 1;
    let (threads, local_bytes) = MODULES.get(function).map_or((c_uint::MAX, 0), |library| {
        let library = library.lock().unwrap();
        (kernel_of(&library).threads, kernel_of(&library).local_bytes())
    });
    *value = match attribute {
        MAX_THREADS_PER_BLOCK => threads.min(*KERNEL_THREADS) as c_int,
        SHARED_SIZE_BYTES => local_bytes as c_int,
        _ => panic!("the stand-in has no attribute {attribute}"),
    };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleUnload(module: usize) -> Status {
    MODULES.destroy(module)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLaunchKernel(
    function: usize,
    blocks: c_uint,
    blocks_y: c_uint,
    blocks_z: c_uint,
    threads: c_uint,
    threads_y: c_uint,
    threads_z: c_uint,
    dynamic_local_bytes: c_uint,
    stream: usize,
    arguments: *const *const usize,
    extra: *const (),
) -> Status {
    STREAMS.get(stream);
    let plain = [blocks_y, blocks_z, threads_y, threads_z] == [1; 4] && dynamic_local_bytes == 0;
    assert!(plain && extra.is_null(), "the stand-in has only plain launches of one dimension");
    assert!(
        blocks > 0 && (1..=THREADS).contains(&(threads as usize)),
        "{blocks} blocks of {threads}"
    );
    assert!(blocks.checked_mul(threads).is_some(), "a grid of 2^32 threads or more");
    assert!(threads <= *KERNEL_THREADS, "{threads} threads are more than were reported");
    if threads > *LAUNCH_THREADS {
        return devices::fail(LAUNCH_OUT_OF_RESOURCES);
    }
    let Some(library) = MODULES.get(function) else { return SUCCESS };
    let library = library.lock().unwrap();
    let kernel = kernel_of(&library);
    // SAFETY: the caller passes the kernel's arguments.
    unsafe {
        assert!(threads <= kernel.threads, "{threads} threads are beyond the launch bounds");
        assert!(kernel.local_bytes() <= LOCAL_BYTES, "too much local memory");
        for index in (0..u64::BITS as usize).filter(|index| kernel.pointers >> index & 1 == 1) {
            match **arguments.add(index) {
                0 => {}
                address => memory::check(address, 0),
            }
        }
        let wave = devices::wave_of(devices::processor());
        block::run_grid(kernel, arguments, blocks, threads as usize, wave);
    }
    SUCCESS
}
