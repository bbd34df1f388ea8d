# Gates on a deployment's conformance. Include it from .gitlab-ci.yml, and set the CI/CD variables
#   AGENTS_URL                   the deployment
#   CONFORMANCE_REPOSITORY       where to clone this project from
#   CONFORMANCE_REVISION         the commit to build, so that checks change only when you choose
#   NAIVE_API_KEY                masked and protected
# docs/gate-a-pipeline.md says how to write the baseline.
agents-conformance:
  image: rust:1.95
  timeout: 45 minutes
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
    - >
      test -x .conformance/bin/agents-conformance ||
      cargo install --locked --no-default-features --root .conformance
      --git "$CONFORMANCE_REPOSITORY" --rev "$CONFORMANCE_REVISION" agents-conformance
  script:
    - >
      .conformance/bin/agents-conformance check --url "$AGENTS_URL"
      --baseline conformance-baseline.toml
      --junit conformance.xml --html conformance.html --json conformance.json
  after_script:
    - .conformance/bin/agents-conformance cleanup --url "$AGENTS_URL" --older-than 1h
  artifacts:
    when: always
    expose_as: Conformance report
    paths: [conformance.html, conformance.json]
    reports:
      junit: conformance.xml
