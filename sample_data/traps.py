"""Small models, as functions, for the page "Choosing a value function"."""


def plot_price(plot):
    return 0.5 * plot.area + 2 * plot.width


def apart(switch):
    return switch.a + switch.b + switch.c


def together(switch):
    return switch.a + 2 * switch.b * switch.c


def harvest(field):
    """Too much fertiliser does as much harm as too little."""
    return 50 - 0.004 * (field.fertiliser - 100) ** 2 + 0.2 * field.water
