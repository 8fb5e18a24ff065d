//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::Multiplier;
use crate::backend::Value;
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::elementwise::{PARAMS, Walk, space};
use crate::gpu::{Case, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(space("convert", PARAMS), convert),
    Variant::new(space("copy", PARAMS), copy),
    Variant::new(space("fill", PARAMS), fill),
    Variant::new(space("gather", PARAMS), gather),
    Variant::new(space("geam", PARAMS), geam),
    Variant::new(space("scale", PARAMS), scale),
];

fn convert(case: &Case) -> Option<Plan> {
    let Op::Convert(op) = case.op else { return None };
    let from = op.from.precision();
    // As `convert.cl` numbers the formats.
    let format: usize = match from {
        Precision::F16 => 1,
        Precision::Bf16 => 2,
        _ => 0,
    };
    let parts = 1 + usize::from(from.is_complex());
    let walk = Walk::over(case, source!("convert"), &op.to)?
        .matrix(&op.from)
        .integer(format)
        .integer(parts)
        .integer(op.remainder)
        .matrix(&op.to);
    Some(walk.call.define("double_source", from.real() == Precision::F64).into())
}

fn copy(case: &Case) -> Option<Plan> {
    let Op::CopyMatrix(op) = case.op else { return None };
    let walk = Walk::over(case, source!("copy"), &op.to)?.matrix(&op.from).matrix(&op.to);
    Some(walk.call.into())
}

fn fill(case: &Case) -> Option<Plan> {
    let Op::Fill(op) = case.op else { return None };
    let walk = Walk::over(case, source!("fill"), &op.to)?
        .coefficient(&Value::Host(op.value))
        .coefficient(&op.unless)
        .matrix(&op.to);
    Some(walk.call.into())
}

fn gather(case: &Case) -> Option<Plan> {
    let Op::Gather(op) = case.op else { return None };
    let walk = Walk::over_rows(case, source!("gather"), &op.to, op.rows.rows())?
        .matrix(&op.from)
        .matrix_as_given(&op.rows)
        .matrix(&op.to)
        .integer(op.scatter);
    Some(walk.call.integer(walk.transposed).into())
}

fn geam(case: &Case) -> Option<Plan> {
    let Op::Geam(op) = case.op else { return None };
    let is_in_place = op.b.is_none();
    let walk = Walk::over(case, source!("geam"), &op.c)?
        .coefficient(&op.alpha)
        .matrix(&op.a)
        .coefficient(&op.beta)
        .matrix(op.b.as_ref().unwrap_or(&op.c))
        .matrix(&op.c)
        .integer(is_in_place);
    Some(walk.call.into())
}

fn scale(case: &Case) -> Option<Plan> {
    let Op::Scale(op) = case.op else { return None };
    let by_elements = matches!(op.by, Multiplier::Elements(_));
    // The kernel reads only one of the two.
    let (alpha, factors) = match &op.by {
        Multiplier::Scalar(alpha) => (alpha, &*op.c),
        Multiplier::Elements(factors) => (&Value::ONE, factors),
    };
    let walk = Walk::over(case, source!("scale"), &op.c)?
        .integer(by_elements)
        .coefficient(alpha)
        .matrix(factors)
        .matrix(op.a.as_ref().unwrap_or(&op.c))
        .matrix(&op.c);
    Some(walk.call.into())
}
