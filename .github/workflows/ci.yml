name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        id: newest
        with:
          python-version: "3.x"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # A newer Clippy brings new complaints.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: sudo scripts/install-display
      - run: HEAVY=1 NAPARI=1 scripts/check
        env:
          NEWEST_PYTHON: ${{ steps.newest.outputs.python-path }}

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2014"
          args: --release --locked --out dist
      - name: Test the wheel
        run: |
          python -m pip install dist/*.whl pytest hypothesis scipy scikit-image
          python -m pytest tests/test_segment.py tests/test_slic.py tests/test_host.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  compatibility:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.10
            3.x
      - uses: actions/download-artifact@v5
        with:
          name: wheel-x86_64-unknown-linux-gnu
          path: dist
      - run: scripts/check-versions dist/*.whl python3.10 "numpy==1.24.0"
      - run: scripts/check-versions dist/*.whl python3.10 oldest
      - run: scripts/check-versions dist/*.whl python numpy
      - run: |
          sudo apt-get update && sudo apt-get install --yes qemu-user
          python -m pip install dist/*.whl
          python scripts/check_old_cpu.py
