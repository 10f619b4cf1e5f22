"""Handrail's public API for plugins.

Names load on first use, so that `handrail --help` and the relay's launcher import no engine.
"""

TYPE_CHECKING = False  # Importing `typing` for this would slow every `handrail hook`.
if TYPE_CHECKING:
    from handrail.config import PluginSettings as PluginSettings
    from handrail.config import Policy as Policy
    from handrail.effects import UNKNOWN as UNKNOWN
    from handrail.effects import Command as Command
    from handrail.effects import Effects as Effects
    from handrail.effects import FileChange as FileChange
    from handrail.effects import FileRead as FileRead
    from handrail.errors import HandrailError as HandrailError
    from handrail.events import Event as Event
    from handrail.events import InstructionsLoaded as InstructionsLoaded
    from handrail.events import PostToolUse as PostToolUse
    from handrail.events import PreCompact as PreCompact
    from handrail.events import PreToolUse as PreToolUse
    from handrail.events import SessionStart as SessionStart
    from handrail.events import Stop as Stop
    from handrail.events import ToolEvent as ToolEvent
    from handrail.events import UserPromptSubmit as UserPromptSubmit
    from handrail.findings import Finding as Finding
    from handrail.findings import Verdict as Verdict
    from handrail.findings import ask as ask
    from handrail.findings import deny as deny
    from handrail.findings import note as note
    from handrail.findings import notice as notice
    from handrail.findings import withhold as withhold
    from handrail.hookspecs import hookimpl as hookimpl
    from handrail.masking import mask as mask
    from handrail.patterns import CommandPattern as CommandPattern
    from handrail.patterns import PathPatterns as PathPatterns
    from handrail.places import Places as Places
    from handrail.places import shipped as shipped
    from handrail.state import State as State

__version__ = "0.1.0"

_PUBLIC = {
    "config": "PluginSettings Policy",
    "effects": "UNKNOWN Command Effects FileChange FileRead",
    "errors": "HandrailError",
    "events": "Event InstructionsLoaded PostToolUse PreCompact PreToolUse SessionStart Stop "
    "ToolEvent UserPromptSubmit",
    "findings": "Finding Verdict ask deny note notice withhold",
    "hookspecs": "hookimpl",
    "masking": "mask",
    "patterns": "CommandPattern PathPatterns",
    "places": "Places shipped",
    "state": "State",
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULE_OF:
            raise AttributeError(f"module 'handrail' has no attribute {name!r}")
        return getattr(import_module(f"handrail.{_MODULE_OF[name]}"), name)
