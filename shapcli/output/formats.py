"""The formats in which each kind of result can be written. An explanation's writers take it in chunks."""


def _writers(**formats: str) -> dict[str, str]:
    """Unless they are named, Markdown is the table, and JSON is the result as it stands."""
    usual = {"markdown": formats["table"], "json": "json_files:write_document", "jsonl": "json_files:write_document"}
    return {name: f"shapcli.output.{writer}" for name, writer in (usual | formats).items()}


WRITERS = {
    "explanation": _writers(
        table="explanation_table:write",
        json="json_files:write_json",
        jsonl="json_files:write_jsonl",
        csv="flat_files:write_csv",
        parquet="flat_files:write_parquet",
        html="report:write",
        png="pictures:write",
        svg="pictures:write",
    ),
    "comparison": _writers(
        table="comparison_formats:write_table",
        json="comparison_formats:write_json",
        jsonl="comparison_formats:write_jsonl",
        csv="comparison_formats:write_csv",
    ),
    "importance": _writers(table="importance_formats:write_table", csv="importance_formats:write_csv"),
    "game": _writers(
        table="game_table:write", csv="game_table:write_csv", png="pictures:write_game", svg="pictures:write_game"
    ),
    "check": _writers(table="gate_table:write_check"),
    "diff": _writers(table="gate_table:write_diff"),
}
