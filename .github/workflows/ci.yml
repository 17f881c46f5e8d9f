name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      TEST_INSTALLERS: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - name: Allow the user namespaces that keep the agents' clients off the network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # macOS has no network namespace to hold an agent's client. Where CI is not set, tests that need one are skipped.
      - run: env -u CI sh tests/run

  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install . pytest
      - run: python -I -m pytest --noconftest --import-mode importlib tests/system/test_windows.py
      - name: Install, upgrade and uninstall in the runner's own profile, with Windows PowerShell
        shell: bash
        run: |
          for _ in 1 2; do powershell -ExecutionPolicy Bypass -File hooks/windows/install.ps1 --agent claude; done
          ~/.local/bin/deja.exe doctor
          ~/.local/bin/deja.exe uninstall

  clients:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        versions: ["", --newest]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow the user namespaces that keep the agents' clients off the network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: sh tests/run --prepare && .venv/bin/python -m tests.rigs.fleet ${{ matrix.versions }}
