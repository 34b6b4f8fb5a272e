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
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      # A newer Clippy brings new complaints.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - name: Make room for PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: .ci/run
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  wheel:
    name: wheel (${{ matrix.platform.target }}, ${{ matrix.python }})
    strategy:
      fail-fast: false
      matrix:
        # The first gives a wheel for the stable ABI, which serves every Python that has a GIL.
        python: ["3.14", "3.14t"]
        platform:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, extras: true }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, extras: true }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, musl: x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, musl: aarch64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin, extras: true }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, extras: true }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.platform.runner }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          manylinux: ${{ matrix.platform.musl && 'musllinux_1_2' || '2014' }}
          args: --release --locked --out dist ${{ matrix.python == '3.14t' && '-i python3.14t' || '' }}
      - name: Test the base install
        if: ${{ !matrix.platform.musl }}
        run: scripts/check-versions dist/*.whl python
      - name: Test the base install on musl
        if: matrix.platform.musl
        run: >
          docker run --rm --volume "$PWD:/checkout" --workdir /checkout
          quay.io/pypa/musllinux_1_2_${{ matrix.platform.musl }}
          scripts/check-versions dist/*.whl python${{ matrix.python }}
      - name: Test the extras
        if: matrix.platform.extras && matrix.python != '3.14t'
        run: scripts/check-versions dist/*.whl python newest
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.platform.target }}-${{ matrix.python }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: dist-source
          path: dist

  oldest:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v7
        with:
          name: dist-x86_64-unknown-linux-gnu-3.14
          path: dist
      - run: scripts/check-versions dist/*.whl python "numpy==1.24.1"
      - run: scripts/check-versions dist/*.whl python oldest
      - run: scripts/check tools oldest_rust oldest_cpu

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [check, wheel, sdist, oldest]
    runs-on: ubuntu-24.04
    environment:
      name: pypi
      url: https://pypi.org/p/bass-rs
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: The tag names the version that was built
        run: ls "dist/bass_rs-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: pypa/gh-action-pypi-publish@release/v1

  manual:
    needs: publish
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    permissions:
      pages: write
      id-token: write
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
