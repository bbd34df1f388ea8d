# Gates on a deployment's conformance. Include it from .gitlab-ci.yml, and set the CI/CD variables
#   AGENTS_URL                   the deployment
#   CONFORMANCE_REPOSITORY       where to clone this project from
#   CONFORMANCE_REVISION         the commit to build, so that checks change only when you choose
#   NAIVE_API_KEY                masked and protected
# Needs GitLab and a runner of 17.0 or later, which run after_script when a job is cancelled.
# docs/gate-a-pipeline.md says how to write the baseline.
agents-conformance:
  image: rust:1.95
  # More than the two limits below, since after_script does not run once the job itself has timed out.
  timeout: 100 minutes
  variables:
    RUNNER_SCRIPT_TIMEOUT: 65m # The install, and a run: at 60 calls a minute, its 1,500 requests take 25.
    RUNNER_AFTER_SCRIPT_TIMEOUT: 25m
  # A run costs money, and one that is cancelled has little time to clean up.
  interruptible: false
  resource_group: agents-conformance
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: agents-conformance-$CONFORMANCE_REVISION
    paths: [.conformance/]
    when: always
  before_script:
    # A report from the checkout or from another job's artifacts would name another run.
    - rm -f conformance.json conformance.xml conformance.html
    - >
      test -x .conformance/bin/agents-conformance ||
      cargo install --locked --no-default-features --root .conformance
      --git "$CONFORMANCE_REPOSITORY" --rev "$CONFORMANCE_REVISION" agents-conformance
  script:
    # With exec, the signal that cancels the job reaches the harness, which then stops what can spend.
    - >
      exec .conformance/bin/agents-conformance check --url "$AGENTS_URL"
      --baseline conformance-baseline.toml
      --junit conformance.xml --html conformance.html --json conformance.json
  after_script:
    # The JSON report names the run from its start, so it is there even if the harness was killed.
    - >
      test ! -e conformance.json ||
      .conformance/bin/agents-conformance cleanup --url "$AGENTS_URL" --report conformance.json ||
      echo "This run left something behind."
    - .conformance/bin/agents-conformance cleanup --url "$AGENTS_URL" --older-than 1h
  artifacts:
    when: always
    expose_as: Conformance report
    paths: [conformance.html, conformance.json]
    reports:
      junit: conformance.xml
