"""Random matrices, and the comparison of results, for the tests with NumPy arrays."""

import numpy as np

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def random(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng([seed, *shape])
    parts = rng.uniform(-1, 1, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def adjoint(a):
    return a.conj().mT


def definite(shape, dtype):
    a = random(shape, dtype)
    return a @ adjoint(a) + np.eye(shape[-1], dtype=dtype)


def same(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    tolerance = 200 * np.finfo(ours.dtype).eps
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def orthonormal(q):
    product = adjoint(q) @ q
    same(product, np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), product.shape))
