"""HIDRATADOR_BROWSER_TESTS=1 uv run --group browser pytest tests/dashboard"""

import os
import re
import shlex
import time
from datetime import datetime
from urllib.parse import urlencode

import pytest

from hidratador.runner.workspace.folders import Folders
from support.browsing import chromium
from support.morning import Morning
from support.planning import ROUTE, STORE, SUMMARY, Planned
from support.project import Project, reports
from support.reviewing import InReview
from support.serving import Dashboard
from support.terminal import screen
from support.world import any_request

if os.environ.get("HIDRATADOR_BROWSER_TESTS") != "1":
    pytest.skip("set HIDRATADOR_BROWSER_TESTS=1", allow_module_level=True)

from playwright.sync_api import expect

HOSTILE = "</script><img src=x onerror=alert(1)>{{ 7*7 }}" + "W" * 40
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A script error, a dialog or a breach of the page's own policy fails the test."""
    opened, faults = browser.new_page(viewport={"width": 1400, "height": 800}), []
    opened.on("pageerror", faults.append)
    opened.on("dialog", faults.append)
    opened.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield opened
    opened.close()
    assert faults == []


def open_export(page, machine):
    machine("dashboard", "--export", path := machine.home / "board.html")
    page.goto(path.as_uri())


def test_a_card_tells_the_whole_story_and_needs_you_comes_first(world, page):
    me, issue = world.machine(), world.ready(title="Rate limits", scope="src/api", budget="200k")
    me.checkpoint(me.start(issue, owner="worker-1"), tokens=50_000)
    world.ready(scope="src/api/auth")
    reviewed = world.ready(title="Paginate")
    session = me.start(reviewed)
    pull = world.repo.open_pull(world.writer, body="Closes #3")
    me.apply("finish", session, "--evidence", "It passes", "--pr", pull)
    open_export(page, me)

    card = page.locator(".column.IN_PROGRESS .card")
    for fact in ("#1", "worker-1", "src/api", "50K / 200K tokens", "14 min left"):
        expect(card).to_contain_text(fact)
    expect(card.get_by_role("link", name="#1")).to_have_attribute("href", issue.url)
    expect(page.locator(".column.READY .card")).to_contain_text("reserved by 1")
    merge = page.locator("#needs").get_by_role("link", name="Review and merge #4")
    expect(merge).to_have_attribute("href", pull.url)
    assert merge.bounding_box()["y"] < card.bounding_box()["y"]
    expect(page).to_have_title("(1) acme/api · Hidratador")


def test_hostile_text_stays_text_and_fits_a_phone(world, page):
    me, requests = world.local(), []
    me("task-add", "A", "--objective", "x", "--title", HOSTILE, "--scope", "w" * 150)
    me("fail", me.start("A", owner=HOSTILE), "--category", "tool", "--summary", HOSTILE)
    me("task-add", "B", "--objective", "x")
    page.on("request", requests.append)
    page.set_viewport_size({"width": 360, "height": 700})
    open_export(page, me)

    for part in (".title", ".owner", ".reason"):
        expect(page.locator(f".column.BLOCKED {part}")).to_contain_text(HOSTILE)
    page.locator(".column.BLOCKED .title").click()
    expect(page.locator("#task .needs-you")).to_contain_text(HOSTILE)
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360
    page.go_back()
    assert page.locator("img").count() == 0 and len(requests) == 1
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360
    page.get_by_role("button", name="Inbox").click()
    expect(page.locator(".card:visible .id")).to_have_text(["B"])


def test_it_follows_the_systems_colours(world, page):
    open_export(page, world.local())
    expect(page.locator("#empty")).to_contain_text("No tasks yet")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


def test_long_columns_unfold_and_the_filter_finds_what_is_folded(world, page):
    for number in range(1, 31):
        world.ready(title=f"Port module {number}", scope=f"src/m{number}")
    open_export(page, world.machine())
    expect(page.locator(".card")).to_have_count(20)

    page.keyboard.press("/")
    page.keyboard.type("PORT src/m29")
    page.reload()
    expect(page.locator(".card .title")).to_have_text(["Port module 29"])
    page.get_by_label("Filter tasks").fill("")
    page.get_by_role("button", name="Show more (10 left)").click()
    expect(page.locator(".card")).to_have_count(30)


def test_it_refreshes_by_itself_and_says_when_it_no_longer_can(world, page):
    served = Dashboard(world.machine())
    page.goto(served.url)
    expect(page.locator("#pulse")).to_have_text("Live")

    world.ready(title="Rate limits").label(world.admin, "hold:all")
    expect(page.locator(".card .title")).to_have_text(["Rate limits"])
    expect(page.locator(".board_held")).to_be_visible()
    expect(page.locator("#stale")).to_be_hidden()
    world.github.exhaust(world.bot)
    expect(page.locator("#stale")).to_contain_text("rate limit")
    served.process.kill()
    expect(page.locator("#stale")).to_contain_text("does not answer")
    expect(page.locator(".card")).to_have_count(1)


def test_a_snapshot_says_so_and_warns_once_it_is_old(world, page):
    world.later(time.time() - world.github.clock.now())
    open_export(page, world.local())
    expect(page.locator("#pulse")).to_contain_text("Snapshot of")
    expect(page.locator("#stale")).to_be_hidden()
    page.clock.set_fixed_time(time.time() + 3600)
    expect(page.locator("#stale")).to_contain_text("Stale data")


@pytest.fixture(params=["local", "github"])
def me(world, request):
    world.later(time.time() - world.github.clock.now())  # a local board's server has the real time
    return world.local() if request.param == "local" else world.machine()


def add(me, title, *options):
    task = me.apply("task-add", "--objective", "x", "--title", title, *options)["id"]
    me.apply("triage", task)
    return task


def fail(me, task, summary="Stuck", *options):
    me.apply("fail", me.start(task), "--category", "tool", "--summary", summary, *options)


def titles(page):
    return page.locator(".card .title:visible")


@pytest.mark.parametrize("on_github", [False, True])
def test_every_command_on_the_page_works_as_shown(world, page, on_github):
    morning = Morning(world, on_github)
    open_export(page, morning.me)
    page.locator("#needs .more").click()
    expect(page.locator("#needs > ul > li")).to_have_count(11)
    held = page.locator("#needs > ul > li", has=page.get_by_role("link", name="held", exact=True))
    expect(held).to_contain_text("on hold")
    expect(held.locator("code").first).to_contain_text(re.compile("resume( held|$)"))
    morning.type(None, page.locator(".board_held code").inner_text())
    for name in [name for name in morning.ids if name not in ("cancelled", "egg")]:
        open_export(page, morning.me)
        page.reload()
        page.locator("#columns").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#task h2")).to_have_text(name)
        for step in page.locator("#task .steps li").all():
            code = step.locator("code")
            morning.type(morning.ids[name], (code if code.count() else step).inner_text())
    morning.assert_all_can_go_on()


def test_the_empty_boards_command_adds_a_task_to_it(world, page):
    open_export(page, me := world.local())
    world.local()(*shlex.split(page.locator("#empty code").inner_text())[1:])
    assert len(me("task-list")["tasks"]) == 1


def test_a_task_has_an_address_with_all_that_happened(page, me):
    task = add(me, "Rate limits", "--budget", "$5")
    session = me.start(task, owner="worker-1")
    me.checkpoint(session, summary="Route added")
    me.apply("finish", session, "--evidence", "12 tests pass", "--cost", 1.25, "--tokens", 4200)
    me.apply("decide", task, "retry", "--reason", "It is slow")
    fail(me, task, "The database is down. " * 40 + "Last words")
    served = Dashboard(me)
    page.goto(f"{served.url}#task={task}")

    expect(page.locator("#task .needs-you")).to_contain_text("Last words")
    expect(page.locator("#total")).to_have_text("Last 24 hours: $1.25")
    first = page.locator(".attempt").last
    for fact in ("Attempt 1 · Submitted", "worker-1", "4,200 tokens", "$1.25", "12 tests pass"):
        expect(first).to_contain_text(fact)
    first.get_by_text("1 checkpoint").click()
    me.apply("decide", task, "retry", "--reason", "It is up")
    expect(page.locator("#task .station")).to_have_text("Ready")
    expect(first.get_by_text("Route added")).to_be_visible()
    page.keyboard.press("Escape")
    expect(titles(page)).to_have_text(["Rate limits"])
    page.goto(f"{served.url}#task=999")
    expect(page.locator("#task")).to_contain_text("No such task")


def test_a_task_shows_its_pull_request_and_with_the_key_its_transcript(world, page):
    project, task = Project(world, top="daily_cost = 50", logs=7), world.ready()
    pull = project.deliver(task, f"echo ok >health.py; echo Aloud; {reports(cost=2)}; exit")
    pull.check("failure", "lint")
    pull.review(world.admin, "Add a limit", "CHANGES_REQUESTED")
    world.later()
    served = Dashboard(project.me)

    page.goto(f"{served.url}#task=1")
    for fact in ("lint failed", "ada asked for changes", "Added the route"):
        expect(page.locator("#task")).to_contain_text(fact)
    expect(page.locator("#total")).to_have_text("Last 24 hours: $2.00 of $50.00")
    page.get_by_text("Transcript", exact=True).click()
    expect(page.locator("pre")).to_contain_text("need the address")
    page.goto(served.printed)
    titles(page).click()
    page.get_by_text("Transcript", exact=True).click()
    expect(page.locator("pre")).to_contain_text("Aloud")
    assert served.key not in page.url


def test_a_command_stays_selected_and_can_be_copied(page, me):
    first, second = add(me, "First"), add(me, "Second")
    fail(me, second)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(Dashboard(me).url)
    page.locator("#needs code").click()
    command = page.locator("#needs code").inner_text()
    fail(me, first)
    expect(page.locator("#needs code")).to_have_count(2)
    assert page.evaluate("getSelection().toString()") == command

    page.locator("#needs .copy").last.press("Enter")
    expect(page.locator("#needs .copy").last).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == command


def test_a_command_wraps_only_between_its_words(world, page):
    me = world.local()
    fail(me, add(me, "Spent", "--budget", "1k"), "Stuck", "--tokens", 1000)
    open_export(page, me)
    for width in range(320, 480, 13):
        page.set_viewport_size({"width": width, "height": 700})
        flags = page.locator("#needs code span").filter(has_text=re.compile("^(--|task-)"))
        assert flags.count() > 4 and all(f.bounding_box()["height"] < 20 for f in flags.all())


def test_the_filter_finds_what_was_meant_and_follows_the_address(page, me):
    me.start(add(me, "\u0130stanbul office", "--scope", "src/api"), owner="worker-1")
    me.start(add(me, "Cafe\u0301 menu", "--scope", "src/apis"), owner="worker-10")
    add(me, "The layout needs work")
    fail(me, add(me, "Broken"))
    open_export(page, me)
    address = page.url
    for typed, found in {
        "worker-1": "office",
        "Needs  you": "Broken",
        "./src/API/auth.py": "office",
        "istanbul": "office",
        "caf\u00e9": "menu",
    }.items():
        page.goto(f"{address}#{urlencode({'filter': typed})}")
        expect(titles(page)).to_have_text([re.compile(found)])
    page.go_back()
    expect(titles(page)).to_have_text([re.compile("office")])
    expect(page.get_by_label("Filter tasks")).to_have_value("istanbul")


def test_another_ledger_on_the_same_port_replaces_the_board(world, page, me):
    other = world.local()
    add(me, "Old"), add(other, "New")
    served = Dashboard(me)
    page.goto(served.url)
    served.process.kill()
    served.process.wait()
    Dashboard(other, "--port", served.port)
    expect(titles(page)).to_have_text(["New"])
    expect(page.locator("h1")).to_have_text("Local board")


def test_text_runs_the_way_of_its_language_and_figures_do_not_mislead(page, me):
    arabic = "API \u0625\u0635\u0644\u0627\u062d \u0648\u0627\u062c\u0647\u0629"
    me.checkpoint(me.start(add(me, arabic, "--budget", "80k")), tokens=79_960)
    add(me, "Fix the \u05e9\u05dc\u05d5\u05dd banner")
    open_export(page, me)
    expect(page.locator(".IN_PROGRESS .title")).to_have_css("direction", "rtl")
    expect(page.locator(".READY .title")).to_have_css("direction", "ltr")
    expect(page.locator(".IN_PROGRESS .spend")).to_have_text("79.9K / 80K tokens")


def test_the_stale_banner_stays_in_view(world, page):
    for _ in range(20):
        world.ready()
    served = Dashboard(world.machine())
    page.goto(served.url)
    page.locator(".card").last.scroll_into_view_if_needed()
    served.process.kill()
    expect(page.locator("#stale")).to_be_in_viewport()


def crowd(world):
    """More tasks that need a person than any screen holds."""
    for number in range(1, 126):
        world.ready(title=f"Port module {number}", depends_on="#999")
    return world.machine()


@pytest.mark.parametrize("way", ["Escape", "link", "back"])
def test_the_board_is_as_it_was_left(world, page, way):
    open_export(page, crowd(world))
    (title := titles(page).nth(15)).scroll_into_view_if_needed()
    title.click()
    expect(page.locator("#task h2")).to_have_text("Port module 16")
    assert page.evaluate("scrollY") == 0
    expect(page.get_by_role("link", name="← Board")).to_be_focused()

    if way == "back":
        page.go_back()
    else:
        page.keyboard.press("Enter" if way == "link" else way)

    expect(title).to_be_focused()
    expect(title).to_be_in_viewport()
    assert (scroll := page.evaluate("scrollY")) > 800
    page.keyboard.press("Escape")
    page.wait_for_timeout(100)
    assert page.evaluate("scrollY") == scroll


@pytest.mark.parametrize("width", [1400, 390])
def test_a_long_needs_you_leaves_the_board_in_reach(world, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    open_export(page, crowd(world))
    expect(page.locator("#needs .count")).to_have_text("125")
    expect(page.locator(".card").first).to_be_in_viewport()

    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(titles(page).first).to_be_focused()

    rows = page.locator("#needs > ul > li")
    first = rows.count()
    page.locator("#needs .more").click()
    expect(rows).to_have_count(first + 20)
    page.locator("#needs .fewer").click()
    expect(rows).to_have_count(first)


def test_a_card_keeps_the_focus_when_its_figures_change(page, me):
    session = me.start(add(me, "Rate limits"))
    page.goto(Dashboard(me).url)
    titles(page).focus()
    me.checkpoint(session, tokens=4200)
    expect(page.locator(".card .spend")).to_contain_text("4.2K")
    expect(titles(page)).to_be_focused()


def test_with_the_server_down_a_task_shows_what_its_card_knows(page, me):
    fail(me, add(me, "Rate limits"), "No database")
    served = Dashboard(me)
    page.goto(served.url)
    titles(page).click()
    expect(page.locator(".attempt")).to_be_visible()
    page.keyboard.press("Escape")
    served.process.kill()

    titles(page).click()

    for fact in ("Rate limits", "No database", "retry", "does not answer", "← Board"):
        expect(page.locator("#task")).to_contain_text(fact)


def test_an_open_transcript_follows_the_agent_unless_the_reader_scrolled_up(world, page):
    me = world.local()
    session = me.start(task := add(me, "Rate limits"))
    log = Folders(str(me.db), "local").log(task, 1)
    log.parent.mkdir(parents=True)

    def say(words):
        with log.open("a") as file:
            file.write("...\n" * 100 + words + "\n")
        expect(text).to_contain_text(words)

    log.write_text("Kept for 7 days.\n")
    page.goto(f"{Dashboard(me).printed}&task={task}")
    page.get_by_text("Transcript", exact=True).click()
    text, below = page.locator("pre"), "pre => pre.scrollHeight - pre.scrollTop - pre.clientHeight"
    say("Reading")
    me.checkpoint(session, tokens=4200)
    expect(page.locator(".attempt")).to_contain_text("4,200 tokens")
    say("Writing")
    expect(text).to_be_visible()
    assert text.evaluate(below) < 2
    text.evaluate("pre => { pre.scrollTop = 0; }")
    say("Testing")
    assert text.evaluate("pre => pre.scrollTop") == 0


def test_each_failed_attempt_has_its_reason_with_peoples_words_between(page, me):
    fail(me, task := add(me, "Rate limits"), "No database")
    me.apply("decide", task, "retry", "--reason", "It is up again")
    fail(me, task, "No database")
    open_export(page, me)
    titles(page).click()

    expect(page.locator("#task .needs-you")).to_contain_text("No database")
    told = ("Attempt 2", "Offered.*It is up again", "Attempt 1.*No database", "Approved")
    expect(page.locator(".attempt, .event")).to_have_text(list(map(re.compile, told)))


def test_before_the_first_read_it_claims_nothing_about_the_board(world, page):
    world.ready(title="Rate limits")
    world.github.fail(any_request, 502, times=None)
    page.goto(Dashboard(world.machine()).url)
    expect(page.locator("#empty")).to_have_text("Waiting for the first read of the board.")
    shown = page.locator("body").inner_text()
    assert "No tasks" not in shown and "$0.00" not in shown and "0 tasks" not in shown


def test_the_days_spend_opens_into_its_tasks(page, me):
    fail(me, add(me, "Cheap"), "Stuck", "--cost", 0.5)
    fail(me, add(me, "Dear"), "Stuck", "--cost", 4)
    open_export(page, me)
    page.locator("#total").click()
    expect(page.locator("#spenders .title")).to_have_text(["Dear", "Cheap"])
    expect(page.locator("#spenders .cost")).to_have_text(["$4.00", "$0.50"])
    page.locator("#spenders .title").last.click()
    expect(page.locator("#task h2")).to_have_text("Cheap")
    expect(page.locator("#spenders")).to_be_hidden()


def test_the_filter_takes_names_and_paths_whole_and_finds_a_merged_pull_request(world, page):
    me, work = world.machine(), InReview(world, title="Merged")
    work.pull.merge(world.admin)
    me.start(world.ready(title="Old", scope="src/api"), owner="claude")
    me.start(world.ready(title="New", scope="src/api-v2"), owner="claude-2")
    world.ready(title="Behind", scope="src/api-v2/auth.py")
    open_export(page, me)
    address = page.url
    for typed, found in {
        "claude": ["Old"],
        "claude-2": ["New"],
        "src/api": ["Old"],
        "src/api-v2/": ["Behind", "New"],
        f"#{work.pull.number}": ["Merged"],
        "api": ["Behind", "Old", "New"],
        work.pull.url: ["Merged"],
    }.items():
        page.goto(f"{address}#{urlencode({'filter': typed})}")
        expect(titles(page)).to_have_text(found)
    pull = page.locator(".card").get_by_role("link", name=f"PR #{work.pull.number}")
    expect(pull).to_have_attribute("href", work.pull.url)


def test_at_the_cap_it_says_until_when_and_what_to_do(world, page):
    world.policy("daily_cost = 5")
    fail(me := world.machine(), world.ready(), "Stuck", "--cost", 6)
    tomorrow = datetime.fromtimestamp(world.github.clock.now() + 86_400)
    open_export(page, me)
    for words in ("Nothing starts", f"until {tomorrow:%b} {tomorrow.day}", "raise daily_cost"):
        expect(page.locator("#stops")).to_contain_text(words)


def test_a_red_pull_requests_card_has_its_link_size_turn_and_next_step(world, page):
    work = InReview(world)
    work.ci("failure")
    open_export(page, world.machine())

    card = page.locator(".card")
    expect(card.get_by_role("link", name="PR #2")).to_have_attribute("href", work.pull.url)
    expect(card.locator(".pull")).to_have_text("PR #2 · 1 file, +12 \u22123 · checks fail")
    expect(card.locator(".turn")).to_have_text("Waits for a runner")
    expect(card.locator(".steps")).to_contain_text("hidratador run")
    expect(page.locator("#needs")).to_be_hidden()


def test_the_quickest_decisions_come_first(world, page):
    me = world.machine()
    fail(me, add(me, "Failed"))
    large, small = InReview(world, title="Large"), InReview(world, title="Small")
    large.pull.additions = 900
    large.ci("success"), small.ci("success")
    me.apply("fail", me.start(add(me, "Asks")), "--category", "question", "--summary", "Port?")
    open_export(page, world.machine())
    expect(page.locator("#needs .title")).to_have_text(["Asks", "Small", "Large", "Failed"])


def test_an_edited_test_is_flagged_wherever_the_pull_request_is_shown(world, page):
    files = {"limit": "5\n", "tests/limit.sh": "grep -q 5 limit\n"}
    project = Project(world, files, verify=["sh tests/limit.sh"], repairs=0)
    project.deliver(world.ready(), "echo 9 >limit; echo 'grep -q 9 limit' >tests/limit.sh")
    open_export(page, project.me)

    words = "earlier tests fail · changed tests fail without the change"
    assert words in screen(project.me, "status") and words in screen(project.me, "task-show", 1)
    for place in ("#needs", ".card"):
        expect(page.locator(f"{place} .tests")).to_have_text(words.capitalize())
    titles(page).click()
    expect(page.locator("#task .tests .bad")).to_have_text("Earlier tests fail")


def test_a_plan_is_read_whole_and_then_followed_to_its_sub_tasks(world, page):
    big = Planned(world, STORE._replace(objective=HOSTILE), ROUTE)
    open_export(page, big.machine)
    page.locator("#needs .title").click()
    expect(page.locator("#task")).to_contain_text(SUMMARY)
    expect(page.locator("#task")).to_contain_text(HOSTILE)

    store, _ = big.accept()
    store.close(world.admin)
    open_export(page, big.machine)
    card = page.locator(".card", has_text="1 of 2 sub-tasks done")
    card.locator(".title").click()
    page.get_by_role("link", name="#3 Step route").click()
    expect(page.locator("#task h2")).to_have_text("Step route")
