#!/usr/bin/env bash
# Cross-compiles the engine and checks, under qemu, that Cortex-A72 and A76 give this machine's bytes.
#
#   tests/hil/engine_on_arm.sh [WORK_DIR]
#
# Needs Debian or Ubuntu with g++-aarch64-linux-gnu and qemu-user, and a $PYTHON (default python3) that has
# the project, its dev and train extras, and pip. Needs no root: the arm64 packages are only unpacked.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
python=$(command -v "${PYTHON:-python3}")
python=$(realpath --no-symlinks "$python")
work=$(realpath -m "${1:-$root/build/arm}")
mkdir -p "$work"
cd "$work"

fetch_arm_python() {
  mkdir -p apt/lists/partial apt/archives/partial sysroot
  : >apt/status
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status"
    -o Dir::Cache="$work/apt")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install -y --download-only --no-install-recommends python3 libpython3-dev libstdc++6
  for package in apt/archives/*.deb; do dpkg-deb -x "$package" sysroot; done
  [ -e sysroot/lib ] || ln -s usr/lib sysroot/lib
}

arm_version() { readlink sysroot/usr/bin/python3 | sed 's/python//'; }

fetch_packages() {
  "$python" -m pip install -q --no-warn-conflicts --upgrade --target site --only-binary :all: --python-version "$(arm_version)" \
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
    msgspec numpy protobuf
  "$python" -m pip install -q --no-warn-conflicts --upgrade --target tools cmake ninja pybind11
}

cross_compile() {
  export PATH=$work/tools/cmake/data/bin:$work/tools/bin:$PATH
  cmake -S "$root" -B cmake -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release -DEDGE_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_CXX_FLAGS="-idirafter $work/sysroot/usr/include" \
    -DPython_INCLUDE_DIR="$work/sysroot/usr/include/python$(arm_version)" \
    -Dpybind11_DIR="$work/tools/pybind11/share/cmake/pybind11" \
    -DPYBIND11_USE_CROSSCOMPILING=ON -DPYTHON_MODULE_EXTENSION=.so
  cmake --build cmake --target _nn
  # Only the engine, without the package's own __init__, which would need the other dependencies.
  rm -rf site/edge
  mkdir site/edge
  cp -r "$root"/edge/{engine,errors.py,records.py} cmake/csrc/nn/_nn.so site/edge
}

replay() {
  PYTHONHOME=$work/sysroot/usr PYTHONPATH=$work/site \
    qemu-aarch64 -cpu "$1" -L sysroot sysroot/usr/bin/python3 "$root/tests/hil/engine_replay.py" cases "${@:2}"
}

if [ ! -e fetched ]; then
  fetch_arm_python
  fetch_packages
  touch fetched
fi
cross_compile
rm -rf cases
PYTHONPATH=$root/tests "$python" "$root/tests/hil/engine_record.py" cases

replay cortex-a72 neon scalar &
older=$!
status=0
replay cortex-a76 neon_dot neon scalar || status=1
wait "$older" || status=1
exit "$status"
