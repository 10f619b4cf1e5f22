"""Reads shell text as effects, without running any of it."""

import shlex
from collections.abc import Mapping

from handrail.effects import Command, Effects


def analyse(text: str, cwd: str, env: Mapping[str, str]) -> Effects:
    return Effects(commands=(Command(tuple(shlex.split(text)), text, cwd),))
