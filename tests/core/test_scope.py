"""What a scope reserves, and which files it covers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.core.briefs.values import read_scope
from hidratador.core.errors import ValidationError
from hidratador.core.scope import ancestors, covers, key, matches, normalise, overlap
from support.properties import seeded_examples

seeded = seeded_examples(100)


@pytest.mark.parametrize(
    "text",
    [
        *("./src/api/", "src\\api", "/src/api", "src//api", "src/x/../api", " SRC/api "),
        *("src/api/**", "src/api/*.py", "src/api/v?/x", "src/api/{a,b}.py", "src/api/[a-c].py"),
    ],
)
def test_every_spelling_reserves_the_same_directory(text):
    assert key(text) == "src/api"


@pytest.mark.parametrize("text", ["**", "*.py", ".", "/", "./", "**/tests", "a/.."])
def test_the_root_has_one_name(text):
    assert normalise(text) == "."


def test_letter_case_is_kept_and_accents_are_composed():
    assert normalise("./Cafe\u0301/") == "Café"
    assert key("CAFE\u0301") == "café"


def test_a_key_overlaps_its_parents_and_children_only():
    assert ancestors("src/api/v1") == ["src/api/v1", "src/api", "src", "."]
    mine = ["src", "src/api", "src/api/v1", "src/ap", "docs", "."]
    assert overlap(mine, ["src/api"]) == ["src", "src/api", "src/api/v1", "."]
    assert overlap(mine, ["."]) == mine
    assert overlap(mine, []) == overlap([], mine) == []


def test_a_changed_files_name_is_never_a_glob():
    route = [key("app/[id]/page.tsx")]
    assert covers(route, "App/[id]/page.tsx")
    assert not covers(route, "app/[slug]/page.tsx")
    assert not covers(["src/api"], "src/api.py")
    assert not covers(["src"], "src\\evil.py")
    assert covers(["."], "README.md") and not covers([], "README.md")


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("uv.lock", "UV.lock", "tools/uv.lock"),
        ("*.lock", "uv.lock", "src/auth.py"),
        ("*.lock", "uv.lock", "a.lock/auth.py"),
        ("*.lock", "uv.lock", "tools/uv.lock"),
        ("**/package-lock.json", "package-lock.json", "package.json"),
        ("**/package-lock.json", "a/b/package-lock.json", "a/b/index.js"),
        ("./docs/", "docs/a/b.md", "docs2/a.md"),
        ("docs\\**", "docs/a/b.md", "src/docs/a.md"),
        ("docs/*", "docs/a.md", "docs/a/b.md"),
        ("packages/*/dist", "packages/a/dist/x.js", "packages/a/src/x.js"),
        ("app/[id]", "app/[id]/page.tsx", "app/i/page.tsx"),
    ],
)
def test_a_shared_path_matches_only_what_it_says(pattern, inside, outside):
    assert matches([pattern], inside) and not matches([pattern], outside)


def test_an_empty_shared_path_shares_nothing():
    assert not matches(["", " "], "src/auth.py")


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("db", ["db"]),
        ("db, API and web; db", ["db", "API", "web"]),
        ("src/api tests/api", ["src/api", "tests/api"]),
        ("- [x] 📁 `src/api/` — the handlers\n* `db` (schema only)", ["src/api", "db"]),
        ("1. **src/api**\n2. _docs/a.md_\n3. __init__.py", ["src/api", "docs/a.md", "__init__.py"]),
        ("```text\nsrc\\api  # handlers\nSRC/api\n```", ["src/api"]),
        ('["a/b", "c"]', ["a/b", "c"]),
        ("`docs/My Notes`, src/{a,b}/x", ["docs/My Notes", "src"]),
        ("app/(auth)/login, src/a.py:12", ["app/(auth)/login", "src/a.py"]),
        ("[src/api](https://example.com/tree/main/src/api)", ["src/api"]),
        ("Only src/api, and the tests in `tests/api`.", ["src/api", "tests/api"]),
        ("The UI and/or API for /healthz, e.g. in 2.4.1 of README.md", ["README.md"]),
        ("Change src/a, but do not touch src/b. Also docs/x.md", ["src/a", "docs/x.md"]),
        ("**Backend**\n- src/a\n\nOut of scope:\n- src/b\n\ndocs", ["src/a", "docs"]),
        ("Small, mostly frontend", []),
        ("*", ["."]),
        *((nothing, []) for nothing in ("", "none", "N/A", "-", "_No response_", "TBD")),
    ],
)
def test_a_scope_is_read_as_people_write_it(text, paths):
    assert list(read_scope(text)) == paths


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("../other", "outside the repository"),
        ("a/../../b", "outside the repository"),
        ("C:\\work\\src", "outside the repository"),
        ("a/" * 129, "over 256 characters"),
        (", ".join(f"p{n}" for n in range(201)), "over 200 paths"),
    ],
    ids=range(5),
)
def test_an_impossible_scope_is_refused_by_name(text, words):
    with pytest.raises(ValidationError, match=words) as refusal:
        read_scope(text)
    assert text[:8] in refusal.value.message and refusal.value.hint


paths = st.text("aAb./\\* ßé\u0301", max_size=10)


@seeded
@given(paths, paths)
def test_keys_are_stable_and_overlap_both_ways(one, other):
    a, b = key(one), key(other)
    assert key(a) == a == key(normalise(one))
    assert bool(overlap([a], [b])) == bool(overlap([b], [a])) == (covers([a], b) or covers([b], a))
