"""`zip`, whose `-x` takes all the words after it."""

from handrail.shell.call import Call


def read(call: Call) -> None:
    if "--" in call.roles:
        call.roles["exclude"] = call.roles["--"]
