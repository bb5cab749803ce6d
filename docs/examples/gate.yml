# Make the job "Gate" a required check. Replace OWNER/hidratador@COMMIT as in your bot's workflow.
name: Hidratador gate

# pull_request_target runs this file as the default branch has it. Under pull_request, a pull
# request could rewrite its own gate. A public repository must allow this event in its Actions
# policy. Never add a checkout of the pull request here.
on: # zizmor: ignore[dangerous-triggers] the token is read-only, and nothing is checked out
  pull_request_target:
    types: [opened, reopened, synchronize, edited]
  # A merge queue waits for every required check to pass on its own commit too.
  merge_group:

permissions: {}

concurrency:
  group: hidratador-gate-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read # the policy
      issues: read # the task
      pull-requests: read # the changed files
    steps:
      # A queue's branch is named gh-readonly-queue/BASE/pr-NUMBER-COMMIT.
      - id: pull
        name: Find the pull request
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          QUEUED: ${{ github.event.merge_group.head_ref }}
        run: |
          if [[ $QUEUED =~ /pr-([0-9]+)-[0-9a-f]+$ ]]; then NUMBER=${BASH_REMATCH[1]}; fi
          echo "number=$NUMBER" >> "$GITHUB_OUTPUT"
      - uses: OWNER/hidratador@COMMIT
        with:
          command: gate --pr ${{ steps.pull.outputs.number }}
