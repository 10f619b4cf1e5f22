"""`handrail build`."""

import click

from handrail.cli._plans import warn
from handrail.places import Places


@click.command("build")
def command() -> None:
    """Render the source tree into a release, point `current` at it, and print its id.

    The hosts see nothing of it until `handrail install` and `handrail activate`.
    """
    from handrail.release.build import build
    from handrail.release.store import Store
    from handrail.release.transaction import exclusive

    places = Places.from_env()
    with exclusive(places, warn):
        release = build(places)
        Store(places.data).make_current(release)
    click.echo(release.id)
