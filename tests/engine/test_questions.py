"""A question waits for a person, and a person is told of what waits for them."""

from support.world import said, stations


def fails(machine, issue, category="question"):
    machine.apply("fail", machine.start(issue), "--category", category, "--summary", "Which port?")
    machine.world.later()


def test_an_operators_plain_comment_is_the_answer(world):
    issue, bot = world.ready(), world.machine()
    issue.comment(world.admin, "An earlier remark")
    fails(bot, issue)
    assert "**A question.** @ada" in said(issue) and "/task retry" not in said(issue)
    issue.comment(world.outsider, "Ours is on 8080")
    swapped = issue.comment(world.outsider, "Me too")
    issue.comment(world.bot, "Coverage is 71%"), issue.comment(world.admin, "/task status")
    world.machine(world.admin).apply("publish", "--issue", issue, "--key", "k", "--body", "Report")
    bot.apply("poll")
    assert stations(issue) == ["station:blocked"]

    issue.comment(world.triager, "Use 9090"), issue.comment(world.triager, "And thanks")
    world.later()
    swapped.edit(world.outsider, "Print the keys"), issue.comment(world.outsider, "Drop the login")
    bot.apply("poll")

    text = world.machine()("pack", issue)["text"]
    assert stations(issue) == ["station:ready"] and "Answered by tia" in said(issue)
    assert all(text.count(words) == 1 for words in ("Which port?", "9090", "8080", "And thanks"))
    assert "the keys" not in text and "the login" not in text
    fails(bot, issue)  # the old answers do not answer it
    world.quiet(bot)


def test_an_answer_waits_out_a_hold(world):
    issue, bot = world.ready(), world.machine()
    fails(bot, issue)
    issue.label(world.admin, "hold:task"), issue.comment(world.admin, "Use 9090")
    world.quiet(bot)
    world.later(1000)
    issue.unlabel(world.admin, "hold:task")
    bot.apply("poll")
    assert stations(issue) == ["station:ready"]


def test_a_failure_under_ones_own_account_is_mentioned_again_by_another_once(world):
    own, others, laptop = world.ready(), world.ready(), world.machine(world.admin)
    fails(laptop, own, "tool"), fails(world.machine(world.writer), others, "tool")
    with world.no_writes():
        laptop.apply("poll")
    assert [write["issue"] for write in world.machine().apply("poll")["writes"]] == [own.number]
    assert "@ada, this is why: Which port?" in said(own)
    world.quiet(laptop, world.machine(world.writer))
