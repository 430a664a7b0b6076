name: systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  first-day:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable . pytest
      # No model is fetched beforehand: the first command must do that.
      - run: python -m pytest tests/release/test_everywhere.py tests/release/test_old_stores.py
