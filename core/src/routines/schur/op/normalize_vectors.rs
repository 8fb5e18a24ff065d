//! The op that scales eigenvectors, and unpacks the conjugate pairs of a real matrix.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest};
use crate::routines::schur::host::{from_complex, to_complex};

/// Scales each eigenvector as LAPACK's `trevc` or `geev` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NormalizeVectors {
    /// The Schur form: `n × n`, general. Where it is real and its subdiagonal is not zero, two columns
    /// hold the real and imaginary parts of one vector. Nothing else of it is read.
    pub t: Operand,
    /// The vectors: `n × n`, general, which are overwritten.
    pub vectors: Output,
    /// Whether each gets a length of one, with its largest element real and positive. Otherwise its
    /// largest `|re| + |im|` becomes one.
    pub to_unit_length: bool,
    /// Receives the vectors as complex ones, if that is wanted: `n × n`, general. The second of a pair
    /// is the conjugate of the first.
    pub unpacked: Option<Output>,
}

impl NormalizeVectors {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([t, mut vectors], mut unpacked) = unsafe {
            let matrices = [&self.t, &self.vectors].map(|x| Host::<T>::new(x, member));
            (matrices, self.unpacked.as_ref().map(|x| Host::<T::Complex>::new(x, member)))
        };
        let (n, zero) = (self.t.rows(), T::Real::ZERO);
        let is_second = |j: usize| {
            !T::PRECISION.is_complex() && (1..n).contains(&j) && t.stored(j, j - 1) != T::ZERO
        };
        for j in (0..n).filter(|&j| !is_second(j)) {
            let is_pair = is_second(j + 1);
            let mut x = Reused::from_iter((0..n).map(|i| match is_pair {
                true => T::Complex::from_parts(
                    vectors.stored(i, j).real(),
                    vectors.stored(i, j + 1).real(),
                ),
                false => to_complex(vectors.stored(i, j)),
            }));
            let divide = |x: &mut [T::Complex], by: T::Real| {
                x.iter_mut()
                    .for_each(|x| *x = T::Complex::from_parts(x.real() / by, x.imag() / by));
            };
            let largest =
                x.iter().fold(T::Real::min_positive_value(), |most, x| most.max(x.abs1()));
            divide(&mut x, largest);
            if self.to_unit_length {
                let squares = || x.iter().map(|&x| (x.conjugate() * x).real());
                let (at, length) = (first_largest(squares()), crate::base::sum(squares()).sqrt());
                let (pivot, size) = (x[at].conjugate(), x[at].modulus());
                let factor = T::Complex::from_parts(
                    pivot.real() / size / length,
                    pivot.imag() / size / length,
                );
                x.iter_mut().for_each(|x| *x *= factor);
                x[at] = T::Complex::from_parts(x[at].real(), zero);
            }
            vectors.set_column(j, |i| from_complex(x[i]));
            if is_pair {
                vectors.set_column(j + 1, |i| T::from_real(x[i].imag()));
            }
            if let Some(unpacked) = &mut unpacked {
                unpacked.set_column(j, |i| x[i]);
                if is_pair {
                    unpacked.set_column(j + 1, |i| x[i].conjugate());
                }
            }
        }
    }
}

impl Operation for NormalizeVectors {
    fn name(&self) -> &'static str {
        "normalize_vectors"
    }

    fn precision(&self) -> Precision {
        self.vectors.precision()
    }

    fn shape(&self) -> Shape {
        self.vectors.shape(self.vectors.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.t], [&mut self.vectors].into_iter().chain(&mut self.unpacked), [])
    }

    reference_by_member!(vectors);
}
