//! The op that generates a Givens rotation.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, largest_part, scaled};

/// Finds the Givens rotation `[c s; −s̄ c]` that takes `(a, b)` to `(r, 0)`, as BLAS's `rotg` does.
///
/// A real `r` has the sign of the larger of `a` and `b`, and `b` becomes BLAS's `z`, from which `c`
/// and `s` can be recovered. A complex `r` has the phase of `a`, and `b` is left as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "givens")]
pub struct Rotg {
    /// `a`, which is overwritten with `r`: 1 × 1.
    pub a: Output,
    /// `b`, which is overwritten with `z` if it is real: 1 × 1.
    pub b: Output,
    /// Receives the cosine: 1 × 1, in the real precision.
    pub c: Output,
    /// Receives the sine: 1 × 1. It is `f32` for halves, and otherwise in the precision of `a`.
    pub s: Output,
}

/// `x / divisor`, part by part.
fn divided<T: Field>(x: T, divisor: T::Real) -> T {
    T::from_parts(x.real() / divisor, x.imag() / divisor)
}

/// The phase `x / |x|`, or one if `x` is zero.
fn phase<T: Field>(x: T) -> T {
    let near_one = if x == T::ZERO { T::ONE } else { divided(x, largest_part(x)) };
    divided(near_one, near_one.modulus())
}

/// The cosine, the sine and the `r` of the rotation that takes `(a, b)` to `(r, 0)`.
fn rotation<T: Field>(a: T, b: T) -> (T::Real, T, T) {
    if b == T::ZERO {
        return (T::Real::ONE, T::ZERO, a);
    }
    let scale = largest_part(a).max(largest_part(b));
    let (f, g) = (divided(a, scale), divided(b, scale));
    let length = f.modulus().hypot(g.modulus());
    let sign = phase(if T::PRECISION.is_complex() || a.abs1() > b.abs1() { a } else { b });
    let c = (sign.conjugate() * f).real() / length;
    (
        c,
        divided(sign * g.conjugate(), length),
        scaled(T::from_real(scale), scaled(T::from_real(length), sign)),
    )
}

impl Rotg {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([mut a, mut b], mut cosine, mut sine) = unsafe {
            let pair = [&self.a, &self.b].map(|operand| Host::<T>::new(operand, member));
            (pair, Host::new(&self.c, member), Host::new(&self.s, member))
        };
        let (f, g) = (a.wide(0, 0), b.wide(0, 0));
        let (c, s, r) = rotation(f, g);
        cosine.set(0, 0, c);
        sine.set(0, 0, s);
        a.round(0, 0, r);
        if !T::PRECISION.is_complex() {
            let inverse = if c == T::Real::ZERO { T::Real::ONE } else { c.recip() };
            let keeps_sine = f.abs1() > g.abs1() || g == T::Acc::ZERO;
            b.round(0, 0, if keeps_sine { s } else { T::Acc::from_real(inverse) });
        }
    }
}

impl Operation for Rotg {
    fn name(&self) -> &'static str {
        "rotg"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.b, &mut self.c, &mut self.s], [])
    }

    reference_by_member!(a, with_scalar);
}
