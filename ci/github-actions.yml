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
    # More than its steps together, so that it is a step that times out, and the sweeps still run.
    timeout-minutes: 100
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
        timeout-minutes: 15
        run: cargo install --locked --no-default-features --git "$REPOSITORY" --rev "$REVISION" agents-conformance

      - name: Remove reports that are not this job's
        id: ready
        run: rm -f conformance.json conformance.xml conformance.html

      # With exec, the signal that cancels the job reaches the harness, which then stops what can spend.
      - name: Check the deployment
        timeout-minutes: 50 # At 60 calls a minute, a run's 1,500 requests take 25.
        env:
          NAIVE_API_KEY: ${{ secrets.NAIVE_API_KEY }}
        run: >
          exec agents-conformance check --url "$URL"
          --baseline conformance-baseline.toml --markdown "$GITHUB_STEP_SUMMARY"
          --junit conformance.xml --html conformance.html --json conformance.json

      # The JSON report names the run from its start, so it is there even if the harness was killed.
      - name: Sweep what this run left
        if: always() && steps.ready.outcome == 'success'
        timeout-minutes: 10
        env:
          NAIVE_API_KEY: ${{ secrets.NAIVE_API_KEY }}
        run: test ! -e conformance.json || exec agents-conformance cleanup --url "$URL" --report conformance.json

      - uses: actions/upload-artifact@v4
        if: always() && steps.ready.outcome == 'success'
        with:
          name: conformance
          path: |
            conformance.xml
            conformance.html
            conformance.json

      # Last, since a cancelled job has only five more minutes.
      - name: Sweep what earlier runs left
        if: always() && steps.ready.outcome == 'success'
        timeout-minutes: 15
        env:
          NAIVE_API_KEY: ${{ secrets.NAIVE_API_KEY }}
        run: exec agents-conformance cleanup --url "$URL" --older-than 1h
