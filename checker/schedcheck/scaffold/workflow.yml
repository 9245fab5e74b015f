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
      - uses: actions/cache@v4
        with:
          path: .schedcheck/cache
          key: schedcheck-${{ github.sha }}
          restore-keys: schedcheck-
      - run: schedcheck check
      - run: pytest
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: schedcheck
          path: |
            .schedcheck
            !.schedcheck/cache
          include-hidden-files: true
