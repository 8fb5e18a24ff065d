//! NVRTC. It gives programs to a real one if there is one, and otherwise compiles nothing.
//!
//! For a held GPU the real NVRTC makes PTX for the card, so that only the card's instructions can
//! appear, and `ptxas` assembles that for the GPU.

use std::ffi::{CStr, CString, c_char, c_int};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, ptr, slice};

use cudarc::driver::sys::CUdevice_attribute::*;

use crate::real::{NVRTC, is_held};
use crate::{Card, setting};

const SUCCESS: c_int = 0;
const COMPILATION_FAILED: c_int = 6;

/// The logs of the products that have spilled registers.
static SPILLS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Program {
    source: CString,
    cubin: Vec<u8>,
    log: Vec<u8>,
}

/// Calls a function of the real NVRTC, and gives its code.
macro_rules! nvrtc {
    ($($call:tt)+) => { real!(NVRTC -> c_int, $($call)+) };
}

/// Reads one of a real program's outputs.
macro_rules! output {
    ($program:expr, $size:ident, $bytes:ident) => {{
        let mut len = 0usize;
        nvrtc!($size($program, &raw mut len));
        let mut bytes = vec![0u8; len];
        nvrtc!($bytes($program, bytes.as_mut_ptr()));
        bytes
    }};
}

impl Program {
    /// Has the real NVRTC compile the program, and says whether it could.
    unsafe fn compile(&mut self, mut options: Vec<String>) -> bool {
        let source = self.source.to_str().unwrap();
        let is_product = source.contains("void tessal_gemm_");
        if is_held() {
            options[0] = options[0].replace("=sm_", "=compute_");
            options.extend(setting::<String>("LOSE_BLOCK").map(|_| "-DMOST_POLLS=4096".to_owned()));
        } else if is_product {
            options.push("--ptxas-options=-v".to_owned());
        } else if version() >= (12, 9) {
            // Only the kernels whose spills are looked at repay the optimiser.
            options.push("--Ofast-compile=max".to_owned());
        } else {
            options.push("--ptxas-options=-O1".to_owned());
        }
        let options =
            Vec::from_iter(options.into_iter().map(|option| CString::new(option).unwrap()));
        let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let (mut real, none) = (0usize, ptr::null::<u8>());
        nvrtc!(nvrtcCreateProgram(&raw mut real, self.source.as_ptr(), none, 0, none, none));
        let status = nvrtc!(nvrtcCompileProgram(real, options.len() as c_int, options.as_ptr()));
        self.log = output!(real, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
        if status == SUCCESS {
            self.cubin = match is_held() {
                true => assemble(&output!(real, nvrtcGetPTXSize, nvrtcGetPTX)),
                false => output!(real, nvrtcGetCUBINSize, nvrtcGetCUBIN),
            };
        }
        nvrtc!(nvrtcDestroyProgram(&raw mut real));
        let log = String::from_utf8_lossy(&self.log);
        if is_product && status == SUCCESS && !log.contains(" 0 bytes spill stores") {
            let defines = source.lines().map_while(|line| line.strip_prefix("#define "));
            SPILLS.lock().unwrap().push(format!("{}\n{log}", Vec::from_iter(defines).join(", ")));
        }
        status == SUCCESS
    }
}

/// Assembles PTX, which ends with a zero, for the real GPU.
unsafe fn assemble(ptx: &[u8]) -> Vec<u8> {
    let [major, minor] = [
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    ]
    .map(|attribute| {
        let mut value: c_int = 0;
        real!(DRIVER, cuDeviceGetAttribute(&raw mut value, attribute, 0));
        value
    });
    let suffix = if major == 9 { "a" } else { "" };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ptx"), &ptx[..ptx.len() - 1]).unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.current_dir(&folder).arg(format!("-arch=sm_{major}{minor}{suffix}"));
    let ran = ptxas.args(["in.ptx", "-o", "out.cubin"]).output().expect("ptxas is on the path");
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    fs::read(folder.path().join("out.cubin")).unwrap()
}

unsafe fn version() -> (c_int, c_int) {
    let (mut major, mut minor) = (12, 9);
    if NVRTC.is_some() {
        nvrtc!(nvrtcVersion(&raw mut major, &raw mut minor));
    }
    (major, minor)
}

/// Gives a test the logs of the products that have spilled registers.
#[unsafe(no_mangle)]
fn stand_in_spills() -> Vec<String> {
    SPILLS.lock().unwrap().clone()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> c_int {
    (*major, *minor) = version();
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetNumSupportedArchs(count: *mut c_int) -> c_int {
    *count = Card::all().len() as c_int;
    if NVRTC.is_some() { nvrtc!(nvrtcGetNumSupportedArchs(count)) } else { SUCCESS }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetSupportedArchs(capabilities: *mut c_int) -> c_int {
    if NVRTC.is_some() {
        return nvrtc!(nvrtcGetSupportedArchs(capabilities));
    }
    for (index, card) in Card::all().iter().enumerate() {
        *capabilities.add(index) = card.capability as c_int;
    }
    SUCCESS
}

/// Ignores the arguments after the source, since the backend gives no headers.
#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCreateProgram(
    program: *mut *mut Program,
    source: *const c_char,
) -> c_int {
    let source = CStr::from_ptr(source).to_owned();
    *program = Box::into_raw(Box::new(Program { source, cubin: b"none".into(), log: Vec::new() }));
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCompileProgram(
    program: &mut Program,
    count: c_int,
    options: *const *const c_char,
) -> c_int {
    let source = program.source.to_str().unwrap();
    if setting::<String>("UNCOMPILABLE").is_some_and(|text| source.contains(&text)) {
        program.log = b"the stand-in cannot compile this".into();
        return COMPILATION_FAILED;
    }
    let options = slice::from_raw_parts(options, count as usize).iter();
    let options = options.map(|&option| CStr::from_ptr(option).to_str().unwrap().to_owned());
    if NVRTC.is_none() || program.compile(options.collect()) { SUCCESS } else { COMPILATION_FAILED }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcDestroyProgram(program: *mut *mut Program) -> c_int {
    drop(Box::from_raw(*program));
    SUCCESS
}

/// Exports the two functions with which a field of a program is read.
macro_rules! readable {
    ($field:ident, $size:ident, $bytes:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $size(program: &Program, len: *mut usize) -> c_int {
            *len = program.$field.len();
            SUCCESS
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $bytes(program: &Program, to: *mut u8) -> c_int {
            to.copy_from(program.$field.as_ptr(), program.$field.len());
            SUCCESS
        }
    };
}

readable!(cubin, nvrtcGetCUBINSize, nvrtcGetCUBIN);
readable!(log, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
