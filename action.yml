name: tailplane
description: Explain a failed run in the job summary, on the commit and in one pull-request comment.
branding:
  icon: search
  color: gray-dark

inputs:
  token:
    description: Reads the run's logs and source, and posts the diagnosis.
    default: ${{ github.token }}
  model:
    description: A model such as claude-sonnet-5-5, with its key in the step's env. With none, the first pass is posted.
    default: ""

runs:
  using: composite
  steps:
    # No other action is used, as a policy that refuses one fails the job before `continue-on-error` applies.
    # Both scripts leave the workspace first, which may hold a fork's files.
    - name: Install tailplane
      shell: bash
      continue-on-error: true
      env:
        UV_SYSTEM_CERTS: "true"
      run: |
        pins="$GITHUB_ACTION_PATH/constraints.txt"
        find_uv() {
          command -v uv >/dev/null && return
          for python in python3 python; do
            if "$python" -I -m pip install --quiet --disable-pip-version-check --only-binary :all: \
              --target uv --constraint "$pins" uv; then
              PATH="$PWD/uv/bin:$PWD/uv/Scripts:$PATH"
              return
            fi
          done
          return 1
        }
        # uv does not read pip's settings, where a self-hosted runner may name a mirror.
        mirror() { python3 -I -m pip config get global.index-url 2>/dev/null || true; }
        mkdir -p "$RUNNER_TEMP/tailplane" && cd "$RUNNER_TEMP/tailplane" && find_uv &&
          index="${UV_DEFAULT_INDEX:-${UV_INDEX_URL:-${PIP_INDEX_URL:-$(mirror)}}}" &&
          { [ -z "$index" ] || export UV_DEFAULT_INDEX="$index"; } &&
          rm -rf venv && uv venv --quiet --no-project --python ">=3.11,<3.15" venv &&
          uv pip install --quiet --python venv --constraint - "$GITHUB_ACTION_PATH" <"$pins" ||
          echo "tailplane could not be installed: it needs uv or a Python with pip, and a package index."

    - name: Diagnose
      shell: bash
      continue-on-error: true
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TAILPLANE_MODEL: ${{ inputs.model }}
      run: |
        export TAILPLANE_HOME="${TAILPLANE_HOME:-$RUNNER_TEMP/tailplane/home}"
        cd "$RUNNER_TEMP/tailplane" &&
          "$(ls -d venv/bin 2>/dev/null || echo venv/Scripts)/python" -I -m tailplane ci ||
          echo "tailplane did not run, so there is no diagnosis: this job's log says why." |
          tee -a "$GITHUB_STEP_SUMMARY" || true
