"""Validates, prices and runs a GraphQL query.

graphql-core's own executor is too slow for 10,000 issues, so selections are worked out once for
each type, and then applied to every item.
"""

import json
import threading
from functools import lru_cache, partial

import graphql
from graphql.execution.values import get_argument_values, get_variable_values

from .resolvers import FIELDS, Query
from .schema import schema
from .wire import ApiError, Reply

MAX_NODES = 500_000


def answer(github, request):
    variables = json.dumps(request.body.get("variables") or {})
    run, errors = _prepared(request.body["query"], variables, github.lacking)
    if errors:
        return Reply(200, {"errors": errors})
    request.points = run.points
    with run.lock:
        run.viewer, run.errors, run.nodes = request.account, [], 0
        data = run.complete(Query(github, request.account), ())
        if github.node_timeout is not None and run.nodes > github.node_timeout:
            return Reply(502, {"message": "We couldn't respond to your request in time."})
        return Reply(200, {"data": data} | ({"errors": run.errors} if run.errors else {}))


@lru_cache(512)
def _prepared(text, variables, lacking):
    """A query that is ready to run on any GitHub, or its errors."""
    document, problems = _checked(text, lacking)
    if not problems:
        run = Run(schema(lacking), document, json.loads(variables))
        problems = run.variables if isinstance(run.variables, list) else ()
    if problems:
        return None, [{"message": problem.message} for problem in problems]
    try:
        fetches, nodes = run.cost(run.root, [run.operation], 1)
        if nodes > MAX_NODES:
            raise ApiError(200, f"{nodes:,} possible nodes", "MAX_NODE_LIMIT_EXCEEDED")
    except ApiError as error:
        return None, [{"type": error.kind, "message": error.message}]
    run.points = max(1, (fetches + 50) // 100)
    return run, ()


@lru_cache(4096)
def _checked(text, lacking):
    try:
        document = graphql.parse(text, no_location=True)
    except graphql.GraphQLError as error:
        return None, [error]
    # GitHub lets fields of one name differ in type between fragments that exclude each other.
    rules = [
        r for r in graphql.specified_rules if r is not graphql.OverlappingFieldsCanBeMergedRule
    ]
    return document, graphql.validate(schema(lacking), document, rules)


class Run:
    def __init__(self, schema, document, variables):
        self.schema, self.operation = schema, graphql.get_operation_ast(document)
        self.fragments = {d.name.value: d for d in document.definitions if d is not self.operation}
        declared = self.operation.variable_definitions or ()
        self.variables = get_variable_values(schema, declared, variables)
        self.root = schema.get_root_type(self.operation.operation)
        self.complete = self.completer(self.root, [self.operation])
        self.lock = threading.Lock()
        self.viewer, self.errors, self.nodes = None, [], 0  # of the request that holds the lock

    def cost(self, kind, parents, times):
        """One fetch for each connection of each possible parent, and the nodes they may give."""
        fetches = nodes = 0
        for owner, node in (found for p in parents for found in self._fields(p, kind, False)):
            if not node.selection_set:
                continue
            definition, size = owner.fields[node.name.value], 1
            if "first" in definition.args:
                size = _page_size(node, get_argument_values(definition, node, self.variables))
                fetches, nodes = fetches + times * bool(size), nodes + times * size
            inner = self.cost(graphql.get_named_type(definition.type), [node], times * size)
            fetches, nodes = fetches + inner[0], nodes + inner[1]
        return fetches, nodes

    def completer(self, kind, parents):
        """A function from a value of the model to the JSON that `parents` select from it."""
        plans = {}

        def complete(source, path):
            if source is None:  # an item that this token may not see
                self.errors.append({"type": "FORBIDDEN", "path": list(path), "message": "Hidden"})
                return None
            if isinstance(source, list):
                self.nodes += len(source)
                return [complete(item, (*path, index)) for index, item in enumerate(source)]
            name = kind.name if concrete else _typename(source)
            if name not in plans:
                plans[name] = self._plan(self.schema.type_map[name], parents)
            result = {}
            for key, resolve, finish in plans[name]:
                try:
                    value = resolve(source)
                except ApiError as error:
                    problem = {"type": error.kind, "path": [*path, key], "message": error.message}
                    self.errors.append(problem)
                    value = None
                result[key] = finish(value, (*path, key)) if finish and value is not None else value
            return result

        concrete = graphql.is_object_type(kind)
        return complete

    def _plan(self, kind, parents):
        groups = {}
        for _, node in (found for parent in parents for found in self._fields(parent, kind, True)):
            groups.setdefault((node.alias or node.name).value, []).append(node)
        return [(key, *self._step(kind, nodes)) for key, nodes in groups.items()]

    def _step(self, kind, nodes):
        name = nodes[0].name.value
        if name == "__typename":
            return lambda _: kind.name, None
        definition = kind.fields[name]
        arguments = get_argument_values(definition, nodes[0], self.variables)
        resolve = FIELDS.get(f"{kind.name}.{name}") or FIELDS.get(name)
        if kind.name in PLAIN or kind.name.endswith("Connection"):
            resolve = partial(_key, name)
        elif (name.startswith("viewer") and kind.name != "Query") or name in PER_VIEWER:
            resolve = partial(self._for_viewer, resolve)
        if "first" in definition.args:
            resolve = partial(_page, resolve)
        inner = graphql.get_named_type(definition.type)
        finish = self.completer(inner, nodes) if nodes[0].selection_set else None
        return partial(resolve, **arguments) if arguments else resolve, finish

    def _for_viewer(self, resolve, source, **arguments):
        return resolve(source, viewer=self.viewer, **arguments)

    def _fields(self, parent, kind, applicable_only):
        for node in parent.selection_set.selections:
            if isinstance(node, graphql.FieldNode):
                yield kind, node
                continue
            inline = isinstance(node, graphql.InlineFragmentNode)
            fragment = node if inline else self.fragments[node.name.value]
            on = self.schema.type_map[fragment.type_condition.name.value]
            if not applicable_only:
                yield from self._fields(fragment, on, False)
            elif graphql.do_types_overlap(self.schema, on, kind):
                yield from self._fields(fragment, kind, True)


# Types whose values are dictionaries.
PLAIN = {
    *("RefUpdateRule", "BranchProtectionRule", "Comparison", "QueuePayload"),
    *("PullRequestCommit", "PullRequestChangedFile"),
    *("PageInfo", "Label", "Ref", "Blob", "Tree", "TreeEntry", "UserContentEdit", "CheckRun"),
    *("StatusContext", "StatusCheckRollup", "CheckSuite", "WorkflowRun", "Workflow"),
    *("SubIssuesSummary", "ReviewRequest"),
}
PER_VIEWER = ("ref", "statusCheckRollup", "checkSuites")


def _key(name, source, **arguments):
    return source[name](**arguments) if arguments else source[name]


def _typename(source):
    return source["kind"] if isinstance(source, dict) else source.kind


def _page(resolve, source, first=None, last=None, after=None, **filters):
    items = resolve(source, **filters)
    start = max(0, len(items) - last) if last else int(after or 0)
    end = start + (first or last or 0)
    info = {"hasNextPage": end < len(items), "endCursor": str(end) if items else None}
    return {"nodes": items[start:end], "pageInfo": info, "totalCount": len(items)}


def _page_size(node, arguments):
    size = arguments.get("first") or arguments.get("last") or 0
    asked = {getattr(field.name, "value", "") for field in node.selection_set.selections}
    if size > 100 or (not size and "nodes" in asked):
        message = f"`{node.name.value}` needs a `first` or `last` of 1 to 100"
        raise ApiError(200, message, "EXCESSIVE_PAGINATION")
    return size
