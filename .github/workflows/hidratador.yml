# Written by `hidratador setup`. After renaming a label, run `hidratador setup update`.
name: Hidratador

on: # zizmor: ignore[dangerous-triggers] an event only names an issue; none of its text or code is run
  issues:
    types: [labeled, unlabeled, edited, assigned, unassigned, closed, reopened]
  issue_comment:
    types: [created]
  pull_request:
    types: [closed, reopened, ready_for_review, dequeued, labeled, unlabeled]
  pull_request_review:
    types: [submitted, dismissed]
  # A review is requested once the checks of a task's branch have ended, on Actions or elsewhere.
  workflow_run:
    workflows: ["**"]
    types: [completed]
    branches: ["hidratador/**"]
  check_suite:
    types: [completed]
  status:
  # Ends expired leases and catches up on missed events. Each run is billed as a minute:
  # about 730 a month in a private repository, and none in a public one.
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  reconcile:
    name: Hidratador reconcile
    # No runner starts for these, and the schedule catches any that did matter:
    # - a pull request from a fork or from Dependabot, whose token could not write;
    # - an issue that is no task, or a label that is not ours;
    # - an app's claim, and the old label that it takes off with each move;
    # - a comment with no command, unless it belongs in a packet, may answer a question, or is
    #   a person's on a pull request that an agent may have made;
    # - in a public repository, a stranger's comment, or their new task and its edits.
    if: >-
      ${{
        github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        || (github.event_name == 'workflow_run'
          && github.event.workflow_run.head_repository.full_name == github.repository
          && !startsWith(github.event.workflow_run.name, 'Hidratador')
          && github.event.workflow_run.conclusion != 'skipped')
        || startsWith(github.event.check_suite.head_branch, 'hidratador/')
        || (github.event_name == 'status' && github.event.state != 'pending'
          && contains(toJSON(github.event.branches.*.name), '"hidratador/'))
        || (github.event.pull_request
          && github.event.pull_request.head.repo.full_name == github.repository
          && github.event.pull_request.user.login != 'dependabot[bot]'
          && (!github.event.label
            || github.event.label.name == 'hold:task'
            || github.event.label.name == 'hold:all'))
        || (github.event.issue.pull_request
          && (contains(github.event.comment.body, '/task')
            || (github.event.sender.type != 'Bot'
              && (github.event.issue.user.type == 'Bot'
                || contains(github.event.issue.body, '<!-- hidratador'))))
          && !startsWith(github.event.comment.body, '<!-- hidratador')
          && (github.event.repository.private || github.event.comment.author_association != 'NONE'))
        || (github.event.issue && !github.event.issue.pull_request
          && (
            github.event.label.name == 'station:inbox'
            || github.event.label.name == 'station:ready'
            || github.event.label.name == 'station:in-progress'
            || github.event.label.name == 'station:blocked'
            || github.event.label.name == 'station:review'
            || github.event.label.name == 'station:done'
            || github.event.label.name == 'station:cancelled'
            || github.event.label.name == 'hold:task'
            || github.event.label.name == 'hold:all'
            || (!github.event.label && (
              contains(github.event.issue.labels.*.name, 'station:inbox')
              || contains(github.event.issue.labels.*.name, 'station:ready')
              || contains(github.event.issue.labels.*.name, 'station:in-progress')
              || contains(github.event.issue.labels.*.name, 'station:blocked')
              || contains(github.event.issue.labels.*.name, 'station:review')
              || contains(github.event.issue.labels.*.name, 'station:done')
              || contains(github.event.issue.labels.*.name, 'station:cancelled')
              || contains(github.event.issue.labels.*.name, 'hold:task')
              || contains(github.event.issue.labels.*.name, 'hold:all')
            ))
          )
          && !(github.event.sender.type == 'Bot' && (
            github.event.label.name == 'station:in-progress'
            || (github.event.action == 'unlabeled'
              && github.event.label.name != 'hold:task'
              && github.event.label.name != 'hold:all')
          ))
          && (!github.event.comment || (
            !startsWith(github.event.comment.body, '<!-- hidratador')
            && (contains(github.event.comment.body, '/task')
              || contains(github.event.issue.labels.*.name, 'station:ready')
              || contains(github.event.issue.labels.*.name, 'station:blocked'))
          ))
          && (github.event.repository.private || github.event.sender.type == 'Bot' || !(
            github.event.comment.author_association == 'NONE'
            || (github.event.issue.author_association == 'NONE'
              && github.event.sender.login == github.event.issue.user.login
              && (github.event.label.name == 'station:inbox'
                || (github.event.action == 'edited'
                  && contains(github.event.issue.labels.*.name, 'station:inbox')
                  && !contains(github.event.issue.labels.*.name, 'station:ready'))))
          )))
      }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read # which workflow a check belongs to
      checks: read # where a pull request stands
      contents: read # the policy and templates
      issues: write # comments and labels
      pull-requests: write # answers, and requests for a review
      statuses: read # checks from outside Actions
    # A waiting run gives way only to a newer one for the same issue, which reads the whole
    # thread. Lifting the board's hold concerns every task, so it queues with the schedule.
    concurrency:
      group: >-
        hidratador-${{ github.event.label.name == 'hold:all' && github.event.action == 'unlabeled' && 'board'
        || github.event.issue.number || github.event.pull_request.number || 'board' }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] this must be the default branch's code
        with:
          apply: true
