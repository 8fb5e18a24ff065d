//! The boundary with Fortran and C.

mod argument;
mod info;
mod xerbla;

use std::ffi::{c_char, c_int};

pub use argument::{
    Argument, Array, Checked, Diag, Flag, Illegal, Int, Letter, Placed, Strided, Trans,
};
pub use info::{Info, enter_lapack};

use crate::call::{Call, unwound};
use crate::devices::Devices;

/// How a routine was called.
#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Fortran,
    /// With this `CBLAS_LAYOUT`.
    C(c_int),
}

pub const ROW_MAJOR: c_int = 101;
pub const COLUMN_MAJOR: c_int = 102;

/// Runs a routine for a symbol. It lets no panic out.
pub fn enter<R: Default>(
    interface: Interface,
    name: &'static str,
    routine: impl Fn(&Call) -> Checked<R>,
) -> R {
    let mut result = R::default();
    guard(interface, name, &mut |call| routine(call).map(|value| result = value));
    result
}

/// The part of [`enter`] that all symbols share.
fn guard(interface: Interface, name: &'static str, routine: &mut dyn FnMut(&Call) -> Checked) {
    let outcome = unwound(|| {
        let by_rows = match interface {
            Interface::Fortran | Interface::C(COLUMN_MAJOR) => false,
            Interface::C(ROW_MAJOR) => true,
            Interface::C(_) => return Ok(Err(Illegal(1))),
        };
        Ok(routine(&Call { name, by_rows, devices: Devices::of_process()? }))
    });
    // A handler may leave by `longjmp` or an exception, so it runs with nothing left to drop.
    match outcome.map_err(|error| crate::say(format_args!("{name} failed: {error}"))) {
        Ok(Err(Illegal(position))) if interface == Interface::Fortran => {
            xerbla::report_to_fortran(name, position)
        }
        Ok(Err(Illegal(position))) => xerbla::report_to_c(name, position),
        Ok(Ok(())) | Err(()) => {}
    }
}

/// Defines symbols for a closure, once for each `name: type`, with `T` standing for the type.
///
/// | Kind | Symbol | Beside the closure's parameters |
/// |---|---|---|
/// | `fortran` | `name_` | |
/// | `fortran_sub` | `namesub_` | Last, a place for the result |
/// | `c` | `cblas_name` | |
/// | `c_sub` | `cblas_name_sub` | Last, a place for the result |
/// | `c_layout` | `cblas_name` | First, the layout |
/// | `lapack` | `name_` | Last, `info`. The closure gives an [`Info`] |
macro_rules! export {
    ($kinds:tt [$($name:ident: $T:ident),+] $($closure:tt)+) => {
        export!(@names $kinds [$($name: $T),+] {$($closure)+});
    };
    (@names $kinds:tt [$($name:ident: $T:ident),+] $closure:tt) => {
        $(const _: () = {
            type T = $T;
            export!(@kinds $kinds $name $closure);
        };)+
    };
    (@kinds [$($kind:ident),+] $name:ident $closure:tt) => {
        $(const _: () = { export!(@kind $kind $name $closure); };)+
    };
    (@kind fortran $name:ident $closure:tt) => {
        export!(@symbol ["", $name, "_"] Fortran from_fortran [] [] Interface::Fortran, $closure);
    };
    (@kind fortran_sub $name:ident $closure:tt) => {
        export!(@symbol ["", $name, "sub_"] Fortran from_fortran [] [out] Interface::Fortran, $closure);
    };
    (@kind c $name:ident $closure:tt) => {
        export!(@symbol ["cblas_", $name, ""] C from_c [] [] Interface::C(COLUMN_MAJOR), $closure);
    };
    (@kind c_sub $name:ident $closure:tt) => {
        export!(@symbol ["cblas_", $name, "_sub"] C from_c [] [out] Interface::C(COLUMN_MAJOR), $closure);
    };
    (@kind c_layout $name:ident $closure:tt) => {
        export!(@symbol ["cblas_", $name, ""] C from_c [layout] [] Interface::C(layout), $closure);
    };
    (@kind lapack $name:ident {|$call:tt $(, $argument:ident: $Type:ty)+| $body:block}) => {
        use $crate::abi::{Argument, enter_lapack};

        #[unsafe(export_name = concat!(stringify!($name), "_"))]
        unsafe extern "C-unwind" fn symbol(
            $($argument: <$Type as Argument>::Fortran,)+
            info: *mut std::ffi::c_int,
        ) {
            export!(@read from_fortran 0, $($argument: $Type,)+ info: $crate::abi::Array<std::ffi::c_int>);
            enter_lapack(stringify!($name), info, |$call| $body)
        }
    };
    (@read $read:ident $before:expr, $($argument:ident: $Type:ty),+) => {
        let mut position = $before;
        $(
            position += 1;
            // SAFETY: the caller keeps to the routine's specification.
            let $argument = unsafe { <$Type as Argument>::$read($argument, position) };
        )+
    };
    (@symbol $symbol:tt $Raw:ident $read:ident $layout:tt [$out:ident] $interface:expr,
     {|$call:tt $(, $argument:ident: $Type:ty)+| -> $R:ty $body:block}) => {
        export!(@symbol $symbol $Raw $read $layout [] $interface,
            {|$call $(, $argument: $Type)+, $out: Array<$R>| { $body.map(|value| $out.set(value)) }});
    };
    (@symbol [$prefix:literal, $name:ident, $suffix:literal] $Raw:ident $read:ident
     [$($layout:ident)?] [] $interface:expr,
     {|$call:tt $(, $argument:ident: $Type:ty)+| $(-> $R:ty)? $body:block}) => {
        #[allow(unused_imports, reason = "not every kind needs each")]
        use $crate::abi::{Argument, COLUMN_MAJOR, Interface, enter};

        #[unsafe(export_name = concat!($prefix, stringify!($name), $suffix))]
        unsafe extern "C-unwind" fn symbol(
            $($layout: std::ffi::c_int,)?
            $($argument: <$Type as Argument>::$Raw),+
        ) $(-> $R)? {
            let before = <[&str]>::len(&[$(stringify!($layout))?]) as i32;
            export!(@read $read before, $($argument: $Type),+);
            enter($interface, stringify!($name), |$call| $body)
        }
    };
}
pub(crate) use export;

/// Whether two characters are one letter, in either case.
///
/// # Safety
/// Each points to a character.
#[unsafe(no_mangle)]
unsafe extern "C" fn lsame_(first: *const c_char, second: *const c_char) -> c_int {
    // SAFETY: the caller vouches for both.
    unsafe { (*first.cast::<u8>()).eq_ignore_ascii_case(&*second.cast()).into() }
}
