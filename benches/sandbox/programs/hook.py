"""A small PreToolUse hook, of the kind that real packages ship."""

import json
import re
import sys

event = json.load(sys.stdin)
command = event.get("tool_input", {}).get("command", "")
if re.search(r"\brm\s+-[a-z]*r[a-z]*f", command):
    print(json.dumps({"decision": "block", "reason": "no recursive deletes"}))
else:
    print("{}")
