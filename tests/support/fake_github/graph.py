"""Validates, prices and runs a GraphQL query.

graphql-core's own executor is too slow for 10,000 issues, so selections are worked out once for
each type, and then applied to every item.
"""

from functools import lru_cache, partial

import graphql
from graphql.execution.values import get_argument_values, get_variable_values

from .resolvers import FIELDS, Query
from .schema import schema
from .wire import ApiError, Reply

MAX_NODES = 500_000


def answer(github, request):
    document, problems = _checked(request.body["query"], github.lacking)
    if not problems:
        run = Run(github, request, document)
        problems = run.variables if isinstance(run.variables, list) else ()
    if problems:
        return Reply(200, {"errors": [{"message": problem.message} for problem in problems]})
    root = run.schema.query_type
    try:
        fetches, nodes = run.cost(root, [run.operation], 1)
        if nodes > MAX_NODES:
            raise ApiError(200, f"{nodes:,} possible nodes", "MAX_NODE_LIMIT_EXCEEDED")
    except ApiError as error:
        return Reply(200, {"errors": [{"type": error.kind, "message": error.message}]})
    request.points = max(1, (fetches + 50) // 100)
    data = run.completer(root, [run.operation])(Query(github, request.account), ())
    if github.node_timeout is not None and run.nodes > github.node_timeout:
        return Reply(502, {"message": "We couldn't respond to your request in time."})
    return Reply(200, {"data": data} | ({"errors": run.errors} if run.errors else {}))


@lru_cache(512)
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
    def __init__(self, github, request, document):
        self.schema, self.errors, self.nodes = schema(github.lacking), [], 0
        self.viewer, self.operation = request.account, graphql.get_operation_ast(document)
        self.fragments = {d.name.value: d for d in document.definitions if d is not self.operation}
        declared, given = self.operation.variable_definitions, request.body.get("variables")
        self.variables = get_variable_values(self.schema, declared or (), given or {})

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
            arguments["viewer"] = self.viewer
        if "first" in definition.args:
            resolve = partial(_page, resolve)
        inner = graphql.get_named_type(definition.type)
        finish = self.completer(inner, nodes) if nodes[0].selection_set else None
        return partial(resolve, **arguments) if arguments else resolve, finish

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
    *("PageInfo", "Label", "Ref", "Blob", "Tree", "TreeEntry", "UserContentEdit", "CheckRun"),
    *("StatusContext", "StatusCheckRollup", "CheckSuite", "WorkflowRun", "Workflow"),
    *("SubIssuesSummary", "ReviewRequest", "BaseRefChangedEvent"),
}
PER_VIEWER = ("statusCheckRollup", "checkSuites")


def _key(name, source):
    return source[name]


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
