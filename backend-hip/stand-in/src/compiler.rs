//! hipRTC and comgr. A program's code is a shared library for the host, after a short preamble.

use std::ffi::{CStr, c_char, c_int};
use std::process::Command;
use std::{fs, ptr, slice};

use crate::devices::MAJOR;
use crate::{SUCCESS, Status};

/// The first bytes of a program's code. The processor, in 8 bytes, and the library's size follow.
pub const MAGIC: &[u8; 8] = b"stand-in";

const INVALID_OPTION: Status = 5;
const COMPILATION: Status = 6;

const ISAS: [&CStr; 4] = [
    c"amdgcn-amd-amdhsa--gfx90a",
    c"amdgcn-amd-amdhsa--gfx942",
    c"amdgcn-amd-amdhsa--gfx1030",
    c"amdgcn-amd-amdhsa--gfx1100",
];

#[derive(Default)]
struct Program {
    source: String,
    code: Vec<u8>,
    log: Vec<u8>,
}

impl Program {
    fn compile(&mut self, options: &[&str]) -> Status {
        let processor =
            options.iter().find_map(|option| option.strip_prefix("--gpu-architecture="));
        let processor = processor.expect("a target");
        let known =
            ISAS.iter().any(|isa| isa.to_string_lossy().ends_with(&format!("--{processor}")));
        assert!(known, "hipRTC would crash on the target {processor}");
        let headerless = options.contains(&"--hiprtc-no-builtin-header");
        if headerless && *MAJOR < 6 {
            return INVALID_OPTION;
        }
        // Opening a device loads this kernel but never runs it, and so needs no g++.
        if self.source.contains("void tessal_empty(") {
            self.code = [b"\x7fELF".as_slice(), &[0; 20]].concat();
            return SUCCESS;
        }
        let folder = tempfile::tempdir().unwrap();
        let (source, library) = (folder.path().join("kernel.cc"), folder.path().join("kernel.so"));
        let mut text = [include_str!("../kernels/host.h"), &self.source].concat();
        if let Some((_, rest)) = self.source.rsplit_once("\nvoid tessal_") {
            text += &format!("\nEXPORT(tessal_{})", rest.split('(').next().unwrap());
        }
        fs::write(&source, text).unwrap();
        let output = Command::new("g++")
            .args(["-std=c++17", "-w", "-pipe", "-shared", "-fPIC", "-march=native"])
            .arg(std::env::var("STAND_IN_OPTIMISE").unwrap_or("-O0".into()))
            .args(["-fno-exceptions", "-fno-asynchronous-unwind-tables", "-fno-strict-aliasing"])
            .args(["-fno-math-errno", "-nostdlib"])
            .args(options.iter().filter(|option| option.starts_with("-D")))
            .arg(format!("-D__{processor}__"))
            .args((!headerless).then_some("-includemath.h"))
            .arg(source)
            .args(["-l:libm.so.6", "-lgcc", "-o"])
            .arg(&library)
            .output()
            .expect("the stand-in needs g++");
        self.log = output.stderr;
        if !output.status.success() {
            return COMPILATION;
        }
        let library = fs::read(library).unwrap();
        let processor = format!("{processor:8}");
        self.code = [MAGIC, processor.as_bytes(), &library.len().to_ne_bytes(), &library].concat();
        SUCCESS
    }
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_count(count: &mut usize) -> Status {
    *count = ISAS.len();
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_name(index: usize, name: &mut *const c_char) -> Status {
    *name = ISAS[index].as_ptr();
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    program: &mut Option<Box<Program>>,
    source: *const c_char,
    _name: *const c_char,
    headers: c_int,
    _texts: *const *const c_char,
    _names: *const *const c_char,
) -> Status {
    assert_eq!(headers, 0);
    // SAFETY: the caller passes a string.
    let source = unsafe { CStr::from_ptr(source) }.to_str().unwrap().to_owned();
    *program = Some(Box::new(Program { source, ..Program::default() }));
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(
    program: &mut Program,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    // SAFETY: the caller passes so many strings.
    let options = unsafe {
        let options = slice::from_raw_parts(options, count as usize);
        Vec::from_iter(options.iter().map(|&option| CStr::from_ptr(option).to_str().unwrap()))
    };
    program.compile(&options)
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: &Program, size: &mut usize) -> Status {
    *size = program.code.len();
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetCode(program: &Program, code: *mut u8) -> Status {
    // SAFETY: the caller has asked for the size.
    unsafe { ptr::copy_nonoverlapping(program.code.as_ptr(), code, program.code.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: &Program, size: &mut usize) -> Status {
    *size = program.log.len();
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetProgramLog(program: &Program, log: *mut u8) -> Status {
    // SAFETY: the caller has asked for the size.
    unsafe { ptr::copy_nonoverlapping(program.log.as_ptr(), log, program.log.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: &mut Option<Box<Program>>) -> Status {
    program.take().expect("a live program");
    SUCCESS
}
