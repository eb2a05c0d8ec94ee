"""The loops over trees. `solvers.compiling` says how they are compiled and called."""

from shapcli.solvers.compiling.machine_code import KERNELS


def run_kernel(name: str, *arguments: object) -> None:
    """`name` is "module:function", within this package."""
    KERNELS.run(f"{__package__}.{name}", *arguments)
