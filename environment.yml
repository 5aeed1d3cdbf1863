# What building Weft and its examples needs, from conda-forge. See docs/getting-started.md.
name: weft
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake>=3.25
  - ninja
  - pkg-config
  - clangxx>=19
  - llvmdev>=19
  - llvm-tools
  - assimp
  - cli11
  - dlpack
  - fmt
  - glfw
  - glm
  - glslang
  - libclc
  - libgl-devel  # On macOS, leave this out.
  - libhwy
  - libvips  # Opened at run time, for image files.
  - libvulkan-headers
  - libzip
  - nlohmann_json
  - opencl-headers
  - spirv-headers
  - spirv-tools
  - xxhash
  - zlib
