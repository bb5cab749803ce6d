"""What a board has said of people's access. An estimate has no `asked_at`."""

from collections.abc import Iterable, Mapping

from hidratador.core.trust import Role, Trust
from hidratador.ledger.mirror import Mirror


def trust(mirror: Mirror) -> Trust:
    sql = "SELECT login, role FROM people WHERE board = ? AND (role OR was_operator)"
    known = dict(mirror.ledger.rows(sql, mirror.board))
    return Trust(known, {login for login, role in known.items() if not role}, mirror.policy)


def not_asked_since(mirror: Mirror, logins: Iterable[str], since: int) -> set[str]:
    sql = "SELECT 1 FROM people WHERE board = ? AND login = ? AND asked_at >= ?"
    return {login for login in logins if not mirror.ledger.rows(sql, mirror.board, login, since)}


def estimated(mirror: Mirror) -> set[str]:
    sql = "SELECT login FROM people WHERE board = ? AND asked_at IS NULL"
    return set(mirror.ledger.column(sql, mirror.board))


def remember(mirror: Mirror, answers: Mapping[str, Role], certain: bool) -> bool:
    """True if someone's standing changed. An estimate never replaces an answer."""
    changed = False
    for login, role in answers.items():
        sql = "SELECT role, was_operator, asked_at FROM people WHERE board = ? AND login = ?"
        known = mirror.ledger.rows(sql, mirror.board, login)
        before, was_operator, asked_at = known[0] if known else (role, False, None)
        if certain or (asked_at is None and (role or not known)):
            changed |= before != role
            mirror.ledger.rows(
                "REPLACE INTO people VALUES (?, ?, ?, ?, ?)",
                *(mirror.board, login, role, was_operator or bool(role and certain)),
                mirror.now if certain else None,
            )
    return changed
