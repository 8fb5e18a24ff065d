//! Plane rotations and the exchange of two matrices.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, c64, scaled};

/// A map of each pair of elements `(x, y)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rotation {
    /// To `(y, x)`, with every bit kept.
    Swap,
    /// `[c, s]`, where `c` is real: to `(c x + s y, c y − s̄ x)`.
    Plane(Box<[Value; 2]>),
    /// The real `[flag, h11, h21, h12, h22]`: to `(h11 x + h12 y, h21 x + h22 y)`. A flag of −2
    /// leaves the pairs untouched. One of 0 stands for `h11 = h22 = 1`, and a positive one for
    /// `h12 = 1` and `h21 = −1`, whatever those hold.
    Modified(Box<[Value; 5]>),
}

/// Maps each pair `(X(i, j), Y(i, j))`: rot, rotm and swap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rotate {
    /// The map.
    pub rotation: Rotation,
    /// `m × n`, general.
    pub x: Output,
    /// `m × n`, general.
    pub y: Output,
}

impl Rotation {
    /// The matrix `[h11, h21, h12, h22]` of one member, or none if the pairs are not multiplied.
    ///
    /// # Safety
    /// As for [`Value::on_host`].
    pub unsafe fn on_host(&self, member: usize) -> Option<[c64; 4]> {
        // SAFETY: the conditions are the same.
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
