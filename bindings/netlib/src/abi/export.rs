//! The macro that defines the exported Fortran and CBLAS symbols of a routine.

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
/// | `lapack` | `name_` | Last, `info`. The closure gives an [`Info`](super::Info) |
///
/// The last three kinds may have a [`Alternative`](crate::handover::Alternative). Their sizes must be called `m`, `n`, `k` and `nrhs`.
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
    // Each kind chooses the symbol's name, the way in which arguments are passed, and any extra
    // ones.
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

        export!(@with_alternative concat!(stringify!($name), "_"), Lapack,
            [$($argument: <$Type as Argument>::Fortran,)+ info: *mut std::ffi::c_int],
            export!(@order from_fortran $($argument)+),
            |alternative| {
                export!(@read from_fortran 0, $($argument: $Type,)+ info: $crate::abi::Array<std::ffi::c_int>);
                enter_lapack(stringify!($name), info, alternative, |$call| $body)
            }
        );
    };
    (@level3 [$prefix:literal, $name:ident, $suffix:literal] $Raw:ident $read:ident [$($layout:ident)?]
     $interface:expr, {|$call:tt $(, $argument:ident: $Type:ty)+| $body:block}) => {
        use $crate::abi::{Argument, Interface, run_or_decline};

        export!(@with_alternative concat!($prefix, stringify!($name), $suffix), Level3,
            [$($layout: std::ffi::c_int,)? $($argument: <$Type as Argument>::$Raw),+],
            export!(@order $read $($argument)+),
            |alternative| {
                let before = <[&str]>::len(&[$(stringify!($layout))?]) as i32;
                export!(@read $read before, $($argument: $Type),+);
                run_or_decline($interface, stringify!($name), alternative, &mut |$call| $body)
            }
        );
    };
    // Defines a symbol that may hand a call to its alternative. Fortran also passes the length of
    // each character argument, of which a routine has up to four, and whatever lies in their places
    // is passed on unread. So the entry, `decide` and the alternative have one signature, and a
    // tiny call compiles to a test and a jump.
    (@with_alternative $symbol:expr, $family:ident, [$($argument:ident: $Raw:ty),+], $($rest:tt)+) => {
        export!(@with_lengths $symbol, $family,
            [$($argument: $Raw,)+ len1: usize, len2: usize, len3: usize, len4: usize], $($rest)+);
    };
    (@with_lengths $symbol:expr, $family:ident, [$($argument:ident: $Raw:ty),+], $order:expr,
     |$alternative:ident| $attempt:block) => {
        type Routine = unsafe extern "C-unwind" fn($($Raw),+);

        export!(@define $symbol, $family, decide, ($($argument: $Raw),+) {
            let target = SYMBOL.target_for($order, decide as _);
            // SAFETY: either function is this routine, and gets the caller's arguments.
            unsafe { std::mem::transmute::<*mut (), Routine>(target)($($argument),+) }
        });

        unsafe extern "C-unwind" fn decide($($argument: $Raw),+) {
            let $alternative = SYMBOL.alternative();
            let is_done = $alternative.is_none_or(|alternative| alternative.may_lose($order)) && $attempt;
            if let Some(alternative) = $alternative.filter(|_| !is_done) {
                // SAFETY: it is another library's routine of this name, and gets the caller's arguments.
                unsafe { std::mem::transmute::<*const (), Routine>(alternative.hand_over())($($argument),+) }
            }
        }
    };
    // Defines the static `Symbol`, Tessal's `routine`, and the trampoline that is exported for it.
    (@define $symbol:expr, $family:ident, $tiny_target:ident, $($signature_and_body:tt)+) => {
        #[cfg_attr(not(trampolines), allow(dead_code, reason = "only an alternative is read from it there"))]
        static SYMBOL: $crate::handover::Symbol =
            $crate::handover::Symbol::new($symbol, $crate::handover::Family::$family, routine as _, $tiny_target as _);

        #[cfg(trampolines)]
        $crate::handover::trampoline::trampoline!($symbol, SYMBOL);

        #[cfg_attr(not(trampolines), unsafe(export_name = $symbol))]
        unsafe extern "C-unwind" fn routine $($signature_and_body)+
    };
    // The bitwise or of the sizes among the arguments, which bounds them all and is under twice the
    // largest. No other argument is read.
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
    // Converts each raw argument, and numbers it for `xerbla`, after `$before` others.
    (@read $read:ident $before:expr, $($argument:ident: $Type:ty),+) => {
        let mut position = $before;
        $(
            position += 1;
            // SAFETY: the caller keeps to the routine's specification.
            let $argument = unsafe { <$Type as Argument>::$read($argument, position) };
        )+
    };
    // Defines a symbol of level 1 or 2. This rule turns a result into the last argument, `$out`.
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
