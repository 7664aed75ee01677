# Set these CI/CD variables: GITLAB_TOKEN (masked), TAILPLANE_GIT_URL and TAILPLANE_COMMIT.
tailplane:
  stage: .post
  image: python:3.12
  # On green too, to mark the comment resolved.
  rules:
    - when: always
  allow_failure: true
  interruptible: true
  timeout: 15 minutes
  # The default tags choose a runner. The project's scripts, services and caches are left out.
  inherit:
    default: [tags]
  dependencies: []
  variables:
    GIT_STRATEGY: none
  script:
    # A shell runner ignores `image` and outlives the job, so all is kept in one folder, and removed.
    - work="$(mktemp -d)"
    - cd "$work"
    - git clone --quiet "$TAILPLANE_GIT_URL" source
    - git -C source checkout --quiet "$TAILPLANE_COMMIT"
    - python3 -m venv venv
    - venv/bin/pip install --quiet --constraint source/constraints.txt ./source
    - TAILPLANE_HOME="${TAILPLANE_HOME:-$work/home}" venv/bin/tailplane ci
    - cd / && rm -rf "$work"
