# What .ci/netlib and .ci/lapack share. They source it from the repository's root.

library=$(realpath "${CARGO_TARGET_DIR:-target}/debug/libtessal_netlib.so")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export library work

fail() {
  echo "FAILED: $*"
  exit 1
}

# The path of a file in a Debian package.
file_of() { dpkg -L "$1" | grep "/$2\$"; }

defined() { nm --dynamic --defined-only --format=just-symbols "$1" | sort; }

# Runs a tester in the current folder on a device, with some libraries preloaded. It reads `input`,
# and leaves `output`, `errors`, and in `bindings.*` the library that each symbol came from.
run_tester() {
  local device=$1 preload=$2 program=$3
  TESSAL_DEVICE=$device LD_PRELOAD=$preload LD_BIND_NOW=1 LD_DEBUG=bindings LD_DEBUG_OUTPUT=bindings \
    "$program" <input >output 2>errors || echo "exit status $?" >>errors
}

# Testers exit with 0 whatever they find, so the lines that report a pass are counted. Nothing may be
# in `errors`, where the library says so if it gives up on the device.
judge() {
  local name=$1 expected=$2 pass=$3 failure=$4 passed
  passed=$(grep -cE "$pass" output || true)
  if [ "$passed" != "$expected" ] || grep -qE "$failure" output ||
    grep -qv 'floating-point exceptions are signalling' errors; then
    head -n 100 errors && grep -vE "$pass|^\s*$" output | head -n 100
    fail "$name passed $passed of $expected, with the messages above"
  fi
  echo "$name: $passed passed in $SECONDS s"
}

# Calls a function on each line of the input, on all cores. It sees the exported variables.
in_parallel() {
  export -f $(compgen -A function)
  xargs -P "$(nproc)" -L 1 bash -euo pipefail -c "$1 \"\$@\"" "$1"
}

# Runs an example for Debian's NumPy at an order, which must reach the routines that follow.
numpy_example() {
  local example=$1 order=$2 routine
  TESSAL_DEVICE=cpu TESSAL_TRACE=1 LD_PRELOAD=$library \
    /usr/bin/python3 "bindings/netlib/examples/$example.py" "$order" 2>"$work/trace" ||
    fail "$example: $(cat "$work/trace")"
  for routine in "${@:3}"; do
    grep -q " $routine ran on cpu" "$work/trace" || fail "NumPy's $routine did not come to the library"
  done
}

# The letters of the precisions to test on a device. OPENCL_LETTERS and CPU_LETTERS narrow them.
letters() { [ "$1" = opencl ] && echo "${OPENCL_LETTERS:-z c d s}" || echo "${CPU_LETTERS:-z c d s}"; }
