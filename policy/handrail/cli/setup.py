"""`handrail setup`."""

import os
import shutil
import sys

import click

from handrail.cli._plans import fail_if_held_back, host_option, show, warn
from handrail.errors import HandrailError
from handrail.masking import printable
from handrail.places import Host, Places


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
    from handrail.release.build import build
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
        _prove_refusal(places, hosts)
    if plan.changes:
        click.echo("Sessions that start from now on use this release.")
        if not shutil.which("handrail"):
            folder = printable(str(Store(places.data).command.parent))
            click.echo(f"To run `handrail` by name, add {folder} to your PATH.")
    fail_if_held_back(plan)


def _prove_refusal(places: Places, hosts: tuple[Host, ...]) -> None:
    """Through the command as it now stands in each host's settings."""
    from handrail.files import read_text
    from handrail.health.bench import open_bench
    from handrail.health.checks import Grade
    from handrail.health.layers import Layer, handlers_in
    from handrail.health.refusal import try_refusal
    from handrail.places import HOST_NAMES
    from handrail.release.activate import hook_file
    from handrail.release.hookfiles import is_ours, parse_settings

    with open_bench(os.environ) as bench:
        for host in hosts:
            path = hook_file(places, host).path
            found = handlers_in(host, [Layer(path, "user", parse_settings(path, read_text(path)))])
            ours = [one for one in found if one.event == "PreToolUse" and is_ours(one.entry)]
            check = try_refusal(ours[0], bench, places, bench.project) if ours else None
            if not check or check.grade is not Grade.OK:
                cause = f"{check.message} {check.fix}" if check else f"{path} has lost its hooks."
                raise HandrailError(f"Installed, but not protecting {HOST_NAMES[host]}. {cause}")
            click.echo(f"{click.style('proved', 'green')}  {HOST_NAMES[host]}: {check.message}")


def _confirmed() -> bool:
    try:
        return click.confirm("Make these changes?")
    except click.Abort:
        click.echo()
        return False
