# GitHub reads workflows from the top of a repository. Move this file there if need be.
name: schedcheck
on: [push, pull_request]
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Set the repository variable SCHEDCHECK_SOURCE to the git URL or the wheel that you install.
      - run: pip install pytest "${SOURCE:?set the repository variable SCHEDCHECK_SOURCE}"
        env:
          SOURCE: ${{ vars.SCHEDCHECK_SOURCE }}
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
