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
      # The runner has no GPU, so these are PoCL and lavapipe.
      WEFT_TEST_REQUIRE: cpu,opencl,vulkan,libvips
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
