"""The formats in which the findings of `check` and `diff` can be written."""

_JSON = dict.fromkeys(("json", "jsonl"), "shapcli.output.json_files:write_document")
CHECK_WRITERS = dict.fromkeys(("table", "markdown"), "shapcli.output.gate_table:write_check") | _JSON
DIFF_WRITERS = dict.fromkeys(("table", "markdown"), "shapcli.output.gate_table:write_diff") | _JSON
