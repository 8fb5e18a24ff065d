"""Times ordinary NumPy and SciPy jobs with and without the drop-in library:

    python3 preload_cost.py target/release/libtessal_netlib.so [ROUNDS]

Each round starts a process with the library and one without, which take turns at each job. A job's
time is the least processor time of any round, on one thread. The last job is a whole process. The
NumPy must be one that links the system's BLAS, as Debian's does.
"""

import os
import subprocess
import sys
import time

SETUP = """
import numpy as np, scipy.linalg as sl, scipy.optimize, scipy.sparse, scipy.sparse.linalg as sp
random = np.random.default_rng(0).random
vector, long, small, stack = random(10), random(100_000), random((4, 4)), random((20_000, 3, 3))
a30, a200, a500, a1500 = (random((n, n)) for n in (30, 200, 500, 1500))
tall, symmetric = random((5000, 50)), a500 + a500.T + 500 * np.eye(500)
line = scipy.sparse.diags([-1, 2, -1], [-1, 0, 1], (70, 70))
poisson = scipy.sparse.kronsum(line, line).tocsc()
"""

# What each job is, how often its statement runs, and that statement.
JOBS = [
    ("Inner products of length 10", 50_000, "vector.dot(vector)"),
    ("Inner products of length 100,000", 1000, "long.dot(long)"),
    ("Products of order 4", 50_000, "small.dot(small)"),
    ("Stacked products of order 3", 20, "stack @ stack"),
    ("Products of order 200", 40, "a200 @ a200"),
    ("Matrix times vector, order 1500", 40, "a1500 @ a1500[0]"),
    ("Stacked inverses of order 3", 4, "np.linalg.inv(stack)"),
    ("Stacked `eigh` of order 3", 1, "np.linalg.eigh(stack)"),
    ("Stacked `svd` of order 3", 1, "np.linalg.svd(stack)"),
    ("`solve`, order 30", 2000, "np.linalg.solve(a30, a30[0])"),
    ("`solve`, order 1500", 1, "np.linalg.solve(a1500, a1500[0])"),
    ("`cholesky`, order 500", 10, "np.linalg.cholesky(symmetric)"),
    ("`qr`, order 500", 2, "np.linalg.qr(a500)"),
    ("`lstsq`, 5000 × 50", 5, "np.linalg.lstsq(tall, tall[:, 0], rcond=None)"),
    ("`eig`, order 30", 100, "np.linalg.eig(a30)"),
    ("`eig`, order 200", 1, "np.linalg.eig(a200)"),
    ("`eigh`, order 500", 1, "np.linalg.eigh(symmetric)"),
    ("`svd`, order 200", 4, "np.linalg.svd(a200)"),
    ("`expm`, order 30", 300, "sl.expm(a30)"),
    ("`qz`, order 30", 50, "sl.qz(a30, a30.T)"),
    ("Sparse `spsolve`, order 4900", 4, "sp.spsolve(poisson, long[:4900])"),
    ("Sparse `eigsh`, order 4900", 1, "sp.eigsh(poisson, v0=long[:4900])"),
    (
        "L-BFGS-B, 10 variables",
        2,
        "scipy.optimize.minimize(scipy.optimize.rosen, vector, method='L-BFGS-B')",
    ),
]

# The product in this job passes the crossover, so the library also looks for a GPU.
WHOLE = "Starting Python, for one product of order 1500"
WHOLE_PROGRAM = "import numpy as np; a = np.ones((1500, 1500)); a @ a.copy()"


def serve() -> None:
    """Runs each job whose number arrives, and prints its time."""
    names: dict[str, object] = {}
    exec(SETUP, names)
    print(flush=True)
    for line in sys.stdin:
        _, repeats, statement = JOBS[int(line)]
        start = time.process_time()
        exec(f"for _ in range({repeats}): {statement}", names)
        print(time.process_time() - start, flush=True)


def one_round(environments: list[dict[str, str]]) -> list[list[float]]:
    """For each job, its seconds in each environment."""
    command, pipe = [sys.executable, __file__], subprocess.PIPE
    servers = [
        subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
        for environment in environments
    ]

    def answer(server: subprocess.Popen[str]) -> str:
        assert server.stdout
        return str(server.stdout.readline())

    for server in servers:
        answer(server)

    def time_job(server: subprocess.Popen[str], job: int) -> float:
        print(job, file=server.stdin, flush=True)
        return float(answer(server))

    def time_whole(environment: dict[str, str]) -> float:
        child = subprocess.Popen([sys.executable, "-c", WHOLE_PROGRAM], env=environment)
        usage = os.wait4(child.pid, 0)[2]
        return usage.ru_utime + usage.ru_stime

    seconds = [
        [time_job(server, job) for server in servers] for job in range(len(JOBS))
    ]
    for server in servers:
        server.communicate()
    return [*seconds, [time_whole(environment) for environment in environments]]


def compare(library: str, rounds: str = "15") -> None:
    plain = {
        **os.environ,
        "OPENBLAS_NUM_THREADS": "1",
        "RAYON_NUM_THREADS": "1",
        "LD_PRELOAD": "",
    }
    preloaded = {**plain, "LD_PRELOAD": os.path.abspath(library)}
    all_rounds = [one_round([plain, preloaded]) for _ in range(int(rounds))]
    print("| Job | Without, ms | With, over without |\n|---|---|---|")
    for name, *pairs in zip(
        [job[0] for job in JOBS] + [WHOLE], *all_rounds, strict=True
    ):
        without, preloading = (min(times) for times in zip(*pairs, strict=True))
        print(f"| {name} | {1e3 * without:.0f} | {preloading / without:.2f} |")


if __name__ == "__main__":
    compare(*sys.argv[1:]) if sys.argv[1:] else serve()
