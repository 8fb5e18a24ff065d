"""Each function under PyTorch's autograd, its transforms and its compiler."""

import numpy as np
import pytest
from cases import CASES, TESTS_ALL, THOROUGH, as_tuple, each_case
from tessal import _primitives, linalg

torch = pytest.importorskip("torch")
python_dispatch = pytest.importorskip("torch.utils._python_dispatch")
close = torch.testing.assert_close

pytestmark = pytest.mark.usefixtures("on_torchs_best_device")


def tensors(name, dtype, stack=(), requires_grad=True):
    return [
        torch.tensor(x, requires_grad=requires_grad) for x in CASES[name].arguments(dtype, stack)
    ]


def loss_of(function):
    return lambda *x: sum((y.abs() ** 2).sum() for y in as_tuple(function(*x)))


@each_case
def test_first_and_second_derivatives_in_both_modes(name, dtype):
    function, inputs = CASES[name].function, tensors(name, dtype)
    torch.manual_seed(0)
    options = {"fast_mode": not TESTS_ALL, "check_batched_grad": True}
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)


@pytest.mark.parametrize("name", [name for name in CASES if name not in THOROUGH])
def test_first_derivatives(name):
    function, inputs = CASES[name].function, tensors(name, "complex128")
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)


@each_case
def test_vmap_of_grad_is_a_loop_of_backward(name, dtype):
    loss, stacks = loss_of(CASES[name].function), tensors(name, dtype, (2,))
    each = tuple(range(len(stacks)))
    expected = torch.autograd.grad(sum(loss(*members) for members in zip(*stacks)), stacks)
    moved = [x.detach().movedim(0, -1) for x in stacks]
    close(torch.vmap(torch.func.grad(loss, each), in_dims=-1)(*moved), expected)


@pytest.mark.parametrize("name", ["cholesky", "solve", "eigh", "svd, tall", "qr, wide", "det"])
def test_every_nest_of_two_modes_gives_one_hessian(name):
    loss, inputs = loss_of(CASES[name].function), tensors(name, "float64", requires_grad=False)
    modes = torch.func.jacrev, torch.func.jacfwd
    first, *others = [
        outer(inner(lambda *x: loss(*x) ** 2))(*inputs) for outer in modes for inner in modes
    ]
    assert first.abs().max() > 0.01
    close(others, [first] * 3)


@each_case
def test_one_graph_holds_a_function_and_its_gradient(name, dtype):
    loss, inputs = loss_of(CASES[name].function), tensors(name, dtype)
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager" if TESTS_ALL else "eager")
    found, expected = [(y := f(*inputs), torch.autograd.grad(y, inputs)) for f in (compiled, loss)]
    close(found, expected)


class Recorder(python_dispatch.TorchDispatchMode):
    """Keeps the first call of each of Tessal's ops."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        if op.namespace == "tessal":
            self.calls.setdefault(op.__name__.split(".")[0], (op, arguments))
        return op(*arguments, **(keywords or {}))


@pytest.fixture(scope="module")
def calls(on_torchs_best_device):
    with Recorder() as recorder:
        for name, case in CASES.items():
            case.function(*tensors(name, "complex128", requires_grad=False))
        a = torch.eye(65, dtype=torch.float64) + 0.5
        linalg.solve(a, a[:, :2])
        linalg.qr(a, "raw")
        linalg.rcond(a)
        small = a[:2, :2]
        linalg.logm(small)
        linalg.schur(small, sort="lhp")
        linalg.pivoted_cholesky(small)
        torch.func.jvp(linalg.expm, (small,), (small,))
    return recorder.calls


@pytest.mark.parametrize("primitive", _primitives.ALL, ids=lambda primitive: primitive.name)
def test_opcheck(primitive, calls):
    if not TESTS_ALL and primitive.name not in (*THOROUGH, "matmul", "svd", "qr", "schur"):
        pytest.skip("slow")
    op, arguments = calls[primitive.name]
    constant = ("geqrf", "rcond", "factor_for_solves", "zero_pivot", "logm", "pivoted_cholesky")
    constant += ("schur", "reorder_schur")
    has_derivative = primitive.name not in constant
    # The factors that help a solve are constants, as are tolerances.
    count = 1 if primitive.name == "truncated_pinv" else 2 if has_derivative else 0
    inputs = [
        x.resolve_conj().clone().requires_grad_(index < count and x.dtype != torch.int32)
        if isinstance(x, torch.Tensor)
        else x
        for index, x in enumerate(arguments)
    ]
    torch.library.opcheck(op, inputs)


def test_a_large_solve_keeps_its_factors_for_both_derivatives():
    torch.manual_seed(0)
    a, b = (
        torch.randn(70, 70, dtype=torch.complex128),
        torch.randn(2, 70, 2, dtype=torch.complex128),
    )
    inputs = [x.requires_grad_() for x in (a + 20 * torch.eye(70), b)]
    assert torch.autograd.gradcheck(linalg.solve, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(linalg.solve, inputs, fast_mode=True)
    x = linalg.solve(*inputs)
    with Recorder() as recorder:
        x.abs().sum().backward()
    assert set(recorder.calls) == {"solve_factored", "matmul"}


def with_values(values, dtype, rows=None):
    """A dense matrix with these singular values, or with these eigenvalues if it is square."""
    torch.manual_seed(0)
    n = len(values)
    v = torch.linalg.qr(torch.randn(n, n, dtype=dtype)).Q
    u = v if rows is None else torch.linalg.qr(torch.randn(rows, n, dtype=dtype)).Q
    return ((u * torch.tensor(values, dtype=dtype)) @ v.mH).requires_grad_()


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_the_norm_of_a_rebuilt_svd_has_its_gradient_at_repeated_values(dtype):
    diagonal = torch.diag(torch.tensor([1, 1, 2, 3], dtype=dtype)).requires_grad_()
    for a in (
        diagonal,
        with_values([1, 1, 2, 3], dtype, 6),
        with_values([0, 0, 6**0.5, 3], dtype, 4),
    ):
        u, s, vh = linalg.svd(a, full_matrices=False)
        close(torch.autograd.grad((u * s @ vh).norm(), a)[0], a / 15**0.5)


@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
@pytest.mark.parametrize("repeats", [2, 30])
def test_a_projector_has_its_gradient_at_repeated_eigenvalues(scale, repeats):
    a = with_values([scale] * repeats + [3 * scale] * repeats, torch.complex128)
    weights, v = torch.randn_like(a), linalg.eigh(a).eigenvectors[:, :repeats]
    (found,) = torch.autograd.grad((weights.conj() * (v @ v.mH)).sum().real, a)
    # The projectors of the two values are P and I − P, and the gap between them is 2.
    p, weights = (v @ v.mH).detach(), (weights + weights.mH) / 2
    across = p @ weights - p @ weights @ p
    close(found * scale, -(across + across.mH) / 2)


@pytest.mark.parametrize("function", [linalg.polar, linalg.pinv, lambda a: linalg.pinv(a, 0.5)])
def test_functions_of_the_svd_are_smooth_at_repeated_values(function):
    a = with_values([4, 4, 1, 1], torch.complex128, 5)
    assert torch.autograd.gradcheck(function, [a], check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize(
    "a", [[[1.0, 2], [2, 4]], [[0.0, 1, 0], [0, 0, 2], [0, 0, 0]], [[0.0, 0], [0, 0]]]
)
def test_a_singular_matrix_has_the_gradient_of_its_determinant(a):
    assert torch.autograd.gradcheck(linalg.det, [torch.tensor(np.array(a), requires_grad=True)])


def test_a_hermitian_input_has_pytorchs_gradient():
    a = with_values([1, 2, 4], torch.complex128)
    for name in ("cholesky", "eigvalsh"):
        losses = [
            loss_of(lambda a, of=of, name=name: getattr(of, name)(a)[1:])(a)
            for of in (linalg, torch.linalg)
        ]
        close(*[torch.autograd.grad(loss, a) for loss in losses])


def test_what_has_no_derivative_says_so():
    a = torch.eye(2, requires_grad=True)
    for result in (linalg.qr(a, "raw")[0], linalg.rcond(a)):
        with pytest.raises(NotImplementedError, match="no derivative"):
            result.sum().backward()


def test_a_product_may_be_changed_in_place():
    a = torch.eye(2, requires_grad=True)
    linalg.matmul(a, a).add_(1).sum().backward()
    close(a.grad, torch.full((2, 2), 2.0))
