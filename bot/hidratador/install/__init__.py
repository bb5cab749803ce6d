"""`setup`: the workflow, the issue form, the policy and the labels that a repository needs."""

from hidratador.install.steps import setup

__all__ = ["setup"]
