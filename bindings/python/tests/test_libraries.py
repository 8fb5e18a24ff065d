"""The arrays of other libraries. Each is skipped unless it is installed, with the device."""

import gc

import numpy as np
import pytest
import scipy.sparse
import tessal
from tessal import linalg


def on_gpu():
    if not any(name.startswith(("cuda", "hip")) for name in tessal.devices()):
        pytest.skip("there is no GPU")


@pytest.fixture(params=["torch cpu", "torch cuda", "cupy", "jax", "array_api_strict"])
def library(request):
    """What makes its array of NumPy's, and what makes NumPy's of that."""
    name, *device = request.param.split()
    if name == "cupy" or device == ["cuda"]:
        on_gpu()
    module = pytest.importorskip(name)
    if name == "torch":
        return lambda a: module.tensor(a, device=device[0]), lambda a: a.cpu().numpy()
    if name == "jax":
        return module.numpy.asarray, np.asarray
    return module.asarray, getattr(module, "asnumpy", np.from_dlpack)


def test_results_are_of_the_callers_kind(library):
    theirs, numpys = library
    host = np.random.default_rng(0).uniform(-1, 1, (2, 9, 6, 6)).astype(np.float32) + 3 * np.eye(
        6, dtype="f"
    )
    a = theirs(host)
    u, s, vh = linalg.svd(a.mT)
    q, r, p = linalg.qr(a, pivoting=True)
    x = linalg.solve(a, a[0, 0, ...])
    assert {type(own) for own in (u, s, q, p, x, linalg.slogdet(a).sign)} == {type(a)}
    del a
    gc.collect()
    np.testing.assert_allclose(numpys(u) * numpys(s)[..., None, :] @ numpys(vh), host.mT, atol=1e-4)
    permuted = np.take_along_axis(host, numpys(p)[..., None, :], -1)
    np.testing.assert_allclose(numpys(linalg.matmul(q, r)), permuted, atol=1e-4)
    np.testing.assert_allclose(numpys(x), np.linalg.solve(host, host[0, 0]), atol=1e-4)
    with pytest.raises(TypeError, match="different libraries"):
        linalg.solve(q, host)
    with pytest.raises(TypeError, match="different types"):
        linalg.matmul(q, theirs(host.astype(np.complex64)))
    with pytest.raises(TypeError, match="floating-point"):
        linalg.inv(theirs(host.astype(np.int32)))


def test_a_sparse_solve_is_of_the_kind_of_its_right_side(library):
    theirs, numpys = library
    x = tessal.sparse.lstsq(2 * scipy.sparse.eye_array(3), theirs(np.float32([2, 4, 6]))).x
    np.testing.assert_allclose(numpys(x), [1, 2, 3], atol=1e-6)


def test_torchs_lazy_conjugates_and_gradients():
    torch = pytest.importorskip("torch")
    a = torch.randn(3, 3, dtype=torch.complex128)
    torch.testing.assert_close(linalg.matmul(a.mH, a), a.mH @ a)
    torch.testing.assert_close(linalg.matmul(a.conj().imag, a.real), a.conj().imag @ a.real)
    with pytest.raises(ValueError, match="gradients"):
        linalg.inv(a.requires_grad_())
    with torch.no_grad():
        torch.testing.assert_close(linalg.inv(a), torch.linalg.inv(a))


def test_work_keeps_the_order_of_torchs_current_stream():
    on_gpu()
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        a, large = torch.zeros(64, 64, device="cuda"), torch.ones(8192, 8192, device="cuda")
        linalg.matmul(a, a)
        a += (large @ large)[:64, :64] / 8192
        assert linalg.matmul(a, a).sum().item() == 64**3
    with pytest.raises(ValueError, match="different devices"):
        linalg.matmul(a, a.cpu())
