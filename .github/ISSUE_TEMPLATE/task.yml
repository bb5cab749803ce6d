# Written by `hidratador setup`. Each label below names a section of the task's brief.
name: Task
description: Work for a coding agent or a person.
labels: ['station:inbox']
body:
  - type: textarea
    id: objective
    attributes:
      label: Objective
      description: What is to be done, and why.
    validations:
      required: true
  - type: textarea
    id: acceptance
    attributes:
      label: Acceptance
      description: How to tell that it is done.
  - type: textarea
    id: scope
    attributes:
      label: Scope
      description: The files and folders that may change, one to a line. Leave it empty if you are not sure.
      placeholder: |-
        src/api
        tests/api
  - type: input
    id: budget
    attributes:
      label: Budget
      description: What all attempts may spend together, such as $5 or 500k tokens. Leave it empty for this repository's default.
      placeholder: 200k
  - type: input
    id: depends-on
    attributes:
      label: Depends on
      description: The issues that must be done first.
      placeholder: "#12, #15"
  - type: dropdown
    id: priority
    attributes:
      label: Priority
      options: [Critical, High, Medium, Low]
  - type: textarea
    id: context
    attributes:
      label: Context
      description: Background, links and logs.
