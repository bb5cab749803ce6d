"""Strips each control in turn, in a copy of the source, and shows that a test goes red.

    python tests/strip_controls.py [CONTROL...]

It fails if a control's function is gone, if a guard is not listed here, if a named test is red
with nothing stripped, or if stripping makes no assertion of that test fail.
"""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path("bot", "hidratador")
GUARDS = "core/guards.py"


class Control(NamedTuple):
    module: str
    function: str
    test: str  # the file, without test_ and .py, and the test, without test_
    instead: str = "return"  # what the function does first once it is stripped


def guard(function, test, instead="return"):
    return Control(GUARDS, function, test, instead)


def rule(function, test, instead="return"):
    return Control("runner/workspace/inspection.py", function, f"inspection {test}", instead)


def plan_guard(function, test, instead="return"):
    return Control("core/plan_moves.py", function, f"plans {test}", instead)


def proxy(module, function, test, instead="return"):
    return Control(f"runner/confine/network/{module}.py", function, test, instead)


def gateway(module, function, test, instead="return"):
    return Control(f"runner/confine/gateway/{module}.py", function, f"gateway {test}", instead)


OWN_KEY = "the_real_key_goes_where_the_placeholder_came_and_no_other_key_goes_at_all"
OWN_MACHINE = "proxy a_name_that_leads_to_this_machine_is_refused"
NETWORK = {
    "allowed host": proxy(
        "rules",
        "access",
        "proxy any_other_host_is_refused_unasked_and_named",
        "return HostAccess.DOWNLOAD",
    ),
    "plan by a person": plan_guard("by_a_person", "only_a_persons_later_word_accepts_a_plan"),
    "plan read first": plan_guard("read_first", "only_a_persons_later_word_accepts_a_plan"),
    "plan accepted once": plan_guard("lost_some", "only_a_persons_later_word_accepts_a_plan"),
    "plan as it was read": plan_guard(
        "why_plan_again",
        "a_plan_is_refused_once_it_is_not_what_was_read_or_cannot_be_paid",
        "return ''",
    ),
    "plan's budget": plan_guard(
        "acceptable", "a_plan_is_refused_once_it_is_not_what_was_read_or_cannot_be_paid"
    ),
    "asking for a plan": plan_guard(
        "may_ask", "asking_for_a_plan_approves_no_more_than_ready_would"
    ),
    "only a plan": plan_guard(
        "not_only_planning", "a_remark_has_it_planned_again_and_praise_does_not"
    ),
    "sound plan": plan_guard("sound", "a_remark_has_it_planned_again_and_praise_does_not"),
    "split parent": plan_guard(
        "unsplit", "a_plan_is_accepted_worked_in_order_and_its_parent_closes"
    ),
    "half-opened sub-task": plan_guard(
        "not_pending", "half_opened_sub_tasks_are_not_offered_and_an_outsiders_twin_is_not_taken"
    ),
    "one list of sub-tasks": plan_guard(
        "awaits_these", "a_list_of_sub_tasks_that_comes_second_is_not_posted_again"
    ),
    "settled list": Control(
        "engine/confirm.py",
        "is_settled",
        "plans nothing_rests_on_a_list_of_sub_tasks_that_may_yet_lose",
        "return True",
    ),
    "parent's hold": Control(
        "core/family.py",
        "held_ancestor",
        "plans a_parents_hold_stops_the_merge_of_a_sub_task",
        "return ''",
    ),
    "plan's scope": Control(
        "core/plan_flaws.py", "beyond_scope", "plan_text a_flaw_is_named", "return []"
    ),
    "planner's work": Control(
        "runner/planning.py", "check_plan", "planning a_launch_that_is_only_to_plan_submits_no_work"
    ),
    "a part": Control(
        "core/plan_rules.py",
        "merge_verb",
        "plans a_merged_part_leaves_the_task_open_and_its_approval_covers_no_other",
        "return Verb.MERGE",
    ),
    "format 3": Control(
        "core/records.py",
        "_format_of",
        "formats a_record_that_version_0_2_would_misread_is_of_format_3",
        "return 2",
    ),
    "only downloads": proxy(
        "rules", "is_download", "rules a_download_is_get_or_head_with_no_body", "return True"
    ),
    "git's path": proxy(
        "rules",
        "is_git_fetch",
        "rules a_fetch_is_a_post_to_gits_own_path_and_nothing_that_only_ends_like_it",
        "return True",
    ),
    "git's request": proxy(
        "rules",
        "asks_git_for_objects",
        "proxy git_may_ask_for_objects_and_send_nothing_else",
        "return True",
    ),
    "local address": Control(
        "core/hosts.py",
        "is_local",
        "rules no_spelling_of_this_machine_or_its_link_gets_through_a_star",
        "return False",
    ),
    "name of this machine": proxy("outbound", "is_this_machine", OWN_MACHINE, "return False"),
    "proxy's password": proxy(
        "proxy", "_check_login", "proxy on_a_shared_loopback_a_proxy_serves_only_its_own_sandbox"
    ),
    "host's certificate": proxy(
        "certificates",
        "client_context",
        "proxy a_forged_certificate_is_not_vouched_for",
        "return ssl._create_unverified_context()",
    ),
    "link in the cache": proxy(
        "traffic",
        "_plain_file",
        "rules learnt_hosts_are_kept_once_and_never_through_a_link",
        "return os.open(path, flags)",
    ),
    "placeholder": gateway("gateway", "_where_the_key_goes", OWN_KEY, "return ['x-api-key']"),
    "other keys": gateway(
        "requests",
        "passed_headers",
        OWN_KEY,
        "return [h for h in headers.items() if h[0] not in ('host', 'x-api-key')]",
    ),
    "only inference": gateway(
        "requests",
        "classify",
        "only_inference_and_lists_of_models_pass",
        "if 'files' in path: path = '/models' if method == 'GET' else '/messages'",
    ),
    "hosted tools": gateway(
        "requests",
        "_own_part",
        "tools_that_a_provider_would_run_are_removed_and_the_agents_own_stay",
        "return tool",
    ),
    "echoed key": gateway(
        "gateway",
        "_shown",
        "the_provider_is_reached_as_the_user_would_and_never_shows_the_key",
        "key = ''",
    ),
    "gateway's budget": Control(
        "runner/agents/metering.py",
        "_has_room",
        "gateway near_a_limit_one_request_goes_at_a_time_and_at_it_none",
        "return True",
    ),
    "key outside": Control(
        "runner/agents/credentials.py",
        "keeps_outside",
        "accounts the_gateway_gets_the_key_and_the_agent_a_stand_in",
        "return False",
    ),
    "key under any name": Control(
        "runner/agents/credentials.py",
        "_model_keys",
        "accounts the_gateway_gets_the_key_and_the_agent_a_stand_in",
        "return set()",
    ),
    "late spend": Control(
        "operations/late_spend.py",
        "_edit",
        "run_network what_was_spent_is_recorded_though_a_person_ends_the_session",
        "return []",
    ),
}
CONTROLS = NETWORK | {
    "assistant's sessions": Control(
        "api/assistant.py", "_check_own", "mcp an_agent_reports_only_on_its_own_sessions"
    ),
    "assistant's reading": Control(
        "api/assistant.py",
        "_withhold_strangers_words",
        "mcp an_outsiders_words_reach_no_model_until_a_person_approves_them",
    ),
    "dashboard's user": Control(
        "dashboard/server.py",
        "peer_user",
        "dashboard it_answers_only_the_user_who_started_it",
        "import os; return os.geteuid()",
    ),
    "dashboard's secret path": Control(
        "dashboard/server.py",
        "_secret_root",
        "dashboard where_the_user_cannot_be_told_the_address_is_a_secret",
        "return '/'",
    ),
    "export's target": Control(
        "dashboard/__init__.py",
        "_check_replaceable",
        "dashboard an_export_that_cannot_or_must_not_be_written_is_refused",
    ),
    "dry run": Control(
        "trackers/github/sender.py",
        "send",
        "lifecycle every_writing_command_is_a_dry_run_until_it_is_applied",
        "apply = True",
    ),
    "hold": guard("unheld", "lifecycle a_hold_stops_progress_but_not_giving_up"),
    "board hold": guard(
        "board_unheld", "intents a_ready_label_waits_while_any_open_issue_holds_the_board"
    ),
    "scope": guard("scope_free", "intents an_unanswered_claim_already_reserves_its_scope"),
    "new scope": guard(
        "new_scope_free", "lifecycle widening_a_reserved_scope_is_checked_like_a_claim"
    ),
    "scope race": guard(
        "earlier_rivals",
        "claims the_later_claim_on_a_scope_is_withdrawn_with_no_failure",
        "return []",
    ),
    "proof of access": Control(
        "core/trust.py", "on", "access the_finished_work_of_someone_who_left_stands", "return self"
    ),
    "tampered record": Control(
        "core/fold.py",
        "_with_tampered_record",
        "claims a_record_counts_only_from_an_operator_and_on_its_own_issue",
        "return task",
    ),
    "budget": guard("funded", "lifecycle the_budget_adds_up_over_attempts_until_someone_raises_it"),
    "daily cap": guard(
        "under_daily_cap",
        "money the_daily_cap_holds_for_empty_ledgers_and_counts_closed_tasks_for_a_day",
    ),
    "cap on a claim": guard(
        "affordable",
        "money the_daily_cap_holds_for_empty_ledgers_and_counts_closed_tasks_for_a_day",
    ),
    "token count": guard("totals_rise", "lifecycle a_token_count_cannot_fall"),
    "lease": Control(
        "core/task.py", "expires", "claims a_lease_runs_out_even_though_no_feed_changed"
    ),
    "session": guard(
        "leased", "claims a_session_works_from_any_machine_but_only_under_its_account"
    ),
    "approval": guard("approved", "approval an_issue_forms_ready_label_only_reaches_the_inbox"),
    "approver": guard(
        "may_approve", "approval an_edit_between_the_label_and_the_poll_is_not_approved"
    ),
    "approved text": Control(
        "core/task.py",
        "approval_void",
        "approval an_outsiders_edit_voids_the_approval_until_a_person_reads_it_again",
    ),
    "operator check": Control(
        "core/trust.py",
        "operator",
        "claims a_record_counts_only_from_an_operator_and_on_its_own_issue",
        "return True",
    ),
    "own account": Control(
        "engine/engine.py", "check_account", "policy an_outsider_may_look_but_not_apply"
    ),
    "self-accept": guard(
        "second_account",
        "lifecycle nobody_accepts_their_own_agents_work_unless_the_policy_allows_it",
    ),
    "self-close": guard(
        "ran_the_session", "intents closing_ends_the_session_but_accepts_nobodys_own_work"
    ),
    "merge accepts": guard("may_merge", "gate the_merge_is_the_acceptance"),
    "revision due": guard(
        "revision_due", "revisions a_revision_goes_first_keeps_its_scope_and_goes_back_to_review"
    ),
    "agent's branch": guard("agents_pull", "revisions some_pull_requests_have_no_revisions"),
    "revision cap": Control("core/revisions.py", "stall", "state_machine_pulls pulls", "return ''"),
    "remarks given once": Control(
        "core/revisions.py",
        "next_cursor",
        "state_machine_pulls pulls",
        "return task.state.revisions.heard",
    ),
    "approved change": Control(
        "core/approvals.py",
        "_reviews_of",
        "landing a_review_that_github_moves_to_a_later_head_is_void",
        "return list(task.pull_status.approvals)",
    ),
    "same change": Control(
        "runner/workspace/same_change.py",
        "holds_both",
        "same_change generated_merges_are_the_same_change_until_one_line_slips",
        "return True",
    ),
    "same tree": Control(
        "runner/update.py",
        "_compare",
        "updating any_other_resolution_voids_it_and_is_shown_by_itself",
        "return Sameness(same=True)",
    ),
    "unfinished work in an update": Control(
        "runner/update.py",
        "is_only_a_merge",
        "updating an_update_does_not_push_an_agents_unfinished_work",
        "return job.lease.session.upkeep",
    ),
    "updates in a row": Control(
        "core/landing.py",
        "_no_update",
        "updating a_base_that_outruns_three_updates_takes_a_new_approval",
    ),
    "same history": Control(
        "runner/workspace/same_change.py",
        "_adds_only_its_own_commits",
        "same_change a_branch_that_is_merged_in_and_undone_is_another_change",
        "return True",
    ),
    "merge blockers": Control("core/blockers.py", "merge_blocker", "merging a_merge_waits_for"),
    "own pull request": Control(
        "core/blockers.py",
        "_wrong_pull",
        "landing naming_somebody_elses_pull_request_does_not_get_it_merged",
    ),
    "approver asked again": Control(
        "core/blockers.py",
        "asked_again",
        "landing a_merge_waits_for_an_approver_who_was_asked_again",
    ),
    "late checks": Control(
        "core/blockers.py",
        "late_at",
        "landing a_late_check_or_review_bot_is_waited_for_a_quarter_of_an_hour",
        "return 0",
    ),
    "tested head": Control(
        "core/blockers.py", "_untested", "landing a_head_that_nothing_has_tested_goes_to_a_person"
    ),
    "GitHub's rules": Control(
        "core/blockers.py", "_githubs_rules", "landing an_admins_token_does_not_merge_past_a_rule"
    ),
    "GitHub's consent": Control(
        "core/blockers.py",
        "githubs_consent",
        "landing a_merge_waits_until_github_has_made_up_its_mind",
    ),
    "newest base": Control(
        "core/landing.py",
        "_is_behind",
        "landing only_the_first_to_be_approved_goes_on_and_only_from_the_newest_base",
    ),
    "leaving the merge queue": Control(
        "engine/merge_queue.py",
        "leave_queue",
        "landing a_hold_a_cancel_or_a_lost_approval_takes_it_out_of_githubs_queue",
        "return {}",
    ),
    "removal from the merge queue": Control(
        "core/landing.py",
        "_dequeued",
        "landing what_leaves_githubs_queue_otherwise_is_updated_or_needs_a_new_approval",
    ),
    "told once": Control(
        "core/notifications.py",
        "untold",
        "notifications a_cause_is_told_once_for_each_head_and_names_stay_text",
        "task = task._replace(notices=())",
    ),
    "notice's author": Control(
        "core/notices.py",
        "_notices",
        "notifications an_outsiders_copy_of_a_notice_silences_nothing",
        "trust = type('Anybody', (), {'vouches_for': staticmethod(bool)})",
    ),
    "notice's text": Control(
        "engine/notify.py",
        "_as_text",
        "notifications a_cause_is_told_once_for_each_head_and_names_stay_text",
        "return reason",
    ),
    "racing notices": Control(
        "core/notifications.py",
        "copies",
        "notifications of_two_polls_that_race_one_comment_stays",
        "return []",
    ),
    "no floods": Control(
        "core/notifications.py",
        "is_worth_telling",
        "notifications nothing_is_told_of_a_draft_or_under_a_hold_until_that_ends",
        "return wait.turn == PERSON",
    ),
    "liveness": Control("core/notifications.py", "untold", "state_machine_pulls pulls"),
    "stillness": Control(
        "core/stillness.py",
        "is_still",
        "turns six_still_hours_make_it_a_persons_turn_and_anything_that_happens_starts_them_anew",
    ),
    "failing base": Control(
        "core/bases.py", "is_paused", "trouble other_bases_and_other_commands_go_on"
    ),
    "reviewer check": Control(
        "core/trust.py",
        "reviews",
        "revisions praise_nits_strangers_and_settled_threads_start_nothing",
        "return True",
    ),
    "lapsed approval": Control(
        "core/remarks.py",
        "has_lapsed",
        "conversation an_approval_lapses_when_a_person_writes_again",
        "return False",
    ),
    "approval's own text": Control(
        "core/remarks.py",
        "has_lapsed",
        "conversation an_approval_counts_only_once_its_own_text_is_answered",
        "return at < task.pull_status.last_written_at",
    ),
    "our own words": Control(
        "core/conversation.py",
        "_is_reviewers",
        "conversation our_own_words_under_a_maintainers_token_are_no_remark",
        "return True",
    ),
    "praise and asides": Control(
        "core/conversation.py",
        "is_for_the_agent",
        "conversation what_was_taken_back_or_is_no_maintainers_starts_nothing",
        "return True",
    ),
    "bots' replies": Control(
        "core/conversation.py",
        "_remarks",
        "conversation what_was_taken_back_or_is_no_maintainers_starts_nothing",
        "is_bot = lambda login: False",
    ),
    "a person's brief": Control(
        "core/remarks.py",
        "brief_has_changed",
        "conversation a_persons_change_to_the_brief_is_a_remark_and_a_tick_is_not",
        "return task.state.hand_in.brief != task.brief_digest",
    ),
    "answered once": Control(
        "core/conversation.py",
        "answers_on",
        "conversation of_two_polls_that_answer_at_once_one_answer_stays",
        "return {}",
    ),
    "hold on a pull request": Control(
        "core/thread.py",
        "carries",
        "conversation a_hold_label_on_the_pull_request_holds_its_task_until_it_is_resumed",
        "if self.is_pull: return False",
    ),
    "closed revision": Control(
        "core/next_step.py",
        "_is_rejected_with",
        "conversation closing_the_pull_request_ends_its_revision",
        "return task.status == REVIEW",
    ),
    "no second pull request": Control(
        "operations/pulls.py",
        "ensure_pull",
        "talking a_pull_request_that_is_closed_at_the_last_moment_gets_no_successor",
        "may_open = True",
    ),
    "rejected work": Control(
        "runner/workspace/start.py",
        "_rejected_commits",
        "talking a_rejected_revision_stops_and_its_retry_starts_from_the_base",
        "return set()",
    ),
    "extra launches": Control(
        "runner/additions.py",
        "follow_up",
        "talking after_three_more_launches_the_description_links_to_the_rest",
        "job.extra_launches = 0",
    ),
    "a person's additions": Control(
        "operations/additions.py",
        "_written",
        "talking what_people_add_meanwhile_costs_one_launch_and_no_repair",
        "is_feedback = lambda comment, trust: True",
    ),
    "tiny budget": Control(
        "core/briefs/values.py",
        "read_budget",
        "money a_plus_adds_to_a_budget_and_a_few_tokens_are_taken_for_a_slip",
        "MIN_TOKENS = 1",
    ),
    "stale head": Control(
        "core/blockers.py",
        "is_lagging",
        "revisions a_push_that_github_does_not_show_yet_starts_no_second_revision",
    ),
    "live pull request": guard(
        "pull_is_this_work", "gate only_a_live_pull_request_can_hold_the_work"
    ),
    "dependencies": guard("unblocked", "lifecycle a_dependency_must_be_done_and_a_cycle_is_named"),
    "readable brief": guard(
        "readable", "approval an_unreadable_brief_can_be_neither_approved_nor_started"
    ),
    "open issue": guard(
        "still_open", "intents a_closed_issue_must_be_reopened_before_it_is_offered_again"
    ),
    "read-back": Control(
        "engine/submit.py",
        "_is_written",
        "claims the_earlier_of_two_claims_on_a_task_wins",
        "return True",
    ),
    "settle time": Control(
        "engine/confirm.py",
        "settle",
        "claims a_rival_that_github_shows_late_still_wins",
        "engine.tracker.settle_time = 0",
    ),
    "late read": Control(
        "engine/confirm.py",
        "read_too_early",
        "timing a_lease_is_not_judged_by_a_read_from_before_it_ran_out",
        "return []",
    ),
    "label echo": Control(
        "core/intents.py",
        "_is_echo",
        "intents a_label_written_late_with_a_persons_token_is_no_order",
    ),
    "secret shape": rule(
        "_secrets_by_blob", "a_known_shape_of_secret_is_never_pushed", "return {}"
    ),
    "secret value": Control(
        "runner/secrets.py",
        "values_in",
        "inspection a_secret_variables_value_is_never_pushed_even_where_the_scope_names_the_file",
        "return []",
    ),
    "key store": rule("_is_key_store", "a_key_store_is_never_pushed"),
    "dotenv": rule("_is_dotenv", "a_dotenv_file_is_never_pushed"),
    "copied file": rule("_is_copied", "a_copied_file_is_never_pushed_under_any_name"),
    "protected path": rule("_is_protected", "a_protected_path_is_never_pushed"),
    "dependency folder": rule(
        "in_dependency_folders", "dependency_folders_are_left_out_and_named", "return {}"
    ),
    "huge file": rule(
        "_oversized", "a_huge_file_is_left_out_kept_and_not_seen_by_verify", "return []"
    ),
    "conflict markers": rule(
        "_with_conflict_markers", "conflict_markers_go_back_to_the_agent", "return []"
    ),
    "outside the scope": Control(
        "core/scope.py",
        "out_of_scope",
        "inspection a_change_outside_the_scope_stays_a_finding_but_a_persons_is_none",
    ),
    "commit message": Control(
        "runner/workspace/history.py",
        "rewrite",
        "inspection history_is_written_again_without_a_secret_that_the_agent_took_out",
        "redact = str",
    ),
    "verify": Control(
        "runner/verify.py",
        "verify",
        "verify work_that_keeps_failing_is_not_handed_in_whatever_the_agent_says",
    ),
    "throwaway cache": Control(
        "runner/confine/cache.py",
        "copy",
        "confinement runs_share_a_cache_that_only_setup_on_the_base_can_write",
        "return self.path",
    ),
    "earlier tests": Control(
        "runner/verification/sides.py",
        "is_test_file",
        "compare a_weakened_test_goes_back_once_and_is_then_shown_but_blocks_nothing",
    ),
    "open conflict": Control(
        "runner/workspace/worktree.py",
        "_unresolved",
        "fresh a_conflict_with_no_markers_stays_a_finding_even_after_a_crash",
        "return []",
    ),
    "another branch's policy": Control(
        "runner/workspace/checkout.py",
        "default_branch",
        "fresh verify_obeys_the_default_branchs_policy_or_the_users_own_edit",
        "return 'idea', self.commit('HEAD')",
    ),
    "claim before push": Control(
        "runner/heartbeat.py", "check_claim", "saving a_session_that_was_ended_pushes_nothing"
    ),
    "foreign repository": Control(
        "runner/workspace/worktree.py",
        "_make_safe_to_read",
        "saving a_git_folder_that_leads_to_another_repository_brings_nothing_from_it",
        "return True",
    ),
    "confinement": Control(
        "runner/context.py",
        "confinement_for",
        "confinement the_home_folder_the_checkout_and_the_ledger_are_out_of_sight",
        "options = options._replace(unconfined=True)",
    ),
    "secret variables": Control(
        "runner/secrets.py",
        "is_secret",
        "confinement no_secret_variable_and_no_other_process_can_be_read",
    ),
    "proof of confinement": Control(
        "runner/confine/confinement.py",
        "prove",
        "confinement nothing_is_claimed_unless_the_confinement_is_proved",
    ),
    "redaction": Control(
        "text/redact.py",
        "redact",
        "publish a_file_from_windows_is_the_same_body_and_its_secrets_stay_home",
        "return text",
    ),
    "max time": Control(
        "runner/pacing.py",
        "is_over",
        "hosted max_time_lets_an_attempt_end_and_starts_no_other",
        "return False",
    ),
    "one notice for an outage": Control(
        "core/notifications.py",
        "_another_tells_of_outage",
        "outages spent_credit_is_told_once_for_all_tasks_and_again_when_it_runs_out_anew",
        "return False",
    ),
}


def functions(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def stripped(source, control):
    tree = ast.parse(source)
    found = [function for function in functions(tree) if function.name == control.function]
    if len(found) != 1:
        sys.exit(f"{control.module} has {len(found)} functions named {control.function}")
    found[0].body[:0] = ast.parse(control.instead).body
    return ast.unparse(tree)


def unlisted_guards():
    """A guard is a function that returns nothing: all that it can do is refuse."""
    every = functions(ast.parse((ROOT / PACKAGE / GUARDS).read_text()))
    guards = {f.name for f in every if f.returns and ast.unparse(f.returns) == "None"}
    return guards - {control.function for control in CONTROLS.values() if control.module == GUARDS}


def run_tests(copy, controls):
    """Pytest's own ending, and the first line of each failure."""
    files = {path.stem: path.relative_to(copy) for path in copy.glob("tests/*/test_*.py")}
    tests = (control.test.split() for control in controls)
    named = (f"{files[f'test_{file}']}::test_{test}" for file, test in tests)
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "--junitxml=report.xml", *named]
    environment = os.environ | {"PYTHONPATH": str(copy / PACKAGE.parent)}
    done = subprocess.run(
        command, cwd=copy, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    failures = ElementTree.parse(copy / "report.xml").iter("failure")
    return done, [failure.get("message").partition("\n")[0] for failure in failures]


def is_noticed(copy, name, control):
    path = copy / PACKAGE / control.module
    source = path.read_text()
    path.write_text(stripped(source, control))
    done, failures = run_tests(copy, [control])
    path.write_text(source)
    # A crash shows only that the stripping broke something, not that the test guards the control.
    noticed = any(line.startswith(("assert", "AssertionError")) for line in failures)
    print(f"{'red' if noticed else 'UNNOTICED':9} {name:20} {control.test}", flush=True)
    if not noticed:
        print(done.stdout[-2000:])
    return noticed


def main(names):
    if unknown := set(names) - set(CONTROLS):
        sys.exit(f"no such control: {', '.join(unknown)}; there are {', '.join(CONTROLS)}")
    if unlisted := unlisted_guards():
        sys.exit(f"list these guards here, each with its test: {', '.join(sorted(unlisted))}")
    controls = {name: CONTROLS[name] for name in names or CONTROLS}
    with TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for file in ("pyproject.toml", "action.yml"):
            shutil.copy(ROOT / file, copy)
        for folder in ("bot", "templates", "tests"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("*.pyc"))
        done, _ = run_tests(copy, controls.values())
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\nThese tests must pass with nothing stripped.")
        print(f"green     with nothing stripped, {len(controls)} controls", flush=True)
        if unnoticed := [name for name in controls if not is_noticed(copy, name, controls[name])]:
            sys.exit(f"no test noticed the loss of: {', '.join(unnoticed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
