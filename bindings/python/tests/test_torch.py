"""Tests of the use of PyTorch's allocator and streams, and of refusing its transforms."""

import threading

import pytest
from tessal import _torch, linalg

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad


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


def test_gradients_are_refused_unless_they_are_off():
    a = torch.randn(3, 3, dtype=torch.float64, requires_grad=True)
    with pytest.raises(ValueError, match="gradients"):
        linalg.inv(a)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            torch.testing.assert_close(linalg.inv(a), torch.linalg.inv(a))
    with torch.no_grad():
        torch.testing.assert_close(linalg.inv(torch.nn.Parameter(a)), torch.linalg.inv(a))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_a_tangent_is_refused(mode):
    a = torch.eye(3)
    with forward_ad.dual_level(), mode():
        dual = forward_ad.make_dual(a, a)
        for arguments in ((dual, a), (a, dual)):
            with pytest.raises(ValueError, match="tangent"):
                linalg.solve(*arguments)
        torch.testing.assert_close(linalg.solve(a, dual.detach()), a)


class Square(torch.nn.Module):
    def forward(self, a):
        return linalg.matmul(a, a) + a


def make_fx(a, **options):
    from torch.fx.experimental import proxy_tensor

    return proxy_tensor.make_fx(Square(), **options)(a)


TRANSFORMS = {
    "trace": lambda a: torch.jit.trace(Square(), a, check_trace=False),
    "make_fx": make_fx,
    "make_fx before dispatch": lambda a: make_fx(a, pre_dispatch=True),
    "make_fx of fakes": lambda a: make_fx(a, tracing_mode="fake"),
    "export": lambda a: torch.export.export(Square(), (a,), strict=False),
    "jvp": lambda a: torch.func.jvp(Square(), (a,), (a,)),
    "jacfwd": lambda a: torch.func.jacfwd(Square())(a),
    "jacrev": lambda a: torch.func.jacrev(Square())(a),
    "vmap": lambda a: torch.vmap(Square())(a),
    "functionalize": lambda a: torch.func.functionalize(Square())(a),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_what_must_see_inside_the_call_is_refused(name):
    with pytest.raises(ValueError, match="Tessal"):
        TRANSFORMS[name](torch.eye(3))


def test_a_tensor_with_no_plain_memory_is_refused():
    a = torch.eye(3)
    masked = torch.masked.masked_tensor(a, a > 0)
    for tensor in (masked, torch._efficientzerotensor(3, 3), a.to_sparse(), a.to("meta")):
        with pytest.raises((TypeError, ValueError, BufferError, RuntimeError)):
            linalg.matmul(tensor, tensor)


def test_a_constant_may_be_computed_under_vmap():
    a = 2 * torch.eye(3)
    torch.testing.assert_close(torch.vmap(lambda x: linalg.inv(a) @ x)(a), torch.eye(3))


def test_compile_calls_between_its_graphs():
    compiled = torch.compile(Square(), backend="aot_eager")
    for a in torch.randn(3, 4, 4):
        torch.testing.assert_close(compiled(a), a @ a + a)


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_failure_of_any_allocation_is_raised_and_leaks_nothing(error, monkeypatch):
    a, allocate, storages = torch.diag(torch.arange(1.0, 81.0)), _torch.allocate, []

    def failing(*arguments):
        if len(storages) == allowed:
            raise error
        storage, address = allocate(*arguments)
        storages.append(torch.multiprocessing.reductions.StorageWeakRef(storage))
        return storage, address

    monkeypatch.setattr(_torch, "allocate", failing)
    for allowed in range(1000):
        storages.clear()
        try:
            values = linalg.eigh(a).eigenvalues
            break
        except error:
            assert all(storage.expired() for storage in storages)
    assert allowed > 3 and sum(not storage.expired() for storage in storages) == 1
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
