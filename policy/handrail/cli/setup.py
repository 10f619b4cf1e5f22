"""`handrail setup`."""

import shutil
import sys

import click

from handrail.cli._plans import fail_if_held_back, host_option, show, warn
from handrail.masking import printable
from handrail.places import Host, Places

_NAMES = {"claude": "Claude Code", "codex": "Codex"}


@click.command("setup")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--diff", "diffs", is_flag=True, help="Show each change in full.")
@host_option
def command(yes: bool, diffs: bool, hosts: tuple[Host, ...]) -> None:
    """Build, install and activate in one go, after showing the plan.

    It ends by proving that the installed hooks refuse a call. Run it again after each change
    to the source tree, and after an upgrade. `handrail rollback` undoes it.
    """
    from handrail.release import transaction
    from handrail.release.activate import hook_file
    from handrail.release.build import build
    from handrail.release.proof import prove_refusal
    from handrail.release.report import shown
    from handrail.release.setup import plan_setup
    from handrail.release.store import SHORT, Store

    places = Places.from_env()
    with transaction.exclusive(places, warn):
        release = build(places)
        origin = shown(places.source, places.home) if release.manifest.sources else None
        click.echo(f"Release {release.id[:SHORT]}, from {origin or 'the built-in policy'}.")
        plan = plan_setup(places, release, hosts)
        show(plan, diffs=diffs)
        if plan.changes and not (yes or _confirmed()):
            warn("Nothing was installed. To go ahead without a question, add --yes.")
            sys.exit(1)
        transaction.apply(plan)
        refused = prove_refusal(hook_file(places, host) for host in hosts)
    for file, probe in refused.items():
        click.echo(f"{click.style('proved', 'green')}  {_NAMES[file.host]}'s hook stops `{probe}`")
    if plan.changes:
        click.echo("Sessions that start from now on use this release.")
        if not shutil.which("handrail"):
            folder = printable(str(Store(places.data).command.parent))
            click.echo(f"To run `handrail` by name, add {folder} to your PATH.")
    fail_if_held_back(plan)


def _confirmed() -> bool:
    try:
        return click.confirm("Make these changes?")
    except click.Abort:
        click.echo()
        return False
