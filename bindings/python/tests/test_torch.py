"""Tests of the use of PyTorch's allocator and streams, its tracers, and CUDA graphs."""

import subprocess
import sys
import threading

import pytest
import tessal
from cases import CASES, TESTS_ALL, as_tuple
from tessal import linalg

torch = pytest.importorskip("torch")
library = pytest.importorskip("tessal._libraries.torch")


def test_lazy_conjugates_are_resolved():
    a = torch.randn(3, 3, dtype=torch.complex128)
    torch.testing.assert_close(linalg.matmul(a.mH, a), a.mH @ a)
    torch.testing.assert_close(linalg.matmul(a.conj().imag, a.real), a.conj().imag @ a.real)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.complex64])
def test_a_result_is_an_ordinary_tensor(dtype):
    a = torch.ones(3, 3, dtype=dtype)
    product = linalg.matmul(a, a)
    torch.testing.assert_close(product, 3 * a)
    assert product.untyped_storage().resizable() and product._base is None


def test_no_gradient_is_recorded_while_gradients_are_off():
    a = torch.nn.Parameter(torch.randn(3, 3, dtype=torch.float64))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            x = linalg.inv(a)
            torch.testing.assert_close(x, torch.linalg.inv(a))
        assert not x.requires_grad
    with pytest.raises(ValueError, match="no gradients"):
        tessal.solve(a, a)


class Square(torch.nn.Module):
    def forward(self, a):
        return linalg.matmul(a, linalg.inv(linalg.inv(a))) + a


def make_fx(a, **options):
    from torch.fx.experimental import proxy_tensor

    return proxy_tensor.make_fx(Square(), **options)(a)


TRACERS = {
    "trace": lambda a: torch.jit.trace(Square(), a, check_trace=False),
    "make_fx": make_fx,
    "make_fx before dispatch": lambda a: make_fx(a, pre_dispatch=True),
    "make_fx of symbols": lambda a: make_fx(a, tracing_mode="symbolic"),
    "export": lambda a: torch.export.export(Square(), (a,), strict=False).module(),
    "functionalize": lambda a: torch.func.functionalize(Square()),
    "compile": lambda a: torch.compile(Square(), fullgraph=True, dynamic=True, backend="aot_eager"),
}


@pytest.mark.parametrize("name", TRACERS)
def test_a_trace_holds_the_call_and_not_its_result(name):
    if name == "trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    traced, a = TRACERS[name](torch.eye(3)), torch.eye(3) + 1
    torch.testing.assert_close(traced(a), a @ a + a)


FIRST_CALL = """
import sys
from tessal import linalg
assert not {"torch", "jax"} & set(sys.modules)
import torch

def loss(a):
    return linalg.eigh(a).eigenvalues.square().sum() + linalg.solve(a, a.diag()).sum()

a = torch.diag(torch.tensor([1.0, 2.0])).requires_grad_()
if sys.argv[1] != "none":
    loss = torch.compile(loss, fullgraph=True, backend=sys.argv[1])
loss(a).backward()
assert a.grad.tolist() == [[2, -1], [-0.5, 4]], a.grad
assert (sys.argv[1] != "none") == ("torch._dynamo" in sys.modules)
"""


@pytest.mark.parametrize("backend", ["none", "inductor" if TESTS_ALL else "aot_eager"])
def test_the_first_call_may_be_compiled_and_no_other_loads_the_compiler(backend):
    subprocess.run([sys.executable, "-c", FIRST_CALL, backend], check=True)


def test_a_tensor_with_no_plain_memory_is_refused():
    a = torch.eye(3)
    masked = torch.masked.masked_tensor(a, a > 0)
    for tensor in (masked, a.to_sparse()):
        with pytest.raises((TypeError, ValueError, BufferError, RuntimeError)):
            linalg.matmul(tensor, tensor)


def test_a_constant_may_be_computed_under_vmap():
    a = 2 * torch.eye(3)
    torch.testing.assert_close(torch.vmap(lambda x: linalg.inv(a) @ x)(a), torch.eye(3))


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_failure_of_any_allocation_is_raised_and_leaks_nothing(error, monkeypatch):
    a, allocate, storages = torch.diag(torch.arange(1.0, 81.0)), library._allocate, []

    def failing(*arguments):
        if len(storages) == allowed:
            raise error
        storage, address = allocate(*arguments)
        storages.append(torch.multiprocessing.reductions.StorageWeakRef(storage))
        return storage, address

    monkeypatch.setattr(library, "_allocate", failing)
    for allowed in range(1000):
        storages.clear()
        try:
            values = linalg.eigh(a).eigenvalues
            break
        except error:
            assert all(storage.expired() for storage in storages)
    assert allowed > 3 and all(storage.expired() for storage in storages)
    storages.clear()
    torch.testing.assert_close(values, a.diag())


def test_too_large_a_result_is_a_memory_error():
    column = torch.ones(1, 1).expand(1 << 25, 1)
    with pytest.raises(MemoryError):
        linalg.matmul(column, column.T)


def test_threads_may_call_at_once():
    def invert(scale):
        a = scale * torch.eye(100)
        sums[scale] = {linalg.inv(a).sum().item() for _ in range(50)}

    sums, threads = {}, [threading.Thread(target=invert, args=(2**i,)) for i in range(4)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert sums == {2**i: {100 / 2**i} for i in range(4)}


def test_work_keeps_the_order_of_the_current_stream(gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        a, large = torch.zeros(64, 64, device="cuda"), torch.ones(8192, 8192, device="cuda")
        linalg.matmul(a, a)
        a += (large @ large)[:64, :64] / 8192
        assert linalg.matmul(a, a).sum().item() == 64**3
    with pytest.raises(ValueError, match="different devices"):
        linalg.matmul(a, a.cpu())


def test_record_stream_keeps_a_result_for_its_reader(gpu):
    ones, reader = torch.ones(1024, 1024, device="cuda"), torch.cuda.Stream()
    twos = 2 * ones
    for _ in range(3):
        y = linalg.matmul(ones, ones)
        reader.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(reader):
            torch.cuda._sleep(200_000_000)
            read = y.clone()
        y.record_stream(reader)
        del y
        linalg.matmul(twos, twos)
        torch.cuda.synchronize()
        assert read.unique().tolist() == [1024]


def test_cached_memory_serves_results_and_look_ahead(gpu):
    a = torch.randn(4096, 4096, dtype=torch.float64, device="cuda")
    torch.testing.assert_close(torch.matmul(*linalg.qr(a)), a)
    torch.cuda.empty_cache()
    before = torch.cuda.memory_allocated()
    torch.empty(torch.cuda.mem_get_info()[0] - (64 << 20), dtype=torch.uint8, device="cuda")
    q, r = linalg.qr(a)
    assert torch.cuda.memory_allocated() - before == 2 * a.nbytes
    torch.testing.assert_close(q @ r, a)
    del q, r
    torch.cuda.empty_cache()
    column = a[:1, :1].expand(1 << 20, 1)
    with pytest.raises(MemoryError):
        linalg.matmul(column, column.T)


def test_a_cuda_graph_owns_the_memory_of_the_calls_that_it_captured(gpu):
    a, graph = torch.ones(256, 256, device="cuda"), torch.cuda.CUDAGraph()
    linalg.matmul(a, a)
    with torch.cuda.graph(graph):
        cube = linalg.matmul(linalg.matmul(a, a), a)
    later = linalg.matmul(a, a)
    a *= 2
    graph.replay()
    assert (cube.unique().tolist(), later.unique().tolist()) == ([8 * 256**2], [256])


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("lstsq")])
def test_a_cuda_graph_captures_a_function_and_its_gradient(name, gpu):
    old, new = (
        [
            torch.tensor(x[member], device="cuda", requires_grad=True)
            for x in CASES[name].arguments("float64", (2,))
        ]
        for member in (0, 1)
    )

    def step(*inputs):
        loss = sum((y.abs() ** 2).sum() for y in as_tuple(CASES[name].function(*inputs)))
        return loss.detach(), *torch.autograd.grad(loss, inputs)

    expected, graph = step(*new), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = step(*old)
    for to, given in zip(old, new):
        to.detach().copy_(given)
    graph.replay()
    torch.testing.assert_close(found, expected)


def test_a_member_that_fails_in_a_cuda_graph_gets_nan(gpu):
    a, graph = torch.eye(3, device="cuda").repeat(2, 1, 1), torch.cuda.CUDAGraph()
    linalg.cholesky(a)
    with torch.cuda.graph(graph):
        factor = linalg.cholesky(a)
    a[1] *= -1
    graph.replay()
    assert factor.isnan().sum((1, 2)).tolist() == [0, 9]


@pytest.mark.parametrize("order", [4, 300])
@pytest.mark.parametrize(
    "name", ["cholesky_ex", "inv_ex", "lu_factor_ex", "solve_ex", "eigh_ex", "svd_ex"]
)
def test_the_forms_with_a_status_never_wait(name, order, gpu):
    a = (torch.eye(order, device="cuda") + 1).expand(2, 3, -1, -1)
    inputs = (a[:, :1].contiguous(), a[0]) if name == "solve_ex" else (a,)
    getattr(linalg, name)(*inputs)
    torch.cuda._sleep(1_000_000_000)
    info = getattr(linalg, name)(*inputs).info
    assert not torch.cuda.current_stream().query()
    assert info.tolist() == [[0] * 3] * 2


def test_inductor_replays_a_graph_with_its_gradient(gpu):
    def loss(a):
        w, v = linalg.eigh(a + a.mT)
        return linalg.solve(a, v.square() * w[..., None, :]).square().sum() + linalg.qr(a).R.sum()

    compiled = torch.compile(loss, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        a = (torch.randn(16, 8, 8, dtype=torch.float64) + 5 * torch.eye(8)).cuda().requires_grad_()
        torch.testing.assert_close(*[torch.autograd.grad(f(a), a) for f in (compiled, loss)])
