"""What a branch demands of a merge."""

from dataclasses import dataclass

METHODS = ("merge", "squash", "rebase")
BEHIND = "The head branch is not up to date with the base branch."


@dataclass(frozen=True)
class Rules:
    checks: tuple = ()  # the names of those that must have passed
    strict: bool = False  # the head must hold the base's newest commit
    approvals: int = 0
    resolve_threads: bool = False
    signatures: bool = False  # no commit here is signed
    linear: bool = False
    methods: tuple = METHODS
    queue: bool = False
    classic: bool = False  # branch protection, which is in no list of rules

    def unmet(self, pull):
        last = {r.author: r.state for r in pull.reviews if r.state != "COMMENTED"}
        writers = [state for who, state in last.items() if pull.repo.allows(who, "write")]
        passed = {job.name for job in pull.commit.jobs if job.state == "success"}
        unresolved = any(not thread.resolved for thread in pull.threads)
        demands = {
            BEHIND: self.strict and not self.queue and pull.behind,
            "Approving reviews are required.": writers.count("APPROVED") < self.approvals,
            "A required status check is expected.": not passed.issuperset(self.checks),
            "A conversation must be resolved.": self.resolve_threads and unresolved,
            "Commits must have verified signatures.": self.signatures,
        }
        return [words for words, unmet in demands.items() if unmet]

    def as_ruleset(self):
        reviews = {"type": "pull_request", "parameters": {"allowed_merge_methods": self.methods}}
        kinds = {
            "required_signatures": self.signatures,
            "required_linear_history": self.linear,
            "merge_queue": self.queue,
        }
        return [] if self.classic else [reviews, *({"type": k} for k in kinds if kinds[k])]

    def as_protection(self):
        signatures = dict.fromkeys(
            ("requiresSignatures", "requiresCommitSignatures"), self.signatures
        )
        return signatures | {"requiresLinearHistory": self.linear} if self.classic else None
