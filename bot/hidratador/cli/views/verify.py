"""`verify` for a person: each command, then what the commit did to the tests."""

from rich.console import Console

from hidratador.cli.views import pull_facts, terminal
from hidratador.cli.views.terminal import QUIET, text
from hidratador.core.codec import JSON


def show(result: JSON) -> None:
    console = Console()
    for each in result.get("commands", ()):
        mark = text("✓ ", "green") if each["ok"] else text("✗ ", "red")
        console.print(mark + text(each["command"]) + text(f"  {each['seconds']:.1f} s", QUIET))
    for warning in result.get("warnings", ()):
        console.print(text(warning, "yellow"))
    if not result["ok"]:
        terminal.show({key: result[key] for key in ("ok", "command", "kind", "error", "hint")})
        return
    verified, base = result["verified"][:7], result["base"][:7]
    console.print(text(f"\nVerified {verified} in a fresh checkout.", "bold green"))
    if verified == base:
        console.print(text("It is a part of the base, so there is nothing to compare.", QUIET))
        return
    console.print(text(f"Compared with {base}: ") + pull_facts.tests(result))
    if result["deleted_tests"]:
        console.print(text(f"Deleted or moved: {', '.join(result['deleted_tests'])}", "yellow"))
    if result["earlier_output"]:
        console.print(text(f"\nRead the edits to {', '.join(result['test_side'])}.", "bold"))
        console.print(text(result["earlier_output"], QUIET))
