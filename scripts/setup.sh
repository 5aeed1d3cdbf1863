# shellcheck shell=bash
# What the scripts beside this file share: the packages they need, and the build folder.
set -euo pipefail

on_macos() { [[ $OSTYPE == darwin* ]]; }

if on_macos && ! command -v brew >/dev/null; then
    echo "$0 gets its packages from Homebrew, so install that first: https://brew.sh" >&2
    exit 1
elif on_macos && ((BASH_VERSINFO[0] < 5)); then
    # macOS's own bash is from 2007.
    brew install bash
    exec "$(brew --prefix)/bin/bash" "$0" "$@"
fi

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
sanitize=${WEFT_SANITIZE:-}
plain_build=${WEFT_BUILD_DIR:-$root/build}
build=$plain_build${sanitize:+/${sanitize//,/-}}
jobs=${WEFT_JOBS:-$(if on_macos; then sysctl -n hw.ncpu; else nproc; fi)}

declare -A packages=(
    [build]="g++ cmake ninja-build pkg-config clang-19 llvm-19-dev libclc-19
             glslang-dev glslang-tools spirv-tools libfmt-dev libxxhash-dev
             nlohmann-json3-dev libcli11-dev opencl-c-headers libvulkan-dev libglm-dev
             libhwy-dev libdlpack-dev spirv-headers libvips42
             libglfw3-dev libgl-dev libassimp-dev libzip-dev"
    [test]="make python3 python3-venv locales libgtest-dev libgmock-dev libeigen3-dev
            libclang-rt-19-dev libonnx-dev libonnx-testdata libprotobuf-dev
            libembree-dev xvfb xdotool git dpkg-dev file
            libopenmpi-dev python3-dev zlib1g-dev"
    [drivers]="ocl-icd-libopencl1 pocl-opencl-icd mesa-vulkan-drivers vulkan-validationlayers
               libopenblas0-pthread"
    [bundle]="patchelf"
    [aarch64]="g++-aarch64-linux-gnu qemu-user"
    [libcxx]="libc++-19-dev libc++abi-19-dev"
    [intel]="libigc1 libigdfcl1"
    [oclgrind]="ocl-icd-libopencl1 oclgrind"
    [lint]="clang-format-19 clang-tidy-22 shellcheck python3-venv"
)

# Homebrew's names. macOS brings its own drivers.
declare -A formulas=(
    [build]="cmake ninja pkgconf llvm@19 libclc glslang spirv-tools spirv-headers vulkan-headers
             opencl-headers fmt xxhash nlohmann-json cli11 glm highway dlpack vips glfw assimp libzip"
    [test]="googletest eigen"
)

# install_formulas GROUP...
install_formulas() {
    local group formula missing=()
    for group in "$@"; do
        for formula in ${formulas[$group]:-}; do
            brew list --versions "$formula" >/dev/null || missing+=("$formula")
        done
    done
    if ((${#missing[@]} > 0)); then
        echo "Installing ${missing[*]}"
        brew install "${missing[@]}"
    fi
}

# install_packages GROUP...: installs those of the groups' packages that are missing.
install_packages() {
    if on_macos; then
        install_formulas "$@"
        return
    fi
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so install what these Debian packages hold yourself:"
        for group in "$@"; do
            echo "${packages[$group]}" | xargs
        done
        return
    fi
    local group package missing=()
    for group in "$@"; do
        for package in ${packages[$group]}; do
            if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) != installed* ]]; then
                missing+=("$package")
            fi
        done
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    echo "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
        apt=(sudo "${apt[@]}")
    fi
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# Installs NumPy and the other packages that tests compare Weft with.
test_python=$plain_build/python-tests
install_test_python() {
    if ! cmp -s "$root/tests/requirements.txt" "$test_python/requirements.txt"; then
        python3 -m venv "$test_python"
        "$test_python/bin/pip" install --quiet --disable-pip-version-check --no-compile \
            -r "$root/tests/requirements.txt"
        cp "$root/tests/requirements.txt" "$test_python"
    fi
}

# configure ON|OFF: prepares the build folder, with or without the tests and benchmarks.
configure() {
    local options=(-G Ninja --log-level=WARNING -DWEFT_BUILD_EXAMPLES=ON -DWEFT_BUILD_TESTS="$1"
        -DWEFT_WARNINGS_AS_ERRORS="$1" -DWEFT_JOIN_SOURCES="${WEFT_JOIN_SOURCES:-OFF}")
    if on_macos; then
        # CMake doesn't look in the folders of these two. The other tests and the benchmarks need Linux.
        cmake -S "$root" -B "$build" "${options[@]}" -DWEFT_WARNINGS_AS_ERRORS=OFF \
            -DWEFT_CONFORMANCE_ONLY=ON -DWEFT_BUILD_BENCHMARKS=OFF \
            "-DCMAKE_PREFIX_PATH=$(brew --prefix llvm@19);$(brew --prefix opencl-headers);$(brew --prefix)"
        return
    fi
    if [[ $1 == ON ]]; then
        install_test_python
        options+=("-DWEFT_NUMPY_PYTHON=$test_python/bin/python")
    fi
    cmake -S "$root" -B "$plain_build" "${options[@]}" -DWEFT_SANITIZE= -DWEFT_BUILD_BENCHMARKS="$1"
    if [[ -n $sanitize ]]; then
        cmake -S "$root" -B "$build" "${options[@]}" -DWEFT_SANITIZE="$sanitize" \
            -DWEFT_PLAIN_BUILD="$plain_build" -DWEFT_INSTALL=OFF -DWEFT_BUILD_BENCHMARKS=OFF
    fi
}

# build_targets TARGET...
build_targets() {
    cmake --build "$plain_build" --parallel "$jobs" --target "$@"
    if [[ -n $sanitize ]]; then
        cmake --build "$build" --parallel "$jobs" --target "$@"
    fi
}
