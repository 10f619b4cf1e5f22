"""Started by relay.sh with `python -I`. Runs the Handrail that this file came with."""

import os
import site
import sys

# In a wheel this is handrail/shipped/hooks/launch.py. Its folder of packages may be one that
# -I or -S leaves out: a `pip install --user`, or a release's runtime.
_above = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
if os.path.basename(_above) == "shipped":
    _packages = os.path.dirname(os.path.dirname(_above))
    if _packages not in sys.path:
        sys.path.insert(0, _packages)
        if not sys.flags.no_site:
            site.addsitedir(_packages)
else:
    sys.path.insert(0, os.path.join(_above, "policy"))  # A checkout.

from handrail.resident.launch import main  # noqa: E402

main(*sys.argv[1:])
