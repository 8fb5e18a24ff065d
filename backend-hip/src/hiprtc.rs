//! AMD's run-time compiler.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;
use std::sync::{Mutex, OnceLock, PoisonError};

use tessal_core::{Error, Result};

use crate::api::{Comgr, Handle, Rtc, SUCCESS, Status};
use crate::driver::Driver;
use crate::libraries::{Failure, Search};

/// The options that leave out hipRTC's built-in header. That takes half a second to parse, which is
/// longer than most kernels take.
const HEADERLESS: [&str; 2] = ["--hiprtc-no-builtin-header", "-DHEADERLESS"];

/// A loaded hipRTC library.
pub(crate) struct Hiprtc {
    /// The library's file name and the runtime's version, for the kernel cache, since
    /// `hiprtcVersion` is the same in every release.
    pub identity: String,
    /// The processors that hipRTC compiles for. Any other crashes it.
    pub processors: Vec<String>,
    /// The library's functions. Older releases are not safe to call from two threads, and comgr
    /// compiles one program at a time anyway.
    rtc: Mutex<Rtc>,
    /// Whether the library takes [`HEADERLESS`], which older releases do not.
    headerless: OnceLock<bool>,
}

impl Hiprtc {
    pub fn find(driver: &Driver) -> Result<Self> {
        let version = driver.version;
        let missing = |Failure { cause, .. }| {
            let major = version.major();
            Error::device(format!("{cause}. Install hipRTC and comgr of ROCm {major}"))
        };
        // SAFETY: a library of such a name holds hipRTC.
        let bind = |library| unsafe { Rtc::load(library, |name| name) };
        let (rtc, path) = Search::hiprtc(&driver.path, version).find(bind).map_err(missing)?;
        // SAFETY: a library of such a name is comgr.
        let bind = |library| unsafe { Comgr::load(library, |name| name) };
        let (comgr, _) = Search::comgr(&path, version).find(bind).map_err(missing)?;
        Ok(Self {
            identity: format!("{:?} of HIP {}", path.file_name().unwrap_or_default(), version.0),
            processors: processors(&comgr),
            rtc: Mutex::new(rtc),
            headerless: OnceLock::new(),
        })
    }

    /// Compiles a program to a code object. The options must name one of the
    /// [`processors`](Self::processors).
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let plain = Vec::from_iter(options.iter().map(String::as_str));
        let headerless = [&plain, &HEADERLESS[..]].concat();
        let probe =
            || self.run("extern \"C\" __attribute__((global)) void probe() {}", &headerless);
        self.run(
            source,
            if *self.headerless.get_or_init(|| probe().is_ok()) { &headerless } else { &plain },
        )
    }

    fn run(&self, source: &str, options: &[&str]) -> Result<Vec<u8>> {
        let text =
            |text: &str| CString::new(text).map_err(|error| Error::device(error.to_string()));
        let source = text(source)?;
        let options = options.iter().copied().map(text).collect::<Result<Vec<_>>>()?;
        let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let rtc = self.rtc.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut program, name, none) = (ptr::null_mut(), c"tessal.hip".as_ptr(), ptr::null());
        // SAFETY: the strings outlive the program, which is used only between its creation and its
        // destruction, and each output is fetched with its own pair of functions.
        unsafe {
            let status =
                (rtc.hiprtcCreateProgram)(&mut program, source.as_ptr(), name, 0, none, none);
            if status != SUCCESS {
                return Err(Error::device(format!(
                    "hipRTC could not create a program (error {status})"
                )));
            }
            let outcome =
                match (rtc.hiprtcCompileProgram)(program, options.len() as c_int, options.as_ptr())
                {
                    SUCCESS => output(program, rtc.hiprtcGetCodeSize, rtc.hiprtcGetCode)
                        .ok_or_else(|| Error::device("hipRTC gave no code")),
                    status => {
                        let log =
                            output(program, rtc.hiprtcGetProgramLogSize, rtc.hiprtcGetProgramLog);
                        let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
                        Err(Error::device(format!(
                            "hipRTC error {status}\n{}",
                            log.trim_end_matches('\0')
                        )))
                    }
                };
            (rtc.hiprtcDestroyProgram)(&mut program);
            outcome
        }
    }
}

/// Fetches a program's code or log, unless that is empty.
///
/// # Safety
/// The program is alive, and `size_of` gives the size of what `bytes_of` writes.
unsafe fn output(
    program: Handle,
    size_of: unsafe extern "C" fn(Handle, *mut usize) -> Status,
    bytes_of: unsafe extern "C" fn(Handle, *mut c_char) -> Status,
) -> Option<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the call writes one size.
    if unsafe { size_of(program, &mut size) } != SUCCESS || size == 0 {
        return None;
    }
    let mut bytes = vec![0u8; size + 1];
    // SAFETY: `bytes` is large enough, for a terminator too.
    let status = unsafe { bytes_of(program, bytes.as_mut_ptr().cast()) };
    bytes.pop();
    (status == SUCCESS).then_some(bytes)
}

/// The processors that comgr knows, which are the ends of names such as
/// `amdgcn-amd-amdhsa--gfx942`.
fn processors(comgr: &Comgr) -> Vec<String> {
    let mut count = 0;
    // SAFETY: the call writes one size.
    unsafe { (comgr.amd_comgr_get_isa_count)(&mut count) };
    let processor = |index| {
        let mut name = ptr::null();
        // SAFETY: the call writes one pointer, which on success is to a static string.
        let name = unsafe {
            ((comgr.amd_comgr_get_isa_name)(index, &mut name) == SUCCESS)
                .then(|| CStr::from_ptr(name))
        };
        Some(name?.to_str().ok()?.split_once("--")?.1.to_owned())
    };
    (0..count).filter_map(processor).collect()
}
