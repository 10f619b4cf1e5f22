"""One turn of a real host, as a program: it moves itself into a new network namespace."""

import json
import sys

import drive

drive.isolate()
trust, job = json.load(sys.stdin)
if trust and job["host"] == "codex":
    drive.trust_codex_hooks(job["binary"], job["home"], job["project"])
json.dump(drive.drive(**job), sys.stdout)
