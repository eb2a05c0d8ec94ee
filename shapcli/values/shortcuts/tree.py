from shapcli.core.errors import Unsuitable


class TreeShortcut:
    def __init__(self, *arguments: object) -> None:
        raise Unsuitable("it is not built yet")
