"""Plans an install and an activation as one transaction, so that one rollback undoes both."""

from handrail.places import HOSTS, Host, Places
from handrail.release.activate import add_hooks, hook_file, recorded_hook_files
from handrail.release.hookfiles import has_ours, parse_settings
from handrail.release.install import plan_install
from handrail.release.plan import Plan
from handrail.release.store import Release


def plan_setup(places: Places, release: Release, hosts: tuple[Host, ...] = HOSTS) -> Plan:
    """Projects that were activated move to the new release too."""
    plan = plan_install(places, release, hosts)
    plan.action = "setup"
    for host in hosts:
        add_hooks(plan, hook_file(places, host), release)
    for file in recorded_hook_files(plan.receipt.targets):
        if file.scope == "project" and file.host in hosts:
            settings = parse_settings(file.path, plan.text(file.path))
            if has_ours(settings.get("hooks", {})):
                add_hooks(plan, file, release)
    return plan
