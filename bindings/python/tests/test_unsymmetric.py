"""`eig`, `eigvals` and `schur` against SciPy. NumPy's own tests cover the types of the first two."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from tessal import linalg


def matrices(dtype, *shape):
    parts = np.random.default_rng(shape[-1]).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("shape", [(2, 3, 5, 5), (140, 140), (0, 0), (0, 3, 3)])
def test_eigenpairs(shape, dtype):
    a = matrices(dtype, *shape)
    (w, v), limit = linalg.eig(a), 30 * shape[-1] * np.finfo(dtype).eps
    assert_allclose(a @ v, v * w[..., None, :], atol=limit)
    assert_allclose(np.linalg.norm(v, axis=-2), 1, atol=limit)
    assert (linalg.eigvals(a) == w).all()


@pytest.mark.parametrize("output", ["real", "complex"])
@pytest.mark.parametrize("sort", ["lhp", "rhp", "iuc", "ouc", lambda x, y=0: abs(x + 1j * y) > 2])
def test_schur_sorts_as_scipys_does(sort, output):
    a = matrices(np.float64, 12, 12)
    (t, z, count), theirs = (f(a, output, sort=sort) for f in (linalg.schur, scipy.linalg.schur))
    assert (count, t.dtype) == (theirs[2], theirs[0].dtype)
    assert_allclose(z @ t @ z.conj().T, a, atol=1e-13)
    projectors = [z[:, :count] @ z[:, :count].conj().T for z in (z, theirs[1])]
    assert_allclose(*projectors, atol=1e-12)


def test_schur_of_a_stack_and_its_errors():
    a = matrices(np.float32, 3, 4, 4)
    t, z, counts = linalg.schur(a, sort="lhp")
    assert_allclose(z @ t @ z.mT, a, atol=1e-5)
    assert (counts == (np.linalg.eigvals(a).real < 0).sum(-1)).all()
    a[1, 0, 0] = np.nan
    with pytest.raises(linalg.LinAlgError, match="1"):
        linalg.eig(a)
    with pytest.raises(ValueError, match="sort"):
        linalg.schur(a, sort="left")
