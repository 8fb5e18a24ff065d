"""Which library gets a call, in programs that link a BLAS and in those that load one later."""

import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest

CALLER = pathlib.Path(__file__).with_name("caller.c")

# The type of an integer, and the libraries.
FOLLOWERS = {
    "reference": ("int", ["lapack/liblapack.so.3", "blas/libblas.so.3"]),
    "openblas": ("int", ["openblas-pthread/libopenblas.so.0"]),
    "ilp64": ("long", ["lapack64/liblapack64.so.3", "blas64/libblas64.so.3"]),
}


@pytest.fixture(scope="module")
def build(system, tessal, tmp_path_factory):
    """Compiles the caller for a follower, or for Tessal alone."""
    folder = tmp_path_factory.mktemp("callers")

    def compile_for(follower, *, shared=False, first=()):
        integer, names = FOLLOWERS.get(follower, ("int", []))
        libraries = [*map(pathlib.Path, first), *(system / name for name in names)]
        output = folder / f"{follower}-{shared}-{len(first)}"
        if not output.exists():
            search = ":".join(str(library.parent) for library in libraries)
            flags = [
                "-O2",
                f"-DINTEGER={integer}",
                f"-Wl,--no-as-needed,-rpath,{search}",
            ]
            flags += ["-shared", "-fPIC"] if shared else []
            subprocess.run(["cc", *flags, CALLER, *libraries, "-o", output], check=True)
        return output

    return compile_for


def trace_of(*command, **variables):
    """The distinct lines of a program's trace, with no folders or op counts."""
    environment = {**os.environ, "TESSAL_TRACE": "1", "TESSAL_DEVICE": "", **variables}
    ended = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=100
    )
    assert ended.returncode == 0, ended.stderr[-2000:]
    lines = (line.removeprefix("tessal: ") for line in ended.stderr.splitlines())
    return {re.sub(r"/\S*/", "", line) for line in lines}


def loading(*plugins):
    """A command that loads each plug-in with RTLD_LOCAL and runs it, and then runs all again."""
    program = "import ctypes, sys; sys.exit(any(ctypes.CDLL(p).run() for p in 2 * sys.argv[1:]))"
    return [sys.executable, "-c", program, *plugins]


def command_for(build, follower, how):
    return (
        loading(build(follower, shared=True)) if how == "loaded" else [build(follower)]
    )


def run_by_tessal(trace):
    return {line.split()[0] for line in trace if " ran on " in line}


@pytest.mark.parametrize("how", ["linked", "loaded"])
def test_a_tuned_library_gets_every_call(build, how):
    trace = trace_of(*command_for(build, "openblas", how))
    assert not run_by_tessal(trace)
    assert {
        f"{name} was handed to libopenblas.so.0" for name in ("dgemm", "dgesv")
    } <= trace
    assert "cblas_daxpy is always handed to libopenblas.so.0" in trace


@pytest.mark.parametrize("how", ["linked", "loaded"])
def test_the_reference_gets_all_but_large_products(build, how):
    trace = trace_of(*command_for(build, "reference", how))
    assert run_by_tessal(trace) == {"dgemm", "dtrsm"}
    assert {
        "dgemm was handed to libblas.so.3",
        "dgetrf was handed to liblapack.so.3",
    } <= trace


@pytest.mark.parametrize("how", ["linked", "loaded"])
@pytest.mark.parametrize("device", ["", "cpu"])
def test_wide_integers_never_reach_tessal(build, how, device):
    trace = trace_of(*command_for(build, "ilp64", how), TESSAL_DEVICE=device)
    assert trace and all(line.endswith("whose integers have 64 bits") for line in trace)


@pytest.mark.parametrize("how", ["linked", "loaded"])
def test_a_named_device_gets_every_call(build, how):
    trace = trace_of(*command_for(build, "openblas", how), TESSAL_DEVICE="cpu")
    assert trace == {
        f"{name} ran on cpu" for name in "dgemm dgesv dgeqp3 daxpy idamax".split()
    }


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("device", ["", "cpu"])
def test_each_plugin_keeps_its_library(build, order, device):
    plugins = [build(follower, shared=True) for follower in FOLLOWERS][::order]
    trace = trace_of(*loading(*plugins), TESSAL_DEVICE=device)
    assert any(
        line.startswith("dgesv is always handed to liblapack64") for line in trace
    )
    assert sum(line.startswith("dgesv ") for line in trace) == (2 if device else 3)


@pytest.mark.parametrize("follower", FOLLOWERS)
def test_calls_that_are_not_traced_are_as_right(build, follower):
    assert not trace_of(build(follower), TESSAL_TRACE="0")


def test_a_tail_call_reaches_the_plugins_library(build):
    program = """if True:
        import ctypes, sys
        n, info, rows = (ctypes.c_long * 1)(2), (ctypes.c_long * 1)(-1), (ctypes.c_long * 2)()
        ctypes.CDLL(sys.argv[1]).factor(n, n, (ctypes.c_double * 4)(1, 2, 3, 4), n, rows, info)
        assert [*rows, *info] == [2, 2, 0]"""
    assert not run_by_tessal(
        trace_of(sys.executable, "-c", program, build("ilp64", shared=True))
    )


def test_with_no_follower_tessal_runs_every_call(build, tessal):
    trace = trace_of(build("none", first=[tessal]), LD_PRELOAD="")
    assert len(run_by_tessal(trace)) == len(trace) == 5


def test_linking_in_front_of_a_library_is_like_preloading(build, tessal):
    trace = trace_of(build("reference", first=[tessal]), LD_PRELOAD="")
    assert trace == trace_of(build("reference"))


def test_two_copies_do_not_follow_each_other(build, tessal, tmp_path):
    both = f"{tessal} {shutil.copy(tessal, tmp_path)}"
    assert trace_of(build("openblas"), LD_PRELOAD=both) == trace_of(build("openblas"))


def test_a_crossover_with_no_gpu_leaves_calls_to_the_follower(build, tmp_path):
    table = tmp_path / "tuning.toml"
    entry = "routine = 'offload', params = { least_mflop = 0, least_flops_a_byte = 0 }"
    table.write_text(f"version = 2\nentry = [{{ {entry} }}]")
    trace = trace_of(build("openblas"), TESSAL_TUNING=str(table))
    assert not any(line.endswith("ran on cpu") for line in trace)
