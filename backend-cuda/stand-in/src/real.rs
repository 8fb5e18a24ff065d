//! The real driver behind the stand-in, if there is one.

use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;

use crate::setting;

pub static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| open("REAL_DRIVER"));
pub static NVRTC: LazyLock<Option<Library>> = LazyLock::new(|| open("REAL_NVRTC"));

/// Opens the library that a variable names, after any builtins of NVRTC that lie beside it.
fn open(variable: &str) -> Option<Library> {
    let path: PathBuf = setting(variable)?;
    for file in path.parent()?.read_dir().unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so.") {
            std::mem::forget(unsafe { Library::new(file.path()) });
        }
    }
    Some(unsafe { Library::new(path) }.unwrap())
}

/// Whether a real GPU runs the kernels.
pub fn is_held() -> bool {
    DRIVER.is_some()
}

/// Calls a function of a real library, whose parameters have the types of the arguments.
macro_rules! real {
    ($library:ident -> $code:ty, $name:ident($($argument:expr),*)) => {{
        static FUNCTION: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            let library = $crate::real::$library.as_ref().unwrap();
            *unsafe { library.get::<usize>(stringify!($name)) }.unwrap()
        });
        std::mem::transmute::<usize, unsafe extern "C" fn($(real!(@type $argument)),*) -> $code>(*FUNCTION)($($argument),*)
    }};
    (DRIVER, $($call:tt)+) => { real!(DRIVER -> cudarc::driver::sys::CUresult, $($call)+) };
    (@type $argument:expr) => { _ };
}

/// Exports functions that go straight to a real driver. Without one, each runs its body and
/// succeeds.
macro_rules! passed_through {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> cudarc::driver::sys::CUresult {
            if $crate::real::is_held() {
                return real!(DRIVER, $name($($argument),*));
            }
            $body
            cudarc::driver::sys::CUresult::CUDA_SUCCESS
        }
    )*};
}
