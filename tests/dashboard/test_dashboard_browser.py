"""HIDRATADOR_BROWSER_TESTS=1 uv run --group browser pytest tests/dashboard"""

import os
import time

import pytest

from support.browsing import chromium
from support.serving import Dashboard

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
    expect(card.get_by_role("link", name="Rate limits")).to_have_attribute("href", issue.url)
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
    expect(page.locator("#held")).to_be_visible()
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
