//! The boundary with Fortran and C.

mod argument;
mod info;
mod xerbla;

use std::cell::Cell;
use std::ffi::{c_char, c_int};

pub use argument::{
    Argument, Array, Checked, Diag, Flag, Illegal, Int, Letter, Placed, Strided, Trans,
};
pub use info::{Info, enter_lapack};

use crate::call::{Call, unwound};
use crate::devices::Devices;
use crate::handover::Rival;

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
    contest(interface, name, None, &mut |call| routine(call).map(|value| result = value));
    result
}

/// As [`enter`], for a routine with no result that may have a rival. It says whether the call is done.
///
/// Unless a device has run it, the call is the rival's. So that also answers queries and judges arguments, as it would
/// have without this library.
pub fn contest(
    interface: Interface,
    name: &'static str,
    rival: Option<&Rival>,
    routine: &mut dyn FnMut(&Call) -> Checked,
) -> bool {
    let has_run = &Cell::new(false);
    let outcome = unwound(|| {
        let by_rows = match interface {
            Interface::Fortran | Interface::C(COLUMN_MAJOR) => false,
            Interface::C(ROW_MAJOR) => true,
            Interface::C(_) => return Ok(Err(Illegal(1))),
        };
        Ok(routine(&Call { name, by_rows, devices: Devices::of_process()?, rival, has_run }))
    });
    if rival.is_some() && !has_run.get() {
        return false;
    }
    // A handler may leave by `longjmp` or an exception, so it runs with nothing left to drop.
    match outcome.map_err(|error| crate::say(format_args!("{name} failed: {error}"))) {
        Ok(Err(Illegal(position))) if interface == Interface::Fortran => {
            xerbla::report_to_fortran(name, position)
        }
        Ok(Err(Illegal(position))) => xerbla::report_to_c(name, position),
        Ok(Ok(())) | Err(()) => {}
    }
    true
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
/// | `fortran_level3`, `c_level3` | As `fortran` and `c_layout` | |
/// | `lapack` | `name_` | Last, `info`. The closure gives an [`Info`] |
///
/// The last three kinds may have a [`Rival`]. Their sizes must be called `m`, `n`, `k` and `nrhs`.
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
    (@kind fortran_level3 $name:ident $closure:tt) => {
        export!(@level3 ["", $name, "_"] Fortran from_fortran [] Interface::Fortran, $closure);
    };
    (@kind c_level3 $name:ident $closure:tt) => {
        export!(@level3 ["cblas_", $name, ""] C from_c [layout] Interface::C(layout), $closure);
    };
    (@kind lapack $name:ident {|$call:tt $(, $argument:ident: $Type:ty)+| $body:block}) => {
        use $crate::abi::{Argument, enter_lapack};

        export!(@contested concat!(stringify!($name), "_"), Lapack,
            [$($argument: <$Type as Argument>::Fortran,)+ info: *mut std::ffi::c_int],
            export!(@order from_fortran $($argument)+),
            |rival| {
                export!(@read from_fortran 0, $($argument: $Type,)+ info: $crate::abi::Array<std::ffi::c_int>);
                enter_lapack(stringify!($name), info, rival, |$call| $body)
            }
        );
    };
    (@level3 [$prefix:literal, $name:ident, $suffix:literal] $Raw:ident $read:ident [$($layout:ident)?]
     $interface:expr, {|$call:tt $(, $argument:ident: $Type:ty)+| $body:block}) => {
        use $crate::abi::{Argument, Interface, contest};

        export!(@contested concat!($prefix, stringify!($name), $suffix), Level3,
            [$($layout: std::ffi::c_int,)? $($argument: <$Type as Argument>::$Raw),+],
            export!(@order $read $($argument)+),
            |rival| {
                let before = <[&str]>::len(&[$(stringify!($layout))?]) as i32;
                export!(@read $read before, $($argument: $Type),+);
                contest($interface, stringify!($name), rival, &mut |$call| $body)
            }
        );
    };
    // Fortran also passes the length of each option, of which a routine has up to four. Whatever lies in their places is
    // passed on unread. So all three signatures are one, and a tiny call compiles to a test and a jump.
    (@contested $symbol:expr, $family:ident, [$($argument:ident: $Raw:ty),+], $($rest:tt)+) => {
        export!(@with_lengths $symbol, $family,
            [$($argument: $Raw,)+ len1: usize, len2: usize, len3: usize, len4: usize], $($rest)+);
    };
    (@with_lengths $symbol:expr, $family:ident, [$($argument:ident: $Raw:ty),+], $order:expr,
     |$rival:ident| $attempt:block) => {
        type Routine = unsafe extern "C-unwind" fn($($Raw),+);

        export!(@define $symbol, $family, decide, ($($argument: $Raw),+) {
            let target = SYMBOL.if_tiny_or($order, decide as _);
            // SAFETY: either function is this routine, and gets the caller's arguments.
            unsafe { std::mem::transmute::<*mut (), Routine>(target)($($argument),+) }
        });

        unsafe extern "C-unwind" fn decide($($argument: $Raw),+) {
            let $rival = SYMBOL.rival();
            let is_done = $rival.is_none_or(|rival| rival.may_lose($order)) && $attempt;
            if let Some(rival) = $rival.filter(|_| !is_done) {
                // SAFETY: it is another library's routine of this name, and gets the caller's arguments.
                unsafe { std::mem::transmute::<*const (), Routine>(rival.take_call())($($argument),+) }
            }
        }
    };
    (@define $symbol:expr, $family:ident, $for_tiny:ident, $($signature_and_body:tt)+) => {
        #[cfg_attr(not(trampolines), allow(dead_code, reason = "only a rival is read from it there"))]
        static SYMBOL: $crate::handover::Symbol =
            $crate::handover::Symbol::new($symbol, $crate::handover::Family::$family, routine as _, $for_tiny as _);

        #[cfg(trampolines)]
        $crate::handover::trampoline::trampoline!($symbol, SYMBOL);

        #[cfg_attr(not(trampolines), unsafe(export_name = $symbol))]
        unsafe extern "C-unwind" fn routine $($signature_and_body)+
    };
    // A bound on the sizes among the arguments, which is under twice the largest. No other argument is read.
    (@order $read:ident $($argument:ident)+) => { 0u32 $(| export!(@size $argument $read $argument))+ };
    (@size m $($rest:tt)+) => { export!(@size n $($rest)+) };
    (@size k $($rest:tt)+) => { export!(@size n $($rest)+) };
    (@size nrhs $($rest:tt)+) => { export!(@size n $($rest)+) };
    (@size n $read:ident $argument:ident) => {{
        // SAFETY: the caller keeps to the routine's specification.
        let size = unsafe { <$crate::abi::Int as Argument>::$read($argument, 0) };
        size.get() as u32
    }};
    (@size $($other:tt)+) => { 0 };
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

        export!(@define concat!($prefix, stringify!($name), $suffix), Vector, routine,
            ($($layout: std::ffi::c_int,)? $($argument: <$Type as Argument>::$Raw),+) $(-> $R)? {
                let before = <[&str]>::len(&[$(stringify!($layout))?]) as i32;
                export!(@read $read before, $($argument: $Type),+);
                enter($interface, stringify!($name), |$call| $body)
            }
        );
    };
}
pub(crate) use export;

/// Whether two characters are one letter, in either case. The result fills a register, and so suits a logical of any size.
///
/// # Safety
/// Each points to a character.
#[unsafe(no_mangle)]
unsafe extern "C" fn lsame_(first: *const c_char, second: *const c_char) -> isize {
    // SAFETY: the caller vouches for both.
    let (first, second) = unsafe { (*first.cast::<u8>(), *second.cast::<u8>()) };
    // The reference calls this a hundred times in a tiny eigenproblem, so the usual cases take no branch.
    if first ^ second == b'a' ^ b'A' { is_letter(first) } else { (first == second).into() }
}

#[cold]
#[inline(never)]
fn is_letter(character: u8) -> isize {
    character.is_ascii_alphabetic().into()
}
