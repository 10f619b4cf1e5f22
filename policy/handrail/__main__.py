"""Entry point of the `handrail` command and of `python -m handrail`."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:  # The hook path loads no command-line library.
        from handrail.relay import exec_relay

        exec_relay(sys.argv[2:])

    from handrail.cli.main import handrail

    handrail(prog_name="handrail")


if __name__ == "__main__":
    main()
