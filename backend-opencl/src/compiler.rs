//! Building programs for one device, and the form in which the kernel cache keeps them.
//!
//! Some drivers export no binary, or refuse the one that they exported, as is reported of Apple's.
//! So a program's image holds its source too, which is built if the binary is of no use.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl3::context::Context;
use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use tessal_core::{Error, Result};

use crate::failed;

/// The byte of an image that follows the source. The driver's binary comes after it.
const END_OF_SOURCE: u8 = 0;

/// The driver's compiler, for one device of a context.
pub(crate) struct Compiler {
    device: Device,
    options: String,
    /// Everything but the source that decides an image, for the kernel cache.
    pub identity: String,
    /// The programs that have been compiled and not yet loaded, by their source. They spare a
    /// driver that refuses its binaries a second compilation.
    unloaded: Mutex<HashMap<String, Program>>,
}

/// Programs are built one at a time. The standard allows more, but not every driver survives it.
fn compilers_turn() -> MutexGuard<'static, ()> {
    static COMPILER: Mutex<()> = Mutex::new(());
    COMPILER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Compiler {
    pub fn new(device: Device) -> Result<Self, ClError> {
        let mut options = "-cl-std=CL1.2 -w".to_owned();
        if device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            options.push_str(" -cl-fp32-correctly-rounded-divide-sqrt");
        }
        let (model, version, driver) =
            (device.name()?, device.version()?, device.driver_version()?);
        let identity = format!("{model}; {version}; {driver}; {options}; source and binary");
        Ok(Self { device, options, identity, unloaded: Mutex::default() })
    }

    /// Compiles a program to its image.
    pub fn compile(&self, context: &Context, source: &str) -> Result<Vec<u8>> {
        let _turn = compilers_turn();
        // PoCL exports from a folder named after the source and options. A build of the same
        // program by another process would replace files there, and the binary would be damaged.
        let unique = format!("{} -DTESSAL_BUILD={}", self.options, RandomState::new().hash_one(()));
        let program = self.build_source(context, source, &unique)?;
        let binary = self.export(&program).unwrap_or_default();
        self.unloaded().insert(source.to_owned(), program);
        Ok([source.as_bytes(), &[END_OF_SOURCE], &binary].concat())
    }

    /// Makes the kernel called `name` from an image.
    pub fn load(&self, context: &Context, image: &[u8], name: &str) -> Result<Kernel> {
        let _turn = compilers_turn();
        let (source, binary) = split(image).ok_or_else(|| Error::device("an image is damaged"))?;
        let compiled = self.unloaded().remove(source);
        if let Some(kernel) = self.import(context, binary, name) {
            return Ok(kernel);
        }
        let program =
            compiled.map_or_else(|| self.build_source(context, source, &self.options), Ok)?;
        // Some drivers finish compiling only here.
        Kernel::create(&program, name).map_err(|error| {
            Error::kernel_refused(format!("OpenCL could not create the kernel {name}: {error}"))
        })
    }

    fn unloaded(&self) -> MutexGuard<'_, HashMap<String, Program>> {
        self.unloaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn build_source(&self, context: &Context, source: &str, options: &str) -> Result<Program> {
        let mut program =
            Program::create_from_source(context, source).map_err(failed("create a program"))?;
        match program.build(&[self.device.id()], options) {
            Ok(()) => Ok(program),
            Err(error) => {
                let log = program.get_build_log(self.device.id()).unwrap_or_default();
                Err(Error::device(format!("OpenCL could not build a program: {error}\n{log}")))
            }
        }
    }

    /// This device's binary. The standard gives a program one for each device of its context, built
    /// or not. PoCL gives only the one that is built.
    fn export(&self, program: &Program) -> Option<Vec<u8>> {
        let mut binaries = program.get_binaries().ok()?;
        if binaries.len() == 1 {
            return binaries.pop();
        }
        let devices = program.get_devices().ok()?;
        let index = devices.iter().position(|&device| device == self.device.id() as isize)?;
        binaries.into_iter().nth(index)
    }

    /// The kernel of a binary, unless the driver refuses it at any step.
    fn import(&self, context: &Context, binary: &[u8], name: &str) -> Option<Kernel> {
        if binary.is_empty() {
            return None;
        }
        let devices = [self.device.id()];
        // SAFETY: the device belongs to the context.
        let mut program =
            unsafe { Program::create_from_binary(context, &devices, &[binary]) }.ok()?;
        program.build(&devices, &self.options).ok()?;
        Kernel::create(&program, name).ok()
    }
}

/// The source and the binary of an image.
fn split(image: &[u8]) -> Option<(&str, &[u8])> {
    let end = image.iter().position(|&byte| byte == END_OF_SOURCE)?;
    Some((str::from_utf8(&image[..end]).ok()?, &image[end + 1..]))
}
