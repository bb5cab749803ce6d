# One job for each task that can start now. Replace OWNER/hidratador@COMMIT as in your bot's workflow.
name: Hidratador fleet

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: hidratador-fleet
  cancel-in-progress: false

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read # the policy
      issues: read # the tasks
      pull-requests: read # whether one has a pull request already
    outputs:
      tasks: ${{ steps.next.outputs.matrix }}
    steps:
      - id: next
        uses: OWNER/hidratador@COMMIT
        with:
          command: next --limit 5

  work:
    name: Task ${{ matrix.task }}
    needs: plan
    if: needs.plan.outputs.tasks != '[]' # an empty matrix is an error
    strategy:
      fail-fast: false
      matrix:
        task: ${{ fromJSON(needs.plan.outputs.tasks) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push the task's branch
      issues: write # claim, checkpoint and finish
      pull-requests: write # open the pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Let the agent be confined
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm install --global @anthropic-ai/claude-code@2.1.240 # zizmor: ignore[adhoc-packages] an exact version of one tool
      - uses: OWNER/hidratador@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          # `run` renews its own lease, so a short one frees the task soon after a lost runner.
          command: run ${{ matrix.task }} --agent claude --lease 900 --timeout 3000
          apply: true
