"""`tessal.route_torch`: the routed functions against PyTorch's own."""

import pytest
import tessal

torch = pytest.importorskip("torch")
Recorder = pytest.importorskip("test_torch_derivatives").Recorder

pytestmark = pytest.mark.usefixtures("on_torchs_best_device")


def rebuilt(u, s, vh):
    return s, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :]


# Each call takes a general, a positive definite and a tall matrix, and goes through `torch.linalg`.
CALLS = {
    "cholesky": lambda la, a, p, t: la.cholesky(p, upper=True),
    "cholesky_ex": lambda la, a, p, t: (la.cholesky_ex(input=p).L, la.cholesky_ex(-p).info),
    "cond": lambda la, a, p, t: (la.cond(t), la.cond(a.detach(), "fro")),
    "det": lambda la, a, p, t: la.det(A=a),
    "eig": lambda la, a, p, t: (lambda w, v: (v.abs() * w[..., None, :]).sum(-1))(*la.eig(a)),
    "eigvals": lambda la, a, p, t: (la.eigvals(a) ** 3).sum(-1),
    "eigh": lambda la, a, p, t: (la.eigh(p, UPLO="U").eigenvalues, la.eigh(p).eigenvectors.abs()),
    "eigvalsh": lambda la, a, p, t: la.eigvalsh(p),
    "inv": lambda la, a, p, t: la.inv(a),
    "inv_ex": lambda la, a, p, t: la.inv_ex(a),
    "lstsq": lambda la, a, p, t: la.lstsq(t, a[..., 0]),
    "lu": lambda la, a, p, t: la.lu(t),
    "lu_factor": lambda la, a, p, t: la.lu_factor(a),
    "lu_factor_ex": lambda la, a, p, t: la.lu_factor_ex(t),
    "lu_solve": lambda la, a, p, t: [
        la.lu_solve(*la.lu_factor(a), p, left=left, adjoint=adjoint)
        for left in (True, False)
        for adjoint in (True, False)
    ],
    "matrix_exp": lambda la, a, p, t: la.matrix_exp(a / 4),
    "matrix_norm": lambda la, a, p, t: (
        la.matrix_norm(t, "nuc"),
        la.matrix_norm(t, 2, (0, 1), True),
    ),
    "matrix_power": lambda la, a, p, t: la.matrix_power(a, -3),
    "matrix_rank": lambda la, a, p, t: (
        la.matrix_rank(t @ t.mH, hermitian=True),
        la.matrix_rank(a, atol=8.5),
    ),
    "norm": lambda la, a, p, t: (la.norm(t[0], 2), la.norm(t)),
    "pinv": lambda la, a, p, t: (
        la.pinv(t),
        la.pinv(p, hermitian=True),
        la.pinv(a, atol=8.5).detach(),
    ),
    "qr": lambda la, a, p, t: (
        la.qr(t),
        la.qr(t.detach(), "complete"),
        la.qr(a.detach(), mode="r"),
    ),
    "slogdet": lambda la, a, p, t: la.slogdet(a),
    "solve": lambda la, a, p, t: (
        la.solve(a, t),
        la.solve(a, t[..., 0]),
        la.solve(a, B=t.mT, left=False),
    ),
    "solve_ex": lambda la, a, p, t: la.solve_ex(a, t[0, :, 0]),
    "solve_triangular": lambda la, a, p, t: (
        la.solve_triangular(p, t, upper=True),
        la.solve_triangular(a, t.mT, upper=False, left=False, unitriangular=True),
    ),
    "svd": lambda la, a, p, t: rebuilt(*la.svd(t, full_matrices=False)),
    "svdvals": lambda la, a, p, t: la.svdvals(t),
    "tensorinv": lambda la, a, p, t: la.tensorinv(a[0].reshape(4, 2, 2), ind=1),
    "tensorsolve": lambda la, a, p, t: la.tensorsolve(a[0].reshape(2, 2, 4), t[0, :2]),
}


def leaves(result):
    return [result] if torch.is_tensor(result) else [x for part in result for x in leaves(part)]


def test_every_routed_function_is_tested():
    before = dict(vars(torch.linalg))
    with tessal.route_torch():
        assert {name for name in before if getattr(torch.linalg, name) is not before[name]} == set(
            CALLS
        )
    assert vars(torch.linalg) == before


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_results_and_gradients_are_pytorchs(name, dtype):
    torch.manual_seed(0)
    a, tall = torch.randn(3, 4, 4, dtype=dtype), torch.randn(3, 4, 2, dtype=dtype)
    # Each pivot is clear, whichever measure of a complex number chooses it.
    a, tall = a + 9 * torch.eye(4).roll(1, 0), tall + 9 * torch.eye(4, 2).roll(1, 0)
    inputs = [x.requires_grad_() for x in (a, a @ a.mH + torch.eye(4), tall)]

    def run():
        general, definite, tall = inputs
        result = CALLS[name](torch.linalg, general, definite + definite.mH, tall)
        found = leaves(result)
        # PyTorch gives the residuals of lstsq no gradient.
        losses = [
            (x.abs() ** 2 + x.real).sum()
            for x in found[: 1 if name == "lstsq" else None]
            if x.requires_grad
        ]
        gradients = (
            torch.autograd.grad(sum(losses), inputs, materialize_grads=True) if losses else ()
        )
        fields = getattr(result, "_fields", None) or getattr(result, "__match_args__", None)
        return fields, found, gradients

    fields, *expected = run()
    with tessal.route_torch(), Recorder() as recorder:
        routed_fields, *found = run()
    assert recorder.calls and fields in (None, routed_fields)
    torch.testing.assert_close(found, expected)


def test_errors_are_pytorchs_and_the_rest_is_left_to_it():
    a, out = torch.ones(2, 2), torch.empty(2, 2)
    routing = tessal.route_torch()
    try:
        for function in (torch.linalg.inv, torch.linalg.cholesky, torch.linalg.lu_factor):
            with pytest.raises(torch.linalg.LinAlgError, match="matrix 0"):
                function(a)
        with Recorder() as recorder:
            assert torch.linalg.inv(2 * torch.eye(2), out=out) is out
            assert torch.linalg.inv(a.to("meta")).is_meta
            with pytest.raises(RuntimeError, match="dtype"):
                torch.linalg.solve(a, a.double())
        assert not recorder.calls
    finally:
        routing.undo()


def test_a_routed_program_compiles_whole():
    def log_likelihood(covariance, x):
        factor, _ = torch.linalg.cholesky_ex(covariance)
        whitened = torch.linalg.solve_triangular(factor, x, upper=False)
        return whitened.square().sum() + torch.linalg.slogdet(covariance).logabsdet

    inputs = torch.eye(3) + 1, torch.ones(3, 2)
    expected, graphs = log_likelihood(*inputs), []
    with tessal.route_torch():
        compiled = torch.compile(
            log_likelihood,
            fullgraph=True,
            backend=lambda graph, _: graphs.append(graph.code) or graph,
        )
        torch.testing.assert_close(compiled(*inputs), expected)
    assert graphs[0].count("ops.tessal") == 3
