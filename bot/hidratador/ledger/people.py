"""What a board has said of people's access. An estimate has no `asked_at`."""

from collections.abc import Iterable, Mapping

from hidratador.core.trust import Trust
from hidratador.ledger.mirror import Mirror


def trust(mirror: Mirror) -> Trust:
    sql = "SELECT login, operator FROM people WHERE board = ? AND (operator OR was_operator)"
    known = dict(mirror.ledger.rows(sql, mirror.board))
    operators = {login for login, operator in known.items() if operator}
    return Trust(operators, known.keys() - operators, mirror.policy.trusted_bots)


def not_asked_since(mirror: Mirror, logins: Iterable[str], since: int) -> set[str]:
    sql = "SELECT 1 FROM people WHERE board = ? AND login = ? AND asked_at >= ?"
    return {login for login in logins if not mirror.ledger.rows(sql, mirror.board, login, since)}


def estimated(mirror: Mirror) -> set[str]:
    sql = "SELECT login FROM people WHERE board = ? AND asked_at IS NULL"
    return set(mirror.ledger.column(sql, mirror.board))


def remember(mirror: Mirror, answers: Mapping[str, bool], certain: bool) -> bool:
    """True if someone's standing changed. An estimate never replaces an answer."""
    changed = False
    for login, operator in answers.items():
        sql = "SELECT operator, was_operator, asked_at FROM people WHERE board = ? AND login = ?"
        known = mirror.ledger.rows(sql, mirror.board, login)
        before, was_operator, asked_at = known[0] if known else (operator, False, None)
        if certain or (asked_at is None and (operator or not known)):
            changed |= bool(before) != operator
            mirror.ledger.rows(
                "REPLACE INTO people VALUES (?, ?, ?, ?, ?)",
                *(mirror.board, login, operator, was_operator or (operator and certain)),
                mirror.now if certain else None,
            )
    return changed
