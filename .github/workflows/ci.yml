name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the promises are checked against the last release's commit
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # The tests of --pid attach to processes that are not their children.
      - run: sudo sysctl kernel.yama.ptrace_scope=0
      - run: .ci/run
