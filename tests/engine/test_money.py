"""Dollars: budgets, running totals, the daily cap and the bill."""

import pytest

from hidratador.core.briefs.money import budget_text
from hidratador.core.briefs.values import read_budget
from hidratador.core.errors import ValidationError
from hidratador.core.spend import Spend
from support.world import posts_comment, said

HOUR = 3600


@pytest.mark.parametrize(
    ("text", "tokens", "dollars"),
    [
        *((text, None, 5) for text in ("$5", "5 USD", "usd 5", "US$5", "5$", "**$5.00**")),
        *((text, None, 5) for text in ("up to 5 dollars.", "$5 (it is small)", "\uff045", "- $5")),
        ("12,50 USD", None, 12.5),
        ("$0.125", None, 0.125),
        ("$1,200", None, 1200),
        ("$1.5k", None, 1500),
        *((text, 50_000, 5) for text in ("50k tokens, $5", "$5 / 50k", "50,000\r\n$5")),
        *((text, 50_000, 5) for text in ("$5 or 50k tokens, whichever comes first", "$5 (50k)")),
    ],
)
def test_budgets_as_people_type_them(text, tokens, dollars):
    budget = read_budget(text)
    assert budget == Spend(tokens, dollars * 10**6) == read_budget(budget_text(budget))


@pytest.mark.parametrize(
    "text",
    [
        *("\u20ac5", "5 EUR", "CA$5", "$5 CAD", "50 cents", "-$5", "$-5", "-5 USD", "$0", "$"),
        *("$5 to $10", "$5-10", "$5 to 10", "$5\n$10", "$1.200", "$5 per attempt", "$5/day"),
        *("$5 million", "not $5", "$99999999999"),
    ],
)
def test_an_amount_that_is_foreign_negative_or_ambiguous_is_refused_by_name(text):
    with pytest.raises(ValidationError) as refusal:
        read_budget(text)
    assert " ".join(text.split()) in refusal.value.message


def attempt(machine, task, cost=None, end=("release",)):
    paid = () if cost is None else ("--cost", cost)
    machine.apply(end[0], machine.start(task), *end[1:], "--tokens", 1000, *paid)


def test_setting_one_budget_leaves_the_other_and_a_command_beats_the_brief_and_the_policy(world):
    world.policy("cost_budget = 2.5")
    plain, own, me = world.ready(), world.ready(budget="50k, $5"), world.machine()

    def budgets(issue):
        return world.machine().task(issue)["token_budget"], me.task(issue)["cost_budget"]

    assert (budgets(plain), budgets(own)) == ((2_000_000, 2.5), (50_000, 5))
    me.apply("task-update", own, "--field", "cost_budget", "--value", 8)
    assert budgets(own) == (50_000, 8) and "$8.00" in said(own)
    own.comment(world.admin, "/task budget 70k")
    assert budgets(own) == (70_000, 8)


def test_a_plus_adds_to_a_budget_and_a_few_tokens_are_taken_for_a_slip(world):
    some, none, me = world.ready(budget=r"50k, \$5"), world.ready(), world.machine()

    def after(issue, text):
        issue.comment(world.admin, f"/task budget {text}")
        me.apply("poll", "--issue", issue)
        return me.task(issue)["token_budget"], me.task(issue)["cost_budget"]

    assert after(some, "+$2.50") == (50_000, 7.5)
    assert after(some, r"`+ \$1, +10k`") == (60_000, 8.5)
    assert after(some, "20k, +$5") == (60_000, 8.5) and "both sets and adds" in said(some)
    assert after(some, "+5") == (60_000, 8.5) and "did you mean +$5?" in said(some)
    assert me.apply("task-update", some, "--field", "cost_budget", "--value", "+1.5")
    assert after(some, "999") == (60_000, 10) and "did you mean $999?" in said(some)
    assert after(none, "+$5") == (2_000_000, None) and "no budget in dollars" in said(none)


@pytest.mark.parametrize("line", ["daily_cost = 0", "cost_budget = -1", 'token_budget = "$5"'])
def test_a_policy_with_a_doubtful_cap_stops_all_writes(world, line):
    world.policy(line), world.ready()
    with world.no_writes():
        world.machine().refused("poll", words=line.split()[0])


def test_cost_adds_up_exactly_never_falls_and_blocks_at_the_budget(world):
    issue, me = world.ready(budget="$0.80"), world.machine()
    attempt(me, issue)
    assert me.task(issue)["cost"] is None
    attempt(world.machine(world.writer), issue, "0.7")
    me.apply("checkpoint", session := me.start(issue), "--cost", "0.05")
    with world.no_writes():
        for wrong in ("0.04", "-1", "nan", "inf", "\u20ac1", "1,5"):
            me.refused("checkpoint", session, "--cost", wrong, kind="ValidationError")
    me.refused("checkpoint", session, "--cost", "0.1", kind="BudgetExceeded", words="cost budget")
    assert "$0.80 of $0.80" in said(issue) and "/task budget" in said(issue)
    me.apply("decide", issue, "retry", "--reason", "Go on")
    world.machine().refused("start", issue, "--owner", "w", kind="BudgetExceeded")


def test_a_checkpoint_that_lands_after_its_session_was_ended_still_counts(world):
    issue, me = world.ready(), world.machine()
    session = me.start(issue)

    def take_away(_):
        issue.comment(world.admin, "/task release")
        world.machine().apply("poll")
        attempt(world.machine(), issue, 1)

    world.github.on(lambda request: request.method == "PATCH", take_away)
    me.call("--apply", "checkpoint", session, "--cost", 2)
    assert world.machine().task(issue)["cost"] == 3


def test_the_daily_cap_holds_for_empty_ledgers_and_counts_closed_tasks_for_a_day(world):
    world.policy("daily_cost = 10")
    done, waiting, by_hand = world.ready(), world.ready(), world.ready()
    attempt(world.machine(), done, 10)
    world.machine().apply("decide", done, "cancel", "--reason", "No need")
    world.later(23 * HOUR)
    for _ in range(110):
        world.repo.open_issue(world.outsider)
    with world.no_writes():
        assert world.machine()("next")["tasks"] == []
        for task in (waiting, "--next"):
            world.machine().refused("start", task, "--owner", "w", words="daily cost cap")
    by_hand.comment(world.admin, "/task start")
    me = world.machine()
    assert me.status(by_hand) == "IN_PROGRESS"
    world.later(HOUR)
    me.apply("poll"), world.github.reset_log()
    assert me.start(waiting) and sum(map(posts_comment, world.github.log)) == 1
    assert sum("collaborators" not in request.path for request in world.github.log) <= 10


def test_the_bill_is_the_same_on_any_machine_and_unknown_is_not_nothing(world):
    old, new, unpriced, me = world.ready(), world.ready(), world.ready(), world.machine()
    assert me("cost")["total"] == 0
    attempt(me, old, 4)
    me.apply("decide", old, "cancel", "--reason", "No need")
    world.later(72 * HOUR)
    attempt(me, unpriced)
    assert me("cost", "--days", 1)["total"] is None
    attempt(me, new, "$1.25")
    for _ in range(110):
        world.repo.open_issue(world.outsider)
    cold = world.machine()
    assert cold("cost", "--days", 2)["total"] == 1.25
    bill = cold("cost")
    assert (bill["total"], bill["last_24h"], bill["unpriced_tokens"]) == (5.25, 1.25, 1000)
    assert [(row["task_id"], row["cost"]) for row in bill["tasks"]] == [
        ("1", 4),
        ("2", 1.25),
        ("3", None),
    ]
    assert [day["cost"] for day in bill["days"]] == [4, 1.25]
