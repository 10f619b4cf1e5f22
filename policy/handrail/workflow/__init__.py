"""The launcher, campaigns and fleets. The hook path imports none of this."""
