//! The op that applies a plane rotation to two matrices, or exchanges them.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, c64, scaled};

/// What a [`Rotate`] does to each pair of elements `(x, y)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rotation {
    /// `swap`: the pair becomes `(y, x)`, with every bit kept.
    Swap,
    /// `rot`, with the scalars `[c, s]`, where `c` is real: the pair becomes
    /// `(c x + s y, c y − s̄ x)`.
    Plane(Box<[Value; 2]>),
    /// `rotm`, with its real `param`, which is `[flag, h11, h21, h12, h22]`: the pair becomes
    /// `(h11 x + h12 y, h21 x + h22 y)`.
    ///
    /// A flag of −2 leaves the pairs untouched. A flag of 0 stands for `h11 = h22 = 1`, and a
    /// positive flag for `h12 = 1` and `h21 = −1`, whatever those entries hold.
    Modified(Box<[Value; 5]>),
}

/// Overwrites each pair `(X(i, j), Y(i, j))` with its image under a [`Rotation`].
///
/// This is BLAS's `rot`, `rotm` and `swap`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("rot", "rotm", "swap"))]
pub struct Rotate {
    /// The rotation or exchange to apply.
    pub rotation: Rotation,
    /// `X`, which is overwritten: `m × n`, general.
    pub x: Output,
    /// `Y`, which is overwritten: `m × n`, general.
    pub y: Output,
}

impl Rotation {
    /// Reads the matrix `[h11, h21, h12, h22]` of one member. There is none for a swap, or for a
    /// flag of −2.
    ///
    /// # Safety
    /// As for [`Value::on_host`].
    pub unsafe fn on_host(&self, member: usize) -> Option<[c64; 4]> {
        // SAFETY: the callee has the conditions of this function.
        let read = |value: &Value| unsafe { value.on_host(member) };
        match self {
            Self::Swap => None,
            Self::Plane(pair) => {
                let [c, s] = pair.each_ref().map(read);
                Some([c, -s.conj(), s, c])
            }
            Self::Modified(param) => match param.each_ref().map(read) {
                [flag, ..] if flag.re == -2.0 => None,
                [flag, h @ ..] if flag.re < 0.0 => Some(h),
                [flag, _, h21, h12, _] if flag.re == 0.0 => Some([c64::ONE, h21, h12, c64::ONE]),
                [_, h11, _, _, h22] => Some([h11, -c64::ONE, c64::ONE, h22]),
            },
        }
    }
}

impl Rotate {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (h, [mut x, mut y]) = unsafe {
            (self.rotation.on_host(member), [&self.x, &self.y].map(|v| Host::<T>::new(v, member)))
        };
        for (i, j) in self.x.stored() {
            let (p, q) = (x.stored(i, j), y.stored(i, j));
            if let Some([h11, h21, h12, h22]) = h.map(|h| h.map(T::Acc::from_c64)) {
                x.round(i, j, scaled(h11, p.widen()) + scaled(h12, q.widen()));
                y.round(i, j, scaled(h21, p.widen()) + scaled(h22, q.widen()));
            } else if matches!(self.rotation, Rotation::Swap) {
                x.set(i, j, q);
                y.set(i, j, p);
            }
        }
    }
}

impl Operation for Rotate {
    fn name(&self) -> &'static str {
        "rotate"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let values = match &mut self.rotation {
            Rotation::Swap => &mut [][..],
            Rotation::Plane(values) => &mut values[..],
            Rotation::Modified(values) => &mut values[..],
        };
        list_operands([], [&mut self.x, &mut self.y], values)
    }

    reference_by_member!(x, with_scalar);
}
