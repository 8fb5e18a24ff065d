"""NVRTC from NVIDIA's wheels, wherever pip has put them. Empty libraries stand in for it."""

import os
import subprocess
import sys

import pytest

# The files of NVIDIA's wheels for Linux, and whether Tessal needs each.
WHEELS = {
    "nvidia_cuda_nvrtc_cu12": {
        "nvidia/cuda_nvrtc/lib/libnvrtc-builtins.alt.so.12.9": False,
        "nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.9": True,
        "nvidia/cuda_nvrtc/lib/libnvrtc.alt.so.12": False,
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12": True,
    },
    "nvidia_cuda_nvrtc": {
        "nvidia/cu13/lib/libnvrtc-builtins.so.13.0": True,
        "nvidia/cu13/lib/libnvrtc.so.13": True,
    },
}


def install(folder, wheel):
    info = folder / f"{wheel}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {wheel}\nVersion: 1\n")
    (info / "RECORD").write_text("".join(f"{file},,\n" for file in WHEELS[wheel]))
    for file in WHEELS[wheel]:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-shared", "-xc", os.devnull, "-o", folder / file], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the wheels are those for Linux")
@pytest.mark.parametrize("wheels", [["nvidia_cuda_nvrtc_cu12"], list(WHEELS)])
def test_each_installed_nvrtc_is_loaded_for_the_backend_to_choose_from(tmp_path, wheels):
    for wheel in wheels:
        install(tmp_path, wheel)
    program = f"""
import sys, tessal._nvrtc
sys.path.insert(0, {str(tmp_path)!r})
tessal._nvrtc.load()
print(open("/proc/self/maps").read())
"""
    maps = subprocess.check_output([sys.executable, "-c", program], text=True)
    for wheel in wheels:
        assert {file: str(tmp_path / file) in maps for file in WHEELS[wheel]} == WHEELS[wheel]
