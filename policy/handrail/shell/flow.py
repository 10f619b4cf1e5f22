"""Follows a shell's control flow, taking every way that it may go."""

from collections.abc import Callable, Iterable
from functools import partial

from handrail.effects import UNKNOWN
from handrail.shell import and_or, commands, expansion, globs, loops, redirects
from handrail.shell.parameters import stored_name
from handrail.shell.parser import parse, statements
from handrail.shell.status import Jump, Status
from handrail.shell.syntax import (
    MAX_DEPTH,
    NOTHING,
    SUBSTITUTION,
    TOO_DEEP,
    Case,
    Chain,
    Function,
    If,
    Node,
    Redirected,
    Simple,
    Source,
)
from handrail.shell.trace import TOO_MUCH, Trace
from handrail.shell.variables import CWD, Variables

Step = Callable[[], Status]
_NO_SOURCE = Source()


class Shell:
    """One shell process. Its subshells share it, and undo their changes."""

    def __init__(self, trace: Trace, variables: Variables) -> None:
        self.trace, self.variables = trace, variables
        self.source = _NO_SOURCE
        self.remote = False
        self.script: str | None = None
        self.stdin: str | None = None
        self.output: list[str] = []
        self.jump: Jump | None = None
        self.functions: list[tuple[Node, Source, str | None]] = []
        self.calls: list[str] = []
        self.locals: list[set[str]] = []
        self.traps: list[tuple[str, str | None]] = []
        self.loops = 0
        self.guessed = {SUBSTITUTION}
        """Variables that hold a program's output, which is likely but not certain."""
        self.stranded: str | None = None
        """Where the shell still is if its last `cd` failed."""

    @property
    def cwd(self) -> str:
        return self.variables.text(CWD)

    def option(self, name: str) -> bool:
        return self.variables.get("-" + name) == ("on",)

    def is_guess(self, words: str) -> bool:
        """No branch is ruled out by the value of such words."""
        return not self.guessed.isdisjoint(self.source.names(words))

    def give_up(self, problem: str) -> None:
        if self.script is None:
            self.trace.unreadable = self.trace.unreadable or problem

    def can_repeat(self) -> bool:
        if self.trace.steps <= 0:
            self.give_up(TOO_MUCH)
        return self.trace.steps > 0

    def can_nest(self) -> bool:
        if self.trace.depth >= MAX_DEPTH:
            self.give_up(TOO_DEEP)
        return self.trace.depth < MAX_DEPTH

    def run_text(self, text: str) -> Status:
        node, source = parse(text)
        self.trace.steps -= (len(text) >> 7) + (source.size >> 6)
        return self.run_parsed(node, source)

    def run_parsed(self, node: Node, source: Source) -> Status:
        outer, self.source = self.source, source
        status = (
            self.nested(node) if outer is not _NO_SOURCE or self.trace.depth else self.run(node)
        )
        self.source = outer
        if source.problem:
            self.give_up(source.problem)
        return status

    def finish(self) -> None:
        """Run the traps, now that their variables have their last values."""
        traps, self.traps, outer = dict.fromkeys(self.traps), [], self.script
        for text, self.script in traps:
            self.jump = None
            self.run_text(text)
        self.script = outer

    def substitute(self, skeleton: str, stdin: str | None) -> str:
        node = statements(skeleton, self.source)
        if isinstance(node, Simple) and not node.words:  # `$(<file)`
            node = node._replace(words=["cat"] * len(node.redirects[:1]))
        return self.subshell(partial(self.nested, node), stdin)

    def subshell(self, step: Step, stdin: str | None) -> str:
        """Run `step` apart, and return its output."""
        outer = self.stdin, self.output, self.jump, self.stranded
        self.stdin, self.output = stdin, []
        mark, traps, self.traps = self.variables.mark(), self.traps, []
        step()
        if self.traps:
            self.finish()
        self.traps = traps
        self.variables.undo(mark)
        output = "".join(self.output)
        self.stdin, self.output, self.jump, self.stranded = outer
        return output

    def nested(self, node: Node) -> Status:
        if not self.can_nest():
            return Status.UNSURE
        self.trace.depth += 1
        status = self.run(node)
        self.trace.depth -= 1
        return status

    def run(self, node: Node) -> Status:
        if self.script is not None and self.trace.script_steps <= 0:
            return Status.UNSURE
        if isinstance(node, Simple):
            if self.variables.forked:
                return self.in_each_world([node], partial(commands.run, self, node), CWD)
            return commands.run(self, node)
        if isinstance(node, Chain):
            return self.chain(node)
        if isinstance(node, If):
            tests = [test for test, _ in node.arms]
            return self.in_each_world(tests, partial(self.conditional, node))
        if isinstance(node, Redirected):
            return redirects.around(self, node.redirects, partial(self.run, node.body))
        if isinstance(node, Function):
            self.define(node.name, node.body, self.source)
        elif isinstance(node, Case):
            self.in_each_world([Simple(node.subject, [], [])], partial(self.case, node))
        else:
            head = Simple(" ".join(node.words or ()), [], [])
            self.in_each_world([head], partial(loops.run, self, node))
        return Status.UNSURE

    def define(self, name: str, body: Node, source: Source) -> None:
        self.variables.set(name + "()", str(len(self.functions)))
        self.functions.append((body, source, self.script))

    def either(self, steps: Iterable[Step]) -> Status:
        """Run each of `steps` from the present state, and go on from where any of them ends."""
        outer, ends, statuses, outputs = self.output, [], set(), []
        jumps: set[Jump | None] = set()
        for step in steps:
            mark, self.output, self.jump = self.variables.mark(), [], None
            statuses.add(step())
            changes = self.variables.undo(mark)
            jumps.add(self.jump)
            if self.jump is not Jump.EXIT:
                ends.append(changes)
            outputs.append("".join(self.output))
        self.variables.merge(ends)
        self.output, self.jump = outer, jumps.pop() if len(jumps) == 1 else None
        outer.append(self.trace.origins.one_of(outputs))
        return statuses.pop() if len(statuses) == 1 else Status.UNSURE

    def in_each_world(self, nodes: list[Node], step: Step, *also: str) -> Status:
        """Run `step` once for each value of the variables that `nodes` mention."""
        if not self.variables.forked:
            return step()
        words = [node.text for node in nodes if isinstance(node, Simple)]
        names = {*also, *map(stored_name, self.source.names(" ".join(words)))}
        worlds = list(self.variables.worlds(names))
        if not worlds or not self.can_repeat():
            return step()

        def within(world: dict[str, tuple[str, ...]]) -> Status:
            for name, value in world.items():
                self.variables.set(name, *value)
            return step()

        return self.either([partial(within, world) for world in worlds])

    def chain(self, node: Chain) -> Status:
        status = Status.UNSURE
        if node.kind == ";":
            for item in node.items:
                status = self.run(item)
                if self.jump:
                    break
                if status is Status.LOST and isinstance(item, Simple):
                    self.stay()
        elif node.kind == "|":
            text = self.stdin
            for stage in node.items:
                text = self.subshell(partial(self.run, stage), text)
            self.output.append(text or "")
        elif node.kind == "&&":
            tests = [item for item in node.items[:-1] if commands.is_test(item)]
            status = self.in_each_world(tests, partial(and_or.run, self, node))
        elif node.kind == "{":
            self.run(node.items[0])  # Its status is left open: a `!` before it has been dropped.
        elif node.kind == "!":
            status = self.run(node.items[0]).negated()
        else:
            inside = self.nested if node.kind == "(" else self.run
            self.output.append(self.subshell(partial(inside, node.items[0]), self.stdin))
        return status

    def stay(self) -> None:
        """A `cd` to a missing folder, with nothing to stop the shell from going on where it was."""
        if self.stranded and not self.option("errexit"):
            self.variables.merge([{}, {CWD: ((self.stranded,),)}])

    def conditional(self, node: If) -> Status:
        steps: list[Step] = []
        for test, body in node.arms:
            status = self.nested(test)
            if status is not Status.FALSE:
                steps.append(partial(self.nested, body))
            if status is Status.TRUE:
                break
        else:
            steps.append(partial(self.nested, node.otherwise))
        self.either(steps)
        return Status.UNSURE

    def case(self, node: Case) -> Status:
        subject = expansion.text(self, node.subject)
        if self.is_guess(node.subject):
            subject = UNKNOWN
        steps: list[Step] = []
        falling = False
        for words, body, falls in node.arms:
            found = [
                None if "{" in word else globs.matches(subject, expansion.pattern(self, word))
                for word in words
            ]
            if falling or True in found or None in found:
                steps.append(partial(self.nested, body))
                falling = falls
            if True in found and not falls:
                break
        else:
            steps.append(partial(self.run, NOTHING))
        return self.either(steps)
