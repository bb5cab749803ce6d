"""One line of a Depends on section."""

import re

from hidratador.core.briefs.decoration import Reading, excerpt, split_remark
from hidratador.core.errors import ValidationError
from hidratador.core.ids import task_id

_SEPARATOR = r"(?i)[,;|&+\uff0c\u3001]|(?<!\S)(?:and|/)(?!\S)|(?<=[0-9])/(?=#)"
_FILLERS = frozenset(["issue", "issues", "task", "tasks", "pr", "prs"])
_ASIDES = frozenset(["which", "because", "since", "so", "as", "but", "see", "for", "it", "please"])
_OTHER_RELATION = (
    r"[*_]*+(?:(?:un)?block(?:s|ing)|relate[ds](?: to| issues?| work)?|see also|enables"
    r"|(?:required|needed) (?:by|for))[*_]*+(?:\s*+(?::|$|#|\(|\[|http)|\s[-\u2013\u2014]|\s\S++#)"
)
_CHOICE_OR_RANGE = (
    r"(?i)[0-9]\s?(?:or|to|through|-|\u2013|\.\.\.?)\s?#[0-9]|^[0-9]++ (?:-|to) [0-9]"
)


def is_no_dependency(line: str) -> bool:
    """Whether it names what waits for this task, or is only related to it."""
    return re.match(f"(?i){_OTHER_RELATION}", line) is not None


def dependency_line(line: str, repo: str) -> Reading[str]:
    if is_no_dependency(line):
        return Reading([], False)
    if aside := re.search(rf"(?i)[,;.|(]\s*+{_OTHER_RELATION}", line):
        return Reading(dependency_line(line[: aside.start()], repo).values, False)
    text = re.sub(r"\[[^\[\]]*+\]\((http[^()\s]*+)\)", r" \1 ", line)  # a link names its target
    text = re.sub(r"(?<!\S)# (?=[0-9])", "#", text)
    value, asides = re.subn(r"(?<!\S)\([^()]*+\)", " ", text)
    found = _listed(value, repo)
    if not (found and found.values):  # "The schema (#12)"
        found = _listed(re.sub(r"[()]|:\s| --? | \u2013 |\u2014", " ", text), repo)
    if not (found and found.values) or re.search(_CHOICE_OR_RANGE, text):
        example = "issues, such as #12, owner/name#7" if repo else "task ids, such as M-1, M-2"
        raise ValidationError(f"cannot read the dependency {excerpt(line)}", f"List {example}.")
    return Reading(found.values, found.plain and not asides)


def _listed(text: str, repo: str) -> Reading[str] | None:
    """The tasks in a list, or None if one of its items names no task."""
    tasks: list[str] = []
    plain = True
    for item in re.split(_SEPARATOR, text):
        value, remark = split_remark(item)
        words = [word for word in map(_unwrapped, value.split()) if word]
        if repo or len(words) > 1:
            words = [word for word in words if word.lower() not in _FILLERS]
        if tasks and len(words) > 1 and words[0].lower() in _ASIDES:
            return Reading(tasks, False)
        named = [task_id(word, repo) for word in words]
        if not (all(named) and (repo or len(words) == 1)):
            # Among other words, a bare number or name may be anything.
            named = [task_id(word, repo) for word in words if _is_marked(word, repo)]
        if not all(named) or (words and not named and plain):
            return None
        tasks += filter(None, named)
        plain = plain and len(named) == len(words) and not remark
    return Reading(tasks, plain)


def _unwrapped(word: str) -> str:
    if match := re.fullmatch(r"`([^`]++)`", word):
        return match[1]
    return word.lstrip("([<*_`\"'\u201c").rstrip(")]>*_`\"'\u201d.:!").removesuffix("'s")


def _is_marked(word: str, repo: str) -> bool:
    """Whether a word is meant as a task, even if it is mistyped."""
    if repo:
        return re.search(r"(?i)^#|#[0-9]|^gh-|/(?:issues|pull)/", word) is not None
    return word.isupper() or re.search(r"^#|[0-9]", word) is not None
