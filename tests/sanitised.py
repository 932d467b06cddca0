"""Runs the kernels' tests on a build with sanitisers: python tests/sanitised.py address,undefined|thread"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pybind11

ROOT = Path(__file__).resolve().parents[1]
TESTS = [
    "engine",
    "export/test_yolo.py",
    "instruments/impact/test_rectangles.py",
    "instruments/plate/test_geometry.py",
    "instruments/plate/test_stitch.py",
    "instruments/rings/test_rings.py",
    "instruments/sonar/test_conditioning.py",
    "instruments/sonar/test_waterfall.py",
    "instruments/sphere/test_outline.py",
]


def build(folder, sanitisers):
    flags = f"-O1 -fsanitize={sanitisers} -fno-sanitize-recover=all"
    settings = {
        "CMAKE_CXX_FLAGS": flags,
        "pybind11_DIR": pybind11.get_cmake_dir(),
        "Python_EXECUTABLE": sys.executable,
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=WARNING", *defines], check=True
    )
    target = "_nn" if sanitisers == "thread" else "all"  # Only the engine starts threads.
    subprocess.run(["ninja", "--quiet", "-j2", "-C", folder, target], check=True)


def restart_with_runtime(sanitisers):
    """Python has no sanitiser, so the runtime must be loaded before it, with that of C++ exceptions."""
    names = "libtsan.so" if sanitisers == "thread" else "libasan.so", "libstdc++.so"
    paths = (
        subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip() for name in names
    )
    environment = {
        "LD_PRELOAD": " ".join(paths),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1:ignore_noninstrumented_modules=1",
    }
    os.execve(sys.executable, [sys.executable, *sys.argv, "--built"], os.environ | environment)


def run_tests(folder):
    import pytest

    import edge

    for path in folder.rglob("_*.so"):
        name = path.name.partition(".")[0]
        spec = importlib.util.spec_from_file_location(f"edge.{name}", path)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(edge, name, module)
    assert folder in Path(edge._nn.__file__).parents
    return pytest.main(["-q", "--capture=sys", *(str(ROOT / "tests" / test) for test in TESTS)])


if __name__ == "__main__":
    folder = ROOT / "build" / sys.argv[1].replace(",", "-")
    if "--built" in sys.argv:
        sys.exit(run_tests(folder))
    build(folder, sys.argv[1])
    restart_with_runtime(sys.argv[1])
