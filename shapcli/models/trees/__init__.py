"""One parser per library, each giving a `Parsed`. `ensemble` joins it to the pipeline around the trees."""
