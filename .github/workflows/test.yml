name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  debian:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    env:
      # The runner has no GPU, so these are a stand-in for Metal, PoCL and lavapipe.
      WEFT_TEST_REQUIRE: cpu,metal,opencl,vulkan,libvips
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    env:
      # The runner's virtual GPU may be of a family that Weft doesn't take.
      WEFT_TEST_REQUIRE: cpu
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
      - run: build/bin/weft doctor
        if: always()
