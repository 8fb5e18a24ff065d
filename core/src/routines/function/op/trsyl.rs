//! The op for a Sylvester equation with quasi-triangular coefficients, and for the square root that
//! is made of such equations.

use std::ops::Range;

use num_traits::Float;

use super::blocks::{QuasiTriangle, has_overflowed, read_sizes};
use super::elementary::times_power_of_two;
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, check_interrupt, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, largest_part, max_or_nan};
use crate::routines::scaling::op::{ilogb, ldexp};

/// How a [`Trsyl`] treats small pivots and large solutions.
#[derive(Clone, Debug)]
pub enum Safeguard {
    /// A pivot that is no more than `ε` times the largest part of the coefficients, or than the
    /// smallest normal number, is replaced by that bound, and the status becomes 1. Coefficients
    /// that are not finite make the solution NaN.
    Perturb {
        /// The status: 1 × 1 indices.
        status: Output,
    },
    /// Pivots are [perturbed](Self::Perturb), by a bound that the op finds itself. The status is
    /// not cleared. `C` is also scaled down by a power of two, so that nothing overflows.
    ///
    /// If the op has [`sizes`](Trsyl::sizes), it repairs an earlier attempt. It then leaves `C`
    /// alone unless that attempt overflowed: its solution is not finite, though its inputs are.
    Scale {
        /// The status: 1 × 1 indices.
        status: Output,
        /// Receives the factor by which `C` was scaled: 1 × 1 reals.
        scale: Output,
    },
    /// For a square root. Pivots stay as they are. The noise is this multiple of the first of the
    /// [`sizes`](Trsyl::sizes). A block of `X` becomes zero if its right-hand side is within the
    /// noise, and it would otherwise exceed the root of the noise or be NaN.
    DropNoise(f64),
}

/// Overwrites `C` with the solution of `A X ± X B = C`, for upper quasi-triangular `A` and `B`, as
/// LAPACK's `trsyl` does. Each pair of diagonal blocks gives a system of order 1, 2 or 4, which is
/// solved with complete pivoting.
///
/// With no coefficients, the op completes the square root `U` of an upper quasi-triangular `T`. `C`
/// then holds the diagonal blocks of `U` and the rest of `T`, and is its own `A` and `B`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trsyl {
    /// `A` and `B`: `m × m` and `n × n`, general. Nothing below their subdiagonals is read, and if
    /// they are complex nothing below their diagonals.
    pub coefficients: Option<[Operand; 2]>,
    /// Whether the sign is minus.
    pub is_difference: bool,
    /// `C`, which is overwritten with `X`: `m × n`, general.
    pub c: Output,
    /// The largest parts of the coefficients, the right-hand side and the solution of the whole
    /// problem: a contiguous column of three reals. Only [`Safeguard::Scale`] can do without.
    pub sizes: Option<Operand>,
    /// The treatment of small pivots and large solutions.
    pub safeguard: Safeguard,
}

/// The bounds within which a pair of diagonal blocks is solved.
struct Bounds<R> {
    /// What the system is multiplied by, so that its elimination cannot overflow.
    unit: R,
    /// The smallest pivot, if pivots are perturbed.
    pivot: Option<R>,
    /// The largest part of a solution, if solutions are scaled.
    solution: Option<R>,
}

/// The system for a pair of diagonal blocks, whose unknowns are a block of `X` by columns.
struct BlockSystem<T> {
    order: usize,
    matrix: [[T; 4]; 4],
    /// The right-hand side, and then the solution.
    x: [T; 4],
    is_perturbed: bool,
}

impl<T: Field> BlockSystem<T> {
    fn largest(&self) -> T::Real {
        self.x[..self.order].iter().map(|&x| largest_part(x)).fold(T::Real::ZERO, max_or_nan)
    }

    /// Solves the system, and returns how often its right-hand side had to be halved.
    fn solve(&mut self, bounds: &Bounds<T::Real>) -> i32 {
        let (order, mut unknowns) = (self.order, [0, 1, 2, 3]);
        let (matrix, x) = (&mut self.matrix, &mut self.x);
        let mut least = T::Real::infinity();
        for k in 0..order {
            let size = |(i, j): (usize, usize)| largest_part(matrix[i][j]);
            let places = (k..order).flat_map(|j| (k..order).map(move |i| (i, j)));
            let (row, col) =
                places.fold((k, k), |best, at| if size(at) > size(best) { at } else { best });
            matrix.swap(k, row);
            x.swap(k, row);
            matrix.iter_mut().for_each(|of_row| of_row.swap(k, col));
            unknowns.swap(k, col);
            if let Some(bound) = bounds.pivot
                && (largest_part(matrix[k][k]) <= bound || bound.is_nan())
            {
                matrix[k][k] = T::from_real(bound);
                self.is_perturbed |= !bound.is_nan();
            }
            let pivot_row = matrix[k];
            least = least.min(largest_part(pivot_row[k]));
            for i in k + 1..order {
                let multiplier = matrix[i][k].quotient(pivot_row[k]);
                (k + 1..order).for_each(|j| matrix[i][j] -= multiplier * pivot_row[j]);
                x[i] -= multiplier * x[k];
            }
        }
        // Back substitution after complete pivoting grows by at most 8.
        let allowed = bounds.solution.map(|bound| ldexp(bound, -3) * least);
        let halvings = match (allowed, self.largest()) {
            (Some(allowed), size) if size > allowed && size.is_finite() => {
                ilogb(size.into()) - ilogb(allowed.into()) + 1
            }
            _ => 0,
        };
        let mut solution = self.x.map(|x| times_power_of_two(x, -halvings));
        for k in (0..order).rev() {
            let row = self.matrix[k];
            let known = (k + 1..order).map(|j| row[j].quotient(row[k]) * solution[j]);
            solution[k] = known.fold(solution[k].quotient(row[k]), |rest, term| rest - term);
            self.x[unknowns[k]] = solution[k];
        }
        halvings
    }
}

impl Trsyl {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        let (status, scale) = match &self.safeguard {
            Safeguard::Perturb { status } => (Some(status), None),
            Safeguard::Scale { status, scale } => (Some(status), Some(scale)),
            Safeguard::DropNoise(_) => (None, None),
        };
        let operands = self.coefficients.as_ref().map_or([&*self.c; 2], |[a, b]| [a, b]);
        // SAFETY: the conditions of `reference` hold.
        let ([a, b], mut c, sizes, mut status, mut scale) = unsafe {
            (
                operands.map(|operand| QuasiTriangle::<T>::new(operand, member)),
                Host::<T>::new(&self.c, member),
                self.sizes.as_ref().map(|sizes| read_sizes::<T>(sizes, member)),
                status.map(|status| Host::<u32>::new(status, member)),
                scale.map(|scale| Host::<T::Real>::new(scale, member)),
            )
        };
        let real = |x: f64| T::Real::from_c64(x.into());
        if let (Some(scale), Some(sizes)) = (&mut scale, sizes)
            && !has_overflowed(sizes)
        {
            return scale.set(0, 0, T::Real::ONE);
        }
        let rescale = |c: &mut Host<T>, halvings: i32| {
            for (i, j) in self.c.stored() {
                c.set(i, j, times_power_of_two(c.stored(i, j), -halvings));
            }
        };
        let size = match sizes {
            Some([size, ..]) => real(size),
            None => max_or_nan(largest_coefficient(&a), largest_coefficient(&b)),
        };
        let large = ldexp(T::Real::max_value(), -6);
        let unit = real(if size > large { 1.0 / 64.0 } else { 1.0 });
        let least = (T::Real::epsilon() * size).max(T::Real::min_positive_value());
        let terms = real((a.order + b.order) as f64);
        let bounds = Bounds {
            unit,
            pivot: status.as_ref().map(|_| unit * least + T::Real::ZERO * size),
            solution: scale.as_ref().map(|_| large / terms / size.max(T::Real::ONE)),
        };
        let mut halvings = 0;
        if scale.is_some() && self.c.stored().any(|(i, j)| largest_part(c.stored(i, j)) > large) {
            halvings = 6;
            rescale(&mut c, halvings);
        }

        let row_blocks = a.blocks();
        for cols in b.blocks() {
            if check_interrupt(a.order * (a.order + b.order)).is_err() {
                return;
            }
            let is_unknown =
                |rows: &&Range<usize>| self.coefficients.is_some() || rows.end <= cols.start;
            for rows in row_blocks.iter().rev().filter(is_unknown) {
                let mut system = self.system_of([&a, &b], &c, [rows, &cols], bounds.unit);
                let right_side = system.largest();
                let more = system.solve(&bounds);
                if more > 0 {
                    halvings = (halvings + more).min(1 << 20);
                    rescale(&mut c, more);
                }
                if let Safeguard::DropNoise(factor) = self.safeguard {
                    let noise = real(factor) * size;
                    let is_small = system.largest() <= noise.sqrt();
                    if right_side <= noise * unit && !is_small {
                        system.x = [T::ZERO; 4];
                    }
                }
                if let Some(status) = status.as_mut().filter(|_| system.is_perturbed) {
                    status.set(0, 0, 1);
                }
                for (e, &x) in system.x[..system.order].iter().enumerate() {
                    c.set(rows.start + e % rows.len(), cols.start + e / rows.len(), x);
                }
            }
        }
        if let Some(scale) = &mut scale {
            scale.set(0, 0, ldexp(T::Real::ONE, -halvings));
        }
    }

    /// The system for a block of `X`, once the blocks below it and to its left are known.
    fn system_of<T: Field>(
        &self,
        [a, b]: [&QuasiTriangle<T>; 2],
        c: &Host<T>,
        [rows, cols]: [&Range<usize>; 2],
        unit: T::Real,
    ) -> BlockSystem<T> {
        let (below, left) = match self.coefficients {
            Some(_) => (rows.end..a.order, 0..cols.start),
            None => (rows.end..cols.start, 0..0),
        };
        let signed = |x: T| if self.is_difference { -x } else { x };
        let scaled = |x: T| T::from_parts(unit * x.real(), unit * x.imag());
        let place = |e: usize| (rows.start + e % rows.len(), cols.start + e / rows.len());
        let (order, a, b) = (rows.len() * cols.len(), &a.elements, &b.elements);
        let mut system =
            BlockSystem { order, matrix: [[T::ZERO; 4]; 4], x: [T::ZERO; 4], is_perturbed: false };
        for e in 0..order {
            let (i, j) = place(e);
            let of_a = below.clone().fold(T::ZERO, |sum, k| sum + a.get(i, k) * c.stored(k, j));
            let of_b = left.clone().fold(T::ZERO, |sum, l| sum + c.stored(i, l) * b.get(l, j));
            system.x[e] = scaled(c.stored(i, j) - of_a - signed(of_b));
            for (f, (k, l)) in (0..order).map(place).enumerate() {
                let of_a = if l == j { scaled(a.get(i, k)) } else { T::ZERO };
                let of_b = if k == i { scaled(b.get(l, j)) } else { T::ZERO };
                system.matrix[e][f] = of_a + signed(of_b);
            }
        }
        system
    }
}

/// The largest part of the elements of a coefficient that are read.
fn largest_coefficient<T: Field>(t: &QuasiTriangle<T>) -> T::Real {
    let height = |j: usize| t.order.min(j + 2 - usize::from(T::PRECISION.is_complex()));
    let places = (0..t.order).flat_map(|j| (0..height(j)).map(move |i| (i, j)));
    places.map(|(i, j)| largest_part(t.elements.stored(i, j))).fold(T::Real::ZERO, max_or_nan)
}

impl Operation for Trsyl {
    fn name(&self) -> &'static str {
        "trsyl"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(self.c.rows() + self.c.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let outputs = match &mut self.safeguard {
            Safeguard::Perturb { status } => vec![&mut self.c, status],
            Safeguard::Scale { status, scale } => vec![&mut self.c, status, scale],
            Safeguard::DropNoise(_) => vec![&mut self.c],
        };
        list_operands(self.coefficients.iter_mut().flatten().chain(&mut self.sizes), outputs, [])
    }

    reference_by_member!(c);
}
