# GitHub reads workflows from the top of a repository. Move this file there if need be.
name: schedcheck
on: [push, pull_request]
# A fork's pull request gets no variables or secrets and cannot write, so nothing here needs to.
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install pytest "$SOURCE"
        env:
          # A public git URL of schedcheck, or a wheel's URL or its path in this repository.
          SOURCE: "@SOURCE@"
      # The cache holds the fuzzer's example database, so the last failure is tried first.
      - uses: actions/cache/restore@v4
        with:
          path: |
            .schedcheck/cache
            .hypothesis
          key: schedcheck-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: schedcheck-
      - run: schedcheck check
      - run: pytest
      # actions/cache would save nothing after a failure, which is when the database has news.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: |
            .schedcheck/cache
            .hypothesis
          key: schedcheck-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: schedcheck
          path: |
            .schedcheck
            !.schedcheck/cache
          include-hidden-files: true
