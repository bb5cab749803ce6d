interactions:
- request:
    body: '{"query": "query($hold: String!) { viewer { login } repository(owner: \"acme\",
      name: \"api\") { nameWithOwner viewerPermission defaultBranchRef { name target
      { oid } } policy: object(expression: \"HEAD:.github/hidratador.toml\") { ...text
      } templates: object(expression: \"HEAD:.github/hidratador\") { ... on Tree {
      entries { name object { ...text } } } } holds: issues(first: 5, labels: [$hold],
      states: OPEN, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { ...labels
      ...issue } } holdingPulls: pullRequests(first: 5, labels: [$hold], states: OPEN)
      { nodes { ...labels ...pull } } t0: issueOrPullRequest(number: 1) { ...labels
      ...issue ...pull } } } fragment labels on Labelable { labels(first: 100) { pageInfo
      { hasNextPage endCursor } nodes { name } } } fragment issue on Issue { __typename
      id number title body url createdAt closedAt state stateReason authorAssociation
      author { ...who } timelineItems(first: 100, itemTypes: [ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, ASSIGNED_EVENT, UNASSIGNED_EVENT, CLOSED_EVENT, REOPENED_EVENT,
      RENAMED_TITLE_EVENT, TRANSFERRED_EVENT]) { pageInfo { hasNextPage endCursor
      } nodes { __typename ... on IssueComment { ...comment } ... on LabeledEvent
      { id createdAt actor { ...who } label { name } } ... on UnlabeledEvent { id
      createdAt actor { ...who } label { name } } ... on AssignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on UnassignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on ClosedEvent { id createdAt actor
      { ...who } stateReason closer { __typename } } ... on ReopenedEvent { id createdAt
      actor { ...who } } ... on TransferredEvent { id createdAt actor { ...who } }
      ... on RenamedTitleEvent { id createdAt actor { ...who } } } } userContentEdits(first:
      100) { pageInfo { hasNextPage endCursor } nodes { editedAt editor { ...who }
      } } blockedBy(first: 100) { pageInfo { hasNextPage endCursor } nodes { number
      repository { nameWithOwner } } } closedByPullRequestsReferences(first: 100)
      { pageInfo { hasNextPage endCursor } nodes { number repository { nameWithOwner
      } state } } ...counts } fragment counts on Issue { updatedAt timelineItemsTotal:
      timelineItems { totalCount } commentsTotal: comments { totalCount } assigneesTotal:
      assignees { totalCount } blockedByTotal: blockedBy { totalCount } subIssuesSummary
      { total completed } } fragment pull on PullRequest { __typename number createdAt
      body id url closedAt closed merged headRefOid headRefName isCrossRepository
      closingIssuesReferences(first: 100) { pageInfo { hasNextPage endCursor } nodes
      { number repository { nameWithOwner } } } } fragment comment on IssueComment
      { serial: fullDatabaseId isMinimized body createdAt lastEditedAt authorAssociation
      author { ...who } editor { ...who } } fragment text on Blob { text isTruncated
      } fragment who on Actor { __typename login }", "variables": {"hold": "hold:all"}}'
    headers:
      accept:
      - application/vnd.github+json
    method: POST
    uri: http://hidratador.invalid/graphql
  response:
    body:
      string: '{"data": {"viewer": {"login": "github-actions[bot]"}, "repository":
        {"nameWithOwner": "acme/api", "viewerPermission": null, "defaultBranchRef":
        {"name": "main", "target": {"oid": "000000000000000000000000000000012a05f20e"}},
        "policy": null, "templates": null, "holds": {"nodes": []}, "holdingPulls":
        {"nodes": []}, "t0": {"labels": {"pageInfo": {"hasNextPage": false, "endCursor":
        "100"}, "nodes": [{"name": "station:ready"}]}, "__typename": "Issue", "id":
        "N_5000000012", "number": 1, "title": "Add a health check", "body": "### Objective\n\nAdd
        GET /healthz.\n\n### Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api",
        "url": "https://github.example/acme/api/issues/1", "createdAt": "2026-05-28T20:26:40Z",
        "closedAt": null, "state": "OPEN", "stateReason": null, "authorAssociation":
        "COLLABORATOR", "author": {"__typename": "User", "login": "ada"}, "timelineItems":
        {"pageInfo": {"hasNextPage": false, "endCursor": "100"}, "nodes": [{"__typename":
        "LabeledEvent", "id": "N_5000000013", "createdAt": "2026-05-28T20:26:42Z",
        "actor": {"__typename": "User", "login": "ada"}, "label": {"name": "station:ready"}},
        {"__typename": "IssueComment", "serial": "5000000016", "isMinimized": false,
        "body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe -->\n<!-- hidratador-record:2
        {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
        -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
        it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
        1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
        by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
        answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives
        issues to coding agents.</sub>", "createdAt": "2026-05-28T20:26:44Z", "lastEditedAt":
        null, "authorAssociation": "NONE", "author": {"__typename": "Bot", "login":
        "github-actions"}, "editor": null}]}, "userContentEdits": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "blockedBy": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "closedByPullRequestsReferences":
        {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": []}, "updatedAt":
        "2026-05-28T20:26:44Z", "timelineItemsTotal": {"totalCount": 2}, "commentsTotal":
        {"totalCount": 1}, "assigneesTotal": {"totalCount": 0}, "blockedByTotal":
        {"totalCount": 0}, "subIssuesSummary": {"total": 0, "completed": 0}}}}}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:45 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"body": "<!-- hidratador:ci/coverage:d45e6cec82ce7a60 -->\n\nCoverage
      is 91%."}'
    headers:
      accept:
      - application/vnd.github+json
    method: POST
    uri: http://hidratador.invalid/repos/acme/api/issues/1/comments
  response:
    body:
      string: '{"id": 5000000017, "url": "http://hidratador.invalid/repos/acme/api/issues/comments/5000000017",
        "html_url": "https://github.example/acme/api/issues/1#issuecomment-5000000017",
        "user": {"avatar_url": "", "events_url": "", "followers_url": "", "following_url":
        "", "gists_url": "", "html_url": "", "organizations_url": "", "received_events_url":
        "", "repos_url": "", "starred_url": "", "subscriptions_url": "", "url": "",
        "gravatar_id": "", "login": "github-actions[bot]", "id": 5000000002, "type":
        "Bot", "site_admin": false}, "author_association": "NONE", "body": "<!-- hidratador:ci/coverage:d45e6cec82ce7a60
        -->\n\nCoverage is 91%.", "body_html": "", "body_text": "", "created_at":
        "2026-05-28T20:26:45Z", "updated_at": "2026-05-28T20:26:45Z", "issue_url":
        "http://hidratador.invalid/repos/acme/api/issues/1"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:45 GMT
    status:
      code: 201
      message: Created
- request:
    body: '{"query": "query($hold: String!) { viewer { login } repository(owner: \"acme\",
      name: \"api\") { nameWithOwner viewerPermission defaultBranchRef { name target
      { oid } } policy: object(expression: \"HEAD:.github/hidratador.toml\") { ...text
      } templates: object(expression: \"HEAD:.github/hidratador\") { ... on Tree {
      entries { name object { ...text } } } } holds: issues(first: 5, labels: [$hold],
      states: OPEN, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { ...labels
      ...issue } } holdingPulls: pullRequests(first: 5, labels: [$hold], states: OPEN)
      { nodes { ...labels ...pull } } t0: issueOrPullRequest(number: 1) { ...labels
      ...issue ...pull } } } fragment labels on Labelable { labels(first: 100) { pageInfo
      { hasNextPage endCursor } nodes { name } } } fragment issue on Issue { __typename
      id number title body url createdAt closedAt state stateReason authorAssociation
      author { ...who } timelineItems(first: 100, itemTypes: [ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, ASSIGNED_EVENT, UNASSIGNED_EVENT, CLOSED_EVENT, REOPENED_EVENT,
      RENAMED_TITLE_EVENT, TRANSFERRED_EVENT]) { pageInfo { hasNextPage endCursor
      } nodes { __typename ... on IssueComment { ...comment } ... on LabeledEvent
      { id createdAt actor { ...who } label { name } } ... on UnlabeledEvent { id
      createdAt actor { ...who } label { name } } ... on AssignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on UnassignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on ClosedEvent { id createdAt actor
      { ...who } stateReason closer { __typename } } ... on ReopenedEvent { id createdAt
      actor { ...who } } ... on TransferredEvent { id createdAt actor { ...who } }
      ... on RenamedTitleEvent { id createdAt actor { ...who } } } } userContentEdits(first:
      100) { pageInfo { hasNextPage endCursor } nodes { editedAt editor { ...who }
      } } blockedBy(first: 100) { pageInfo { hasNextPage endCursor } nodes { number
      repository { nameWithOwner } } } closedByPullRequestsReferences(first: 100)
      { pageInfo { hasNextPage endCursor } nodes { number repository { nameWithOwner
      } state } } ...counts } fragment counts on Issue { updatedAt timelineItemsTotal:
      timelineItems { totalCount } commentsTotal: comments { totalCount } assigneesTotal:
      assignees { totalCount } blockedByTotal: blockedBy { totalCount } subIssuesSummary
      { total completed } } fragment pull on PullRequest { __typename number createdAt
      body id url closedAt closed merged headRefOid headRefName isCrossRepository
      closingIssuesReferences(first: 100) { pageInfo { hasNextPage endCursor } nodes
      { number repository { nameWithOwner } } } } fragment comment on IssueComment
      { serial: fullDatabaseId isMinimized body createdAt lastEditedAt authorAssociation
      author { ...who } editor { ...who } } fragment text on Blob { text isTruncated
      } fragment who on Actor { __typename login }", "variables": {"hold": "hold:all"}}'
    headers:
      accept:
      - application/vnd.github+json
    method: POST
    uri: http://hidratador.invalid/graphql
  response:
    body:
      string: '{"data": {"viewer": {"login": "github-actions[bot]"}, "repository":
        {"nameWithOwner": "acme/api", "viewerPermission": null, "defaultBranchRef":
        {"name": "main", "target": {"oid": "000000000000000000000000000000012a05f20e"}},
        "policy": null, "templates": null, "holds": {"nodes": []}, "holdingPulls":
        {"nodes": []}, "t0": {"labels": {"pageInfo": {"hasNextPage": false, "endCursor":
        "100"}, "nodes": [{"name": "station:ready"}]}, "__typename": "Issue", "id":
        "N_5000000012", "number": 1, "title": "Add a health check", "body": "### Objective\n\nAdd
        GET /healthz.\n\n### Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api",
        "url": "https://github.example/acme/api/issues/1", "createdAt": "2026-05-28T20:26:40Z",
        "closedAt": null, "state": "OPEN", "stateReason": null, "authorAssociation":
        "COLLABORATOR", "author": {"__typename": "User", "login": "ada"}, "timelineItems":
        {"pageInfo": {"hasNextPage": false, "endCursor": "100"}, "nodes": [{"__typename":
        "LabeledEvent", "id": "N_5000000013", "createdAt": "2026-05-28T20:26:42Z",
        "actor": {"__typename": "User", "login": "ada"}, "label": {"name": "station:ready"}},
        {"__typename": "IssueComment", "serial": "5000000016", "isMinimized": false,
        "body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe -->\n<!-- hidratador-record:2
        {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
        -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
        it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
        1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
        by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
        answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives
        issues to coding agents.</sub>", "createdAt": "2026-05-28T20:26:44Z", "lastEditedAt":
        null, "authorAssociation": "NONE", "author": {"__typename": "Bot", "login":
        "github-actions"}, "editor": null}, {"__typename": "IssueComment", "serial":
        "5000000017", "isMinimized": false, "body": "<!-- hidratador:ci/coverage:d45e6cec82ce7a60
        -->\n\nCoverage is 91%.", "createdAt": "2026-05-28T20:26:45Z", "lastEditedAt":
        null, "authorAssociation": "NONE", "author": {"__typename": "Bot", "login":
        "github-actions"}, "editor": null}]}, "userContentEdits": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "blockedBy": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "closedByPullRequestsReferences":
        {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": []}, "updatedAt":
        "2026-05-28T20:26:45Z", "timelineItemsTotal": {"totalCount": 3}, "commentsTotal":
        {"totalCount": 2}, "assigneesTotal": {"totalCount": 0}, "blockedByTotal":
        {"totalCount": 0}, "subIssuesSummary": {"total": 0, "completed": 0}}}}}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:46 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query": "query($hold: String!) { viewer { login } repository(owner: \"acme\",
      name: \"api\") { nameWithOwner viewerPermission defaultBranchRef { name target
      { oid } } policy: object(expression: \"HEAD:.github/hidratador.toml\") { ...text
      } templates: object(expression: \"HEAD:.github/hidratador\") { ... on Tree {
      entries { name object { ...text } } } } holds: issues(first: 5, labels: [$hold],
      states: OPEN, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { ...labels
      ...issue } } holdingPulls: pullRequests(first: 5, labels: [$hold], states: OPEN)
      { nodes { ...labels ...pull } } t0: issueOrPullRequest(number: 1) { ...labels
      ...issue ...pull } } } fragment labels on Labelable { labels(first: 100) { pageInfo
      { hasNextPage endCursor } nodes { name } } } fragment issue on Issue { __typename
      id number title body url createdAt closedAt state stateReason authorAssociation
      author { ...who } timelineItems(first: 100, itemTypes: [ISSUE_COMMENT, LABELED_EVENT,
      UNLABELED_EVENT, ASSIGNED_EVENT, UNASSIGNED_EVENT, CLOSED_EVENT, REOPENED_EVENT,
      RENAMED_TITLE_EVENT, TRANSFERRED_EVENT]) { pageInfo { hasNextPage endCursor
      } nodes { __typename ... on IssueComment { ...comment } ... on LabeledEvent
      { id createdAt actor { ...who } label { name } } ... on UnlabeledEvent { id
      createdAt actor { ...who } label { name } } ... on AssignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on UnassignedEvent { id createdAt
      actor { ...who } assignee { ...who } } ... on ClosedEvent { id createdAt actor
      { ...who } stateReason closer { __typename } } ... on ReopenedEvent { id createdAt
      actor { ...who } } ... on TransferredEvent { id createdAt actor { ...who } }
      ... on RenamedTitleEvent { id createdAt actor { ...who } } } } userContentEdits(first:
      100) { pageInfo { hasNextPage endCursor } nodes { editedAt editor { ...who }
      } } blockedBy(first: 100) { pageInfo { hasNextPage endCursor } nodes { number
      repository { nameWithOwner } } } closedByPullRequestsReferences(first: 100)
      { pageInfo { hasNextPage endCursor } nodes { number repository { nameWithOwner
      } state } } ...counts } fragment counts on Issue { updatedAt timelineItemsTotal:
      timelineItems { totalCount } commentsTotal: comments { totalCount } assigneesTotal:
      assignees { totalCount } blockedByTotal: blockedBy { totalCount } subIssuesSummary
      { total completed } } fragment pull on PullRequest { __typename number createdAt
      body id url closedAt closed merged headRefOid headRefName isCrossRepository
      closingIssuesReferences(first: 100) { pageInfo { hasNextPage endCursor } nodes
      { number repository { nameWithOwner } } } } fragment comment on IssueComment
      { serial: fullDatabaseId isMinimized body createdAt lastEditedAt authorAssociation
      author { ...who } editor { ...who } } fragment text on Blob { text isTruncated
      } fragment who on Actor { __typename login }", "variables": {"hold": "hold:all"}}'
    headers:
      accept:
      - application/vnd.github+json
    method: POST
    uri: http://hidratador.invalid/graphql
  response:
    body:
      string: '{"data": {"viewer": {"login": "github-actions[bot]"}, "repository":
        {"nameWithOwner": "acme/api", "viewerPermission": null, "defaultBranchRef":
        {"name": "main", "target": {"oid": "000000000000000000000000000000012a05f20e"}},
        "policy": null, "templates": null, "holds": {"nodes": []}, "holdingPulls":
        {"nodes": []}, "t0": {"labels": {"pageInfo": {"hasNextPage": false, "endCursor":
        "100"}, "nodes": [{"name": "station:ready"}]}, "__typename": "Issue", "id":
        "N_5000000012", "number": 1, "title": "Add a health check", "body": "### Objective\n\nAdd
        GET /healthz.\n\n### Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api",
        "url": "https://github.example/acme/api/issues/1", "createdAt": "2026-05-28T20:26:40Z",
        "closedAt": null, "state": "OPEN", "stateReason": null, "authorAssociation":
        "COLLABORATOR", "author": {"__typename": "User", "login": "ada"}, "timelineItems":
        {"pageInfo": {"hasNextPage": false, "endCursor": "100"}, "nodes": [{"__typename":
        "LabeledEvent", "id": "N_5000000013", "createdAt": "2026-05-28T20:26:42Z",
        "actor": {"__typename": "User", "login": "ada"}, "label": {"name": "station:ready"}},
        {"__typename": "IssueComment", "serial": "5000000016", "isMinimized": false,
        "body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe -->\n<!-- hidratador-record:2
        {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
        -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
        it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
        1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
        by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
        answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives
        issues to coding agents.</sub>", "createdAt": "2026-05-28T20:26:44Z", "lastEditedAt":
        null, "authorAssociation": "NONE", "author": {"__typename": "Bot", "login":
        "github-actions"}, "editor": null}, {"__typename": "IssueComment", "serial":
        "5000000017", "isMinimized": false, "body": "<!-- hidratador:ci/coverage:d45e6cec82ce7a60
        -->\n\nCoverage is 91%.", "createdAt": "2026-05-28T20:26:45Z", "lastEditedAt":
        null, "authorAssociation": "NONE", "author": {"__typename": "Bot", "login":
        "github-actions"}, "editor": null}]}, "userContentEdits": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "blockedBy": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "closedByPullRequestsReferences":
        {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": []}, "updatedAt":
        "2026-05-28T20:26:45Z", "timelineItemsTotal": {"totalCount": 3}, "commentsTotal":
        {"totalCount": 2}, "assigneesTotal": {"totalCount": 0}, "blockedByTotal":
        {"totalCount": 0}, "subIssuesSummary": {"total": 0, "completed": 0}}}}}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:46 GMT
    status:
      code: 200
      message: OK
version: 1
