name: Hidratador
description: Run many coding agents, and people, on one repository's issues.
branding:
  icon: droplet
  color: blue

inputs:
  apply:
    description: true writes to GitHub. The default is a dry run.
    default: "false"
  command:
    description: >-
      A hidratador command line, such as `next --limit 5`. With none, the issue that the event
      names is reconciled, or the whole board if it names none.
    default: ""
  token:
    description: "Needs issues: write, pull-requests: write and contents: read."
    default: ${{ github.token }}
  app-id:
    description: A GitHub App's id or client id. Its token is then used, and renewed as needed.
    default: ""
  app-private-key:
    description: That App's private key.
    default: ""
  runners:
    description: With `next`, the most runners that the output `runners` may list.
    default: "1"

outputs:
  result:
    description: The command's JSON.
    value: ${{ steps.run.outputs.result }}
  result-file:
    description: A file that holds the JSON, however large it is.
    value: ${{ steps.run.outputs.result-file }}
  task:
    description: The id of the task that the command or the event concerned.
    value: ${{ steps.run.outputs.task }}
  status:
    description: That task's station afterwards.
    value: ${{ steps.run.outputs.status }}
  session-id:
    description: The session that `start` began.
    value: ${{ steps.run.outputs.session-id }}
  handoff-id:
    description: The id of the task's packet.
    value: ${{ steps.run.outputs.handoff-id }}
  packet:
    description: What a worker needs to begin the task.
    value: ${{ steps.run.outputs.packet }}
  packet-file:
    description: A file that holds the packet.
    value: ${{ steps.run.outputs.packet-file }}
  matrix:
    description: From `next`, a JSON list of task ids.
    value: ${{ steps.run.outputs.matrix }}
  runners:
    description: From `next`, a JSON list of the numbers of the runners to start.
    value: ${{ steps.run.outputs.runners }}
  due-at:
    description: From `next`, when reviews that are waiting will make a revision due.
    value: ${{ steps.run.outputs.due-at }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false
    - id: uv
      uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      env:
        UV_NO_MODIFY_PATH: "1"
      with:
        version: "0.14.0"
        working-directory: ${{ github.action_path }}
        # A cache could be written by a less trusted job, and saves about a second.
        enable-cache: false
        add-problem-matchers: false
    - name: Install
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        ACTION_UV: ${{ steps.uv.outputs.uv-path }}
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
      # Only wheels, each checked against its hash in uv.lock. Of the job's settings for uv and
      # Python, only those about the cache and the connection are kept.
      run: |
        for name in "${!UV_@}" "${!PYTHON@}"; do
          case "$name" in
            UV_CACHE_DIR | UV_OFFLINE | UV_HTTP_* | UV_NATIVE_TLS | UV_SYSTEM_CERTS) ;;
            *) unset "$name" ;;
          esac
        done
        unset VIRTUAL_ENV
        UV_PROJECT_ENVIRONMENT="$RUNNER_TEMP/hidratador/venv" "$ACTION_UV" sync --quiet \
          --frozen --no-config --no-default-groups --no-install-project --no-build \
          --python "$ACTION_PYTHON"
    - name: Run
      id: run
      shell: bash
      env:
        ACTION_SOURCE: ${{ github.action_path }}/bot
        ACTION_APPLY: ${{ inputs.apply }}
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_RUNNERS: ${{ inputs.runners }}
        HIDRATADOR_TOKEN: ${{ inputs.token }}
        HIDRATADOR_APP_ID: ${{ inputs.app-id }}
        HIDRATADOR_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
      # -I keeps the workspace and PYTHONPATH out of the imports.
      run: |
        exec "$RUNNER_TEMP/hidratador/venv/bin/python" -I -X utf8 -c \
          'import sys; sys.path.insert(0, sys.argv[1]); from hidratador.action.entry import main; main()' \
          "$ACTION_SOURCE"
    - name: Keep work that could not be pushed
      if: always() && steps.run.outputs.salvage
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.run.outputs.salvage-name }}
        path: ${{ steps.run.outputs.salvage }}
        include-hidden-files: true
        retention-days: 14
