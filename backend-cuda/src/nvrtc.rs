//! NVIDIA's run-time compiler.
//!
//! `cudarc` can only ask the system's loader for NVRTC, which misses conda and pip, so its few
//! functions are bound here.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr;

use libloading::Library;
use tessal_core::{Error, Result};

use crate::libraries::{Folders, is_loaded};

type Program = *mut c_void;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Strings = *const *const c_char;

/// `NVRTC_ERROR_OUT_OF_MEMORY`.
const OUT_OF_MEMORY: c_int = 1;

/// The minor versions that are looked for, which is more than any major version has had.
const MINOR_VERSIONS: Range<c_int> = 0..16;

fn file_name(major: c_int) -> String {
    if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
}

/// The name of the library that NVRTC opens when it compiles. Unlike NVRTC's, it has the minor
/// version in it.
fn builtins_name((major, minor): (c_int, c_int)) -> String {
    match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    }
}

/// A loaded NVRTC library.
pub(crate) struct Nvrtc {
    pub version: (c_int, c_int),
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    cubin: (GetSize, GetBytes),
    log: (GetSize, GetBytes),
}

impl Nvrtc {
    /// Loads the library that `TESSAL_NVRTC` names, or else one whose code a driver for CUDA
    /// `driver_major` can run and that knows the compute capability.
    pub fn find(driver_major: i32, capability: i32) -> Result<Self> {
        if let Some(path) =
            std::env::var_os("TESSAL_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from)
        {
            return Self::open(&path, capability).map_err(|cause| {
                Error::device(format!(
                    "TESSAL_NVRTC names {}, which cannot be used: {cause}",
                    path.display()
                ))
            });
        }
        // CUDA 13 dropped the architectures before Turing.
        let newest = driver_major.min(if capability < 75 { 12 } else { 13 });
        let folders = Folders::search();
        let of_major = |major| Self::find_of_major(&folders, major, capability);
        (12..=newest).rev().find_map(of_major).ok_or_else(|| {
            let names = Vec::from_iter((12..=newest).rev().map(file_name));
            let wheel = if newest == 12 { "nvidia-cuda-nvrtc-cu12" } else { "\"nvidia-cuda-nvrtc==13.*\"" };
            Error::device(format!(
                "no NVRTC for sm_{capability} was found ({}). Get it with `pip install {wheel}`, with \
                 `conda install -c conda-forge cuda-nvrtc={newest}` or with the CUDA toolkit, or set \
                 TESSAL_NVRTC to its path",
                names.join(" or ")
            ))
        })
    }

    /// Loads a library of a major version. They all have the same name, and the first that a
    /// process loads serves its other libraries too. So the one that is loaded already comes first,
    /// then that of the active environment, and then the newest, which is found by its builtins.
    fn find_of_major(folders: &Folders, major: c_int, capability: i32) -> Option<Self> {
        let name = file_name(major);
        let first_of =
            |paths: Vec<PathBuf>| paths.iter().find_map(|path| Self::open(path, capability).ok());
        let of_minor = |minor| {
            let beside = |builtins: &PathBuf| {
                // SAFETY: the library holds only data.
                let _builtins = unsafe { Library::new(builtins) }.ok()?;
                let nvrtc = Self::open(&builtins.with_file_name(&name), capability).ok()?;
                (nvrtc.version >= (major, minor)).then_some(nvrtc)
            };
            folders.paths(&builtins_name((major, minor))).iter().find_map(beside)
        };
        first_of(Vec::from_iter(is_loaded(&name).then(|| name.clone().into())))
            .or_else(|| first_of(Folders::of_environment().files(&name)))
            .or_else(|| MINOR_VERSIONS.rev().find_map(of_minor))
            .or_else(|| first_of(folders.paths(&name)))
    }

    /// Loads the library at `path`, if it knows the compute capability.
    fn open(path: &Path, capability: i32) -> Result<Self, Box<dyn std::error::Error>> {
        // SAFETY: NVRTC's initialisers are sound, the types are those of `nvrtc.h`, and the
        // libraries are never unloaded once their functions are kept.
        unsafe {
            let library = Library::new(path)?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut major, &mut minor,
            );
            library
                .get::<unsafe extern "C" fn(*mut c_int) -> c_int>("nvrtcGetNumSupportedArchs")?(
                &mut count,
            );
            let mut known = vec![0; count as usize];
            library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>("nvrtcGetSupportedArchs")?(
                known.as_mut_ptr(),
            );
            if !known.contains(&capability) {
                return Err(format!("NVRTC {major}.{minor} does not know sm_{capability}").into());
            }
            let nvrtc = Self {
                version: (major, minor),
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
            };
            // NVRTC opens this by name, which works outside the loader's path only if it is loaded.
            let builtins = builtins_name(nvrtc.version);
            std::mem::forget((library, Library::new(path.with_file_name(builtins))));
            Ok(nvrtc)
        }
    }

    /// Compiles a program, and returns its cubin.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let text =
            |text: &str| CString::new(text).map_err(|error| Error::device(error.to_string()));
        let (source, options) =
            (text(source)?, options.iter().map(|option| text(option)).collect::<Result<Vec<_>>>()?);
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, which is used only between its creation and its
        // destruction, and each output has the size that NVRTC gave.
        let (status, cubin, log) = unsafe {
            let status = (self.create)(
                &mut program,
                source.as_ptr(),
                c"tessal.cu".as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            );
            if status != 0 {
                return Err(Error::device(format!(
                    "NVRTC could not create a program (error {status})"
                )));
            }
            let status = (self.compile)(program, pointers.len() as c_int, pointers.as_ptr());
            let [cubin, log] = [self.cubin, self.log].map(|(size_of, bytes_of)| {
                let mut size = 0;
                size_of(program, &mut size);
                let mut bytes = vec![0; size];
                if size > 0 {
                    bytes_of(program, bytes.as_mut_ptr());
                }
                bytes
            });
            (self.destroy)(&mut program);
            (status, cubin, String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned())
        };
        match status {
            0 => Ok(cubin),
            OUT_OF_MEMORY => Err(Error::out_of_memory(source.count_bytes())),
            _ => Err(Error::device(format!("NVRTC error {status}\n{log}"))),
        }
    }
}
