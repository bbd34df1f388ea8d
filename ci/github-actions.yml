# Gates on a deployment's conformance. Copy it to .github/workflows/conformance.yml, and set
#   the variable AGENTS_URL                   the deployment
#   the variable CONFORMANCE_REPOSITORY       where to clone this project from
#   the variable CONFORMANCE_REVISION         the commit to build, so that checks change only when you choose
#   the secret NAIVE_API_KEY
# docs/gate-a-pipeline.md says how to write the baseline.
name: Agents API conformance

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

# A run costs money, and one that is cancelled has little time to clean up.
concurrency:
  group: agents-conformance
  cancel-in-progress: false

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      URL: ${{ vars.AGENTS_URL }}
      REPOSITORY: ${{ vars.CONFORMANCE_REPOSITORY }}
      REVISION: ${{ vars.CONFORMANCE_REVISION }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/agents-conformance
          key: agents-conformance-${{ runner.os }}-${{ vars.CONFORMANCE_REVISION }}

      - name: Install the harness
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --no-default-features --git "$REPOSITORY" --rev "$REVISION" agents-conformance

      # With exec, the signal that cancels the job reaches the harness, which then deletes what it made.
      - name: Check the deployment
        env:
          NAIVE_API_KEY: ${{ secrets.NAIVE_API_KEY }}
        run: >
          exec agents-conformance check --url "$URL"
          --baseline conformance-baseline.toml --markdown "$GITHUB_STEP_SUMMARY"
          --junit conformance.xml --html conformance.html --json conformance.json

      - name: Sweep what killed runs left
        if: always()
        env:
          NAIVE_API_KEY: ${{ secrets.NAIVE_API_KEY }}
        run: agents-conformance cleanup --url "$URL" --older-than 1h

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: conformance
          path: |
            conformance.xml
            conformance.html
            conformance.json
