"""What a board has said of people's access. An estimate has no `asked_at`."""

from collections.abc import Container, Iterable, Mapping

from hidratador.core.trust import Role, Trust
from hidratador.ledger.mirror import Mirror


def trust(mirror: Mirror) -> Trust:
    sql = "SELECT login, role FROM people WHERE board = ? AND role"
    return Trust(dict(mirror.ledger.rows(sql, mirror.board)), mirror.policy)


def not_asked_since(mirror: Mirror, logins: Iterable[str], since: int, by_name: bool) -> set[str]:
    """With `by_name`, having been missing from a list is no answer."""
    sql = "SELECT 1 FROM people WHERE board = ? AND login = ? AND asked_at >= ?"
    if by_name:
        sql += " AND (role OR by_name)"
    return {login for login in logins if not mirror.ledger.rows(sql, mirror.board, login, since)}


def estimated(mirror: Mirror) -> tuple[set[str], set[str]]:
    """Those whose access matters, and bystanders."""
    sql = "SELECT login FROM people WHERE board = ? AND asked_at IS NULL AND by_name = ?"
    participants, others = (set(mirror.ledger.column(sql, mirror.board, flag)) for flag in (1, 0))
    return participants, others


def remember(
    mirror: Mirror, answers: Mapping[str, Role], certain: bool, by_name: Container[str] = ()
) -> bool:
    """True if someone's role changed. An estimate never replaces an answer."""
    changed = False
    for login, role in answers.items():
        sql = "SELECT role, asked_at, by_name FROM people WHERE board = ? AND login = ?"
        known = mirror.ledger.rows(sql, mirror.board, login)
        before, asked_at, named = known[0] if known else (role, None, False)
        if certain or asked_at is None:
            now = role if certain else max(role, before)
            changed |= before != now
            mirror.ledger.rows(
                "REPLACE INTO people VALUES (?, ?, ?, ?, ?)",
                *(mirror.board, login, now, login in by_name or (named and not certain)),
                mirror.now if certain else None,
            )
    return changed
