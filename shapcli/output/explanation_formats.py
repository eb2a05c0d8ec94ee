"""The formats in which an explanation can be written. Each writer takes it in chunks."""

EXPLANATION_WRITERS = {
    "table": "shapcli.output.explanation_table:write",
    "markdown": "shapcli.output.explanation_table:write",
    "json": "shapcli.output.json_files:write_json",
    "jsonl": "shapcli.output.json_files:write_jsonl",
    "csv": "shapcli.output.flat_files:write_csv",
    "parquet": "shapcli.output.flat_files:write_parquet",
    "html": "shapcli.output.report:write",
    "png": "shapcli.output.pictures:write",
    "svg": "shapcli.output.pictures:write",
}
