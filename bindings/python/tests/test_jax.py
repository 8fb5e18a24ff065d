"""Each function under JAX's `jit`, `vmap` and derivatives."""

import numpy as np
import pytest
import tessal
from cases import CASES, TESTS_ALL, as_tuple, each_case
from tessal import linalg

jax = pytest.importorskip("jax")
jnp = jax.numpy
check_grads = pytest.importorskip("jax.test_util").check_grads


@pytest.fixture(autouse=True)
def in_double_precision():
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def flattened(function):
    return lambda *x: jnp.concatenate([y.ravel() for y in as_tuple(function(*x))])


@each_case
def test_derivatives_under_jit_and_vmap(name, dtype):
    function, stacks = flattened(CASES[name].function), CASES[name].arguments(dtype, (2,))
    mapped = jax.jit(jax.vmap(function))
    expected = np.concatenate(
        [np.ravel(y) for y in as_tuple(CASES[name].function(*[x[1] for x in stacks]))]
    )
    np.testing.assert_allclose(mapped(*stacks)[1], expected, atol=1e-11)
    check_grads(mapped, stacks, order=2 if TESTS_ALL else 1, eps=1e-6)


def test_vmap_may_map_any_axis_of_one_argument():
    a, b = CASES["lu_solve"].arguments("float64", (4,))
    a, b = jnp.asarray(a), jnp.asarray(b)
    over_b = jax.vmap(linalg.solve, (None, 2))(a, b[0].T[None].T.reshape(3, 1, 2))
    np.testing.assert_allclose(over_b[..., 0].transpose(1, 2, 0), np.linalg.solve(a, b[0]))
    over_a = jax.vmap(linalg.solve, (-1, None))(jnp.moveaxis(a, 0, -1), b)
    np.testing.assert_allclose(over_a, np.linalg.solve(a[:, None], b))


def test_a_large_solve_is_factored_once_for_its_gradient():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(70, 70)) + 20 * np.eye(70), rng.normal(size=(2, 70, 1))
    check_grads(jax.jit(linalg.solve), (a, b), order=2)
    program = jax.jit(jax.grad(lambda a: linalg.solve(a, b).sum())).lower(a).as_text()
    assert program.count("factor_for_solves") == 1 and "callback" not in program


def test_derivatives_pass_through_scan_and_checkpoint():
    def filtered(a):
        def step(covariance, _):
            return linalg.inv(linalg.cholesky(covariance @ covariance.T) + a), None

        return jax.lax.scan(jax.checkpoint(step), jnp.eye(3), length=3)[0]

    check_grads(
        jax.jit(filtered), CASES["inv"].arguments("float64"), order=2, modes=["rev"], eps=1e-6
    )


def test_the_norm_of_a_rebuilt_svd_has_its_gradient_at_repeated_values():
    def rebuilt(a):
        u, s, vh = linalg.svd(a)
        return linalg.norm(u * s @ vh)

    a = jnp.diag(jnp.array([1.0, 1, 2, 3]))
    for derivative in (jax.grad, jax.jacfwd):
        np.testing.assert_allclose(jax.jit(derivative(rebuilt))(a), a / 15**0.5, atol=1e-15)
    assert np.isfinite(jax.jit(jax.hessian(rebuilt))(a)).all()


@pytest.mark.parametrize("name", ["cholesky", "inv", "eigvalsh", "pinv", "solve"])
def test_a_failure_raises_at_once_and_is_nan_under_jit(name):
    def function(a):
        return linalg.solve(a, np.ones(2)) if name == "solve" else getattr(linalg, name)(a)

    bad = np.full((2, 2), np.inf if name in ("eigvalsh", "pinv") else 0.0)
    a = jnp.array([[np.eye(2), np.eye(2)], [bad, np.eye(2)]])
    with pytest.raises(tessal.LinAlgError, match=r"matrix \(1, 0\)"):
        function(a)
    are_nan = np.isnan(jax.jit(function)(a)).reshape(4, -1)
    assert are_nan.all(1).tolist() == are_nan.any(1).tolist() == [False, False, True, False]


def test_jit_keeps_the_checks_of_solve():
    a = np.eye(100) - np.tril(np.ones((100, 100)), -1)
    a[:, -1] = 1
    x = np.random.default_rng(0).normal(size=100)
    np.testing.assert_allclose(jax.jit(linalg.solve)(a, a @ x), x, atol=1e-12)


def test_calls_work_with_jit_disabled_and_in_halves():
    a = jnp.ones((3, 3), jnp.bfloat16)
    with jax.disable_jit():
        assert linalg.matmul(a, a).tolist() == [[3] * 3] * 3


def test_the_solver_that_reports_cannot_be_traced():
    with pytest.raises(TypeError, match="traced"):
        jax.jit(lambda a: tessal.solve(a, a).x)(jnp.eye(2))


def test_a_shared_argument_of_shard_map_gets_its_gradient():
    a, b = CASES["lu_solve"].arguments("float64", (2,))
    spec, mesh = jax.sharding.PartitionSpec, jax.sharding.Mesh(jax.devices()[:1], "i")

    def gradients(library):
        def of_shard(a, b):
            return library.solve(a, b) * library.det(a)

        mapped = jax.shard_map(
            of_shard, mesh=mesh, in_specs=(spec(), spec("i")), out_specs=spec("i")
        )
        return jax.jit(jax.grad(lambda *x: mapped(*x).sum(), (0, 1)))(a[0], b)

    for ours, theirs in zip(gradients(linalg), gradients(jnp.linalg)):
        np.testing.assert_allclose(ours, theirs)
