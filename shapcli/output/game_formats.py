"""The formats in which a solved game can be written. Each writer takes its JSON document."""

GAME_WRITERS = {
    "table": "shapcli.output.game_table:write",
    "markdown": "shapcli.output.game_table:write",
    "json": "shapcli.output.json_files:write_document",
    "jsonl": "shapcli.output.json_files:write_document",
    "csv": "shapcli.output.game_table:write_csv",
    "png": "shapcli.output.pictures:write_game",
    "svg": "shapcli.output.pictures:write_game",
}
