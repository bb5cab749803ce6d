interactions:
- request:
    body: null
    headers:
      accept:
      - application/vnd.github+json
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/issues?direction=desc&per_page=100&sort=updated&state=all
  response:
    body:
      string: '[{"id": 5000000012, "url": "http://hidratador.invalid/repos/acme/api/issues/1",
        "html_url": "https://github.example/acme/api/issues/1", "user": {"avatar_url":
        "", "events_url": "", "followers_url": "", "following_url": "", "gists_url":
        "", "html_url": "", "organizations_url": "", "received_events_url": "", "repos_url":
        "", "starred_url": "", "subscriptions_url": "", "url": "", "gravatar_id":
        "", "login": "ada", "id": 5000000004, "type": "User", "site_admin": false},
        "author_association": "COLLABORATOR", "body": "### Objective\n\nAdd GET /healthz.\n\n###
        Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api", "body_html": "", "body_text":
        "", "created_at": "2026-05-28T20:26:40Z", "updated_at": "2026-05-28T20:26:42Z",
        "number": 1, "title": "Add a health check", "state": "open", "state_reason":
        null, "locked": false, "labels": [{"id": 673866864, "name": "station:ready",
        "color": "ededed", "description": "", "url": "/labels/station:ready"}], "assignee":
        null, "assignees": [], "milestone": null, "comments": 0, "closed_at": null,
        "closed_by": null, "comments_url": "http://hidratador.invalid/repos/acme/api/issues/1/comments",
        "events_url": "http://hidratador.invalid/repos/acme/api/issues/1/events",
        "labels_url": "http://hidratador.invalid/repos/acme/api/issues/1/labels{/name}"}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:44 GMT
      etag:
      - W/"8966fdb88397f1a816fafd0802736c968abc987d"
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      accept:
      - application/vnd.github+json
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/issues/comments?direction=desc&per_page=100&sort=updated
  response:
    body:
      string: '[]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:44 GMT
      etag:
      - W/"a196266c5037ddb1bc27a29f176a42e3cd68978d"
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      accept:
      - application/vnd.github.sha
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/commits/HEAD
  response:
    body:
      string: '0000000000000000000000000000000000000001'
    headers:
      content-type:
      - text/plain
      date:
      - Thu, 28 May 2026 20:26:44 GMT
      etag:
      - W/"b581a9e48fcb4add8cdaab3d885cb9978fc76850"
    status:
      code: 200
      message: OK
- request:
    body: '{"query": "query($hold: String!, $labels: [String!], $after: String) {
      viewer { login } repository(owner: \"acme\", name: \"api\") { nameWithOwner
      viewerPermission defaultBranchRef { name target { oid } } policy: object(expression:
      \"HEAD:.github/hidratador.toml\") { ...text } templates: object(expression:
      \"HEAD:.github/hidratador\") { ... on Tree { entries { name object { ...text
      } } } } holds: issues(first: 5, labels: [$hold], states: OPEN, orderBy: { field:
      UPDATED_AT, direction: DESC }) { nodes { ...labels ...issue } } holdingPulls:
      pullRequests(first: 5, labels: [$hold], states: OPEN) { nodes { ...labels ...pull
      } } listed: issues(first: 100, after: $after, labels: $labels, orderBy: { field:
      CREATED_AT, direction: ASC }) { pageInfo { hasNextPage endCursor } nodes { ...labels
      ...issue } } } } fragment labels on Labelable { labels(first: 100) { pageInfo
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
      } fragment who on Actor { __typename login }", "variables": {"hold": "hold:all",
      "labels": ["station:inbox", "station:ready", "station:in-progress", "station:blocked",
      "station:review", "hold:task", "hold:all"], "after": null}}'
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
        {"nodes": []}, "listed": {"pageInfo": {"hasNextPage": false, "endCursor":
        "100"}, "nodes": [{"labels": {"pageInfo": {"hasNextPage": false, "endCursor":
        "100"}, "nodes": [{"name": "station:ready"}]}, "__typename": "Issue", "id":
        "N_5000000012", "number": 1, "title": "Add a health check", "body": "### Objective\n\nAdd
        GET /healthz.\n\n### Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api",
        "url": "https://github.example/acme/api/issues/1", "createdAt": "2026-05-28T20:26:40Z",
        "closedAt": null, "state": "OPEN", "stateReason": null, "authorAssociation":
        "COLLABORATOR", "author": {"__typename": "User", "login": "ada"}, "timelineItems":
        {"pageInfo": {"hasNextPage": false, "endCursor": "100"}, "nodes": [{"__typename":
        "LabeledEvent", "id": "N_5000000013", "createdAt": "2026-05-28T20:26:42Z",
        "actor": {"__typename": "User", "login": "ada"}, "label": {"name": "station:ready"}}]},
        "userContentEdits": {"pageInfo": {"hasNextPage": false, "endCursor": null},
        "nodes": []}, "blockedBy": {"pageInfo": {"hasNextPage": false, "endCursor":
        null}, "nodes": []}, "closedByPullRequestsReferences": {"pageInfo": {"hasNextPage":
        false, "endCursor": null}, "nodes": []}, "updatedAt": "2026-05-28T20:26:42Z",
        "timelineItemsTotal": {"totalCount": 1}, "commentsTotal": {"totalCount": 0},
        "assigneesTotal": {"totalCount": 0}, "blockedByTotal": {"totalCount": 0},
        "subIssuesSummary": {"total": 0, "completed": 0}}]}}}}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:44 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      accept:
      - application/vnd.github+json
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/collaborators/ada/permission
  response:
    body:
      string: '{"permission": "admin", "role_name": "admin", "user": {"avatar_url":
        "", "events_url": "", "followers_url": "", "following_url": "", "gists_url":
        "", "html_url": "", "organizations_url": "", "received_events_url": "", "repos_url":
        "", "starred_url": "", "subscriptions_url": "", "url": "", "gravatar_id":
        "", "login": "ada", "id": 5000000004, "type": "User", "site_admin": false,
        "role_name": "admin", "permissions": {"pull": true, "push": true, "triage":
        true, "maintain": true, "admin": true}}}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:44 GMT
      etag:
      - W/"d13b5fe2c7ff91e9187ec949334d919e08496fef"
    status:
      code: 200
      message: OK
- request:
    body: '{"body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe -->\n<!-- hidratador-record:2
      {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
      -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
      it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
      1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
      by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
      answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives issues
      to coding agents.</sub>"}'
    headers:
      accept:
      - application/vnd.github+json
    method: POST
    uri: http://hidratador.invalid/repos/acme/api/issues/1/comments
  response:
    body:
      string: '{"id": 5000000016, "url": "http://hidratador.invalid/repos/acme/api/issues/comments/5000000016",
        "html_url": "https://github.example/acme/api/issues/1#issuecomment-5000000016",
        "user": {"avatar_url": "", "events_url": "", "followers_url": "", "following_url":
        "", "gists_url": "", "html_url": "", "organizations_url": "", "received_events_url":
        "", "repos_url": "", "starred_url": "", "subscriptions_url": "", "url": "",
        "gravatar_id": "", "login": "github-actions[bot]", "id": 5000000002, "type":
        "Bot", "site_admin": false}, "author_association": "NONE", "body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe
        -->\n<!-- hidratador-record:2 {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
        -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
        it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
        1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
        by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
        answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives
        issues to coding agents.</sub>", "body_html": "", "body_text": "", "created_at":
        "2026-05-28T20:26:44Z", "updated_at": "2026-05-28T20:26:44Z", "issue_url":
        "http://hidratador.invalid/repos/acme/api/issues/1"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:44 GMT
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
    body: null
    headers:
      accept:
      - application/vnd.github+json
      if-none-match:
      - W/"8966fdb88397f1a816fafd0802736c968abc987d"
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/issues?direction=desc&per_page=100&sort=updated&state=all
  response:
    body:
      string: '[{"id": 5000000012, "url": "http://hidratador.invalid/repos/acme/api/issues/1",
        "html_url": "https://github.example/acme/api/issues/1", "user": {"avatar_url":
        "", "events_url": "", "followers_url": "", "following_url": "", "gists_url":
        "", "html_url": "", "organizations_url": "", "received_events_url": "", "repos_url":
        "", "starred_url": "", "subscriptions_url": "", "url": "", "gravatar_id":
        "", "login": "ada", "id": 5000000004, "type": "User", "site_admin": false},
        "author_association": "COLLABORATOR", "body": "### Objective\n\nAdd GET /healthz.\n\n###
        Acceptance\n\nIt answers 200.\n\n### Scope\n\nsrc/api", "body_html": "", "body_text":
        "", "created_at": "2026-05-28T20:26:40Z", "updated_at": "2026-05-28T20:26:44Z",
        "number": 1, "title": "Add a health check", "state": "open", "state_reason":
        null, "locked": false, "labels": [{"id": 673866864, "name": "station:ready",
        "color": "ededed", "description": "", "url": "/labels/station:ready"}], "assignee":
        null, "assignees": [], "milestone": null, "comments": 1, "closed_at": null,
        "closed_by": null, "comments_url": "http://hidratador.invalid/repos/acme/api/issues/1/comments",
        "events_url": "http://hidratador.invalid/repos/acme/api/issues/1/events",
        "labels_url": "http://hidratador.invalid/repos/acme/api/issues/1/labels{/name}"}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:45 GMT
      etag:
      - W/"7c282e368840faa778befee6610f3ada7b8e7e48"
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      accept:
      - application/vnd.github+json
      if-none-match:
      - W/"a196266c5037ddb1bc27a29f176a42e3cd68978d"
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/issues/comments?direction=desc&per_page=100&sort=updated
  response:
    body:
      string: '[{"id": 5000000016, "url": "http://hidratador.invalid/repos/acme/api/issues/comments/5000000016",
        "html_url": "https://github.example/acme/api/issues/1#issuecomment-5000000016",
        "user": {"avatar_url": "", "events_url": "", "followers_url": "", "following_url":
        "", "gists_url": "", "html_url": "", "organizations_url": "", "received_events_url":
        "", "repos_url": "", "starred_url": "", "subscriptions_url": "", "url": "",
        "gravatar_id": "", "login": "github-actions[bot]", "id": 5000000002, "type":
        "Bot", "site_admin": false}, "author_association": "NONE", "body": "<!-- hidratador:handoff-1-1:769b5e61152b8ebe
        -->\n<!-- hidratador-record:2 {\"issue\":\"1\",\"seq\":1,\"nonce\":\"0\",\"verb\":\"ready\",\"actor\":\"ada\",\"state\":{\"status\":\"READY\",\"approval\":{\"by\":\"ada\",\"at\":1780000002,\"digest\":\"0337c2ef4f3bd8b0\"}},\"floor\":1779999884,\"answered\":[\"352a2bc7\"],\"writers\":[\"github-actions[bot]\"],\"recent\":[{\"station\":\"INBOX\"}]}
        -->\n**Ready for attempt 1.** Approved by ada. The next free agent will take
        it.\n\n<details><summary>What the agent is told</summary>\n\nTask #1, attempt
        1: `Add a health check`\n\nScope: `src/api`. Tokens left: 2,000,000.\n\n**Objective**
        by `ada`\n```text\nAdd GET /healthz.\n```\n\n**Acceptance** by `ada`\n```text\nIt
        answers 200.\n```\n\n</details>\n\n<sub>Posted by Hidratador, which gives
        issues to coding agents.</sub>", "body_html": "", "body_text": "", "created_at":
        "2026-05-28T20:26:44Z", "updated_at": "2026-05-28T20:26:44Z", "issue_url":
        "http://hidratador.invalid/repos/acme/api/issues/1"}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:45 GMT
      etag:
      - W/"8ca566ad27ada9274e5cfe047cfc3661750014d0"
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      accept:
      - application/vnd.github.sha
      if-none-match:
      - W/"b581a9e48fcb4add8cdaab3d885cb9978fc76850"
    method: GET
    uri: http://hidratador.invalid/repos/acme/api/commits/HEAD
  response:
    body:
      string: ''
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Thu, 28 May 2026 20:26:45 GMT
      etag:
      - W/"b581a9e48fcb4add8cdaab3d885cb9978fc76850"
    status:
      code: 304
      message: Not Modified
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
version: 1
