"""Makes the manual's images from the sample models: python docs/images/make.py build"""

import io
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

HERE = Path(__file__).parent
SHAPCLI = [sys.executable, "-m", "shapcli"]
COLUMNS = 80
#: Rich's own frame fetches a web font.
FRAME = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def capture(command):
    """What the command prints on a colour terminal."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, COLUMNS))
    environment = os.environ | {"TERM": "xterm-256color", "NO_COLOR": "", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen([*SHAPCLI, *command.split()], stdout=terminal, env=environment) as process:
        os.close(terminal)
        printed = b""
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while more := os.read(screen, 4096):
                printed += more
    os.close(screen)
    if process.returncode:
        raise SystemExit(process.returncode)
    return printed.decode().replace("\r\n", "\n")


def make(models):
    loans = f"explain {models}/loans.pkl sample_data/"
    console = Console(file=io.StringIO(), width=COLUMNS, record=True, force_terminal=True)
    console.print(Text.from_ansi(f"$ shapcli {loans}loan_row.csv\n{capture(loans + 'loan_row.csv')}".rstrip()))
    console.save_svg(str(HERE / "terminal.svg"), title="", theme=MONOKAI, code_format=FRAME, unique_id="terminal")
    pictures = {
        "beeswarm": f"{loans}loans.csv",
        "waterfall": f"{loans}loan_row.csv",
        "lattice": f"explain {models}/income.pkl sample_data/income_row.csv --value retrain",
    }
    for kind, command in pictures.items():
        subprocess.run([*SHAPCLI, *command.split(), "-q", "--plot", kind, "-o", HERE / f"{kind}.png"], check=True)


if __name__ == "__main__":
    make(sys.argv[1])
